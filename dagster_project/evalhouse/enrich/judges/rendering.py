"""Loads runs and renders a question's request about each."""

from collections.abc import Collection, Sequence

import msgspec

from evalhouse.core.runs import load_runs
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.graders.own import TASK_AS_JSON
from evalhouse.enrich.judges.questions import Question, Shown, UnjudgeableError
from evalhouse.enrich.judges.store import HAS_EXPIRED, Request
from evalhouse.grading import Task

Subject = tuple[str, str]
"""A run's id, and that of the run shown after it or else an empty text."""

_TASKS = f"select {TASK_AS_JSON} from tasks where task_id in (select unnest(?::json::varchar[]))"
_JUDGED_FIELDS = {"messages", "tool_arguments", "tool_results", "errors"}


def render(
    db: Connection, question: Question, subjects: Sequence[Subject]
) -> dict[Subject, Request]:
    """Make the request about each subject. One that cannot be judged carries the reason."""
    runs = load_runs(db, [each for pair in subjects for each in pair if each], steps_only=True)
    tasks = _tasks(db, {run.task_id for run in runs.values()})
    shown = {id_: (run, tasks.get(run.task_id) or Task(run.task_id)) for id_, run in runs.items()}
    return {
        subject: _request(question, subject, [shown[id_] for id_ in subject if id_])
        for subject in subjects
    }


def _tasks(db: Connection, task_ids: Collection[str | None]) -> dict[str | None, Task]:
    rows = db.execute(_TASKS, [msgspec.json.encode(list(task_ids)).decode()]).fetchall()
    tasks = (msgspec.json.decode(text, type=Task) for (text,) in rows)
    return {task.task_id: task for task in tasks}


def _request(question: Question, subject: Subject, shown: Shown) -> Request:
    about = question.version, question.criteria, *subject
    try:
        for run, _ in shown:
            if _JUDGED_FIELDS.intersection(run.expired_fields):
                raise UnjudgeableError(HAS_EXPIRED)
            if run.trace_status != "ok":
                raise UnjudgeableError(f"The trace is {run.trace_status}, so it is not judged.")
            if not (run.input or run.final_output or run.messages or run.tool_calls):
                raise UnjudgeableError("The trace records no text.")
        call = question.prompt(shown)
    except UnjudgeableError as obstacle:
        return Request(*about, obstacle=str(obstacle))
    return Request(*about, call, call.span_ids)
