"""Failure modes as the terminal and the pages show them: which ones, and in what words."""

from collections.abc import Iterator
from datetime import datetime

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.analyse.failures.modes import find_modes
from evalhouse.analyse.failures.table import TABLE, FailureMode, read_failure_modes
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.text import counted


def modes_of(db: Connection, since: datetime | None, version: str | None) -> list[FailureMode]:
    """The failure modes of all runs, or of those since some time or in one version's suite."""
    if not has_table(db, TABLE):
        raise EvalhouseError("An earlier release built this warehouse. Run `evalhouse build`.")
    if version is not None:
        check_versions(db, version)
    modes = find_modes(db, since) if since else read_failure_modes(db)
    return [each for each in modes if version in (None, each.agent_version)]


def mode_named(db: Connection, mode_id: str, since: datetime | None) -> FailureMode:
    for mode in modes_of(db, since, None):
        if mode.mode_id == mode_id.strip("[]"):
            return mode
    raise EvalhouseError(
        f"There is no failure mode '{mode_id}'. `evalhouse failures` lists them. If you gave it "
        "--since, give the same here."
    )


def current_modes(modes: list[FailureMode], versions: list[str]) -> list[list[FailureMode]]:
    """Those of production, and those of the newest of the `versions` that has any."""
    failing = {each.agent_version for each in modes}
    shown = [None, *[each for each in versions if each in failing][-1:]]
    return [[m for m in modes if m.agent_version == each] for each in shown if each in failing]


def scope_of(mode: FailureMode) -> str:
    """Whose runs the mode is among, and how many of them failed."""
    name = "Production" if mode.agent_version is None else f"The suite on {mode.agent_version}"
    measured = counted(mode.failed_runs + mode.successful_runs, "measured run")
    return f"{name}: {mode.failed_runs:,} of {measured} failed or drew a complaint"


def details(mode: FailureMode) -> Iterator[str]:
    """Sentences on how the mode sets failed runs apart, and on its trend."""
    share = f"{_percent(mode.runs, mode.failed_runs)} of failed runs"
    if mode.sampled_runs:
        part, read = _percent(mode.runs, mode.sampled_runs), counted(mode.sampled_runs, "run")
        yield f"Model-labelled: {part} of the {read} that the judge read."
    elif mode.successful_runs_with_it is None or not mode.successful_runs:
        yield f"{share}."
    else:
        others = _percent(mode.successful_runs_with_it, mode.successful_runs)
        yield f"{share}, and {others} of successful ones."
    if mode.trend:
        yield (
            f"{mode.trend.capitalize()}: {mode.last_week_runs:,} in the last 7 days, "
            f"{mode.former_week_runs:,} in the 7 before."
        )
    if mode.also:
        yield f"In nearly the same runs: {'; '.join(mode.also)}."


def _percent(part: int, whole: int) -> str:
    return "under 1%" if 0 < 100 * part < whole else f"{part / whole:.0%}"
