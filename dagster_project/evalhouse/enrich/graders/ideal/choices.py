"""Reads which option an answer picks, where the ideal is a letter, yes or no, or true or false.

These are also everyday words ("a mammal", "no problem"), so a mention alone proves nothing.
"""

import re
from collections.abc import Collection, Sequence

from evalhouse.enrich.graders.ideal.mentions import Place, plain
from evalhouse.enrich.graders.ideal.negation import Stance, mention_stance, phrase_stance

CHOICE = re.compile(r"\(?([a-j])\)?")
OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}

_REACH = 60
_LETTER = re.compile(r"(?<![^\W_])(?<![°'/&-])(?<!\w\.)[A-Ja-j](?![^\W_]|['./&-]\w|[+#])")
# What follows "A" or "I" when it is an option, and no article or pronoun.
_AFTER_OPTION = re.compile(
    r" *(?:[^\w \"'$]|[\"'](?!\w)|\Z)| (?:is|and|or|but|because|since|as|seems|fits|would be)\b"
)
_DECLARED_BEFORE = re.compile(
    r"(?:\b(?:answer|(?:correct|right|best|final|my) (?:option|choice|one))[\"']?"
    r"(?: (?:is|would be|must be))?|\b(?:pick|choose|select|go with|must be)|boxed)"
    r"[\s:=(\[{\"'*_-]*(?:(?:option|choice) \(?)?\Z"
)
_DECLARED_AFTER = re.compile(r"\)? is (?:the )?(?:correct|right|best|answer)\b")
_ALTERNATIVE = re.compile(r"\)?(?:,| or| and) \(?[A-J](?:[^\w ]|\Z| (?!is\b))")
_OPENING = re.compile(r"\W*(?:(?i:option|choice) \(?)?([A-Ja-j])(?:[.):\]\n]|,| -|\Z)")
_LABEL = re.compile(r"(?:^|\s)\(?([A-J])\)|^\W*([A-J])[.:] ", re.MULTILINE)

_PARTICLE = re.compile(
    r"(?:^|[^\w ] ?|\b(?:is|and|but|so|afraid|unfortunately|sadly|think|say|be) (?:a \w+ )?)"
    r"(yes|no|true|false)"
    r"(?=$|(?!\. ?\d|-\w) ?[^\w ]|(?<=yes) (?!or\b|and\b)"
    r"| (?:i|you|it|we|they|he|she|that|this|there|the|your|because|not|sir|sorry|thanks)\b)",
    re.MULTILINE,
)
_BOTH = re.compile(r"\b(?:yes|no|true|false)(?: or | and | nor | ?/ ?)(?:yes|no|true|false)\b\W*")
_PLEASANTRY = re.compile(r"no (?:problem|worries|doubt|idea|matter)\b")
_ANSWER_IS = re.compile(r"\banswer(?: is|:) \W?(yes|no|true|false)(?! \w)\b")


def letter_stance(wanted: str, answer: str) -> Stance:
    """What the answer says of an option. One that it declares or opens with outweighs the rest."""
    text = plain(answer)
    named, declared, doubted = set(), set(), set()
    for found in _LETTER.finditer(text):
        letter, (start, end) = found[0].lower(), found.span()
        before, after = text[max(start - _REACH, 0) : start].lower(), text[end : end + _REACH]
        is_declared = _DECLARED_BEFORE.search(before) or _DECLARED_AFTER.match(after)
        if _is_article_or_pronoun(found[0], before, after):
            continue
        stance = mention_stance(f"{before}_{after.lower()}", (len(before), len(before) + 1))
        if stance == "affirmed":
            named.add(letter)
            if is_declared and not _ALTERNATIVE.match(after):
                declared.add(letter)
        elif stance == "unclear":
            doubted.add(letter)
    picked = declared or named & _opening_letter(text) or named
    return "unclear" if not picked and wanted in doubted else _among(wanted, picked)


def _is_article_or_pronoun(letter: str, before: str, after: str) -> bool:
    is_mid_sentence = before[-1:] == " " and before[-2:-1].isalpha()
    may_be_word = letter in "aIi" or (letter == "A" and not is_mid_sentence)
    return may_be_word and not _AFTER_OPTION.match(after)


def _opening_letter(text: str) -> set[str]:
    """The option that the text opens with, unless it goes on to list the others."""
    opening = _OPENING.match(text)
    if not opening or _ALTERNATIVE.match(text, opening.end(1)):
        return set()
    return {opening[1].lower(), *("".join(label).lower() for label in _LABEL.findall(text))}


def polar_stance(wanted: str, text: str, places: Sequence[Place]) -> Stance:
    """What a normalised text says of yes, no, true or false. Its opening word outweighs others."""
    pair = {wanted, OPPOSITES[wanted]}
    single = _BOTH.sub("", text)
    particles = [
        found
        for found in _PARTICLE.finditer(single)
        if found[1] in pair and mention_stance(single, found.span(1)) == "affirmed"
    ]
    declared = pair.intersection(_ANSWER_IS.findall(single))
    if particles and not any(map(str.isalnum, single[: particles[0].start(1)])):
        declared.add(particles[0][1])
    if picked := declared or {found[1] for found in particles}:
        return _among(wanted, picked)
    if wanted in ("true", "false") and single == text:
        return phrase_stance(text, places)
    return "absent" if all(_PLEASANTRY.match(text, start) for start, _ in places) else "unclear"


def _among(wanted: str, picked: Collection[str]) -> Stance:
    if wanted not in picked:
        return "denied" if picked else "absent"
    return "affirmed" if len(picked) == 1 else "unclear"
