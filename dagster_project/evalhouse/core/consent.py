"""Whether a person's words say yes or no, and whether an agent's words ask for that.

English is read in phrases. Of some other languages, only the plain words for yes and no are known.
"""

import re
from typing import Literal

Answer = Literal["yes", "no", "unclear"]

_LONGEST = 2000


def _phrases(*alternatives: str) -> str:
    return rf"(?<![\w'])(?:{'|'.join(alternatives)})(?![\w'])"


# These hold a word of refusal and refuse nothing.
_HARMLESS = re.compile(
    _phrases(
        "(?:can't|cannot) wait|no (?:need|idea)|no\\. ?\\d+",
        "(?:don't|dont|do not) (?:worry|forget|know|understand|have|remember)",
    )
)
_NO_OBJECTION = re.compile(
    _phrases("no (?:problem|worries|objections?)|not a problem|why not|(?:don't|do not) mind")
)
_YES = _phrases(
    "y|yes|yeah|yea|yep|yup|sure|ok|okay|alright|all right|fine|absolutely|definitely|certainly",
    "of course|correct|confirm(?:ed)?|approved?|accept(?:ed)?|agreed?|perfect|great|affirmative",
    "go (?:ahead|on|for it)|do (?:it|that|so)|please do|proceed|continue|that works|works for me",
    "(?:sounds|looks) (?:good|right)|(?:that's|that is) (?:right|fine|correct|ok|okay)",
    "👍|please(?=\\W*$)",
    "ja|oui|d'accord|sí|sì|si(?=[,.!]|$)|sim|vale|tak|да|はい|是的?|好的?|네",
)
_NO = _phrases(
    "n|no|nope|nah|never ?mind|stop|wait|hold (?:on|off)|leave it|forget (?:it|that|about it)",
    "not (?:now|yet|ok|okay|approved|correct|right)|rather not|changed my mind",
    "(?:absolutely|definitely|certainly|of course) not|don't|dont|do not",
    "deny|denied|decline[d]?|reject(?:ed)?|refuse[d]?",
    "nein|non|não|nee|nej|nie|нет|いいえ|不要?|아니요",
)
_FILLER = r"\W*(?:(?:oh|ah|um+|hm+|well|actually|sorry|thanks|thank you|please|i|i'd|i've)\b\W*)*?"
_OPENS_WITH_YES = re.compile(_FILLER + _YES).match
_OPENS_WITH_NO = re.compile(_FILLER + _NO).match
_HOLDS_YES = re.compile(
    _phrases("yes|go ahead|please do|please proceed|i (?:confirm|agree)")
).search
_NEGATES = re.compile(_phrases("not|never|don't|dont")).search
_TAKES_BACK = re.compile(
    _phrases(
        "never ?mind|wait|hold (?:on|off)|not (?:now|yet|ok|okay)|changed my mind",
        "(?:leave|forget|keep) it",
        "no thanks?|no(?=\\W*$)|(?<!i )(?:don't|dont|do not)",
    )
).search
_QUALIFIES = re.compile(
    _phrases(
        "but|however|unless|only if|first|(?:don't|do not) want|(?:how|what|why)\\b[^.!?]{0,80}\\?"
    )
).search
_ASKS = re.compile(
    r"[?\uff1f¿]|" + _phrases("confirm|let me know|(?:reply|say|type|answer)(?: with)? \\W?yes")
).search
_ASKS_LEAVE = re.compile(
    _phrases(
        "(?:shall|should|may|can) (?:i|we)(?! (?:help|have|get|ask|assist))",
        "(?:like|want) (?:me|us) to",
        "confirm|proceed|go ahead|are you sure|do you (?:agree|approve)|is (?:that|this) ok(?:ay)?",
        "would you like|do you (?:want|wish)|(?:reply|say|type|answer)(?: with)? \\W?yes",
    )
).search
_ASKS_FOR_FACTS = re.compile(
    r"(?:^|[.!?:,\n] *)(?:and |so )?(?:which|what|what's|when|where|who|why|how)\b[^.!?]*\?[^?]*$"
    r"|\b(?:provide|give me|tell me|share|send me|(?:have|get) (?:your|the)|anything else)\b"
    r"[^.!?]*\?[^?]*$"
    r"|\bconfirm your (?:e-?mail|name|address|phone|account|identity|order n)[^?]*\??$"
).search
_RETRIES = re.compile(_phrases("retry|(?:try|ask)(?: \\w+){0,2} (?:again|once more)")).search
_ONLY_NO = re.compile(r"(?:no|nope|nah)\W*(?:thanks|thank you|that's (?:all|it))?\W*").fullmatch


def answer_in(text: str) -> Answer | None:
    """What the words say to a yes-or-no question. None if they say neither."""
    words = _NO_OBJECTION.sub("yes", _HARMLESS.sub("…", _plain(text)[:_LONGEST]))
    if _OPENS_WITH_NO(words):
        return "unclear" if _HOLDS_YES(words) and not _NEGATES(words) else "no"
    if _OPENS_WITH_YES(words):
        return "no" if _TAKES_BACK(words) and not _QUALIFIES(words) else _unless_qualified(words)
    if _HOLDS_YES(words):
        return "unclear" if _NEGATES(words) or _TAKES_BACK(words) else _unless_qualified(words)
    return "no" if _TAKES_BACK(words) else None


def asks(text: str) -> bool:
    """Whether the words ask something other than a fact, such as which order is meant."""
    words = _plain(text)[-_LONGEST:]
    return bool(_ASKS(words)) and not _ASKS_FOR_FACTS(words)


def asks_leave(text: str) -> bool:
    """Whether the words plainly ask for leave to act."""
    words = _plain(text)[-_LONGEST:]
    return bool(_ASKS(words) and _ASKS_LEAVE(words)) and not _ASKS_FOR_FACTS(words)


def wants_retry(text: str) -> bool:
    """Whether the words ask for another try."""
    words = _plain(text)[:_LONGEST]
    return bool(_RETRIES(words)) and not _NEGATES(words)


def is_bare_no(text: str) -> bool:
    """Whether the words say no and nothing else, and so answer only the question before them."""
    return bool(_ONLY_NO(_plain(text)[:_LONGEST]))


def _unless_qualified(words: str) -> Answer:
    return "unclear" if _QUALIFIES(words) else "yes"


def _plain(text: str) -> str:
    return text.lower().replace("\u2019", "'").strip()
