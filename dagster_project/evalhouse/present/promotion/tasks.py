"""Turns a run into a task of the golden, incident or exploration set."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from evalhouse.core.config.topics import TOPIC
from evalhouse.core.errors import BadRecordError, EvalhouseError
from evalhouse.core.files import append_lines
from evalhouse.core.records import Task
from evalhouse.core.runs import InspectedRun, load_run
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.resolution import Resolver, TaskTerms
from evalhouse.ingest.inputs import find_task_files
from evalhouse.ingest.opening import open_bytes, read_whole
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import PSEUDONYM
from evalhouse.present.promotion.drafts import Draft, known_fault, like_runs, unlike_run
from evalhouse.readers.tables import read_table
from evalhouse.readers.tables.tasks import turns_of

TASK_FILE = "tasks/promoted.jsonl"

_ORIGINAL = """
select tasks.input, tasks.turns, tasks.goal, ideal, expected_tools, contract, eval_records.cohorts,
    coalesce(eval_records.cluster_id, task_id),
from eval_records
left join tasks using (task_id)
where run_id = ?
"""
_EARLIER_TURNS = """
select unnest(run_ids[:list_position(run_ids, $1) - 1])
from conversations
where list_contains(run_ids, $1)
"""


def draft_task(
    db: Connection, workspace: Workspace, run: InspectedRun, set_name: str, task_id: str | None
) -> tuple[dict[str, Any], list[str]]:
    """Draft a task from a run. It keeps the demands and the cluster of the run's own task.

    Returns the row to write, and what the user should look at before relying on it.
    """
    if not run.has_steps:
        raise EvalhouseError(
            f"A draft needs the steps of {run.run_id}, and they are {UNPUBLISHED_STEPS}. "
            "Raise that setting, and build."
        )
    [row] = db.execute(_ORIGINAL, [run.run_id]).fetchall()
    text, turns, goal, *stated, cohorts, cluster_id = row
    original, cohorts = TaskTerms(*stated), json.loads(cohorts)
    earlier = [
        load_run(db, each) for (each,) in db.execute(_EARLIER_TURNS, [run.run_id]).fetchall()
    ]
    # What a simulated user said is kept in place of the goal, so that the case can be repeated.
    said = _user_messages(run, earlier) if goal or not text else turns or [text]
    if not said:
        raise EvalhouseError(
            f"The run {run.run_id} has no recorded input. Write its task in tasks/ yourself."
        )
    task_id = (task_id or "").strip() or _new_id(run, set_name)
    scopes = [list(pair) for pair in (*cohorts.items(), ("set", set_name))]
    if workspace.config.topics:
        cohorts.pop(TOPIC, None)  # the build finds it from the input
    resolver = Resolver(workspace.config, workspace.root, redactor_of(workspace))
    in_force = resolver.resolve(task_id, original, scopes).terms
    fault = known_fault(run, workspace.config)
    if set_name == "golden" and not fault:
        draft = like_runs([*earlier, run])
    else:
        draft = unlike_run(run, workspace.config, in_force.get("forbidden_tools", ()))
    task = {
        "id": task_id,
        **({"turns": said} if len(said) > 1 else {"input": said[0]}),
        "ideal": original.ideal,
        **_demands(original, draft, in_force),
        "cohorts": cohorts or None,
        "cluster_id": cluster_id,
        "sets": [set_name],
        "promoted_from": run.run_id,
        "promoted_after": [each.run_id for each in earlier] or None,
        "needs_editing": True if any(map(PSEUDONYM.search, said)) else None,
    }
    task = {key: value for key, value in task.items() if value is not None}
    return task, list(_advice(task, run, draft, fault))


def add_task(workspace: Workspace, task: dict[str, Any]) -> None:
    """Append the task, unless the task files have its id, its run, or its input in its set."""
    [set_name], said = task["sets"], task.get("turns") or [task["input"]]
    for file, other in _tasks_on_disk(workspace):
        where = f"the task '{other.task_id}' in {file}"
        if json.loads(other.attributes or "{}").get("promoted_from") == task["promoted_from"]:
            raise EvalhouseError(f"This run is already {where}. Edit its `sets` there.")
        others = turns_of(other) or [other.input or ""]
        if set_name in other.sets and list(map(redactor_of(workspace).text, others)) == said:
            raise EvalhouseError(f"The {set_name} set has this input already, as {where}.")
        if other.task_id == task["id"]:
            raise EvalhouseError(f"The id is taken by {where}. Choose another with --id.")
    append_lines(workspace.root / TASK_FILE, [json.dumps(task, ensure_ascii=False).encode()])


def _user_messages(run: InspectedRun, earlier: list[InspectedRun]) -> list[str]:
    """What the user wrote up to this run: from its own history, or the turns that came before."""
    history = [each.content for each in run.messages if each.role == "user" and each.content]
    questions = [each.input for each in (*earlier, run) if each.input]
    is_whole = len(history) > 1 and history[:1] == questions[:1]  # and has no retried turn
    return history if is_whole else max(history, questions, key=len)


def _new_id(run: InspectedRun, set_name: str) -> str:
    """Make up the task's id. It starts as the old one does, since a prefix picks graders."""
    digest = hashlib.sha256(run.run_id.encode()).hexdigest()[:8]
    task_id = run.task_id
    is_readable = task_id and len(task_id) <= 60 and task_id != run.input
    return f"{task_id}-{set_name}" if is_readable else f"{set_name}-{digest}"


def _demands(original: TaskTerms, draft: Draft, in_force: dict[str, Any]) -> dict[str, Any]:
    """Merge the draft into the task's own demands, leaving alone the keys that are in force."""
    contract = json.loads(original.contract or "{}")
    has_path = original.expected_tools is not None
    for key, value in draft.contract.items():
        is_free = not has_path if key == "tool_match" else key not in in_force | contract
        if is_free or key == "forbidden_tools":
            contract[key] = value
    expected = json.loads(original.expected_tools or "null") if has_path else draft.expected_tools
    return {"expected_tools": expected, "contract": contract}


def _advice(
    task: dict[str, Any], run: InspectedRun, draft: Draft, fault: str | None
) -> Iterator[str]:
    if "needs_editing" in task:
        yield (
            "The input holds a pseudonym, so `evalhouse run` will skip it. Put a test value in its "
            "place and remove `needs_editing`."
        )
    if "turns" in task:
        yield "`turns` holds each message in the user's role. Remove any that no user wrote."
    elif sum(message.role == "user" for message in run.messages) > 1:
        yield "The user wrote more than once, and the input holds one message. Check it."
    if task["sets"] == ["golden"] and fault:
        yield f"The draft does not follow this run, because {fault}."
    if task["sets"] == ["incident"] and not draft.catches_run:
        yield "Nothing in the draft is known to fail this run. Add the rule that it broke."
    if "ideal" not in task:
        yield "Add an `ideal` to check the answer too."


def _tasks_on_disk(workspace: Workspace) -> Iterator[tuple[str, Task]]:
    """Read the task files, which also hold what was promoted after the last build."""
    for file in find_task_files(workspace):
        with open_bytes(workspace.root, file) as stream, suppress(BadRecordError):
            fields = file.source.renames if file.source else {}
            rows = read_table("tasks", read_whole(stream), fields=fields)  # builds report faults
            yield from ((file.name, row) for row in rows if isinstance(row, Task))
