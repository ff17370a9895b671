"""Finds values by the label before them: a key, a variable, a flag, an XML element or words."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import re2

from evalhouse.ingest.redaction import sentences
from evalhouse.ingest.redaction.label_trigger import CONTAINER, PREPOSITION, TRIGGER
from evalhouse.ingest.redaction.named_values import SHAPES, named_value, shaped_value
from evalhouse.ingest.redaction.names import ENDINGS, meaning_of, spelled
from evalhouse.ingest.redaction.rules import Finding, Rule

_Joint = Literal["equals", "colon", "verb", "space"]
"""What stands between a label and its value, from the surest to the least sure."""


class _Label(NamedTuple):
    text: str
    name: str
    meaning: str | None
    before: str
    """The end of the text before the name."""
    end: int


_LONGEST = re2.Options()
_LONGEST.longest_match = True
_NO_MORE = r"(?:\b|[_A-Z0-9])"
_ANY_NAME = re2.compile(
    f"{spelled(*ENDINGS.values(), then='')}{_NO_MORE}|{CONTAINER}".encode(), _LONGEST
)
_AFTER_NAME = " \\\"':[{\r\n"
_NAME_SIGNS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_REST_OF_NAME = re.compile(r"(?:[A-Za-z0-9_]|[.-](?=[A-Za-z])){0,40}+")
_WORD_BEFORE = re.compile(r"[A-Za-z]+ \Z")

# Between a name and its value.
_QUOTES = r"[\\\"']{0,8}+"
_PAIR = (  # {'name': 'password', 'value': ...}, also in YAML and XML
    rf"{_QUOTES}(?:[,\r\n]|(?= )(?: [\w-]{{1,20}}(?<!value)=\"[^\"]{{0,40}}\"){{0,4}})"
    rf"\s{{0,40}}+{_QUOTES}(?i:value){_QUOTES} ?[:=]"
    rf"(?:\s{{0,40}}+\{{?\s{{0,40}}+{_QUOTES}(?i:string_?value){_QUOTES} ?[:=])?"
)
_TAIL = (  # What may stand after a name, as in `password: str =`, "Phone 2" and "Tel. (home)"
    r"(?:: ?(?:str|string)(?= =)| ?#| (?:\d|value|hash|confirmation))?\.?(?: \([\w ]{1,20}\))?"
    r"""[\\"'`*\]]{0,8}+[ \t]{0,40}+"""
)
_COLON = r":(?!//)|\uff1a|(?<= )(?:->|[-\u2013\u2014\u2192])(?= )"
_SIGN = re.compile(
    rf"(?:{_PAIR}|{_TAIL}(?:=>|:=|=(?!=)|={{2,3}}(?= ?[\"'])|(?P<colon>{_COLON}))(?:\*\*(?=\s))?"
    r"""|\((?=["'])|(?P<tuple>["'], ?)(?=["']))[ \t]*+"""
)
_OPEN_TAG = re.compile(r"""<(?:[\w-]+:|name>|key>)?\Z|<[\w:-]+ [^<>]*(?:name|key|id)=["']\Z""")
_ELEMENT = re.compile(
    r"""(?:["']?(?: [^<>]{0,200})?(?<!/)>|</(?:name|key)>)(?:\s*+<(?:value|string)>)?"""
    r"(?:\s*+<!\[CDATA\[(.{0,4000}?)\]\]>|([^<]*+)</)",
    re.DOTALL,
)
_WHOSE = rf"(?: {PREPOSITION}(?: \S{{1,60}}+(?<![.,;!?])){{1,5}}?)?"
_IS = (
    r" (?i:is|was|are|(?:will|should|would|must) be)(?: now| still| just| [a-z]{3,9}ly(?= ))?|(?=:)"
)
_SET_TO = r"(?: is| was| has been)?(?: set| reset| changed| updated)? (?P<to>to|(?<=set )as)"
_VERB = re.compile(
    rf"(?:\*\*|\.| ?#|, which| again| please)?(?:{_WHOSE}(?:{_IS})|{_SET_TO}|['\u2019]s)"
    r"(?P<colon>:)?\s{1,4}+"
)
_SPACE = re.compile(r"\.?[ \t]{0,8}+(?:#:? ?)?")
_CHANGE = re.compile(r"(?i:set|chang|updat)\w* (?:\S+ ){0,4}\Z")
_ANNOUNCES = re.compile(
    r"(?i:(?:login|user(?: ?name)?) \S+ (?:and |with )?|\b(?:with|using|use) (?:the )?)\Z"
)
_VALUE_FIRST = re.compile(
    r"""(?<![^\s"'])((?:[\d(+][\d() -]{4,24}\d)|[^\s"']{3,60}+)["']? (?:is|as) (my|the|your) """
    r"(?:new )?\Z"
)
_OWNERS = ("my ", "the ", "your ", "new ")
_ENDS_CLAUSE = re.compile(r"[.,;!\r\n]|\Z| (?:for|and|now) ")
_SETS = re.compile(r"\b(?:ENV|set|setenv|setx) \Z")
_NO_PROSE = re.compile(r"(?i:cookies?|authorization|\bpass)\Z")
_LOGIN = re.compile(r"(?i:user|login|e-?mail)")
_FLAG = re.compile(r"--?[A-Za-z]")

