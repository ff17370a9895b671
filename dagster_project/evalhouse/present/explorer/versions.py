"""Two versions compared, on their metrics and on their paths."""

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.analyse.diffs.comparison import MissingStepsError, VersionDiff, diff_versions
from evalhouse.core.errors import EvalhouseError
from evalhouse.present.explorer.published import Build
from evalhouse.present.pages.comparison import Comparison, comparison_of


def compared(build: Build, baseline: str | None, candidate: str) -> Comparison:
    """Without a baseline, against the one that the candidate's verdict has."""
    if baseline == candidate or not {baseline or candidate, candidate} <= build.baselines.keys():
        check_versions(build.db, *filter(None, [baseline, candidate]))
    baseline = baseline or build.baselines[candidate].baseline
    return comparison_of(build.db, build.workspace, baseline, candidate)


def path_changes(build: Build, baseline: str, candidate: str) -> VersionDiff | str | None:
    """None unless the two ran the same tasks, and why not if their steps are gone."""
    try:
        return diff_versions(build.db, baseline, candidate)
    except MissingStepsError as error:
        return str(error)
    except EvalhouseError:
        return None
