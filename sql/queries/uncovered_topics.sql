-- Topics that fail in production and have no task in the suite, the most failures first.
--
-- A run has failed as `evalhouse failures` counts it, and failure_rate is of the runs that
-- something measured. `evalhouse promote` makes a task of example_run_id, the newest that failed.
-- It needs `topics` in evalhouse.yml.
--
-- $since time: Only runs that started at or after this time.
-- $most_tasks integer = 0: A topic with more tasks than this is left out.
select
    topic,
    name,
    tasks,
    count(*) as measured_runs,
    count(*) filter (is_failed) as failed_runs,
    failed_runs / measured_runs as failure_rate,
    arg_max(run_id, (started_at, run_id)) filter (is_failed) as example_run_id,
from internal.run_traits
inner join run_cohorts using (run_id)
inner join topics on cohort = 'topic' and cohort_value = topic
where origin = 'production' and tasks <= $most_tasks and ($since is null or started_at >= $since)
group by topic, name, tasks
having failed_runs > 0
order by failed_runs desc, topic::integer
