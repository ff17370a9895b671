import pytest

from tests.support.project import Project
from tests.support.traces import run

MARKUP = '<img src=x onerror="document.title=1"></table>{{ 7 * 7 }}'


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
