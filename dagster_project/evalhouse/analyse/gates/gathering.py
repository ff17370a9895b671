"""Reads the evidence for any pair of some versions from a warehouse."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace

from evalhouse.analyse.gates.archive import digest
from evalhouse.analyse.gates.evidence import Column, Evidence, Rule, Side, Task
from evalhouse.analyse.gates.policy import rules_of, success_rule
from evalhouse.analyse.gates.trust import distrust
from evalhouse.analyse.metrics import SUCCESS_METRICS, catalog, stored_name
from evalhouse.analyse.pairing.runs import Population, Runs, Scores, comparable_runs, preferred
from evalhouse.analyse.pairing.selection import ALL, Cohort, Origin
from evalhouse.core.arrays import Ints
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.rules import load_graders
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
        task = '' and unit != run_id as is_in_conversation,
        task != '' and task_id is not null as has_task,
        $by_input and is_task_id_input as is_by_input,
    from analysed_runs
    inner join agent_runs using (run_id)
)

select
    run,
    run_id,
    case when not has_task then run_id when is_by_input then md5(task) else task end as task_id,
    if(is_in_conversation or (is_by_input and unit = task), md5(unit), unit) as unit,
    trial,
    has_task and not is_by_input as is_named,
    has_crashed,
from runs
order by run_id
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

_LEFT_OUT = """
select run
from judge_samples
inner join analysed_runs using (run_id)
where judge_version = ? and not is_sampled
"""


class Gatherer:
    """Loads each version's runs once, however many pairs it is part of."""

    def __init__(self, db: Connection, workspace: Workspace, runs: Runs) -> None:
        self._db, self._config, self._runs = db, workspace.config, runs
        self._metrics = catalog(db)
        self._rules = rules_of(
            self._config, self._metrics, lambda t: redactor_of(workspace).text(t)
        )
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
        self._run_of_row = self._table["run"].to_numpy()
        self._row_of_run = np.empty_like(self._run_of_row)
        self._row_of_run[self._run_of_row] = np.arange(len(self._table))
        self._scores: dict[str, list[Scores]] = {}
        self._sides: dict[Population, Side] = {}
        self._own_graders = load_graders(self._config, workspace.root).values()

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
            rules.append(rule)
        return Evidence(
            baseline=baseline,
            candidate=candidate,
            rules=rules,
            seed=self._config.release.seed,
            grader_versions=graders,
            tasks=self._tasks,
            refused_task_files=self._refused,
            sides=[
                self._side(population, origin, by_metric)
                for origin, by_metric in scores.items()
                for population in self._populations(origin, baseline, candidate)
            ],
        )

    def _populations(self, origin: Origin, *versions: str | None) -> list[Population]:
        found = (self._runs.populations.get((version or "", origin)) for version in versions)
        return [population for population in found if population]

    def _options(self, metric: str) -> list[Scores]:
        if metric not in self._scores:
            known = self._metrics.get(metric)
            self._scores[metric] = self._runs.scores(known) if known else []
        return self._scores[metric]

    def _choose(self, rule: Rule, baseline: str | None, candidate: str) -> Scores | None:
        """One judge version for both sides, and one that scored the candidate if any did."""
        options, origin = self._options(stored_name(rule.metric)), rule.scope.origin
        own = self._populations(origin, candidate)
        options = [o for o in options if any(len(o.measured(p.runs)) for p in own)] or options
        return (
            preferred(options, self._populations(origin, baseline, candidate)) if options else None
        )

    def _success_rules(self, baseline: str | None, candidate: str) -> list[Rule]:
        """With no gates: each measure of success that the baseline has, or the candidate alone."""
        if baseline is None or self._config.release.gates:
            return []
        return [
            success_rule(metric, self._config, self._metrics)
            for population in self._populations("suite", baseline, candidate)[:1]
            for metric in sorted(SUCCESS_METRICS)
            if any(len(each.measured(population.runs)) for each in self._options(metric))
        ]

    def _grader_versions(self, *versions: str | None) -> dict[str, str]:
        """A grader has a version for each of its settings. Several are given as one hash."""
        found = defaultdict(set)
        for agent_version, grader, version in self._graders:
            if agent_version in versions:
                found[grader].add(version)
        return {
            grader: digest(" ".join(sorted(used)).encode()) if len(used) > 1 else used.pop()
            for grader, used in sorted(found.items())
        }

    def _side(self, population: Population, origin: Origin, scores: dict[str, Scores]) -> Side:
        rows = np.sort(self._row_of_run[population.runs])
        runs = self._run_of_row[rows]
        if population not in self._sides:
            own = self._table.drop_columns("run").take(rows)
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
                cohorts=[
                    (cohort, np.sort(place[members]).tolist())
                    for cohort, members in sorted(population.cohorts.items())
                    if cohort != ALL
                ],
                columns={},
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
            left_out = self._db.execute(_LEFT_OUT, [scores.scorer_version]).fetchnumpy()["run"]
            mask = np.isin(runs, left_out) & ~is_attempted
            is_left_out = mask.tobytes() if mask.any() else b""
        values = scores.values[runs].astype("<f8")
        return Column(values.tobytes(), is_attempted.tobytes(), is_left_out)


@contextmanager
def gathering(db: Connection, workspace: Workspace, versions: Sequence[str]) -> Iterator[Gatherer]:
    """Production runs are many, so they are read only for a gate that asks for them."""
    release = workspace.config.release
    settled_before = release.settled_before() if release.gates_production else _BEFORE_ANY_RUN
    with comparable_runs(db, versions, settled_before=settled_before) as runs:
        yield Gatherer(db, workspace, runs)


def _task_cohorts(cohorts: dict[str, str | None], sets: list[str]) -> list[Cohort]:
    declared = [(name, value) for name, value in cohorts.items() if value and name != "all"]
    return sorted([*declared, *(("set", name) for name in sets)])
