"""Each query on the demo, against plain Python over the input files or the base tables."""

import csv
import json
from collections import Counter, defaultdict
from datetime import datetime
from statistics import fmean

import pytest

from evalhouse.present.queries.named import named_queries
from tests.conftest import ROOT
from tests.support.project import evalhouse


def ask(project, name, **parameters):
    options = [f"--param={key}={value}" for key, value in parameters.items()]
    result = project.run("sql", name, *options, "-f", "json")
    assert result.code == 0, result.err
    return result.json


def lines(project, pattern):
    paths = sorted(project.root.glob(f"inbox/{pattern}"))
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


@pytest.fixture(scope="module")
def suite(demo):
    return lines(demo, "traces/suite/*")


@pytest.fixture(scope="module")
def live(demo):
    """Each production run's attributes and steps, whichever of the two formats it came in."""
    runs = {}
    for run in lines(demo, "traces/production/email*") + lines(demo, "traces/production/repairs*"):
        steps = [
            (event["type"], event.get("name"), "error" in event)
            for event in run["events"]
            if event["type"] in ("tool_requested", "retrieval")
        ]
        versions, workflow = run["tool_versions"], run["cohorts"]["workflow"]
        runs[run["run_id"]] = {"steps": steps, "versions": versions, "workflow": workflow}
    for request in lines(demo, "traces/production/chat*"):
        spans = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
        top = {each["key"]: each["value"].get("stringValue") for each in spans[0]["attributes"]}
        kinds = {"execute_tool": "tool_requested", "retrieval": "retrieval"}
        runs[spans[0]["traceId"]] = {
            "steps": [
                (kinds[words[0]], words[-1], bool(span["status"]))
                for span in spans
                if (words := span["name"].split())[0] in kinds
            ],
            "versions": {key.removeprefix("tool_versions."): value for key, value in top.items()},
            "workflow": top.get("workflow"),
        }
    return runs


@pytest.fixture(scope="module")
def labels(demo):
    """The score by run and criterion: the adjudicated one, else the mean."""
    given = defaultdict(list)
    with (demo.root / "inbox/labels/synthetic.csv").open() as file:
        for row in csv.DictReader(file):
            given[row["run_id"], row["criterion"]].append(row)
    return {
        key: fmean(
            int(row["score"]) for row in [r for r in rows if r["adjudicated"] == "True"] or rows
        )
        for key, rows in given.items()
    }


@pytest.fixture(scope="module")
def unhappy(demo):
    return {
        run for (run,) in demo.rows("select run_id from user_feedback_signals where is_negative")
    }


def verdicts(demo, judge, criterion):
    return {
        row["run_id"]: row["score"]
        for row in lines(demo, f"judgments/{judge}.jsonl")
        if row["criterion"] == criterion and row["score"] in (0, 1)
    }


@pytest.mark.parametrize(
    ("parameters", "pairs"),
    [
        ({}, [("p1", "p2"), ("p2", "p3")]),
        ({"baseline_prompt": "p1", "candidate_prompt": "p3"}, [("p1", "p3")]),
    ],
)
def test_prompt_regressions_are_the_tasks_with_fewer_passing_trials(demo, suite, parameters, pairs):
    passes = Counter()
    for run in suite:
        passes[run["prompt_version"], run["task_id"]] += run["outcomes"]["success"]
    expected = {
        (old, new, task): (passes[new, task] - passes[old, task]) / 3
        for old, new in pairs
        for _, task in passes
        if passes[new, task] < passes[old, task]
    }
    rows = ask(demo, "prompt_regressions", **parameters)
    keys = pick(rows, "baseline_prompt", "candidate_prompt", "task_id")
    assert dict(zip(keys, (row["delta"] for row in rows), strict=True)) == pytest.approx(expected)
    worse = Counter(new for _, new, _ in expected)
    assert set(pick(rows, "candidate_prompt", "tasks_worse", "tasks_compared")) == {
        (new, count, 300) for new, count in worse.items()
    }
    assert not any(row["has_other_changes"] for row in rows)


def test_a_prompt_regression_needs_a_value_on_both_sides_and_follows_the_direction(sparse):
    columns = "task_id", "delta", "tasks_compared", "has_other_changes", "worst_run_id"
    assert pick(ask(sparse, "prompt_regressions"), *columns) == [("fell", -0.5, 2, True, "s8")]
    assert pick(ask(sparse, "prompt_regressions", metric="latency_ms"), "task_id") == [("slow",)]
    faster = ask(sparse, "prompt_regressions", metric="latency_ms", better="higher")
    assert pick(faster, "task_id") == [("fell",)]


