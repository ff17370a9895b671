"""What changed between two versions, as `check`, `diff` and the report all tell it."""

from collections.abc import Iterator
from dataclasses import dataclass

from evalhouse.analyse.diffs.comparison import MissingStepsError, VersionDiff, diff_versions
from evalhouse.analyse.diffs.flips import MOST_ANSWERED, Flip, Flips, Moved, Tally
from evalhouse.analyse.diffs.overview import Overview, overview_of
from evalhouse.analyse.diffs.setup import SetupChanges
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted, first_few, one_line

MOST_PROMPT_LINES = 40
_MOST_NAMES, _MOST_FAILING = 10, 30


@dataclass(frozen=True)
class Changes:
    """`steps` is None if the runs' steps are no longer published."""

    setup: SetupChanges
    flips: Flips
    steps: VersionDiff | None
    most_answered: int = MOST_ANSWERED

    @property
    def prompt_lines(self) -> list[str]:
        lines = self.setup.prompt
        more = len(lines) - MOST_PROMPT_LINES
        return [*lines[:MOST_PROMPT_LINES], *([f" … {counted(more, 'more line')}"] * (more > 0))]

    @property
    def setup_sentences(self) -> list[str]:
        return list(_setup_sentences(self.setup))

    @property
    def noise_sentence(self) -> str | None:
        if not (noisy := self.flips.noisy).count:
            return None
        tasks = [one_line(each.task_id, 80) for each in noisy.first]
        names = first_few(tasks, _MOST_NAMES, noisy.count)
        return f"{counted(noisy.count, 'task')} moved by no more than chance explains: {names}."


def changes_of(db: Connection, baseline: str | None, candidate: str) -> Changes | None:
    """None unless two versions ran some of the same tasks."""
    if baseline is None:
        return None
    try:
        steps = diff_versions(db, baseline, candidate)
    except MissingStepsError:
        steps = None
    except EvalhouseError:
        return None
    return with_steps(overview_of(db, baseline, candidate), steps)


def with_steps(overview: Overview, steps: VersionDiff | None) -> Changes:
    return Changes(overview.setup, overview.flips, steps)


def flip_text(flip: Flip) -> str:
    return f"{one_line(flip.task_id, 80)} ({flip.before} → {flip.after})"


def named(tasks: Moved, after: int) -> str:
    """The tasks that follow the first few. Empty if there are none."""
    return first_few(list(map(flip_text, tasks.first[after:])), _MOST_NAMES, tasks.count - after)


def failing_text(failing: dict[str, Tally]) -> str | None:
    """Name the tasks that a version fails, with how many of their trials passed."""
    names = [f"{one_line(task, 80)} ({tally})" for task, tally in failing.items()]
    listed = first_few(names, _MOST_FAILING)
    return f"Failing tasks, with the trials that passed: {listed}." if names else None


def _setup_sentences(setup: SetupChanges) -> Iterator[str]:
    def listed(names: list[str]) -> str:
        return first_few([one_line(name, 60) for name in names], _MOST_NAMES)

    if setup.models:
        yield f"Model: {' → '.join(map(listed, setup.models))}."
    if setup.new_tools:
        yield f"Tools that only the candidate calls: {listed(setup.new_tools)}."
    if setup.dropped_tools:
        yield f"Tools that only the baseline calls: {listed(setup.dropped_tools)}."
