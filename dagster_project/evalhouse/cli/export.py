"""`evalhouse export`

Python writes the files. The connection stays as locked as that of `evalhouse sql`.
"""

from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer

from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.cli.sql import ParametersOption, parse_parameters
from evalhouse.core.errors import EvalhouseError
from evalhouse.present.terminal.output import Format, print_rows, say, warn

if TYPE_CHECKING:
    from evalhouse.core.storage.connections import Connection
    from evalhouse.present.queries.statements import Statement

FileFormat = Literal["parquet", "csv"]


def export(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="Tables, named queries or one query in SQL. Default: every table."),
    ] = None,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A folder, or one .parquet or .csv file."
        ),
    ] = Path("export"),
    format_: Annotated[
        FileFormat | None,
        typer.Option(
            "--format", "-f", case_sensitive=False, help="Default: the file's ending, else parquet."
        ),
    ] = None,
    parameters: ParametersOption = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Write tables or a query's rows to Parquet or CSV. A file of the same name is replaced.

    \b
    Example: evalhouse export eval_records run_grades --output export
    Example: evalhouse export "from eval_records where grade_policy = 0" -o violations.csv
    """
    from evalhouse.core.files import replacing
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.queries.coverage import left_out
    from evalhouse.present.queries.statements import resolve, table_names

    given = parse_parameters(parameters)
    workspace = open_workspace(folder, read_only=True)
    with open_published(workspace) as db:
        targets = _targets(sources or table_names(db), output, format_)
        statements = {path: resolve(db, source, given) for path, source in targets.items()}
        for path, statement in statements.items():
            gap = left_out(db, statement)
            write = _write_csv if path.suffix.lower() == ".csv" else _write_parquet
            try:
                with replacing(path) as draft:
                    write(db, statement, draft)
            except OSError as error:
                raise EvalhouseError(
                    f"{path} cannot be written: {error.strerror}. Name another place with --output."
                ) from None
            say(f"Wrote {path}")
            if gap:
                warn(gap)


def _targets(sources: list[str], output: Path, format_: FileFormat | None) -> dict[Path, str]:
    from evalhouse.present.queries.named import is_name

    if sum(not is_name(source) for source in sources) > 1:
        raise EvalhouseError("Export one query in SQL at a time, in quotes.")
    ending = output.suffix.lower().removeprefix(".")
    if ending not in get_args(FileFormat):
        if ending.isalpha() and not output.is_dir():
            raise EvalhouseError(
                f"{output} is neither a folder nor a .parquet or .csv file. Name one of those."
            )
        suffix = format_ or "parquet"
        return {output / f"{each if is_name(each) else 'query'}.{suffix}": each for each in sources}
    if len(sources) > 1:
        raise EvalhouseError(f"{output} can hold one table. Name one, or give --output a folder.")
    if format_ not in (None, ending):
        raise EvalhouseError(f"{output} is no {format_} file. Leave out --format, or rename it.")
    return {output: sources[0]}


def _write_csv(db: "Connection", statement: "Statement", path: Path) -> None:
    from evalhouse.present.queries.query import run_query

    with path.open("w", encoding="utf-8", newline="") as file, redirect_stdout(file):
        print_rows(*run_query(db, *statement), Format.CSV)


def _write_parquet(db: "Connection", statement: "Statement", path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    from evalhouse.present.queries.arrow import read_batches

    schema, batches = read_batches(db, statement)
    try:
        with ParquetWriter(path, schema, compression="zstd") as writer:
            for batch in batches:
                writer.write_batch(batch)
    except pa.ArrowNotImplementedError as error:
        raise EvalhouseError(
            f"Parquet cannot hold one of the columns ({error}). Cast it to text or a number."
        ) from None
