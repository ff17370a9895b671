"""`evalhouse judge`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalhouse.cli import dagster_job
from evalhouse.cli.build import warn_of_notices
from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import Format, print_records, print_rows, say, warn

if TYPE_CHECKING:
    from evalhouse.enrich.judges.panel import Panel

_COUNTS = ("scored", "abstained", "errors", "pending", "labelled", "kappa")
_ESTIMATES = ("calls", "input_tokens", "output_tokens", "cost_usd", "most_cost_usd")
_PAIRWISE = (
    "select criterion, baseline, candidate, tasks, win_rate, ci_low, ci_high, position_flip_rate, "
    "winner from pairwise_results where judge_version = ?"
)


def judge(
    folder: WorkspaceOption = HERE,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Estimate the calls and their cost. Send nothing.")
    ] = False,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Have the configured judge score the runs that lack a verdict, and publish the results.

    It spends at most judge.max_calls and judge.max_cost_usd, pays for nothing twice, and goes on
    where an earlier one stopped. It exits with 1 if the judge could not be made to answer.

    Example: evalhouse judge --dry-run
    """
    from evalhouse.enrich.judges.panel import load_panel

    workspace = open_workspace(folder)
    if not (panel := load_panel(workspace)):
        raise EvalhouseError(
            "No judge is configured. Add one to evalhouse.yml, as in:\n"
            "  judge:\n    model: gpt-4.1-mini-2025-04-14\n    base_url: https://api.openai.com/v1"
        )
    if dry_run:
        _print_estimate(workspace, panel, format_)
        return
    _judge_and_publish(workspace, panel)
    rows = _print_coverage(workspace, panel, format_)
    has_failed = any(row["errors"] for row in rows) and not any(row["scored"] for row in rows)
    if has_failed or any(row["pending"] for row in rows):
        raise typer.Exit(1)


def _print_estimate(workspace: Workspace, panel: "Panel", format_: Format) -> None:
    from evalhouse.analyse.notices.enrichment import judge_limits
    from evalhouse.pipeline.rehearsal import rehearse

    estimate = rehearse(workspace, panel)
    print_rows(_ESTIMATES, [[getattr(estimate, name) for name in _ESTIMATES]], format_)
    no_price = [f"For a cost, add {panel.judge.model} to `prices`."] * (panel.price is None)
    limits = [notice.as_text() for notice in judge_limits(estimate.limits)]
    if most := panel.judge.max_defect_calls:
        limits.append(f"Within the same budget, up to {most:,} more calls ask for defects.")
    for note in [*limits, *no_price, "This was a dry run: nothing was sent."]:
        warn(note)


def _judge_and_publish(workspace: Workspace, panel: "Panel") -> None:
    from evalhouse.enrich.judges.endpoint import api_key
    from evalhouse.pipeline.build import build

    api_key(panel.judge)
    # Runs may lack a verdict though no input is new.
    build(workspace, dagster_job.run, force=True)
    warn_of_notices(workspace)


def _print_coverage(workspace: Workspace, panel: "Panel", format_: Format) -> list[dict[str, Any]]:
    from evalhouse.core.storage.connections import open_published
    from evalhouse.enrich.judges.coverage import coverage

    with open_published(workspace) as db:
        rows = coverage(db, workspace.config, [each.version for each in panel.questions])
        version = panel.comparing.version if panel.comparing else None
        compared = db.sql(_PAIRWISE, params=[version]).to_arrow_table().to_pylist()
    shown = ["judge_version", "criterion", *_COUNTS]
    if format_ is not Format.TABLE:
        shown += ["is_pairwise", "an_error", "shortfall"]
    else:
        for row in rows:
            row["criterion"] += " (pairwise)" * row["is_pairwise"]
    print_rows(shown, [[row[name] for name in shown] for row in rows], format_)
    if format_ is Format.TABLE:
        if compared:
            say()
            print_records(compared, format_)
        errors = [f"An error: {row['an_error']}" for row in rows if row["an_error"]]
        for note in dict.fromkeys([*errors, *(row["shortfall"] for row in rows)]):
            if note:
                say(f"\n{note}")
    return rows