def test_tool_failures_single_out_the_two_bad_tools(demo, live):
    calls = defaultdict(list)
    for run in live.values():
        for kind, tool, has_failed in run["steps"]:
            if kind == "tool_requested":
                calls[tool, run["versions"].get(tool)].append(has_failed)
    rows = [row for row in ask(demo, "tool_failures") if row["origin"] == "production"]
    assert {(r["tool_name"], r["tool_version"]): (r["calls"], r["error_rate"]) for r in rows} == {
        key: (len(failed), pytest.approx(fmean(failed))) for key, failed in calls.items()
    }
    finds_nothing, times_out = ("search_manuals", "3"), ("lookup_order", "2.4")
    assert pick(rows[:2], "tool_name", "tool_version") == [finds_nothing, times_out]
    assert "2.4" not in {row["tool_version"] for row in ask(demo, "tool_failures", since="7d")}


def test_a_call_that_never_ran_is_outside_the_error_rate(sparse):
    rows = ask(sparse, "tool_failures", agent_version="1.10")
    assert pick(rows, "tool_version", "calls", "blocked", "error_rate") == [("007", 3, 1, 0.5)]


@pytest.mark.parametrize("judge", ["judge-1", "judge-2"])
def test_compliance_disagreements_are_among_runs_with_both_scores(demo, labels, live, judge):
    pairs = {
        run: (human, score)
        for run, score in verdicts(demo, judge, "policy_compliance").items()
        if (human := labels.get((run, "policy_compliance"))) in (0, 1)
    }
    rows = ask(demo, "compliance_disagreements", judge_version=judge)
    assert rows
    assert {row["run_id"]: row["judge_is"] for row in rows} == {
        run: "lenient" if score else "strict"
        for run, (human, score) in pairs.items()
        if human != score
    }
    sizes = Counter("production" if run in live else "suite" for run in pairs)
    assert set(pick(rows, "origin", "pairs")) <= set(sizes.items())


def test_dissatisfaction_grows_with_the_retrieval_chain(demo, live, unhappy):
    by_length = defaultdict(list)
    for run_id, run in live.items():
        if run["workflow"]:  # a trace without its root has none
            length = sum(kind == "retrieval" for kind, *_ in run["steps"])
            by_length[min(length, 3)].append(run_id in unhappy)
    rows = ask(demo, "dissatisfaction_by_retrievals", longest=3)
    assert pick(rows, "retrievals", "measured", "negative_rate") == [
        (length, len(runs), pytest.approx(fmean(runs)))
        for length, runs in sorted(by_length.items())
    ]
    assert rows[-1]["negative_rate"] > 2 * rows[0]["negative_rate"]


def test_a_run_without_measured_feedback_is_not_a_happy_one(sparse):
    [row] = ask(sparse, "dissatisfaction_by_retrievals")
    assert (row["measured"], row["negative_rate"]) == (3, 1)


def test_completed_but_unhappy_takes_a_label_over_the_judge(demo, labels, unhappy):
    judged = verdicts(demo, "judge-2", "task_completion")
    expected = {
        run for run in unhappy if labels.get((run, "task_completion"), judged.get(run)) == 1
    }
    assert expected
    assert {row["run_id"] for row in ask(demo, "completed_but_unhappy")} == expected


def test_neither_an_overruled_nor_an_unknown_completion_counts(sparse):
    rows = ask(sparse, "completed_but_unhappy")
    assert pick(rows, "run_id", "completed_by", "signals") == [("judged", "judge", ["thumbs_down"])]


def test_the_judge_rises_on_flat_success_for_v3_and_not_for_v2(demo):
    scores = verdicts(demo, "judge-2", "groundedness")
    gains = [
        score - scores[old]
        for run, score in scores.items()
        if run.startswith("v3-") and (old := run.replace("v3-", "v1-")) in scores
    ]
    rows = [row for row in ask(demo, "judge_up_outcomes_flat") if row["origin"] == "suite"]
    assert pick(rows, "baseline", "candidate", "judge_metric", "outcome_is") == [
        ("v1", "v3", "judge.groundedness", "flat")
    ]
    assert pick(rows, "judge_delta", "judge_measured", "outcome_delta") == [
        pytest.approx((fmean(gains), len(gains), 0))
    ]


def test_latency_and_cost_add_up_to_the_runs_totals(demo, suite):
    runs = [run for run in suite if run["agent_version"] == "v3"]
    events = [event for run in runs for event in run["events"]]

    def milliseconds(items):
        times = [
            [datetime.fromisoformat(i[key]) for key in ("started_at", "ended_at")] for i in items
        ]
        return sum((end - start).total_seconds() for start, end in times) * 1000

    rows = ask(demo, "latency_and_cost", agent_version="v3")
    model_calls = [event for event in events if event["type"] == "model_call"]
    assert pick(rows[:1], "step", "steps", "cost_share") == [
        ("support-model-1", len(model_calls), 1)
    ]
    assert rows[0]["own_ms"] == pytest.approx(milliseconds(model_calls))
    assert rows[0]["cost_usd"] == pytest.approx(sum(event["cost_usd"] for event in model_calls))
    assert sum(row["own_ms"] for row in rows) == pytest.approx(milliseconds(runs))
    assert {row["cost_usd"] for row in rows[1:]} == {None}


