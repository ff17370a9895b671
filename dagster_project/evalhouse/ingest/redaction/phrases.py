"""Values that a phrase announces without naming them: `curl -u ann:...` and "call me on ..."."""

import re
from collections.abc import Iterator

from evalhouse.ingest.redaction.named_values import SHAPES, named_value, shaped_value
from evalhouse.ingest.redaction.rules import Finding, Rule

_USER_FLAG = r"(?:-[uU] ?|--(?:proxy-)?user[ =])"
_USER = r"""[^\s:"']{0,100}+:"""
_TO_QUOTE = r"""[^"'\n]{1,200}+"""
_VALUE = rf"""["']?((?<=["']){_TO_QUOTE}|[^\s"'-][^\s"']{{0,200}}+)"""
# Commands, and how each takes a secret, which is group 1.
_FLAGS = (
    ("curl", rf"""{_USER_FLAG}["']{_USER}({_TO_QUOTE})"""),
    ("curl", rf"{_USER_FLAG}{_USER}{_VALUE}"),
    ("curl", rf"""-b (?=["']?[\w.-]{{1,40}}=){_VALUE}"""),
    ("mysql|mysqldump|mysqladmin|mariadb", f"-p{_VALUE}"),
    ("sshpass|(?:docker|podman|az|oc) login|mongo|mongosh", f"-p {_VALUE}"),
    ("redis-cli", f"-a {_VALUE}"),
)
_IDENTIFIED = "(?i:identified by) "
_SAME_COMMAND = r"\b(?:[^\n|;&]|\\\n){0,300}? "
_PASSWORDS = (
    *(re.compile(rf"\b(?:{command}){_SAME_COMMAND}{flag}") for command, flag in _FLAGS),
    re.compile(rf"""\b{_IDENTIFIED}(?=["']){_VALUE}"""),
)
_CALL = (
    r"(?i:(?:call(?:ed|ing)?|ring|text|dial|reach(?:ed|able)?|contact(?:ed)?|phone|message|whatsapp)"
    r"(?: (?:me|us|him|her|them|you)(?: back)?|(?: [a-z]+){0,3} (?:on|at|via))?) "
)
_NUMBER_TO_CALL = re.compile(rf"\b{_CALL}(?=[\d+(])")
_NO_CALLER = re.compile(r"(?i:(?:text|message|reach(?:ed)?)(?: at| on)? )")


def _find_command_passwords(text: str) -> Iterator[Finding]:
    for pattern in _PASSWORDS:
        for found in pattern.finditer(text):
            if finding := named_value("secret", found[1], found.start(1)):
                yield finding


def _find_numbers_to_call(text: str) -> Iterator[Finding]:
    for found in _NUMBER_TO_CALL.finditer(text):
        finding = shaped_value("phone", SHAPES["phone"].match(text, found.end()))
        # In "call 12345678" and "message 1796083200" the number may be an id.
        is_sure = len(found[0].split()) > 1 or (finding and len(finding[3]) >= 10)
        if finding and is_sure and not _NO_CALLER.fullmatch(found[0]):
            yield finding


COMMAND_PASSWORDS = Rule("|".join((*dict(_FLAGS), _IDENTIFIED)), _find_command_passwords)
NUMBERS_TO_CALL = Rule(rf"{_CALL}[+(]*\d[\d ()./-]{{6}}", _find_numbers_to_call)
