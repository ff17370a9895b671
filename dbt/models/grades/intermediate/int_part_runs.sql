{{ config(materialized='ephemeral') }}

-- Many graders read these rows. Here they are looked up once, among those of all nights.
from {{ graded(ref('agent_runs')) }}
