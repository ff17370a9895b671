"""`evalhouse compare`"""

from typing import Annotated

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.present.terminal.output import Format, print_records, warn


def compare(
    baseline: Annotated[str, typer.Argument(help="The version to compare against.")],
    candidate: Annotated[str, typer.Argument(help="The new version.")],
    metric: Annotated[list[str] | None, typer.Option(help="Only this metric. Repeatable.")] = None,
    cohort: Annotated[list[str] | None, typer.Option(help="Only this cohort. Repeatable.")] = None,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show how each metric changed between two versions, with 95% intervals.

    The table sums up the cohorts and what did not move, unless you name a metric or a cohort.
    The other formats give every row and column of paired_deltas.

    Example: evalhouse compare v1 v2 --metric outcome.success
    """
    from evalhouse.analyse.deltas.comparison import compare_versions, crashes, only
    from evalhouse.analyse.versions.notes import replaced_notes
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.terminal.comparison import print_comparison

    workspace = open_workspace(folder, read_only=True)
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
