{{ config(materialized='ephemeral') }}

select
    spans.* replace (
        coalesce(
            cost_usd, case when kind = 'model' and not is_cost_usd_above then {{ priced_tokens() }} end
        ) as cost_usd
    ),
from {{ ref('int_spans') }} as spans
left join {{ prices_of(ref('int_spans')) }} as prices using (model)
