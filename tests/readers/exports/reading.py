"""Reads documents and files with whichever export format recognises them."""

import io
import json

import msgspec

from evalhouse.core.records import Run, Span
from evalhouse.readers.exports import FORMATS
from evalhouse.readers.format import JsonFormat
from evalhouse.readers.traces import TraceReader


def format_of(document):
    fields = msgspec.json.decode(document, type=dict[str, msgspec.Raw])
    return next((f for f in FORMATS if isinstance(f, JsonFormat) and f.recognises(fields)), None)


def read(value):
    document = json.dumps(value).encode()
    return list(format_of(document).read(document))


def read_bytes(content):
    return list(TraceReader().read(io.BytesIO(content)))


def documents(path):
    lines = path.read_bytes().splitlines() if path.suffix == ".jsonl" else [path.read_bytes()]
    values = map(json.loads, lines)
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def read_file(path):
    if path.suffix == ".eval":
        return read_bytes(path.read_bytes())
    return [record for document in documents(path) for record in read(document)]


def runs_of(records):
    """The spans of each run, in the order in which they started."""
    runs = {}
    for record in records:
        if isinstance(record, Run):
            runs[record.run_id] = record.spans
        elif isinstance(record, Span):
            runs.setdefault(record.trace_id, []).append(record)
    return [sorted(spans, key=lambda span: span.started_ns or 0) for spans in runs.values()]


def of_kind(spans, kind):
    return [span for span in spans if span.kind == kind]