# Values.
_QUOTED = re.compile(
    r"""(?:\*\*|b|\w{0,10}Str\w{0,3}\()?(\\{0,15}["'`])((?:(?!(?<!\\)\1).)*+)"""
    r"|(?:[\u201c\u2018]|\*\*(?!\*))([^\n\u201d\u2019*]{1,200}+)[\u201d\u2019*]"
)
# It ends where the next parameter starts, and is no object, list or link.
_WORD = re.compile(
    r"(?![{\[]|https?://)(?:(?i:bearer|basic|token) +)?"
    r"""(?:[^\s"'\\&;,<]++|(?<=[a-z])'(?=[a-z]{1,2} )|<(?!/)|[&;,](?![\w-]{1,40}[=:]))*+"""
)
# Code that fetches a value, as `${DB_PASS}`, `$(cat file)` and `os.environ["KEY"]` do.
_LOOKUP = re.compile(
    r"\$\{\w{1,60}\}|\$?\{\{ ?[\w.]{1,60} ?\}\}|\$\([a-z]{1,20} |process\.env\b"
    r"""|[a-z_][A-Za-z_.]{2,60}+(?:\(\)|(?:\[|(?:(?<=get)|(?<=env)|(?<=put))\()\\*["'])"""
)
_END_OF_PROMPT = re.compile(r"""["']\)+;?(?![^\r\n])""")  # As in input("Password: ")
_WORDS = re.compile(r"[^\W\d_]{1,30}+(?: [^\W\d_]{1,30}+){1,23}+(?![^\r\n.,])")
_LINE = re.compile(r"""(?:[^\r\n"'\\#]++|(?<! )#)*+""")
_NAME_WORD = r"(?:[^\W\d_a-z][^\W\d_]*+(?:['\u2019-][^\W\d_]++)*+(?:(?<!\w\w)\.)?)"
_PARTICLE = "(?:van|von|de|der|den|da|di|la|bin|al) "
_PERSON = re.compile(
    rf"{_NAME_WORD}(?: (?:{_PARTICLE}){{0,2}}{_NAME_WORD}(?![:=\w])){{0,4}}"
    r"|[^\W\d_]++(?:[ +'-][^\W\d_]++){0,2}(?=[\r\n,&;]|\Z)"
)
_ADDRESS_END = (
    r"[,;]? [\w-]{1,30}[:=]| (?:and|but|please|so|for|from|which|with|to|is)\b"
    r"|(?<=\w{5})[.!?](?:\s|\Z)"
)
_ADDRESS = re.compile(rf"""(?![{{\[])(?:(?!{_ADDRESS_END})[^\r\n"\\|<>&;}}]){{1,150}}+""")
_BEFORE_NUMBER = re.compile(r"%2[Bb]|(?:datetime\.)?date(?:time)?\(")
_NEXT_IN_LIST = re.compile(r"(?:, ?| or | and | / )")
_YAML_BLOCK = re.compile(r"[|>][\d+-]{0,2}+[ \t\r]*+\n( ++)(.*+(?:(?:\r?\n)++\1.*+)*+)")
_ITEM = re.compile(
    r"""\s*+(?:\\*+["']?(?P<key>[\w.-]{1,40}+)\\*+["']?: *+)?"""
    r"""(?:(\\{0,15}["'])(?P<quoted>(?:(?!\2).){0,4000}+)\2|(?P<bare>[^\s,"'\[\]{}]{1,200}+))\s*+,?"""
)
_YAML_ITEM = re.compile(
    r"""\r?\n(?P<indent> *+)(?P<dash>- )?(?:(?P<key>[\w.-]{1,40}+): ++)?"""
    r"""(?:(["'])(?P<quoted>.*)\4|(?P<bare>[^\r\n]*+))"""
)
_LONGEST_REREAD = 256  # Labels inside a longer harmless value would each read all of it again.
_MAX_ITEMS = 200


