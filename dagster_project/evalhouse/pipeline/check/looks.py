"""What a look reads from the published warehouse, besides what `gate` does."""

from dataclasses import replace

from evalhouse.analyse.gates.baseline import NEXT_VERSION, default_baseline
from evalhouse.analyse.gates.scorecard import Scorecard
from evalhouse.core.storage.connections import open_published
from evalhouse.core.versions import ordered_versions
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.verdict import published_verdict

_ATTEMPT_COST = (
    "select avg(cost_usd) from eval_records where agent_version = ? and origin = 'suite'"
)
_USUAL_TOOLS = """
select distinct tool_name from tool_calls
where run_id in (
    select run_id from eval_records where origin = 'suite' and grade_policy is distinct from 0
)
"""


def usual_tools(workspace: Workspace) -> list[str] | None:
    """The tools that suite runs have called within the policy. None if one round may be enough."""
    if not (workspace.config.release.has_fixed_suite and workspace.published.exists()):
        return None
    with open_published(workspace) as db:
        return [name for (name,) in db.execute(_USUAL_TOOLS).fetchall()]


def verdict_on_todays_code(workspace: Workspace, version: str) -> Scorecard:
    """The verdict on a version that is named after its code.

    An edit that is taken back brings an old name with it. That version must now stand up to the
    newest baseline, and not only to the one of its own day.
    """
    with open_published(workspace) as db:
        order = ordered_versions(db)
        later = order[order.index(version) + 1 :] if version in order else []
        bar = default_baseline(db, workspace, NEXT_VERSION) if later else None
    if bar is None or bar.baseline not in later:
        return published_verdict(workspace, [version])
    card = published_verdict(workspace, [bar.baseline, version])
    why = f"This code was checked before {bar.baseline}, which is now the baseline."
    return replace(card, notes=[why, *card.notes])


def attempt_usd(workspace: Workspace, version: str) -> float | None:
    """The mean cost of the version's attempts. None if they record none."""
    with open_published(workspace) as db:
        cost: float | None = db.execute(_ATTEMPT_COST, [version]).fetchall()[0][0]
    return cost
