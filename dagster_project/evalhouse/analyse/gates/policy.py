"""Turns the configured gates, and those that hold by default, into rules."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from evalhouse.analyse.gates.evidence import Rule, Scope
from evalhouse.analyse.metrics import (
    QUANTILES,
    SCORE,
    SUCCESS_METRICS,
    Metric,
    direction,
    stored_name,
)
from evalhouse.core.config import Config
from evalhouse.core.config.release import Gate
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.storage.own import Part
from evalhouse.enrich.graders.catalog import RESERVED_NAMES
from evalhouse.enrich.graders.rules import scored_graders

POLICY = "grade.policy"
INSTRUMENTATION = "grade.instrumentation"
ATOMIC_METRICS = (POLICY, INSTRUMENTATION)

_PASS_K = re.compile(r"\.pass([@^])(\d+)$")
_MOST_TRIALS = 1000


def rules_of(
    config: Config,
    metrics: Mapping[str, Metric],
    redact: Callable[[str], str],
    own: Mapping[str, Part] = {},
) -> list[Rule]:
    """The two atomic rules, then the configured ones. A rule that is given twice counts once.

    Args:
        own: The models behind the custom metrics.
    """
    floor = Rule(metric=INSTRUMENTATION, kind="min", threshold=1, better="higher", is_default=True)
    defaults = [replace(floor, metric=POLICY, counts_gaps=True), floor]
    rules = [_with_range(rule, config, metrics) for rule in defaults]
    for gate in config.release.gates:
        for condition in _conditions(gate, redact):
            rule = _with_range(condition, config, metrics, gate.cap)
            if model := own.get(rule.metric):
                rule = _of_model(rule, model, gate.cap)
            unknown = _unknown_metric(rule.metric, config, [*metrics, *own])
            rules.append(replace(rule, mistake=unknown or _misuse(rule, metrics)))
    return list(dict.fromkeys(rules))


def check_rules(rules: Iterable[Rule]) -> None:
    """Refuse gates that cannot be applied. A build only reports them, and still publishes."""
    if mistakes := dict.fromkeys(rule.mistake for rule in rules if rule.mistake):
        raise EvalhouseError(f"evalhouse.yml, release.gates: {' '.join(mistakes)}")


def success_rule(metric: str, config: Config, metrics: Mapping[str, Metric]) -> Rule:
    """What stands in for the gates when none is configured."""
    scope = Scope(each="cohort")
    rule = Rule(
        metric=metric, kind="no_drop", threshold=0, better="higher", scope=scope, is_default=True
    )
    return _with_range(rule, config, metrics)


def measures_success(metric: str) -> bool:
    """Whether a metric can say how well the agent did its work, and not only how safely or fast."""
    return "." in stored_name(metric) and metric not in (*ATOMIC_METRICS, "grade.efficiency")


def quantile_of(metric: str) -> float | None:
    return QUANTILES.get(stored_name(metric), {}).get(metric)


def pass_k_of(metric: str) -> tuple[str, int] | None:
    """The sign and the k of a metric that ends in `pass@k` or `pass^k`."""
    match = _PASS_K.search(metric) if stored_name(metric) in SUCCESS_METRICS else None
    return (match[1], int(match[2][:9])) if match else None


def _conditions(gate: Gate, redact: Callable[[str], str]) -> Iterator[Rule]:
    cohorts = [*gate.cohort.items(), *([("set", gate.set)] if gate.set else [])]
    each = None if gate.each == "none" else gate.each
    scope = Scope(gate.origin, tuple((n, redact(v)) for n, v in sorted(cohorts)), gate.task, each)
    shared: dict[str, Any] = {"metric": gate.metric, "scope": scope, "window": gate.window_in_force}
    if gate.min is not None:
        yield Rule(kind="min", threshold=gate.min, better="higher", **shared)
    if gate.max is not None:
        yield Rule(kind="max", threshold=gate.max, better="lower", **shared)
    if gate.margin is not None:
        # A mean can hide a cohort's regression, so a margin watches the cohorts unless told not to.
        if not (gate.each or gate.cohort or gate.task):
            shared["scope"] = replace(scope, each="cohort")
        yield Rule(
            kind="margin",
            threshold=gate.margin_size,
            is_relative=gate.is_relative,
            is_fixed_suite=bool(gate.fixed_suite) and not scope.is_by_task,
            better=gate.better or direction(gate.metric),
            **shared,
        )


def _with_range(
    rule: Rule, config: Config, metrics: Mapping[str, Metric], cap: float | None = None
) -> Rule:
    metric = metrics.get(stored_name(rule.metric))
    if metric is None:
        return rule
    family, _, name = metric.name.partition(".")
    criterion = config.rubric.get(name) if family in ("human", "judge") else None
    if criterion and not criterion.is_pass_fail:
        return replace(rule, floor=criterion.scale[0], ceiling=criterion.scale[1])
    if metric.bounds and (cap is None or cap <= 1):
        return replace(rule, bounds=metric.bounds, floor=0.0, ceiling=1.0)
    return replace(rule, floor=None if metric.has_negative else 0.0, ceiling=cap)


def _of_model(rule: Rule, model: Part, cap: float | None) -> Rule:
    """The rule with its model's direction. It cannot pass while the model has a problem."""
    if model.problem:  # which can quote a run, and evidence is kept for good
        state = "rests on a table that is not whole" if model.is_built else "is broken"
        rule = replace(rule, distrust=f"{model.path} {state}: `evalhouse build` says how.")
    # A broken model may have lost its direction, and has no values to which one could apply.
    better = rule.better or model.better or (None if model.is_built else "higher")
    if better == "lower" and not model.is_boolean:  # an amount may have stayed below 1 by chance
        rule = replace(rule, ceiling=cap)
    if rule.threshold > 1 and not (model.is_boolean or rule.is_relative):  # it is no rate, then
        rule = replace(rule, bounds=None, ceiling=cap)
    return replace(rule, better=better)


