"""Writes docs/tables.md, and dbt's list of Python's tables, from a warehouse's comments."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from evalhouse.cli.scaffold import scaffold
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.build import build
from evalhouse.pipeline.dbt import load_manifest
from evalhouse.pipeline.journal import run_and_note

PAGE = Path(__file__).with_name("tables.md")
SOURCES = Path(__file__).parent.parent / "dbt" / "models" / "_python_tables.yml"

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


def python_sources(workspace: Workspace) -> str:
    """The published tables that no model makes, as dbt's source `python`."""
    models = {node["name"] for node in load_manifest(workspace)["nodes"].values()}
    tables = [
        {
            "name": table,
            "description": description,
            "config": {"meta": {"dagster": {"asset_key": [table]}}},
            "columns": [{"name": name, "description": meaning} for name, _, meaning in columns],
        }
        for table, description, columns in _tables(workspace)
        if table not in models
    ]
    source = {
        "name": "python",
        "description": "The published tables that Python computes.",
        "schema": "main",
        "tables": tables,
    }
    listed = yaml.safe_dump(
        {"sources": [source]}, sort_keys=False, default_flow_style=None, width=1000
    )
    return f"# `make docs` writes this file. Edit the table's Python schema instead.\n{listed}"


def _tables(workspace: Workspace) -> list[Any]:
    with open_published(workspace) as db:
        return db.execute(_TABLES).fetchall()


def _lines(workspace: Workspace) -> Iterator[str]:
    tables = _tables(workspace)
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
        build(empty, run_and_note)
        PAGE.write_text(reference(empty), encoding="utf-8")
        SOURCES.write_text(python_sources(empty), encoding="utf-8")
