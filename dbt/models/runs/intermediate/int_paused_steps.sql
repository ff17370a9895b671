{{ config(materialized='ephemeral') }}

{#
  The model calls and tool spans of the runs that paused, with what became of each pause.
  A stretch is a model call and all that follows it until the next, so it holds a request, its
  pause, the decision and the resumed call.
#}

with steps as materialized (
    select
        run_key, position, parent_span_id, kind, name, call_id, input, status, is_silent, is_resume,
        count_if(kind = 'model') over (partition by run_key order by position) as stretch,
    from {{ ref('int_spans') }}
    semi join (
        select run_key from {{ ref('int_spans') }} where status = 'waiting' or is_silent or is_resume
    ) using (run_key)
    where kind in ('model', 'tool') or status = 'waiting' or is_resume
),

placed as materialized (
    select
        *,
        stretch = max(stretch) over (partition by run_key) as is_in_last_stretch,
        bool_or(status = 'waiting') over stretches as has_pause,
        kind = 'tool' and (status = 'waiting' or is_silent) as may_be_pause,
        -- A step that ran follows its decision. One that did not is decided by what came later.
        if(
            kind = 'model' or status = 'waiting',
            arg_max(status, position) filter (is_resume) over stretches,
            arg_max(status, position) filter (is_resume) over (stretches order by position)
        ) as decision,
    from steps
    window stretches as (partition by run_key, stretch)
),

-- Without ids, equal calls under one parent ran side by side, and neither resumes the other.
resumptions as (
    select run_key, pauses.position as pause_position, later.position
    from (from placed where may_be_pause) as pauses
    inner join (from placed where kind = 'tool') as later using (run_key, stretch, name)
    where
        pauses.position < later.position
        and coalesce(
            pauses.call_id = later.call_id,
            pauses.input is not distinct from later.input and pauses.parent_span_id != later.parent_span_id
        )

    union all

    -- A tool that runs an agent pauses with it, some model calls on. The decision is not about it.
    select run_key, pauses.position, null
    from (from placed where kind = 'tool' and status = 'waiting') as pauses
    inner join (from placed where kind = 'tool' and decision is not null) as later
        using (run_key, name, call_id)
    where pauses.stretch < later.stretch
)

select
    run_key,
    position,
    has_pause,
    decision,
    is_in_last_stretch,
    (run_key, position) in (select (run_key, pause_position) from resumptions) as is_resumed,
    (run_key, position) in (select (run_key, position) from resumptions where position is not null)
        as was_paused,
from placed
where kind in ('model', 'tool')
