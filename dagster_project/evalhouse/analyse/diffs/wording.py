"""Steps and their differences in words. A name stands in backticks; nothing else is markup."""

from collections.abc import Collection, Sequence

from evalhouse.analyse.diffs.changes import AlignedStep, changed_arguments
from evalhouse.analyse.diffs.paths import PathStep
from evalhouse.analyse.diffs.variation import arguments_of
from evalhouse.core.runs.steps import DECISIONS
from evalhouse.core.text import one_line

_ONE_SIDED = {
    "added": "added",
    "removed": "left out",
    "moved": "at another point",
    "early": "before the user's reply",
    "repeated": "repeated",
    "retried": "fails and is retried",
}


def step_text(step: PathStep | None) -> str:
    """The whole step, for one side of an aligned line."""
    if step is None:
        return ""
    words = [
        "" if step.kind == "tool" else step.kind,
        step.name,
        step.detail,
        "" if _status(step) == "ok" else f"[{_status(step)}]",
    ]
    return " ".join(filter(None, words))


def cause_text(line: AlignedStep) -> str:
    """The difference without its values, so that the tasks which share it share these words."""
    old, new = line.baseline, line.candidate
    if old is None or new is None:
        step = old or new
        assert step, "a line has a step on at least one side"
        return f"{_subject(step)} {_ONE_SIDED[line.change]}"
    if line.change == "replaced" or new.kind == "end":
        return f"{_subject(new)} in place of {_subject(old)}"
    if line.arguments:
        return f"{_subject(new)} with another {', '.join(f'`{each}`' for each in line.arguments)}"
    if new.kind == "guardrail" and old.detail != new.detail:
        return f"{_subject(new)} decides `{new.detail}` in place of `{old.detail}`"
    if old.status != new.status:
        return f"{_subject(new)} ends `{_status(new)}` in place of `{_status(old)}`"
    others = {"retrieval": "other documents retrieved", "retries": "another number of retries"}
    return others.get(new.kind, f"{_subject(new)} with other arguments")


def difference_text(line: AlignedStep) -> str:
    """The cause, with this task's own values."""
    old, new, cause = line.baseline, line.candidate, cause_text(line)
    if old and new and _has_other_values(line):
        return f"{cause}: {_values(new, line.arguments)} in place of {_values(old, line.arguments)}"
    return _quoting(cause, quoted.detail) if (quoted := _quoted_step(line)) else cause


def worded_alike(
    line: AlignedStep,
    old_details: Sequence[str | None],
    new_details: Sequence[str | None],
    free_arguments: Collection[tuple[str, str]],
) -> tuple[list[str], list[str]]:
    """The cause and the difference in each of some tasks whose steps have these details."""
    old, new = line.baseline, line.candidate
    if old and new and _has_other_values(line):
        lines = []
        for old_detail, new_detail in zip(old_details, new_details, strict=True):
            old, new = old._replace(detail=old_detail), new._replace(detail=new_detail)
            arguments = changed_arguments(old, new, free_arguments)
            lines.append(line._replace(baseline=old, candidate=new, arguments=arguments))
        return list(map(cause_text, lines)), list(map(difference_text, lines))
    causes = [cause_text(line)] * len(new_details)
    details = new_details if new else old_details
    return causes, list(map(_quoting, causes, details)) if _quoted_step(line) else causes


def _has_other_values(line: AlignedStep) -> bool:
    old, new = line.baseline, line.candidate
    return bool(
        line.change == "changed"
        and (old and new and old.detail != new.detail and new.kind not in ("end", "guardrail"))
    )


def _quoted_step(line: AlignedStep) -> PathStep | None:
    step = line.candidate or line.baseline
    return step if step and step.kind != "end" and line.change != "changed" else None


def _quoting(cause: str, detail: str | None) -> str:
    values = one_line(detail or "")
    return f"{cause}: {values}" if values else cause


def _status(step: PathStep) -> str:
    return DECISIONS.get(step.status, step.status) if step.kind == "approval" else step.status


def _subject(step: PathStep) -> str:
    match step.kind:
        case "tool":
            return f"`{step.name}`"
        case "end":
            return f"terminal state `{step.name}`" + (f" ({step.detail})" if step.detail else "")
        case "user":
            return "the user's reply"
        case "model":
            return "failed model call"
        case "handoff" if step.name:
            return f"handoff to `{step.name}`"
        case _:
            return f"{step.kind} `{step.name}`" if step.name else step.kind


def _values(step: PathStep, names: tuple[str, ...]) -> str:
    if not names:
        return one_line(step.detail or "nothing")
    arguments = arguments_of(step) or {}
    return one_line(", ".join(bytes(arguments.get(name, b"nothing")).decode() for name in names))
