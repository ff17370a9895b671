"""The RE2 pattern that tells whether a text may hold a label with a value, in JSON or not.

Words such as `account` and `tokens` are everywhere, so what follows a name counts too.
"""

from evalhouse.ingest.redaction.named_values import SHAPES
from evalhouse.ingest.redaction.names import ENDINGS, PERSONS, spelled

PREPOSITION = "(?i:for|of|on|at|to|with|in|from|i|you|we|that)"
"""Starts the words between a name and its verb, as in "the PIN for my card is"."""

CONTAINER = rf"""{spelled(PERSONS, then="")}(?:\\*["']: ?\[?\s*\{{|:(?:\r?\n|\\[nr]))"""
"""The start of an object that describes a person."""

_PAD = r"""(?:[\s\\"'`*\[\]]|\\[nrt])*"""
_QUOTE = r"""\\*["']"""
_SIGN = r"[:=\x{ff1a}]|\\u[fF]{2}1[aA]| [-\x{2013}\x{2014}\x{2192}]| \\u2"
_SIGNED = rf"(?: ?#)?\.?(?: \([\w ]+\))?{_PAD}(?:{_SIGN})"
_SCALAR = rf"""(?:{_QUOTE}[^"']*["']|[\w.-]+)"""
_COMMA = r",(?:\s|\\[nrt])*"
_OTHER_FIELDS = rf"(?:{_COMMA}{_QUOTE}\w+{_QUOTE}\s*:\s*{_SCALAR})*"
_PAIRED = rf"(?:{_QUOTE}{_OTHER_FIELDS})?,?{_PAD}(?i:value){_PAD}[:=]"
_IN_LIST = rf"{_QUOTE}(?:\s|\\n)*(?:\]|{_COMMA}{_SCALAR}(?:\s|\\n)*[,\])])"
_IN_CODE = rf"{_PAIRED}|{_IN_LIST}|\({_QUOTE}|(?:{_QUOTE})?(?:>|</(?:name|key)>| [\w:-]+=)"
_VERB = (
    rf"(?: {PREPOSITION} (?:[^\n.,;!?]|[.,]\w)*)?(?: (?i:is|was|are|be|to|as)|:)"
    r"(?: now| still| just| \w+ly)?"
    r"| (?:will|should|would|must) be|(?:\\*'|\x{2019}|\\u2019)s"
    r"| (?:is |was |has been |set |reset |changed |updated )+(?:to|as)"
)
_CURLY_QUOTE = r"(?:\x{201c}|\x{2018}|\\u201[8c])"
_ASIDE = r"[*.]*| ?#|, which| again| please"
_IN_WORDS = rf"(?:{_ASIDE})(?:(?:{_VERB}):?|[\s.#]|\\t){_PAD}[#: ]*{_CURLY_QUOTE}?"

_PERSONAL = spelled(*(ENDINGS[each] for each in (*SHAPES, "street", "address", "name")))
_DOUBTFUL = spelled(*(ENDINGS[each] for each in ("pass", "token", "key", "cursor")))
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.?"
_NUMBER = rf"[A-Za-z-]*[\d+(]|(?:[A-Z]{{2}}|{_MONTH}) \d"
_NOT_EMPTY = r" ?(?:[^ \[\x1a]|\[[^\]]| |$)"
_NO_COUNT = r"""\d*[^\s\d,}"\\.]|\d{6}"""
_OF_SECRETS = "PASS|PW|TOKEN|KEY|PAT|AUTH|CRED|JWT|SIG"

TRIGGER = "|".join(
    (
        spelled(ENDINGS["secret"], then=""),
        rf"{_PERSONAL}(?:(?:[_-]|[A-Z])[A-Za-z0-9]*)?(?:{_SIGNED}{_NOT_EMPTY}|{_IN_CODE}|{_IN_WORDS}(?:{_NUMBER}))",
        rf"{_DOUBTFUL}(?:{_SIGNED}>?{_PAD}(?:{_NO_COUNT})|{_IN_CODE}"
        rf"|{_IN_WORDS}(?:[^\s\d]*\d|[\w-]{{16}}))",
        rf"[A-Z0-9]_(?:{_OF_SECRETS})|--[\w-]*(?:{_OF_SECRETS.lower()})",
        CONTAINER,
        r"(?i:pwd?) (?:is|was|for)",
        rf"\d[^ ]* (?:is|as) (?:my|the|your) |\w{_PAD} (?:is|as) (?:my|your) (?:new )?(?i:pw|pass)",
        rf"(?i:value){_QUOTE}\s*:\s*{_SCALAR},{_PAD}(?i:name|key|field|label|header){_QUOTE}",
    )
)
