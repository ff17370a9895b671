"""Where each kind of text lies, and what is left there once it has expired.

Each place is a table, a join that gives its rows their expired `fields`, and new values by column.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.config.sources import RUN_FIELD_GROUPS
from evalhouse.core.storage.changes import CONVERSATION_TRACES
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.steps import derived_table
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.expired import TEXT_MACROS
from evalhouse.pipeline.removal.identifiers import identifiers_of

EXPIRED_RUNS = "scratch.main.expired_runs"

# Frameworks' own spans and attributes hold dumps of their state, which repeat all three.
_DUMPED = "['messages', 'tool_arguments', 'tool_results']"
_REMARKED = "['messages', 'notes']"
_DUMP_NAME = (
    "(?i)(^|[._])"
    "(input|output|message|prompt|completion|answer|content|argument|result|query|text)s?$"
)
_DUMP_VALUE = r'^"?(\{|\[\s*[{\[])'
_ERROR_NAME = "(?i)error|exception|traceback"
EMPTY_RESULT = (
    r'(?i)^[\s"]*(\[\s*\]|\{\s*\}|no (results|matches|documents)( found)?\.?|\{[^\[\]{}]*\W'
    r"(results?|items|data|hits|matches|documents|records|rows)\W\s*:\s*\[\s*\][^\[\]{}]*\})"
    r'[\s"]*$'
)
"""What dbt's macro `is_empty_result` matches."""

_WITH_COHORTS = f"""(
    select run_id, cluster_id as own_cluster, cohorts::map(varchar, varchar) as own_cohorts
    from agent_runs
    semi join (from {EXPIRED_RUNS} where list_contains(fields, 'identifiers')) using (run_id)
) as e"""

_MACROS = f"""
create or replace temp macro after(text, fields, causes) as
    if(text is not null and list_has_any(fields, causes), '{EXPIRED}', text);

-- Raw arguments stay equal where they were, since that pairs requests with their tool spans.
create or replace temp macro arguments_after(text, fields, is_raw) as case
    when text is null or not list_contains(fields, 'tool_arguments') then text
    when not is_raw then '"{EXPIRED}"'
    when starts_with(text, '"{EXPIRED}') then text
    else '"{EXPIRED}' || left(sha256(getvariable('expiry_key') || text), 16) || '"'
end;

create or replace temp macro calls_after(calls, fields, is_raw) as if(
    list_contains(fields, 'tool_arguments'),
    to_json(list_transform(
        from_json(calls, '[{{"arguments": "varchar", "call_id": "varchar", "name": "varchar"}}]'),
        lambda c: struct_update(c, arguments := arguments_after(c.arguments, fields, is_raw))
    ))::varchar,
    calls::varchar
);

-- A failed call's error and its result are often one text. An empty result stays empty.
create or replace temp macro result_after(text, fields, has_failed) as case
    when has_failed then after(text, fields, ['tool_results', 'errors'])
    when text is null or not list_contains(fields, 'tool_results') then text
    when strlen(text) <= 1000 and regexp_matches(text, '{EMPTY_RESULT}') then '[]'
    else '{EXPIRED}'
end;

create or replace temp macro attribute_causes(name, value) as list_concat(
    ['attributes'],
    if(regexp_matches(name, '{_ERROR_NAME}'), ['errors'], []),
    if(regexp_matches(name, '{_DUMP_NAME}'), {_DUMPED}, []),
    if(regexp_matches(value, '{_DUMP_VALUE}'), {_DUMPED}, [])
);

create or replace temp macro names_a_run(name, naming_keys) as
    list_contains(naming_keys, name)
    or list_contains({[*RUN_FIELD_GROUPS]}, split_part(name, '.', 1));

-- The same as `expired_name` in Python.
create or replace temp macro expired_name(name) as case
    when name = '' or starts_with(name, '[expired:') then name
    else '[expired:' || left(sha256(getvariable('expiry_key') || name), 16) || ']'
end;

create or replace temp macro field_after(name, field, fields) as if(
    list_contains(fields, 'identifiers') and list_contains(getvariable('identifier_fields'), field),
    expired_name(name),
    name
);

create or replace temp macro cohorts_after(object, fields) as if(
    list_contains(fields, 'identifiers'),
    to_json(map_from_entries(list_transform(
        map_entries(object::json::map(varchar, varchar)),
        lambda c: struct_update(c, value := field_after(c.value, 'cohorts.' || c.key, fields))
    )))::varchar,
    object::varchar
);

-- SDKs repeat an identifier under names of their own, so any attribute that equals one goes too.
create or replace temp macro without_identifiers(entries, naming_keys) as list_transform(
    [[
        expired_name(own.value ->> '$') for own in entries
        if list_contains(getvariable('identifier_keys'), own.key)
    ]],
    lambda identifiers: list_transform(entries, lambda each: if(
        list_contains(identifiers, expired_name(each.value ->> '$')) and (
            list_contains(getvariable('identifier_keys'), each.key)
            or not names_a_run(each.key, naming_keys)
        ),
        struct_update(each, value := to_json(expired_name(each.value ->> '$'))),
        each
    ))
)[1];

create or replace temp macro attributes_after(object, fields, naming_keys) as if(
    fields = ['notes'],
    object::varchar,
    to_json(map_from_entries(list_filter(
        if(
            list_contains(fields, 'identifiers'),
            without_identifiers(map_entries(object::json::map(varchar, json)), naming_keys),
            map_entries(object::json::map(varchar, json))
        ),
        lambda entry: names_a_run(entry.key, naming_keys)
            or not list_has_any(fields, attribute_causes(entry.key, coalesce(entry.value, '')))
    )))::varchar
)
"""


