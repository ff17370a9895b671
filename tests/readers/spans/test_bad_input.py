"""Whatever is read gives well-typed records, or one of the errors that ingest expects."""

import contextlib
import json
import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhouse.core.records import Rejection, Span
from evalhouse.readers.format import FileFormat
from evalhouse.readers.parts import UNREADABLE
from evalhouse.readers.spans import FORMATS
from evalhouse.readers.spans.conventions.plan import _CONVENTIONS
from tests.readers.spans.building import documents_in, format_of, read_binary, span_of

SUFFIXES = ("", "0.role", "0.content", "0.message.content", "0.tool_calls.0.name", "0.document.id")
KINDS = [{name: kind} for c in _CONVENTIONS for name, kinds in c.kinds.items() for kind in kinds]
NAMES = sorted(
    {
        name + suffix
        for c in _CONVENTIONS
        for names in (*c.fields.values(), *c.payloads, *c.fillers, c.tool_names, c.renames, c.hints)
        for name in names
        for suffix in (SUFFIXES if name.endswith(".") else [""])
    }
)
WORDS = st.sampled_from(
    [
        "role",
        "parts",
        "type",
        "content",
        "text",
        "tool",
        "user",
        "tool_call",
        "id",
        "name",
        "input",
        "args",
        "kwargs",
        "output",
        "tool_calls",
        "tool_call_id",
        "message",
        "total",
        "",
        "[{",
        "{}",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2**62) | st.floats(-1, 1e300) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


def assert_well_typed(span):
    msgspec.json.decode(msgspec.json.encode(span), type=Span)
    assert all(0 <= (time or 0) < 2**63 for time in (span.started_ns, span.ended_ns))
    assert not any(
        value is None or type(value) is dict for value in (span.attributes or {}).values()
    )


def read_all(read):
    with contextlib.suppress(*UNREADABLE):
        for record in read():
            if isinstance(record, Span):
                assert_well_typed(record)


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(max_examples=300)
@given(
    st.sampled_from(KINDS),
    st.dictionaries(st.sampled_from(NAMES), VALUES | VALUES.map(json.dumps), max_size=6),
    st.lists(
        st.tuples(
            st.sampled_from(["gen_ai.choice", "gen_ai.tool.message", "exception"]),
            st.dictionaries(WORDS, VALUES, max_size=2),
        ),
        max_size=1,
    ),
)
def test_any_value_under_a_known_name_gives_a_well_typed_span(kind, attributes, events):
    assert_well_typed(span_of(kind | attributes, events=events))


JAEGER = {
    "processes": {"p": {"serviceName": "s", "tags": []}},
    "spans": [
        {
            "traceID": "a",
            "spanID": "b",
            "processID": "p",
            "startTime": 1,
            "duration": 1,
            "references": [{"spanID": "c"}],
            "tags": [{"key": "error", "value": True}],
            "logs": [{"fields": [{"key": "event", "value": "exception"}]}],
        }
    ],
}


@pytest.fixture(scope="module")
def samples(sdk_exports):
    names = [
        "openllmetry-legacy/traces.jsonl",
        "otel-genai-openai-v2/logs.jsonl",
        "otel-console/spans.txt",
        "phoenix/dataframe.jsonl",
        "phoenix/spans.json",
    ]
    return [json.dumps(JAEGER), *(json.dumps(documents_in(sdk_exports / n)[0]) for n in names)]


@settings(max_examples=200)
@given(data=st.data())
def test_a_document_with_any_value_replaced_is_read_or_refused(samples, data):
    document = json.loads(samples[data.draw(st.integers(0, len(samples) - 1))])
    found = format_of(document)
    candidates = list(places(document))
    holder, key = candidates[data.draw(st.integers(0, len(candidates) - 1))]
    holder[key] = data.draw(VALUES)
    read_all(lambda: found.read(json.dumps(document).encode()))


@pytest.mark.parametrize(
    "name",
    [
        "otel-genai-pydantic-ai/traces.pb",
        "otel-genai-pydantic-ai/traces-framed.pb",
        "phoenix/dataframe.parquet",
    ],
)
@settings(max_examples=25)
@given(place=st.floats(0.001, 0.999), noise=st.binary(min_size=1, max_size=4))
def test_a_binary_file_with_changed_bytes_is_read_or_refused(sdk_exports, name, place, noise):
    content = bytearray((sdk_exports / name).read_bytes())
    start = int(place * len(content))
    content[start : start + len(noise)] = noise
    read_all(lambda: read_binary(bytes(content)))


def with_one_text_replaced(sample, text):
    """Up to 30 copies of the document, each with `text` in another place."""
    document = json.loads(sample)
    texts = [(holder, key) for holder, key in places(document) if isinstance(holder[key], str)]
    for holder, key in random.Random(0).sample(texts, min(len(texts), 30)):
        former, holder[key] = holder[key], text
        yield json.dumps(document).encode()
        holder[key] = former


def is_refused(found, content):
    """Whether the format refuses the document, or a part of it."""
    try:
        return any(isinstance(record, Rejection) for record in found.read(content))
    except UNREADABLE:
        return True


def test_invalid_text_and_endless_nesting_are_refused(samples):
    """In place of a text that the format would have kept."""
    for sample in samples:
        found = format_of(json.loads(sample))
        kept = [
            content
            for content in with_one_text_replaced(sample, "a marker")
            if not is_refused(found, content) and "a marker" in repr(list(found.read(content)))
        ]
        assert kept
        for content in kept:
            for value in (b'"\xff"', b"[" * 5000 + b"]" * 5000):
                assert is_refused(found, content.replace(b'"a marker"', value))


@pytest.mark.parametrize("head", [b"\nrun_id,score\n", b"PK\x03\x04", b"plain text"])
def test_other_files_are_not_taken_for_protobuf(head):
    assert not any(each.recognises(head) for each in FORMATS if isinstance(each, FileFormat))
