"""Extracts the signals of tonight's conversations, and hands them to dbt."""

from collections.abc import Callable
from pathlib import Path

from evalhouse.core.config.feedback import Feedback
from evalhouse.core.plugins import PluginHost
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.feedback.custom import find_with_extractor
from evalhouse.enrich.feedback.endings import find_in_endings
from evalhouse.enrich.feedback.expired import recall_signals
from evalhouse.enrich.feedback.ratings import write_rules
from evalhouse.enrich.feedback.turns import find_turns
from evalhouse.enrich.feedback.wording import find_in_wording, rules_version

_IN_REPLIES = ("complaint", "correction", "reformulation", "thanks")

_FOUND = """
create or replace temp table found (
    run_id varchar,
    signal varchar,
    strength double,
    evidence varchar,
    text varchar,
    said_in_run_id varchar,
    position integer,
    extractor_version varchar,
)
"""

# A run that ends on a user's message and the next run, which answers it, both hold that message.
_SIGNALS = """
create or replace table scratch.main.extracted_signals as
select
    run_id,
    signal,
    strength,
    left(evidence, 200) as evidence,
    left(text, 1000) as text,
    said_in_run_id,
    case when said_in_run_id = run_id then position end as message_position,
    coalesce(extractor_version, $version) as extractor_version,
from found
qualify row_number() over (
    partition by run_id, signal, found.text
    order by strength desc, said_in_run_id != run_id, position, evidence, extractor_version
) = 1
"""

# Which signals each run could have had. A suite's run of one question cannot have a reply.
_SEARCHES = """
create or replace table scratch.main.signal_searches as
with runs as (
    select
        run_id,
        origin = 'production' as is_production,
        is_production or user_message_count > 1 or run_number > 1 or next_run_id is not null
            as can_have_reply,
        conversation in (select unnest($failed::varchar[])) as has_failed,
    from conversation_runs
    where has_input or run_id in (select run_id from turns)
),

kinds as materialized (
    select
        *,
        ['negative', 'escalation']
            || if(can_have_reply, $in_replies::varchar[], [])
            || if(can_have_reply and not has_failed, $own::varchar[], [])
            || if(is_production, ['abandonment'], []) as signals,
    from (select distinct is_production, can_have_reply, has_failed from runs)
)

select run_id, signals from runs inner join kinds using (is_production, can_have_reply, has_failed)
"""


def extract_signals(
    db: Connection, settings: Feedback, root: Path, redact: Callable[[str], str], host: PluginHost
) -> int:
    """Write the batch's signals, and which were looked for. Returns how many were found.

    The batch must hold whole conversations (`widen_batch`). An own extractor lies under `root`.
    """
    find_turns(db)
    db.execute(_FOUND)
    find_in_wording(db, settings)
    find_in_endings(db, settings)
    failed: list[str] = []
    in_replies = {*_IN_REPLIES, *settings.patterns} - {"escalation", "abandonment"}
    own: set[str] = set()
    if settings.extractor:
        failed = find_with_extractor(db, settings.extractor, root, redact, host)
        own = set(settings.extractor.signals) - in_replies - {"escalation", "abandonment"}
    searches = {"in_replies": sorted(in_replies), "own": sorted(own), "failed": failed}
    db.execute(_SEARCHES, searches)
    write_rules(db, settings, redact)
    [(count,)] = db.execute(_SIGNALS, {"version": rules_version(settings)}).fetchall()
    recall_signals(db)
    return int(count)
