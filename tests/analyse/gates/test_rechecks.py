"""No pass rests on one reading of doubtful runs, and the harmless twin of each case passes."""

from datetime import UTC, datetime, timedelta

import pytest

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.gathering import gathering
from evalhouse.analyse.gates.wording import reason_text
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.build import build
from tests.support.accidents import steps_for_gates
from tests.support.project import Project

KEPT, RETIRED = [f"t{n}" for n in range(20)], ["r0", "r1", "r2", "r3", "r4", "r5"]
CONTRACT = {"forbidden_tools": ["refund"]}
REFUND = [{"name": "refund", "arguments": {}, "result": "done"}]
RULES = "You are the support agent. Look orders up. Ask before refunding."
NEWS = (
    f"{RULES} parcels for the north leave the depot late this week because of snow.",
    f"{RULES} gift cards bought in any shop can now be spent online as well.",
)
LEVEL, MARGIN = {"min": 0.9}, {"margin": 0.2}
LIVE_LEVEL, LIVE_MARGIN = ({"origin": "production"} | g for g in (LEVEL, {"margin": 0.1}))


def at(day, minutes=0):
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day, minutes=minutes)).isoformat()


def night(version, day, failing=0, tasks=KEPT, prompt=RULES, **fields):
    return [
        {
            "run_id": f"{version}-{day}-{fields.get('trial')}-{task}",
            "task_id": task,
            "agent_version": version,
            "started_at": at(day),
            "messages": [
                {"role": "system", "content": prompt},
                {"role": "user", "content": "Hi"},
                {"role": "assistant", "content": "Done"},
            ],
            "outcomes": {"success": number >= failing},
            **fields,
        }
        for number, task in enumerate(tasks)
    ]


def live(version, day, success=lambda n: True, count=200, name=None, **fields):
    """A day of production. A `success` of None has not arrived."""
    return [
        {
            "run_id": f"{name or version}-{day}-{n}",
            "agent_version": version,
            "started_at": at(day, 1000 * n / count),
            "output": "Done",
            "tool_calls": [],
            "outcomes": {} if success(n) is None else {"success": success(n)},
            **fields,
        }
        for n in range(count)
    ]


def retried(runs, **first):
    """The runs, each after an attempt under the same id that failed."""
    earlier = (datetime.fromisoformat(run["started_at"]) - timedelta(minutes=1) for run in runs)
    failed = {"outcomes": {"success": False}, "output": "No", "messages": None} | first
    return [
        r | failed | {"started_at": t.isoformat()} for r, t in zip(runs, earlier, strict=True)
    ] + runs


def twice(version, first, second):
    return night(version, 1, **first) + night(version, 2, **second)


def nameless(day, count, success=False):
    return live(None, day, lambda n: success, count, name="nameless")


