"""Tasks in YAML, with plain values kept as typed: `007`, `1.10`, `no` and `12:30`."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection
from evalhouse.core.yaml_size import MAX_DEPTH, PLAIN_LOADER, is_oversized
from evalhouse.readers.tables.documents import Document
from evalhouse.readers.tables.table import decode_text

MAX_ALIASED_CHARACTERS = 100_000_000

_OPENING = re.compile(
    rb"(?:\s*+#[^\n]*+)*+\s*+(?:---|%YAML|-\s|\[|$|[\w.-]++:[ \t]*+(?:[&#][^\n]*+)?\r?(?:\n|$))"
)
_ID_ENTRY = re.compile(rb"^(?:id|task_id|tasks): ", re.MULTILINE)
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d{1,2})?", re.ASCII)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def is_yaml(content: bytes) -> bool:
    return bool(_OPENING.match(content) or _ID_ENTRY.search(content))


def yaml_documents(content: bytes) -> Iterator[Document | Rejection]:
    """Read tasks from YAML. A document is a task, a list of them, or has that list in `tasks`."""
    text, _ = decode_text(content)
    try:
        if is_oversized(text, aliased_characters=MAX_ALIASED_CHARACTERS):
            raise BadRecordError(
                f"The YAML nests more than {MAX_DEPTH} levels, or its aliases expand past "
                f"{MAX_ALIASED_CHARACTERS // 10**6} MB. Write the tasks out plainly."
            )
        roots = list(yaml.compose_all(text, PLAIN_LOADER))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", "it holds a control character")
        raise BadRecordError(f"The YAML is broken{where}: {problem}. Correct it.") from None
    for root in roots:
        if isinstance(root, yaml.MappingNode):
            root = next((value for key, value in root.value if key.value == "tasks"), root)
        for node in root.value if isinstance(root, yaml.SequenceNode) else [root]:
            line = node.start_mark.line + 1
            try:
                if (value := _value(node)) is not None:
                    yield line, value
            except BadRecordError as error:
                yield Rejection(str(error), line)
            except RecursionError:
                yield Rejection("The task's aliases nest too deeply. Write it out plainly.", line)


def _value(node: yaml.Node) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node)
    text = node.value
    if getattr(node, "style", None):
        return text
    return Raw(text) if _JSON_NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)


def _mapping(node: yaml.MappingNode) -> dict[str, Any]:
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in own:
            raise BadRecordError(
                f"The key on line {key.start_mark.line + 1} is repeated or is not plain text. "
                "Start each task with '- ', and quote text that holds braces."
            )
        own[key.value] = _value(value)
    bases = own.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        if not isinstance(base, dict):
            raise BadRecordError("'<<' takes a mapping. Point it at one.")
        own = base | own
    return own
