{{ config(materialized='ephemeral') }}

{# Python grades `exact`, `regex` and `numeric` again where either side holds a pseudonym. #}
{% set number = '(?:^|[^\\w.])(-?[$€£]?(?:\\d+(?:,\\d{3})*(?:\\.\\d+)?|\\.\\d+)(?:[eE][-+]?\\d+)?)' %}
{% set bracketed_ids = '\\[([^\\s\\[\\],;]+(?:[,;] ?[^\\s\\[\\],;]+)*)\\]' %}
{% set quoted = "'Found ''' || " ~ shortened('final_output') ~ " || '''.'" %}

with answers as not materialized (
    select *, 0 as position, answer_span_id as span_id
    from {{ with_contract(ref('int_part_runs')) }}
    where final_output is not null
),

numbers as (
    select
        run_id,
        position,
        span_id,
        numeric,
        {% for name, text in {'actual': 'final_output', 'expected': 'numeric.value'}.items() %}
        try_cast(translate(
            regexp_extract_all(replace({{ text }}, '−', '-'), '{{ number }}', 1)[-1], ',$€£', ''
        ) as double) as {{ name }},
        {% endfor %}
    from answers
    where numeric is not null
),

-- Neither a pseudonym nor the text of a Markdown link is a citation, but a pseudonym can be cited.
citing as (
    select
        run_id,
        position,
        span_id,
        citation_pattern,
        regexp_replace(
            regexp_replace(final_output, '{{ pseudonym_pattern() }}', '⟦\1⟧', 'g'), '\[[^\]]*\]\(', '(', 'g'
        ) as text,
    from answers
    where checks_citations and (citation_pattern is not null or contains(final_output, '['))
),

citations as (
    select
        run_id,
        position,
        span_id,
        translate(trim(unnest(case
            when citation_pattern is not null then regexp_extract_all(text, citation_pattern, 1)
            else flatten(list_transform(
                regexp_extract_all(text, '{{ bracketed_ids }}', 1),
                lambda ids: string_split_regex(ids, '[,;]')
            ))
        end)), '⟦⟧', '[]') as doc_id,
    from citing
),

sources as (
    select
        run_id,
        flatten(list(retrieved_doc_ids) filter (retrieved_doc_ids is not null)) as doc_ids,
        list(output) filter (retrieved_doc_ids is null) as texts,
    from (
        select run_id, retrieved_doc_ids, output
        from {{ ref('trace_spans') }}
        semi join citations using (run_id)
        where status = 'ok' and (kind = 'retrieval' or retrieved_doc_ids is not null)
        union all
        select run_id, null, result
        from {{ ref('int_part_calls') }}
        semi join citations using (run_id)
        where {{ has_succeeded() }}
    )
    group by run_id
)

select {{ finding("'exact'", quoted) }}
from answers
where exact is not null and trim(final_output, e' \t\r\n') != trim(exact, e' \t\r\n')

union all

select {{ finding("'regex'", quoted) }}
from answers
where regex is not null and not regexp_matches(final_output, regex)

union all

select {{ finding(
    "'numeric'",
    "case when expected is null then 'The ideal holds no number.'
        else 'Found ' || coalesce(" ~ number_text('actual') ~ ", 'no number') || '.' end",
    "case when expected is null then 'error' else 'fail' end",
) }}
from numbers
-- The last term keeps a difference of exactly the tolerance from failing on binary rounding.
where not coalesce(
    abs(actual - expected)
    <= greatest(numeric.tolerance, numeric.relative * abs(expected))
    + case when numeric.tolerance + numeric.relative > 0 then 1e-15 * (abs(expected) + numeric.tolerance) else 0 end,
    false
)

union all

-- Where no ids were recorded, a document was retrieved if a result names it.
select {{ finding(
    "'citations'",
    "'Found a citation of ' || " ~ shortened('doc_id') ~ " || ', which the trace does not show as retrieved.'",
    "case when doc_ids is null and len(texts) > list_count(texts) then 'abstain' else 'fail' end",
) }}
from citations
left join sources using (run_id)
left join {{ source('grading', 'twins') }} on doc_id = twins.text
where not coalesce(
    case
        when doc_ids is not null then list_has_any(doc_ids, list_append(twins.twins, doc_id))
        else list_bool_or(list_transform(
            texts,
            lambda result: regexp_matches(
                result,
                '(^|[^\w-])('
                || array_to_string([regexp_escape(each) for each in list_append(twins.twins, doc_id)], '|')
                || ')($|[^\w-])'
            )
        ))
    end,
    false
)

union all

-- A run that records no text at all, or only how it turned out, may well have had an answer.
select {{ finding(
    'grader',
    "case when is_unrecorded then 'The run records no answer. Record its `output`.' else 'Found no answer.' end",
    "case when is_unrecorded then 'abstain' else 'fail' end",
    span_id='root_span_id',
    position='0',
) }}
from (
    select *, terminal_state = 'ended' and (input is null or {{ has_outcomes_only() }}) as is_unrecorded
    from {{ ref('int_part_runs') }}
)
cross join unnest(['ideal', 'exact', 'regex', 'numeric', 'json_schema', 'similarity', 'citations']) as graders (grader)
where final_output is null

union all

select {{ finding(
    "'no_crash'",
    "'Found the error: ' || coalesce(" ~ shortened('error') ~ ", 'no message')",
    span_id='root_span_id',
    position='0',
) }}
from {{ ref('int_part_runs') }}
where terminal_state = 'error'
