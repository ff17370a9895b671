import io
import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection
from evalhouse.readers import documents
from evalhouse.readers.documents import Scanner, has_independent_lines

TEXTS = st.text('{}[]",:\\\n é', max_size=5) | st.sampled_from(["NaN", "-Infinity"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 10**12) | st.floats(-1e30, 1e30) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.lists(st.dictionaries(TEXTS, VALUES, max_size=3), min_size=1, max_size=5)
BLOCK_SIZES = st.sampled_from([1, 2, 3, 7, 50, 1 << 20])
# What opens the file, indents an object's keys, stands between objects, and closes the file.
LAYOUTS = {
    "lines": ("", None, "\n", "\n"),
    "spaced lines": ("\n\n", None, "\n \n", ""),
    "array of lines": ("[\n  ", None, ",\n  ", "\n]\n"),
    "indented array": ("[\n  ", 2, ",\n  ", "\n]"),
    "indented": ("", 4, "\n", "\n"),
    "one-line array": ("[", None, ", ", "]"),
    "back to back": ("", None, "", ""),
}
ONE_TO_A_LINE = list(LAYOUTS)[:5]


def scan(content, block_size=1 << 20, **options):
    """Each object as its line and value, and each rejection as its line."""
    content = content.encode() if isinstance(content, str) else content
    with patch.object(documents, "_BLOCK_BYTES", block_size):
        return [
            item.line if isinstance(item, Rejection) else (item.line, json.loads(item.content))
            for item in Scanner(io.BytesIO(content), **options)
        ]


def lay_out(objects, layout, change=lambda position, text: text):
    """The file, and the line on which each object starts."""
    text, indent, between, closing = LAYOUTS[layout]
    margin = "\n" + between.partition("\n")[2]
    lines = []
    for position, value in enumerate(objects):
        text += between * (position > 0)
        lines.append(text.count("\n") + 1)
        written = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", margin)
        text += change(position, written)
    return text + closing, lines


@settings(max_examples=300)
@given(OBJECTS, st.sampled_from(list(LAYOUTS)), BLOCK_SIZES, st.booleans(), st.booleans())
def test_any_layout_gives_the_same_objects_and_their_lines(objects, layout, size, crlf, bom):
    text, lines = lay_out(objects, layout)
    text = "\ufeff" * bom + (text.replace("\n", "\r\n") if crlf else text)

    assert scan(text, size, joins_messages=True) == list(zip(lines, objects, strict=True))


@settings(max_examples=300)
@given(OBJECTS, st.sampled_from(ONE_TO_A_LINE), BLOCK_SIZES, st.data())
def test_a_record_that_is_cut_short_costs_only_itself(objects, layout, size, data):
    damaged = data.draw(st.integers(0, len(objects) - 1))

    def cut(position, text):
        if position != damaged:
            return text
        return text[: data.draw(st.integers(1, len(text) - 1))]

    text, lines = lay_out(objects, layout, cut)
    expected = list(zip(lines, objects, strict=True))
    expected[damaged] = lines[damaged]

    assert scan(text, size, joins_messages=True) == expected


@given(st.sampled_from(list(LAYOUTS)), BLOCK_SIZES, TEXTS)
def test_nan_and_infinity_are_null_outside_strings(layout, size, words):
    written = {"text": words, "values": [float("nan"), float("inf"), -float("inf"), -1]}
    text, lines = lay_out([written] * 3, layout)

    assert scan(text, size) == [(n, written | {"values": [None, None, None, -1]}) for n in lines]


@given(
    st.binary(max_size=30) | st.text('{}[]",:\\\n a1N', max_size=30).map(str.encode), BLOCK_SIZES
)
def test_any_bytes_give_the_same_lines_whatever_the_block_size(content, size):
    def lines(block_size):
        with patch.object(documents, "_BLOCK_BYTES", block_size):
            return [(type(item), item.line) for item in Scanner(io.BytesIO(content))]

    assert lines(size) == lines(1 << 20)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('starting up\n{"a": 1}\n42\n[1]\n{"a": 2}', [1, (2, {"a": 1}), 3, 4, (5, {"a": 2})]),
        (b'{"\xff": 1}\n{"a": 1}', [1, (2, {"a": 1})]),
        ('{"a":' + "[" * 100_000 + '\n{"a": 1}', [1, (2, {"a": 1})]),
        ('{\n  "calls": [\n    {"a": 1},\n    oops\n  ]\n}\n{"a": 2}', [1, (7, {"a": 2})]),
        ('[\n{"a": 1},\n', [(2, {"a": 1}), 3]),
        ("[]\n[[], []]", []),
    ],
    ids=["text", "bytes", "depth", "inner object", "unclosed array", "empty"],
)
def test_what_is_no_object_is_rejected_with_its_line(content, expected):
    assert scan(content) == expected


