"""The names that say a value is private, such as `DB_PASS`, `acctNo` and `Date of birth`."""

import re
from functools import lru_cache

_NUMBER = r"(?:numbers?|nums?|nos?|nr|nbr)"
_PERSON = (
    "user|customer|client|patient|passenger|guest|employee|person|contact|recipient|sender|holder"
    "|member|applicant|beneficiary|payee|buyer|student|travell?er|spouse"
)
_PROVIDER = "openai|anthropic|azure|aws|stripe|google|gemini|github|slack|twilio|sendgrid"

# How a name ends, by what it means. `_` stands for any way of joining words, or none.
# `~` marks a name that is common inside other words, which spares the triggers many false hits.
ENDINGS = {
    "secret": (
        r"(?:pass_(?:word|wd|phrase|code)|pswd|psk|secret|cookie|security_answer"
        r"|passwort|kennwort|mot_de_passe|senha|wachtwoord|shared_key|unlock_code"
        r"|(?:api|secret|private|access|account|subscription|signing|encryption|master|licen[cs]e"
        rf"|app|auth|admin|ssh|consumer|{_PROVIDER})_key"
        rf"|(?:access|refresh|auth|api|session|bearer|bot|reset|csrf|{_PROVIDER})_token"
        r"|(?:recovery|backup)_code|(?:seed|recovery)_phrase|(?:store|key)pass)s?|authorization"
    ),
    # These four have harmless uses too, so the value must look the part.
    "pass": r"pass|pwds?|pws?",
    "token": r"tokens?|credentials?|creds?|auth|jwt|~pat|sig|signature|hmac",
    "key": r"keys?",
    "cursor": r"cursor|(?:page|next|continuation|pagination|sync)_token",
    "phone": (
        rf"(?:(?:tele|cell)?phones?|telefon[eo]?|mobiles?|fax|~tel|cell|~ph|~mob|msisdn|whatsapp|landline|sms)"
        rf"(?:_(?:home|work|mobile))?(?:\.?_{_NUMBER})?"
        rf"|(?:contact|callback|caller|my|his|her|best|new|home|work|office|from|to)_{_NUMBER}"
    ),
    "card": rf"(?:cards?|~cc|~pan|visa|mastercard|amex)(?:_{_NUMBER})?",
    "account": (
        rf"(?:accounts?|acct|~acc|a/c|ibans?|bban|routing|aba|sort_code)(?:\.?_{_NUMBER})?"
    ),
    "national_id": (
        r"(?:ssns?|~ss|social(?:_(?:security|insurance))?|national_(?:ids?|identity|insurance)"
        r"|tax(?:payer)?_(?:ids?|identification)|itin|~tin|~ein|nino|~sin|nhs|aadhaa?r|cpf|passports?"
        rf"|driv(?:er'?s?|ing)_licen[cs]e|(?:government|govt?)_id|id_card)(?:_{_NUMBER})?"
        rf"|(?:tax|ni|ss|licen[cs]e|id|identity|dl|medicare|personal)_{_NUMBER}"
    ),
    "cvv": (
        r"(?:cv[vcn]s?|csc|~cid|ccv|security_code|card_verification|digits_on_the_back)"
        rf"(?:_(?:code|{_NUMBER}))?"
    ),
    "pin": rf"(?:mpin|~pins?|otp|(?:verification|one_time|2fa|mfa)_code)(?:_(?:codes?|{_NUMBER}))?",
    "name": (
        r"(?:first|last|middle|full|given|family|maiden|legal|sur|fore|billing|shipping)_names?"
        rf"|[fl]name|(?:{_PERSON})s?(?:'s)?_(?:display_|real_)?names?"
        r"|(?:card|account|policy)_holder"
        r"|name_on_(?:card|account)|name_(?:first|last|middle|full|given|family)"
    ),
    "street": (
        r"street(?:_(?:name|address|line))?|addr(?:ess)?_lines?"
        r"|(?:home|billing|shipping|mailing|postal|delivery|residential)_addr(?:ess(?:es)?)?"
    ),
    "address": r"addr(?:ess(?:es)?)?|residence",
    "birth_date": r"dobs?|d\.o\.b|dates?_of_birth|birth_(?:date|day)s?|born(?:_on)?",
}
_QUALIFIERS = (
    r"(?:_(?:values?|string|str|text|hash|base|b64|base64|plain|plaintext|raw|confirm|confirmation"
    r"|prod|production|staging|dev|test|live|old|new|primary|secondary|backup|list|v?\d\d?))*"
)
"""What may follow an ending and leave its meaning as it is, as in `SECRET_KEY_BASE`."""

PERSONS = rf"(?:{_PERSON})s?|name"
"""Objects that are not private as a whole, but in which a name is a person's."""


def spelled(*endings: str, then: str = _QUALIFIERS) -> str:
    """A pattern, for `re` and RE2 alike, of the endings however their words are joined."""

    def at_word_start(found: re.Match[str]) -> str:
        return rf"(?:(?:\b|_|\\[nrt]){found[1]}|(?-i:{found[1].upper()}))"

    joined = f"(?:{'|'.join(endings)}){then}".replace("_", "[ _.-]?")
    return f"(?i:{re.sub('~(.)', at_word_start, joined)})"