class Place(NamedTuple):
    table: str
    join: str
    values: dict[str, str]


def clear(db: Connection, workspace: Workspace, places: Iterable[Place]) -> int:
    """Give each place its new values. Returns how many rows changed."""
    db.execute("set variable expiry_key = ?", [workspace.key.hex()])
    for name, values in identifiers_of(workspace.config)._asdict().items():
        db.execute(f"set variable identifier_{name} = ?::varchar[]", [values])
    db.execute(_MACROS)
    db.execute(TEXT_MACROS)
    total = 0
    for table, join, values in places:
        changes = ", ".join(f"{column} = {value}" for column, value in values.items())
        differs = " or ".join(
            f"{column}::varchar is distinct from ({value})::varchar"
            for column, value in values.items()
        )
        target = table if "." in table else derived_table(table)
        statement = f"update {target} set {changes} from {join} and ({differs})"
        total += db.execute(statement).fetchall()[0][0]
    return total


def raw_step_places() -> Iterator[Place]:
    """Here and below, the joins are to the tables of `expiry` and `expiry_steps`."""
    same_span = "expiring_spans as e where spans.rowid = e.place"
    yield Place("raw.spans", same_span, _span("e.step_kind", "e.step_status", is_raw=True))
    same_message = "expiring_messages as e where messages.message_id = e.message_id"
    yield Place("raw.messages", same_message, _message(is_raw=True))


def raw_remark_places() -> Iterator[Place]:
    yield _remark("raw.labels", "note", "['notes']")
    yield _remark("raw.judgments", "reason", ids="run_id, other_run_id")
    yield _remark("raw.feedback", "text")
    yield Place(
        "raw.judge_replies",
        "expiring_replies as e where judge_replies.request_key = e.request_key",
        {
            "verdicts": "list_transform(verdicts, lambda v: "
            f"struct_update(v, reason := after(v.reason, e.fields, {_REMARKED})))",
            "error": f"after(error, e.fields, {_REMARKED})",
        },
    )


def step_places() -> Iterator[Place]:
    yield _of_runs("trace_spans", _span("kind", "status", is_raw=False))
    yield _of_runs("conversation_messages", _message(is_raw=False))
    yield _of_runs(
        "tool_calls",
        {
            "arguments": "arguments_after(arguments::varchar, e.fields, false)",
            "result": "result_after(result, e.fields, tool_call_status = 'error')",
            "error": "result_after(error, e.fields, true)",
        },
    )


def run_places() -> Iterator[Place]:
    """On a cluster, both the shards and the coordinator have these tables."""
    yield _of_runs(
        "agent_runs",
        {
            "final_output": _said("final_output"),
            "input": _said("input"),
            "error": "after(error, e.fields, ['errors'])",
            "attributes": "attributes_after(attributes, e.fields, e.naming_keys)",
            **_identifiers("tenant", "conversation_id", "cluster_id"),
            "cohorts": "cohorts_after(cohorts, e.fields)",
            "expired_fields": "e.fields",
            "kept_as": "e.record_id",
        },
    )
    yield Place(
        "run_cohorts",
        f"{_WITH_COHORTS} where run_cohorts.run_id = e.run_id",
        {"cohort_value": _own_cohort("cohort", "cohort_value")},
    )
    yield _of_runs("run_grades", {"reason": "lasting_reason(grader, verdict, reason, e.fields)"})


