"""Reads the evidence for any pair of some versions from a warehouse."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, partial

import numpy as np
from msgspec.structs import replace

from evalhouse.analyse.gates import sides
from evalhouse.analyse.gates.archive import digest
from evalhouse.analyse.gates.edits import differing_tasks, with_edits
from evalhouse.analyse.gates.evidence import Column, Evidence, Rule, Side, Task
from evalhouse.analyse.gates.policy import rules_of, success_rule
from evalhouse.analyse.gates.trust import distrust, with_doubt_of_baseline
from evalhouse.analyse.gates.unjudged.records import UnjudgedRecords
from evalhouse.analyse.metrics import SUCCESS_METRICS, catalog, stored_name
from evalhouse.analyse.pairing.populations import Population, Scores, preferred
from evalhouse.analyse.pairing.runs import Runs, numbered_runs
from evalhouse.analyse.pairing.selection import ALL, LEFT_OUT, Cohort, Origin, populations_of
from evalhouse.analyse.periods.period import run_times
from evalhouse.analyse.versions.notes import has_declined
from evalhouse.core.arrays import Ints
from evalhouse.core.config import Config
from evalhouse.core.config.topics import TOPIC
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.own import own_metrics
from evalhouse.core.versions import UNKNOWN
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.rules import OwnGrader, load_graders
from evalhouse.ingest.redaction import redactor_of

_BEFORE_ANY_RUN = datetime(1, 1, 2, tzinfo=UTC)

# Evidence is kept for good, so a conversation, or a task that its first message names, is a hash.
_RUNS = """
with runs as (
    select
        run,
        run_id,
        task,
        unit,
        trial::varchar as trial,
        has_crashed,
        task = '' and trace_status = 'incomplete' as is_unfinished,
        task = '' and unit != run_id as is_in_conversation,
        task != '' and task_id is not null as has_task,
        $by_input and is_task_id_input as is_by_input,
    from analysed_runs
    inner join agent_runs using (run_id)
)

select
    run_id,
    case when not has_task then run_id when is_by_input then md5(task) else task end as task_id,
    if(is_in_conversation or (is_by_input and unit = task), md5(unit), unit) as unit,
    trial,
    has_task and not is_by_input as is_named,
    has_crashed,
    is_unfinished,
