"""Runs the graders saved from OpenAI that compare texts."""

import operator
from collections.abc import Callable

from evalhouse.enrich.graders.findings import shortened
from evalhouse.enrich.graders.hidden.shapes import similarity_range
from evalhouse.enrich.graders.hidden.values import aligned, as_words, hides, kind_holding
from evalhouse.enrich.graders.rules import OwnGrader
from evalhouse.enrich.graders.templates import item_of, render, sample_of
from evalhouse.grading import Grade, Run, Task
from evalhouse.ingest.redaction.redactor import Redactor

_COMPARISONS: dict[str, Callable[[str, str], float]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "neq": operator.ne,
    "like": operator.contains,
    "ilike": lambda text, part: part.casefold() in text.casefold(),
}


def saved_grader(grader: OwnGrader, redactor: Redactor) -> Callable[[Run, Task], Grade]:
    saved = grader.saved or {}
    how = saved["operation" if saved["type"] == "string_check" else "evaluation_metric"]
    # The run and the task are redacted, so the file's own text must be too.
    templates = redactor.text(saved["input"]), redactor.text(saved["reference"])

    def grade(run: Run, task: Task) -> Grade:
        if run.final_output is None and run.input is None and not run.tool_calls:
            return Grade(None, reason="The trace records no text.")
        item, sample = item_of(task), sample_of(run)
        try:
            text, reference = (render(template, item, sample) for template in templates)
        except KeyError as missing:
            if not missing.args[0].startswith("sample"):
                raise
            return Grade(False, reason=f"Expected {missing.args[0]}. Found none.")
        score, greatest = _scores(how, *aligned(text, reference, redactor, is_loose=how == "ilike"))
        if score < grader.threshold <= greatest:
            return Grade(None, reason=hides("a value on which this comparison depends"))
        reason = f"Expected {how} '{shortened(reference)}'. Found '{shortened(text)}'."
        return Grade(score >= grader.threshold, score, reason)

    return grade


def _scores(how: str, text: str, reference: str) -> tuple[float, float]:
    """The least and the greatest score, which differ only where redaction hides a value."""
    if how == "fuzzy_match":
        return similarity_range(text, reference)
    score = float(_COMPARISONS[how](as_words(text), as_words(reference)))
    return score, 1.0 if how.endswith("like") and kind_holding(reference, text) else score