def test_an_array_of_messages_is_one_run_but_an_array_of_runs_is_not():
    message, run = {"role": "user", "content": "Hi"}, {"run_id": "r", "role": "admin"}
    chats = json.dumps([[message], [message, message]])

    assert scan(chats, joins_messages=True) == [(1, {"messages": [message] * n}) for n in (1, 2)]
    assert scan(json.dumps([run, run]), joins_messages=True) == [(1, run)] * 2
    assert scan(json.dumps([message])) == [(1, message)]


@pytest.mark.parametrize(
    "line", [b"{oops", b'{"a": "NaN" NaN', b'{"a": "open', b'{"a": NaN}', b"[{]", b'{"a": 1,']
)
def test_the_work_on_damaged_input_grows_in_step_with_its_size(monkeypatch, line):
    """Counts the bytes that are copied or rewritten, which a second pass over a block would add."""
    sizes = []
    restart = Scanner._restart
    monkeypatch.setattr(
        Scanner, "_restart", lambda self, buffer: sizes.append(len(buffer)) or restart(self, buffer)
    )
    content = (line + b"\n") * 2000

    assert len(scan(content)) == 2000
    assert sum(sizes) < 3 * len(content)


@pytest.mark.parametrize("block_size", [3, 10, 1 << 20])
def test_a_shortcut_gets_each_line_whole_and_may_pass_it_on(block_size):
    lines = [b'{"a": "%b"}\n' % (b"x" * size) for size in (40, 41, 42)]

    def shortcut(line):
        return "taken" if line in lines[::2] else None

    with patch.object(documents, "_BLOCK_BYTES", block_size):
        found = list(Scanner(io.BytesIO(b"".join(lines)), shortcut=shortcut))

    assert [(each.line, each.value, list(each.keys)) for each in found] == [
        (1, "taken", []),
        (2, None, ["a"]),
        (3, "taken", []),
    ]


def test_objects_without_line_ends_are_not_read_far_ahead():
    stream = io.BytesIO(b'{"a": 1}' * 1000)
    with patch.object(documents, "_BLOCK_BYTES", 100):
        next(iter(Scanner(stream)))
    assert stream.tell() == 100


def test_an_endless_record_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 1000)

    with pytest.raises(BadRecordError, match="line 2 is larger than"):
        scan('{}\n{"a": "' + "x" * 10_000, block_size=100)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (b'{"a": 1}\n' * 4, True),
        (b'{\n  "a": 1\n}\n' * 4, True),
        (b'\xef\xbb\xbf[\n{"a": 1}\n{"a": 1}\n{"a": 1}', False),
        (b'{"data": [\n{"a": 1},\n{"a": 1},\n{"a": 1}', False),
        (b'\n\x85\x01\n\x00 a tool gave\n{"a": 1}\n{"a": 1}\n{"a": 1}', False),
    ],
    ids=["lines", "indented", "array", "wrapped", "protobuf"],
)
def test_only_a_file_of_separate_objects_may_be_cut_at_its_lines(head, expected):
    assert has_independent_lines(head) is expected
