with labels as (
    select
        labels.* exclude (digest, named_id) replace (
            coalesce(nullif(criterion, ''), given['criterion']) as criterion,
            coalesce(nullif(reviewer, ''), given['reviewer']) as reviewer
        ),
        files.path as source_file,
        files.loaded_at,
    from {{ about_runs(source('raw', 'labels')) }} as labels
    inner join {{ ref('stg_files') }} as files using (file_id)
),

-- `Ana` and `ana` are one person. The first spelling stands, so a later label renames no earlier one.
spellings as (
    select
        lower(reviewer) as person,
        first(reviewer order by file_id, record_number) as spelling,
    from labels
    group by person
)

select
    labels.* replace (spelling as reviewer),
    rubric.version as rubric_version,
    rubric.lowest,
    rubric.highest,
    coalesce(criterion_version != rubric.version, false) as is_outdated,
    coalesce(score not between lowest and highest, false) and not withdrawn as is_off_scale,
from labels
inner join spellings on lower(reviewer) = person
left join {{ source('settings', 'rubric') }} as rubric using (criterion)
where criterion is not null
