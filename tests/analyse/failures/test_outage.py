"""A search tool that stops finding anything, through the real commands."""

import json

import pytest

from tests.support.production import day_of, runs_of
from tests.support.project import Project

QUIET = [run for day in range(10, 22) for run in runs_of(day, size=60)]
BROKEN = [
    run | {"input": f"Question {run['run_id']}"}
    for day in range(22, 25)
    for run in runs_of(day, is_broken=True, size=60)
]
EMPTY = [run for run in BROKEN if run["tool_calls"][0]["result"] == []]
HIT = [run["run_id"] for run in EMPTY if not run["outcomes"]["success"]]
TABLES = ("failure_modes", "failure_mode_runs", "internal.failure_sums", "internal.run_traits")
RESULTS = {
    **dict.fromkeys(("[]", " [ ] ", '"[]"', "{}", "No results found."), True),
    **dict.fromkeys(('{"query": "my secret", "results": [], "total": 0}', "{'items': []}"), True),
    **dict.fromkeys(("[0]", "None", "ok", '{"errors": []}', '{"data": [], "rows": [1]}'), False),
}


@pytest.fixture(scope="module")
def outage(tmp_path_factory):
    """Two nights. The second brings the outage, and feedback on a run of the first."""
    project = Project(tmp_path_factory.mktemp("outage"))
    project.write("inbox/traces/quiet.jsonl", QUIET)
    project.build()
    assert project.rows("select kind from failure_modes") == [("other",)]
    project.write("inbox/traces/broken.jsonl", BROKEN)
    late = next(run["run_id"] for run in QUIET if run["outcomes"]["success"])
    thumbs = [{"run_id": each, "signal": "thumbs_down"} for each in (late, HIT[0])]
    project.write("inbox/feedback/thumbs.jsonl", thumbs)
    project.build()
    return project


def test_the_outage_is_the_first_group_and_all_failed_runs_are_accounted_for(outage):
    first, other = outage.run("failures", "-f", "json").json
    failed = 1 + sum(not run["outcomes"]["success"] for run in QUIET + BROKEN)

    assert first["description"] == "search returned an empty result"
    assert (first["runs"], first["successful_runs_with_it"]) == (len(HIT), len(EMPTY) - len(HIT))
    assert (first["trend"], first["first_seen_on"]) == ("rising", str(day_of(22)))
    assert first["example_run_ids"] == HIT[:-6:-1]
    assert (other["kind"], other["runs"], other["failed_runs"]) == (
        "other",
        failed - len(HIT),
        failed,
    )


def test_each_count_leads_to_its_runs_and_their_spans(outage):
    listed = "select mode_id, count(*) from failure_mode_runs group by all"
    assert dict(outage.rows(listed)) == dict(outage.rows("select mode_id, runs from failure_modes"))
    calls = "from failure_mode_runs join tool_calls using (run_id, span_id) where is_empty"
    assert sorted(run for (run,) in outage.rows(f"select run_id {calls}")) == sorted(HIT)


def test_since_counts_from_the_very_minute(outage):
    since = f"{day_of(23)}T02:00:00+00:00"
    first, _ = outage.run("failures", "--since", since, "-f", "json").json
    assert first["runs"] == sum(r["run_id"] in HIT and r["started_at"] >= since for r in BROKEN)
    assert "is known to have failed" in outage.run("failures", "--since", "1h").out


def test_empty_results_count_as_tool_failures_and_take_the_blame_for_feedback(outage):
    row = outage.run("sql", "tool_failures", "-f", "json").json[0]
    assert (row["tool_name"], row["errors"], row["empty_results"]) == ("search", 0, len(EMPTY))
    stages = dict(outage.rows("select run_id, stage from user_feedback_signals where is_negative"))
    assert (stages.pop(HIT[0]), list(stages.values())) == ("tool", ["answer"])


def test_two_nights_give_what_a_full_refresh_gives(outage, tmp_path):
    again = outage.copy(tmp_path / "again")
    again.build("--full-refresh")
    for table in TABLES:
        query = f"from {table} order by all"
        assert outage.rows(query) == again.rows(query), table


def test_promote_takes_a_groups_examples_once(outage, tmp_path):
    project = outage.copy(tmp_path / "copy")
    mode = project.run("failures", "-f", "json").json[0]
    command = ("promote", "--mode", mode["mode_id"], "--set", "incident")

    assert project.run(*command).code == 0
    assert project.run(*command).code == 2
    tasks = map(json.loads, (project.root / "tasks/promoted.jsonl").read_text().splitlines())
    assert [task["promoted_from"] for task in tasks] == mode["example_run_ids"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["failures", "--since", "soon"], "such as 7d"),
        (["failures", "--version", "v9"], "No run has the version"),
        (["promote", "--set", "incident"], "either a run"),
        (["promote", "--set", "incident", "--mode", "abc"], "no failure mode 'abc'"),
    ],
)
def test_a_mistake_exits_2_with_its_remedy(outage, arguments, words):
    result = outage.run(*arguments)
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_an_empty_result_is_still_known_once_its_text_has_expired(project):
    project.configure(retention={"tool_results": "1d"})
    calls = [{"name": "search", "result": each} for each in RESULTS]
    project.write("inbox/traces/a.jsonl", [QUIET[0] | {"tool_calls": calls}])
    for is_again in (False, True):
        project.build_records(full_refresh=is_again)
        assert project.rows("select result, is_empty from tool_calls order by position") == [
            ("[]" if is_empty else "[expired]", is_empty) for is_empty in RESULTS.values()
        ]
