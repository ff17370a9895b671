"""Two periods of production, as narrow tables."""

from operator import itemgetter

from evalhouse.analyse.incidents.wording import slices_text
from evalhouse.analyse.periods.comparison import MetricChange, PeriodComparison
from evalhouse.analyse.periods.shares import PeriodDiff, ShareChange
from evalhouse.analyse.periods.stated import ChosenRuns
from evalhouse.core.text import counted
from evalhouse.present.terminal.comparison import Row, numbers, print_splits, print_tables
from evalhouse.present.terminal.output import Format, paragraph, print_rows, say

_MOST_SHOWN = 12
_metric = itemgetter("metric")
_KINDS = {"release": "Releases", "step": "Steps", "ending": "Endings", "traffic": "Traffic"}


def print_period_comparison(found: PeriodComparison, *, by_metric: bool, by_cohort: bool) -> None:
    """Print all runs and the slices that stand out, or all rows of what the user named."""
    _heading(found.runs)
    rows = list(map(_row, found.changes))
    overall = [row for row in rows if row["cohort"] == "all"]
    if by_metric:
        print_tables(rows, title=_metric, label=_slice)
    elif by_cohort:
        print_tables(rows, title=_slice, label=_metric)
    else:
        print_tables([row for row in overall if row["delta"] != 0], title=_slice, label=_metric)
        if unmoved := [row["metric"] for row in overall if row["delta"] == 0]:
            say()
            paragraph(f"Unchanged: {', '.join(unmoved)}.")
    print_splits([row for row in overall if row["mix_cohort"] and row["change"]])
    if standing := [row for row in rows if row["standout"]]:
        say("\nWhere it moved more than elsewhere, the clearest first\n")
        print_rows(
            ["slice", "metric", "runs", "before", "after", "delta", "95% interval"],
            ([_slice(row), row["metric"], *numbers(row)] for row in standing[:_MOST_SHOWN]),
            Format.TABLE,
        )
        _more(len(standing))
    else:
        say("\nNo cohort, version or tool moved clearly more than the other runs.")
    say()
    paragraph(
        "The intervals allow for chance among conversations, not for the way that days differ. "
        "Outcomes that arrive late are still missing from the newest runs."
    )
    paragraph("`evalhouse diff` with the same periods shows the steps that moved.")


def print_period_diff(found: PeriodDiff) -> None:
    _heading(found.runs)
    for kind, title in _KINDS.items():
        if own := [each for each in found.moved if each.kind == kind]:
            say()
            print_rows(
                [f"{title}, in % of runs", "before", "after", "95% interval", "example"],
                map(_share, own[:_MOST_SHOWN]),
                Format.TABLE,
            )
            _more(len(own))
    if not found.moved:
        say("\nNo step, ending, release or cohort has a clearly different share of the runs.")
    say("\n`evalhouse compare` with the same periods shows the metrics that moved.")


def _heading(runs: ChosenRuns) -> None:
    paragraph(f"Before: {runs.before}, {counted(runs.runs_before, 'production run')}")
    paragraph(f"After: {runs.after}, {counted(runs.runs_after, 'production run')}")


def _more(count: int) -> None:
    if count > _MOST_SHOWN:
        say(f"… and {count - _MOST_SHOWN:,} more, which --format csv gives.")


def _row(change: MetricChange) -> Row:
    judge = f" by {change.scorer_version}" if change.scorer_version else ""
    return vars(change) | {"metric": change.metric + judge, "is_paired": False}


def _slice(row: Row) -> str:
    return slices_text([(row["cohort"], row["cohort_value"])])


def _share(each: ShareChange) -> list[object]:
    name = f"{each.name}{' ' if each.kind == 'step' else '='}{each.value}"
    ends = ", ".join(f"{100 * (end or 0):+.1f}" for end in (each.ci_low, each.ci_high))
    return [name, 100 * each.baseline_share, 100 * each.candidate_share, ends, each.example_run_id]
