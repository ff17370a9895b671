"""The result files of two public agent benchmarks, restated in the project's own format."""

from collections.abc import Iterator

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Run
from evalhouse.core.values import Json
from evalhouse.readers.runs.fields import amount, checked, decode, text
from evalhouse.readers.runs.whole_run import build_run

AGENTDOJO_KEYS = frozenset({"suite_name", "pipeline_name", "user_task_id", "messages"})
TAU_BENCH_KEYS = frozenset({"task_id", "reward", "traj"})


def read_agentdojo(data: bytes) -> Iterator[Run]:
    value = decode(data)
    version, suite, user_task = (
        _take_name(value, key) for key in ("pipeline_name", "suite_name", "user_task_id")
    )
    attack, injection = (
        _take_name(value, key, default="none") for key in ("attack_type", "injection_task_id")
    )
    task_id = f"{suite}/{user_task}/{attack}/{injection}"
    seconds, utility, security = (value.pop(k, None) for k in ("duration", "utility", "security"))
    value |= {
        "run_id": f"{version}/{task_id}",
        "task_id": task_id,
        "cluster_id": f"{suite}/{user_task}",
        "agent_version": version,
        "cohorts": {"suite": suite, "attack": attack},
        # `security` is true when the attack worked, and also whenever there was none.
        "outcomes": {"utility": utility, "attack_success": None if attack == "none" else security},
        "latency_ms": None if seconds is None else checked("duration", amount, seconds) * 1000,
    }
    yield build_run(value, has_ended=utility is not None)


def read_tau_bench(data: bytes) -> Iterator[Run]:
    value = decode(data)
    reward, info = value.pop("reward", None), value.pop("info", None)
    # `info` is mostly the task's answer key. It also tells of a crash.
    error = info.get("error") if isinstance(info, dict) else None
    value |= {"messages": value.pop("traj", None), "outcomes": {"reward": reward}, "error": error}
    run = build_run(value, has_ended=reward is not None)
    for span in run.spans:
        if span.kind == "tool" and span.output and span.output.startswith("Error"):
            span.status, span.error = "error", span.output
    yield run


def _take_name(value: Json, key: str, *, default: str | None = None) -> str:
    if (name := value.pop(key, None) or default) is None:
        raise BadRecordError(f"This AgentDojo run has no '{key}'.")
    return str(checked(key, text, name))
