"""Whether a judge has been measured well enough for a release to rest on it."""

from evalhouse.core.config import Config
from evalhouse.core.config.judge import Floor
from evalhouse.core.storage.connections import Connection


def shortfall(db: Connection, criterion: str, judge_version: str, config: Config) -> str | None:
    """Say what to label so that the version meets the calibration floor. None if it does."""
    floor = config.judge.calibration if config.judge else Floor()
    [(pairs, kappa)] = db.execute(
        "select pairs, kappa from judge_calibration where judge_version = ? and criterion = ? "
        "and cohort = 'all' and cohort_value = 'all'",
        [judge_version, criterion],
    ).fetchall() or [(0, None)]
    judge = f"Judge {judge_version} is not calibrated on {criterion}"
    if pairs < floor.min_pairs:
        page = "`evalhouse review` or " if criterion in config.rubric else ""
        return (
            f"{judge}: {pairs} of the runs that it scored have a human label, and it needs "
            f"{floor.min_pairs}. Label {criterion} on {floor.min_pairs - pairs} more, with "
            f"{page}a file in inbox/labels/."
        )
    if kappa is None and floor.min_kappa > 0:
        return (
            f"{judge}: kappa is undefined, since its {pairs} labelled runs do not show two "
            f"different scores. Label {criterion} on runs that pass and on runs that fail."
        )
    if kappa is not None and kappa < floor.min_kappa - 1e-12:
        return (
            f"{judge}: kappa is {kappa:.3f} on {pairs} labelled runs, and it needs "
            f"{floor.min_kappa:g}. Read judge_disagreements, then mend the question or label "
            f"{criterion} on those runs again."
        )
    return None
