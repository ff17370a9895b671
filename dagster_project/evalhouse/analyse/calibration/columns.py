"""What the tables about judges have in common."""

import pyarrow as pa

from evalhouse.analyse.stats.means import wilson
from evalhouse.core.arrays import Bounds
from evalhouse.core.storage.tables import NUMBER, TEXT

PASS_FAIL: Bounds = (0.0, 1.0)

Column = tuple[pa.DataType, str]

JUDGE: dict[str, Column] = {
    "judge_version": (TEXT, "The judge, as in `judge_versions`."),
    "criterion": (TEXT, "What was scored."),
}
COHORT: dict[str, Column] = {
    "cohort": (TEXT, "A cohort of `run_cohorts`, or `agent_version`, or `all`."),
    "cohort_value": (TEXT, "Its value, or `all`."),
}
VERSIONS: dict[str, Column] = {
    "baseline": (TEXT, "The agent version compared against."),
    "candidate": (TEXT, "The newer agent version."),
}
INTERVAL: dict[str, Column] = {
    "ci_low": (NUMBER, "The low end of its 95% interval."),
    "ci_high": (NUMBER, "The high end of its 95% interval."),
}


def with_interval(name: str, description: str) -> dict[str, Column]:
    return {
        name: (NUMBER, description),
        f"{name}_low": (NUMBER, f"The low end of the 95% interval of `{name}`."),
        f"{name}_high": (NUMBER, f"The high end of the 95% interval of `{name}`."),
    }


def estimate(name: str, value: float, ends: Bounds) -> dict[str, float]:
    """The cells of `with_interval`."""
    return {name: value, f"{name}_low": ends[0], f"{name}_high": ends[1]}


def rate(name: str, count: int, total: int) -> dict[str, float]:
    """A share with Wilson's interval. No cells, and so nulls, if there is nothing to count."""
    return estimate(name, count / total, wilson(count, total)) if total else {}
