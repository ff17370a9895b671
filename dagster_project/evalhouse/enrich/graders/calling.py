"""Calls a user's grader on one run, and reads its result. A worker imports it, so it is light."""

import asyncio
import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import msgspec

from evalhouse.core.data_files import watch_reads
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.imports import allow_imports, load_function
from evalhouse.enrich.graders.findings import Finding
from evalhouse.enrich.graders.templates import item_of, sample_of
from evalhouse.grading import Grade, Run, Task

Grading = Callable[[str, str], Finding]
"""Grades a run, given as JSON with its task. Each grader decodes its own, and changes no other."""

_LONGEST_REASON = 10_000
_decode_run, _decode_task = msgspec.json.Decoder(Run).decode, msgspec.json.Decoder(Task).decode


def load_named(reference: str, root: Path, pass_at: float | None) -> Grading:
    """Import a grader that is named as `module:function`."""
    watch_reads(reference, root)
    return partial(finding_of, load_function(reference, root), pass_at)


def load_saved(name: str, source: str, root: Path, threshold: float) -> Grading:
    """Run the `source` of a Python grader that was saved from OpenAI."""
    namespace: dict[str, Any] = {"__name__": "saved_grader"}
    allow_imports(source.encode(), root)
    watch_reads(source, root)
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

    return partial(finding_of, grade, None)


def finding_of(function: Callable[..., Any], pass_at: float | None, run: str, task: str) -> Finding:
    """Grade one run. An error or a `sys.exit` in the grader is an error for that run alone."""
    try:
        result = function(_decode_run(run), _decode_task(task))
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
        return _as_finding(_as_grade(result, pass_at))
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        return Finding("error", f"The grader raised {error!a:.500}.")


def _as_finding(grade: Grade) -> Finding:
    passed, score, reason, span_id = grade
    if passed not in (True, False, None):
        return Finding("error", f"The grader's `passed` is {passed!a:.100}, not a boolean.")
    if score is not None and not (isinstance(score, Real) and math.isfinite(score)):
        return Finding("error", f"The grader's `score` is {score!a:.100}, not a number.")
    return Finding(
        "abstain" if passed is None else "pass" if passed else "fail",
        _storable(reason),
        None if score is None else float(score),
        _storable(span_id),
    )


def _as_grade(result: Any, pass_at: float | None) -> Grade:
    """Read any of the shapes that a grader may return as a `Grade`."""
    if isinstance(result, tuple):
        return Grade(*result)
    if isinstance(result, Mapping):
        return Grade(**result)
    if hasattr(result, "passed"):
        return Grade(*(getattr(result, field, None) for field in Grade._fields))
    if isinstance(result, Real) and not isinstance(result, bool) and pass_at is not None:
        return Grade(float(result) >= pass_at, float(result))
    return Grade(result)


def _storable(text: object) -> str | None:
    return None if text is None else str(text)[:_LONGEST_REASON].encode(errors="replace").decode()