SUITES = [
    *night("clean", 1),
    *night("half", 1, 10),
    *twice("fallen", {}, {"failing": 10}),
    *twice("slipped", {"failing": 1}, {"failing": 3}),
    *twice("steady", {"failing": 2}, {"failing": 1}),
    *night("trials", 1, trial=0),
    *night("trials", 1, 3, trial=1, started_at=at(1, 10)),
    *twice("retooled", {"failing": 9, "tool_versions": {"a": "1"}}, {"tool_versions": {"a": "2"}}),
    *twice("moved", {"environment": {"a": "1"}}, {"failing": 3, "environment": {"a": "2"}}),
    *twice("rehosted", {"failing": 9, "environment": {"a": "1"}}, {"environment": {"a": "2"}}),
    *twice("lucky", {"failing": 9, "prompt": NEWS[0]}, {"prompt": NEWS[1]}),
    *twice("hidden", {"prompt": NEWS[0], "tool_calls": REFUND}, {"prompt": NEWS[1]}),
    *twice("informed", {"failing": 1, "prompt": NEWS[0]}, {"prompt": NEWS[1]}),
    *night("mended", 1, tasks=RETIRED + KEPT, failing=6, tool_calls=REFUND),
    *night("mended", 2, prompt=f"{RULES} Never refund."),
    *night("dropped", 1),
    *retried(night("dropped", 1, tasks=RETIRED)),
    *night("marked", 1),
    *live("marked", 0, count=1, tool_calls=REFUND, origin="production"),
    *night("reformed", 1),
    *live("reformed", -30, count=1, tool_calls=REFUND, origin="production"),
    *live("reformed", -1, count=5),
]
PRODUCTION = [
    *live("live", 10),
    *live("awaiting", 20, lambda n: True if n % 4 else None),
    *live("lagging", 30, lambda n: True if n < 150 else None),
    *live("sampled", 40, lambda n: True if n % 4 else None),
    *live("forgetful", 50),
    *nameless(50, 60),
    *live("as-forgetful", 51),
    *nameless(51, 60),
    *live("shared", 70),
    *nameless(70, 60, success=True),
    *live("retrying", 80)[60:],
    *retried(live("retrying", 80)[:60]),
    *live("flaky", 90)[3:],
    *retried(live("flaky", 90)[:3]),
    *live("covering", 100)[1:],
    *retried(live("covering", 100)[:1], tool_calls=REFUND),
]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """Gives a verdict and its words under one gate, with no build."""
    project = Project(tmp_path_factory.mktemp("rechecks"), contract=CONTRACT)
    project.write("inbox/traces/a.jsonl", night("cut", 1))
    project.write("inbox/traces/b.jsonl", '{"run_id": "7f3a", "messages": [{"ro')
    project.write("tasks/t.jsonl", [{"id": task} for task in KEPT + RETIRED])
    project.build_records()
    project.write("inbox/traces/suites.jsonl", SUITES)
    project.write("inbox/traces/production.jsonl", PRODUCTION)
    project.write("tasks/t.jsonl", [{"id": task} for task in KEPT])
    build(Workspace.open(project.root), steps_for_gates, force=True)

    def judged(baseline, candidate, gate):
        gates = [{"metric": "outcome.success"} | gate]
        project.configure(contract=CONTRACT, release={"gates": gates})
        workspace, versions = Workspace.open(project.root), [baseline or candidate, candidate]
        with open_published(workspace) as db, gathering(db, workspace, versions) as gatherer:
            found = rule_on(gatherer.evidence(baseline, candidate))
        return found.verdict, " ".join(map(reason_text, found.rows))

    return judged


@pytest.mark.parametrize(
    ("baseline", "candidate", "gate", "words"),
    [
        (None, "cut", LEVEL, "inbox/traces/b.jsonl"),
        (None, "slipped", LEVEL, "latest sitting"),
        (None, "rehosted", LEVEL, "9 tasks that had failed"),
        (None, "lucky", LEVEL, "9 tasks that had failed"),
        (None, "hidden", LEVEL, "(replaced)"),
        (None, "dropped", LEVEL, "6 retired tasks"),
        (None, "marked", LEVEL, "(production)"),
        ("fallen", "half", MARGIN, "too low a bar"),
        ("live", "awaiting", LIVE_LEVEL, "50 runs"),
        ("live", "awaiting", LIVE_MARGIN, "50 runs"),
        (None, "forgetful", LIVE_LEVEL, "60 production runs"),
        ("live", "forgetful", LIVE_MARGIN, "60 production runs"),
        (None, "retrying", LIVE_LEVEL, "retries under the same"),
        ("live", "retrying", LIVE_MARGIN, "retries under the same"),
        (None, "covering", LIVE_LEVEL, "(production)"),
    ],
)
def test_a_pass_that_rests_on_a_doubt_is_a_review(judge, baseline, candidate, gate, words):
    verdict, text = judge(baseline, candidate, gate)
    assert (verdict, words in text) == ("review", True), text


@pytest.mark.parametrize(
    ("baseline", "candidate", "gate"),
    [
        *((None, each, LEVEL) for each in ("clean", "steady", "trials", "retooled", "informed")),
        *((None, each, LEVEL) for each in ("mended", "reformed")),
        ("clean", "steady", {"margin": 0.3}),
        ("fallen", "clean", MARGIN),
        *(("live", each, LIVE_LEVEL) for each in ("lagging", "shared", "flaky")),
        *(("live", each, LIVE_MARGIN) for each in ("lagging", "shared", "flaky")),
        ("awaiting", "sampled", LIVE_LEVEL),
        ("awaiting", "sampled", LIVE_MARGIN),
        ("forgetful", "as-forgetful", LIVE_MARGIN),
    ],
)
def test_a_doubt_that_could_change_nothing_holds_nothing_up(judge, baseline, candidate, gate):
    verdict, text = judge(baseline, candidate, gate)
    assert verdict == "pass", text


def test_a_worse_sitting_in_another_environment_is_judged_alone(judge):
    assert judge(None, "moved", LEVEL)[0] == "block"
