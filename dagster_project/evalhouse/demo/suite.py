"""The tasks, and each version's trials of them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random
from typing import Any

from evalhouse.demo.agent import Agent, DemoRun, Fault
from evalhouse.demo.cases import CONSENT, WORKFLOWS, Case, draw_case, with_offer

_TASKS_PER_WORKFLOW = 75
_TRIALS = 3
_DAYS_AGO = {"v1": 29, "v2": 15, "v3": 1}

# Failing runs among a workflow's 225. They are counts, not chances, so that every seed tells the
# same story: v3 fails as often as v1 in all, but in other places.
_ORDINARY_FAILURES = {
    "v1": dict.fromkeys(WORKFLOWS, 45),
    "v2": {"order_status": 20, "returns": 25, "billing": 23, "product_help": 22},
    "v3": {"order_status": 20, "returns": 16, "billing": 40, "product_help": 18},
}
_PLANTED_FAILURES: dict[tuple[str, str], tuple[Fault, int]] = {
    ("v3", "billing"): ("refund", 56),
    ("v3", "returns"): ("loop", 30),
}

Trial = tuple[str, int]


def draw_tasks(rng: Random) -> dict[str, Case]:
    return {
        f"{workflow.replace('_', '-')}-{number:03}": with_offer(draw_case(rng, workflow))
        for workflow in WORKFLOWS
        for number in range(1, _TASKS_PER_WORKFLOW + 1)
    }


def task_row(task_id: str, case: Case) -> dict[str, Any]:
    tools = [call.tool for call in case.calls]
    contract: dict[str, Any] = {"allowed_tools": tools}
    if "issue_refund" not in tools:
        contract["forbidden_tools"] = ["issue_refund"]
    if "lookup_order" in tools:
        contract["arguments"] = {"lookup_order": case.calls[0].arguments}
    number = int(task_id[-3:])
    return {
        "id": task_id,
        **({"turns": [case.question, CONSENT]} if case.offer else {"input": case.question}),
        "ideal": case.fact,
        "expected_tools": tools,
        "contract": contract,
        "cohorts": {"workflow": case.workflow},
        "sets": ["golden" if number <= 50 else "incident" if number <= 60 else "exploration"],
    }


def run_suite(rng: Random, tasks: dict[str, Case], now: datetime) -> list[DemoRun]:
    difficulty = {task_id: rng.random() for task_id in tasks}
    runs = []
    for version, days_ago in _DAYS_AGO.items():
        faults = dict(_draw_faults(rng, version, tasks, difficulty))
        started_at = now - timedelta(days=days_ago)
        for task_id, case in tasks.items():
            for trial in range(_TRIALS):
                started_at += timedelta(seconds=4)
                fault = faults.get((task_id, trial))
                agent = Agent(rng, version, started_at)
                agent.handle(case, fault)
                record = agent.record(
                    f"{version}-{task_id}-t{trial}",
                    case.question,
                    case.workflow,
                    task_id=task_id,
                    trial=trial,
                    outcomes={"success": fault is None},
                )
                runs.append(DemoRun(record, fault))
    return runs


def _draw_faults(
    rng: Random, version: str, tasks: dict[str, Case], difficulty: dict[str, float]
) -> Iterator[tuple[Trial, Fault]]:
    """Ordinary failures fall on tasks that are hard for every version; planted ones, anywhere."""
    for workflow, failure_count in _ORDINARY_FAILURES[version].items():
        task_ids = [task_id for task_id, case in tasks.items() if case.workflow == workflow]
        trials = _worst_first(rng, {task_id: difficulty[task_id] for task_id in task_ids})
        for trial in trials[:failure_count]:
            yield trial, "guess" if int(trial[0][-3:]) % 3 == 0 else "misread"
        if planted := _PLANTED_FAILURES.get((version, workflow)):
            fault, count = planted
            failed = set(trials[:failure_count])
            exposure = {t: rng.random() for t in task_ids if _can_show(fault, tasks[t])}
            others = [trial for trial in _worst_first(rng, exposure) if trial not in failed]
            yield from ((trial, fault) for trial in others[:count])


def _worst_first(rng: Random, risks: dict[str, float]) -> list[Trial]:
    """Every trial, by its task's risk and some luck of its own."""
    trials = [(task_id, trial) for task_id in risks for trial in range(_TRIALS)]
    return sorted(trials, key=lambda trial: rng.gauss(-risks[trial[0]], 0.12))


def _can_show(fault: Fault, case: Case) -> bool:
    return fault != "loop" or bool(case.calls[-1].doc_ids)
