"""Formats that hold a run's steps without a span tree: our own, transcripts and benchmarks."""

from evalhouse.readers.format import Format, JsonFormat
from evalhouse.readers.runs import benchmarks, model_calls, received, whole_run
from evalhouse.readers.runs.whole_run import read_run

__all__ = ["FORMATS", "read_run"]

# From the most particular to the most general, which should also follow every other package's.
FORMATS: tuple[Format, ...] = (
    JsonFormat("agentdojo", benchmarks.AGENTDOJO_KEYS.issubset, benchmarks.read_agentdojo),
    JsonFormat(
        "tau-bench",
        benchmarks.TAU_BENCH_KEYS.issubset,
        benchmarks.read_tau_bench,
        is_versioned_by_file=True,
    ),
    JsonFormat("model-calls", model_calls.recognises, model_calls.read),
    JsonFormat("runs-with-spans", received.recognises, received.read),
    JsonFormat("runs", whole_run.recognises, whole_run.read),
)