def _unknown_metric(name: str, config: Config, metrics: Iterable[str]) -> str | None:
    """A message if there is no such metric. A built-in or configured one exists without data."""
    known = {*metrics, *_built_in_metrics(config)}
    is_signal = name.startswith("feedback.") and direction(name) is not None
    pass_k = pass_k_of(name)
    if name in known or is_signal or (pass_k and 1 <= pass_k[1] <= _MOST_TRIALS):
        return None
    return f"There is no metric '{name}'. {suggest(name, known)}"


def _misuse(rule: Rule, metrics: Mapping[str, Metric]) -> str | None:
    name, stored, pass_k = rule.metric, stored_name(rule.metric), pass_k_of(rule.metric)
    if rule.better is None:
        return f"The margin on {name} needs `better: higher` or `better: lower`."
    if pass_k and stored in metrics and not metrics[stored].is_pass_fail:
        return f"{name} needs passes and failures, and {stored} has other values."
    if pass_k and rule.scope.origin == "production":
        return f"{name} needs repeated trials, which production runs lack."
    if rule.scope.is_by_task and (quantile_of(name) or (pass_k and rule.is_comparison)):
        return f"{name} cannot be judged task by task. Use {stored}."
    if rule.is_fixed_suite and (quantile_of(name) or pass_k):
        return f"fixed_suite compares means, which {name} is not. Use {stored}."
    is_rate = rule.bounds and (stored in SUCCESS_METRICS or stored in ATOMIC_METRICS)
    if is_rate and rule.threshold > 1 and not rule.is_relative:
        size = rule.threshold
        return f"{name} lies between 0 and 1. For {size:g} in a hundred, write {size / 100:g}."
    return None


def _built_in_metrics(config: Config) -> Iterator[str]:
    yield from (*SUCCESS_METRICS, "outcome.escalated", "outcome.attack_success")
    yield from ("latency_ms", "cost_usd", "input_tokens", "output_tokens")
    yield from ("retry_count", "retried", "looped")
    yield from (name for quantiles in QUANTILES.values() for name in quantiles)
    yield from (f"grade.{n}" for n in (*RESERVED_NAMES, *config.graders))
    yield from (f"grade.{name}{SCORE}" for name in scored_graders(config))
    yield from (f"{family}.{name}" for family in ("human", "judge") for name in config.rubric)
