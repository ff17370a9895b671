"""Tells whether the clause around a mention affirms it or denies it.

A negation denies a mention if only helper words stand between them, as in "has not yet been
shipped". With other words between, it may be about those, and the stance is unclear.
"""

import re
from collections.abc import Iterable
from typing import Literal

from evalhouse.enrich.graders.ideal.mentions import Place

Stance = Literal["affirmed", "denied", "unclear", "absent"]

_REACH = 120
"""How many characters of a clause are read on each side of a mention."""

_SUBJECT = r"(?:i|you|he|she|it|we|they|there)"
_FINITE = r"(?:is|are|was|were|has|have|had|do|does|did|will|would|can|could|should)"
_NOT = rf"(?:not|never|cannot|no longer|\w+n't|{_FINITE}nt|cant|wont)"
_NEGATION = re.compile(
    rf"(?<![^\W_])(?:{_NOT}|no|non|none|nothing|nobody|neither|nor|without|unable|un(?=-)"
    r"|(?:rather|other) than|instead of|far from|yet to|(?:fail|refus|declin)(?:e|s|es|ed)? to"
    r"|rul(?:e|ed|ing) out|(?:anything|everything) but|unlikely|impossible|hardly|false that"
    r"|nicht|kein\w{0,2}|nie|pas|jamais|nunca|não|niet|geen|inte|ikke|не|нет)(?![^\W_])"
    r"|[不未没沒无無非](?=\w{0,3}\Z)"
)
# These look like negations and deny nothing that follows.
_IDIOM = re.compile(
    r"\b(?:not (?:only|just)|(?:no|without(?: a| any)?) (?:doubt|question)|none other than|why not"
    r"|no (?:problem|worries|matter|wonder)|(?:no one|nobody|nothing) but|not to mention"
    rf"|{_NOT} (?:worry|forget|hesitate)|no(?= {_SUBJECT}\b))\b"
)
_ASIDE = re.compile(rf"\b({_NOT})(?:, [^,.]{{1,30}},| \([^()]{{1,30}}\))")
_CLAUSE_BREAK = re.compile(
    r"[,.:](?!\d)|[;!?()\n|\u2014\u3001\u3002]| -+ "
    r"|(?<!thing )\bbut\b|\b(?:because|since|although|though|while|whereas|however|which|who|unless"
    rf"|until|please|so(?! far)|and(?= \S)|(?:as|yet)(?= (?:{_SUBJECT}|the|your)\b))\b"
)
_HELPERS = re.compile(
    rf"(?:[\W_]|(?:{_FINITE}|be|been|being|get|gets|got|getting|going|able|to|a|an|the|any|your|it"
    r"|its|s|this|that|yet|even|ever|quite|very|at all|so far|\w+ly|considered|need|think|believe"
    r"|true|you|in|as|marked|issue|offer|give|option|choice|one)(?![^\W_]))*"
)
# "Not after 14 days" states the limit, and "not without X" needs X.
_LIMIT = re.compile(r"\b(?:than|after|before|beyond|within|past|exceed|except)\b")
_SUBCLAUSE = re.compile(r"\b(?:that|if|when|where)\b")
_MAIN_VERB = re.compile(rf"\w+ .*\b{_FINITE}\b")
_CONDITION = re.compile(rf"\bwhether\b|\b(?:if|once) (?:{_SUBJECT}|(?:the|your) \w+)\b(?P<gap>.*)")
_HEARSAY = re.compile(r"\b(?:people|many|some|might) (?:say|think|assume|expect|guess)\b")
_DENIED_AFTER = re.compile(
    r"""["')]* ?[:?=] ?["']?(?:no|false|not yet)(?= ?(?:[^\w ]|\Z))"""
    rf"""|["')]* (?:(?:is|was|are|would be) (?:wrong|incorrect|false)|(?:{_FINITE} )?{_NOT}"""
    r" (?:be )?(?:correct|right|true|possible|the (?:\w+ )?answer))\b"
)
_DOUBTED_AFTER = re.compile(
    rf"""["')]* (?:(?:{_FINITE} )?{_NOT}(?! only| just)|or not|(?:is|was) (?:denied|refused))\b"""
    r"|\w{0,8}?(?:ない|ません|なかった)|\w{0,3} (?:않|아니)"
)
_MAY_DENY = re.compile(
    r"n(?:o|'t|t\b|e[iv]|i[ce]|unca)|un(?:-|able|likely)|without|than|instead|far from|yet to|out\b"
    r"|fail|refus|declin|denied|thing but|impossible|hardly|false|wrong|incorrect|whether|if |once "
    r"|people|many|some |might|kein|pas\b|jamais|geen|inte\b|ikke"
)
"""Finds a part of each ASCII word that the rules above act on. Most answers have none."""


def phrase_stance(text: str, places: Iterable[Place]) -> Stance:
    """What a normalised text says of the phrase at these places, taken together."""
    if text.isascii() and not _MAY_DENY.search(text):
        return "affirmed"
    stances = {mention_stance(text, place) for place in places}
    definite = stances - {"unclear"}
    return definite.pop() if len(definite) == 1 else "unclear"


def mention_stance(text: str, place: Place) -> Stance:
    """What its own clause says of one mention."""
    start, end = place
    after = text[end : end + _REACH]
    stance = _stance_before(text[max(start - _REACH, 0) : start])
    if _DENIED_AFTER.match(after):
        return "denied" if stance == "affirmed" else "unclear"
    return "unclear" if stance == "affirmed" and _DOUBTED_AFTER.match(after) else stance


def _stance_before(before: str) -> Stance:
    clause = _CLAUSE_BREAK.split(_IDIOM.sub(",", _ASIDE.sub(r"\1", before)))[-1]
    negations = list(_NEGATION.finditer(clause))
    if not negations:
        condition = _CONDITION.search(clause)
        is_conditional = condition and _HELPERS.fullmatch(condition["gap"] or "")
        return "unclear" if is_conditional or _HEARSAY.search(clause) else "affirmed"
    last = negations[-1]
    lead, gap = clause[: last.start()], clause[last.end() :]
    if _LIMIT.search(gap) or (_SUBCLAUSE.search(lead) and _MAIN_VERB.search(gap)):
        return "affirmed"
    is_single = len(negations) == 1 or last[0] == "nor"
    return "denied" if is_single and _HELPERS.fullmatch(gap) else "unclear"
