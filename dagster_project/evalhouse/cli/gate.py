"""`evalhouse gate`"""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from evalhouse.cli import dagster_job
from evalhouse.cli.build import warn_of_notices
from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.cli.verdicts import (
    EXIT_CODES,
    JsonFileOption,
    JunitFileOption,
    MarkdownFileOption,
    VerdictFormatOption,
    print_scorecard,
    writing_to,
)
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import warn


def gate(
    versions: Annotated[
        list[str],
        typer.Argument(
            metavar="[BASELINE] CANDIDATE",
            help="Without BASELINE: release.baseline, else the newest earlier one that passed.",
        ),
    ],
    json_file: JsonFileOption = None,
    junit_file: JunitFileOption = None,
    markdown_file: MarkdownFileOption = None,
    may_build: Annotated[
        bool, typer.Option("--build/--no-build", help="If the warehouse is stale: build, or stop.")
    ] = True,
    folder: WorkspaceOption = HERE,
    format_: VerdictFormatOption = "table",
) -> None:
    """Judge a version by the release gates. Exits 0 for pass, 1 for block and 3 for review.

    Example: evalhouse gate v1 v2 --junit reports/gate.xml
    """
    from evalhouse.pipeline.notify.telling import tell_news
    from evalhouse.pipeline.verdict import published_verdict

    if len(versions) > 2:
        raise EvalhouseError("Name a candidate, or a baseline and a candidate.")
    workspace = open_workspace(folder)
    _bring_up_to_date(workspace, may_build=may_build)
    card = published_verdict(workspace, versions)
    if card.verdict == "block":
        tell_news(workspace, card)
    for kind, path in (("json", json_file), ("junit", junit_file), ("markdown", markdown_file)):
        if path:
            with writing_to(path):
                print_scorecard(card, kind)
    print_scorecard(card, format_)
    raise typer.Exit(EXIT_CODES[card.verdict])


def _bring_up_to_date(workspace: Workspace, *, may_build: bool) -> None:
    from evalhouse.pipeline.build import build
    from evalhouse.pipeline.state import reason_to_build

    if reason := reason_to_build(workspace):
        if not may_build:
            raise EvalhouseError(f"{reason} Run `evalhouse build` first.")
        warn(f"{reason} Building first.")
        with redirect_stdout(sys.stderr):  # users' own readers and graders may print
            build(workspace, dagster_job.run)
        warn_of_notices(workspace)