def test_an_untimed_step_has_no_time(sparse):
    rows = ask(sparse, "latency_and_cost", agent_version="1.10")
    assert set(pick(rows, "timed", "own_ms", "time_share", "cost_usd")) == {(0, None, None, None)}


def test_underlabelled_cohorts_come_by_runs_per_label(demo, live, labels):
    labelled = {run for run, _ in labels}
    cohorts = defaultdict(list)
    for run_id, run in live.items():
        if run["workflow"]:
            cohorts[run["workflow"]].append(run_id in labelled)
    expected = [(name, len(runs), sum(runs)) for name, runs in cohorts.items()]
    expected.sort(key=lambda row: -row[1] / (row[2] + 1))
    columns = "cohort_value", "runs", "labelled_runs"
    assert pick(ask(demo, "underlabelled_cohorts"), *columns) == expected
    most = max(count for *_, count in expected)
    assert pick(ask(demo, "underlabelled_cohorts", enough=most), *columns) == [
        row for row in expected if row[2] < most
    ]


def test_a_cohorts_value_may_be_a_metric_and_two_labels_are_one_run(sparse):
    rows = ask(sparse, "underlabelled_cohorts", metric="outcome.revenue")
    assert pick(rows, "cohort_value", "runs", "valued_runs", "value_share", "labelled_runs") == [
        ("big", 2, 1, 0.9, 1),
        ("small", 1, 1, 0.1, 0),
    ]


def test_the_summary_keeps_origins_apart_and_counts_no_unlabelled_run(demo, labels):
    rows = ask(demo, "version_summary")
    assert [row["success_rate"] for row in rows[:4]] == pytest.approx([0.8, 0.9, 0.8, None])
    v3 = [score for (run, name), score in labels.items() if run[:3] == "v3-" and "task" in name]
    assert pick(rows[2:3], "human_task_completion", "labelled") == [
        pytest.approx((fmean(v3), len(v3)))
    ]


def test_typed_columns_equal_their_json_and_are_null_when_unmeasured(demo, sparse):
    sources = {"grade": "grades", "outcome": "production_outcomes", "human": "human_labels"}
    sources |= {"judge": "llm_judge_scores", "feedback": "user_feedback_signals"}
    columns = demo.rows("select column_name, column_type from (describe eval_records)")
    typed = [name for name, kind in columns if kind == "DOUBLE" and name.split("_")[0] in sources]
    assert len(typed) == 15
    for column in typed:
        family, name = column.split("_", 1)
        in_json = f"({sources[family]} ->> '{name}')::double"
        [(measured, unequal)] = demo.rows(
            f"select count({column}), count(*) filter "
            f"({column} is distinct from {in_json}) from eval_records"
        )
        assert (measured > 0, unequal) == (True, 0), column
    assert sparse.rows(
        "select user_input, has_negative_feedback, outcome_success, judge_task_completion "
        "from eval_records where run_id in ('silent', 'unknown') order by run_id"
    ) == [(None, None, None, None), ("=1+1", True, None, None)]


def test_listing_needs_no_workspace_and_every_query_runs_on_sparse_data(sparse, tmp_path):
    listed = evalhouse("sql", "-w", tmp_path, "-f", "json").json
    assert [row["name"] for row in listed] == list(named_queries())
    manual = (ROOT / "docs/analysis.md").read_text()
    for row in listed:
        ask(sparse, row["name"])
        assert f"`{row['name']}`" in manual
        assert row["summary"] in sparse.run("sql", row["name"], "--show").out


def test_a_parameter_is_bound_and_never_pasted(demo):
    value = "x'; drop table tasks; --=1"
    assert ask(demo, "select $a as a", a=value) == [{"a": value}]


def test_no_rows_are_explained(sparse):
    result = sparse.run("sql", "judge_up_outcomes_flat", "-f", "json")
    assert (result.code, result.json) == (0, [])
    assert "--show" in result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["tool_failure"], "Did you mean 'tool_failures'?"),
        (["tool_failures", "-p", "sinse=7d"], "Did you mean 'since'?"),
        (["tool_failures", "-p", "since=soon"], "such as 7d"),
        (["tool_failures", "-p", f"since={'9' * 30}d"], "such as 7d"),
        (["tool_failures", "-p", "since"], "NAME=VALUE"),
        (["tool_failures", "-p", "since=1d", "-p", "since=2d"], "twice"),
        (["tool_failures", "-p", "agent_version=1.1"], "Did you mean '1.10'?"),
        (["underlabelled_cohorts", "-p", "origin=live"], "production or suite"),
        (["underlabelled_cohorts", "-p", "enough=1.5"], "whole number"),
        (["completed_but_unhappy", "-p", "pass_at=nan"], "a number"),
        (["eval_records", "-p", "a=1"], "takes no parameters"),
        (["select $wanted"], "wanted"),
    ],
)
def test_a_mistake_exits_2_with_its_remedy(sparse, arguments, words):
    result = sparse.run("sql", *arguments)
    assert (result.code, result.out) == (2, "")
    assert words in result.err
