"""Shows the rules on order what happened in the earlier turns of a production conversation."""

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.storage.changes import CONVERSATION_TRACES
from evalhouse.core.storage.connections import STEP_VIEWS, Connection
from evalhouse.enrich.graders.assignment import RUN_CONTRACTS

# The batch holds whole conversations, so a turn that comes late has those after it graded again.
_TURNS = f"""
create or replace table scratch.grading.turns as
with traces as not materialized (
    from {{home}}{CONVERSATION_TRACES} where trial is null and trace_number = 1
),

ordered_runs as (
    select run_id
    from {RUN_CONTRACTS}
    inner join scratch.grading.contracts using (contract_id)
    where {{has_order_rule}}
)

select
    run_id,
    first_value(run_id) over earlier as conversation,
    turn,
    history_length,
    history_spans,
    lacks_turns or (bool_or(kept_run_id is not null) over earlier and kept_run_id is null)
        as lacks_turns,
from traces
where conversation_id in (select conversation_id from traces semi join ordered_runs using (run_id))
window earlier as (partition by conversation_id, tenant order by turn)
qualify count(*) over (partition by conversation_id, tenant) > 1 or traces.lacks_turns;

create or replace table scratch.grading.turn_calls as
select calls.*, conversation, turn
from {{steps}}.tool_calls as calls
inner join scratch.grading.turns using (run_id)
where turn = 1 or span_position > history_spans + 1 or history_spans = 0;

create or replace table scratch.grading.turn_approvals as
select conversation, turn, position, name, status
from {{steps}}.trace_spans
inner join scratch.grading.turns using (run_id)
where kind = 'approval' and call_id is null;

-- A turn that repeats all before it is `is_told`, and keeps its history. Others keep what is new.
create or replace table scratch.grading.turn_messages as
select
    run_id, position, role, content, tool_calls,
    count(*) filter (role = 'user') over (partition by run_id)
    >= greatest(turn, if(lacks_turns, 2, 1))
    or (
        -- After a turn that was sent twice or edited, a whole history has fewer turns.
        count(*) filter (role = 'user') over (partition by run_id) > 1
        and arg_min(content, position) filter (role = 'user') over (partition by run_id)
        = arg_min(content, (turn, position)) filter (role = 'user') over (partition by conversation)
    ) is true as is_told,
from {{steps}}.conversation_messages
inner join scratch.grading.turns using (run_id)
where role in ('user', 'assistant') and conversation in (
    select conversation
    from scratch.grading.turn_calls
    inner join {RUN_CONTRACTS} using (run_id)
    inner join scratch.grading.contracts using (contract_id)
    where list_contains(needs_confirmation, tool_name)
)
qualify is_told or position > history_length;

update scratch.grading.turns
set lacks_turns = true
from (
    select conversation, min(turn) as turn
    from scratch.grading.turn_calls
    where result = '{EXPIRED}'
    group by conversation
) as expired
where turns.conversation = expired.conversation and turns.turn > expired.turn
"""
_HAS_ORDER_RULE = """
len(only_after) > 0
or coalesce(stop_after, duplicate_effects, needs_approval, needs_confirmation) is not null
or list_bool_or([rule.source_tool is not null for rule in argument_rules])
"""


def list_turns(db: Connection, *, is_shard: bool) -> None:
    """Write `turns`, with their calls, approvals and messages. A shard reads the coordinator's."""
    home, steps = ("home.", f"home_{STEP_VIEWS}") if is_shard else ("", STEP_VIEWS)
    db.execute(_TURNS.format(home=home, steps=steps, has_order_rule=_HAS_ORDER_RULE))
