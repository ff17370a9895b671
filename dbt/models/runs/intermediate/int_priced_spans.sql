{{ config(materialized='ephemeral') }}

select
    spans.* replace (
        coalesce(
            cost_usd,
            case
                when is_cost_usd_above then null
                when kind = 'model' then {{ priced_tokens() }}
                when kind = 'embedding' then prices.input * input_tokens / 1e6
            end
        ) as cost_usd
    ),
from {{ ref('int_spans') }} as spans
left join {{ prices_of(ref('int_spans')) }} as prices using (model)
