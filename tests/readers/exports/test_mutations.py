"""Whatever is done to an export, a reader refuses it or gives records of the declared types."""

import copy
import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Run, Span
from evalhouse.readers.exports import inspect_log
from tests.readers.exports.reading import documents, format_of, read_bytes
from tests.readers.exports.test_langfuse import BLOB_ROW, as_csv, as_parquet, observation, score

ODD_VALUES = [None, True, -1, 2**70, 1e300, "", "x", "{", "nan", "9999-12-31", [], [[]], [1], {}]
ODD_VALUES += [{"role": "tool"}, [{"a": None}], "0001-01-01T00:00:00+01:00"]
SHORT_ROW = {**BLOB_ROW, "input": "Hi"}


def check(read):
    with suppress(BadRecordError, msgspec.DecodeError):
        records = list(read())
        for record in records:
            as_json = msgspec.json.encode(record)
            try:
                msgspec.json.decode(as_json, type=type(record))
            except msgspec.ValidationError as error:
                pytest.fail(f"{record}: {error}")
            for span in record.spans if isinstance(record, Run) else [record]:
                if isinstance(span, Span):
                    assert 0 <= (span.input_tokens or 0) + (span.output_tokens or 0) < 2**63


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.fixture(scope="module")
def samples(sdk_exports):
    log = documents(sdk_exports / "inspect-ai" / "support.json")[0]
    return {
        "agents": {"data": documents(sdk_exports / "openai-agents-chat" / "traces.jsonl")[:4]},
        "langsmith": {"runs": documents(sdk_exports / "langsmith-langchain" / "runs.jsonl")[:8]},
        "mlflow": documents(sdk_exports / "mlflow" / "traces.jsonl")[0],
        "inspect": {**log, "samples": log["samples"][:1]},
        "langfuse": {"data": [SHORT_ROW, observation(type="TOOL", input={"a": 1}), score()]},
    }


@pytest.mark.parametrize("name", ["agents", "langsmith", "mlflow", "inspect", "langfuse"])
@given(random=st.randoms(use_true_random=True))
def test_values_of_the_wrong_kind(samples, name, random):
    found = format_of(json.dumps(samples[name]))
    document = copy.deepcopy(samples[name])
    spots = list(places(document))
    for holder, key in random.sample(spots, 1 + len(spots) // 100):
        holder[key] = random.choice(ODD_VALUES)

    check(lambda: found.read(json.dumps(document).encode()))


@pytest.mark.parametrize("name", ["eval", "csv", "parquet"])
@given(random=st.randoms(use_true_random=True))
def test_damaged_bytes(sdk_exports, name, random):
    content = bytearray(
        {
            "eval": (sdk_exports / "inspect-ai" / "support.eval").read_bytes,
            "csv": lambda: as_csv([SHORT_ROW] * 5),
            "parquet": lambda: as_parquet({key: [value] for key, value in SHORT_ROW.items()}),
        }[name]()
    )
    for _ in range(3):
        # The end of an archive or a Parquet file is its index.
        content[random.randrange(random.choice([300, len(content) * 9 // 10]), len(content))] ^= (
            random.randrange(1, 256)
        )

    check(lambda: read_bytes(bytes(content)))


def test_a_log_that_is_still_being_copied_is_refused(sdk_exports):
    content = (sdk_exports / "inspect-ai" / "support.eval").read_bytes()[:5000]

    assert inspect_log.recognises_archive(content)
    with pytest.raises(BadRecordError, match="cut short"):
        read_bytes(content)
