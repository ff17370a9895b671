"""What `evalhouse diff` prints."""

import shlex
from itertools import groupby
from typing import Any

from evalhouse.analyse.diffs.changes import AlignedPaths, AlignedStep
from evalhouse.analyse.diffs.comparison import Cause, VersionDiff
from evalhouse.analyse.diffs.wording import cause_text, difference_text, step_text
from evalhouse.core.text import one_line
from evalhouse.present.terminal.output import Format, print_rows, say

_UNEXPLAINED = "no new step: a wrong answer, or a path that the baseline also takes"
_SHOWN_CAUSES, _SHOWN_TASKS, _SHOWN_DIFFERENCES = 10, 3, 4
_MOST_SAME_STEPS, _CONTEXT = 20, 5
_CAUSE_COLUMNS = ["cause", "regressed", "of_regressed", "tasks", "task_ids", "example"]
_STEP_COLUMNS = [
    *("change", "is_new", "baseline", "candidate", "difference"),
    *("baseline_run_id", "baseline_span_id", "candidate_run_id", "candidate_span_id"),
]


def print_causes(
    found: VersionDiff, baseline: str, candidate: str, format_: Format, *, has_success: bool
) -> None:
    """Print where two versions part, with the cause of most regressed tasks first."""
    if format_ is not Format.TABLE:
        print_rows(_CAUSE_COLUMNS, _cause_rows(found), format_)
        return
    regressed = f"Regressed: {found.regressed_count:,}. " * bool(
        has_success or found.regressed_count
    )
    say(
        f"{candidate} against {baseline}. Tasks in common: {found.task_count:,}. "
        f"{regressed}On a new path: {found.changed_count:,}."
    )
    if found.task_count and not has_success:
        say("Task success is not measured on both sides, so nothing shows whether it got worse.")
    for cause in found.causes[:_SHOWN_CAUSES]:
        _print_cause(cause, found.regressed_count)
    if len(found.causes) > _SHOWN_CAUSES:
        say(f"\n{len(found.causes) - _SHOWN_CAUSES:,} more causes. --format csv lists them all.")
    if tasks := found.unexplained:
        say(f"\n{len(tasks):,} of {found.regressed_count:,}: {_UNEXPLAINED}")
        say(f"  {', '.join(tasks[:_SHOWN_TASKS])}{_more(len(tasks) - _SHOWN_TASKS)}")
    if found.causes:
        example = found.causes[0].task_ids[0]
        say(f"\nNext: {shlex.join(['evalhouse', 'diff', baseline, candidate, example])}")


def print_paths(paths: AlignedPaths, baseline: str, candidate: str, format_: Format) -> None:
    """Print two paths through one task as a unified diff."""
    if format_ is not Format.TABLE:
        print_rows(_STEP_COLUMNS, [_step_row(paths, line) for line in paths.steps], format_)
        return
    first = paths.divergence
    say(f"First divergence: {cause_text(first)}" if first else "No new difference.")
    say(f"\n- {baseline}: run {paths.baseline_run_id}")
    say(f"+ {candidate}: run {paths.candidate_run_id}\n")
    for is_same, lines in groupby(paths.steps, key=lambda line: line.change == "same"):
        texts = [text for line in lines for text in _unified(line)]
        if is_same and len(texts) > _MOST_SAME_STEPS:
            folded = f"  … {len(texts) - 2 * _CONTEXT:,} equal steps. --format csv lists them."
            texts[_CONTEXT:-_CONTEXT] = [folded]
        say("\n".join(texts))
    say(f"\nNext: {shlex.join(['evalhouse', 'show', paths.candidate_run_id])}")


def _cause_rows(found: VersionDiff) -> list[list[Any]]:
    total = found.regressed_count
    rows: list[list[Any]] = [
        [
            *(cause.words, cause.regressed_count, total, len(cause.task_ids)),
            cause.task_ids,
            "; ".join(cause.examples[0].differences),
        ]
        for cause in found.causes
    ]
    if count := len(found.unexplained):
        rows.append([_UNEXPLAINED, count, total, count, found.unexplained, None])
    return rows


def _print_cause(cause: Cause, regressed_count: int) -> None:
    others = len(cause.task_ids) - cause.regressed_count
    if cause.regressed_count:
        also = f" (and {others:,} that did not regress)" if others else ""
        say(f"\n{cause.regressed_count:,} of {regressed_count:,}: {cause.words}{also}")
    else:
        say(f"\n{others:,} that did not regress: {cause.words}")
    for task in cause.examples:
        say(f"  {task.task_id}" + (f"  worse: {', '.join(task.worse_metrics)}" * task.is_regressed))
        for words in list(dict.fromkeys(task.differences))[:_SHOWN_DIFFERENCES]:
            count = task.differences.count(words)
            say(f"    {words}" + (f" ({count} times)" if count > 1 else ""))
    if more := _more(len(cause.task_ids) - len(cause.examples)):
        say(f" {more}")


def _more(count: int) -> str:
    return f" and {count:,} more" if count > 0 else ""


def _unified(line: AlignedStep) -> list[str]:
    if line.change == "same":
        return [f"  {one_line(step_text(line.candidate))}"]
    note = line.change if line.is_new else "the baseline's own trials also differ here"
    return [
        f"{mark if line.is_new else '~'} {one_line(step_text(step))}  ({note}, span {step.span_id})"
        for mark, step in (("-", line.baseline), ("+", line.candidate))
        if step
    ]


def _step_row(paths: AlignedPaths, line: AlignedStep) -> list[Any]:
    old, new = line.baseline, line.candidate
    return [
        *(line.change, line.is_new, step_text(old) or None, step_text(new) or None),
        difference_text(line) if line.is_new else None,
        *(paths.baseline_run_id, old.span_id if old else None),
        *(paths.candidate_run_id, new.span_id if new else None),
    ]
