"""The forest plots. Only estimates in the same unit share an axis."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evalhouse.present.estimate import Estimate
from evalhouse.present.measures import Measures, hundredths
from evalhouse.present.pages.geometry import Axis, axis_over
from evalhouse.present.pages.rows import capped

MOST_GATED, MOST_LEADING, MOST_OTHERS = 16, 8, 60
_GREATEST_RATIO = 2.0
"""One metric that grew a hundredfold must not squeeze the others into a dot."""

_TITLES = {
    "points": "Rates: change in percentage points",
    "relative": "Amounts: change in percent of the baseline",
    "from zero": "Amounts that were zero in the baseline",
    "rates": "Rates",
    "amounts": "Amounts",
}


@dataclass(frozen=True)
class Panel:
    """Without an axis, its estimates have no unit in common and are only listed."""

    unit: str
    estimates: list[Estimate]
    axis: Axis | None

    @property
    def title(self) -> str:
        return _TITLES[self.unit]

    def tick_text(self, tick: float) -> str:
        return hundredths(tick, signed=self.unit != "rates") + "%" * (self.unit != "points")


@dataclass(frozen=True)
class Forest:
    """One origin's estimates. `leading` has the gates and the headline metrics."""

    origin: str
    leading: list[Panel]
    others: list[Panel]
    left_out: int

    @property
    def other_estimates(self) -> list[Estimate]:
        return [estimate for panel in self.others for estimate in panel.estimates]

    @property
    def period(self) -> str:
        """When the sides ran, for the estimates that no gate judged. A gate's row says its own."""
        found = (e.period for panel in (*self.leading, *self.others) for e in panel.estimates)
        return next(filter(None, found), "")


def forests(
    gated: Sequence[Estimate], estimates: Sequence[Estimate], measures: Measures
) -> list[Forest]:
    covered = {each.key for each in gated}
    overall = [each for each in estimates if not each.cohorts and each.key not in covered]
    found = []
    for origin in ("suite", "production"):
        gates = capped([each for each in gated if each.origin == origin], MOST_GATED)
        rest = [each for each in overall if each.origin == origin]
        leading = [each for each in rest if each.measure.name in measures.leading][:MOST_LEADING]
        minor = sorted((each for each in rest if each not in leading), key=lambda e: not e.word)
        others = capped(minor, MOST_OTHERS)
        if gates or rest:
            first = sorted(gates, key=lambda e: (measures.rank(e.measure.name), bool(e.cohorts)))
            left_out = gates.left_out + others.left_out
            found.append(Forest(origin, panels(first + leading), panels(others.shown), left_out))
    return found


def panels(estimates: Sequence[Estimate]) -> list[Panel]:
    by_unit = defaultdict(list)
    for estimate in estimates:
        by_unit[_unit(estimate)].append(estimate)
    return [Panel(u, by_unit[u], _axis(u, by_unit[u])) for u in _TITLES if u in by_unit]


def _unit(estimate: Estimate) -> str:
    if estimate.before is None:
        return "rates" if estimate.measure.is_rate else "amounts"
    if estimate.measure.is_rate:
        return "points"
    return "relative" if estimate.is_relative else "from zero"


def _axis(unit: str, estimates: Sequence[Estimate]) -> Axis | None:
    if unit == "rates":
        return axis_over([0, 1], intervals=5)
    if unit not in ("points", "relative"):
        return None
    amounts = [
        min(max(each.scaled(amount), -_GREATEST_RATIO), _GREATEST_RATIO)
        for each in estimates
        for amount in (each.value, each.low, each.high, each.margin)
        if amount is not None
    ]
    return axis_over([-0.01, 0.01, *amounts], intervals=6)
