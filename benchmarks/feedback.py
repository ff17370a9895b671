"""How well and how fast feedback is extracted.

python -m benchmarks.feedback accuracy PATH/TO/conture/data.json
python -m benchmarks.feedback speed --runs 100000
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from evalhouse.analyse.sampling.rounds import draw_round
from evalhouse.analyse.sampling.tables import write_tables
from evalhouse.core.storage.connections import open_published, open_working
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import build_models, raise_on_failure
from evalhouse.pipeline.deriving import extract_feedback

KEYWORDS = re.compile(
    r"(?i)\b(wrong|incorrect|not what|no|nonsense|stupid|useless|bad|confus\w+|makes? no sense|"
    r"(don'?t|do not) understand|what do you mean|already said)\b"
)
_START = datetime(2026, 11, 1, tzinfo=UTC)
_TOOLS = ("lookup_order", "search_policy", "track_parcel", "get_invoice", "issue_refund")
_THINGS = ("kettle", "lamp", "desk", "jacket", "router", "monitor", "backpack", "blender")
_REQUESTS = (
    "Hello, where is the {thing} from order {order}? It was due to arrive last week.",
    "I would like to return the {thing} in order {order}, because it is too large.",
    "Could you send the invoice for order {order} to my work address?",
    "Does the warranty on the {thing} ({order}) cover accidental damage?",
)
_REACTIONS = (
    "That is not what I asked about order {order}.",
    "No, the order is {order}.",
    "Let me speak to a person about {order}.",
    "Thanks, that settles {order}.",
)


def built(root, runs):
    (root / "inbox" / "traces").mkdir(parents=True)
    (root / "evalhouse.yml").touch()
    with (root / "inbox" / "traces" / "runs.jsonl").open("w") as stream:
        stream.writelines(f"{json.dumps(run)}\n" for run in runs)
    command = [sys.executable, "-m", "evalhouse", "build", "--workspace", root]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return Workspace.open(root)


def conture_runs(dialogues):
    """A run per turn, so that each complaint must find its way to the run before."""
    for dialogue in dialogues:
        for number, turn in enumerate(dialogue["turns"]):
            yield {
                "run_id": f"{dialogue['dialog_id']}-{number}",
                "conversation_id": str(dialogue["dialog_id"]),
                "started_at": (_START + timedelta(minutes=number)).isoformat(),
                "input": turn["user"].removeprefix("User:").strip(),
                "output": turn["chatbot"].removeprefix("Chatbot:").strip(),
            }


def accuracy(arguments, root):
    """Predict "the raters disliked this turn" from the user's next message."""
    halves = {"tuning": 0, "held-out": 1}
    dialogues = json.loads(arguments.data.read_text())
    dialogues = [each for each in dialogues if each["dialog_id"] % 2 == halves[arguments.half]]
    replies, disliked = {}, set()
    for dialogue in dialogues:
        turns = dialogue["turns"]
        for number, reply in enumerate(turns[1:]):
            run_id = f"{dialogue['dialog_id']}-{number}"
            replies[run_id] = reply["user"]
            if turns[number]["overall impression"] == 0:
                disliked.add(run_id)
    with open_published(built(root, conture_runs(dialogues))) as db:
        signals = db.execute("select run_id, signal, is_negative from user_feedback_signals")
        signals = signals.fetchall()
    negative = {run_id for run_id, _, is_negative in signals if is_negative}
    restated = {run_id for run_id, signal, _ in signals if signal == "reformulation"}
    print(f"{arguments.half} half: {len(replies)} turns, {len(disliked)} disliked")
    for name, flagged in {
        "every turn": set(replies),
        "keyword list": {run_id for run_id, text in replies.items() if KEYWORDS.search(text)},
        "negative": negative,
        "negative or reformulation": negative | restated,
    }.items():
        hits = len(flagged & disliked)
        print(
            f"{name:26} flagged {len(flagged):3}  right {hits:3}  "
            f"precision {hits / len(flagged):.2f}  recall {hits / len(disliked):.2f}"
        )


def traffic(count):
    """Conversations of two runs on average. A third of the replies are reactions."""
    rng, conversation = Random(0), 0
    for number in range(count):
        is_reply = rng.random() < 0.5
        conversation += not is_reply
        wording = rng.choice(_REACTIONS if is_reply and rng.random() < 1 / 3 else _REQUESTS)
        tools = rng.sample(_TOOLS, rng.randrange(3))
        yield {
            "run_id": f"{rng.getrandbits(128):032x}",
            "conversation_id": f"c{conversation}",
            "prompt_version": "p1",
            "cohorts": {"channel": rng.choice(("chat", "email"))},
            "started_at": (_START + timedelta(seconds=number)).isoformat(),
            "input": wording.format(thing=rng.choice(_THINGS), order=f"A{conversation}"),
            "output": f"Here is what I found about order A{conversation}.",
            "tool_calls": [{"name": tool, "arguments": {}, "result": "ok"} for tool in tools],
        }


def speed(arguments, root):
    """Repeat both steps of a first build, on the batch that it left behind."""

    def timed(name, work):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        seconds[name] = time.perf_counter() - wall
        print(f"{name:12} {seconds[name]:6.2f} s  ({time.process_time() - cpu:.2f} s of CPU here)")
        return result

    seconds = {}
    workspace = timed("whole build", lambda: built(root, traffic(arguments.runs)))
    timed("extraction", lambda: extract_feedback(workspace))
    with open_working(workspace) as db:
        for table in ("rounds", "offers", "draws", "traits"):
            db.execute(f"truncate raw.review_{table}")
        timed("sampling", lambda: (draw_round(db, workspace.config), write_tables(db)))
    with_signals = model_seconds(workspace)
    with open_working(workspace) as db:
        db.execute("truncate scratch.extracted_signals; truncate scratch.signal_searches")
    in_models = with_signals - model_seconds(workspace)
    print(f"dbt          {in_models:6.2f} s  more to route the signals and store their metrics")
    both = seconds["extraction"] + seconds["sampling"]
    for name, total in {"both steps": both, "with dbt": both + in_models}.items():
        share = total / seconds["whole build"]
        print(f"{name:12} {total:6.2f} s for {arguments.runs:,} runs, {share:.1%} of the build")


def model_seconds(workspace):
    """From empty tables, so that deleting the former rows is not counted."""
    models = ["user_feedback_signals", "run_metrics", "eval_records"]
    with open_working(workspace) as db:
        for model in models:
            db.execute(f"drop table {model}")
    results = build_models(workspace, models, on_finish=lambda: None)
    raise_on_failure(results)
    return sum(result.execution_time for result in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("accuracy")
    command.add_argument("data", type=Path)
    command.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    command.set_defaults(measure=accuracy)
    command = commands.add_parser("speed")
    command.add_argument("--runs", type=int, default=100_000)
    command.set_defaults(measure=speed)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.measure(arguments, Path(folder))


if __name__ == "__main__":
    main()
