"""The values that the run list's filters offer."""

from collections.abc import Collection

from evalhouse.analyse.failures.table import read_failure_modes
from evalhouse.core.runs.steps import DECISIONS
from evalhouse.present.explorer.published import Build
from evalhouse.present.runs.conditions import ANY, DIMENSIONS, STATES

MOST_OFFERED = 200

_COHORTS = f"""
select cohort || '=' || cohort_value as pair
from eval_aggregates
where cohort not in ('all', 'day')
group by pair
order by sum(runs) desc, pair
limit {MOST_OFFERED}
"""
_TOOLS = f"""
select tool_name from tool_calls group by all order by count(*) desc, tool_name limit {MOST_OFFERED}
"""


def facets(build: Build) -> dict[str, Collection[str]]:
    """By the name of the filter. Of many cohorts or tools, the commonest. A mode has its words."""

    def family(name: str, first: list[str]) -> list[str]:
        members = (each.partition(".") for each in build.metrics)
        return list(dict.fromkeys(first + [own for kind, _, own in members if kind == name]))

    def values(query: str) -> list[str]:
        return sorted(value for (value,) in build.db.execute(query).fetchall() if value)

    return {
        "version": build.newest_first,
        "origin": ["suite", "production"],
        "failed": family("grade", [ANY, *DIMENSIONS]),
        "feedback": family("feedback", [ANY, "negative"]),
        "cohort": values(_COHORTS),
        "tool": values(_TOOLS),
        "approval": list(DECISIONS.values()),
        "mode": {each.mode_id: each.description for each in read_failure_modes(build.db)},
        "state": list(STATES),
    }
