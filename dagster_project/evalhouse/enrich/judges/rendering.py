"""Loads runs and renders a question's request about each."""

from collections.abc import Collection, Sequence

import msgspec

from evalhouse.core.runs import load_runs
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.judges.calls import Call
from evalhouse.enrich.judges.questions import Question, Shown, UnjudgeableError
from evalhouse.enrich.judges.store import HAS_EXPIRED, Request
from evalhouse.grading import Task

Subject = tuple[str, str]
"""A run's id, and that of the run shown after it or else an empty text."""

_TASKS = """
select json_object(
    'task_id', task_id, 'input', input, 'ideal', ideal, 'expected_tools', expected_tools,
    'cohorts', coalesce(cohorts, '{}'), 'attributes', coalesce(attributes, '{}')
)
from tasks
where task_id in (select unnest(?::json::varchar[]))
"""
_EXPIRED = """
select run_id
from agent_runs
where run_id in (select unnest(?::json::varchar[]))
    and list_has_any(expired_fields, ['messages', 'tool_arguments', 'tool_results', 'errors'])
"""


def render(
    db: Connection, question: Question, subjects: Sequence[Subject]
) -> dict[Subject, Request]:
    runs = load_runs(db, [each for pair in subjects for each in pair if each], steps_only=True)
    tasks = _tasks(db, {run.summary.task_id for run in runs.values()})
    with_tasks = {
        run_id: (run, tasks.get(run.summary.task_id) or Task(run.summary.task_id))
        for run_id, run in runs.items()
    }
    rows = db.execute(_EXPIRED, [msgspec.json.encode(list(runs)).decode()]).fetchall()
    expired = {run_id for (run_id,) in rows}
    return {
        subject: _request(question, subject, [with_tasks[id_] for id_ in subject if id_], expired)
        for subject in subjects
    }


def _tasks(db: Connection, task_ids: Collection[str | None]) -> dict[str | None, Task]:
    rows = db.execute(_TASKS, [msgspec.json.encode(list(task_ids)).decode()]).fetchall()
    tasks = (msgspec.json.decode(text, type=Task) for (text,) in rows)
    return {task.task_id: task for task in tasks}


def _request(question: Question, subject: Subject, shown: Shown, expired: set[str]) -> Request:
    about = question.version, question.criteria, *subject
    try:
        for run, _ in shown:
            summary = run.summary
            if summary.run_id in expired:
                raise UnjudgeableError(HAS_EXPIRED)
            if summary.trace_status != "ok":
                raise UnjudgeableError(f"The trace is {summary.trace_status}, so it is not judged.")
            if not (summary.input or summary.final_output or run.messages or run.tool_calls):
                raise UnjudgeableError("The trace records no text.")
        prompt = question.prompt(shown)
    except UnjudgeableError as obstacle:
        return Request(*about, obstacle=str(obstacle))
    return Request(*about, Call(question, prompt.messages), prompt.span_ids)
