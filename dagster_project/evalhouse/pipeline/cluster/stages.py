"""The dbt models and the graders, divided between the shards and the coordinator.

Shards build the models in runs/ and grades/, and the coordinator takes `agent_runs` and
`run_grades` from them. It builds all other models itself.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

from evalhouse.core.storage.changes import CHANGED_RUNS, REBUILT_RUNS
from evalhouse.core.storage.connections import delete_database, delete_derived, open_working
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.batch import prepare_grades
from evalhouse.pipeline.cluster.borrowing import borrow_traces, borrowed_database, own_links
from evalhouse.pipeline.cluster.exchange import (
    gather_runs,
    gather_scratch,
    open_shard,
    take_own_traces,
)
from evalhouse.pipeline.cluster.workers import on_shards
from evalhouse.pipeline.dbt import build_models, has_failed, nodes_in
from evalhouse.pipeline.step_store import step_store
from evalhouse.pipeline.turns import joining

_ON_SHARDS = ("runs", "grades")
_READ_BY_GRADES = ("judge_versions", "llm_judge_results")
_SETTINGS = """
select table_name from duckdb_tables()
where database_name = 'home_scratch' and schema_name = 'settings'
"""
# A run whose id has grown longer is in `REBUILT_RUNS` under its former id too, so that the shard
# deletes the grades under that id.
_TAKE_BATCH = f"""
create or replace table {CHANGED_RUNS} as
from home_scratch.changed_runs
where run_id in (select run_id from agent_runs union all select run_id from {REBUILT_RUNS});

create or replace table raw.kept_grades as
from home_raw.kept_grades where record_id in (select kept_as from agent_runs);

create or replace table tasks as from home.tasks;

create or replace table run_cohorts as from home.run_cohorts semi join {CHANGED_RUNS} using (run_id)
"""
_TAKE_VERDICTS = f"""
create or replace table judge_versions as from home.judge_versions;

create or replace table llm_judge_results as
from home.llm_judge_results semi join {CHANGED_RUNS} using (run_id)
"""


def build_runs(
    workspace: Workspace, names: Collection[str], *, on_finish: Callable[[], None]
) -> list[Any]:
    """Like `build_models`, for the stage that derives runs."""
    sharded = set(names) & nodes_in(workspace, _ON_SHARDS)
    with open_working(workspace) as db:
        [(is_from_nothing,)] = db.execute(
            "select after_file_id = 0 from scratch.settings.build"
        ).fetchall()
    results = _combined(on_shards(workspace, _build_runs, sharded, is_from_nothing), on_finish)
    return _with_own_models(workspace, results, set(names) - sharded, on_finish)


def join_traces(workspace: Workspace, names: Collection[str]) -> list[Any]:
    """Derive the linked traces again, each run in the shard of its first trace."""
    sharded = set(names) & nodes_in(workspace, _ON_SHARDS)
    on_shards(workspace, borrow_traces)
    results = _combined(on_shards(workspace, _join_traces, sharded), lambda: None)
    return _with_own_models(workspace, results, set(names) - sharded, lambda: None)


def _with_own_models(
    workspace: Workspace, results: list[Any], names: set[str], on_finish: Callable[[], None]
) -> list[Any]:
    """Take the runs that the shards have derived, and build the coordinator's models on them."""
    if has_failed(results):
        return results
    with open_working(workspace) as db:
        gather_scratch(db, workspace, "int_rebuilt_runs")
        gather_runs(db, workspace, "agent_runs", REBUILT_RUNS)
    return results + build_models(workspace, names, on_finish)


def grade_shard(shard: Workspace) -> int:
    """Like `prepare_grades`, for the shard's part of the batch."""
    delete_database(borrowed_database(shard))
    with open_shard(shard) as db:
        db.execute(_TAKE_BATCH)
        return prepare_grades(db, shard)


def build_records(
    workspace: Workspace, names: Collection[str], *, on_finish: Callable[[], None]
) -> list[Any]:
    """Like `build_models`, for the stage that derives grades and records."""
    sharded, first = set(names) & nodes_in(workspace, _ON_SHARDS), set(names) & set(_READ_BY_GRADES)
    results = build_models(workspace, first, on_finish)
    if not has_failed(results):
        results += _combined(on_shards(workspace, _build_grades, sharded), on_finish)
    if has_failed(results):
        return results
    with open_working(workspace) as db:
        gather_runs(db, workspace, "run_grades", CHANGED_RUNS)
    return results + build_models(workspace, set(names) - sharded - first, on_finish)


def _build_runs(shard: Workspace, names: set[str], is_from_nothing: bool) -> list[Any]:
    delete_database(shard.scratch_database)
    delete_database(borrowed_database(shard))  # if a build was killed
    if is_from_nothing:
        delete_derived(shard)
    with open_shard(shard) as db:
        db.execute("create schema scratch.settings")
        for (table,) in db.execute(_SETTINGS).fetchall():
            db.execute(
                f"create table scratch.settings.{table} as from home_scratch.settings.{table}"
            )
        take_own_traces(db, shard, "kept_runs")
    results = build_models(shard, names, lambda: None)
    if not has_failed(results):
        with open_working(shard) as db:
            step_store(shard).save(db)
    return results


def _join_traces(shard: Workspace, names: set[str]) -> list[Any]:
    with open_shard(shard) as db:
        db.execute(f"create or replace table {joining.LINKS} as {own_links(shard)}")
        db.execute(
            f"create or replace table {joining.STALE_RUNS} as from home_{joining.STALE_RUNS}"
        )
        joining.set_batch_aside(db)
    results = build_models(shard, names, lambda: None, borrowed_database(shard).stem)
    if not has_failed(results):
        with open_working(shard) as db:
            step_store(shard).save(db)
            joining.restore_batch(db)
    return results


def _build_grades(shard: Workspace, names: set[str]) -> list[Any]:
    with open_shard(shard) as db:
        db.execute(_TAKE_VERDICTS)
    results = build_models(shard, names, lambda: None)
    with open_working(shard) as db:
        db.execute("drop table llm_judge_results")  # its reasons may be about to expire
    return results


def _combined(by_shard: Iterable[list[Any]], on_finish: Callable[[], None]) -> list[Any]:
    """Each node's worst result, with the seconds of all shards."""
    by_node = defaultdict(list)
    for result in chain.from_iterable(by_shard):
        by_node[result.node.unique_id].append(result)
    combined = []
    for results in by_node.values():
        worst = max(results, key=lambda each: (has_failed([each]), each.status == "skipped"))
        combined.append(replace(worst, execution_time=sum(each.execution_time for each in results)))
        on_finish()
    return combined