def _find_labelled(text: str) -> Iterator[Finding]:
    position = 0
    # One byte for each character, so that offsets are those of the text.
    for found in _ANY_NAME.finditer(text.encode("ascii", "replace")):
        start, end = found.span()
        end = start + len(text[start:end].rstrip(_AFTER_NAME))
        if end <= position:
            continue
        end += len(_matched(_REST_OF_NAME, text, end))
        lead = text[max(start - 80, 0) : start]
        before = lead.rstrip(_NAME_SIGNS)
        name = lead[len(before) :] + text[start:end]
        position = end
        for finding in _values(_Label(text, name, _meaning(before, name), before, end)):
            position = max(position, finding[1])
            if finding[2]:
                yield finding


def _meaning(before: str, name: str) -> str | None:
    if name.lower().lstrip("-") in ("key", "signature") and (
        name[0] == "-" or before.endswith(("?", "&"))
    ):
        return "key"
    # The word before can make a name harmless, as in "boarding pass".
    word = _WORD_BEFORE.search(before[-16:])
    meaning = meaning_of(word[0] + name if word else name)
    return "secret" if meaning in ("pass", "token") and name.startswith("--") else meaning


def _values(label: _Label) -> Iterator[Finding]:
    """The label's values. A finding without a kind is a long harmless value, to be skipped."""
    text, meaning = label.text, label.meaning
    sign = _SIGN.match(text, label.end)
    if sign and sign["tuple"] and not label.before.removesuffix("#").endswith(("('", '("')):
        sign = None
    if sign and (items := list(_items(label, sign.end()))):
        yield from items
    elif not meaning:
        return
    elif _OPEN_TAG.search(label.before) and (element := _ELEMENT.match(text, label.end)):
        group = element.lastindex or 0
        yield from _whole(meaning, element[group], element.start(group))
    elif sign:
        yield from _value(label, meaning, sign.end(), "colon" if sign["colon"] else "equals")
    elif meaning != "name":
        yield from _value_in_words(label, meaning)


def _value_in_words(label: _Label, meaning: str) -> Iterator[Finding]:
    text = label.text
    after_space = label.end + len(_matched(_SPACE, text, label.end))
    if _FLAG.match(label.name):
        if text[label.end : label.end + 1] == " " and not text.startswith("-", after_space):
            yield from _value(label, meaning, after_space, "verb")
        return
    if _NO_PROSE.search(label.name) and meaning == "secret":
        return
    if label.before.endswith(_OWNERS) and (before := _VALUE_FIRST.search(label.before)):
        yield from _value_before(label, meaning, before)
    # "The password. Is ..." are two sentences, and "account no. is" is one.
    is_stop = text[label.end : label.end + 1] == "." and meaning not in SHAPES
    if not is_stop and (verb := _VERB.match(text, label.end)):
        is_pass = label.name.lower() == "pass"
        is_loose = is_pass or (verb["to"] and not _is_change(label, verb))
        how: _Joint = "colon" if verb["colon"] and not is_pass else "space" if is_loose else "verb"
        if found := list(_value(label, meaning, verb.end(), how)):
            yield from found
            return
    if after_space > label.end and not is_stop:
        yield from _value(label, meaning, after_space, "space")


def _value_before(label: _Label, meaning: str, found: re.Match[str]) -> Iterator[Finding]:
    """The value in "word is my password"."""
    start = label.end - len(label.name) - len(label.before) + found.start(1)
    is_named = not sentences.is_common(found[1]) and _ENDS_CLAUSE.match(label.text, label.end)
    if is_named and ("the" not in found[2] or not sentences.is_plain(found[1])):
        yield from _whole(meaning, found[1], start)


def _is_change(label: _Label, verb: re.Match[str]) -> bool:
    """Whether it reads "set my password to word", and not "a password to continue"."""
    return len(verb[0].split()) > 1 or _CHANGE.search(label.before) is not None


def _value(label: _Label, meaning: str, start: int, how: _Joint) -> Iterator[Finding]:
    """The value at `start`. `how` says what joins it to its label."""
    text = label.text
    if _LOOKUP.match(text, start) or _END_OF_PROMPT.match(text, start):
        return
    if quoted := _QUOTED.match(text, start):
        group = quoted.lastindex or 0
        if how != "space" or meaning in SHAPES or " " not in quoted[group]:
            yield from _whole(meaning, quoted[group], quoted.start(group))
    elif meaning in SHAPES:
        yield from _shaped(label, meaning, start, how)
    elif (block := _YAML_BLOCK.match(text, start)) and len(block[1]) > _indent(label):
        yield from _whole(meaning, block[2], block.start(2))
    elif meaning == "name":
        yield from _whole(meaning, _matched(_PERSON, text, start), start)
    elif meaning in ("street", "address"):
        value = _matched(_ADDRESS, text, start).rstrip(" .,")
        if how in ("equals", "colon") or (how == "verb" and value[:1].isdigit()):
            is_alone = _starts_line(label) or how == "equals"
            yield from _whole(meaning if is_alone and value.istitle() else "address", value, start)
    else:
        value = _bare_secret(label, meaning, start, how)
        found = named_value(meaning, value, start)
        if found or len(value) > _LONGEST_REREAD:
            yield found or (start, start + len(value), "", "")


