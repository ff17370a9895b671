"""Feeds every parser of this project mutated input, and looks for a crash or a hang.

python -m benchmarks.fuzz [--seconds 180] [--seed 0] [--only csv]

Files take the whole way of ingest, through redaction to Parquet. Ingest rejects a record whatever
error it raises, so a rejection that names an unforeseen error counts as a crash here.
"""

import argparse
import contextlib
import gzip
import io
import json
import random
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from benchmarks.workloads.formats import EXPORTS, INPUTS
from evalhouse.core.config.loading import load_config
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.answers import ideal_grader
from evalhouse.enrich.graders.templates import render
from evalhouse.enrich.judges.verdicts import NoVerdictError, reply_object
from evalhouse.ingest.inputs import InputFile
from evalhouse.ingest.pieces import Piece
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.worker import read_job

CPU_SECONDS_PER_INPUT = 5
SAMPLE_BYTES = 20_000

Target = tuple[Callable[[bytes], object], bytes]
"""A parser, and a valid input to mutate."""

_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*"|[\w.+-]+')
_ODD = [b"null", b"true", b"-1", b"1e999", b"9" * 30, b"NaN", b'""', b"[]", b"{}", b"[[]]", b"[1]"]
_ODD += [b'{"a":null}', b'"\\ud800"', b'"\\u0000"', b'"9999-12-31T23:59:59-23:00"', b"0", b"0.5"]
_ODD += [b"\xff", b"\0", b'"', b"\\", b"\n", b",", b"&a", b"*a", b"[" * 2000, b"1," * 5000]
_ROWS = {
    "labels": {"criterion": "c", "score": "0,5", "reviewer": "qa", "labeled_at": "01/02/2026 9:00"},
    "judgments": {"criterion": "c", "score": 1, "judge_version": "1.10", "confidence": "80%"},
    "feedback": {"signal": "rating", "value": 4, "text": "a@example.com", "created_at": 1796115600},
    "outcomes": {"name": "success", "value": "yes", "observed_at": "2026-12-01T09:00:00Z"},
    "tasks": {
        "input": "Hi",
        "expected_tools": '["a"]',
        "contract": '{"max_steps": 2}',
        "sets": "a",
    },
}
_CONFIG = {
    "sources": [{"path": "a/*.json", "set": {"agent_version": "v1"}, "fields": {"task_id": "a.b"}}],
    "contract": {"forbidden_tools": ["a"], "max_repeats": 2, "arguments": {"a": {"b": 1}}},
    "privacy": {"patterns": {"account": "A-[0-9]+"}, "drop": ["a.*"]},
    "release": {"gates": [{"metric": "cost_usd", "margin": "10%"}]},
}
_SECRETS = {"to": "a@example.com", "password": "x", "a": '{"card": "4111 1111 1111 1111"}', "n": 1}


class HangError(BaseException):
    """No Exception, which ingest would turn into a rejection."""


def mutated(content: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice((1, 1, 2, 4))):
        start = chance.randrange(len(content) + 1)
        end = start + chance.choice((0, 1, 8, 200))
        way = chance.randrange(10)
        if way < 6 and (token := _TOKEN.search(content, start)):  # most often it stays well-formed
            start, end = token.span()
        other = chance.randrange(len(content) + 1)
        insert = {
            5: (_TOKEN.search(content, other) or [b""])[0],
            6: chance.randbytes(end - start),
            7: content[start:end] * chance.choice((0, 2, 300)),
            8: content[other : other + 200],
        }.get(way, chance.choice(_ODD))
        content = content[:start] if way == 9 else content[:start] + insert + content[end:]
    return content


