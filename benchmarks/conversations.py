"""Builds one long conversation, in a suite and in production, to show that time follows length.

python -m benchmarks.conversations [--turns 2000]

Each turn is a trace with a question, a tool call and an answer. It repeats no history, so the
input grows as the turns do. The contract has every rule that looks at earlier turns. If time
follows length, each further turn costs the same CPU time at every length.
"""

import argparse
import json
import resource
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.builds import print_builds, print_table, published_value, time_build
from benchmarks.measure import hardware
from benchmarks.workloads.workspaces import add_config
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import load_manifest

CONFIG = """\
contract:
  only_after: [{tool: issue_refund, after: [lookup_order]}]
  arguments: {issue_refund: {amount: {max_from: lookup_order.total}}}
  duplicate_effects: [issue_refund]
  stop_after: [close_ticket]
  needs_approval: [issue_refund]
  needs_confirmation: [issue_refund]
"""
_SHORTEST = 4
_START = 1_796_083_200  # 2026-12-01T00:00:00Z


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2000, help="and also four times as many")
    lengths = [_SHORTEST, turns := parser.parse_args().turns, 4 * turns]
    print(hardware())
    builds, rows = {}, []
    for origin in ("suite", "production"):
        seconds = []
        for length in lengths:
            with TemporaryDirectory() as folder:
                root = _write(Path(folder), origin, length)
                before = _cpu_seconds()
                builds[f"{origin} {length}"] = time_build(root, 1 if origin == "suite" else length)
                seconds.append(_cpu_seconds() - before)
                found = "select [turn_count, grade_policy] from conversations"
                if published_value(root, found) != [length, 1]:
                    raise RuntimeError("The conversation is not whole, or breaks the policy.")
        further = [(seconds[n] - seconds[0]) / (lengths[n] - _SHORTEST) for n in (1, 2)]
        rows.append([f"{origin}, CPU s", *(f"{each:.1f}" for each in seconds)])
        rows.append([f"{origin}, ms a further turn", "", *(f"{1e3 * s:.2f}" for s in further)])
    print_builds(builds)
    print_table(["turns", *(f"{each:,}" for each in lengths)], *rows)


def _write(root: Path, origin: str, length: int) -> Path:
    add_config(root, CONFIG)
    own = {"task_id": "long"} if origin == "suite" else {}
    lines = (json.dumps(_turn(number) | own) for number in range(length))
    (root / "inbox" / "traces").mkdir(parents=True)
    (root / "inbox" / "traces" / "turns.jsonl").write_text("\n".join(lines))
    load_manifest(Workspace.open(root))
    return root


def _turn(number: int) -> dict[str, Any]:
    """The user names an order in one turn, and agrees to its refund in the next."""
    order = {"order": f"A{number // 2}"}
    if number % 2 == 0:
        question, answer = f"Refund order {order['order']}.", "It cost $40. Shall I refund it?"
        call = {"name": "lookup_order", "arguments": order, "result": order | {"total": 40}}
        checks = []
    else:
        question, answer = "Yes, please.", "It is refunded."
        call = {"name": "issue_refund", "arguments": order | {"amount": 40}, "result": order}
        checks = [{"type": "approval", "call_id": f"c{number}", "decision": "approved"}]
    thought = {"type": "model_call", "input_tokens": 600, "output_tokens": 20}
    request = {"type": "tool_requested", "call_id": f"c{number}", **call}
    return {
        "run_id": f"turn-{number}",
        "conversation_id": "long",
        "agent_version": "v1",
        "started_at": _START + 5 * number,
        "input": question,
        "events": [thought, *checks, request, thought, {"type": "answer", "text": answer}],
    }


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
