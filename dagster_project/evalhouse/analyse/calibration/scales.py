"""The range of each criterion's scores."""

from collections.abc import Mapping

from evalhouse.core.arrays import Bounds
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.storage.connections import Connection

PASS_FAIL: Bounds = (0.0, 1.0)

_RANGES = """
select criterion, min(score), max(score)
from (
    select criterion, score from llm_judge_results
    union all
    select criterion, score from human_labels
)
where isfinite(score)
group by criterion
"""


def scales(db: Connection, rubric: Mapping[str, Criterion]) -> dict[str, Bounds]:
    """The rubric's scale, else 0 to 1, widened to hold every score that was given."""
    found = {}
    for criterion, lowest, highest in db.execute(_RANGES).fetchall():
        low, high = rubric[criterion].scale if criterion in rubric else PASS_FAIL
        found[criterion] = (float(min(low, lowest)), float(max(high, highest)))
    return found
