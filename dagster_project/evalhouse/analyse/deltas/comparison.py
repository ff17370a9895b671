"""The deltas of any two versions in a published warehouse."""

from collections.abc import Collection, Iterable
from typing import Any

from duckdb import DuckDBPyConnection

from evalhouse.core.config.release import Release
from evalhouse.core.errors import EvalhouseError, suggest


def check_versions(db: DuckDBPyConnection, *versions: str) -> None:
    """Refuse a version that has no runs, and name the nearest that has."""
    if len(set(versions)) < len(versions):
        raise EvalhouseError(f"Both sides are '{versions[0]}'. Name two different versions.")
    known = [
        row[0] for row in db.execute("select distinct agent_version from agent_runs").fetchall()
    ]
    for version in versions:
        if version not in known:
            raise EvalhouseError(f"No run has the version '{version}'. {_remedy(version, known)}")


def _remedy(version: str, known: list[str]) -> str:
    if not known:
        return "There are no runs yet: put trace files in inbox/traces/, then run evalhouse build."
    unnamed = " Some runs name no version: `evalhouse build` says how to give them one."
    return suggest(version, known) + (unnamed if "unknown" in known else "")


def compare_versions(
    db: DuckDBPyConnection,
    baseline: str,
    candidate: str,
    release: Release,
    metrics: Collection[str] = (),
) -> list[dict[str, Any]]:
    """Rows of `paired_deltas`: the stored ones, or else computed now in the same way.

    Args:
        metrics: If the caller will show only these, others need not be computed.
    """
    check_versions(db, baseline, candidate)
    stored = db.execute(
        "from paired_deltas where baseline = ? and candidate = ?", [baseline, candidate]
    )
    columns = [column[0] for column in stored.description]
    rows = [dict(zip(columns, row, strict=True)) for row in stored.fetchall()]
    if not rows:
        from evalhouse.analyse.deltas.deltas import deltas

        rows = deltas(db, [(baseline, candidate)], release, only=metrics).to_pylist()
        if not {row["metric"] for row in rows}.issuperset(metrics):  # `only` will suggest another
            rows = deltas(db, [(baseline, candidate)], release).to_pylist()
    if not rows:
        raise EvalhouseError(
            f"'{baseline}' and '{candidate}' have no runs to compare. Suite runs are compared with "
            "suite runs, and production runs with production runs once they have settled "
            "(release.settle_hours)."
        )
    return sorted(rows, key=_reading_order)


def crashes(db: DuckDBPyConnection, version: str) -> int:
    """The version's suite runs that crashed, on tasks that are not retired."""
    [(count,)] = db.execute(
        "select count(*) from eval_records "
        "where agent_version = ? and origin = 'suite' and has_crashed and not is_task_retired",
        [version],
    ).fetchall()
    return int(count)


def only(rows: Iterable[dict[str, Any]], column: str, wanted: list[str]) -> list[dict[str, Any]]:
    """The rows with one of the wanted values in `column`; all rows if none is wanted."""
    rows = list(rows)
    known = {row[column] for row in rows}
    for value in wanted:
        if value not in known:
            raise EvalhouseError(
                f"The comparison has no {column} '{value}'. {suggest(value, known)}"
            )
    return [row for row in rows if not wanted or row[column] in wanted]


def verdict_in_a_word(row: dict[str, Any]) -> str:
    """Better, worse, up or down if the interval excludes zero, and else an empty text."""
    if row["ci_low"] is None or row["ci_low"] <= 0 <= row["ci_high"]:
        return ""
    is_up = row["ci_low"] > 0
    if row["direction"] is None:
        return "up" if is_up else "down"
    return "better" if is_up == (row["direction"] == "higher") else "worse"


def _reading_order(row: dict[str, Any]) -> tuple[object, ...]:
    slice_ = (row["cohort"] != "all", row["cohort"], row["cohort_value"])
    return (row["origin"] != "suite", *slice_, row["metric"])