def record_places() -> Iterator[Place]:
    said = {column: _said(column) for column in ("final_output", "user_input")}
    yield _of_runs("eval_records", said | _identifiers("conversation_id"))
    yield Place(
        "eval_records",
        f"{_WITH_COHORTS} where eval_records.run_id = e.run_id",
        {
            "cluster_id": _if_own("cluster_id", "e.own_cluster"),
            "cohorts": f"""to_json(map_from_entries(list_transform(
                map_entries(cohorts::map(varchar, varchar)),
                lambda c: struct_update(c, value := {_own_cohort("c.key", "c.value")})
            )))""",
        },
    )
    yield _of_runs("internal.searched_runs", _identifiers("conversation_id"))
    yield _of_runs("conversations", _identifiers("conversation_id"))
    is_silent = "list_contains(e.fields, 'messages')"
    yield _of_runs(
        CONVERSATION_TRACES,
        {
            **_identifiers("conversation_id", "tenant"),
            "first_message": _said("first_message"),
            **{
                column: f"if({is_silent} and {column} is not null, hash('{EXPIRED}'), {column})"
                for column in ("question", "last_answer", "answer")
            },
            "kept_run_id": f"if({is_silent}, e.run_id, null)",
            "kept_lacks_turns": "lacks_turns",
        },
    )
    yield _remark("human_labels", "note", "['notes']")
    yield _remark("user_feedback_signals", "text", only="source = 'event'")
    yield Place(
        "user_feedback_signals",
        "settled_runs as e where source != 'event' "
        "and coalesce(said_in_run_id, user_feedback_signals.run_id) = e.run_id",
        {"evidence": f"'{EXPIRED}'", "text": f"if(text is null, null, '{EXPIRED}')"},
    )
    yield _remark("llm_judge_results", "reason")
    yield _remark("pairwise_verdicts", "reason", ids="first_run_id, second_run_id")


def _span(kind: str, status: str, *, is_raw: bool) -> dict[str, str]:
    return {
        "input": f"""case
            when {kind} = 'tool' then arguments_after(input, e.fields, {is_raw})
            else after(input, e.fields, if(input = e.run_input, ['messages'], {_DUMPED}))
        end""",
        "output": f"""case
            when {kind} in ('tool', 'retrieval')
                then result_after(output, e.fields, {status} = 'error')
            else after(output, e.fields, {_DUMPED})
        end""",
        "answer": _said("answer"),
        "error": f"""case
            when {kind} = 'tool' then result_after(error, e.fields, true)
            else after(error, e.fields, ['errors'])
        end""",
        "attributes": "attributes_after(attributes, e.fields, e.naming_keys)",
        "resource": "attributes_after(resource, e.fields, e.naming_keys)",
    }


def _message(*, is_raw: bool) -> dict[str, str]:
    return {
        "content": """case
            when role = 'tool' then result_after(content, e.fields, is_error)
            else after(content, e.fields, ['messages'])
        end""",
        "tool_calls": f"calls_after(tool_calls, e.fields, {is_raw})",
    }


def _said(column: str) -> str:
    return f"after({column}, e.fields, ['messages'])"


def _identifiers(*columns: str) -> dict[str, str]:
    return {column: f"field_after({column}, '{column}', e.fields)" for column in columns}


def _own_cohort(name: str, value: str) -> str:
    return _if_own(value, f"e.own_cohorts[{name}]")


def _if_own(value: str, own: str) -> str:
    """A cohort or cluster expires if it is the run's own. One that its task gives it stays."""
    return f"if(expired_name({value}) = {own}, {own}, {value})"


def _of_runs(table: str, values: dict[str, str]) -> Place:
    return Place(table, f"{EXPIRED_RUNS} as e where {table}.run_id = e.run_id", values)


def _remark(
    table: str, column: str, causes: str = _REMARKED, *, ids: str = "run_id", only: str = "true"
) -> Place:
    remarked = f"(select id from expiring_remarks where list_has_any(fields, {causes}))"
    is_remarked = " or ".join(f"{each} in {remarked}" for each in ids.split(", "))
    join = f"(select 1) where ({is_remarked}) and {only} and {column} is not null"
    return Place(table, join, {column: f"'{EXPIRED}'"})
