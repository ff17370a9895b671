"""`evalhouse gate`"""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evalhouse.cli import dagster_job
from evalhouse.cli.build import warn_of_notices
from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import (
    Format,
    print_records,
    say,
    text_width,
    warn,
)

if TYPE_CHECKING:
    from evalhouse.analyse.gates.scorecard import Scorecard

EXIT_CODES = {"pass": 0, "block": 1, "review": 3}
GateFormat = Literal["table", "json", "csv", "markdown", "junit"]


def _file_option(name: str, what: str) -> Any:
    return typer.Option(f"--{name}", metavar="FILE", help=f"Also write {what} to this file.")


def gate(
    versions: Annotated[
        list[str],
        typer.Argument(
            metavar="[BASELINE] CANDIDATE",
            help="Without BASELINE: release.baseline, else the newest earlier one that passed.",
        ),
    ],
    json_file: Annotated[Path | None, _file_option("json", "the rows as JSON")] = None,
    junit_file: Annotated[Path | None, _file_option("junit", "JUnit XML")] = None,
    markdown_file: Annotated[Path | None, _file_option("markdown", "Markdown")] = None,
    may_build: Annotated[
        bool, typer.Option("--build/--no-build", help="If the warehouse is stale: build, or stop.")
    ] = True,
    folder: WorkspaceOption = HERE,
    format_: Annotated[
        GateFormat, typer.Option("--format", "-f", case_sensitive=False, help="What to print.")
    ] = "table",
) -> None:
    """Judge a version by the release gates. Exits 0 for pass, 1 for block and 3 for review.

    Example: evalhouse gate v1 v2 --junit reports/gate.xml
    """
    if len(versions) > 2:
        raise EvalhouseError("Name a candidate, or a baseline and a candidate.")
    workspace = open_workspace(folder)
    _bring_up_to_date(workspace, may_build=may_build)
    card = _judge(workspace, versions)
    for kind, path in (("json", json_file), ("junit", junit_file), ("markdown", markdown_file)):
        if path:
            _write(card, kind, path)
    _print_scorecard(card, format_)
    raise typer.Exit(EXIT_CODES[card.verdict])


def _print_scorecard(card: "Scorecard", format_: str) -> None:
    from evalhouse.analyse.gates.tables import scorecard_rows
    from evalhouse.present.terminal import scorecard as rendering

    match format_:
        case "table":
            say(rendering.as_text(card, width=text_width()))
        case "markdown":
            print(rendering.as_markdown(card), end="")
        case "junit":
            print(rendering.as_junit(card), end="")
        case _:
            extra = {"decision_id": card.decision.decision_id}
            print_records([row | extra for row in scorecard_rows(card)], Format(format_))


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


def _judge(workspace: Workspace, versions: list[str]) -> "Scorecard":
    from evalhouse.analyse.deltas.comparison import check_versions
    from evalhouse.analyse.gates.baseline import default_baseline
    from evalhouse.analyse.gates.decisions import scorecards
    from evalhouse.analyse.gates.policy import check_rules, rules_of
    from evalhouse.analyse.gates.stored import published_scorecard
    from evalhouse.analyse.metrics import catalog
    from evalhouse.core.storage.connections import open_published
    from evalhouse.pipeline.state import Versions

    *named, candidate = versions
    version = Versions.of(workspace).analysis
    with open_published(workspace) as db:
        check_versions(db, *versions)
        baseline, *why = named or default_baseline(db, workspace, candidate)
        if card := published_scorecard(db, workspace, (baseline, candidate), version):
            check_rules(row.rule for row in card.rows)
        else:
            check_rules(rules_of(workspace.config, catalog(db), redact=str))
            [card] = scorecards(db, workspace, [(baseline, candidate)])
        return replace(card, notes=[*filter(None, why), *card.notes])


def _write(card: "Scorecard", format_: str, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8") as stream, redirect_stdout(stream):
            _print_scorecard(card, format_)
    except OSError as error:
        raise EvalhouseError(f"Cannot write {path}: {error.strerror}.") from None
