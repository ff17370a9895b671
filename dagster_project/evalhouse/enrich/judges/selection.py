"""Chooses the runs to send to the judge, their order, and which of them make up its sample.

Tasks (in production, conversations) are judged in a fixed, seeded order; a task's place in it is
its `turn`. An agent version's sample is its tasks up to the first that has not been drawn. That is
a simple random sample however many nights built it, so its rates need no weights, and two
versions' samples share tasks.
"""

from collections.abc import Callable, Sequence

import pyarrow as pa

from evalhouse.core.config import Config
from evalhouse.core.config.judge import Judge
from evalhouse.core.storage.changes import CHANGED_RUNS, keep_in_batch
from evalhouse.core.storage.connections import Connection
from evalhouse.core.versions import UNKNOWN, ordered_versions
from evalhouse.enrich.graders.rules import graders_for
from evalhouse.enrich.judges.panel import Duty
from evalhouse.enrich.judges.rendering import Subject

BaselineOf = Callable[[str], str | None]
"""Gives a version's default baseline."""
Group = Sequence[Subject]
"""What is judged together or not at all."""

_CURRENT = f"""
select run_id, other_run_id
from raw.judge_requests
left join call_history using (request_key)
where judge_version = $version
    and (request_key is null or is_settled)
    and run_id not in (from {CHANGED_RUNS})
    and other_run_id not in (from {CHANGED_RUNS})
"""
_CHANGED = f"""
select run_id, other_run_id
from raw.judge_requests
where judge_version = $version
    and (run_id in (from {CHANGED_RUNS}) or other_run_id in (from {CHANGED_RUNS}))
    and run_id in (select run_id from agent_runs)
    and (other_run_id = '' or other_run_id in (select run_id from agent_runs))
"""
_ELIGIBLE = f"""
create or replace temp table {{table}} as
select
    run_id,
    agent_version,
    origin,
    md5($seed || ' ' || coalesce(if(origin = 'suite', task_id, conversation_id), run_id)) as turn,
    coalesce(task_id, '') in (from graded_tasks) as is_graded,
    run_id in (select run_id from raw.labels union select run_id from raw.review_draws)
        as is_calibrating,
    run_id in (select run_id from ({_CURRENT})) as is_current,
    run_id in (select run_id from raw.judge_samples where judge_version = $version and is_drawn)
        as is_drawn,
from agent_runs
where list_contains($origins::varchar[], origin) and ($is_for_all_runs or is_graded)
"""
_SAMPLE = """
create or replace temp table new_sample as
with placed as (
    select
        *,
        coalesce(turn < min(turn) filter (not is_drawn) over population, true) as is_sampled,
    from {table}
    window population as (partition by agent_version, origin)
),

shares as (
    select
        agent_version,
        origin,
        count(distinct turn) filter (is_sampled) / count(distinct turn) as inclusion_probability,
    from placed
    group by all
)

select $version as judge_version, run_id, is_drawn, is_sampled, inclusion_probability
from placed
inner join shares using (agent_version, origin)
"""
_RESAMPLED_RUNS = """
select run_id
from (from new_sample where is_sampled) as now
full join (from old_sample where is_sampled) as before using (run_id)
where now.is_sampled is null or before.is_sampled is null
"""
_REPLACE_SAMPLE = """
begin;
delete from raw.judge_samples
where (judge_version, run_id)
    in (select judge_version, run_id from (from old_sample except from new_sample));
insert into raw.judge_samples from new_sample except from old_sample;
commit;
"""
# A task's first trial meets the other version's first, its second the second, and so on. Where
# a trial was run again, the latest run comes first, since newer code may have replaced the others.
_PAIRS = f"""
with runs as (
    select
        run_id,
        task_id,
        agent_version,
        row_number() over (partition by agent_version, task_id order by age, trial, run_id) as nth,
    from (
        select
            *,
            dense_rank() over (
                partition by agent_version, task_id, trial
                order by date_trunc('hour', started_at) desc, loaded_at desc
            ) as age,
        from agent_runs
        anti join (from tasks where is_retired) using (task_id)
        where origin = 'suite' and agent_version in ($baseline, $candidate)
    )
),

orders as (
    select one.task_id, one.run_id, two.run_id as other_run_id
    from runs as one
    inner join runs as two using (task_id, nth)
    where one.agent_version != two.agent_version
)

select list([run_id, other_run_id] order by run_id)
from orders
anti join ({_CURRENT}) using (run_id, other_run_id)
group by task_id
order by md5($seed || ' ' || task_id)
"""


