"""What helps to read a verdict without being part of it: failed steps, and confounders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from evalhouse.analyse.gates.edits import edit_notes
from evalhouse.analyse.gates.evidence import Evidence
from evalhouse.analyse.gates.scorecard import Confounder, Failure, Row
from evalhouse.analyse.versions.notes import replaced_notes
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted, first_few

MOST_FAILURES = 20
"""For each grader."""
_VALUES_SHOWN = 3
_VALUE_LENGTH = 60

_FAILURES = """
with shown as (
    select number, metric, run_id, grader, evidence_span_id, reason
    from (select number, metric, unnest(runs) as run_id from failed_lists)
    left join (
        select run_id as graded_id, grader, dimension, evidence_span_id, reason
        from run_grades
        where verdict = 'fail'
    ) on run_id = graded_id and metric in ('grade.' || dimension, 'grade.' || grader)
    qualify row_number() over (partition by number, grader order by run_id) <= $most
)

select number, metric, run_id, task_id, grader, evidence_span_id, reason
from shown
inner join agent_runs using (run_id)
order by number, run_id, grader
"""

_RUNS = """
from agent_runs
anti join replaced_runs using (run_id)
where list_contains($versions, agent_version) and list_contains($origins, origin)
"""

_SETTINGS = f"""
with runs as (
    select distinct agent_version, prompt_version, model_name, tool_versions, environment {_RUNS}
),

settings as (
    select agent_version, 'prompt' as name, '' as criterion, prompt_version as value from runs
    union all
    select agent_version, 'model', '', model_name from runs
    union all
    select agent_version, 'tool ' || entry.key, '', entry.value
    from runs, unnest(map_entries(tool_versions::map(varchar, varchar))) as entries (entry)
    union all
    select agent_version, replace(entry.key, '_', ' '), '', entry.value
    from runs, unnest(map_entries(environment::map(varchar, varchar))) as entries (entry)
    union all
    select agent_version, 'judge of ' || criterion, criterion, judge_version
    from (select run_id, agent_version {_RUNS})
    inner join llm_judge_results using (run_id)
    where score is not null
)

select distinct agent_version, name, criterion, value from settings where value is not null
"""


class Setting(NamedTuple):
    """Something that runs can differ in, such as the model. A judge's has its criterion."""

    name: str
    criterion: str


Settings = dict[str, dict[Setting, set[str]]]
"""By version and setting, the values that the runs had."""


def failures(db: Connection, row_lists: Sequence[Sequence[Row]]) -> list[list[Failure]]:
    """The failed runs to show for each list of rows, read in one pass over the grades."""
    failing = [
        (place, row) for place, rows in enumerate(row_lists) for row in rows if row.failed_runs
    ]
    found: list[list[Failure]] = [[] for _ in row_lists]
    if failing:
        lists = [(n, row.rule.metric, row.failed_runs) for n, (_, row) in enumerate(failing)]
        db.register(
            "failed_lists", pa.table([*zip(*lists, strict=True)], ["number", "metric", "runs"])
        )
        for number, *failure in db.execute(_FAILURES, {"most": MOST_FAILURES}).fetchall():
            found[failing[number][0]].append(Failure(*failure))
        db.unregister("failed_lists")
    return [list(dict.fromkeys(each)) for each in found]


def set_apart(db: Connection, evidence: Evidence) -> list[str]:
    """Sentences on the runs that newer ones replaced, and on the tasks that were edited."""
    return [*replaced_notes(db, evidence.candidate, evidence.baseline), *edit_notes(evidence)]


def settings_of(db: Connection, versions: Sequence[str], origins: Sequence[str]) -> Settings:
    settings: Settings = {version: defaultdict(set) for version in versions}
    rows = db.execute(_SETTINGS, {"versions": list(versions), "origins": list(origins)}).fetchall()
    for version, name, criterion, value in rows:
        settings[version][Setting(name, criterion)].add(value)
    return settings


def confounders(
    settings: Settings, evidence: Evidence, differing_tasks: int
) -> Iterator[Confounder]:
    if evidence.baseline is None or not all(
        any(side.version == version for side in evidence.sides)
        for version in (evidence.baseline, evidence.candidate)
    ):
        return
    before, after = settings[evidence.baseline], settings[evidence.candidate]
    for setting in sorted({*before, *after}):
        first, second = before.get(setting, set()), after.get(setting, set())
        # A side that no judge scored lacks evidence, which a gate on that judge reports.
        if first != second and not (setting.criterion and not (first and second)):
            yield Confounder(setting.name, _listed(first, second), _listed(second, first))
    if differing_tasks:
        changed = f"another input or version in {counted(differing_tasks, 'task')}"
        yield Confounder("task version", "as first run", changed)


def judge_versions(settings: Settings, evidence: Evidence) -> dict[str, list[str]]:
    """By criterion: the version that a gate used, else all that scored either side."""
    versions: dict[str, set[str]] = defaultdict(set)
    for version in filter(None, (evidence.baseline, evidence.candidate)):
        for setting, values in settings[version].items():
            if setting.criterion:
                versions[setting.criterion] |= values
    gated: dict[str, set[str]] = defaultdict(set)
    for rule in evidence.rules:
        if rule.judge_version:
            gated[rule.metric.removeprefix("judge.")].add(rule.judge_version)
    return {criterion: sorted(used) for criterion, used in sorted((versions | gated).items())}


def _listed(values: set[str], others: set[str]) -> str:
    """A few of the values, first those that the other side lacks."""
    ordered = sorted(values, key=lambda value: (value in others, value))
    return first_few([value[:_VALUE_LENGTH] for value in ordered], _VALUES_SHOWN) or "not recorded"
