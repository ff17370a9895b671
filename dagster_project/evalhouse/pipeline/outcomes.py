"""What the steps of a build made and checked, as plain data for Dagster to show."""

import time
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from evalhouse.analyse.notices.checks import CHECKS
from evalhouse.analyse.notices.notice import Level, read_notices
from evalhouse.core.storage.connections import open_working
from evalhouse.core.storage.keeping import keeping_open
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import raise_on_failure
from evalhouse.pipeline.steps import OWN_MODELS, DbtStep, PythonStep, steps_of

HEALTH, CHECKED_FOR_HEALTH = "input_health", "input_loads"
"""The name of the health checks' outcome, and the table that they are shown on."""
PAGE = "page"
"""The fact that holds a step's part of the report, as texts by their titles."""
_SEE_NOTICES = "The table `notices` says why, and so does `evalhouse build`."


class Check(Struct, frozen=True):
    """A dbt test, which has `failing_rows` and stops the build, or a health check, which warns."""

    name: str
    table: str
    has_passed: bool
    failing_rows: int | None = None
    only_warns: bool = False
    text: str | None = None


class Outcome(Struct, frozen=True):
    """`made` has facts about each table that the step made, or about the step if it makes none."""

    step: str
    seconds: float
    made: dict[str, dict[str, Any]] = {}
    checks: list[Check] = []

    def without_private_text(self) -> "Outcome":
        """What may be kept where `erase` and retention do not reach: no page, and no warning."""
        made = {
            table: {name: value for name, value in facts.items() if name != PAGE}
            for table, facts in self.made.items()
        }
        checks = [
            structs.replace(each, text=_SEE_NOTICES) if each.text and not each.has_passed else each
            for each in self.checks
        ]
        return structs.replace(self, made=made, checks=checks)


def run_every_step(workspace: Workspace) -> Iterator[Outcome]:
    """Run a whole build, and yield each outcome. The caller holds the workspace's lock."""
    with keeping_open(workspace):
        for step in steps_of(workspace):
            yield from run_step(step, workspace)
            if step.name == OWN_MODELS:
                yield check_health(workspace)


def run_step(step: PythonStep | DbtStep, workspace: Workspace) -> Iterator[Outcome]:
    """Yield the step's one outcome. If a dbt model or test failed, raise after that."""
    start = time.monotonic()
    if isinstance(step, PythonStep):
        done = step.run(workspace)
        names = [*(step.makes or [step.name]), *done.tables]
        made = {name: {**done.facts, **done.tables.get(name, {})} for name in names}
        yield Outcome(step.name, time.monotonic() - start, made)
    else:
        results = step.results(workspace)
        yield Outcome(step.name, time.monotonic() - start, _models(results), _tests(results))
        raise_on_failure(results)


def check_health(workspace: Workspace) -> Outcome:
    """The build's notices as checks. One fails if it found a warning."""
    with open_working(workspace) as db:
        notices = read_notices(db)
    checks = []
    for name in (check.__name__ for check in CHECKS):
        found = [each for each in notices if each.kind == name]
        has_passed = all(each.level is not Level.WARNING for each in found)
        # Examples can quote a run, and `erase` forgets only the builds in which a check failed.
        text = "\n".join(each.as_text(most_examples=0 if has_passed else None) for each in found)
        checks.append(Check(name, CHECKED_FOR_HEALTH, has_passed, only_warns=True, text=text))
    return Outcome(HEALTH, 0, checks=checks)


def _models(results: list[Any]) -> dict[str, dict[str, Any]]:
    return {
        each.node.name: {"seconds": round(each.execution_time, 3)}
        for each in results
        if each.status == "success"
    }


def _tests(results: list[Any]) -> list[Check]:
    return [
        Check(each.node.name, model.split(".")[-1], each.status == "pass", each.failures)
        for each in results
        if (model := getattr(each.node, "attached_node", None)) and each.status != "skipped"
    ]
