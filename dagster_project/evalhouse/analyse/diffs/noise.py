"""Masks what differs between any two runs' arguments: generated ids and clock readings."""

from evalhouse.core.storage.connections import quote

MASK = "<generated>"

# The patterns read canonical JSON, which has no white space between its tokens.
_STRING = r'"(?:[^"\\]|\\.)*"'
_BOOKKEEPING_NAME = (
    r"(?:x.?)?(?:request|req|trace|span|call|tool.?call|tool.?use|run|session|correlation|work)"
    r".?id|idempotency(?:.?(?:key|token))?|client.?token|nonce|traceparent|timestamp(?:.?[mn]s)?"
    r"|ts|now|(?:created|updated|requested|sent|generated).?at"
)
_BOOKKEEPING = (
    rf'(?i)("(?:{_BOOKKEEPING_NAME})":)(?:{_STRING}|[0-9][0-9.]*)'
    r'|("(?:at|time|epoch|as.?of|current.?time)":)1[0-9]{9}[0-9.]*'
)
# Under these names even a UUID or a time is the agent's choice: which order, or when to meet.
_CHOICE = (
    r'"(?i:(?:\w*_)?(?:order|customer|account|user|tenant|invoice|payment|product|item|booking'
    r"|reservation|recipient|doc|document|start|end|due|date|departure|arrival|scheduled)s?"
    rf'(?:_?(?:ids?|uuid|number|time|date|at))?)":(?:{_STRING}|\[[^\]]*\])'
)
_GENERATED = "|".join(
    (
        r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        r"\b(?:[0-9a-f]{32}|[0-9a-f]{24}|[0-7][0-9A-HJKMNP-TV-Z]{25})\b",
        r"\b(?:call|req|toolu|msg|resp|run)[_-][0-9A-Za-z]{0,40}[0-9][0-9A-Za-z]{5,}",
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?",
    )
)


def without_noise(arguments: str, question: str) -> str:
    """SQL for the JSON text `arguments`, masked. What `question` holds was given, not generated."""
    kept_name = quote(rf'\1\2"{MASK}"')
    named = f"regexp_replace({arguments}, {quote(_BOOKKEEPING)}, {kept_name}, 'g')"
    unchosen = f"regexp_replace(named, {quote(_CHOICE)}, '', 'g')"
    # A long number is an amount or an account, and masking it would also spoil the JSON.
    generated = f"""list_filter(
        regexp_extract_all({unchosen}, {quote(_GENERATED)}),
        lambda found: not contains(coalesce({question}, ''), found)
            and not regexp_full_match(found, '[0-9]+')
    )"""
    # The outer lambda only gives `named` a name, so that it is computed once.
    return f"""list_transform([{named}], lambda named: case
        when regexp_matches(named, {quote(_GENERATED)}) then list_reduce(
            {generated}, lambda masked, found: replace(masked, found, '{MASK}'), named
        )
        else named
    end)[1]"""
