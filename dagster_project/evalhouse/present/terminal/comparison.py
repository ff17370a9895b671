"""Rows of `paired_deltas` as narrow tables, with what got worse first."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from evalhouse.analyse.deltas.comparison import verdict_in_a_word
from evalhouse.analyse.metrics import SUCCESS_METRICS
from evalhouse.core.text import counted, first_few, number_text
from evalhouse.present.terminal.output import Format, paragraph, print_rows, say

Row = dict[str, Any]
_metric = itemgetter("metric")

_HEADINGS = {
    "suite": "Suite runs, paired by task",
    "production": "Production runs, unpaired: other causes than the version may be at work",
}
_WORDS = ("worse", "better", "up", "down", "", "not compared")
_NAMES_SHOWN = 6
_SKIPPED = (
    "Tasks such as 8/10: the baseline has a value on 10, and the candidate on 8 of them. "
    "The others are left out here, and a gate on that metric counts them against the candidate."
)


def print_comparison(
    rows: list[Row], crashed: tuple[int, int], *, by_metric: bool, by_cohort: bool
) -> None:
    """Print an overview, or all rows of the metrics or cohorts that the user named.

    `crashed` counts each side's crashed suite runs.
    """
    paragraph(f"{rows[0]['baseline']} (before) → {rows[0]['candidate']} (after)")
    for origin, own in _grouped(rows, lambda row: row["origin"]).items():
        say(f"\n{_HEADINGS[origin]}")
        if own[0].get("period"):
            from evalhouse.analyse.periods.period import periods_text  # it imports NumPy

            paragraph(periods_text(own[0]))
        if by_metric:
            print_tables(own, title=_metric, label=_cohort)
        elif by_cohort:
            print_tables(own, title=_cohort, label=_metric)
        else:
            _overview(own)
        print_splits(
            [row for row in own if row["mix_cohort"] and (by_metric or verdict_in_a_word(row))]
        )
    say()
    if not (by_metric or by_cohort) and any(row["cohort"] != "all" for row in rows):
        paragraph("--metric or --cohort shows every cohort's numbers.")
    if not (
        by_metric or any(r["metric"] in SUCCESS_METRICS and r["delta"] is not None for r in rows)
    ):
        paragraph("Task success is not measured on both sides, so a drop in it would not show.")
    if any(crashed):
        paragraph(
            f"Crashed: {counted(crashed[0], 'suite run')} before, {crashed[1]:,} after. A crash "
            "counts against task success, and can flatter cost and latency."
        )
    if any(row["tasks_baseline_only"] for row in rows):
        paragraph(_SKIPPED)
    paragraph("About 1 interval in 20 excludes zero by chance. `evalhouse gate` allows for it.")


def _overview(rows: list[Row]) -> None:
    """All runs in numbers. Of the cohorts, only clear changes: success in numbers, others named."""
    # Agreement describes the judge, so it is news here only when it changed.
    rows = [r for r in rows if not r["metric"].startswith("agreement.") or verdict_in_a_word(r)]
    overall = [row for row in rows if row["cohort"] == "all"]
    unmoved = [row["metric"] for row in overall if _is_unmoved(row)]
    print_tables([row for row in overall if not _is_unmoved(row)], title=_cohort, label=_metric)
    if unmoved:
        say()
        paragraph(f"Unchanged: {', '.join(unmoved)}.")
    changed = [row for row in rows if row["cohort"] != "all" and verdict_in_a_word(row)]
    print_tables(
        [r for r in changed if r["metric"] in SUCCESS_METRICS], title=_metric, label=_cohort
    )
    seen = {(row["metric"], verdict_in_a_word(row)) for row in overall}
    hidden = [
        row
        for row in changed
        if (row["metric"], verdict_in_a_word(row)) not in seen
        and not row["metric"].startswith(tuple(SUCCESS_METRICS))
    ]
    if hidden:
        say("\nOther changes that only a cohort shows")
    for (cohort, word), own in _grouped(hidden, lambda r: (_cohort(r), _word(r))).items():
        names = first_few([row["metric"] for row in own], _NAMES_SHOWN)
        paragraph(f"{cohort}, {word}: {names}", indent="  ")


def print_splits(rows: list[Row]) -> None:
    if rows:
        say("\nHow much of a change is other traffic")
    for row in rows:
        mix, within = (number_text(row[part], signed=True) for part in ("mix", "within"))
        split = f"{mix} from the mix of {row['mix_cohort']}, {within} within it"
        paragraph(f"{row['metric']}: {split}", indent="  ")


def print_tables(
    rows: list[Row], *, title: Callable[[Row], str], label: Callable[[Row], str]
) -> None:
    for name, own in _grouped(rows, title).items():
        by_word = _grouped(own, _word)
        lines: list[list[Any]] = []
        for word in filter(by_word.__contains__, _WORDS):
            lines.append([(word or "no clear change").upper(), *[None] * 5])
            lines += ([label(row), *numbers(row)] for row in by_word[word])
        size = "tasks" if own[0]["is_paired"] else "runs"
        say()
        print_rows([name, size, "before", "after", "delta", "95% interval"], lines, Format.TABLE)


def numbers(row: Row) -> list[Any]:
    size = f"{row['baseline_runs']}/{row['candidate_runs']}"
    if row["is_paired"]:
        lost = row["tasks_baseline_only"]
        size = f"{row['tasks']}/{row['tasks'] + lost}" if lost else row["tasks"]
    means = row["baseline_mean"], row["candidate_mean"]
    if row["ci_low"] is None:
        return [size, *means, row["delta"], None]
    # Digits beyond the second of the margin of error are noise.
    error = (row["ci_high"] - row["ci_low"]) / 2
    decimals = max(1 - math.floor(math.log10(error or 1)), 0)
    ends = (
        f"{end:+.{decimals}f}" if round(end, decimals) else number_text(end, signed=True)
        for end in (row["ci_low"], row["ci_high"])
    )
    return [size, *means, round(row["delta"], decimals) or 0, ", ".join(ends)]


def _is_unmoved(row: Row) -> bool:
    """Whether no task changed. Never so for a measure of success, whose interval is wanted."""
    counts = (row[name] for name in ("tasks_better", "tasks_worse", "tasks_baseline_only"))
    return row["delta"] == 0 and not any(counts) and row["metric"] not in SUCCESS_METRICS


def _word(row: Row) -> str:
    return "not compared" if row["delta"] is None else verdict_in_a_word(row)


def _cohort(row: Row) -> str:
    return "all" if row["cohort"] == "all" else f"{row['cohort']}={row['cohort_value']}"


def _grouped(rows: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
