"""`evalhouse show`"""

from typing import Annotated

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.present.terminal.output import Format, print_rows, say, warn


def show(
    run: Annotated[str, typer.Argument(help="A run's id or its start, or a conversation's id.")],
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long texts.")] = False,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show one run's steps as a tree, with grades, labels, judgments and feedback at their spans.

    The id of a conversation of several runs shows them turn by turn.

    Example: evalhouse show v3-billing-004-t0
    """
    from evalhouse.core.runs import load_conversation, load_run
    from evalhouse.core.storage.connections import open_published
    from evalhouse.core.storage.steps import UNPUBLISHED_STEPS
    from evalhouse.present.terminal.conversation import conversation_lines
    from evalhouse.present.terminal.run import RUN_COLUMNS, run_lines, run_rows

    with open_published(open_workspace(folder, read_only=True)) as db:
        runs = load_conversation(db, run)
        if len(runs) < 2:
            runs = [load_run(db, runs[0].run_id if runs else run)]
    if not all(each.has_steps for each in runs):
        whose = "Some runs'" if runs[1:] else "This run's"
        warn(f"{whose} steps are not shown. They are {UNPUBLISHED_STEPS}.")
    if format_ is not Format.TABLE:
        print_rows(RUN_COLUMNS, [row for each in runs for row in run_rows(each)], format_)
    else:
        lines = conversation_lines(runs, full=full) if runs[1:] else run_lines(runs[0], full=full)
        say("\n".join(lines))
