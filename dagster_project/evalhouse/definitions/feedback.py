"""Users' feedback on runs, and the queue of runs for people to review."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.analyse.sampling.rounds import draw_round
from evalhouse.analyse.sampling.tables import write_tables
from evalhouse.core.storage.connections import open_working
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.enrich.feedback.extraction import extract_signals

_KINDS = {"python", "duckdb"}
_RUNS = ["agent_runs", "conversation_messages", "tool_calls", "int_changed_runs"]
_EXTRACTED = ["extracted_signals", "signal_searches", "feedback_rules"]
_RECORDS = ["eval_records", "run_metrics", "run_cohorts", "tool_calls"]
_VERDICTS = ["human_labels", "llm_judge_results", "judge_versions"]


@dg.multi_asset(
    specs=[dg.AssetSpec(key, deps=[*_RUNS, "judge_calls"], kinds=_KINDS) for key in _EXTRACTED],
    group_name="enrich",
)
def extracted_signals(workspace: WorkspaceParam) -> Iterator[dg.MaterializeResult[None]]:
    """The signals in the conversations of changed runs, and the rules that say which are bad."""
    with open_working(workspace) as db:
        found = extract_signals(db, workspace)
    for key in _EXTRACTED:
        yield dg.MaterializeResult(asset_key=key, metadata={"signals_found": found})


@dg.asset(deps=[*_RECORDS, *_VERDICTS], group_name="analysis", kinds=_KINDS)
def review_queue(workspace: WorkspaceParam) -> dg.MaterializeResult[None]:
    """One row per run drawn for review, beside `review_population` and `review_rounds`."""
    with open_working(workspace) as db:
        drawn = draw_round(db, workspace.config)
        write_tables(db)
    return dg.MaterializeResult(metadata={"drawn": drawn})


ASSETS = (extracted_signals, review_queue)
