"""Asks the judge what went wrong in a sample of failed runs, and writes `run_defects`.

The requests and replies are stored as all others are, so erasure and expiry reach them. They have
no criteria, which keeps them out of the verdicts and metrics.
"""

from contextlib import closing
from dataclasses import replace

from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import TEXT, described, replace_table
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.judges.budget import Budget, left_for_defects
from evalhouse.enrich.judges.outcome import read_outcome, write_outcome
from evalhouse.enrich.judges.panel import Panel, load_panel
from evalhouse.enrich.judges.questions import Question
from evalhouse.enrich.judges.schedule import Schedule
from evalhouse.enrich.judges.store import Store
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import Redactor

TABLE = "run_defects"
_SCHEMA = described(
    "One row per defect that the judge found in a failed run. All are model-labelled.",
    run_id=(TEXT, "The run."),
    kind=(TEXT, "One of a fixed list, such as `wrong_tool`. `none` if the judge found no defect."),
    span_id=(TEXT, "The step that shows it. Null if the judge named none."),
    evidence=(TEXT, "What the judge saw there, in its own words."),
    judge_version=(TEXT, "The model, and a hash of what it was asked."),
)

_ASKED = "from raw.judge_requests where len(criteria) = 0"
_FOUND = f"""
with replies as (
    select run_id, judge_version, span_ids, verdicts
    from ({_ASKED})
    inner join (from raw.judge_replies where error is null) using (request_key)
    semi join agent_runs using (run_id)
    qualify row_number() over (partition by run_id order by requested_at desc, replied_at) = 1
)

select run_id, criterion as kind, span_ids[step] as span_id, reason as evidence, judge_version
from (select *, unnest(verdicts, max_depth := 2) from replies)
order by run_id, kind
"""
# Those that were asked about before keep their place in the draw, so deriving all runs again asks
# about no others. Calls that an earlier build could not finish come last.
_SAMPLE = f"""
with drawn as (
    select run_id, md5($seed || ' ' || run_id) as turn
    from ({{failed}})
    semi join (from agent_runs where trace_status = 'ok') using (run_id)
    where list_contains($origins::varchar[], origin)
    order by turn
    limit $size
),

unanswered as (
    select run_id
    from ({_ASKED} and judge_version = $version and request_key is not null)
    semi join (from agent_runs where list_contains($origins::varchar[], origin)) using (run_id)
    anti join (from call_history where is_settled) using (request_key)
    anti join drawn using (run_id)
    order by requested_at desc, run_id
    limit $size
)

select run_id from (from drawn union all by name from unanswered) order by turn nulls last, run_id
"""


def update_defects(db: Connection, workspace: Workspace, failed: str) -> int:
    """Ask the configured judge, if any, and write the table. Returns its rows.

    Args:
        failed: The query for the `run_id` and `origin` of the batch's failed runs.
    """
    if (panel := load_panel(workspace)) and panel.defects:
        _ask(db, panel, panel.defects, redactor_of(workspace), failed)
    rows = db.sql(_FOUND).to_arrow_table().cast(_SCHEMA)
    replace_table(db, TABLE, rows)
    return len(rows)


def _ask(db: Connection, panel: Panel, question: Question, redactor: Redactor, failed: str) -> None:
    from evalhouse.enrich.judges.sending import Sender  # The openai client is slow to import.

    judge, before = panel.judge, read_outcome(db)
    if before.stopped_by:
        return
    store = Store(db, judge, redactor)
    draw = {"seed": str(judge.seed), "origins": list(judge.origins), "size": judge.max_defect_calls}
    sample = db.execute(_SAMPLE.format(failed=failed), draw | {"version": question.version})
    groups = [[(run_id, "")] for (run_id,) in sample.fetchall()]
    budget = Budget(left_for_defects(judge, before.calls, before.cost_usd or 0), panel.price)
    with closing(Sender(judge, budget, store)) as sender:
        Schedule(db, store, budget, sender.dispatch).walk(question, groups)
    after = replace(
        before,
        calls=before.calls + sender.answered + sender.failed,
        failed_calls=before.failed_calls + sender.failed,
        cost_usd=None if before.cost_usd is None else before.cost_usd + budget.spent,
        stopped_by=sender.stopped_by and redactor.text(sender.stopped_by),
    )
    write_outcome(db, after)
