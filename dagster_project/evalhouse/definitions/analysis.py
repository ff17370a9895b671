"""Statistics over the joined records."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.analyse.deltas.update import update_analysis
from evalhouse.core.storage.connections import open_working
from evalhouse.core.versions import default_pairs
from evalhouse.definitions.report import shown
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.present.report.markdown import of_deltas

RECORDS = ["eval_records", "run_metrics", "run_cohorts", "judge_versions"]
_TABLES = {
    "eval_aggregates": "One row per version, cohort and metric, with its interval.",
    "paired_deltas": "One row per pair of versions, cohort and metric: candidate minus baseline.",
}


@dg.multi_asset(
    specs=[
        dg.AssetSpec(name, description=description, deps=RECORDS, kinds={"python", "duckdb"})
        for name, description in _TABLES.items()
    ],
    group_name="analysis",
)
def statistics(workspace: WorkspaceParam) -> Iterator[dg.MaterializeResult[None]]:
    """One step, since reading the runs is half of the work for either table."""
    release = workspace.config.release
    with open_working(workspace) as db:
        done = update_analysis(db, default_pairs(db, release.baseline), release)
        pages = {"paired_deltas": shown(lambda: of_deltas(db, workspace))}
    for name, work in done.items():
        slices = {"slices_computed": work.slices_computed, "slices_kept": work.slices_kept}
        metadata = {"dagster/row_count": work.rows, **slices, **pages.get(name, {})}
        yield dg.MaterializeResult(asset_key=name, metadata=metadata)
