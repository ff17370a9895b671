"""Grades of runs whose text has expired: as they were, or else an abstention."""

from evalhouse.core.config.privacy import EXPIRED, FIELDS
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.graders.catalog import BLIND_VERDICTS, BUILT_IN

_CALLS = ("tool_arguments", "tool_results", "errors")
_ANSWER_GRADERS = ("ideal", "exact", "regex", "numeric", "json_schema", "similarity")
_LOOP_GRADERS = ("max_repeats", "repeated_calls", "alternation", "unchanged_retry")
_SUCCESS_GRADERS = ("receipts", "required_evidence", "only_after", "stop_after")
_STRUCTURE_GRADERS = (
    *("allowed_tools", "forbidden_tools", "forbidden_effect", "contract", "trace_shape"),
    *("needs_approval", "max_steps", "max_depth", "max_tokens", "max_latency_ms", "max_cost_usd"),
)
# A grader that is not here, as users' own are not, may read any of a run's text.
_READS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_STRUCTURE_GRADERS, ()),
    **dict.fromkeys((*_ANSWER_GRADERS, "needs_confirmation"), ("messages",)),
    **dict.fromkeys((*_LOOP_GRADERS, "expected_tools"), _CALLS),
    **dict.fromkeys(("argument_schemas", "idempotency_keys"), ("tool_arguments",)),
    "tenant_scope": ("tool_arguments", "identifiers"),
    **dict.fromkeys(("arguments", "duplicate_effects"), ("tool_arguments", "tool_results")),
    "citations": ("messages", "tool_results"),
    "secrets": ("messages", "tool_arguments"),
    **dict.fromkeys(_SUCCESS_GRADERS, ("tool_results",)),
    "no_crash": ("errors",),
}
_RUN_TEXT = [field for field in FIELDS if field != "notes"]
_ABSTENTION = "The text that this grader reads has expired."

HAS_ALL_TEXT = f"not list_has_any(expired_fields, {_RUN_TEXT})"
"""SQL for whether a row of `agent_runs` can still be shown to any grader."""

# Only a built-in grader's pass is known to quote nothing of the run.
TEXT_MACROS = f"""
create or replace temp macro lacks_text(grader, expired_fields) as list_has_any(
    expired_fields,
    coalesce((map { ({name: [*fields] for name, fields in _READS.items()}) })[grader], {_RUN_TEXT})
);

-- In a run without calls, its text is what tells whether it could have shown one.
create or replace temp macro cannot_regrade(grader, expired_fields, tool_call_count) as
    lacks_text(grader, expired_fields) or (
        tool_call_count = 0
        and list_contains({[*BLIND_VERDICTS]}, grader)
        and list_has_any(expired_fields, {_RUN_TEXT})
    );

create or replace temp macro lasting_reason(grader, verdict, reason, expired_fields) as case
    when reason = '{_ABSTENTION}' then reason
    when list_contains({[*BUILT_IN]}, grader)
        then if(verdict != 'pass' and lacks_text(grader, expired_fields), '{EXPIRED}', reason)
    when len(expired_fields) > 0 then '{EXPIRED}'
    else reason
end
"""
_RECALL = f"""
create or replace table scratch.grading.expired_grades as
with graders as (
    select contract_id, unnest(graders, recursive := true) from scratch.grading.contracts
)

select
    runs.run_id,
    graders.grader,
    struct_pack(
        verdict := coalesce(verdict, 'abstain'),
        score,
        reason := coalesce(reason, '{_ABSTENTION}'),
        evidence_span_id,
        violation_count
    ) as kept,
from (from agent_runs where len(expired_fields) > 0) as runs
inner join scratch.grading.run_contracts using (run_id)
inner join graders using (contract_id)
left join raw.kept_grades
    on kept_as = record_id and graders.grader = kept_grades.grader and version = grader_version
where cannot_regrade(graders.grader, expired_fields, tool_call_count)
"""


def recall_grades(db: Connection) -> None:
    """Write `expired_grades`, which overrule whatever graders make of the text that is left."""
    db.execute(TEXT_MACROS)
    db.execute(_RECALL)
