"""`evalhouse report`"""

from pathlib import Path
from typing import Annotated

import typer

from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.core.errors import EvalhouseError, SourceError
from evalhouse.present.terminal.output import say, warn


def report(
    versions: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[[BASELINE] CANDIDATE]",
            help="By default the newest version, against the baseline that `gate` would take.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default, a file in reports/."),
    ] = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Write the scorecard as one HTML file that works offline and can be mailed.

    Example: evalhouse report v1 v2 --output v2.html
    """
    from evalhouse.pipeline.state import reason_to_build
    from evalhouse.present.report.contents import contents_of
    from evalhouse.present.report.folder import report_path, write_report
    from evalhouse.present.report.page import render_page

    named = versions or []
    if len(named) > 2:
        raise EvalhouseError("Name a candidate, or a baseline and a candidate.")
    workspace = open_workspace(folder)
    contents = contents_of(workspace, *named)
    try:
        staleness = reason_to_build(workspace, asks_servers=False)
    except SourceError as error:  # reading a report needs no access to the buckets
        staleness = str(error)
    if staleness:
        warn(f"{staleness} The report may be out of date. Run `evalhouse build`.")
    path = output or report_path(workspace.scorecard, *named)
    write_report(path, render_page(contents, warning=staleness))
    if contents:
        say(f"{contents.ruling.verdict.upper()}: {contents.ruling.headline}.")
    say(f"Wrote {path}")