def targets(workspace: Workspace) -> dict[str, Target]:
    def ingest(kind: str) -> Callable[[bytes], None]:
        return partial(_ingest, workspace, kind)

    def text(parse: Callable[[str], object], *refusals: type[Exception]) -> Callable[[bytes], None]:
        def run(content: bytes) -> None:
            with contextlib.suppress(*refusals):
                parse(content.decode(errors="replace"))

        return run

    def config(content: str) -> None:
        (path := workspace.root / "fuzzed.yml").write_text(content)
        load_config(path)

    redactor, secrets = redactor_of(workspace), json.dumps(_SECRETS).encode()
    found = {name: (ingest("traces"), make(SAMPLE_BYTES).content) for name, make in INPUTS.items()}
    for path in sorted(EXPORTS.glob("*/*")):
        if path.name != "expected.json":
            found[f"{path.parent.name}/{path.name}"] = (ingest("traces"), _start_of(path))
    for kind in _ROWS:
        found |= {f"{kind} as {name}": (ingest(kind), each) for name, each in _tables(kind)}
    return found | {
        "config": (text(config, EvalhouseError), yaml.safe_dump(_CONFIG).encode()),
        "redaction": (text(redactor.text), secrets + b" +1 415 555 0132 https://u:p@example.com"),
        "redaction of JSON": (text(lambda each: redactor.column(pa.array([each]))), secrets),
        "answer": (text(lambda each: ideal_grader(each, redactor)(each[::-1] + each)), secrets),
        "judge's reply": (text(reply_object, NoVerdictError), b'```json\n{"c": {"score": 1}}```'),
        "template": (
            text(partial(render, item={"a": [{"b": 1}]}, sample={"c": "d"}), KeyError),
            b"{{ item.a[0]['b'] }} and {{sample.c}}",
        ),
    }


def fuzz(folder: Path, seconds: float, seed: int, only: str = "") -> tuple[Counter, list[str]]:
    """The inputs tried by parser, and each distinct fault. Each parser gets at least one input."""
    (folder / "evalhouse.yml").touch()
    chosen = {name: each for name, each in targets(Workspace.open(folder)).items() if only in name}
    tried, faults = Counter(), {}
    deadline = time.process_time() + seconds
    for name, (parse, sample) in cycle(chosen.items()):
        if time.process_time() > deadline and tried[name]:
            break
        tried[name] += 1
        content = mutated(sample, random.Random(f"{seed} {name} {tried[name]}"))
        try:
            with _time_limit():
                parse(content)
        except (Exception, HangError) as error:
            faults.setdefault(repr(error)[:100], f"{name}, input {tried[name]}: {error!r:.300}")
    return tried, list(faults.values())


def _ingest(workspace: Workspace, kind: str, content: bytes) -> None:
    (workspace.root / "input").write_bytes(content)
    (rows := workspace.root / "rows").mkdir(exist_ok=True)
    piece = Piece(1, InputFile("input", kind, None, len(content), 0, ""))
    [report] = read_job(workspace, rows, [piece])
    shutil.rmtree(rows)
    for rejection in report.rejections:
        if "It could not be read (" in rejection.reason:
            raise RuntimeError(rejection.reason)


def _start_of(path: Path) -> bytes:
    """A file of lines is cut after a few, so that more inputs are tried."""
    content = path.read_bytes()
    is_long = path.suffix == ".jsonl" and (end := content.find(b"\n", SAMPLE_BYTES)) > 0
    return content[: end + 1] if is_long else content


def _tables(kind: str) -> Iterator[tuple[str, bytes]]:
    id_column = "id" if kind == "tasks" else "run_id"
    rows = [{id_column: f"00{number}", **_ROWS[kind]} for number in range(3)]
    grid = [list(rows[0]), *(list(row.values()) for row in rows)]
    csv = "".join(";".join(map(str, row)) + "\n" for row in grid).encode()
    yield "CSV", csv
    yield "gzip", gzip.compress(csv, mtime=0)
    yield "JSON lines", "\n".join(map(json.dumps, rows)).encode()
    yield "JSON", json.dumps({kind: rows}, indent=1).encode()
    if kind == "tasks":
        yield "YAML", yaml.safe_dump(rows).encode()
    pq.write_table(pa.Table.from_pylist(rows), parquet := io.BytesIO())
    yield "Parquet", parquet.getvalue()
    book = openpyxl.Workbook()
    for row in grid:
        book.active.append(row)
    book.save(workbook := io.BytesIO())
    yield "xlsx", workbook.getvalue()


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise HangError(f"over {CPU_SECONDS_PER_INPUT} s")

    former = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_INPUT)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, former)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=180, help="of CPU time, in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="fuzz the parsers whose name has this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tried, faults = fuzz(Path(folder), options.seconds, options.seed, options.only)
    summary = f"{tried.total():,} inputs of {len(tried)} kinds, {len(faults)} crashes or hangs"
    print(*faults, summary, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
