"""`replaced_runs`: the suite runs that newer code under the same name has replaced."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa

from evalhouse.analyse.changes import find_changes, is_incremental, touch_runs
from evalhouse.analyse.metrics import SUCCESS_METRICS, Metric, catalog, stored_name
from evalhouse.analyse.pairing.populations import Population, Scores, preferred
from evalhouse.analyse.pairing.runs import numbered_runs
from evalhouse.analyse.pairing.selection import REPLACED_RUNS
from evalhouse.analyse.pairing.system_prompts import PROMPT_PARTS, PROMPT_TEXT, prompt_hashes
from evalhouse.analyse.versions.code import Difference, other_code
from evalhouse.analyse.versions.declines import Decline, Series, last_decline
from evalhouse.analyse.versions.notes import EDITION, WORSE
from evalhouse.analyse.versions.prompts import Prompt, read_prompt
from evalhouse.analyse.versions.sittings import SECONDS_AND_FILE, Run, Sitting, in_order, sittings
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.tables import TEXT, described, replace_table, temporary
from evalhouse.core.text import number_text

SCHEMA = described(
    "One row per suite run that is left out of gates, deltas and diffs, because its version ran "
    "again with other code or an edited task.",
    run_id=(TEXT, "The run."),
    agent_version=(TEXT, "The name that it shares with the newer runs."),
    kind=(
        TEXT,
        "What changed: system_prompt, prompt_version, model, tool_versions or task; passage (of "
        "the system prompt) or environment, which need not be new code; worse after a drop.",
    ),
    reason=(TEXT, "What changed, in words."),
)

_REPEATING = """
select agent_version
from agent_runs
where origin = 'suite' and list_contains($versions::varchar[], agent_version)
group by all
having count(task_id) > count(distinct task_id)
order by all
"""

_PROMPT_PARTS = f"""
select system_prompt, position, content
from {PROMPT_PARTS}
inner join (select system_prompt, min(run_id) as run_id from run_prompts group by all)
    using (run_id)
"""

_RUNS = f"""
select
    agent_version,
    run,
    task,
    trial::varchar,
    {SECONDS_AND_FILE},
    model_name,
    prompt_version,
    system_prompt,
    tool_versions::varchar,
    environment::varchar,
from analysed_runs
inner join agent_runs using (run_id, agent_version)
left join run_prompts using (run_id)
order by agent_version, load_order, run_id
"""

_BEFORE_AN_EDIT = f"""
select run_id
from agent_runs
inner join (select task_id, edited_at from tasks where len(edited_at) > 0) using (task_id)
where origin = 'suite'
qualify {EDITION} < max({EDITION}) over (partition by agent_version, task_id)
"""
_EDITED = Difference("task", "tasks were edited and run again")

_TEXTS = f"""
select system_prompt, {PROMPT_TEXT}
from prompt_parts
where system_prompt in ?::ubigint[]
group by system_prompt
"""
_VIOLATIONS = "from eval_records where grade_policy = 0"
_NAMED = """
select run_id, agent_version, kind, reason
from (select unnest($runs::bigint[]) as run, unnest($kinds::varchar[]) as kind,
    unnest($reasons::varchar[]) as reason)
inner join analysed_runs using (run)
"""


def update_replaced_runs(db: Connection, release: Release) -> int:
    """Look again at each version with a touched run. Returns the table's number of rows."""
    changes = find_changes(db, release)
    if not (changes.keeps_results and has_table(db, REPLACED_RUNS)):
        replace_table(db, REPLACED_RUNS, SCHEMA.empty_table())
    due = changes.touched if is_incremental(db) else changes.touched | changes.present
    versions = [version for origin, version in due if origin == "suite"]
    own = f"from {REPLACED_RUNS} where list_contains(?::varchar[], agent_version)"
    before = {run_id for run_id, *_ in db.execute(own, [versions]).fetchall()}
    repeating = [name for (name,) in db.execute(_REPEATING, {"versions": versions}).fetchall()]
    rows = _replaced(db, repeating, release) if repeating else SCHEMA.empty_table()
    db.execute(f"delete {own}", [versions])
    db.from_arrow(rows).insert_into(REPLACED_RUNS)
    touch_runs(db, before ^ set(rows["run_id"].to_pylist()))
    return len(db.table(REPLACED_RUNS))


