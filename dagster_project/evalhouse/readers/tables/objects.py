"""Decoded objects as rows: wrappers are opened and dotted paths are followed."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from evalhouse.core.records import Rejection
from evalhouse.readers.tables import label_studio
from evalhouse.readers.tables.columns import Schema
from evalhouse.readers.tables.documents import Document
from evalhouse.readers.tables.table import Row

_STEP = re.compile(r"[^.\[\]]+")


def object_rows(
    documents: Iterable[Document | Rejection], schema: Schema
) -> Iterator[Row | Rejection]:
    paths = {path: steps for path in schema.paths if len(steps := _STEP.findall(path)) > 1}
    for document in documents:
        if isinstance(document, Rejection):
            yield document
            continue
        line, value = document
        if not isinstance(value, dict):
            yield Rejection("The row is not an object. Write it as {column: value, ...}.", line)
            continue
        for path, steps in paths.items():
            if path not in value and (found := _follow(value, steps)) is not None:
                value[path] = found
        if schema.kind == "labels" and label_studio.is_task(value):
            for row in label_studio.rows(value, schema.paths):
                yield line, tuple(row), tuple(row.values())
            continue
        if schema.kind == "tasks" and isinstance(value.get("item"), dict) and "input" not in value:
            value |= value.pop("item")
        yield line, tuple(value), tuple(value.values())


def _follow(value: Any, steps: list[str]) -> Any:
    if steps[0] not in value and isinstance(value.get("item"), dict):
        value = value["item"]
    for step in steps:
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value.get(step)
        else:
            return None
    return value
