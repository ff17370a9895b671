"""Runs one stage of a team's models in the sandbox, and says what became of each."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.own import Part
from evalhouse.core.text import counted
from evalhouse.pipeline.dbt import DbtError, build_project, has_failed
from evalhouse.pipeline.own.plan import Model, Plan

FINISHED = "evalhouse_finished"
"""The sandbox's schema for the models' rows, as plain tables that can be read from outside."""


@dataclass
class Ran:
    """By the key of a model or table: what is wrong with it, and the SQL that dbt compiled."""

    problems: dict[str, str] = field(default_factory=dict)
    sql: dict[str, str] = field(default_factory=dict)


def run_models(
    db: Connection,
    plan: Plan,
    due: Sequence[Model],
    broken: Collection[str],
    project: Path,
    folder: Path,
) -> Ran:
    """Build and test those that are `due` and need nothing `broken`. `db` is the open sandbox."""
    ran = Ran({each.key: each.problem for each in due if each.problem})
    sound = [each for each in due if each.needs.isdisjoint([*broken, *ran.problems])]
    sound = [each for each in sound if not each.problem]
    if sound:
        tables = {key for each in sound for key in each.needs if key.startswith("tables/")}
        chosen = {each.key for each in sound} | tables
        select = [f"file:{each.name}.sql" for each in sound]
        select += [f"source:{key.replace('/', '.')}" for key in sorted(tables)]
        exclude = [each.name for each in plan.tests.values() if not chosen.issuperset(each.owners)]
        try:
            _note(ran, plan, build_project(project, folder, plan.packed, select, exclude))
        except DbtError as error:
            ran.problems |= {each.key: str(error) for each in sound}
    db.execute(f"create schema if not exists {FINISHED}")
    for model in sound:
        if model.relation and model.needs.isdisjoint(ran.problems):
            try:  # a view's errors show only now
                db.execute(f'create table {FINISHED}."{model.name}" as from {model.relation}')
            except duckdb.Error as error:
                ran.problems[model.key] = str(error)
    return ran


def parts_of(
    models: Iterable[Model], problems: Mapping[str, str], others: Iterable[Part]
) -> Iterator[Part]:
    """Each model that is published or broken. It inherits the problems of all that it needs."""
    others = list(others)
    broken = {each.key for each in others if not each.is_built} | problems.keys()
    partial = {each.key for each in others if each.kind == "table" and each.problem}
    for model in models:
        problem = problems.get(model.key)
        if lacking := sorted(model.needs & broken - {model.key}):
            first = lacking[0]
            problem = (
                problem
                or f"It needs {first}, which is broken. {_of_table(first, problems)}".strip()
            )
        is_built = problem is None
        if is_built and (lacking := sorted(model.needs & partial)):
            problem = f"It needs {lacking[0]}, which lacks some rows."
        if model.relation or not is_built:
            kind: Any = "metric" if model.is_metric else "model"
            yield Part(kind, model.name, model.path, is_built, problem, better=model.better)


def _of_table(key: str, problems: Mapping[str, str]) -> str:
    """A table's failed test has no line of its own, so it is given with each model."""
    return problems.get(key, "") if key.startswith("tables/") else ""


def _note(ran: Ran, plan: Plan, results: Iterable[Any]) -> None:
    for result in results:
        node = result.node
        if test := plan.tests.get(node.unique_id):
            if has_failed([result]):
                found = f"fails on {counted(result.failures or 0, 'row')}."
                why = found if result.status == "fail" else f"cannot run. {result.message}"
                for owner in test.owners:
                    ran.problems.setdefault(owner, f"The test {test.name} {why}")
        elif has_failed([result]):
            ran.problems[f"models/{node.name}"] = str(result.message)
        else:
            ran.sql[f"models/{node.name}"] = node.compiled_code or ""
