"""Writes docs/tables.md from the comments in a published warehouse."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from evalhouse.cli.scaffold import scaffold
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.build import build
from evalhouse.pipeline.steps import run_steps

PAGE = Path(__file__).with_name("tables.md")

_OPENING = """\
# Tables

<!-- `make docs` writes this page. Edit dbt's YAML or the table's Python schema instead. -->

Every table of `warehouse.duckdb`. Start from [`eval_records`](#eval_records), and see
[Analysis](analysis.md) for ways to query them. The same descriptions are comments in the file:

```sh
evalhouse sql "select column_name, comment from duckdb_columns() where table_name = 'tool_calls'"
```

| Table | Holds |
|---|---|"""

_TABLES = """
select
    tables.table_name,
    tables.comment,
    list((column_name, data_type, columns.comment) order by column_index),
from duckdb_tables() as tables
inner join duckdb_columns() as columns using (table_oid)
where tables.schema_name = 'main'
group by all
order by tables.table_name
"""


def reference(workspace: Workspace) -> str:
    return "".join(f"{line}\n" for line in _lines(workspace))


def _lines(workspace: Workspace) -> Iterator[str]:
    with open_published(workspace) as db:
        tables = db.execute(_TABLES).fetchall()
    yield _OPENING
    for table, description, _ in tables:
        grain = _cell(description).partition(". ")[0].removesuffix(".")
        yield f"| [`{table}`](#{table}) | {grain}. |"
    for table, description, columns in tables:
        yield f"\n## {table}\n\n{_cell(description)}\n\n| Column | Type | Meaning |\n|---|---|---|"
        for column, kind, meaning in columns:
            kind = kind.lower().replace("timestamp with time zone", "timestamptz")
            yield f"| `{column}` | {kind} | {_cell(meaning)} |"


def _cell(description: str | None) -> str:
    return " ".join((description or "").split()).replace("|", r"\|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scaffold(Path(folder))
        empty = Workspace.open(Path(folder))
        build(empty, run_steps)
        PAGE.write_text(reference(empty), encoding="utf-8")
