"""`evalhouse show`"""

from typing import Annotated

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.present.terminal.output import Format, print_rows, say, warn


def show(
    run: Annotated[str, typer.Argument(help="A run's id, or the start of only one id.")],
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long texts.")] = False,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show one run's steps as a tree, with grades, labels, judgments and feedback at their spans.

    Example: evalhouse show v3-billing-004-t0
    """
    from evalhouse.core.runs import load_run
    from evalhouse.core.storage.connections import open_published
    from evalhouse.core.storage.steps import UNPUBLISHED_STEPS
    from evalhouse.present.terminal.run import RUN_COLUMNS, run_lines, run_rows

    with open_published(open_workspace(folder, read_only=True)) as db:
        found = load_run(db, run)
    if not found.has_steps:
        warn(f"This run's steps are not shown. They are {UNPUBLISHED_STEPS}.")
    if format_ is Format.TABLE:
        say("\n".join(run_lines(found, full=full)))
    else:
        print_rows(RUN_COLUMNS, run_rows(found), format_)
