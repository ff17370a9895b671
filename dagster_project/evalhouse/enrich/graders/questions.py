"""What an agent's question is about, as far as its English words and the tools' names tell."""

import re
from collections.abc import Callable, Collection
from functools import cache
from typing import Literal

from evalhouse.core.consent import asks

Topic = Literal["tool", "unnamed", "fact", "lookup", "other"]

_LONGEST = 2000
_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n").split
_NAME_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}").findall
_EMPTY_WORDS = {"and", "for", "get", "issue", "make", "new", "run", "set", "the", "tool"}
_POINTS_BACK = re.compile(
    r"\b(?:proceed|go ahead|continue|confirm|sure|still|agree|approve|yes|do (?:it|that|so|this)"
    r"|ok|okay|al+ ?right|fine|good|happy|acceptable|(?:that|this) (?:right|correct|what you))\b"
).search
_OPENS_WITH_FACT = re.compile(
    r"(?:and |so )?(?:is|are you|was|were|did|has|have you|do you (?:have|mean))\b"
    r"(?!.*\b(?:want|like|ready|wish|possible|if (?:i|we))\b)"
).match
_OFFERS_LOOKUP = re.compile(
    r"\b(?:i|we|to) (look|check|search|find|see|explain|show)\b(?!.*\b(?:and|then)\b)"
).search
_DOUBTS_REFUSAL = re.compile(r"\b(?:are you sure|no|not|don't)\b").search


def topic_of(message: str, tools: Collection[str]) -> Topic:
    """What the message's last question is about.

    Returns:
        `tool` if it names one of the tools, or points back to words that do. `unnamed` if it only
        points back, as "Shall I go ahead?" does. `fact` for "Is it A1?", `lookup` for "Shall I
        check?", and else `other`.
    """
    question = _last_question(message)
    if (offer := _OFFERS_LOOKUP(question)) and offer[1] not in " ".join(tools).lower():
        return "lookup"
    if _POINTS_BACK(question):
        return "tool" if names_tool(message, tools) else "unnamed"
    if _OPENS_WITH_FACT(question):
        return "fact"
    return "tool" if names_tool(question, tools) else "other"


def doubts_refusal(message: str) -> bool:
    """Whether a yes to its last question would repeat a refusal, as after "Are you sure?"."""
    return bool(_DOUBTS_REFUSAL(_last_question(message)))


def names_tool(text: str, tools: Collection[str]) -> bool:
    """Whether the text has a word of a tool's name, such as "refunded" for `issue_refund`."""
    return any(_finder(tool)(text[-_LONGEST:]) for tool in tools)


@cache
def _finder(tool: str) -> Callable[[str], object]:
    words = {word.lower() for word in _NAME_WORDS(tool)} - _EMPTY_WORDS or {tool}
    stems = (re.escape(word.rstrip("es") if len(word) > 4 else word) for word in sorted(words))
    return re.compile(rf"\b(?:{'|'.join(stems)})", re.IGNORECASE).search


def _last_question(message: str) -> str:
    sentences = _SENTENCES(message[-_LONGEST:].lower().replace("\u2019", "'"))
    return next((each.strip() for each in reversed(sentences) if asks(each)), "")
