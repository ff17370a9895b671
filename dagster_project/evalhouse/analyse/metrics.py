"""What is known of each metric: its direction, its bounds and who scored it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.own import own_metrics

if TYPE_CHECKING:  # `compare` needs no NumPy for a stored pair
    from evalhouse.core.arrays import Bounds

Direction = Literal["higher", "lower"]

QUANTILES = {"latency_ms": {"latency_ms.p50": 0.5, "latency_ms.p95": 0.95}}
SUCCESS_METRICS = frozenset(
    {"grade.task", "outcome.success", "outcome.completed", "outcome.reward", "outcome.utility"}
)
SCORE = ".score"
"""Ends the name of the metric that holds a grader's score, beside its pass rate."""

_HIGHER = SUCCESS_METRICS | {
    "feedback.thanks",
    "feedback.rating",
    "feedback.thumbs",
    "feedback.thumbs_up",
}
_HIGHER_FAMILIES = ("grade.", "human.", "judge.", "agreement.")
_LOWER = frozenset(
    {
        *("latency_ms", "cost_usd", "input_tokens", "output_tokens"),
        *("retry_count", "retried", "looped"),
        *("outcome.escalated", "outcome.attack_success"),
        *("feedback.negative", "feedback.thumbs_down", "feedback.complaint", "feedback.correction"),
        *("feedback.escalation", "feedback.reformulation", "feedback.abandonment"),
    }
)
DIRECTED_OUTCOMES = frozenset(name for name in _HIGHER | _LOWER if name.startswith("outcome."))
_DERIVED_SUFFIX = re.compile(r"\.(p50|p95|pass[@^]\d+)$")
_QUANTITY = re.compile(r"(^|[._])(ms|seconds|latency|duration|usd|cost|tokens|count)$")

CATALOG = "metric_catalog"
"""The table of these facts. A build drops it before it changes a value, so it is never stale."""

_FACTS = """
with scorers as (
    select
        metric,
        scorer_version,
        bool_and(value between 0 and 1) as is_rate,
        bool_and(value in (0, 1)) as is_pass_fail,
        bool_or(value < 0) as has_negative
    from run_metrics
    where value is null or isfinite(value)
    group by metric, scorer_version
)

select
    metric,
    coalesce(bool_and(is_rate), true),
    coalesce(bool_and(is_pass_fail), true),
    coalesce(bool_or(has_negative), false),
    list(scorer_version order by preference nulls last, scorer_version desc)
from scorers
left join judge_versions
    on metric = 'judge.' || criterion and scorer_version = judge_version
group by metric
order by metric
"""


@dataclass(frozen=True)
class Metric:
    """A metric's facts. They come from all stored values, so every comparison treats it alike."""

    name: str
    bounds: "Bounds | None" = None
    is_pass_fail: bool = False
    has_negative: bool = False
    scorer_versions: tuple[str, ...] = ()
    """For a judge's metric, the most preferred comes first."""
    stated_direction: Direction | None = None

    @property
    def direction(self) -> Direction | None:
        return self.stated_direction or direction(self.name)

    @property
    def is_judged(self) -> bool:
        return self.name.startswith("judge.")

    @property
    def repeats_a_verdict(self) -> bool:
        """Whether this is the score of a grader that gives no other than 1 and 0."""
        return self.is_pass_fail and self.name.startswith("grade.") and self.name.endswith(SCORE)

    @property
    def scorer_labels(self) -> tuple[str, ...]:
        """The scorers that get rows: each judge version, or all others pooled under no name."""
        return self.scorer_versions if self.is_judged or len(self.scorer_versions) == 1 else ("",)

    @property
    def is_failed_by_crash(self) -> bool:
        return self.name in SUCCESS_METRICS and not self.has_negative

    @property
    def has_pass_chances(self) -> bool:
        return self.name in SUCCESS_METRICS and self.is_pass_fail


def catalog(db: Connection, directions: Mapping[str, Direction] = {}) -> dict[str, Metric]:
    """Every stored metric, by name. `directions` are those that gates state."""
    metrics, own = {}, own_metrics(db)
    stored = f"select * exclude (direction) from {CATALOG} order by metric"
    facts = db.execute(stored if has_table(db, CATALOG) else _FACTS).fetchall()
    for name, is_rate, is_pass_fail, has_negative, scorers in facts:
        # A cost of a few cents lies between 0 and 1 by chance, not by nature.
        is_bounded = is_rate and (name.startswith("grade.") or not _QUANTITY.search(name))
        bounds = (0.0, 1.0) if is_bounded else None
        stated = directions.get(name) or (own[name].better if name in own else None)
        metrics[name] = Metric(
            name, bounds, is_bounded and is_pass_fail, has_negative, tuple(scorers), stated
        )
    return metrics


def direction(name: str) -> Direction | None:
    """Which way is better, or None when only the user can say."""
    stored = stored_name(name)
    if stored in _LOWER:
        return "lower"
    return "higher" if stored in _HIGHER or stored.startswith(_HIGHER_FAMILIES) else None


def stored_name(name: str) -> str:
    """The metric of `run_metrics` behind a name such as `latency_ms.p95` or `grade.task.pass^2`."""
    stem = _DERIVED_SUFFIX.sub("", name)
    return stem if stem in QUANTILES or stem in SUCCESS_METRICS else name
