"""`evalhouse show`"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.core.text import number_text
from evalhouse.present.terminal.output import Format, print_rows, say, warn

if TYPE_CHECKING:
    from evalhouse.core.runs.tree import Note, RunTree
    from evalhouse.core.runs.values import InspectedRun, RunSummary, Span

_DEEPEST_INDENT = 30
_SPEAKERS = ("user", "assistant")
_COLUMNS = [
    *("run_id", "span_id", "depth", "kind", "name", "by", "status", "score"),
    *("input", "output", "text", "retrieved_doc_ids", "latency_ms"),
]


def show(
    run: Annotated[str, typer.Argument(help="A run's id, or the start of only one id.")],
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long texts.")] = False,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show one run's steps as a tree, with grades, labels, judgments and feedback at their spans.

    Example: evalhouse show v3-billing-004-t0
    """
    from evalhouse.core.runs import load_run
    from evalhouse.core.runs.tree import run_tree
    from evalhouse.core.storage.connections import open_published
    from evalhouse.core.storage.steps import UNPUBLISHED_STEPS
    from evalhouse.core.text import one_line

    with open_published(open_workspace(folder, read_only=True)) as db:
        found = load_run(db, run)
    tree = run_tree(found)
    if not found.has_steps:
        warn(f"This run's steps are not shown. They are {UNPUBLISHED_STEPS}.")
    if format_ is Format.TABLE:
        lines = _lines(found, tree, (lambda text: one_line(text, len(text))) if full else one_line)
        say("\n".join(lines))
    else:
        rows = ({"run_id": found.summary.run_id} | row for row in _rows(found.summary, tree))
        print_rows(_COLUMNS, ([row.get(column) for column in _COLUMNS] for row in rows), format_)


def _lines(run: "InspectedRun", tree: "RunTree", short: Callable[[str], str]) -> Iterator[str]:
    summary = run.summary
    yield f"Run {short(summary.run_id)}"
    facts = {"task": summary.task_id, "version": summary.agent_version, "trial": summary.trial}
    named = [f"{name} {value}" for name, value in facts.items() if value is not None]
    yield short(", ".join([*named, summary.origin, summary.terminal_state, *_measures(summary)]))
    if summary.trace_status != "ok":
        yield f"The trace is {summary.trace_status}: {short(summary.trace_status_reason or '')}"
    yield ""
    yield from (f"{role.title()}: {short(text)}" for role, text in _dialogue(run))
    for node in tree.nodes:
        indent = "│ " * min(node.depth, _DEEPEST_INDENT)
        yield f"{indent[:-2]}{'├ ' * bool(node.depth)}{short(_heading(node.span))}"
        for label, text in _details(node.span, summary).items():
            if text:
                yield f"{indent}    {label}: {short(text)}"
        yield from (f"{indent}  * {_note_text(note, short)}" for note in node.notes)
    if summary.final_output is not None:
        yield f"Answer: {short(summary.final_output)}"
    if tree.notes:
        yield "\nOn the whole run:"
        yield from (f"* {_note_text(note, short)}" for note in tree.notes)


def _dialogue(run: "InspectedRun") -> list[tuple[str, str]]:
    """What the user and the agent said before the answer."""
    turns = [(m.role, m.content) for m in run.messages if m.content and m.role in _SPEAKERS]
    if turns[-1:] == [("assistant", run.summary.final_output)]:
        turns.pop()
    return turns or ([("user", run.summary.input)] if run.summary.input else [])


def _heading(span: "Span") -> str:
    name = span.name or (span.model_name if span.kind == "model" else None)
    verdict = span.guardrail_action or (None if span.status == "ok" else span.status)
    words = [None if span.kind == "other" and name else span.kind, name, verdict and f"[{verdict}]"]
    return f"{' '.join(filter(None, words))} ({', '.join([span.span_id, *_measures(span)])})"


def _measures(step: "Span | RunSummary") -> Iterator[str]:
    for template, value in {
        "{} ms": step.latency_ms,
        "{} tokens in": step.input_tokens,
        "{} out": step.output_tokens,
        "${}": step.cost_usd,
    }.items():
        if value is not None:
            yield template.format(number_text(value))


def _details(span: "Span", summary: "RunSummary") -> dict[str, str | None]:
    """The question and the answer stand once, around the tree."""
    is_tool = span.kind == "tool"
    return {
        "in": span.input if is_tool or span.input != summary.input else None,
        "out": span.output if is_tool or span.output != summary.final_output else None,
        "documents": ", ".join(span.retrieved_doc_ids or ()),
        "error": span.error if span.error != span.output else None,
    }


def _note_text(note: "Note", short: Callable[[str], str]) -> str:
    score = "no score" if note.score is None else number_text(note.score)
    result = [note.verdict] if note.kind == "grade" else [score, note.verdict]
    heading = f"{note.kind} {note.name}" + (f" ({note.by})" if note.by else "")
    verdict = short(f"{heading}: {', '.join(filter(None, result))}")
    return f"{verdict}. {short(note.text)}" if note.text else verdict


def _rows(summary: "RunSummary", tree: "RunTree") -> Iterator[dict[str, Any]]:
    """A row for the run, then for each step and each note, in the order of the tree."""
    yield {
        "kind": "run",
        "name": summary.task_id,
        "by": summary.agent_version,
        "status": summary.terminal_state,
        "input": summary.input,
        "output": summary.final_output,
        "text": summary.error or summary.trace_status_reason,
        "latency_ms": summary.latency_ms,
    }
    for node in tree.nodes:
        span = node.span
        yield {column: getattr(span, column, None) for column in _COLUMNS[1:]} | {
            "depth": node.depth,
            "by": span.model_name,
            "status": span.guardrail_action or span.status,
            "text": span.error,
        }
        yield from map(_note_row, node.notes)
    yield from map(_note_row, tree.notes)


def _note_row(note: "Note") -> dict[str, Any]:
    row = {column: getattr(note, column, None) for column in _COLUMNS[1:]}
    return row | {"status": note.verdict}
