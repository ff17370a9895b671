"""Files into the raw tables, and the config into dbt's settings."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.ingest.schemas import RECORD_TABLES
from evalhouse.pipeline.load import load_inputs
from evalhouse.pipeline.settings import prepare_build

RAW_TABLES = ("files", "copies", "rejections", "messages", *(each.name for each in RECORD_TABLES))


class BuildOptions(dg.Config):
    full_refresh: bool = False


@dg.multi_asset(
    specs=[dg.AssetSpec(["raw", name], kinds={"python", "duckdb"}) for name in RAW_TABLES],
    group_name="ingest",
)
def raw_tables(workspace: WorkspaceParam) -> Iterator[dg.MaterializeResult[None]]:
    """Every record of every input, redacted. One step, since a trace file can hold labels too."""
    load = load_inputs(workspace)
    counts = {"files": load.file_count, "rejections": load.rejection_count, **load.new_records}
    for name in RAW_TABLES:
        metadata = {"new_records": counts[name]} if name in counts else None
        yield dg.MaterializeResult(asset_key=["raw", name], metadata=metadata)


@dg.asset(deps=[["raw", "files"]], group_name="ingest", kinds={"python", "duckdb"})
def settings(workspace: WorkspaceParam, config: BuildOptions) -> dg.MaterializeResult[None]:
    """evalhouse.yml as tables, and how much of the warehouse this build derives again."""
    scope = prepare_build(workspace, full_refresh=config.full_refresh)
    return dg.MaterializeResult(metadata={"derives": scope})
