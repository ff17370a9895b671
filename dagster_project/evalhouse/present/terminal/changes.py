"""`Changes` as text for a terminal, and as Markdown for a job's summary."""

import re
from collections.abc import Iterator

from evalhouse.analyse.diffs.flips import MOST_ANSWERED, Flip, Moved
from evalhouse.core.text import (
    counted,
    first_few,
    markdown_table,
    markdown_text,
    one_line,
    printable,
)
from evalhouse.present.changes import Changes, flip_text, named

_ANSWERED_IN_A_TERMINAL, _CAUSES_SHOWN, _TASKS_NAMED = 5, 5, 5
_ANSWER_LENGTH = 300


def as_text(changes: Changes, *, with_steps: bool) -> list[str]:
    """Paragraphs. No line starts with a run's own words, which a CI runner might obey."""
    parts = []
    if lines := changes.prompt_lines:
        marked = (f"  {line[0].strip() or '|'} {one_line(line[1:], 400)}" for line in lines)
        parts.append("\n".join(["System prompt:", *marked]))
    parts.append("\n".join(changes.setup_sentences))
    for title, group in _groups(changes):
        shown, rest = group.first[:_ANSWERED_IN_A_TERMINAL], named(group, _ANSWERED_IN_A_TERMINAL)
        lines = [f"{title}, with the trials that passed:"]
        for flip in shown:
            lines.append(f"  * {flip_text(flip)}")
            lines += [f"    - {_answer(flip.old_answer)}", f"    + {_answer(flip.new_answer)}"]
        parts.append("\n".join([*lines, *([f"  Also: {rest}."] if rest else [])]))
    parts.append(changes.noise_sentence or "")
    if with_steps and (steps := list(_step_lines(changes))):
        parts.append("\n".join(["Steps that changed:", *(f"  * {line}" for line in steps)]))
    return list(filter(None, parts))


def as_markdown(changes: Changes) -> list[str]:
    """Blocks."""
    parts = []
    if lines := changes.prompt_lines:
        diff = printable("\n".join(line[:400] for line in lines))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
        parts += ["### System prompt", f"{fence}diff\n{diff}\n{fence}"]
    parts += map(markdown_text, changes.setup_sentences)
    for title, group in _groups(changes):
        columns = ["task", "passed before", "passed now", "answer before", "answer now"]
        table = markdown_table(columns, map(_cells, group.first[:MOST_ANSWERED]))
        parts += [f"### {title}", "\n".join(table)]
        if rest := named(group, MOST_ANSWERED):
            parts.append(markdown_text(f"Also: {rest}."))
    if noise := changes.noise_sentence:
        parts.append(markdown_text(noise))
    if steps := [f"- {markdown_text(line.replace('`', ''))}" for line in _step_lines(changes)]:
        parts += ["### Steps that changed", "\n".join(steps)]
    return parts


def _groups(changes: Changes) -> Iterator[tuple[str, Moved]]:
    for word, group in (("worse", changes.flips.worse), ("better", changes.flips.better)):
        if group.count:
            yield f"{counted(group.count, 'task')} got {word}", group


def _step_lines(changes: Changes) -> Iterator[str]:
    causes = changes.steps.causes if changes.steps else []
    for cause in causes[:_CAUSES_SHOWN]:
        tasks = counted(len(cause.task_ids), "task")
        names = first_few(cause.task_ids, _TASKS_NAMED)
        yield one_line(f"{cause.words}: {tasks}, {cause.regressed_count:,} worse ({names})", 400)
    if rest := causes[_CAUSES_SHOWN:]:
        yield f"{len(rest):,} more. `evalhouse diff` lists them."


def _cells(flip: Flip) -> Iterator[str]:
    answers = map(_answer, (flip.old_answer, flip.new_answer))
    return map(markdown_text, (flip.task_id, str(flip.before), str(flip.after), *answers))


def _answer(text: str | None) -> str:
    return one_line(text or "", _ANSWER_LENGTH) or "(no answer)"
