"""Brings the raw tables to this release's format, through the files in sql/migrations."""

from pathlib import Path

import duckdb

from evalhouse.core.bundled import bundled
from evalhouse.core.errors import BuildError, EvalhouseError
from evalhouse.core.storage.connections import Connection


def check_format(db: Connection, folder: Path | None = None) -> None:
    """Refuse a workspace of a newer release. Its format is the number of its last migration."""
    stored, known = max(_applied(db), default=0), max(_migrations(folder))
    if stored > known:
        raise EvalhouseError(
            f"This workspace has format {stored}, from a newer release, and this evalhouse reads "
            f"up to format {known}. Upgrade evalhouse. Nothing was changed."
        )


def migrate(db: Connection, folder: Path | None = None) -> None:
    """Apply the missing migrations in one transaction, so a failure leaves the former format."""
    check_format(db, folder)
    migrations = _migrations(folder)
    if not (missing := sorted(migrations.keys() - _applied(db))):
        return
    db.begin()
    db.execute(
        "create table if not exists migrations (version integer not null, applied_at timestamptz)"
    )
    for version in missing:
        try:
            db.execute(migrations[version].read_text(encoding="utf-8"))
        except duckdb.Error as error:
            db.rollback()
            raise BuildError(
                f"The migration {migrations[version].name} failed, and the workspace keeps its "
                f"format: {error}"
            ) from error
        db.execute("insert into migrations values (?, now())", [version])
    db.commit()


def _migrations(folder: Path | None) -> dict[int, Path]:
    files = (folder or bundled("sql/migrations")).glob("*.sql")
    return {int(path.name.partition("_")[0]): path for path in files}


def _applied(db: Connection) -> set[int]:
    if not db.execute("from duckdb_tables() where table_name = 'migrations'").fetchall():
        return set()
    return {version for (version,) in db.execute("select version from migrations").fetchall()}
