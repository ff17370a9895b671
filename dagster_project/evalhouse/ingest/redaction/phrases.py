"""Values that a phrase announces without naming them: `curl -u ann:...` and "call me on ..."."""

import re
from collections.abc import Iterator

from evalhouse.ingest.redaction.named_values import SHAPES, named_value, shaped_value
from evalhouse.ingest.redaction.rules import Finding, Rule

# Commands, and the flag with which each takes a password.
_FLAGS = {
    "curl": (
        r"""(?:(?:-[uU] ?|--(?:proxy-)?user[ =])(?P<quote>["'])?[^\s:"']{0,100}+:"""
        r"""|-b (?=["']?[\w.-]{1,40}=))"""
    ),
    "mysql|mysqldump|mysqladmin|mariadb": "-p",
    "sshpass|(?:docker|podman|az|oc) login|mongo|mongosh": "-p ",
    "redis-cli": "-a ",
}
_IDENTIFIED = "(?i:identified by) "
_SAME_COMMAND = r"\b(?:[^\n|;&]|\\\n){0,300}? "
_COMMANDS = "|".join(f"(?:{command}){_SAME_COMMAND}{flag}" for command, flag in _FLAGS.items())
_PASSWORD = re.compile(
    rf"""\b(?:{_COMMANDS}|{_IDENTIFIED}(?=["']))"""
    r"""["']?(?P<value>(?(quote)|(?<=["']))[^"'\n]{1,200}+|[^\s"'-][^\s"']{0,200}+)"""
)
_CALL = (
    r"(?i:(?:call(?:ed|ing)?|ring|text|dial|reach(?:ed|able)?|contact(?:ed)?|phone|message|whatsapp)"
    r"(?: (?:me|us|him|her|them|you)(?: back)?|(?: [a-z]+){0,3} (?:on|at|via))?) "
)
_NUMBER_TO_CALL = re.compile(rf"\b{_CALL}(?=[\d+(])")
_NO_CALLER = re.compile(r"(?i:(?:text|message|reach(?:ed)?)(?: at| on)? )")


def _find_command_passwords(text: str) -> Iterator[Finding]:
    for found in _PASSWORD.finditer(text):
        if finding := named_value("secret", found["value"], found.start("value")):
            yield finding


def _find_numbers_to_call(text: str) -> Iterator[Finding]:
    for found in _NUMBER_TO_CALL.finditer(text):
        finding = shaped_value("phone", SHAPES["phone"].match(text, found.end()))
        # In "call 12345678" and "message 1796083200" the number may be an id.
        is_sure = len(found[0].split()) > 1 or (finding and len(finding[3]) >= 10)
        if finding and is_sure and not _NO_CALLER.fullmatch(found[0]):
            yield finding


COMMAND_PASSWORDS = Rule("|".join((*_FLAGS, _IDENTIFIED)), _find_command_passwords)
NUMBERS_TO_CALL = Rule(rf"{_CALL}[+(]*\d[\d ()./-]{{6}}", _find_numbers_to_call)
