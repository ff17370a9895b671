"""Metrics as a reader meets them: by a plain name, in their own unit, the important ones first."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from evalhouse.analyse.metrics import SCORE, Metric, stored_name
from evalhouse.core.text import number_text

HEADLINES = {
    "outcome.success": "Success rate",
    "outcome.utility": "Utility",
    "outcome.reward": "Reward",
    "outcome.completed": "Completion rate",
    "grade.task": "Task pass rate",
    "outcome.attack_success": "Attack success rate",
    "grade.policy": "Policy pass rate",
    "cost_usd": "Cost per run",
    "latency_ms.p95": "Latency, 95th percentile",
    "feedback.negative": "Negative feedback",
    "grade.efficiency": "Efficiency pass rate",
    "grade.instrumentation": "Intact traces",
}
"""What a release is usually judged by, in the order of their weight."""

_NAMES = HEADLINES | {
    "latency_ms": "Latency, mean",
    "latency_ms.p50": "Latency, median",
    "retry_count": "Retries per run",
    "retried": "Runs with a retry",
    "looped": "Runs that loop",
}
_FAMILIES = {
    "grade": "Grader",
    "judge": "Judge",
    "human": "Label",
    "agreement": "Judge agrees",
    "feedback": "Feedback",
    "outcome": "Outcome",
    "custom": "Custom",
}
_TRIALS = re.compile(r"\.pass([@^])(\d+)$")


@dataclass(frozen=True)
class Measure:
    name: str
    is_rate: bool

    @property
    def label(self) -> str:
        return _label(self.name)

    def level(self, value: float | None) -> str:
        return "n/a" if value is None else self._amount(value, signed=False)

    def change(self, value: float) -> str:
        return self._amount(value, signed=True)

    def _amount(self, value: float, *, signed: bool) -> str:
        if self.is_rate:
            text = hundredths(value, signed=signed)
            return f"{text} pts" if signed else f"{text}%"
        if self.name == "cost_usd":
            return re.sub(r"(?=\d)", "$", number_text(value, signed=signed), count=1)
        if stored_name(self.name) != "latency_ms":
            return number_text(value, signed=signed)
        amount, unit = (value / 1000, "s") if abs(value) >= 1000 else (value, "ms")
        return f"{number_text(amount, signed=signed)} {unit}"


class Measures:
    """The metrics of one warehouse. Those that are gated come first."""

    def __init__(self, metrics: Mapping[str, Metric], gated: Iterable[str]) -> None:
        self._metrics = metrics
        self._ranks = {name: n for n, name in enumerate(dict.fromkeys([*gated, *HEADLINES]))}

    def __getitem__(self, name: str) -> Measure:
        metric = self._metrics.get(stored_name(name))
        return Measure(name, is_rate=bool(metric and metric.bounds))

    @property
    def leading(self) -> list[str]:
        return list(self._ranks)

    def is_lower_better(self, name: str) -> bool:
        return self._metrics.get(stored_name(name), Metric(name)).direction == "lower"

    def rank(self, name: str) -> tuple[int, str]:
        return self._ranks.get(name, len(self._ranks)), name


def hundredths(share: float, *, signed: bool = False) -> str:
    """To one decimal, or to as many as it takes to tell a rare event from none."""
    amount = round(share * 100, 7)
    decimals = next((n for n in range(1, 7) if round(amount, n) not in {0.0, 100.0} - {amount}), 7)
    text = f"{amount:{'+' if signed else ''}.{decimals}f}".rstrip("0").rstrip(".")
    return text if amount else "0"


def _label(name: str) -> str:
    if name in _NAMES:
        return _NAMES[name]
    if (trials := _TRIALS.search(name)) and stored_name(name) != name:
        which = "any" if trials[1] == "@" else "all"
        return f"{_label(stored_name(name))}, {which} of {trials[2]} trials"
    if name.startswith("grade.") and name.endswith(SCORE):
        return f"{_label(name.removesuffix(SCORE))}, score"
    family, _, own = name.partition(".")
    words = f"{_FAMILIES[family]}: {own}" if family in _FAMILIES else name.capitalize()
    return words.replace("_", " ")
