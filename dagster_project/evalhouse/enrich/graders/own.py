"""Runs the user's own graders, other than judges, over the batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import starmap
from pathlib import Path

from evalhouse.core.plugins import Lost, Plugin, PluginHost
from evalhouse.core.progress import tracking
from evalhouse.core.runs.loading import runs_as_json
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.graders.assignment import RUN_CONTRACTS
from evalhouse.enrich.graders.calling import finding_of, load_named, load_saved
from evalhouse.enrich.graders.checks import FindingRow
from evalhouse.enrich.graders.expired import HAS_ALL_TEXT
from evalhouse.enrich.graders.findings import Finding
from evalhouse.enrich.graders.resolution import Resolved
from evalhouse.enrich.graders.rules import OwnGrader
from evalhouse.enrich.graders.saved import saved_grader
from evalhouse.grading import Run
from evalhouse.ingest.redaction.redactor import Redactor

_CHUNK_RUNS = 10_000
TASK_AS_JSON = """json_object(
    'task_id', task_id, 'input', input, 'ideal', ideal, 'expected_tools', expected_tools,
    'cohorts', coalesce(cohorts, '{}'), 'attributes', coalesce(attributes, '{}')
)"""
"""SQL that turns a row of `tasks` into JSON that decodes to a `Task`."""

_CHUNK = f"""
with chunk as (from own_runs where number >= $1 and number < $2)
select run_id, contract_id, run, {TASK_AS_JSON}
from ({runs_as_json(Run, "chunk")})
inner join chunk using (run_id)
left join tasks using (task_id)
"""


def own_findings(
    db: Connection,
    contracts: Sequence[Resolved],
    graders: Mapping[str, OwnGrader],
    root: Path,
    redactor: Redactor,
    host: PluginHost,
) -> Iterator[FindingRow]:
    """Run each of the user's graders on the runs whose contract names it."""
    functions = {
        name: _function(grader, root, redactor, host)
        for name, grader in graders.items()
        if not grader.criterion
    }
    names = [[g["grader"] for g in each.graders if g["grader"] in functions] for each in contracts]
    count = _number_runs(db, [number for number, own in enumerate(names) if own])
    with tracking("Running your graders", count) as advance:
        for start in range(0, count, _CHUNK_RUNS):
            rows = db.execute(_CHUNK, [start, start + _CHUNK_RUNS]).fetchall()
            for name, grade in functions.items():
                its_rows = [row for row in rows if name in names[row[1]]]
                findings = grade([(run, task) for _, _, run, task in its_rows])
                for (run_id, *_), finding in zip(its_rows, findings, strict=True):
                    yield run_id, name, 0, finding
            advance(len(rows))


def _function(
    grader: OwnGrader, root: Path, redactor: Redactor, host: PluginHost
) -> Callable[[Sequence[tuple[str, str]]], Iterator[Finding]]:
    """What grades a list of runs with their tasks. The user's own code is left to `host`."""
    if reference := grader.config.python:
        load = partial(load_named, reference, root, grader.config.pass_at)
    elif (source := grader.saved_source) is not None:
        load = partial(load_saved, grader.name, source, root, grader.threshold)
    else:
        return partial(starmap, partial(finding_of, saved_grader(grader, redactor), None))
    plugin = Plugin(grader.name, load)
    host.load(plugin)  # a grader that cannot be imported stops the build, even with no run to grade
    return lambda calls: (
        Finding("error", f"The grader {each.how}.") if isinstance(each, Lost) else each
        for each in host.call_each(plugin, calls)
    )


def _number_runs(db: Connection, contract_ids: list[int]) -> int:
    """Number the runs to grade in `own_runs`, and count them. Broken or expired ones stay out."""
    [(count,)] = db.execute(
        "create or replace temp table own_runs as "
        "select run_id, task_id, contract_id, row_number() over () - 1 as number "
        f"from (select run_id, contract_id from {RUN_CONTRACTS}) "
        f"inner join (from agent_runs where trace_status = 'ok' and {HAS_ALL_TEXT}) using (run_id) "
        "where contract_id in (select unnest(?::json::integer[]))",
        [str(contract_ids)],
    ).fetchall()
    return int(count)
