"""Calls to the judge, and how far its verdicts can be trusted."""

import sys

import dagster as dg

from evalhouse.analyse.calibration.tables import write_tables
from evalhouse.core.storage.connections import open_working
from evalhouse.core.text import printable
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.enrich.judges.judging import judge_runs

_KINDS = {"python", "duckdb"}
_RUNS = ["agent_runs", "trace_spans", "tool_calls", "conversation_messages", "int_changed_runs"]
_VERDICTS = ["llm_judge_results", "judge_versions", "judge_label_pairs", "pairwise_verdicts"]
_RECORDS = ["eval_records", "run_metrics", "run_cohorts", "human_labels", "review_queue"]


@dg.asset(deps=[*_RUNS, "tasks"], group_name="enrich", kinds=_KINDS)
def judge_calls(workspace: WorkspaceParam) -> dg.MaterializeResult[None]:
    """One stored reply per call to the configured judge. A judge that is down fails nothing."""
    with open_working(workspace) as db:
        notes = judge_runs(db, workspace)
    for note in notes:
        print(printable(note), file=sys.stderr)
    return dg.MaterializeResult(metadata={"notes": "\n".join(notes)})


@dg.asset(deps=[*_VERDICTS, *_RECORDS], group_name="analysis", kinds=_KINDS)
def judge_calibration(workspace: WorkspaceParam) -> dg.MaterializeResult[None]:
    """One row per judge version, criterion and cohort, beside drift and corrected rates."""
    with open_working(workspace) as db:
        return dg.MaterializeResult(metadata=write_tables(db, workspace.config))


ASSETS = (judge_calls, judge_calibration)
