"""`evalhouse check`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalhouse.cli import dagster_job
from evalhouse.cli.build import warn_of_notices
from evalhouse.cli.options import HERE, WorkspaceOption, check_version_name, open_workspace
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
from evalhouse.present.terminal.output import say, text_width, warn

if TYPE_CHECKING:
    from evalhouse.pipeline.check.rounds import Outcome
    from evalhouse.present.terminal.closing import Closing


def check(
    version: Annotated[
        str | None, typer.Option(help="A name for the agent. Else it is named after its code.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(help="The version to judge against. Else as for `gate`.")
    ] = None,
    as_baseline: Annotated[
        bool, typer.Option("--as-baseline", help="Also run the trials that a baseline needs.")
    ] = False,
    min_trials: Annotated[int, typer.Option(min=1, max=1000, help="Of each task.")] = 1,
    max_trials: Annotated[int, typer.Option(min=1, max=1000, help="Of each task.")] = 20,
    max_minutes: Annotated[
        float | None, typer.Option(min=0, help="Start no round that would end later.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(min=0, metavar="USD", help="Start no round that would pass it.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION", help="Call this in place of the config's agent."),
    ] = None,
    json_file: JsonFileOption = None,
    junit_file: JunitFileOption = None,
    markdown_file: MarkdownFileOption = None,
    folder: WorkspaceOption = HERE,
    format_: VerdictFormatOption = "table",
) -> None:
    """Run your agent until the gates decide. Exits 0 for pass, 1 for block and 3 for review.

    It plays whole rounds of the tasks, reuses the baseline's runs, and shows what changed.
    After Ctrl-C, the same command goes on from the runs so far.

    Example: evalhouse check --max-cost 5
    """
    from evalhouse.agents.runner import choose_agent
    from evalhouse.pipeline.check.checking import Check
    from evalhouse.pipeline.check.pacing import verdict_of
    from evalhouse.pipeline.check.rounds import Plan
    from evalhouse.pipeline.notify.telling import tell_news

    if version is not None:
        check_version_name(version)
    if min_trials > max_trials:
        raise EvalhouseError("--min-trials is above --max-trials.")
    plan = Plan(
        least_trials=min_trials,
        most_trials=max_trials,
        most_seconds=math.inf if max_minutes is None else 60 * max_minutes,
        most_usd=math.inf if max_cost is None else max_cost,
        as_baseline=as_baseline,
    )
    workspace = open_workspace(folder)
    named = {"json": json_file, "junit": junit_file, "markdown": markdown_file}
    files = {kind: path.resolve() for kind, path in named.items() if path}
    chosen = choose_agent(workspace.config, agent)
    checking = Check(
        workspace,
        chosen,
        plan,
        baseline=baseline,
        outputs=files.values(),
        run_steps=dagster_job.run,
        tell=warn,
    )
    outcome = checking.of(version)
    tell_news(workspace, outcome.card)
    warn("")
    warn_of_notices(workspace)
    view = _closing(workspace, outcome)
    for kind, path in files.items():
        with writing_to(path):
            _print(view, kind)
    _print(view, format_)
    raise typer.Exit(EXIT_CODES[verdict_of(outcome.card)])


def _closing(workspace: Workspace, outcome: "Outcome") -> "Closing":
    from evalhouse.core.storage.connections import open_published
    from evalhouse.pipeline.check.ending import ending_of
    from evalhouse.present.terminal.closing import closing

    card = outcome.card
    report = _report_on(workspace, card.baseline, card.candidate)
    ending = [*ending_of(outcome), f"The report is {workspace.name_of(report)}."]
    with open_published(workspace) as db:
        return closing(db, card, ending)


def _report_on(workspace: Workspace, baseline: str | None, candidate: str) -> Path:
    """The build's report if it is on this pair, and else one that is written now."""
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.pages.verdict import chosen_pair
    from evalhouse.present.report.contents import contents_of
    from evalhouse.present.report.folder import report_path, write_report
    from evalhouse.present.report.page import render_page

    with open_published(workspace) as db:
        if workspace.scorecard.exists() and chosen_pair(db, workspace) == (baseline, candidate):
            return workspace.scorecard
    versions = [*filter(None, [baseline]), candidate]
    path = report_path(workspace.scorecard, *versions)
    write_report(path, render_page(contents_of(workspace, *versions)))
    return path


def _print(view: "Closing", format_: str) -> None:
    match format_:
        case "table":
            say(view.as_text(width=text_width()))
        case "markdown":
            print(view.as_markdown(), end="")
        case _:
            print_scorecard(view.card, format_)