# A short ending must start a word: `hotel` is no `tel`. A long one may be glued on: PGPASSWORD.
_WORD_START = (
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z])|(?=(?i:[a-z]{6}|token|phone|api)))"
)
_BY_MEANING = (f"(?P<{name}>{spelled(each.replace('~', ''))})" for name, each in ENDINGS.items())
_ENDING = re.compile(rf"{_WORD_START}(?:{'|'.join(_BY_MEANING)})\Z", re.ASCII)
_HARMLESS_ENDINGS = r"""(?:
        (?:idempotency|client|[be]os|pad|stop|unk|sep|cls|mask|max|input|output|prompt|completion
          |total|first|last)_tokens?
      | (?:thought|function|method|type|email)_signature
      | (?:prior|pre|payment|return|requires|needs)_authorization
      | (?:idempotency|cache|sort|primary|foreign|partition|public|publishable|object|s3|row|hash
          |range|dedupe?|routing|lookup|group|index|unique|run|task|issue|project|file|asset)_keys?
      | (?:boarding|first|second|third|forward|backward|day|season|bus|tests?|is|must|to)_pass
      | (?:ip|ipv[46]|mac|e_mail|web|server|host|remote|local|memory|wallet)_addr(?:ess(?:es)?)?
      | (?:user(?!\.)|(?:mcp|db|http|rpc)\.client)_names?
      | (?:repo|repository|model|tool|function|class|file)_full_name
      | (?:get|find|lookup|update|change|verify)_[\w-]*name
    )""".replace("_", "[ _.-]?")
_HARMLESS = re.compile(
    rf"^(?:outcomes|cohorts|tool_versions)\.|(?<![a-z]){_HARMLESS_ENDINGS}\Z", re.VERBOSE
)
_VARIABLE = re.compile(r"(?<![\w-])[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++\Z")
# As in API_KEY_OPENAI, where the last words say whose it is.
_OWNED = re.compile(
    rf"{spelled(ENDINGS['secret'])}(?:(?:_[A-Z0-9]+){{1,2}}|_for_\w+|For[A-Z]\w+)\Z", re.ASCII
)
# Fields that tell about a private value without holding it.
_ABOUT = re.compile(
    r"(?:^|[_-]|(?<=[a-z])(?=[A-Z]))(?i:(?:type|description|title|format|pattern|name|id|label|ref"
    r"|kind|status|domain|path|file|dir|env|var|url|uri|arn|header|prefix|length|min|max|count|age"
    r"|policy|required|enabled|secure|site|scope|expire|expiry|ttl|timeout|day|second|at|created"
    r"|balance|amount|price|cost|total|limit|fee|time|date|ms|rate|score|size|attempt|[a-z]{3,}ed"
    r"|stdin|hint|strength|model|brand|position|index|version|provider|region|method|mode|algorithm|user|username|email|host|port|item|error)s?)\Z"
)
# In a contract, a JSON Schema or a wrapper, the value stands one key below its name.
_HOLDS_PARENT = re.compile(r"(?i:equals|one_of|const|enum|number|current|formatted|e164|\d+)")
_REMARK = re.compile(r" \([\w ]+\)\Z")
_LAST_WORD = re.compile(r"(?:[_-][A-Za-z0-9]+|(?<=[a-z])[A-Z][a-z0-9]+)\Z")
_PLURAL = re.compile(r"(?i:(?<!s)s)(?:\.\w+)?\Z")
_TOOL = re.compile(
    r"(?i:(?:^|\.)(?:get|list|set|read|create|update|delete|revoke|clear|rotate|search)_\w+)\Z"
)


def meaning_of(name: str) -> str | None:
    """What a field of this name or dotted path holds, as a key of ENDINGS, if it is private."""
    return _meaning(name[-100:])


@lru_cache(maxsize=8192)
def _meaning(path: str) -> str | None:
    path = _REMARK.sub("", path).rstrip(" .:*#")
    if meaning := _own_meaning(path):
        return meaning
    parent, _, child = path.rpartition(".")
    if not parent or _TOOL.search(parent):
        return None
    if not (meaning := _own_meaning(parent)):
        is_nested_secret = _meaning(parent) == "secret" and not _ABOUT.search(child)
        return "secret" if is_nested_secret and not _ABOUT.search(parent) else None
    is_collection = meaning in ("secret", "pass", "token", "key", "phone") and _PLURAL.search(
        parent
    )
    if _HOLDS_PARENT.fullmatch(child) or (is_collection and not _ABOUT.search(child)):
        return meaning
    return None


def _own_meaning(name: str) -> str | None:
    if _HARMLESS.search(name.lower()):
        return None
    if not (ending := _ENDING.search(name)):
        return None if _ABOUT.search(name) else _meaning_before_last_word(name)
    is_variable = _VARIABLE.search(name) and not name.endswith("TOKENS")
    if ending.lastgroup in ("pass", "token", "key") and is_variable:
        return "secret"
    # A bare `key` names a pair or a row.
    if ending.lastgroup == "key" and name[: ending.start()][-1:] in ("", ".") and name[-1] != "s":
        return None
    # A model's reasoning is signed, and the signature is no secret.
    if name.rpartition(".")[2] == "signature":
        return None
    return ending.lastgroup


def _meaning_before_last_word(name: str) -> str | None:
    """The meaning of a name such as `phone_office`, for which the value must look the part."""
    if _OWNED.search(name):
        return "secret"
    ending = _ENDING.search(_LAST_WORD.sub("", name))
    meaning = ending.lastgroup if ending and len(ending[0]) > 2 else None
    if meaning in ("phone", "card", "national_id", "cvv", "birth_date"):
        return meaning
    return "token" if meaning == "secret" else None