from runs
order by run
"""

TASKS = """
select task_id, task_version, cluster_id, cohorts::map(varchar, varchar), sets
from tasks
where not is_retired
order by task_id
"""

REFUSED_TASK_FILES = """
select distinct file from rejected_records where kind = 'tasks' order by file
"""

_GRADERS = """
select distinct agent_version, grader, grader_version::varchar
from run_grades
inner join analysed_runs using (run_id)
where grader_version is not null and (origin = 'suite' or $has_production)
"""

_CONTRACT_GRADES = """
select 1
from run_grades
semi join analysed_runs using (run_id)
where dimension = 'policy' and grader != 'secrets'
limit 1
"""


class Gatherer:
    """Makes the evidence on pairs of versions from `runs`, which are numbered by their ids."""

    def __init__(
        self,
        db: Connection,
        config: Config,
        runs: Runs,
        graders: Collection[OwnGrader],
        redact: Callable[[str], str],
    ) -> None:
        self._db, self._config, self._runs, self._own_graders = db, config, runs, graders
        self._metrics = catalog(db)
        self._rules = rules_of(config, self._metrics, redact, own_metrics(db))
        self._tasks = [
            Task(id_, version, cluster, _task_cohorts(cohorts, sets))
            for id_, version, cluster, cohorts, sets in db.execute(TASKS).fetchall()
        ]
        self._refused = [file for (file,) in db.execute(REFUSED_TASK_FILES).fetchall()]
        self._graders = db.execute(
            _GRADERS, {"has_production": self._config.release.gates_production}
        ).fetchall()
        by_input = any(source.renames.get("task_id") == "input" for source in self._config.sources)
        self._table = db.sql(_RUNS, params={"by_input": by_input}).to_arrow_table()
        self.unjudged = UnjudgedRecords(db, self._rules)
        self.differing_tasks = cache(partial(differing_tasks, db))
        self._times = run_times(runs) if config.release.gates_production else np.empty(0)
        self._scores: dict[str, list[Scores]] = {}
        self._sides: dict[Population, Side] = {}

    def evidence(self, baseline: str | None, candidate: str) -> Evidence:
        graders = self._grader_versions(baseline, candidate)
        used = [each for each in self._own_graders if each.name in graders]
        rules, scores = [], defaultdict[Origin, dict[str, Scores]](dict)
        for rule in [*self._rules, *self._success_rules(baseline, candidate)]:
            by_metric = scores[rule.scope.origin]
            if chosen := self._choose(rule, baseline, candidate):
                by_metric[stored_name(rule.metric)] = chosen
                if rule.metric.startswith("judge."):
                    rule = replace(rule, judge_version=chosen.scorer_version)
                rule = replace(rule, distrust=distrust(self._db, self._config, rule, used))
            rules.append(with_doubt_of_baseline(self._db, rule, baseline))
        for metric in sorted(SUCCESS_METRICS) if baseline else ():  # for the tasks that broke
            for each in self._options(metric)[:1]:
                scores["suite"].setdefault(metric, each)
        evidence = Evidence(
            baseline=baseline,
            candidate=candidate,
            rules=rules,
            seed=self._config.release.seed,
            grader_versions=graders,
            tasks=self._tasks,
            refused_task_files=self._refused,
            unwatched_cohorts=[TOPIC] if self._config.topics else [],
            sides=[
                self._side(population, origin, by_metric)
                for origin, by_metric in scores.items()
                for population in self._populations(origin, baseline, candidate)
            ]
            + self._nameless_side(baseline, candidate, scores.get("production", {})),
        )
        evidence = with_edits(evidence, self.differing_tasks(baseline, candidate))
        return self.unjudged.added_to(evidence)

    def _nameless_side(
        self, baseline: str | None, candidate: str, scores: dict[str, Scores]
    ) -> list[Side]:
        """The settled production runs that name no version and may be the candidate's, if any."""
        if UNKNOWN in (baseline, candidate) or not (runs := self.unjudged.nameless(candidate)):
            return []
        found = (
            self._side(p, "production", scores) for p in self._populations("production", UNKNOWN)
        )
        own = (sides.only(side, np.array([run in runs for run in side.run_ids])) for side in found)
        return [side for side in own if side.run_ids]

    def _populations(self, origin: Origin, *versions: str | None) -> list[Population]:
        found = (self._runs.populations.get((version or "", origin)) for version in versions)
        return [population for population in found if population]

    def _options(self, metric: str) -> list[Scores]:
        if metric not in self._scores:
            known = self._metrics.get(metric)
            self._scores[metric] = self._runs.scores([known])[0] if known else []
        return self._scores[metric]

    def _choose(self, rule: Rule, baseline: str | None, candidate: str) -> Scores | None:
        """The one scorer for both sides, among those that scored the candidate if any did."""
        options, origin = self._options(stored_name(rule.metric)), rule.scope.origin
        own = self._populations(origin, candidate)
        options = [o for o in options if any(len(o.measured(p.runs)) for p in own)] or options
        return preferred(options, self._populations(origin, baseline, candidate))

    def _success_rules(self, baseline: str | None, candidate: str) -> list[Rule]:
        """With no gates: each measure of success that the baseline has, or the candidate alone.

        If there is none, a rule that will say so. Only a first version that has not got worse,
        and is measured or held to a contract, can do without.
        """
        if self._config.release.gates:
            return []
        found = [
            metric
            for population in self._populations("suite", baseline, candidate)[:1]
            for metric in sorted(SUCCESS_METRICS)
            if any(len(each.measured(population.runs)) for each in self._options(metric))
        ]
        is_first = baseline is None and not has_declined(self._db, candidate)
        if is_first and (found or self._db.execute(_CONTRACT_GRADES).fetchall()):
            return []
        return [success_rule(m, self._config, self._metrics) for m in found or ["grade.task"]]

    def _grader_versions(self, *versions: str | None) -> dict[str, str]:
        """The version of each grader that graded these versions, or a hash if it had several."""
        found = defaultdict(set)
        for agent_version, grader, version in self._graders:
            if agent_version in versions:
                found[grader].add(version)
        return {
            grader: digest(" ".join(sorted(used)).encode()) if len(used) > 1 else used.pop()
            for grader, used in sorted(found.items())
        }

    def _side(self, population: Population, origin: Origin, scores: dict[str, Scores]) -> Side:
        runs = population.runs
        if population not in self._sides:
            own = self._table.take(runs)
            table = own.drop_columns("unit").to_pydict()
            has_clusters = not own["unit"].equals(own["task_id"])
            place = np.empty(len(self._table), dtype=np.intp)
            place[runs] = np.arange(len(runs))
            self._sides[population] = Side(
                version=population.version,
                origin=origin,
                run_ids=table["run_id"],
                task_ids=table["task_id"],
                units=own["unit"].to_pylist() if has_clusters else table["task_id"],
                trials=table["trial"],
                is_named=table["is_named"],
                has_crashed=table["has_crashed"],
                unfinished=np.flatnonzero(table["is_unfinished"]).tolist(),
                cohorts=[
                    (cohort, place[members].tolist())
                    for cohort, members in sorted(population.cohorts.items())
                    if cohort != ALL
                ],
                columns={},
                times=self._times[runs].astype("<f8").tobytes() if origin == "production" else b"",
            )
        columns = {
            metric: self._column(metric, s, runs)
            for metric, s in sorted(scores.items())
            if s.is_attempted[runs].any()
        }
        return replace(self._sides[population], columns=columns)

    def _column(self, metric: str, scores: Scores, runs: Ints) -> Column:
        is_attempted, is_left_out = scores.is_attempted[runs], b""
        if metric.startswith("judge."):
            mask = self._runs.marked(LEFT_OUT, [scores.scorer_version])[runs] & ~is_attempted
            is_left_out = mask.tobytes() if mask.any() else b""
        values = scores.values[runs].astype("<f8")
        return Column(values.tobytes(), is_attempted.tobytes(), is_left_out)


@contextmanager
def gathering(db: Connection, workspace: Workspace, versions: Sequence[str]) -> Iterator[Gatherer]:
    """A gatherer for pairs of these versions. It reads production only if a gate asks for it."""
    config, release = workspace.config, workspace.config.release
    settled = release.settled_before() if release.gates_production else _BEFORE_ANY_RUN
    graders = load_graders(config, workspace.root).values()
    populations = populations_of(versions) + [("production", UNKNOWN)] * release.gates_production
    with numbered_runs(
        db, populations, settled_before=settled, only_comparable=True, by_id=True
    ) as runs:
        yield Gatherer(db, config, runs, graders, lambda text: redactor_of(workspace).text(text))


def _task_cohorts(cohorts: dict[str, str | None], sets: list[str]) -> list[Cohort]:
    declared = [(name, value) for name, value in cohorts.items() if value and name != "all"]
    return sorted([*declared, *(("set", name) for name in sets)])
