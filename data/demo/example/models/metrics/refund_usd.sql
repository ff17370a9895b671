-- The left join gives a run without a refund its 0.
select run_id, coalesce(sum(amount), 0) as value
from {{ ref('eval_records') }}
left join {{ source('tables', 'refunds') }} using (run_id)
group by run_id
