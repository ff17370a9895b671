"""`evalhouse review` and `evalhouse agreement`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.cli.site import PortOption, serve_site
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.present.terminal.output import Format, print_rows, say, warn

_AGREEMENT_QUERIES = {
    "criterion": "select * exclude (month) from reviewer_agreement where month = 'all'",
    "month": "from reviewer_agreement where month != 'all'",
    "pair": "select * exclude (month) from reviewer_pairs where month = 'all'",
    "run": "from label_disagreements",
}


def review(
    reviewer: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who labels. Else git's user name, or the login."),
    ] = None,
    adjudicate: Annotated[
        bool, typer.Option("--adjudicate", help="Settle the runs on which reviewers differ.")
    ] = False,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a CSV to fill in, and serve no page.")
    ] = None,
    port: PortOption = 8765,
    opens_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open a browser, when run in a terminal.")
    ] = True,
    folder: WorkspaceOption = HERE,
) -> None:
    """Label the queued runs on a local page, blind to their version and to the judge.

    Labels go to inbox/labels, and the next build loads them. So does a filled --export file, once
    you put it there.

    Example: evalhouse review --reviewer qa-1
    """
    from evalhouse.present.review.reviewer import reviewer_name

    workspace = open_workspace(folder)
    if export:
        # A sheet is often for somebody else, so it names nobody unless told to.
        name = "" if reviewer is None else reviewer_name(reviewer, workspace.root)
        _export(workspace, export, name, adjudicate)
    else:
        _serve(workspace, reviewer_name(reviewer, workspace.root), adjudicate, port, opens_browser)


def _serve(
    workspace: Workspace, reviewer: str, adjudicating: bool, port: int, opens_browser: bool
) -> None:
    from evalhouse.present.review.page.desk import Desk
    from evalhouse.present.review.page.server import application

    desk = Desk(workspace, reviewer, adjudicating=adjudicating)
    left = desk.next_run()["left"]
    greeting = f"Labelling as {reviewer}, with {left:,} left."
    serve_site(application(desk), port, greeting, opens_browser=opens_browser)


def _export(workspace: Workspace, path: Path, reviewer: str, adjudicating: bool) -> None:
    from evalhouse.core.files import write_atomically
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.review.sheet import review_sheet
    from evalhouse.present.review.worklist import Worklist

    if path.exists():
        raise EvalhouseError(f"{path} exists, and may hold somebody's labels. Name a new file.")
    with open_published(workspace) as db:
        worklist = Worklist(db, workspace, redactor_of(workspace).text(reviewer))
        content, runs = review_sheet(db, worklist, reviewer, adjudicating=adjudicating)
    if not runs:
        say(
            f"Nothing is left to {'adjudicate' if adjudicating else 'review'}. No file was written."
        )
        return
    try:
        write_atomically(path, content)
    except OSError as error:
        raise EvalhouseError(f"{path}: {error.strerror}. Name another file.") from None
    columns = "`score`" if reviewer else "`score` and `reviewer`"
    say(f"Wrote {counted(runs, 'run')} to {path}.")
    say(f"Fill in {columns}, put the file in inbox/labels/, and run `evalhouse build`.")


def agreement(
    by: Annotated[
        Literal["criterion", "month", "pair", "run"],
        typer.Option(help="`run` lists the disagreements to adjudicate."),
    ] = "criterion",
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show how far reviewers agree: Krippendorff's alpha, or Cohen's kappa by pair.

    Example: evalhouse agreement --by month
    """
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.queries.query import run_query

    with open_published(open_workspace(folder, read_only=True)) as db:
        columns, found = run_query(db, _AGREEMENT_QUERIES[by])
        rows = list(found)
    print_rows(columns, rows, format_)
    if not rows:
        is_list = by == "run"
        warn("Nothing waits for adjudication." if is_list else "No run has two reviewers' scores.")
