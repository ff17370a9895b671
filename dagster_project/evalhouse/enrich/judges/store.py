"""The durable record of what the judge was asked and what it said."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import pyarrow as pa

from evalhouse.core.config.judge import Judge
from evalhouse.core.storage.changes import keep_in_batch
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.judges.questions import Call
from evalhouse.enrich.judges.verdicts import HTTP_ERROR, Reply
from evalhouse.ingest.redaction.redactor import Redactor

MOST_UNUSABLE_REPLIES = 3
HAS_EXPIRED = "Some of the text has expired, so it is not judged."

_TEXTS = pa.list_(pa.string())
_REQUESTS = pa.schema(
    {
        **dict.fromkeys(
            ("judge_version", "run_id", "other_run_id", "request_key", "obstacle"), pa.string()
        ),
        "criteria": _TEXTS,
        "span_ids": _TEXTS,
    }
)
_VERDICT = pa.struct(
    {
        "criterion": pa.string(),
        "score": pa.float64(),
        "confidence": pa.float64(),
        "reason": pa.string(),
        "step": pa.int32(),
    }
)
_REPLIES = pa.schema(
    {
        "request_key": pa.string(),
        "verdicts": pa.list_(_VERDICT),
        "error": pa.string(),
        "is_outage": pa.bool_(),
        "max_output_tokens": pa.int32(),
        "input_tokens": pa.int64(),
        "output_tokens": pa.int64(),
        "cost_usd": pa.float64(),
    }
)

# Unusable replies under a lower limit on their length do not count, so raising it tries again.
# Nor do the errors of an endpoint that had yet to give any verdict: a setting was wrong.
_HISTORY = """
create or replace temp view call_history as
with replies as (
    select
        *,
        starts_with(error, '{refused}')
            and replied_at < coalesce(min(replied_at) filter (error is null) over (), 'infinity')
            as is_before_setup,
    from raw.judge_replies
)

select
    request_key,
    bool_or(error is null)
        or count(*) filter (
            not is_outage and is_before_setup is not true and max_output_tokens >= {limit}
        ) >= {attempts}
        as is_settled,
from replies
group by request_key
"""
# A request that has a verdict is kept when its run's text expires.
_NEW_REQUESTS = f"""
create or replace temp table new_requests as
with kept as (
    select judge_version, run_id, other_run_id, '{HAS_EXPIRED}' as obstacle
    from raw.judge_requests
    semi join (from given_requests where obstacle = '{HAS_EXPIRED}') using (run_id)
    semi join (from raw.judge_replies where len(verdicts) > 0) using (request_key)
)

from given_requests anti join kept using (judge_version, run_id, other_run_id, obstacle)
except
select * exclude (requested_at) from raw.judge_requests semi join given_requests using (run_id)
"""
_REPLACE_REQUESTS = """
begin;
delete from raw.judge_requests
where (judge_version, run_id, other_run_id)
    in (select judge_version, run_id, other_run_id from new_requests);
insert into raw.judge_requests by name select *, now() as requested_at from new_requests;
commit;
"""
_AFFECTED_RUNS = """
select run_id from new_requests
union
select run_id from raw.judge_requests semi join sent_keys using (request_key)
"""


@dataclass(frozen=True)
class Request:
    """A question about one run, or two. It has either a `call` or an `obstacle`."""

    judge_version: str
    criteria: list[str]
    run_id: str
    other_run_id: str
    call: Call | None = None
    span_ids: Sequence[str] = ()
    obstacle: str | None = None


@dataclass(frozen=True)
class Stored:
    key: str
    reply: Reply
    cost_usd: float | None


class Store:
    def __init__(self, db: Connection, judge: Judge, redactor: Redactor) -> None:
        self._db, self._judge, self._redactor = db, judge, redactor
        limits = {"limit": judge.max_output_tokens, "attempts": MOST_UNUSABLE_REPLIES}
        db.execute(_HISTORY.format(refused=HTTP_ERROR, **limits))

    def history(self, keys: Collection[str]) -> dict[str, bool]:
        """For each key that was ever sent, whether it needs no further call."""
        rows = self._db.execute(
            "from call_history where request_key in (select unnest(?::json::varchar[]))",
            [msgspec.json.encode(list(keys)).decode()],
        )
        return dict(rows.fetchall())

    def add_requests(self, requests: Sequence[Request], sending: Collection[str] = ()) -> None:
        """Store the requests. Their runs join the batch, as do those that wait for `sending`."""
        rows = [
            vars(each) | {"request_key": each.call.key if each.call else None} for each in requests
        ]
        self._db.register("given_requests", pa.Table.from_pylist(rows, _REQUESTS))
        self._db.register("sent_keys", pa.table({"request_key": pa.array(sending, pa.string())}))
        self._db.execute(_NEW_REQUESTS)
        keep_in_batch(self._db, _AFFECTED_RUNS)
        self._db.execute(_REPLACE_REQUESTS)

    def add_replies(self, replies: Sequence[Stored]) -> None:
        self._db.register("new_replies", pa.Table.from_pylist([*map(self._row, replies)], _REPLIES))
        self._db.execute(
            "insert into raw.judge_replies by name select *, now() as replied_at from new_replies"
        )

    def _row(self, stored: Stored) -> dict[str, Any]:
        reply, redact = stored.reply, self._redactor.text
        return vars(reply) | {
            "request_key": stored.key,
            "verdicts": [
                vars(each) | {"reason": each.reason and redact(each.reason)}
                for each in reply.verdicts
            ],
            "error": reply.error and redact(reply.error),
            "max_output_tokens": self._judge.max_output_tokens,
            "cost_usd": stored.cost_usd,
        }
