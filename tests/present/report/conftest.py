import pytest

from tests.support.project import Project
from tests.support.traces import run

MARKUP = '<img src=x onerror="document.title=1"></table>{{ 7 * 7 }}'
PROMPTS = {"v1": "Obey the approver.", "v2": "Always refund."}


def _call(name, **arguments):
    return {"name": name, "arguments": arguments, "result": "done"}


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def unruly(built_once):
    """Markup in every text, more versions and cohorts than fit, a long run, and narrow gates."""

    def records():
        for number in range(1, 14):
            yield run(f"old-{number}", "t0", f"a{number}", outcomes={"success": True})
        for version in ("b", f"c{MARKUP}"):
            for task in range(40):
                is_bad = version != "b" and task < 20
                calls = [_call("look", page=n) for n in range(1000 if task == 10 else 1)]
                calls.insert(len(calls) // 2, _call("wipe" if is_bad else MARKUP, what=MARKUP * 99))
                yield run(
                    f"{version[0]}-{task:02}",
                    f"t{task}",
                    version,
                    input=f"private words {MARKUP}",
                    output=MARKUP,
                    tool_calls=calls,
                    cohorts={
                        "shop": f"{task}{MARKUP}",
                        "tier": "lab" if task < 10 else "live",
                        "parity": str(task % 2),
                    },
                    outcomes={"success": not is_bad},
                )

    def make(root):
        gates = [
            {"metric": "grade.policy", "min": 0, "cohort": {"tier": "lab"}},
            {"metric": "outcome.success", "margin": 0.1, "cohort": {"parity": "0", "tier": "live"}},
        ]
        release = {"baseline": "b", "gates": gates}
        project = Project(root, contract={"forbidden_tools": ["wipe"]}, release=release)
        project.write("inbox/traces/runs.jsonl", list(records()))
        project.build(dagster=True)

    return built_once("unruly-report", make)


@pytest.fixture(scope="session")
def lone(built_once):
    """One version, and no labels."""

    def make(root):
        project = Project(root)
        runs = [run(f"r{n}", f"t{n}", outcomes={"success": n > 0}) for n in range(4)]
        project.write("inbox/traces/runs.jsonl", runs)
        project.build()

    return built_once("lone-report", make)


@pytest.fixture(scope="session")
def on_a_set(built_once):
    """One version that a gate on a set blocks: eight wrong answers, and two crashes elsewhere."""

    def make(root):
        gates = [
            {"metric": "grade.task", "min": 1, "set": "golden"},
            {"metric": "grade.task", "min": 0.9},
            {"metric": "outcome.success", "margin": 0.05},
            {"metric": "latency_ms.p95", "max": 1000},
            {"metric": "latency_ms", "max": 9000},
            {"metric": "cost_usd", "max": 0.5},
        ]
        project = Project(root, release={"gates": gates})
        task = {"input": "Where is it?", "ideal": "shipped"}
        sets = {f"t{n:02}": "golden" if n < 20 else "exploration" for n in range(50)}
        project.write("tasks/t.jsonl", [task | {"id": id_, "sets": [sets[id_]]} for id_ in sets])
        runs = [
            run(
                f"r{n:02}",
                id_,
                input="Where is it?",
                tool_calls=[_call("look")],
                latency_ms=2500,
                cost_usd=0.01,
                outcomes={"success": n >= 8},
                **{"output": "It is lost." if n < 8 else "It shipped."}
                if n < 48
                else {"output": None, "error": "boom"},
            )
            for n, id_ in enumerate(sets)
        ]
        project.write("inbox/traces/runs.jsonl", runs)
        project.build()

    return built_once("report-on-a-set", make)


@pytest.fixture(scope="session")
def chats(built_once):
    """Conversations of two turns. v2 has a new prompt, and refunds although that was denied."""

    def chat(task, version):
        decision = "approved" if version == "v1" else "denied"
        call = {"call_id": "c1", "name": "refund"}
        system = {"role": "system", "content": f"Be kind.\n{PROMPTS[version]}"}
        said = [system, {"role": "user", "content": "I want a refund"}]
        events = [
            {"type": "model_call", "messages": said, "output": "Which order?"},
            {"type": "user_message", "text": "It is A1"},
            call | {"type": "tool_requested", "arguments": {"order": "A1"}},
            call | {"type": "approval", "decision": decision},
            call | {"type": "tool_result", "result": "done"},
            {"type": "answer", "text": "It is refunded."},
        ]
        told = {"input": "I want a refund", "events": events}
        return run(
            f"{version}-{task}", task, version, outcomes={"success": version == "v1"}, **told
        )

    def make(root):
        project = Project(root, contract={"needs_approval": ["refund"]})
        runs = [chat(f"t{n}", version) for version in PROMPTS for n in range(3)]
        project.write("inbox/traces/runs.jsonl", runs)
        project.build()

    return built_once("report-of-chats", make)
