"""Runs the graders saved from OpenAI that need no model."""

import operator
from collections.abc import Callable
from typing import Any

from rapidfuzz.distance import Indel

from evalhouse.core.errors import EvalhouseError
from evalhouse.enrich.graders.findings import shortened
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
    "fuzzy_match": Indel.normalized_similarity,
}


def saved_grader(grader: OwnGrader, redactor: Redactor) -> Callable[[Run, Task], Grade]:
    saved = grader.saved or {}
    if saved["type"] == "python":
        return _python_grader(grader.name, saved["source"], grader.threshold)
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
        score = round(float(_COMPARISONS[how](text, reference)), 9)
        reason = f"Expected {how} '{shortened(reference)}'. Found '{shortened(text)}'."
        return Grade(score >= grader.threshold, score, reason)

    return grade


def _python_grader(name: str, source: str, threshold: float) -> Callable[[Run, Task], Grade]:
    namespace: dict[str, Any] = {"__name__": "saved_grader"}
    try:
        exec(compile(source, name, "exec"), namespace)
        function = namespace["grade"]
    except (Exception, SystemExit) as error:
        raise EvalhouseError(
            f"evalhouse.yml: the `source` of the grader '{name}' must define grade(sample, item), "
            f"but raised {error!r}."
        ) from None

    def grade(run: Run, task: Task) -> Grade:
        score = function(sample_of(run), item_of(task))
        reason = f"Expected a score of at least {threshold:g}. Found {score:g}."
        return Grade(score >= threshold, float(score), reason)

    return grade
