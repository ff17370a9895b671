"""The `release` section."""

import math
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta

from evalhouse.core.config.ages import parse_age
from evalhouse.core.config.section import Name, Section

DEFAULT_WINDOW = "7d"


class Gate(Section):
    """What a metric must satisfy. `set`, `cohort` and `task` narrow it, and `each` splits it."""

    metric: Name
    min: float | None = None
    max: float | None = None
    margin: float | str | None = None
    better: Literal["higher", "lower"] | None = None
    cap: float | None = None
    set: Name | None = None
    cohort: dict[str, str] = {}
    task: Name | None = None
    each: Name | None = None
    origin: Literal["suite", "production"] = "suite"
    window: str | None = None
    fixed_suite: bool | None = None

    def __post_init__(self) -> None:
        if self.min is None and self.max is None and self.margin is None:
            raise ValueError(f"the gate on {self.metric} needs a min, a max or a margin")
        if not all(math.isfinite(each or 0) for each in (self.min, self.max, self.cap)):
            raise ValueError("min, max and cap are finite numbers")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing could pass")
        if self.margin is not None and not 0 <= self.margin_size < math.inf:
            raise ValueError("a margin is the drop that matters, such as 0.02 or 10%")
        if self.origin == "production" and (self.task or self.each == "task"):
            raise ValueError("production runs have no tasks")
        if self.fixed_suite and (self.margin is None or self.origin == "production"):
            raise ValueError("fixed_suite is for a margin on the suite")
        if self.window is not None:
            if self.origin != "production":
                raise ValueError("a window is for gates with `origin: production`")
            if parse_age("window", self.window) == timedelta(0):
                raise ValueError("a window of no length holds no runs")

    @property
    def window_in_force(self) -> str | None:
        """How much of the latest data is judged. None for a suite."""
        return (self.window or DEFAULT_WINDOW) if self.origin == "production" else None

    @property
    def is_relative(self) -> bool:
        return str(self.margin).endswith("%")

    @property
    def margin_size(self) -> float:
        """The margin as a number: in the metric's unit, or a share of the baseline's. Else NaN."""
        try:
            size = float(str(self.margin).removesuffix("%"))
        except ValueError:
            return math.nan
        return size / 100 if self.is_relative else size


class Release(Section):
    baseline: str | None = None
    gates: tuple[Gate, ...] = ()
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    settle_hours: Annotated[float, Meta(ge=0, le=24 * 365)] = 1

    @property
    def gates_production(self) -> bool:
        return any(gate.origin == "production" for gate in self.gates)

    @property
    def has_fixed_suite(self) -> bool:
        return any(gate.fixed_suite for gate in self.gates)

    @property
    def directions(self) -> dict[str, Literal["higher", "lower"]]:
        return {gate.metric: gate.better for gate in self.gates if gate.better}

    def settled_before(self) -> datetime:
        """The time after which a production run may still be in flight."""
        return datetime.now(UTC) - timedelta(hours=self.settle_hours)
