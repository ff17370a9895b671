"""Tells a rewritten system prompt from one template that was filled in differently.

A prompt is read as its phrases of three words, with dates, ids, names and marked context blanked.
Its template is the phrases that nearly all tasks share, which retrieved text does not.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

_SHARE_OF_TASKS = 0.9
_LEAST_TASKS = 3
_BLANK = "#"
# In phrases: the shortest passage that takes the place of another, and that comes or goes alone.
_SWAPPED_PASSAGE, _LONE_PASSAGE = 6, 20

_CONTEXT = (
    r"(?:retrieved[\w ]{0,20}|context|search[ _]results|knowledge(?:[ _]base)?|memory|memories"
    r"|(?:doc|document|source|passage|article|excerpt)s?)"
)
_MARKED_CONTEXT = re.compile(
    rf"<({_CONTEXT})\b[^<>]{{0,200}}>.*?(?:</\1>|\Z)"
    rf"|(?:^|(?<=[.!?] ))[#* ]{{0,8}}(?:relevant )?{_CONTEXT}\**(?::|$)\s*.*?(?:\n\n|\Z)",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
# A letter of a script without spaces, a word with what joins dates and ids, or a sentence's end.
_WORD = r"[^\W\u3040-\u9fff]+"
_TOKEN = re.compile(rf"\d+[年月日]|[\u3040-\u9fff]|{_WORD}(?:[-:/.@+']{_WORD})*|[.!?\n]")
_SMALL_NUMBER = re.compile(r"\d{1,3}(?:\.\d+)?")
_FILLED_IN = re.compile(
    r".*[\d@].*|[ap]m|utc|morning|afternoon|evening|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
)
_COMMANDS = frozenset({"always", "never", "not", "no", "do", "don't", "must", "only"})


class Prompt(NamedTuple):
    role: str
    """The opening words if they say who the agent is, since each role has its own template."""
    phrases: frozenset[tuple[str, ...]]


def read_prompt(text: str) -> Prompt:
    words = list(_words(_MARKED_CONTEXT.sub("\n", text)))
    padded = ["", "", *words, "", ""]
    role = " ".join(words[:6]) if words[:2] == ["you", "are"] else ""
    return Prompt(role, frozenset(zip(padded, padded[1:], padded[2:], strict=False)))


def template_change(
    before: Sequence[Prompt], after: Sequence[Prompt]
) -> Literal["system_prompt", "passage"] | None:
    """How the template differs, given one prompt from each side for each of the same tasks.

    A whole `passage` that differs in a prompt which is otherwise the same may be a rewritten
    paragraph, or retrieved text that was equal for all tasks. The text cannot tell which.
    """
    by_role = defaultdict(list)
    for task, prompt in enumerate(before):
        by_role[prompt.role].append(task)
    old, new = (frozenset().union(*(each.phrases for each in side)) for side in (before, after))
    has_other_passage = False
    for tasks in (range(len(before)), *by_role.values()):
        if len(tasks) >= _LEAST_TASKS:
            first, second = _template(before, tasks), _template(after, tasks)
            fewer, more = sorted((len(first - new), len(second - old)))
            if first & second and (fewer >= _SWAPPED_PASSAGE or more >= _LONE_PASSAGE):
                has_other_passage = True
            elif more:
                return "system_prompt"
    return "passage" if has_other_passage else None


def _template(prompts: Sequence[Prompt], tasks: Sequence[int]) -> set[tuple[str, ...]]:
    counts = Counter(phrase for task in tasks for phrase in prompts[task].phrases)
    return {phrase for phrase, count in counts.items() if count >= _SHARE_OF_TASKS * len(tasks)}


def _words(text: str) -> Iterator[str]:
    """The words in lower case, with one blank for each stretch that looks filled in."""
    words, opens_sentence = [], True
    for token in _TOKEN.findall(text):
        if token not in ".!?\n":
            word = token.lower()
            is_name = token[0].isupper() and not (opens_sentence or word in _COMMANDS)
            is_filled_in = _FILLED_IN.fullmatch(word) and not _SMALL_NUMBER.fullmatch(word)
            words.append(_BLANK if is_name or is_filled_in else word)
        opens_sentence = token in ".!?\n"
    # A small number is a limit, such as "at most 50", unless it is part of a date.
    for _, group in groupby(words, lambda word: word == _BLANK or word.isdigit()):
        stretch = list(group)
        yield from [_BLANK] if _BLANK in stretch else stretch
