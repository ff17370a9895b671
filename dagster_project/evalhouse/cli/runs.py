"""`evalhouse runs`"""

from typing import Annotated, Any

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.core.text import first_few, one_line
from evalhouse.present.terminal.output import Format, print_rows, warn

SHOWN = 20
Many = list[str] | None


def _option(metavar: str, help_: str) -> Any:
    return typer.Option(metavar=f"<{metavar}>", help=help_, show_default=False)


def runs(
    context: typer.Context,
    q: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORDS]...", help="Find these in runs' ids and texts."),
    ] = None,
    version: Annotated[Many, _option("name", "Of this version. Repeat it for several.")] = None,
    origin: Annotated[str, _option("origin", "suite or production.")] = "",
    since: Annotated[str, _option("when", "From this day, time or age (7d), in UTC.")] = "",
    until: Annotated[str, _option("when", "Up to this time, or to the end of this day.")] = "",
    cohort: Annotated[Many, _option("name=value", "In this cohort, or with != outside it.")] = None,
    task: Annotated[Many, _option("id", "Of this task. Repeat it for several.")] = None,
    conversation: Annotated[str, _option("id", "In this conversation.")] = "",
    tool: Annotated[Many, _option("name", "That call this tool.")] = None,
    approval: Annotated[str, _option("decision", "With one granted, denied or unclear.")] = "",
    step: Annotated[Many, _option("words", "With such a step, as in 'search fails'.")] = None,
    failed: Annotated[Many, _option("grade", "That fail this grader or dimension, or any.")] = None,
    feedback: Annotated[Many, _option("signal", "With this signal, negative or any.")] = None,
    score: Annotated[Many, _option("test", "Such as outcome.success=0 or 'cost_usd>0.5'.")] = None,
    state: Annotated[
        Many, _option("state", "crashed, broken, failing, counted, drawn, queued or labelled.")
    ] = None,
    mode: Annotated[str, _option("id", "In this failure mode of `evalhouse failures`.")] = "",
    measured: Annotated[str, _option("metric", "That count in this metric's estimate.")] = "",
    against: Annotated[str, _option("name", "That are compared with this baseline.")] = "",
    sort: Annotated[
        str,
        typer.Option(
            metavar="<key>",
            help="started, version, task, latency, cost, tools or a metric. A - puts high first.",
        ),
    ] = "-started",
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"How many. A table has {SHOWN}, other formats all."),
    ] = None,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """List the runs that meet all the filters, the newest first.

    Example: evalhouse runs --version v3 --failed policy
    """
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.runs.filters import RunFilter
    from evalhouse.present.runs.listing import (
        COLUMNS,
        as_rows,
        cautions,
        faults,
        list_all,
        list_page,
    )

    words = " ".join(f'"{each}"' if " " in each and '"' not in each else each for each in q or ())
    given = {name: context.params[name] for name in vars(RunFilter())} | {"q": words}
    wanted = RunFilter.of(
        (name, each)
        for name, value in given.items()
        for each in ([value] if isinstance(value, str) else value or ())
    )
    with open_published(open_workspace(folder, read_only=True)) as db:
        size, found = list_page(db, wanted, sort, size=limit or SHOWN)
        if format_ is not Format.TABLE:
            every = found if limit else list_all(db, wanted, sort)
            print_rows(COLUMNS, as_rows(every), format_)
        elif found:
            rows = (
                [
                    run["run_id"],
                    run["agent_version"],
                    run["started_at"] and f"{run['started_at']:%Y-%m-%d %H:%M}",
                    first_few(faults(run), 3),
                    one_line(run["user_input"] or "", 60),
                ]
                for run in found
            )
            print_rows(["run", "version", "started", "went wrong", "input"], rows, format_)
        if format_ is Format.TABLE:
            more = f" Shown: {len(found):,}. Raise --limit for more." * (size.runs > len(found))
            warn(f"{size}.{more}" + " `evalhouse show RUN` prints one." * bool(found))
        for note in cautions(db, wanted, size.runs):
            warn(note)
