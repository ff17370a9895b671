"""A new published column must either expire, or be listed here as holding no run's words."""

from evalhouse.pipeline.removal.places import record_places, run_places, step_places

# These mean the same in every table. Columns that end in _id, _ids or _version are names too.
NAMES = """
    baseline candidate cohort cohort_value cohorts criterion direction environment file kind method
    metric model_name month name origin reviewer sets source_file status tool_versions trace_status
    trial verdict guardrail_action confounders
"""
OTHER_NAMES = {
    "agent_runs": (
        "outcomes terminal_state trace_status_reason reading_note mapped_fields superseded_by"
    ),
    "compared_tasks": "worse_metrics",
    "conversation_messages": "role",
    "conversation_traces": "defect",
    "conversations": "production_outcomes user_feedback_signals",
    "eval_records": (
        "grades human_labels llm_judge_scores production_outcomes user_feedback_signals"
    ),
    "human_labels": "severity step_scores",
    "llm_judge_results": "step_scores",
    "label_disagreements": "reviewers",
    "loaded_files": "stamp",
    "metric_catalog": "scorer_versions",
    "paired_deltas": "mix_cohort period",
    "pairwise_results": "winner",
    "replaced_runs": "reason",
    "release_decisions": "reason decided_by resolves policy grader_versions judge_versions",
    "release_scorecard": "gate rule better broken_tasks release_verdict resolved_by",
    "review_queue": "reasons triggers",
    "reviewer_pairs": "other_reviewer",
    "run_aliases": "alias",
    "run_grades": "grader dimension",
    "tool_calls": "tool_name tool_call_status approval",
    "topics": "topic",
    "trace_diffs": "worse_metrics cause",
    "trace_events": "event_type",
    "user_feedback_signals": "signal source stage",
}
DERIVED_AFTER_EXPIRY = {
    "failure_modes": "description also trend",
    "failure_sums": "traits examples",
    "run_defects": "evidence",
    "run_traits": "traits",
    "incidents": "other_cohort other_value scale also_changed",
    "notices": "message remedy snippet examples level",
    "pair_overviews": "overview",
    "release_scorecard": "reason",
    "stored_scorecards": "findings",
    "topics": "name",
    "trace_diffs": "change differences",
}
KEPT_WITH_THEIR_FILE = {
    "rejected_records": "reason mentions",
    "tasks": "input turns goal ideal expected_tools contract attributes",
}
TEXT_COLUMNS = """
select table_name, column_name
from duckdb_columns()
where not internal and regexp_matches(data_type, 'VARCHAR|JSON|BLOB')
"""


def test_every_published_text_column_expires_or_has_a_reason_not_to(demo):
    published = set(demo.rows(TEXT_COLUMNS))
    places = [*step_places(), *run_places(), *record_places()]
    listed = {
        (place.table.removeprefix("internal."), column)
        for place in places
        for column in place.values
    }
    for group in (OTHER_NAMES, DERIVED_AFTER_EXPIRY, KEPT_WITH_THEIR_FILE):
        listed |= {(table, column) for table, names in group.items() for column in names.split()}
    names = {
        (table, column)
        for table, column in published
        if column in NAMES.split() or column.endswith(("_id", "_ids", "_version"))
    }
    assert published - names - listed == set()
    assert listed <= set(demo.rows("select table_name, column_name from duckdb_columns()"))