def _shaped(label: _Label, meaning: str, start: int, how: _Joint) -> Iterator[Finding]:
    text = label.text
    start += len(_matched(_BEFORE_NUMBER, text, start))
    while finding := shaped_value(meaning, SHAPES[meaning].match(text, start)):
        # "The account 2024 budget" names no account.
        if meaning == "account" and how == "space" and sum(map(str.isdigit, finding[3])) < 6:
            return
        yield finding
        is_plural = label.name.endswith("s") or meaning == "phone"
        if not is_plural or not (comma := _NEXT_IN_LIST.match(text, finding[1])):
            return
        start = comma.end()


def _bare_secret(label: _Label, meaning: str, start: int, how: _Joint) -> str:
    """The secret at `start`, where no quotes say how far it goes, or "" if there is none."""
    text = label.text
    word = _matched(_WORD, text, start)
    if label.name.lower().endswith(("cookie", "cookies")):
        if "=" in word:
            return _matched(_LINE, text, start)
        if how == "colon" and sentences.is_plain(word):
            return ""
    if label.name == "PASS" and how == "colon" and not _LOGIN.search(label.before):
        return ""  # A test's verdict.
    word = word.rstrip(".,;:)]}?" if how in ("verb", "space") else ".,;:)]}")
    if how == "equals" or len(word) > _LONGEST_REREAD:
        return word
    is_yaml = how == "colon" and label.name.islower() and _starts_line(label)
    if meaning == "secret" and how != "space" and (is_yaml or "phrase" in label.name.lower()):
        words = _matched(_WORDS, text, start)
        if sentences.is_passphrase(words):
            return words
    after = text[start + len(word) : start + len(word) + 40]
    if sentences.carries_on(label.before, word, after, follows_colon=how == "colon"):
        return ""
    if how == "space":
        announcement = _SETS if "_" in label.name else _ANNOUNCES
        is_announced = meaning == "secret" and announcement.search(label.before)
        is_odd = len(word) >= 6 and any(map(str.isdigit, word)) and word[0] not in "(#"
        is_word = word[:1].isalnum() and not sentences.is_common(word)
        return word if (is_odd and label.name != "pass") or (is_announced and is_word) else ""
    return (
        _matched(_LINE, text, start) if is_yaml and meaning == "secret" and word.isalpha() else word
    )


def _items(label: _Label, start: int) -> Iterator[Finding]:
    """The private items of the list or object that starts here, in brackets or as YAML."""
    text = label.text
    pattern = _ITEM if text.startswith(("[", "{", "('", '("'), start) else _YAML_ITEM
    position = start + len(text[start : start + 2]) - len(text[start : start + 2].lstrip("[{("))
    for place in range(_MAX_ITEMS):
        if not (item := pattern.match(text, position)):
            return
        group = "bare" if item["quoted"] is None else "quoted"
        if pattern is _YAML_ITEM:
            is_alone = place == 0 and not item["key"] and not sentences.is_common(item[group])
            is_inside = is_alone or len(item["indent"]) + bool(item["dash"]) > _indent(label)
            is_step = not item["key"] and group == "bare" and " " in item["bare"].strip()
            is_item = item["key"] or item["dash"] or _WORD.fullmatch(item[group])
            if not (is_inside and is_item) or (is_step and label.meaning not in SHAPES):
                return
        elif group == "bare" and not (item["key"] or item[0].endswith(",") or position > start + 2):
            return  # As in "[hidden]" and "[Reset it](https://example.com)".
        meaning = meaning_of(f"{label.name}.{item['key']}") if item["key"] else label.meaning
        if meaning == "token" and label.name == "auth" and place == 1:
            meaning = "secret"  # As in auth=("user", "password").
        if meaning and not item[group].endswith(":"):
            yield from _whole(meaning, item[group], item.start(group))
        position = item.end()


def _whole(meaning: str, value: str, start: int) -> Iterator[Finding]:
    if finding := named_value(meaning, value, start):
        yield finding


def _starts_line(label: _Label) -> bool:
    return label.before.rstrip(" -*")[-1:] in "\n"


def _indent(label: _Label) -> int:
    line = label.before.rpartition("\n")[2]
    return len(line) - len(line.lstrip(" -"))


def _matched(pattern: re.Pattern[str], text: str, start: int) -> str:
    found = pattern.match(text, start)
    return found[0] if found else ""


LABELS = Rule(TRIGGER, _find_labelled)
