"""The path differences of any two versions in a warehouse: grouped by cause, or for one task."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.analyse.diffs.changes import AlignedPaths, compare_paths
from evalhouse.analyse.diffs.variation import Variation
from evalhouse.analyse.pairing.selection import SUITE_RUNS, Pair
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS, lacks_steps, steps_from
from evalhouse.core.text import counted

MOST_EXAMPLES = 3

_OF_PAIR = "baseline = $baseline and candidate = $candidate"

_CAUSES = f"""
select
    cause,
    count(*) filter (is_regressed) as regressed_count,
    list(task_id order by not is_regressed, task_id),
from trace_diffs
where {_OF_PAIR}
group by cause
order by regressed_count desc, count(*) desc, cause
"""

_EXAMPLES = f"""
select cause, {{columns}}
from trace_diffs
where {_OF_PAIR} and task_id in (select unnest($tasks::json::varchar[]))
order by not is_regressed, task_id
"""

_UNEXPLAINED = f"""
select list(task_id order by task_id)
from (from compared_tasks where {_OF_PAIR} and is_regressed)
anti join (from trace_diffs where {_OF_PAIR} and is_regressed) using (task_id)
"""

_DIFFERENCES = """
select differences from trace_diffs where baseline = ? and candidate = ? and task_id = ?
"""

_TASKS_IN_COMMON = (
    f"select task_id {SUITE_RUNS} group by task_id having min(agent_version) < max(agent_version)"
)

_WITHOUT_STEPS = f"""
select count(*) {SUITE_RUNS}
    and task_id = coalesce($task_id, task_id)
    and task_id in ({_TASKS_IN_COMMON})
    and {{lacks_steps}}
"""


class MissingStepsError(EvalhouseError):
    """Paths cannot be compared, because some runs' steps are no longer published."""


class Example(NamedTuple):
    """One task of a cause: a row of `trace_diffs`, whose schema describes each field."""

    task_id: str
    is_regressed: bool
    worse_metrics: list[str]
    differences: list[str]
    baseline_run_id: str
    baseline_span_id: str | None
    candidate_run_id: str
    candidate_span_id: str | None


@dataclass(frozen=True)
class Cause:
    """The tasks that first diverge in the same way.

    Attributes:
        task_ids: The regressed ones come first.
        examples: The first few of them.
    """

    words: str
    regressed_count: int
    task_ids: list[str]
    examples: list[Example]


@dataclass(frozen=True)
class VersionDiff:
    """Two versions on the tasks that both ran.

    Attributes:
        causes: The one with the most regressed tasks comes first.
        unexplained: The tasks that regressed on no new path, as when only the answer is wrong.
    """

    task_count: int
    causes: list[Cause]
    unexplained: list[str]

    @property
    def changed_count(self) -> int:
        return sum(len(cause.task_ids) for cause in self.causes)

    @property
    def regressed_count(self) -> int:
        return sum(cause.regressed_count for cause in self.causes) + len(self.unexplained)


def diff_versions(db: Connection, baseline: str, candidate: str) -> VersionDiff:
    """Group the differences of two versions by cause, from stored rows or else computed now."""
    with compared(db, baseline, candidate):
        return _read(db, baseline, candidate)


@contextmanager
def compared(db: Connection, baseline: str, candidate: str) -> Iterator[None]:
    """Within this, `compared_tasks` and `trace_diffs` hold the pair, stored or not."""
    check_versions(db, baseline, candidate)
    if has_table(db, "compared_tasks") and _task_count(db, baseline, candidate):
        yield
        return
    _some_tasks_in_common(db, (baseline, candidate))
    _require_steps(db, (baseline, candidate))
    from evalhouse.analyse.diffs.table import compared_rows

    with ExitStack() as stand_ins:  # for the stored tables
        for name, rows in compared_rows(db, [(baseline, candidate)]).items():
            db.register(name, rows)
            stand_ins.callback(db.unregister, name)
        yield


def diff_task(db: Connection, baseline: str, candidate: str, task_id: str) -> AlignedPaths:
    """The two paths side by side, whether or not they differ."""
    from evalhouse.analyse.diffs.steps import read_trials
    from evalhouse.analyse.diffs.suite import suite_of

    check_versions(db, *(pair := (baseline, candidate)))
    _require_steps(db, pair, task_id)
    with suite_of(db, [pair], "task_id = $task_id", task_id=task_id) as suite:
        parts = list(read_trials(db, suite))
    for trials in parts:
        for groups in zip(*trials.group_pairs([pair]), strict=True):
            old, new = (list(trials.paths(group).values()) for group in groups)
            return compare_paths(Variation(old), new)
    raise EvalhouseError(
        f"'{baseline}' and '{candidate}' have no task '{task_id}' in common. "
        f"{suggest(task_id, _some_tasks_in_common(db, pair))}"
    )


def _task_count(db: Connection, baseline: str, candidate: str) -> int:
    pair = {"baseline": baseline, "candidate": candidate}
    [(count,)] = db.execute(
        f"select count(*) from compared_tasks where {_OF_PAIR}", pair
    ).fetchall()
    return int(count)


def _read(db: Connection, baseline: str, candidate: str) -> VersionDiff:
    pair = {"baseline": baseline, "candidate": candidate}
    causes = db.execute(_CAUSES, pair).fetchall()
    wanted = json.dumps([task for *_, task_ids in causes for task in task_ids[:MOST_EXAMPLES]])
    examples, query = defaultdict(list), _EXAMPLES.format(columns=", ".join(Example._fields))
    for words, *row in db.execute(query, pair | {"tasks": wanted}).fetchall():
        examples[words].append(Example(*row))
    [(unexplained,)] = db.execute(_UNEXPLAINED, pair).fetchall()
    found = [Cause(words, regressed, ids, examples[words]) for words, regressed, ids in causes]
    return VersionDiff(_task_count(db, baseline, candidate), found, unexplained or [])


def _require_steps(db: Connection, pair: Pair, task_id: str | None = None) -> None:
    if (first_day := steps_from(db)) is None:
        return
    query = _WITHOUT_STEPS.format(lacks_steps=lacks_steps(first_day))
    [(count,)] = db.execute(query, {"versions": list(pair), "task_id": task_id}).fetchall()
    if not count:
        return
    stored = db.execute(_DIFFERENCES, [*pair, task_id]).fetchall()
    found = "".join(f" The build found: {'; '.join(each)}." for (each,) in stored)
    raise MissingStepsError(
        f"The paths of '{pair[0]}' and '{pair[1]}' cannot be lined up, because the steps of "
        f"{counted(count, 'run')} are no longer published. They are {UNPUBLISHED_STEPS}. Raise it "
        f"and run `evalhouse build`.{found}"
    )


def _some_tasks_in_common(db: Connection, pair: Pair) -> list[str]:
    if not (rows := db.execute(_TASKS_IN_COMMON, {"versions": list(pair)}).fetchall()):
        raise EvalhouseError(
            f"'{pair[0]}' and '{pair[1]}' have no task in common. Paths are compared between "
            "suite runs with the same task_id, so run both versions on the same tasks."
        )
    return [task for (task,) in rows]
