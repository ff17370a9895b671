"""Every trace reader on a small and a large input: `python -m benchmarks.readers`.

Speeds are in MB of uncompressed content for each second of CPU time. The ratio is the reader's
time over that of a bare msgspec decode of the same records as JSON.
"""

import argparse
import io
import sys
import time
from collections.abc import Callable

import msgspec

from benchmarks.workloads.formats import INPUTS, Input
from evalhouse.core.records import Rejection
from evalhouse.readers.spans.conventions.genai_history import history_of
from evalhouse.readers.spans.conventions.genai_messages import RECENT_TURNS
from evalhouse.readers.traces import TraceReader

TARGET_MB_PER_SECOND = 20
SMALL_BYTES = 200_000
REPEATS = 3


def read(source: Input) -> None:
    for record in TraceReader().read(io.BytesIO(source.content)):
        if type(record) is Rejection:
            raise ValueError(f"The benchmark's input was refused: {record.reason}")


def decode(source: Input) -> None:
    for document in source.documents:
        msgspec.json.decode(document)


def best_seconds(work: Callable[[Input], None], source: Input) -> float:
    def seconds() -> float:
        RECENT_TURNS.clear()  # Or a repeat would find all of the file's messages there.
        history_of.cache_clear()
        start = time.process_time()
        work(source)
        return time.process_time() - start

    return min(seconds() for _ in range(REPEATS))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=20, help="the size of a large input")
    parser.add_argument("--only", default="", help="time the inputs whose name has this text")
    options = parser.parse_args()
    print("| Format | Small, MB/s | Ratio | Large, MB/s | Ratio |")
    print("|---|---|---|---|---|")
    missed = set()
    for name in (name for name in INPUTS if options.only in name):
        cells = []
        for size in (SMALL_BYTES, int(options.megabytes * 1e6)):
            source = INPUTS[name](size)
            seconds = best_seconds(read, source)
            speed = source.size / seconds / 1e6
            cells += [f"{speed:.0f}", f"{seconds / best_seconds(decode, source):.1f}"]
            if speed < TARGET_MB_PER_SECOND:
                missed.add(name)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\nBelow {TARGET_MB_PER_SECOND} MB/s: {'; '.join(sorted(missed)) or 'none'}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
