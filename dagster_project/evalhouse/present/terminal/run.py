"""One run as `evalhouse show` prints it: a tree for people, and rows for programs."""

from collections.abc import Callable, Iterator
from typing import Any

from evalhouse.core.runs import InspectedRun
from evalhouse.core.runs.steps import Step, earlier_steps, story
from evalhouse.core.runs.tree import Node, Note, run_tree
from evalhouse.core.runs.values import InspectedSpan
from evalhouse.core.text import number_text, one_line

RUN_COLUMNS = [
    *("run_id", "span_id", "depth", "kind", "name", "by", "status", "score"),
    *("input", "output", "text", "retrieved_doc_ids", "latency_ms", "approval"),
]
_DEEPEST_INDENT = 30
_SPEAKERS = {"user": "User", "assistant": "Assistant", "answer": "Assistant"}


def run_lines(run: InspectedRun, *, full: bool) -> Iterator[str]:
    """The run's facts, its dialogue and its tree. Long texts are shortened unless `full`."""

    def short(text: str) -> str:
        return one_line(text, len(text)) if full else one_line(text)

    yield f"Run {short(run.run_id)}"
    facts = {"task": run.task_id, "version": run.agent_version, "trial": run.trial}
    named = [f"{name} {value}" for name, value in facts.items() if value is not None]
    yield short(", ".join([*named, run.origin, run.terminal_state, *_measures(run)]))
    if run.trace_status != "ok":
        yield f"The trace is {run.trace_status}: {short(run.trace_status_reason or '')}"
    yield ""
    steps = [*earlier_steps(run), *story(run)]
    # In a conversation it matters after which turn a tool ran.
    shows_calls = sum(step.kind == "user" for step in steps) > 1
    turns = [s for s in steps if s.kind in _SPEAKERS or (shows_calls and s.kind == "tool")]
    for step in turns[:-1] if turns and turns[-1].kind == "answer" else turns:
        if step.kind == "tool":
            yield f"  {short(_heading(step))}"
        else:
            yield f"{_SPEAKERS[step.kind]}: {short(step.text or '')}"
    tree = run_tree(run)
    for node in tree.nodes:
        indent = "│ " * min(node.depth, _DEEPEST_INDENT)
        yield f"{indent[:-2]}{'├ ' * bool(node.depth)}{short(_heading(node.step))}"
        for label, text in _details(node.step, run).items():
            if text:
                yield f"{indent}    {label}: {short(text)}"
        yield from (f"{indent}  * {_note_text(note, short)}" for note in node.notes)
    if run.final_output is not None:
        yield f"Answer: {short(run.final_output)}"
    if tree.notes:
        yield "\nOn the whole run:"
        yield from (f"* {_note_text(note, short)}" for note in tree.notes)


def run_rows(run: InspectedRun) -> list[list[Any]]:
    """`RUN_COLUMNS` for the run, then for each step and each note, in the order of the tree."""
    tree = run_tree(run)
    rows: list[dict[str, Any]] = [
        {
            "kind": "run",
            "name": run.task_id,
            "by": run.agent_version,
            "status": run.terminal_state,
            "input": run.input,
            "output": run.final_output,
            "text": run.error or run.trace_status_reason,
            "latency_ms": run.latency_ms,
        }
    ]
    for node in tree.nodes:
        rows += [_step_row(node), *map(_note_row, node.notes)]
    rows += map(_note_row, tree.notes)
    return [[run.run_id, *map(row.get, RUN_COLUMNS[1:])] for row in rows]


def _heading(step: Step) -> str:
    span = step.span
    name = step.name or (span.model_name if span and step.kind == "model" else None)
    kind = None if step.kind == "other" and name else step.kind
    words = " ".join(filter(None, [kind, name, step.flag and f"[{step.flag}]"]))
    return f"{words} ({', '.join([step.span_id or '', *(_measures(span) if span else ())])})"


def _measures(measured: InspectedSpan | InspectedRun) -> Iterator[str]:
    for template, value in {
        "{} ms": measured.latency_ms,
        "{} tokens in": measured.input_tokens,
        "{} out": measured.output_tokens,
        "${}": measured.cost_usd,
    }.items():
        if value is not None:
            yield template.format(number_text(value))


def _details(step: Step, run: InspectedRun) -> dict[str, str | None]:
    """The step's texts by label, less the question and the answer, which stand around the tree."""
    is_tool = step.kind == "tool"
    is_repeat = step.output == step.error or (not is_tool and step.output == run.final_output)
    return {
        "in": step.input if is_tool or step.input != run.input else None,
        "out": None if is_repeat else step.output,
        "documents": step.documents,
        "error": step.error,
    }


def _note_text(note: Note, short: Callable[[str], str]) -> str:
    score = "no score" if note.score is None else number_text(note.score)
    result = [note.verdict] if note.kind == "grade" else [score, note.verdict]
    heading = f"{note.kind} {note.name}" + (f" ({note.by})" if note.by else "")
    verdict = short(f"{heading}: {', '.join(filter(None, result))}")
    return f"{verdict}. {short(note.text)}" if note.text else verdict


def _step_row(node: Node) -> dict[str, Any]:
    step, span = node.step, node.step.span
    return {column: getattr(step, column, None) for column in RUN_COLUMNS} | {
        "depth": node.depth,
        "by": span and span.model_name,
        "status": step.guardrail_action or step.status,
        "text": step.error,
        "retrieved_doc_ids": span and span.retrieved_doc_ids,
        "latency_ms": span and span.latency_ms,
    }


def _note_row(note: Note) -> dict[str, Any]:
    row = {column: getattr(note, column, None) for column in RUN_COLUMNS}
    return row | {"status": note.verdict}
