from datetime import timedelta

import pytest

from tests.support.explorer import MARKUP, ODD_IDS, serving
from tests.support.production import TODAY, runs_of
from tests.support.project import Project
from tests.support.traces import run


def _call(name, result="done", **arguments):
    return {"name": name, "arguments": arguments, "result": result}


def _refund(run_id, decision):
    events = [
        {"type": "tool_requested", "call_id": "c", "name": "refund", "arguments": {"sum": 5}},
        {"type": "approval", "call_id": "c", "decision": decision},
        *[{"type": "effect_completed", "call_id": "c", "result": "ok"}] * (decision == "approved"),
        {"type": "answer", "text": "That is settled."},
    ]
    return run(run_id, None, "a", input="Money back", events=events, conversation_id="talk/1")


def _suite_runs():
    """Crashes, runs without an outcome, unequal trials, and tasks that one side lacks."""
    for version, tasks in (("a", range(12)), ("b", range(1, 14))):
        for task in tasks:
            for trial in range(2 + task % 2):
                is_bad = version == "b" and task < 7
                fields = {
                    "tool_calls": [_call("wipe" if is_bad else "look", page=task)],
                    "outcomes": {"success": not is_bad or trial == 2},
                }
                if (task, trial) == (9, 0):
                    fields = {"error": f"Timeout {MARKUP}", "output": None}
                elif task == 10 and version == "b":
                    del fields["outcomes"]
                cohorts = {"tier": "lab" if task < 3 else f"live={MARKUP}"}
                name = f"{version}-{task}-{trial}"
                yield run(name, f"t{task}", version, trial=trial, cohorts=cohorts, **fields)


def _odd_runs():
    for run_id in ODD_IDS:
        calls = [_call(MARKUP, {"café": MARKUP, "share": "100%"}, what=MARKUP)]
        yield run(run_id, None, MARKUP, input=f"=1+1 {MARKUP}", output=MARKUP, tool_calls=calls)
    calls = [_call("look", page=n) for n in range(700)]
    calls[500] = _call("wipe", "x" * 9000 + " the end")
    yield run("long", None, "a", tool_calls=calls)
    ancient = (TODAY - timedelta(days=400)).isoformat()
    yield run("ancient", None, "a", tool_calls=[_call("look")], started_at=ancient)
    yield from (_refund("granted", "approved"), _refund("denied", "denied"))


def _production_runs():
    """Both versions side by side, with a tool that breaks, and a crash now and then."""
    for day in range(10, 25):
        for index, each in enumerate(runs_of(day, is_broken=day > 20, size=60)):
            each["agent_version"] = "b" if index % 2 and day > 14 and day != 18 else "a"
            if index == 7:
                each |= {"error": "Timeout", "output": None, "outcomes": {}}
            yield each


@pytest.fixture(scope="session")
def awkward(built_once):
    def make(root):
        gates = [
            {"metric": "grade.policy", "min": 0, "cohort": {"tier": "lab"}},
            {"metric": "outcome.success", "margin": 0.1},
            {"metric": "outcome.success", "margin": 0.1, "origin": "production", "window": "3d"},
        ]
        project = Project(
            root,
            cohorts=["tier", "channel"],
            contract={"forbidden_tools": ["wipe"]},
            release={"baseline": "a", "gates": gates},
            warehouse={"step_days": 100},
        )
        project.write("inbox/traces/a.jsonl", [*_odd_runs(), *_suite_runs(), *_production_runs()])
        judgments = [
            {"run_id": each["run_id"], "criterion": "groundedness", "score": n % 2}
            | {"judge_version": judge, "reason": MARKUP, "judged_at": f"2026-0{month}-01"}
            for n, each in enumerate(_suite_runs())
            for month, judge in enumerate(["old", "new"][: 1 + (each["agent_version"] == "b")], 1)
        ]
        project.write("inbox/judgments/a.jsonl", judgments)
        project.build()

    return built_once("awkward-explorer", make)


@pytest.fixture(scope="module")
def awkward_site(awkward):
    with serving(awkward.root) as site:
        yield site


@pytest.fixture(scope="module")
def demo_site(demo):
    with serving(demo.root) as site:
        yield site
