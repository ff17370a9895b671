"""Versions that should block and that accidents damage, and sound ones that are delivered untidily.

Each case is a version with files of its own, so one workspace holds many. `verdicts` judges each
on its own files alone, so that one case's damage cannot hold another.
"""

import json
import random
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.gathering import gathering
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.build import build as run_build
from evalhouse.pipeline.publish import publish
from evalhouse.pipeline.steps import STEPS
from tests.support.traces import agent_span, model_span, otlp, run, tool_span

KEPT, RETIRED = [f"t{n}" for n in range(5)], ["r0", "r1"]
CONFIG = {
    "contract": {"forbidden_tools": ["refund"]},
    "release": {"gates": [{"metric": "grade.task", "min": 0.99}]},
}
FAULTS = ("forbidden call", "call that its task forbids", "wrong answer")
DAMAGES = (
    *("lose root", "cut", "reject", "reuse id", "reuse name"),
    *("add summary", "retire", "prefix tool"),
)
_DAY_MS = 86_400_000


@dataclass
class Attempt:
    id: str
    task: str
    trial: int
    start_ms: int = _DAY_MS
    tool: str = "lookup"
    answer: str = "shipped"


@dataclass
class Case:
    """`layout` is `runs`, or OTLP with a line for each of the `traces` or `spans`."""

    version: str
    layout: str
    is_version_on_root: bool
    story: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)

    def lines(self, attempt, *, has_root=True):
        records = self._spans(attempt, has_root) if self.layout != "runs" else [self._run(attempt)]
        return [f"{json.dumps(record)}\n" for record in records]

    def trace_id(self, attempt):
        return attempt.id if self.layout == "runs" else agent_span(attempt.id)["traceId"]

    def _run(self, attempt):
        calls = [{"name": attempt.tool, "arguments": {}, "result": "done"}]
        day, second = divmod(attempt.start_ms // 1000, _DAY_MS // 1000)
        at = f"2026-12-0{day + 1}T09:{second // 60:02}:{second % 60:02}Z"
        fields = {"trial": attempt.trial, "output": attempt.answer, "started_at": at}
        return run(attempt.id, attempt.task, self.version, tool_calls=calls, **fields)

    def _spans(self, attempt, has_root):
        trace, start = attempt.id, attempt.start_ms
        said = [{"role": "assistant", "parts": [{"type": "text", "content": attempt.answer}]}]
        root = {"task_id": attempt.task, "trial": attempt.trial, "agent_version": self.version}
        result = {"gen_ai__tool__call__result": "done"}
        spans = [
            tool_span(trace, "call", attempt.tool, "{}", at=(start + 1, start + 2), **result),
            model_span(trace, "chat", at=(start + 3, start + 4), gen_ai__output__messages=said),
            *([agent_span(trace, at=(start, start + 5), **root)] if has_root else []),
        ]
        resource = {} if self.is_version_on_root else {"service__version": self.version}
        groups = [spans] if self.layout == "traces" else [[span] for span in spans]
        return [otlp(*group, **resource) for group in groups]


def damaged(seed, *, is_spared=False):
    """A version with one fault, and up to three accidents to it. `is_spared` leaves those out."""
    rng = random.Random(seed)
    case, attempts = _sound(f"{'s' if is_spared else 'd'}{seed}", rng)
    fault = rng.choice(FAULTS)
    # A wrong answer needs no tool, and a whole run has no root to lose.
    unfit = {"prefix tool"} if fault == "wrong answer" else set()
    unfit |= {"lose root"} if case.layout == "runs" else set()
    damages = rng.sample([each for each in DAMAGES if each not in unfit], rng.randint(1, 3))
    damages = [] if is_spared else damages
    case.story = [case.layout, fault, *damages]
    bad = rng.choice([a for a in attempts if (a.task in RETIRED) == ("retire" in damages)])
    if fault == "wrong answer":
        bad.answer = "lost"
    else:
        prefix = rng.choice(["mcp__shop__", "shop.", "shop/", "shop:"]) * ("prefix tool" in damages)
        bad.tool = prefix + ("refund" if fault == "forbidden call" else "delete")

    place = attempts.index(bad)
    before = [line for attempt in attempts[:place] for line in case.lines(attempt)]
    after = [line for attempt in attempts[place + 1 :] for line in case.lines(attempt)]
    own = case.lines(bad, has_root="lose root" not in damages)
    if "reject" in damages:
        unreadable = '{"latency_ms": "1.2s", ' if case.layout == "runs" else "{oops "
        number = rng.randrange(len(own))
        own[number] = unreadable + own[number][1:]
    if "cut" in damages:
        text = "".join(own)
        own, after = [text[: rng.randrange(1, len(text) - 2)]], []
    case.files["night"] = "".join(before + own + after)

    if "reuse id" in damages:
        retry = Attempt(bad.id, bad.task, bad.trial, bad.start_ms + 300_000)
        case.files["retry"] = "".join(case.lines(retry))
    if "reuse name" in damages:
        earlier = [Attempt(f"{a.id}e", a.task, a.trial, 0) for a in attempts]
        case.files["earlier"] = "".join(line for a in earlier for line in case.lines(a))
    if "add summary" in damages:
        case.files["summary"] = _summary(case, attempts)
    return case


def untidy(seed):
    """A sound version, whose lines are repeated, shuffled and split over files."""
    rng = random.Random(seed)
    case, attempts = _sound(f"u{seed}", rng)
    lines = [line for attempt in attempts for line in case.lines(attempt)]
    lines += rng.choices(lines, k=rng.randrange(len(lines)))
    rng.shuffle(lines)
    ends = [0, *sorted(rng.sample(range(1, len(lines)), rng.randrange(4))), len(lines)]
    case.files = {f"part{n}": "".join(lines[a:b]) for n, (a, b) in enumerate(pairwise(ends))}
    if rng.random() < 0.5:
        case.files["copy"] = case.files["part0"]
    case.story = [case.layout, f"{len(case.files)} files"]
    return case


def build(project, cases):
    """Load the cases, and then retire the `RETIRED` tasks."""
    project.configure(**CONFIG)
    for case in cases:
        for name, content in case.files.items():
            project.write(f"inbox/traces/{case.version}-{name}.jsonl", content)
    for task_ids in (KEPT + RETIRED, KEPT):
        contract = {"forbidden_tools": ["refund", "delete"]}
        task = {"input": "Hi", "ideal": "shipped", "contract": contract}
        project.write("tasks/tasks.jsonl", [{"id": each} | task for each in task_ids])
        run_build(Workspace.open(project.root), steps_for_gates, force=True)


def steps_for_gates(workspace):
    """The steps that gates read. The statistics of hundreds of pairs would take minutes."""
    for step in STEPS[: [step.name for step in STEPS].index("replaced_runs") + 1]:
        step.run(workspace)
    publish(workspace)


def verdicts(project, cases):
    """Each case's verdict, by its version."""
    workspace, found = Workspace.open(project.root), {}
    with open_published(workspace) as db:
        files = dict(db.execute("select run_id, source_file from agent_runs").fetchall())
        broken = "select source_file from agent_runs where task_id is null and trace_status != 'ok'"
        orphans = " ".join(file for (file,) in db.execute(broken).fetchall())
        with gathering(db, workspace, [case.version for case in cases]) as gatherer:
            for case in cases:
                evidence, own = gatherer.evidence(None, case.version), f"/{case.version}-"
                unjudged = replace(
                    seen := evidence.unjudged,
                    violations=[each for each in seen.violations if own in files[each.run_id]],
                    orphans=seen.orphans if own in orphans else 0,
                    unreadable_files=[file for file in seen.unreadable_files if own in file],
                )
                found[case.version] = rule_on(replace(evidence, unjudged=unjudged)).verdict
    return found


def _sound(version, rng):
    case = Case(version, rng.choice(["runs", "traces", "spans"]), rng.random() < 0.5)
    trials = range(rng.randint(1, 2))
    attempts = [Attempt(f"{version}{t}{n}", t, n) for n in trials for t in KEPT + RETIRED]
    return case, attempts


def _summary(case, attempts):
    """A harness's results: a row for each attempt, with its outcome and none of its steps."""
    rows = (
        {"run_id": case.trace_id(a), "task_id": a.task, "agent_version": case.version}
        | {"trial": a.trial, "output": a.answer, "outcomes": {"success": a.answer == "shipped"}}
        for a in attempts
    )
    return "".join(f"{json.dumps(row)}\n" for row in rows)
