"""The prompts, tools, paths and cohorts of the runs that are new to the queue."""

# Makes `traits` from `candidate_calls`, and `new_traits` of those that no round has met.
# Many runs take the same path, so it is spelled out for only one of those with its checksum.
FIND_TRAITS = """
create or replace temp table paths as
select place, sum(hash(hash(position, tool_name))) as checksum
from candidate_calls
where is_new
group by place;

create or replace temp table path_traits as
with calls as (
    select checksum, position, tool_name
    from candidate_calls
    inner join (select checksum, min(place) as place from paths group by checksum) using (place)
)

select checksum, 'new_path' as trigger, list_sort(list((position, tool_name)))::varchar as name
from calls
group by checksum
union all
select distinct checksum, 'new_tool', tool_name from calls;

create or replace temp view traits as
with arrivals as not materialized (
    select run_id, place from candidates where is_new
),

runs as (
    select place, prompt_version, tool_versions
    from eval_records
    inner join arrivals using (run_id)
    where prompt_version is not null or tool_versions != '{}'
)

select place, trigger, name from paths inner join path_traits using (checksum)

union all

select place, 'new_prompt', prompt_version from runs where prompt_version is not null

union all

select place, 'new_tool', tool_versions::varchar from runs where tool_versions != '{}'

union all

select place, 'new_cohort', cohort || '=' || cohort_value
from run_cohorts
inner join arrivals using (run_id)
where cohort != 'day';

create or replace temp table new_traits as
select trigger, name, count(*) as run_count, md5_number_lower(trigger || name) as trait
from traits
group by trigger, name
having trait not in (from raw.review_traits)
"""