def _replaced(db: Connection, versions: Sequence[str], release: Release) -> pa.Table:
    populations, settled = [("suite", each) for each in versions], release.settled_before()
    found: dict[int, Difference] = {}
    with (
        numbered_runs(db, populations, settled_before=settled) as runs,
        temporary(db, "run_prompts", prompt_hashes("analysed_runs")),
        temporary(db, "prompt_parts", _PROMPT_PARTS),
    ):
        repeated = {version: each for version, each in _sittings(db) if len(each) > 1}
        scores = list(runs.scores_with_crashes(_watched(db, release))) if repeated else []
        # Neither an edit nor a drop shows that a violation was mended, so its run still counts.
        is_violation, is_outdated = runs.marked(_VIOLATIONS), runs.marked(_BEFORE_AN_EDIT)
        found |= dict.fromkeys(np.flatnonzero(is_outdated & ~is_violation).tolist(), _EDITED)
        for version, all_sittings in repeated.items():
            others = other_code(all_sittings, partial(_read_prompts, db, {}))
            found |= {run.number: why for n, why in others.items() for run in all_sittings[n]}
            same = [
                [run for run in each if not is_outdated[run.number]]
                for number, each in enumerate(all_sittings)
                if number not in others
            ]
            watched = list(_series(runs.populations[version, "suite"], same, scores))
            if decline := last_decline(watched, len(same)):
                earlier = (run.number for each in same[: decline.sitting] for run in each)
                found |= dict.fromkeys((n for n in earlier if not is_violation[n]), _why(decline))
        kinds, reasons = ([why[column] for why in found.values()] for column in (0, 1))
        lists = {"runs": list(found), "kinds": kinds, "reasons": reasons}
        return db.sql(_NAMED, params=lists).to_arrow_table()


def _sittings(db: Connection) -> Iterator[tuple[str, list[Sitting]]]:
    for version, rows in groupby(db.execute(_RUNS).fetchall(), key=lambda row: row[0]):
        yield version, sittings(in_order([Run(*row[1:]) for row in rows]))


def _read_prompts(db: Connection, known: dict[int, Prompt], keys: Sequence[int]) -> list[Prompt]:
    """The prompts with these hashes. `known` holds those of the last call, for the next."""
    for key in known.keys() - set(keys):
        del known[key]
    if missing := sorted(set(keys) - known.keys()):
        known |= {key: read_prompt(text) for key, text in db.execute(_TEXTS, [missing]).fetchall()}
    return [known[key] for key in keys]


def _watched(db: Connection, release: Release) -> list[Metric]:
    """The measures of success, and the metrics of the suite's gates, each with its direction."""
    metrics = catalog(db, release.directions)
    watched = {name: metrics[name] for name in sorted(SUCCESS_METRICS) if name in metrics}
    for gate in release.gates:
        if gate.origin == "suite" and (metric := metrics.get(stored_name(gate.metric))):
            if metric.direction is None:
                metric = replace(metric, stated_direction="lower" if gate.min is None else "higher")
            watched.setdefault(metric.name, metric)
    return list(watched.values())


def _series(
    population: Population, same: Sequence[Sitting], scores: Sequence[tuple[Metric, list[Scores]]]
) -> Iterator[Series]:
    runs = np.array([run.number for sitting in same for run in sitting], dtype=np.intp)
    numbers = np.repeat(np.arange(len(same)), list(map(len, same)))
    tasks, units = (
        np.unique(each[runs], return_inverse=True)[1] for each in (population.task, population.unit)
    )
    for metric, options in scores:
        if chosen := preferred(options, [population]):
            known = ~np.isnan(values := chosen.values[runs])
            yield Series(metric, values[known], tasks[known], units[known], numbers[known])


def _why(decline: Decline) -> Difference:
    before, after = (
        f"{number_text(100 * level)}%" if decline.metric.bounds else number_text(level)
        for level in (decline.before, decline.after)
    )
    change = f"{decline.metric.name} went from {before} to {after}"
    return Difference(WORSE, f"{change} in a later sitting, which chance does not explain")
