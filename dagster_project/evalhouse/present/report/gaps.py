"""The evidence that a verdict lacks. Backticks mark what to type."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalhouse.analyse.gates.causes import Lack, Unmeasured
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.wording import GRADE_ANSWERS, gate_text, missing_text, reason_text
from evalhouse.analyse.notices.inputs import records_are_loaded
from evalhouse.analyse.notices.notice import Level, Notice, read_notices
from evalhouse.analyse.notices.production import production_has_no_incident
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection, Record, records
from evalhouse.core.text import counted, first_few
from evalhouse.present.estimate import Estimate
from evalhouse.present.measures import Measures
from evalhouse.present.pages.rows import Capped, capped
from evalhouse.present.pages.verdict import Ruling, heading

MOST_GATES, MOST_METRICS, MOST_EXAMPLES = 8, 12, 5

_COUNTS = """
select
    count(*) filter (agent_version = $candidate) as runs,
    count(*) filter (agent_version = $candidate and origin = 'suite') as suite_runs,
    count(*) filter (agent_version = $baseline) as baseline_runs,
from eval_records
"""

_COVERAGE = """
select origin, metric, runs, measured
from eval_aggregates
where agent_version = $candidate and cohort = 'all'
"""

_NEVER_MEASURED = {
    "human.": ("No person has labelled a run of this version.", "Label some: `evalhouse review`."),
    "judge.": (
        "No judge has scored a run of this version.",
        "Configure one and run `evalhouse judge`, or put verdicts in `inbox/judgments/`.",
    ),
    "grade.task": ("No answer was graded.", GRADE_ANSWERS),
    "cost_usd": ("No run has a cost.", "Record tokens, and list `prices` in `evalhouse.yml`."),
}


@dataclass(frozen=True)
class Gaps:
    """`of_verdict` bear on the verdict itself. `coverage` has the partly measured metrics."""

    runs: int
    baseline_runs: int
    of_verdict: list[Notice]
    others: list[Notice]
    coverage: Capped[Record]


def gaps(
    db: Connection,
    ruling: Ruling,
    estimates: Sequence[Estimate],
    measures: Measures,
    release: Release,
) -> Gaps:
    [counts] = records(db, _COUNTS, baseline=ruling.baseline, candidate=ruling.candidate)
    coverage = records(db, _COVERAGE, candidate=ruling.candidate)
    measured = {row["metric"] for row in coverage if row["measured"]}
    partial = [
        row
        for row in coverage
        if row["measured"] < row["runs"]
        and (row["metric"] in measures.leading or row["metric"].startswith(("human.", "judge.")))
    ]
    partial.sort(key=lambda row: (row["origin"] != "suite", measures.rank(row["metric"])))
    is_compared = any(each.before is not None for each in estimates)
    notices = [
        replace(each, examples=each.examples[:MOST_EXAMPLES])
        for each in read_notices(db)
        if each.level is not Level.ACTIVITY and each.kind != production_has_no_incident.__name__
    ]
    rejections = [each for each in notices if each.kind == records_are_loaded.__name__]
    other_notices = [each for each in notices if each not in rejections]
    setup = _of_setup(ruling, counts, is_compared, release)
    return Gaps(
        counts["runs"],
        counts["baseline_runs"],
        of_verdict=[*setup, *rejections, *_of_gates(ruling)],
        others=[*_of_reviews(ruling), *other_notices, *_of_runs(counts, measured)],
        coverage=capped(partial, MOST_METRICS),
    )


def _of_setup(
    ruling: Ruling, counts: Record, is_compared: bool, release: Release
) -> Iterator[Notice]:
    if ruling.baseline is None:
        yield Notice("There is no baseline to compare with.", "Add the runs of a second version.")
    elif not counts["baseline_runs"]:
        yield Notice("The baseline has no runs.", "Add them, or correct `release.baseline`.")
    elif not is_compared:
        yield Notice("The two versions have nothing in common.", "Run both on the same tasks.")
    if not release.gates:
        checked = any(gate.rule.kind == "no_drop" for gate in ruling.rows)
        drop = "a small drop in success" if checked else "any drop"
        yield Notice(
            f"No gates are set, so {drop} would be missed.",
            "Add `release.gates` to `evalhouse.yml`.",
        )


def _of_gates(ruling: Ruling) -> Iterator[Notice]:
    """Each lack once, with the checks that it bears on."""
    checks = defaultdict(list)
    for gate in filter(_lack, ruling.rows):
        checks[_lack(gate)].append(f"`{gate_text(gate)}`")
    lacks = list(checks.items())
    for lack, names in lacks[:MOST_GATES]:
        yield Notice(lack, f"Run or grade what is missing, for {first_few(names, 3)}.")
    if count := sum(len(names) for _, names in lacks[MOST_GATES:]):
        more = counted(count, "more check")
        yield Notice(f"Evidence is also missing for {more}.", "`evalhouse gate` lists them all.")


def _lack(gate: Row) -> str:
    """What a gate has not seen. A crash was seen, and the gate's reason counts it."""
    return missing_text(replace(gate.missing, crashed_runs=0))


def _of_reviews(ruling: Ruling) -> Iterator[Notice]:
    """Gates that lack tasks, a metric or a trusted judge. Their reasons say which."""
    undecided = [g for g in ruling.rows if g.verdict == "review" and not _lack(g)]
    if ruling.baseline is None:  # which is said once, and not for each comparison
        undecided = [g for g in undecided if g.cause != Unmeasured(Lack.BASELINE_RUNS)]
    for gate in undecided[:MOST_GATES]:
        yield Notice(f"{heading(gate)}.", reason_text(gate))


def _of_runs(counts: Record, measured: set[str]) -> Iterator[Notice]:
    if not counts["suite_runs"]:
        yield Notice("This version has no suite runs.", "Give its runs a `task_id`.")
    for prefix, words in _NEVER_MEASURED.items():
        if not any(metric.startswith(prefix) for metric in measured):
            yield Notice(*words)
