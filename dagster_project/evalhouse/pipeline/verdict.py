"""The verdict on a version in the published warehouse, for `gate` and `check`."""

from collections.abc import Sequence
from dataclasses import replace

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.analyse.gates.baseline import default_baseline
from evalhouse.analyse.gates.decisions import scorecards
from evalhouse.analyse.gates.policy import check_rules, rules_of
from evalhouse.analyse.gates.scorecard import Scorecard
from evalhouse.analyse.gates.stored import published_scorecard
from evalhouse.analyse.metrics import catalog
from evalhouse.core.storage.connections import open_published
from evalhouse.core.storage.own import own_metrics
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.state import Versions


def published_verdict(workspace: Workspace, versions: Sequence[str]) -> Scorecard:
    """On `[baseline] candidate`: the build's scorecard, or else one that is judged and recorded."""
    *named, candidate = versions
    version = Versions.of(workspace).analysis
    with open_published(workspace) as db:
        check_versions(db, *versions)
        baseline, *why = named or default_baseline(db, workspace, candidate)
        if card := published_scorecard(db, workspace, (baseline, candidate), version):
            check_rules(row.rule for row in card.rows)
        else:
            check_rules(rules_of(workspace.config, catalog(db), str, own_metrics(db)))
            [card] = scorecards(db, workspace, [(baseline, candidate)])
        return replace(card, notes=[*filter(None, why), *card.notes])
