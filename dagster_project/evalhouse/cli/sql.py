"""`evalhouse sql`"""

from itertools import chain, islice
from typing import Annotated

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import Format, print_rows, say, warn

_TABLE_ROWS = 200

ParametersOption = Annotated[
    list[str] | None,
    typer.Option("--param", "-p", metavar="NAME=VALUE", help="The value of $NAME. Repeatable."),
]


def sql(
    query: Annotated[
        str | None, typer.Argument(help="A query in DuckDB's SQL, a named query or a table.")
    ] = None,
    parameters: ParametersOption = None,
    list_: Annotated[
        bool, typer.Option("--list", help="List the named queries, as giving no query does.")
    ] = False,
    show: Annotated[
        bool, typer.Option("--show", help="Print a named query's notes, parameters and SQL.")
    ] = False,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Ask the published warehouse a question. It cannot be changed from here.

    \b
    Example: evalhouse sql "select agent_version, count(*) from eval_records group by all"
    Example: evalhouse sql tool_failures -p agent_version=v2 -p since=7d
    """
    from evalhouse.present.queries.named import named_query

    if query is None or list_:
        _list_queries(format_)
    elif show:
        say(named_query(query).text.rstrip())
    else:
        _run(query, parse_parameters(parameters), open_workspace(folder, read_only=True), format_)


def parse_parameters(assignments: list[str] | None) -> dict[str, str]:
    values = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise EvalhouseError(f"'{assignment}' is no parameter. Write --param NAME=VALUE.")
        if name in values:
            raise EvalhouseError(f"The parameter '{name}' is given twice. Keep one.")
        values[name] = value
    return values


def _list_queries(format_: Format) -> None:
    from evalhouse.present.queries.named import named_queries

    rows = []
    for query in named_queries().values():
        declared = query.parameters.values()
        parameters = [f"{p.name}={p.default}" if p.default else p.name for p in declared]
        rows.append((query.name, query.summary, ", ".join(parameters)))
    if format_ is not Format.TABLE:
        print_rows(["name", "summary", "parameters"], rows, format_)
        return
    for name, summary, accepted in rows:
        say(f"{name}\n  {summary}\n  Parameters: {accepted}\n")
    say("Run one with: evalhouse sql NAME -p PARAMETER=VALUE. --show explains it.")


def _run(query: str, given: dict[str, str], workspace: Workspace, format_: Format) -> None:
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.queries.coverage import left_out
    from evalhouse.present.queries.named import named_queries
    from evalhouse.present.queries.query import run_query
    from evalhouse.present.queries.statements import resolve

    with open_published(workspace) as db:
        statement = resolve(db, query, given)
        gap = left_out(db, statement)
        columns, rows = run_query(db, *statement)
        first = list(islice(rows, _TABLE_ROWS))
        print_rows(columns, first if format_ is Format.TABLE else chain(first, rows), format_)
        if next(rows, None) is not None:
            warn(f"These are the first {_TABLE_ROWS} rows. --format csv or json prints them all.")
    if gap:
        warn(gap)
    if not first and query in named_queries():
        warn(f"No rows. `evalhouse sql {query} --show` says which data it needs.")
