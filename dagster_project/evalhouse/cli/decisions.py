"""`evalhouse resolve` and `evalhouse replay`"""

from typing import Annotated, Literal

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.present.terminal.output import (
    Format,
    print_records,
    print_rows,
    say,
    text_width,
    warn,
)

DecisionArgument = Annotated[
    str, typer.Argument(help="The id that `evalhouse gate` printed, as in release_decisions.")
]


def resolve(
    decision: DecisionArgument,
    verdict: Annotated[Literal["pass", "block"], typer.Argument(help="Your verdict.")],
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decides.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    folder: WorkspaceOption = HERE,
) -> None:
    """Settle a review. `gate` then gives your verdict, until the evidence changes.

    Example: evalhouse resolve 3f9a1c07be pass --by "Release desk" --reason "Read both failures"
    """
    from evalhouse.analyse.gates import decisions
    from evalhouse.analyse.gates.log import Log
    from evalhouse.ingest.redaction import redactor_of

    workspace = open_workspace(folder)
    log, redact = Log(workspace.decisions), redactor_of(workspace).text
    entry = decisions.resolve(log, decision, verdict, by=by, reason=reason, redact=redact)
    say(f"Recorded {entry.decision_id}: {entry.verdict} for {entry.candidate}, by {by}.")


def replay(
    decision: DecisionArgument,
    runs: Annotated[bool, typer.Option("--runs", help="List the runs that it rested on.")] = False,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Judge a past decision again from its stored evidence. Exits 1 if the verdict differs.

    Example: evalhouse replay 3f9a1c07be
    """
    from evalhouse.analyse.gates import decisions
    from evalhouse.analyse.gates.tables import row_columns
    from evalhouse.present.terminal.scorecard import row_lines

    entry, evidence, findings = decisions.replay(open_workspace(folder).decisions, decision)
    if runs:
        listed = (
            (side.version, side.origin, run_id, task_id if is_named else None)
            for side in evidence.sides
            for run_id, task_id, is_named in zip(
                side.run_ids, side.task_ids, side.is_named, strict=True
            )
        )
        print_rows(["agent_version", "origin", "run_id", "task_id"], listed, format_)
    elif format_ is Format.TABLE:
        against = f" against {entry.baseline}" if entry.baseline is not None else ""
        say(f"{findings.verdict.upper()}: {entry.candidate}{against}\n")
        say("\n".join(line for row in findings.rows for line in row_lines(row, width=text_width())))
        say(f"\nRecorded as {entry.verdict} at {entry.decided_at:%Y-%m-%d %H:%M} UTC.")
    else:
        pair = {"baseline": entry.baseline, "candidate": entry.candidate}
        rows = [
            pair | row_columns(row) | {"release_verdict": findings.verdict} for row in findings.rows
        ]
        print_records(rows, format_)
    if findings.verdict != entry.verdict:
        warn(f"The verdict differs from that of evalhouse {entry.evalhouse_version}.")
        raise typer.Exit(1)
