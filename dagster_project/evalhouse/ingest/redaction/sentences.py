"""Tells a plain word that is a password from one that carries on an English sentence."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What is said of a password. These are no value even where nothing follows them.
_STATES = _words(
    """wrong right correct incorrect invalid valid required missing empty blank expired weak strong
    secure insecure safe unsafe short long new old same different unchanged changed reset set unset
    lost stolen forgotten hidden unknown ready fine good bad ok okay case-sensitive sensitive
    private confidential important necessary mandatory unique active inactive available unavailable
    approved declined denied granted pending failed accepted rejected locked broken below above here
    there it that this what not yes no too now again gone due complete successful working known
    temporary such simple easy hard complex random visible"""
)
# What a sentence goes on with.
_OPENERS = _words(
    """a an the i you he she we they my your our their his her its these those any all some each
    every one both either neither none nothing something anything and or but if when where which who
    why how because so as at by for from in into of on to with without within about after before
    only just also still never always very quite more most less much often already then first next
    please kindly sorry thanks is are was were be been being am has have had do does did can cannot
    could may might must shall should will would don't doesn't can't won't isn't it's you'll we'll
    i'll i'm let let's go open click tap press select choose pick enter type use visit follow see
    check try ask call contact email send sent log sign login head navigate find look make create
    change update keep give get take run add include provide confirm verify read write reply start
    return leave paste copy store save avoid remember need needs like kept shown given held out up
    minimum maximum min max step ensure improve protect match meet prevent"""
)
# Nouns that `password` describes, as in "with password protection".
_COMPOUNDS = _words(
    """manager protection authentication auth policy field recovery change hashing hash prompt
    strength rules requirements security support access rotation management help issues"""
)
_WORD = re.compile(r"[^\W\d_]+(?:['\u2019-][^\W\d_]+)*[!?]?")
_NEXT_WORD = re.compile(r" ([^\W_]+)")
_VERB_OR_ADJECTIVE = re.compile(r".{3,}(?:[^e]ed|ly|ing|[ai]ble|ive|ous)")
_OBJECTS = _words("the your a an our us it them this")
_INSTRUCTION = re.compile(
    r"(?i:(?:reset|forg[eo]t|chang|updat|recover|choos|creat|about|protect)\w* (?:your|the|a) )"
    r"(?:\w+ )?\Z"
)


def is_plain(word: str) -> bool:
    """Whether a sentence could hold this word: letters alone, in one case or capitalised."""
    return _WORD.fullmatch(word) is not None and (word[1:].islower() or len(word) == 1)


def carries_on(before: str, word: str, after: str, *, follows_colon: bool) -> bool:
    """Whether the word after a label is part of a sentence, and so not the label's value.

    Args:
        before: The text before the label.
        after: The text after the word.
        follows_colon: As in "password: word", and not as in "the password is word".
    """
    following = _NEXT_WORD.match(after)
    if following and word.rstrip("+").replace("-", "").isdigit() and len(word) <= 4:
        return not word.isdigit() or len(word) <= 2  # As in "8 characters" and "8-20 characters".
    word = word.lower() if word.isupper() and following else word
    if not is_plain(word):
        return False
    word = word.lower().rstrip("!?").replace("\u2019", "'")
    if not following:
        is_opener = word in _OPENERS and after[:1] in (",", ":")
        is_participle = not follows_colon and word.endswith("ed") and len(word) > 5
        return word in _STATES or is_opener or is_participle
    if word in _STATES or word in _OPENERS or _VERB_OR_ADJECTIVE.fullmatch(word):
        return True
    return follows_colon and (following[1] in _OBJECTS or _INSTRUCTION.search(before) is not None)


def is_common(word: str) -> bool:
    """Whether the word often follows `password` with nothing between them."""
    word = word.lower()
    return word in _COMPOUNDS or word in _OPENERS or word in _STATES


def is_passphrase(text: str) -> bool:
    """Whether these are several words, of which too few are common ones to make a sentence."""
    words = text.split()
    return len(words) > 1 and sum(map(is_common, words)) <= max(len(words) // 6, 1)