class Selection:
    """The runs that one duty covers."""

    def __init__(self, db: Connection, config: Config, judge: Judge, duty: Duty, name: str) -> None:
        self._db, self._table, self.question = db, name, duty.question
        tasks = db.execute("select distinct task_id from agent_runs").fetchall()
        graded = [
            task or ""
            for (task,) in tasks
            if duty.graders and duty.graders & {*graders_for(config, task)}
        ]
        db.register("graded_tasks", pa.table({"task_id": pa.array(graded, pa.string())}))
        parameters = {"version": duty.question.version, "seed": str(judge.seed)}
        options = {"origins": list(judge.origins), "is_for_all_runs": duty.is_for_all_runs}
        db.execute(_ELIGIBLE.format(table=name), parameters | options)

    def graded(self) -> list[Group]:
        return self._groups("is_graded and not is_current", by="turn")

    def calibrating(self) -> list[Group]:
        """The runs that people have labelled, or are about to."""
        return self._groups("is_calibrating and not is_current", by="md5(turn || run_id)")

    def in_turn(self) -> list[Group]:
        return self._groups("not (is_drawn and is_current)", by="turn")

    def draw(self, groups: Sequence[Group]) -> None:
        run_ids = pa.array([run_id for group in groups for run_id, _ in group], pa.string())
        self._db.register("drawn_runs", pa.table({"run_id": run_ids}))
        self._db.execute(
            f"update {self._table} set is_drawn = true where run_id in (from drawn_runs)"
        )

    def sample(self) -> tuple[int, int]:
        """Work out the sample. Returns how many runs it has, and how many it could have."""
        self._db.execute(_SAMPLE.format(table=self._table), {"version": self.question.version})
        [counts] = self._db.execute(
            "select count(*) filter (is_sampled), count(*) from new_sample"
        ).fetchall()
        return counts[0], counts[1]

    def store_sample(self) -> tuple[int, int]:
        """As `sample`, and store it. Runs that enter or leave it join the batch."""
        sizes = self.sample()
        self._db.execute(
            "create or replace temp table old_sample as "
            "from raw.judge_samples where judge_version = ?",
            [self.question.version],
        )
        keep_in_batch(self._db, _RESAMPLED_RUNS)
        self._db.execute(_REPLACE_SAMPLE)
        return sizes

    def _groups(self, condition: str, *, by: str) -> list[Group]:
        rows = self._db.execute(
            f"select list(run_id order by run_id) from {self._table} where {condition} "
            f"group by {by} order by {by}"
        ).fetchall()
        return [[(run_id, "") for run_id in run_ids] for (run_ids,) in rows]


def changed_subjects(db: Connection, version: str) -> list[Subject]:
    """The batch's runs and pairs that this version was asked about, whose prompt may differ now."""
    return [(one, two) for one, two in db.execute(_CHANGED, {"version": version}).fetchall()]


def compared_versions(
    db: Connection, config: Config, judge: Judge, baseline_of: BaselineOf
) -> tuple[str, str] | None:
    """The baseline and the candidate of pairwise judging, if there are runs of both."""
    rows = db.execute("select distinct agent_version from agent_runs where origin = 'suite'")
    in_suite = {version for (version,) in rows.fetchall()} - {UNKNOWN}
    versions = [each for each in ordered_versions(db) if each in in_suite]
    if not judge.pairwise or len(versions) < 2:
        return None
    baseline = judge.pairwise.baseline or config.release.baseline
    candidate = judge.pairwise.candidate or [each for each in versions if each != baseline][-1]
    if candidate not in versions:
        return None
    if baseline is None and (baseline := baseline_of(candidate)) not in versions:
        baseline = versions[max(versions.index(candidate) - 1, 0)]
    return (baseline, candidate) if baseline in versions and baseline != candidate else None


def pairs(db: Connection, judge: Judge, version: str, sides: tuple[str, str]) -> list[Group]:
    """Each task's pairs of runs, in both orders."""
    parameters = {"baseline": sides[0], "candidate": sides[1], "version": version}
    rows = db.execute(_PAIRS, parameters | {"seed": str(judge.seed)}).fetchall()
    return [[(one, two) for one, two in orders] for (orders,) in rows]
