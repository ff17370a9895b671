"""`evalhouse compare`"""

from typing import Annotated

import typer

from evalhouse.cli.options import (
    HERE,
    AfterOption,
    BaselineArgument,
    BeforeOption,
    CandidateArgument,
    FormatOption,
    WorkspaceOption,
    open_workspace,
)
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import Format, print_objects, print_records, warn


def compare(
    baseline: BaselineArgument = None,
    candidate: CandidateArgument = None,
    metric: Annotated[list[str] | None, typer.Option(help="Only this metric. Repeatable.")] = None,
    cohort: Annotated[list[str] | None, typer.Option(help="Only this cohort. Repeatable.")] = None,
    before: BeforeOption = None,
    after: AfterOption = None,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show how each metric changed between two versions or periods, with 95% intervals.

    The table sums up the cohorts and what did not move, unless you name a metric or a cohort.
    The other formats give every row and column of paired_deltas.

    With --before or --after it compares two periods of production, of all versions, one or two,
    and ranks the cohorts and tools that moved.

    Example: evalhouse compare v1 v2 --metric outcome.success
    """
    workspace = open_workspace(folder, read_only=True)
    if before is not None or after is not None:
        stated = before, after, baseline, candidate
        _compare_periods(workspace, stated, metric or [], cohort or [], format_)
        return
    from evalhouse.analyse.deltas.comparison import both_versions, compare_versions, crashes, only
    from evalhouse.analyse.versions.notes import replaced_notes
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.terminal.comparison import print_comparison

    baseline, candidate = both_versions(baseline, candidate)
    with open_published(workspace) as db:
        rows = compare_versions(db, baseline, candidate, workspace.config.release, metric or [])
        crashed = crashes(db, baseline), crashes(db, candidate)
        for note in replaced_notes(db, baseline, candidate):
            warn(note)
    rows = only(only(rows, "metric", metric or []), "cohort", cohort or [])
    if format_ is Format.TABLE:
        print_comparison(rows, crashed, by_metric=bool(metric), by_cohort=bool(cohort))
    else:
        print_records(rows, format_)


def _compare_periods(
    workspace: Workspace,
    stated: tuple[str | None, ...],
    metrics: list[str],
    cohorts: list[str],
    format_: Format,
) -> None:
    from evalhouse.analyse.periods.comparison import MetricChange, compare_periods
    from evalhouse.analyse.periods.stated import stated_sides
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.terminal.periods import print_period_comparison

    sides, release = stated_sides(*stated), workspace.config.release
    with open_published(workspace) as db:
        found = compare_periods(db, *sides, release, metrics=metrics, cohorts=cohorts)
    for note in found.runs.notes:
        warn(note)
    if format_ is Format.TABLE:
        print_period_comparison(found, by_metric=bool(metrics), by_cohort=bool(cohorts))
    else:
        print_objects(MetricChange, found.changes, format_)
