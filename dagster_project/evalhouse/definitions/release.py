"""The verdicts of the gates, and their record."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.analyse.gates.nightly import release_tables
from evalhouse.core.storage.connections import open_working
from evalhouse.core.storage.tables import replace_table
from evalhouse.definitions.analysis import RECORDS
from evalhouse.definitions.report import shown
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.ingest.digests import settle_digests
from evalhouse.present.report.markdown import of_scorecard

_INPUTS = [*RECORDS, "run_grades", "judge_calibration", "rejected_records", "loaded_files"]
_KINDS = {"python", "duckdb"}


@dg.multi_asset(
    specs=[
        dg.AssetSpec("release_scorecard", deps=_INPUTS, kinds=_KINDS),
        dg.AssetSpec("release_decisions", deps=["release_scorecard"], kinds=_KINDS),
        dg.AssetSpec("stored_scorecards", deps=["release_scorecard"], kinds=_KINDS),
    ],
    group_name="release",
)
def release(workspace: WorkspaceParam) -> Iterator[dg.MaterializeResult[None]]:
    """Each gate's verdict on each pair of versions, and every decision made so far."""
    with open_working(workspace) as db:
        tables, judged = release_tables(db, workspace)
        for name, rows in tables.items():
            replace_table(db, name, rows)
        settle_digests(db, workspace)
        pages = {"release_scorecard": shown(lambda: of_scorecard(db, workspace))}
    for name, rows in tables.items():
        metadata = {
            "dagster/row_count": rows.num_rows,
            "pairs_judged": judged,
            **pages.get(name, {}),
        }
        yield dg.MaterializeResult(asset_key=name, metadata=metadata)


ASSETS = (release,)
