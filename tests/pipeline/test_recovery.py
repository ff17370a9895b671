"""One workspace through a full disk, damaged files, a restore and a lost file."""

import resource
import shutil
import subprocess
import sys
from types import SimpleNamespace

import dagster as dg
import pytest

from benchmarks.kills import kill_builds
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.instance import open_instance
from tests.support.project import Project
from tests.support.traces import run

HOLD_LOCK = """
import pathlib, sys, duckdb
from evalhouse.core.workspace import Workspace
workspace = Workspace.open(pathlib.Path(sys.argv[1]))
with workspace.locked(), duckdb.connect(workspace.raw_database):
    print(flush=True)
    input()
"""


def run_ids(project):
    return [run_id for (run_id,) in project.rows("select run_id from eval_records order by all")]


def with_little_disk(project, size, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "evalhouse", *arguments],
        cwd=project.root,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
    )


def overwrite(path, start):
    path.chmod(0o600)
    with path.open("r+b") as stream:
        stream.seek(start)
        stream.write(b"\xa5" * 100_000)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recovery")
    project = Project(folder / "workspace")
    private, published = project.root / ".evalhouse", project.root / "warehouse.duckdb"
    seen = SimpleNamespace(project=project)
    project.write("inbox/traces/1.jsonl", [run("r1")])
    project.write("inbox/labels/1.csv", "run_id,criterion,score,reviewer\nr1,c,1,qa\n")
    project.build(dagster=True)
    seen.first, seen.first_bytes = project.snapshot(), published.read_bytes()
    shutil.copytree(private, folder / "backup", ignore=shutil.ignore_patterns("*house.duckdb"))

    second = project.write("inbox/traces/2.jsonl", [run("r2", version="v2")])
    seen.full_disk = with_little_disk(project, len(seen.first_bytes) - 1, "gate", "v1")
    seen.bytes_after_full_disk = published.read_bytes()

    second.unlink()  # only the raw tables hold r2 now
    overwrite(private / "warehouse.duckdb", 300_000)
    for name in ("scratch.duckdb", "digests.json", "dagster/history/runs/index.db"):
        overwrite(private / name, 0)
    seen.healed, seen.healed_runs = project.build(dagster=True), run_ids(project)

    shutil.rmtree(project.root / "inbox")
    shutil.copy(folder / "backup" / "raw.duckdb", private)
    project.build()
    seen.after_older_raw = project.snapshot()

    elsewhere = Project(folder / "elsewhere")
    shutil.copytree(folder / "backup", elsewhere.root / ".evalhouse")
    (elsewhere.root / ".evalhouse" / "key").chmod(0o644)
    elsewhere.build()
    seen.restored = elsewhere
    return seen


@pytest.fixture
def copy(story, tmp_path):
    return story.project.copy(tmp_path / "copy")


def test_a_full_disk_is_said_plainly_and_is_no_verdict_of_the_gate(story):
    assert story.full_disk.returncode == 4
    assert "disk is full" in story.full_disk.stderr
    assert "warehouse.duckdb is untouched" in story.full_disk.stderr
    assert "Traceback" not in story.full_disk.stderr
    assert story.bytes_after_full_disk == story.first_bytes


def test_the_next_build_heals_damaged_files_and_reports_what_the_failed_one_loaded(story):
    assert story.healed_runs == ["r1", "r2"]
    assert "New: 1 trace record." in story.healed.out


def test_an_older_raw_database_is_not_mixed_with_newer_derived_tables(story):
    assert story.after_older_raw == story.first


def test_a_backup_restores_the_warehouse_without_the_input_files(story):
    assert story.restored.snapshot() == story.first
    assert (story.restored.root / ".evalhouse" / "key").stat().st_mode & 0o777 == 0o600


def test_a_damaged_warehouse_is_refused_and_then_published_again(story, copy):
    overwrite(copy.root / "warehouse.duckdb", 0)
    result = copy.run("sql", "select 1")
    assert (result.code, "evalhouse build" in result.err) == (4, True)
    copy.build()
    assert copy.snapshot() == story.first


@pytest.mark.parametrize("name", ["raw.duckdb", "key"])
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: overwrite(path, 0)])
def test_a_lost_durable_file_stops_the_build(story, copy, name, harm):
    harm(copy.root / ".evalhouse" / name)
    result = copy.run("build", "--full-refresh")
    assert result.code in (2, 4)
    assert all(word in result.err for word in (name, "backup", "untouched"))
    assert copy.snapshot() == story.first


def test_a_second_build_stops_and_readers_do_not_wait(copy):
    command = [sys.executable, "-c", HOLD_LOCK, copy.root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        second, query, gate = copy.run("build"), copy.run("sql", "select 1"), copy.run("gate", "v1")
        first.communicate(b"\n")
    assert (second.code, "Another build is running" in second.err) == (4, True)
    assert (query.code, gate.code) == (0, 3)  # nothing here measures success
    assert gate.out.startswith("REVIEW")


def test_a_killed_run_does_not_stay_started(project):
    workspace = Workspace.open(project.root)
    with open_instance(workspace) as instance:
        instance.add_run(dg.DagsterRun("build", status=dg.DagsterRunStatus.STARTED))
    with open_instance(workspace) as instance:
        assert [each.status for each in instance.get_runs()] == [dg.DagsterRunStatus.FAILURE]


@pytest.mark.system
def test_builds_killed_at_random_moments_lose_and_double_nothing(tmp_path):
    tally, faults = kill_builds(tmp_path, kills=3, chain=2, seed=1)
    assert (tally.total(), faults) == (3, [])
