-- Failures by tool and tool version.
--
-- error_rate is of the calls that ran, and empty_rate of those whose result is recorded. A blocked
-- or unanswered call says nothing about the tool, so each has its own count. A retry is a call.
-- tool_version is null if the run did not record it.
-- With `warehouse.step_days`, only those days count.
--
-- $agent_version text: Only this version's runs.
-- $since time: Only runs that started at or after this time.
with calls as (
    select
        origin,
        tool_name,
        (tool_versions::map(varchar, varchar))[tool_name] as tool_version,
        run_id,
        tool_call_status as status,
        is_empty,
        tool_calls.error,
    from tool_calls
    inner join eval_records as runs using (run_id)
    where
        ($agent_version is null or agent_version = $agent_version)
        and ($since is null or runs.started_at >= $since)
)

select
    origin,
    tool_name,
    tool_version,
    count(distinct run_id) as runs,
    count(*) as calls,
    count(*) filter (status = 'error') as errors,
    count(*) filter (is_empty) as empty_results,
    count(*) filter (status = 'blocked') as blocked,
    count(*) filter (status = 'unanswered') as unanswered,
    errors / nullif(count(*) filter (status in ('ok', 'error')), 0) as error_rate,
    empty_results / nullif(count(is_empty), 0) as empty_rate,
    coalesce(min(run_id) filter (status = 'error'), min(run_id) filter (is_empty)) as example_run_id,
    arg_min(error, (run_id, error)) filter (status = 'error') as example_error,
from calls
group by origin, tool_name, tool_version
order by errors + empty_results desc, calls desc, origin, tool_name, tool_version
