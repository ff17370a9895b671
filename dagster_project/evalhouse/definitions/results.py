"""A step's outcome as Dagster's results."""

from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from evalhouse.definitions.lineage import Lineage
from evalhouse.pipeline.outcomes import PAGE, Outcome
from evalhouse.pipeline.steps import OWN_MODELS
from evalhouse.present.report.markdown import VERDICT

Results = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]


def selected_keys(context: dg.AssetExecutionContext) -> set[dg.AssetKey | dg.AssetCheckKey]:
    return {*context.selected_asset_keys, *context.selected_asset_check_keys}


def results_of(
    outcome: Outcome, lineage: Lineage, wanted: Container[dg.AssetKey | dg.AssetCheckKey]
) -> Results:
    """A result for each of the `wanted` assets and checks that the outcome has."""
    made = {lineage.key(name): facts for name, facts in outcome.made.items()}
    if outcome.step == OWN_MODELS:  # Dagster wants them in the order of its own lineage
        made = {s.key: made[s.key] for s in lineage.assets[OWN_MODELS] if s.key in made}
    for key, facts in made.items():
        if key in wanted:
            yield dg.MaterializeResult(asset_key=key, metadata=_metadata(facts))
    for check in outcome.checks:
        if dg.AssetCheckKey(key := lineage.key(check.table), check.name) in wanted:
            severity = dg.AssetCheckSeverity
            yield dg.AssetCheckResult(
                asset_key=key,
                check_name=check.name,
                passed=check.has_passed,
                severity=severity.WARN if check.only_warns else severity.ERROR,
                description=check.text or None,
                metadata=None if check.only_warns else {"failing_rows": check.failing_rows},
            )


def _metadata(facts: Mapping[str, Any]) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for name, value in facts.items():
        if name == PAGE:
            for title, text in value.items():
                metadata[title] = text if title == VERDICT else dg.MetadataValue.md(text)
        elif isinstance(value, Path):
            metadata[name] = dg.MetadataValue.path(value)
        else:
            metadata["dagster/row_count" if name == "rows" else name] = value
    return metadata
