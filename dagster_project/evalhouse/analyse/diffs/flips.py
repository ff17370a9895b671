"""The tasks that one version passes more often than the other, with an answer from each."""

from dataclasses import dataclass
from typing import NamedTuple

from evalhouse.analyse.metrics import SUCCESS_METRICS
from evalhouse.analyse.pairing.selection import SUITE_RUNS
from evalhouse.core.storage.connections import Connection

MOST_ANSWERED = 10
"""Of the tasks that got worse, and of those that got better, so many come with answers."""
_MOST_LISTED = 2 * MOST_ANSWERED

# A run succeeds if it did not crash, and no measure of success finds fault with it.
_RESULTS = f"""
with runs as (select run_id, task_id, agent_version, terminal_state {SUITE_RUNS}),

scores as (
    select run_id, min(value) >= 1 as is_success
    from run_metrics
    where list_contains($metrics, metric)
    group by run_id
),

results as (
    select *, if(terminal_state = 'error', false, is_success) as has_passed
    from runs
    left join scores using (run_id)
),

tasks as (
    select
        task_id,
        agent_version,
        count_if(has_passed)::integer as passes,
        count(*) as trials,
        min(run_id) filter (has_passed) as passing_run,
        min(run_id) filter (not has_passed) as failing_run,
    from results
    where has_passed is not null
    group by all
)
"""

_CHANGED = f"""
{_RESULTS}
select
    earlier.passes,
    earlier.trials,
    later.passes,
    later.trials,
    count(*),
    arg_min(
        [
            task_id,
            if(is_worse, earlier.passing_run, earlier.failing_run),
            if(is_worse, later.failing_run, later.passing_run)
        ],
        task_id,
        {_MOST_LISTED}
    ),
from (from tasks where agent_version = $versions[1]) as earlier
inner join (from tasks where agent_version = $versions[2]) as later using (task_id),
lateral (select later.passes / later.trials - earlier.passes / earlier.trials as change),
lateral (select change < 0 as is_worse)
where change != 0
group by all
"""

_FAILING = f"""
{_RESULTS}
select task_id, passes, trials from tasks where passes < trials order by passes / trials, task_id
"""

_ANSWERS = """
select run_id, if(terminal_state = 'error', concat_ws(': ', 'Crashed', error), final_output)
from agent_runs
where list_contains(?::varchar[], run_id)
"""


class Tally(NamedTuple):
    """One version's measured trials of a task."""

    passes: int
    trials: int

    @property
    def rate(self) -> float:
        return self.passes / self.trials

    def __str__(self) -> str:
        return f"{self.passes:,} of {self.trials:,}"


@dataclass(frozen=True)
class Flip:
    """A task whose pass rate differs. The answers are of a run that went each side's way."""

    task_id: str
    before: Tally
    after: Tally
    old_answer: str | None
    new_answer: str | None


@dataclass(frozen=True)
class Moved:
    """How many tasks moved one way, and the `first` of them, from the largest change down."""

    count: int
    first: list[Flip]


@dataclass(frozen=True)
class Flips:
    """`noisy` tasks moved no more than their own trials vary."""

    worse: Moved
    better: Moved
    noisy: Moved


def flips(db: Connection, baseline: str, candidate: str) -> Flips:
    from evalhouse.analyse.stats.trials import is_beyond_noise  # a stored pair needs no NumPy

    asked = {"versions": [baseline, candidate], "metrics": sorted(SUCCESS_METRICS)}
    counts, groups = [0, 0, 0], list[list[tuple[str, Tally, Tally, str, str]]]([[], [], []])
    for *tallies, count, tasks in db.execute(_CHANGED, asked).fetchall():
        before, after = Tally(*tallies[:2]), Tally(*tallies[2:])
        way = [is_beyond_noise(*before, *after), is_beyond_noise(*after, *before), True].index(True)
        counts[way] += count
        groups[way] += [(task, before, after, old, new) for task, old, new in tasks]
    for group in groups:
        group.sort(key=lambda row: (-abs(row[2].rate - row[1].rate), row[0]))
        del group[_MOST_LISTED:]
    shown = [run for group in groups[:2] for row in group[:MOST_ANSWERED] for run in row[3:]]
    answers = dict(db.execute(_ANSWERS, [shown]).fetchall()) if shown else {}
    listed = (
        [Flip(task, a, b, answers.get(old), answers.get(new)) for task, a, b, old, new in group]
        for group in groups
    )
    return Flips(*map(Moved, counts, listed))


def failing_tasks(db: Connection, version: str) -> dict[str, Tally]:
    """The tasks that a version failed at least once, with the worst first."""
    asked = {"versions": [version], "metrics": sorted(SUCCESS_METRICS)}
    return {task: Tally(*counts) for task, *counts in db.execute(_FAILING, asked).fetchall()}
