"""The words for rules and numbers, chosen for a reader who is no statistician."""

from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.scorecard import Missing, Row
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.core.text import counted, number_text


def rule_text(rule: Rule) -> str:
    if rule.kind == "no_drop":
        return f"{rule.metric} does not clearly drop"
    if rule.kind == "margin":
        return f"{rule.metric} within {margin_text(rule)}"
    limit = f"{rule.threshold * 100:g}%" if rule.bounds else f"{rule.threshold:g}"
    return f"{rule.metric} at {'least' if rule.kind == 'min' else 'most'} {limit}"


def gate_text(row: Row) -> str:
    """The rule and where it was applied."""
    scope = row.rule.scope
    places = [f"{name}={value}" for name, value in scope.cohorts]
    places += [f"task {scope.task}"] if scope.task else []
    places += ["production"] if scope.origin == "production" else []
    places += [] if row.part == ALL else [part_text(row.part)]
    return ", ".join([rule_text(row.rule), *places])


def margin_text(rule: Rule) -> str:
    return f"{rule.threshold * 100:g}%" if rule.is_relative else change_text(rule, rule.threshold)


def level_text(rule: Rule, value: float) -> str:
    """With more digits where three would hide on which side of the limit the value is."""
    scale, unit = (100, "%") if rule.bounds else (1, "")
    text = number_text(value * scale)
    if not rule.is_comparison and text == number_text(rule.threshold * scale):
        text = f"{value * scale:.7g}"
    return text + unit


def change_text(rule: Rule, change: float, *, signed: bool = False) -> str:
    if not rule.bounds:
        return number_text(change, signed=signed)
    points = number_text(round(change * 100, 2) or 0, signed=signed)
    return f"{points} point{'' if points.lstrip('+-') == '1' else 's'}"


def comparison_text(row: Row) -> str:
    """Such as `80% → 90% on 300 tasks: +10 points (+7.3 to +12.7).`"""
    rule = row.rule
    before, after = (
        level_text(rule, level or 0) for level in (row.baseline_mean, row.candidate_mean)
    )
    change = change_text(rule, row.delta or 0, signed=True)
    ends = [
        number_text((round(end * 100, 1) or 0) if rule.bounds else end, signed=True)
        for end in (row.ci_low, row.ci_high)
        if end is not None
    ]
    interval = f" ({' to '.join(ends)})" if ends else ""
    return f"{before} → {after} on {size_text(rule, row.tasks)}: {change}{interval}."


def size_text(rule: Rule, count: int) -> str:
    return counted(count, "task" if rule.scope.origin == "suite" else "run")


def missing_text(missing: Missing) -> str:
    """A sentence, or nothing if all is there."""
    counts = [
        (missing.skipped_tasks, "task", "not run"),
        (missing.ungraded_runs, "trial", "absent or without a value"),
        (missing.baseline_gaps, "baseline trial", "absent or without a value"),
        (missing.crashed_runs, "run", "crashed"),
        (missing.unpaired_tasks, "task", "on one side only, left out"),
    ]
    parts = [f"{counted(count, noun)} {state}" for count, noun, state in counts if count]
    return f"{'; '.join(parts)}." if parts else ""


def sentences(*parts: str | None) -> str:
    return " ".join(part for part in parts if part)


def part_text(part: Cohort) -> str:
    return " ".join(part) if part[0] in ("each", "task") else "=".join(part)
