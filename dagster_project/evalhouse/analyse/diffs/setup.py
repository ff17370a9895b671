"""What two versions' runs show of how the agent was set up: its system prompt, models and tools."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import unified_diff

from evalhouse.analyse.pairing.selection import SUITE_RUNS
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

prompts as (
    select run_id, task_id, agent_version, string_agg(content, e'\\n\\n' order by position) as text
    from conversation_messages
    inner join runs using (run_id)
    where role in ('system', 'developer') and content != '[expired]'
    group by run_id, task_id, agent_version
),

by_task as (
    select
        list(distinct text order by text) filter (agent_version = $versions[1]) as earlier,
        list(distinct text order by text) filter (agent_version = $versions[2]) as later,
    from prompts
    group by task_id
)

select earlier[1], later[1]
from by_task
where not list_has_any(earlier, later)
group by all
order by count(*) desc, 1, 2
limit 1
"""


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
    prompts = db.execute(_PROMPTS, asked).fetchall()
    return SetupChanges(
        prompt=_diff(*prompts[0]) if prompts else [],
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
