"""Gives each run of the batch its contract, and hands the contracts to dbt as tables."""

from typing import Any

import pyarrow as pa

from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import replace_table
from evalhouse.enrich.graders.arguments import ARGUMENT_RULE, argument_rules
from evalhouse.enrich.graders.catalog import BLIND_VERDICTS, STATED_TOOL_RULES
from evalhouse.enrich.graders.resolution import Resolved, Resolver, TaskTerms, built_in_row
from evalhouse.enrich.graders.tool_names import ToolNames

RUN_CONTRACTS = "scratch.grading.run_contracts"
SPANS_PER_PART = 300_000
"""dbt grades the batch in parts of this size, which bounds its memory."""
_RESULT_BYTES_PER_SPAN = 800

_TEXT, _NUMBER, _NAMES = pa.string(), pa.float64(), pa.list_(pa.string())
_GRADER = {
    **dict.fromkeys(("grader", "dimension", "version", "expects", "criterion"), _TEXT),
    "is_plain": pa.bool_(),
    "pass_at": _NUMBER,
}
_BUDGETS = ("max_steps", "max_depth", "max_tokens", "max_latency_ms", "max_cost_usd")
_TOOL_LISTS = (
    *("allowed_tools", "forbidden_tools", "needs_approval", "needs_confirmation"),
    *("idempotency_keys", "duplicate_effects", "stop_after"),
)
_CONTRACTS = pa.schema(
    {
        "contract_id": pa.int32(),
        "graders": pa.list_(pa.struct(_GRADER)),
        **dict.fromkeys(("exact", "regex", "citation_pattern"), _TEXT),
        **dict.fromkeys(("tool_match", "idempotency_argument"), _TEXT),
        **dict.fromkeys((*_BUDGETS, "max_repeats"), _NUMBER),
        **dict.fromkeys((*_TOOL_LISTS, "required_evidence"), _NAMES),
        **dict.fromkeys(("receipts", "has_tenant_scope", "checks_citations"), pa.bool_()),
        "has_tool_rules": pa.bool_(),
        "numeric": pa.struct({"value": _TEXT, "tolerance": _NUMBER, "relative": _NUMBER}),
        "expected_tools": pa.list_(pa.struct({"name": _TEXT, "arguments": _TEXT})),
        "only_after": pa.list_(pa.struct({"tool": _TEXT, "after": _TEXT})),
        "argument_rules": pa.list_(ARGUMENT_RULE),
    }
)

_KEYED_RUNS = f"""
    create or replace temp table keyed_runs as
    select
        run_id, task_id, pairs,
        greatest(span_count, result_bytes // {_RESULT_BYTES_PER_SPAN}) as weight,
        terminal_state = 'error' and origin = 'suite' as has_crashed
    from agent_runs
    semi join {CHANGED_RUNS} using (run_id)
    left join (
        select run_id, list_sort(list([cohort, cohort_value])) as pairs
        from run_cohorts
        semi join (select unnest($1::varchar[][]) as pair) on [cohort, cohort_value] = pair
        semi join {CHANGED_RUNS} using (run_id)
        group by run_id
    ) as cohorts using (run_id)
    left join (
        select run_id, sum(strlen(result)) as result_bytes
        from tool_calls
        semi join {CHANGED_RUNS} using (run_id)
        group by run_id
    ) as results using (run_id)
"""
_GROUPS = """
    select task_id, pairs, has_crashed, ideal, expected_tools, contract
    from (select distinct task_id, pairs, has_crashed from keyed_runs)
    left join tasks using (task_id)
"""


def assign_contracts(db: Connection, resolver: Resolver) -> list[Resolved]:
    """Write the contracts and each run's. A contract's id is its place in the result."""
    db.execute(_KEYED_RUNS, [resolver.scoped_cohorts])
    groups = db.sql(_GROUPS).to_arrow_table()
    rows = list(zip(*groups.to_pydict().values(), strict=True))
    counts_crashes = any(row[2] for row in rows) and _suite_is_graded(db, resolver)
    numbers: dict[tuple[Resolved, bool], int] = {}
    ids = []
    for task_id, cohorts, has_crashed, *task in rows:
        contract = resolver.resolve(task_id, TaskTerms(*task), cohorts or ())
        must_not_crash = contract.grades_the_task or (has_crashed and counts_crashes)
        ids.append(numbers.setdefault((contract, must_not_crash), len(numbers)))

    db.execute("create schema if not exists scratch.grading")
    tools = called_tools(db)
    contracts = [_row(number, *key, tools) for key, number in numbers.items()]
    replace_table(db, "scratch.grading.contracts", pa.Table.from_pylist(contracts, _CONTRACTS))
    blind = [{"grader": name, "blind_verdicts": each} for name, each in BLIND_VERDICTS.items()]
    replace_table(db, "scratch.grading.blind_verdicts", pa.Table.from_pylist(blind))
    db.register("run_groups", groups.append_column("contract_id", pa.array(ids, pa.int32())))
    db.execute(
        f"create or replace table {RUN_CONTRACTS} as select run_id, contract_id, "
        f"sum(weight) over (rows unbounded preceding)::bigint // {SPANS_PER_PART} "
        "as batch_part "
        "from keyed_runs as runs inner join run_groups as groups "
        "on runs.task_id is not distinct from groups.task_id "
        "and runs.pairs is not distinct from groups.pairs and runs.has_crashed = groups.has_crashed"
    )
    return [contract for contract, _ in numbers]


def _suite_is_graded(db: Connection, resolver: Resolver) -> bool:
    """Whether the config or any task has a task grader.

    Without one, crashes alone would make `grade.task` read 0%.
    """
    tasks = db.execute("select ideal, expected_tools, contract from tasks where not is_retired")
    return resolver.config_grades_tasks or any(
        resolver.resolve(None, TaskTerms(*task)).grades_the_task for task in tasks.fetchall()
    )


def called_tools(db: Connection) -> ToolNames:
    """The tools that the runs of the batch call."""
    found = db.execute(
        f"select distinct tool_name from tool_calls semi join {CHANGED_RUNS} using (run_id) "
        "where tool_name is not null"
    )
    return ToolNames(tool for (tool,) in found.fetchall())


def _row(
    contract_id: int, contract: Resolved, must_not_crash: bool, tools: ToolNames
) -> dict[str, Any]:
    terms = dict(contract.terms)
    for key in terms.keys() & _TOOL_LISTS:
        tools_of = tools.permitted if key == "allowed_tools" else tools.restricted
        terms[key] = [tool for name in terms[key] for tool in tools_of(name)]
    numeric, citations = terms.get("numeric"), terms.get("citations")
    no_crash = [built_in_row("no_crash", {"no_crash": True})] if must_not_crash else []
    return terms | {
        "contract_id": contract_id,
        "graders": contract.graders + no_crash,
        "numeric": numeric and numeric | {"value": str(numeric["value"])},
        "checks_citations": citations is not None,
        "citation_pattern": None if citations is True else citations,
        "has_tenant_scope": "tenant_scope" in terms,
        "has_tool_rules": not STATED_TOOL_RULES.isdisjoint(terms),
        "argument_rules": [
            rule | {"tool": tool}
            for rule in argument_rules(terms)
            for tool in (["*"] if rule["tool"] == "*" else tools.restricted(rule["tool"]))
        ],
        "only_after": [
            {"tool": tool, "after": after}
            for rule in terms.get("only_after", ())
            for tool in tools.restricted(rule["tool"])
            for after in ([rule["after"]] if isinstance(rule["after"], str) else rule["after"])
            if tool != after
        ],
    }
