"""The deltas of any two versions in a published warehouse."""

from collections.abc import Collection, Iterable

from evalhouse.analyse.pairing.selection import IS_REPLACED
from evalhouse.core.config.release import Release
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.storage.connections import Connection, Record, records


def check_versions(db: Connection, *versions: str) -> None:
    """Refuse a version that has no runs, and name the nearest that has."""
    if len(set(versions)) < len(versions):
        raise EvalhouseError(f"Both sides are '{versions[0]}'. Name two different versions.")
    known = [
        row[0] for row in db.execute("select distinct agent_version from agent_runs").fetchall()
    ]
    for version in versions:
        if version not in known:
            raise EvalhouseError(f"No run has the version '{version}'. {_remedy(version, known)}")


def both_versions(baseline: str | None, candidate: str | None) -> tuple[str, str]:
    """Refuse fewer than two versions, which only a comparison of periods can do with."""
    if baseline is None or candidate is None:
        raise EvalhouseError(
            "Name two versions, as in `v1 v2`, or a period of production, as in `--after 7d`."
        )
    return baseline, candidate


def _remedy(version: str, known: list[str]) -> str:
    if not known:
        return "There are no runs yet: put trace files in inbox/traces/, then run evalhouse build."
    unnamed = " Some runs name no version: `evalhouse build` says how to give them one."
    return suggest(version, known) + (unnamed if "unknown" in known else "")


def compare_versions(
    db: Connection,
    baseline: str,
    candidate: str,
    release: Release,
    metrics: Collection[str] = (),
) -> list[Record]:
    """Rows of `paired_deltas`: the stored ones, or else computed now in the same way.

    Args:
        metrics: If the caller will show only these, others need not be computed.
    """
    check_versions(db, baseline, candidate)
    stored = "from paired_deltas where baseline = $baseline and candidate = $candidate"
    rows = records(db, stored, baseline=baseline, candidate=candidate)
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


def crashes(db: Connection, version: str) -> int:
    """The version's suite runs that crashed, on tasks that are not retired."""
    [(count,)] = db.execute(
        "select count(*) from eval_records "
        "where agent_version = ? and origin = 'suite' and has_crashed and not is_task_retired "
        f"and not {IS_REPLACED}",
        [version],
    ).fetchall()
    return int(count)


def only(rows: Iterable[Record], column: str, wanted: list[str]) -> list[Record]:
    """The rows with one of the wanted values in `column`; all rows if none is wanted."""
    rows = list(rows)
    known = {row[column] for row in rows}
    for value in wanted:
        if value not in known:
            raise EvalhouseError(
                f"The comparison has no {column} '{value}'. {suggest(value, known)}"
            )
    return [row for row in rows if not wanted or row[column] in wanted]


def verdict_in_a_word(row: Record) -> str:
    """Better, worse, up or down if the interval excludes zero, and else an empty text."""
    if row["ci_low"] is None or row["ci_low"] <= 0 <= row["ci_high"]:
        return ""
    is_up = row["ci_low"] > 0
    if row["direction"] is None:
        return "up" if is_up else "down"
    return "better" if is_up == (row["direction"] == "higher") else "worse"


def _reading_order(row: Record) -> tuple[object, ...]:
    slice_ = (row["cohort"] != "all", row["cohort"], row["cohort_value"])
    return (row["origin"] != "suite", *slice_, row["metric"])
