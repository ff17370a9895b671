{{ config(materialized='ephemeral') }}

with signals as (
    select * from {{ changed(ref('user_feedback_signals')) }}
),

-- Of several ratings of one run's steps, a bad one counts.
found as (
    select run_id, signal, arg_max(value, (is_negative, value)) as value
    from signals
    where signal != 'negative' and value is not null
    group by run_id, signal

    union all

    select run_id, 'negative', bool_or(is_negative)::double
    from signals
    where is_negative is not null
    group by run_id
),

opposites (signal, opposite) as (
    values
        ('thumbs_up', 'thumbs_down'), ('thumbs_down', 'thumbs_up'),
        ('upvote', 'downvote'), ('downvote', 'upvote'),
        ('like', 'dislike'), ('dislike', 'like'),
        ('helpful', 'unhelpful'), ('unhelpful', 'helpful')
),

-- Whoever pressed one button did not press the other. Otherwise each rate would always be 1.
looked_for as (
    select run_id, unnest(signals) as signal
    from {{ changed(source('feedback', 'signal_searches')) }}
    union all
    select run_id, opposite from found inner join opposites using (signal) where value > 0
),

not_found as (
    select run_id, signal, 0 as value from looked_for anti join found using (run_id, signal)
)

select run_id, 'feedback.' || signal as metric, '' as scorer_version, value
from (from found union all from not_found)
