"""Drafts what a task should demand, from one run of it."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from evalhouse.core.config import Config
from evalhouse.core.runs import InspectedRun
from evalhouse.readers.contracts import Terms

_POLICY_CRITERION = "policy_compliance"
_MAX_REPEATS = 2


class Draft(NamedTuple):
    """What a new task should demand. `catches_run` says whether its run is known to fail it."""

    contract: Terms
    expected_tools: list[Any] | None = None
    catches_run: bool = False


def known_fault(run: InspectedRun, config: Config) -> str | None:
    """Why the run is no model to follow, if anything says so."""
    if run.trace_status != "ok":
        return "its trace is broken"
    if run.terminal_state == "error":
        return "it ended in an error"
    if failed := _failed_graders(run):
        return f"it failed {failed[0]}"
    if failed := sorted(_failed_criteria(run, config)):
        return f"a reviewer failed it on {failed[0]}"
    if any(outcome.name == "success" and outcome.value == 0 for outcome in run.outcomes):
        return "it did not succeed"
    return None


def like_runs(runs: Sequence[InspectedRun]) -> Draft:
    """Demands the tools that worked, allows those that were tried, and leaves room for steps."""
    calls = [call for run in runs for call in run.tool_calls]
    tried = sorted({call.tool_name for call in calls if call.tool_call_status != "blocked"})
    worked = sorted({call.tool_name for call in calls if call.tool_call_status == "ok"})
    steps = sum(max(sum(s.kind == "model" for s in run.spans), 1) for run in runs) + len(calls)
    contract: Terms = {"allowed_tools": tried, "max_steps": 2 * steps + 2}
    return Draft(contract | {"tool_match": "superset"}, worked) if worked else Draft(contract)


def unlike_run(run: InspectedRun, config: Config, forbidden: Collection[str]) -> Draft:
    """Draft a task from a bad run: forbid the tools that it is blamed for, and copy nothing.

    Args:
        forbidden: What is forbidden already, which a task's own list would replace.
    """
    blamed = _blamed_tools(run, config)
    contract: Terms = {"max_repeats": _MAX_REPEATS}
    if blamed:
        contract["forbidden_tools"] = sorted({*forbidden, *blamed})
    return Draft(contract, catches_run=bool(blamed or _failed_graders(run)))


def _blamed_tools(run: InspectedRun, config: Config) -> set[str]:
    """The tools that broke a rule on tools, or that a reviewer's failure of policy points at."""
    spans = {
        grade.evidence_span_id
        for grade in run.grades
        if grade.verdict == "fail" and grade.grader in ("allowed_tools", "forbidden_tools")
    }
    risky: tuple[str, ...] = ()
    if _POLICY_CRITERION in _failed_criteria(run, config):
        meant = {label.span_id for label in run.labels if label.criterion == _POLICY_CRITERION}
        spans |= meant
        risky = () if any(meant) else config.review.risky_tools
    blamed = {
        call.tool_name
        for call in run.tool_calls
        if any(fnmatchcase(call.tool_name, pattern) for pattern in risky)
    }
    for span_id in spans:
        # Calls without spans of their own share one, which then does not say which is meant.
        names = {call.tool_name for call in run.tool_calls if call.span_id == span_id}
        blamed |= names if len(names) == 1 else set()
    return blamed


def _failed_graders(run: InspectedRun) -> list[str]:
    failed = (grade for grade in run.grades if grade.verdict == "fail")
    return [grade.grader for grade in failed if grade.dimension != "instrumentation"]


def _failed_criteria(run: InspectedRun, config: Config) -> set[str]:
    """The criteria with a label in the lower half of the scale that no adjudicator overruled."""
    settled = {label.criterion for label in run.labels if label.adjudicated}
    return {
        label.criterion
        for label in run.labels
        if label.score is not None
        and label.adjudicated == (label.criterion in settled)
        and label.criterion in config.rubric
        and 2 * label.score < sum(config.rubric[label.criterion].scale)
    }
