"""Looks for texts in everything that evalhouse wrote into a workspace."""

import contextlib
import zlib

import duckdb
import pyarrow.parquet as pq


def leaks(project, *texts):
    """Each of the texts that is found, with the files that hold it."""
    found = {}
    for path in sorted(project.root.rglob("*")):
        name = path.relative_to(project.root)
        if path.is_file() and name.parts[0] not in ("inbox", "tasks", "evalhouse.yml"):
            content = b"\n".join(_contents(path))
            for text in texts:
                if text.encode() in content:
                    found.setdefault(text, []).append(str(name))
    return found


def _contents(path):
    """The bytes, and what they unpack to. DuckDB compresses strings, so its rows are read too."""
    content = path.read_bytes()
    yield content
    with contextlib.suppress(zlib.error):
        yield zlib.decompress(content)
    if path.suffix == ".parquet":
        yield repr(pq.ParquetFile(path).read().to_pylist()).encode()
    if path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as db:
            tables = db.execute("select schema_name, table_name from duckdb_tables()").fetchall()
            for schema, table in tables:
                rows = db.execute(f"select columns(*)::varchar from {schema}.{table}").fetchall()
                yield "\n".join(cell for row in rows for cell in row if cell).encode()
