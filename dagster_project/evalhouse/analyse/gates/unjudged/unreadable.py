"""Finds the rejected trace records that may be a version's attempts."""

from collections.abc import Sequence
from typing import NamedTuple

from evalhouse.core.storage.connections import Connection

_REJECTED = "from rejected_records where kind = 'traces'"

# A record that names only other versions is theirs. A file of the version's suite runs that is cut
# off, or holds an orphan, may have lost whole trials, which leave no gap. So may a *stump*, a file
# that is cut off before its first whole run: if it names the version, or if it names none and no
# suite run of the version came after it. Beside production runs a stump is most likely one of
# those, unless the version's suite is run again and again.
_UNREADABLE = f"""
with records as (
    select row_number() over () as record, file, is_cut_off, mentions {_REJECTED}
),

suite as (
    select run_id, trace_ids, task_id, source_file, loaded_at
    from agent_runs
    where origin = 'suite' and agent_version = $version
),

suite_files as (
    select source_file as file, true as is_suite_file, bool_or(task_id is null) as has_orphan
    from agent_runs
    where source_file in (select file from records)
    group by source_file
    having bool_and(agent_version = $version and task_id is not null)
        filter (task_id is not null or trace_status = 'ok')
),

stumps as (
    select
        record,
        list_filter(
            versions,
            lambda name: regexp_matches(file, '[/_-]' || regexp_escape(name) || '([/_-]|[.][^0-9])')
        ) as names,
        list_contains(names, $version) as is_named,
        len(names) = 0 and coalesce(loaded_at, 'infinity') >= last_run_at as is_latest,
        $version not in (
            select agent_version from agent_runs where origin = 'production' and trace_status = 'ok'
        ) as is_suite_only,
        exists (select 1 from suite group by task_id having count(distinct source_file) > 1)
            as is_repeated,
    from records
    cross join (select list(distinct agent_version) as versions from agent_runs)
    cross join (select max(loaded_at) as last_run_at from suite)
    left join (from loaded_files where kind = 'traces') as files using (file)
    where is_cut_off and file not in (select source_file from agent_runs where trace_status = 'ok')
),

known as (
    select distinct
        md5('version ' || agent_version) as mention,
        if(agent_version = $version, 'version', 'other version') as kind,
    from agent_runs
    union all
    select md5('run ' || unnest([run_id] || trace_ids)), 'run' from suite
    union all
    select md5('task ' || task_id), 'task'
    from (select task_id from suite union select task_id from tasks)
),

named as (
    select record, list(distinct kind) as kinds
    from (select record, unnest(mentions) as mention from records)
    inner join known using (mention)
    group by record
)

select
    file,
    count(*),
    bool_or(
        'run' in kinds
        or ('version' in kinds and 'task' in kinds)
        or (is_suite_file and ('version' in kinds or is_cut_off))
        or (is_suite_file and len(mentions) > 0 and $has_retired_runs)
        or (('version' in kinds or is_named or is_latest) and (is_suite_only or is_repeated))
        or has_orphan
    ) is true,
from records
left join suite_files using (file)
left join named using (record)
left join stumps using (record)
where ('other version' in kinds and not list_has_any(kinds, ['version', 'run'])) is not true
group by file
order by file
"""

_OTHERS_FILES = """
select source_file
from agent_runs
where list_contains($files, source_file)
group by source_file
having not bool_or(run_id in (select unnest($runs::varchar[])))
"""


class Unreadable(NamedTuple):
    """A file's rejected trace records that may be a version's."""

    file: str
    records: int
    names_an_attempt: bool
    """Whether what is left of one, or its file, shows it to be of the version's suite."""


def unreadable_records(db: Connection, version: str, *, has_retired_runs: bool) -> list[Unreadable]:
    if not db.execute(f"{_REJECTED} limit 1").fetchall():
        return []
    asked = {"version": version, "has_retired_runs": has_retired_runs}
    return [Unreadable(*row) for row in db.execute(_UNREADABLE, asked).fetchall()]


def count_beside(db: Connection, unreadable: Sequence[Unreadable], runs: Sequence[str]) -> int:
    """How many records there are, but for those in a file that holds only other runs."""
    if not (unreadable and runs):
        return 0
    asked = {"files": [each.file for each in unreadable], "runs": runs}
    others = {file for (file,) in db.execute(_OTHERS_FILES, asked).fetchall()}
    return sum(each.records for each in unreadable if each.file not in others)
