"""Decides which trials of which tasks to run."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Literal
from urllib.parse import quote

from evalhouse.core.errors import BadRecordError, EvalhouseError, suggest
from evalhouse.core.records import Task
from evalhouse.ingest.redaction.redactor import PSEUDONYM
from evalhouse.readers.tables.cells import parse_flag
from evalhouse.readers.tables.columns import folded
from evalhouse.readers.tables.tasks import goal_of, turns_of

Mode = Literal["new", "resume", "add"]
Trials = dict[str | None, dict[str, str | None]]
"""For each task, the trial of each of its runs. Production runs stand under None."""

_EDIT_MARK = folded("needs_editing")


@dataclass(frozen=True)
class Trial:
    """One attempt at a task, which is one call of the agent for each turn."""

    version: str
    task: Task
    number: int

    @property
    def run_id(self) -> str:
        # With no colon in the version, no two trials can spell the same id.
        return f"{quote(self.version, safe='')}:{self.task.task_id}:{self.number}"

    @property
    def offered(self) -> dict[str, Any]:
        """The input, and what else the agent gets if it has a parameter of that name."""
        task = self.task
        whole = json.loads(task.attributes or "{}") | {
            "id": task.task_id,
            "input": task.input,
            "expected_tools": json.loads(task.expected_tools or "null"),
            "contract": json.loads(task.contract or "null"),
            "cluster_id": task.cluster_id,
            "cohorts": task.cohorts,
            "sets": list(task.sets),
        }
        return {
            "input": task.input or "",
            "task": whole,
            "task_id": task.task_id,
            "trial": self.number,
            "version": self.version,
            "run_id": self.run_id,
            "ideal": task.ideal,
        }


def choose_tasks(tasks: Sequence[Task], ids: Sequence[str], sets: Sequence[str]) -> list[Task]:
    """The named tasks and those of the named sets. With no names, all."""
    if not tasks:
        raise EvalhouseError(
            'There are no tasks. Add a file to tasks/ with rows like {"id": "t1", "input": "Hi"}.'
        )
    for kind, names, known in (
        ("task", ids, {task.task_id for task in tasks}),
        ("set", sets, {name for task in tasks for name in task.sets}),
    ):
        for name in names:
            if name not in known:
                raise EvalhouseError(f"There is no {kind} '{name}'. {suggest(name, known)}")
    if not (ids or sets):
        return list(tasks)
    return [task for task in tasks if task.task_id in ids or not set(sets).isdisjoint(task.sets)]


def sendable(tasks: Sequence[Task], warn: Callable[[str], None]) -> list[Task]:
    """The tasks that can be sent as they stand. `warn` is told of each other one."""
    ready = []
    for task in tasks:
        if reason := reason_to_hold(task):
            warn(f"The task '{task.task_id}' is not sent: {reason}")
        else:
            ready.append(task)
    if not ready:
        raise EvalhouseError("Every task needs editing first, so none was run.")
    if empty := sum(not (task.input or goal_of(task)) for task in ready):
        warn(f"Tasks without an `input`, for which the agent gets an empty text: {empty:,}.")
    return ready


def reason_to_hold(task: Task) -> str | None:
    """Why the task must not be sent as it stands."""
    if pseudonym := PSEUDONYM.search(f"{task.input} {turns_of(task)} {goal_of(task)}"):
        return f"its input holds the pseudonym {pseudonym[0]}. Write a value in its place."
    columns = json.loads(task.attributes or "{}")
    marks = (cell for name, cell in columns.items() if folded(name) == _EDIT_MARK)
    try:
        needs_editing = any(map(parse_flag, marks))
    except BadRecordError:
        needs_editing = True  # a note on what to edit
    return "it is marked needs_editing. Edit it and clear the mark." if needs_editing else None


def plan_trials(
    version: str, tasks: Sequence[Task], trials: int, existing: Trials, mode: Mode
) -> list[Trial]:
    """The trials to run. All first trials come first, so that a partial run covers most tasks."""
    if existing and mode == "new":
        run_count = sum(map(attempt_count, existing.values()))
        raise EvalhouseError(
            f"The version '{version}' already has runs ({run_count:,}). "
            "If the agent has changed, give it a new --version. If not, --resume runs the "
            "missing trials and --add-trials runs more."
        )
    planned: list[Trial] = []
    for task in tasks:
        runs = existing.get(task.task_id, {})
        wanted = trials if mode == "add" else max(trials - attempt_count(runs), 0)
        planned += islice(_free_trials(version, task, runs), wanted)
    return sorted(planned, key=lambda trial: trial.number)


def attempt_count(runs: Mapping[str, str | None]) -> int:
    """Until they are built, the later turns of a conversation are runs too: `RUN_ID/2` and on."""
    return sum(run_id.rpartition("/")[0] not in runs for run_id in runs)


def _free_trials(version: str, task: Task, runs: Mapping[str, str | None]) -> Iterator[Trial]:
    taken = set(runs.values())
    trials = (Trial(version, task, number) for number in count())
    return (
        trial for trial in trials if str(trial.number) not in taken and trial.run_id not in runs
    )
