"""What only a large workspace does, in a small one whose limits are lowered."""

from types import SimpleNamespace
from unittest import mock

import pytest

from evalhouse.analyse.diffs import overview
from evalhouse.analyse.failures import traits
from evalhouse.core.storage import copies
from tests.support.project import Project
from tests.support.search import leaks
from tests.support.traces import run


def attempts(version, tasks):
    """v2 fails every other task."""
    return [
        run(
            f"{version}-{n}",
            f"t{n:02}",
            version,
            output=f"zq-answer-{version}-{n}-end",
            outcomes={"success": int(version == "v1" or n % 2)},
        )
        for n in tasks
    ]


def told(project):
    return (
        project.run("diff", "v1", "v2").out,
        project.snapshot(),
        project.rows("from internal.run_traits order by run_id"),
    )


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project, seen = Project(tmp_path_factory.mktemp("large")), SimpleNamespace()
    with (
        mock.patch.object(copies, "LEAST_BYTES", 1),
        mock.patch.object(overview, "LEAST_TASKS", 1),
        mock.patch.object(traits, "RUNS_AT_ONCE", 7),
    ):
        project.write("inbox/traces/1.jsonl", attempts("v1", range(60)) + attempts("v2", range(9)))
        project.build()
        for night, tasks in enumerate([range(9, 30), range(30, 60)], start=2):
            project.write(f"inbox/traces/{night}.jsonl", attempts("v2", tasks))
            project.build()
        seen.spares = len(list(project.root.glob(".evalhouse/former/*.duckdb")))
        seen.overviews = project.value("select count(*) from internal.pair_overviews")
        seen.as_large, small = told(project), project.copy(tmp_path_factory.mktemp("small") / "w")
        assert project.run("erase", "v2-0", "--yes").code == 0
        seen.leaks = leaks(project, "zq-answer-v2-0-end")
        seen.after_erasing = project.run("diff", "v1", "v2").out
    small.build("--full-refresh")
    assert not small.rows("from internal.pair_overviews")
    seen.as_small = told(small)
    return seen


def test_its_nights_give_what_one_build_of_a_small_workspace_gives(story):
    assert (story.spares, story.overviews) == (1, 1)
    assert story.as_large == story.as_small


def test_tasks_are_counted_beyond_those_that_are_named(story):
    assert "30 tasks got worse" in story.as_large[0]
    assert "t28 (1 of 1 → 0 of 1) and 15 more." in story.as_large[0]


def test_an_erased_run_is_in_no_spare_copy_or_stored_overview(story):
    assert "zq-answer-v2-0-end" in story.as_large[0]
    assert not story.leaks
    assert "29 tasks got worse" in story.after_erasing
