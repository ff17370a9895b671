"""What two versions' runs show of how the agent was set up: its system prompt, models and tools."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import unified_diff

from evalhouse.analyse.pairing.selection import SUITE_RUNS
from evalhouse.analyse.pairing.system_prompts import PROMPT_PARTS, PROMPT_TEXT, prompt_hashes
from evalhouse.core.storage.connections import Connection

_LONGEST_LINE, _MOST_LINES = 120, 2000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")

_SHARED_RUNS = f"""
with runs as (
    select
        run_id, task_id, agent_version, model_name,
        tool_versions::map(varchar, varchar) as tool_versions
    {SUITE_RUNS}
    qualify min(agent_version) over (partition by task_id)
        < max(agent_version) over (partition by task_id)
)
"""

_NAMES = f"""
{_SHARED_RUNS}
select agent_version, 'model', model_name as name from runs where name is not null
union
select agent_version, 'tool', concat_ws(' ', tool_name, tool_versions[tool_name])
from runs
inner join (select distinct run_id, tool_name from tool_calls) using (run_id)
where tool_name is not null
"""

# Prompts are filled in by task, so two of the same task are compared: the commonest such pair.
_PROMPTS = f"""
{_SHARED_RUNS},

variants as (
    select
        task_id,
        system_prompt,
        min(run_id) as run_id,
        bool_or(agent_version = $versions[1]) as is_earlier,
        bool_or(agent_version = $versions[2]) as is_later,
    from ({prompt_hashes("runs")})
    inner join runs using (run_id)
    group by all
),

by_task as (
    select
        min(system_prompt) filter (is_earlier) as earlier,
        min(system_prompt) filter (is_later) as later,
        arg_min(run_id, system_prompt) filter (is_earlier) as earlier_run,
        arg_min(run_id, system_prompt) filter (is_later) as later_run,
    from variants
    group by task_id
    having not bool_or(is_earlier and is_later) and earlier != later
)

select min(earlier_run), min(later_run)
from by_task
group by earlier, later
order by count(*) desc, 1
limit 1
"""
_TEXT = f"select {PROMPT_TEXT} from {PROMPT_PARTS} where run_id = ?"


@dataclass(frozen=True)
class SetupChanges:
    """Each list is empty if the two sides agree, or if one of them does not record it.

    Attributes:
        prompt: The lines of a unified diff, each after a `-`, a `+` or a space.
        models: Both sides' models, if they differ.
        dropped_tools: Those that only the baseline called, with their versions if known.
    """

    prompt: list[str]
    models: list[list[str]]
    dropped_tools: list[str]
    new_tools: list[str]


def setup_changes(
    db: Connection, baseline: str, candidate: str, *, has_steps: bool
) -> SetupChanges:
    """On the tasks that both ran. Unless both have all their steps, tools are not compared."""
    asked, names = {"versions": [baseline, candidate]}, defaultdict(set)
    for version, kind, name in db.execute(_NAMES, asked).fetchall():
        if has_steps or kind == "model":
            names[version, kind].add(name)
    models = [sorted(names[version, "model"]) for version in (baseline, candidate)]
    old_tools, new_tools = names[baseline, "tool"], names[candidate, "tool"]
    shown = [run_id for pair in db.execute(_PROMPTS, asked).fetchall() for run_id in pair]
    prompts = [db.execute(_TEXT, [run_id]).fetchall()[0][0] for run_id in shown]
    return SetupChanges(
        prompt=_diff(*prompts) if prompts else [],
        models=models if all(models) and models[0] != models[1] else [],
        dropped_tools=sorted(old_tools - new_tools),
        new_tools=sorted(new_tools - old_tools),
    )


def _diff(before: str, after: str) -> list[str]:
    lines = list(unified_diff(_lines(before), _lines(after), n=1, lineterm=""))[3:]
    return [" …" if line.startswith("@@") else line for line in lines]


def _lines(prompt: str) -> list[str]:
    """A paragraph on one line is split into sentences, so that an edit in it can be found."""
    parts = (
        _SENTENCE_END.split(line) if len(line) > _LONGEST_LINE else [line]
        for line in prompt.splitlines()
    )
    return [each for part in parts for each in part][:_MOST_LINES]
