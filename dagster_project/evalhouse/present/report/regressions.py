"""The tasks that got worse, grouped by the first step at which they leave the baseline's path."""

from dataclasses import dataclass

from evalhouse.analyse.diffs.comparison import Cause, MissingStepsError, VersionDiff, diff_versions
from evalhouse.analyse.diffs.overview import Overview
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection
from evalhouse.present.pages.rows import Capped, capped
from evalhouse.present.pages.steps import Pointer
from evalhouse.present.pages.verdict import Ruling

MOST_CAUSES = 8


@dataclass(frozen=True)
class Regressions:
    """`causes` are those with a regressed task, each with an example."""

    diff: VersionDiff
    causes: Capped[tuple[Cause, Pointer]]
    measured_count: int
    """Tasks with a measure of success on both sides. Only they can be said to be no worse."""

    @property
    def harmless_count(self) -> int:
        """Tasks on a new path that did not get worse."""
        return sum(len(cause.task_ids) - cause.regressed_count for cause in self.diff.causes)


def regressions(
    db: Connection, ruling: Ruling, overview: Overview | None
) -> Regressions | str | None:
    """None unless two versions ran the same tasks, and why not if their steps are gone."""
    if ruling.baseline is None or overview is None:
        return None
    try:
        diff = diff_versions(db, ruling.baseline, ruling.candidate)
    except MissingStepsError as error:
        return str(error)
    except EvalhouseError:
        return None
    causes = [(cause, _example(cause)) for cause in diff.causes if cause.regressed_count]
    return Regressions(diff, capped(causes, MOST_CAUSES), overview.measured_count)


def _example(cause: Cause) -> Pointer:
    task = cause.examples[0]
    return Pointer(
        task.candidate_run_id, task.candidate_span_id, task.baseline_run_id, task.baseline_span_id
    )
