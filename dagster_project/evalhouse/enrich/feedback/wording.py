"""Finds signals in what users wrote: known phrases, their own patterns, and repeated requests."""

import hashlib

import msgspec

from evalhouse.core.config.feedback import Feedback
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.feedback.phrases import (
    ASSENT,
    BUILT_IN,
    COMMON_WORDS,
    DENIAL,
    INVITATION,
    LOOK_ALIKES,
    Phrases,
)
from evalhouse.enrich.feedback.restatements import find_restatements

_REPLIES = """
create or replace temp table replies as
select
    run_id,
    said_in_run_id,
    position,
    text,
    previous_text,
    regexp_replace(replace(replace(lower(text), '''', ''), '\u2019', ''), $look_alikes, ' ', 'g')
        as plain,
from turns
where run_id is not null
"""

_MATCHES = """
insert into found by name
select
    run_id,
    said_in_run_id,
    position,
    text,
    $signal as signal,
    $strength as strength,
    trim(regexp_extract({column}, $pattern), ' .,;!') as evidence,
from replies
where regexp_matches({column}, $pattern)
"""

_DENIALS = """
insert into found by name
with denials as (
    from replies where regexp_matches(plain, $denial)
)

select
    run_id,
    said_in_run_id,
    position,
    text,
    'complaint' as signal,
    0.4 as strength,
    plain as evidence,
from with_answers('denials')
where not regexp_matches(answer, $invitation)
"""

# Thanks beside a grievance are only manners.
_DROP_MANNERS = """
delete from found
where
    signal = 'thanks'
    and (said_in_run_id, position) in (
        select (said_in_run_id, position)
        from found
        where signal in ('complaint', 'correction', 'escalation')
    )
"""


def find_in_wording(db: Connection, settings: Feedback) -> None:
    """Add to `found` what the messages in `turns` say of the runs that they answer."""
    db.execute(_REPLIES, {"look_alikes": LOOK_ALIKES})
    for phrases in BUILT_IN:
        db.execute(_MATCHES.format(column="plain"), phrases._asdict())
    for signal, patterns in settings.patterns.items():
        for pattern in patterns:
            own = Phrases(signal, 1.0, f"(?i){pattern}")
            db.execute(_MATCHES.format(column="text"), own._asdict())
    db.execute(_DENIALS, {"denial": DENIAL, "invitation": INVITATION})
    find_restatements(db)
    db.execute(_DROP_MANNERS)


def rules_version(settings: Feedback) -> str:
    rules = [BUILT_IN, LOOK_ALIKES, ASSENT, DENIAL, INVITATION, COMMON_WORDS, settings.patterns]
    encoded = msgspec.json.encode([*rules, settings.abandoned_after_minutes], order="sorted")
    return f"rules-{hashlib.sha256(encoded).hexdigest()[:8]}"
