"""What changed between two versions, as `check`, `diff` and the report all tell it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalhouse.analyse.diffs.comparison import MissingStepsError, VersionDiff, diff_versions
from evalhouse.analyse.diffs.flips import MOST_ANSWERED, Flip, Flips, Tally, flips
from evalhouse.analyse.diffs.setup import SetupChanges, setup_changes
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.steps import steps_from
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
        if not (noisy := self.flips.noisy):
            return None
        names = first_few([one_line(each.task_id, 80) for each in noisy], _MOST_NAMES)
        return f"{counted(len(noisy), 'task')} moved by no more than chance explains: {names}."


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
    return with_steps(db, baseline, candidate, steps)


def with_steps(db: Connection, baseline: str, candidate: str, steps: VersionDiff | None) -> Changes:
    """The same, where the paths have been compared already."""
    setup = setup_changes(db, baseline, candidate, has_steps=steps_from(db) is None)
    return Changes(setup, flips(db, baseline, candidate), steps)


def flip_text(flip: Flip) -> str:
    return f"{one_line(flip.task_id, 80)} ({flip.before} → {flip.after})"


def named(tasks: Sequence[Flip]) -> str:
    return first_few(list(map(flip_text, tasks)), _MOST_NAMES)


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
