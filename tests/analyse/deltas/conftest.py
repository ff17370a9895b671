from collections import defaultdict

import duckdb
import pyarrow as pa
import pytest

from evalhouse.analyse.deltas.deltas import deltas
from evalhouse.analyse.deltas.update import update_analysis
from evalhouse.core.config.release import Release

TABLES = """
create table eval_records (
    run_id varchar, origin varchar, task_id varchar, cluster_id varchar, conversation_id varchar,
    agent_version varchar, started_at timestamptz, has_crashed boolean, is_task_retired boolean
);
create view agent_runs as select *, null::timestamptz as loaded_at, 0 as load_order
from eval_records;
create table replaced_runs (run_id varchar);
create table run_cohorts (run_id varchar, cohort varchar, cohort_value varchar);
create table run_metrics (run_id varchar, metric varchar, scorer_version varchar, value double);
create table judge_versions (criterion varchar, judge_version varchar, preference integer);
"""


class Warehouse:
    """The tables that analysis reads, filled run by run."""

    def __init__(self):
        self.rows = defaultdict(list)
        self.release = Release()

    def add(self, version, task, metrics, cohorts=(), **columns):
        """A production run has no task. A metric's key is its name, or (name, scorer version)."""
        run = {"run_id": columns.get("run_id", f"r{len(self.rows['eval_records'])}")}
        origin = "production" if task is None else "suite"
        optional = ("cluster_id", "conversation_id", "started_at", "has_crashed", "is_task_retired")
        record = run | {"agent_version": version, "origin": origin, "task_id": task}
        self.rows["eval_records"].append(record | dict.fromkeys(optional) | columns)
        for cohort, value in cohorts:
            self.rows["run_cohorts"].append(run | {"cohort": cohort, "cohort_value": value})
        for key, value in metrics.items():
            metric, scorer = key if isinstance(key, tuple) else (key, "")
            row = {"metric": metric, "scorer_version": scorer, "value": value}
            self.rows["run_metrics"].append(run | row)

    def prefer(self, criterion, *judges):
        for rank, judge in enumerate(judges, 1):
            row = {"criterion": criterion, "judge_version": judge, "preference": rank}
            self.rows["judge_versions"].append(row)

    def connect(self, path=":memory:"):
        db = duckdb.connect(path)
        db.execute(TABLES)
        self.fill(db)
        return db

    def fill(self, db):
        for table, rows in self.rows.items():
            db.execute(f"delete from {table}")
            if rows:
                db.register("given_rows", pa.Table.from_pylist(rows))
                db.execute(f"insert into {table} by name from given_rows")

    def aggregates(self, **wanted):
        db = self.connect()
        update_analysis(db, [], self.release)
        return matching(db.sql("from eval_aggregates").to_arrow_table(), wanted)

    def deltas(self, pairs=(("v1", "v2"),), **wanted):
        table = deltas(self.connect(), pairs, self.release)
        return matching(table, wanted)


def matching(table, wanted):
    return [row for row in table.to_pylist() if wanted.items() <= row.items()]


@pytest.fixture
def warehouse():
    return Warehouse()
