"""Tasks that are lined up once for all get the rows that each would get by itself."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.analyse.diffs.changes import compare_paths
from evalhouse.analyse.diffs.paths import PathStep
from evalhouse.analyse.diffs.suite import Suite
from evalhouse.analyse.diffs.tasks import divergences
from evalhouse.analyse.diffs.trials import Trials
from evalhouse.analyse.diffs.variation import Variation
from evalhouse.analyse.diffs.wording import cause_text, difference_text

ARGUMENTS = ['{"a":1}', '{"a":2}', '{"a":1,"b":1}', '{"a":2,"b":2}', '"text"', ""]

steps = st.tuples(
    st.sampled_from(["tool", "tool", "retrieval", "guardrail"]),
    st.sampled_from("xy"),
    st.none() | st.integers(0, 2),
    st.sampled_from(["ok", "error"]),
)
sides = st.lists(st.tuples(st.lists(steps, max_size=4), st.integers(0, 1)), min_size=1, max_size=3)


def trials_of(old, new, values_by_task):
    """Each task takes the same steps, with values of its own."""
    runs, rows = [], []
    for task, values in enumerate(values_by_task):
        for version, side in (("v1", old), ("v2", new)):
            for path, failures in side:
                taken = [(k, n, None if d is None else values[d], s) for k, n, d, s in path]
                for step in [*taken, ("end", "answered", None, "ok")]:
                    rows.append((len(runs), *step, f"s{len(rows)}"))
                runs.append((f"r{len(runs):03}", version, task, failures))
    run_ids, versions, tasks, failures = zip(*runs, strict=True)
    table = pa.table({"run_id": run_ids, "agent_version": versions})
    schema = pa.schema([("run", pa.int32()), *((name, pa.string()) for name in PathStep._fields)])
    suite = Suite(table, np.array(tasks), {}, np.array(failures))
    return Trials(suite, pa.table(list(zip(*rows, strict=True)), schema=schema))


@given(sides, sides, st.lists(st.permutations(ARGUMENTS), min_size=2, max_size=4))
def test_each_of_several_alike_tasks_gets_its_own_values_runs_and_spans(old, new, values_by_task):
    trials = trials_of(old, new, values_by_task)
    compared = trials.group_pairs([("v1", "v2")])
    expected = {}
    for task, pair in enumerate(zip(*compared, strict=True)):
        baseline, candidate = (list(trials.paths(side).values()) for side in pair)
        aligned = compare_paths(Variation(baseline), candidate)
        if first := aligned.divergence:
            shown = [s for s in aligned.steps if s.is_new and (s.candidate or s.change != "moved")]
            expected[task] = {
                "cause": cause_text(first),
                "change": first.change,
                "differences": list(map(difference_text, shown)),
                "difference_count": len(shown),
                "baseline_run_id": aligned.baseline_run_id,
                "baseline_span_id": first.baseline and first.baseline.span_id,
                "candidate_run_id": aligned.candidate_run_id,
                "candidate_span_id": first.candidate and first.candidate.span_id,
            }
    tasks, columns = divergences(trials, compared)
    assert dict(zip(tasks, pa.table(columns).to_pylist(), strict=True)) == expected


def test_tasks_that_differ_only_in_their_arguments_are_one_group():
    old, new = [([("tool", "x", 0, "ok")], 0)], [([("tool", "x", 1, "ok")], 1)]
    trials = trials_of(old, new, [("1", "2"), ("3", "3"), ("4", "5")])
    assert [each.tolist() for each in trials.alike(trials.group_pairs([("v1", "v2")]))] == [
        [0, 2],
        [1],
    ]
