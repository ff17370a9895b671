"""However turns arrive, expire and are erased, the warehouse is what one full build gives."""

import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cluster import running_cluster
from tests.support.conversations import SCRIPT, conversation
from tests.support.project import Project
from tests.support.search import leaks
from tests.support.traces import trace_id

CONFIG = {
    "contract": {
        "only_after": [{"tool": "issue_refund", "after": ["lookup_order"]}],
        "needs_confirmation": ["issue_refund"],
    }
}
NIGHTS = 3
# The helpers count their times from this instant.
LONG_AGO = (datetime.now(UTC) - timedelta(days=40) - datetime(2026, 12, 1, 9, tzinfo=UTC)) // (
    timedelta(milliseconds=1)
)


def deliveries(seed):
    """Random conversations of every kind, cut into single spans and shuffled."""
    chance, lines = random.Random(seed), []
    for number in range(24):
        script = [SCRIPT[0], *chance.choices(SCRIPT[1:], k=chance.randrange(4))]
        script = [(asked, call, f"{answer} zq-{number}-") for asked, call, answer in script]
        turns = conversation(
            f"c{number}-",
            script,
            start=LONG_AGO + number * 3_600_000,
            sends_history=number % 3 > 0,
            conversation_id=f"talk{number % 12}" if number % 2 else f"live{number}",
            **({"task_id": f"t{number % 12}"} if number % 2 else {}),
        )
        lines += [each for each in turns if chance.random() > 0.1] or turns[:1]
    pieces = [
        {"resourceSpans": [{"scopeSpans": [{"spans": part}]}]}
        for line in lines
        for spans in [line["resourceSpans"][0]["scopeSpans"][0]["spans"]]
        for part in ([spans] if chance.random() < 0.8 else [[each] for each in spans])
    ]
    chance.shuffle(pieces)
    return pieces


def start(root, **config):
    project = Project(root, **CONFIG, **config)
    project.write("tasks/t.jsonl", [{"id": f"t{n}", "input": SCRIPT[0][0]} for n in range(12)])
    label = {"criterion": "tone", "score": 1, "reviewer": "r"}
    labels = [label | {"run_id": trace_id(f"c{n}-2"), "note": f"zq-{n}-"} for n in range(24)]
    project.write("inbox/labels/l.jsonl", labels)
    remark = {"signal": "thumbs_down", "text": "Which order"}
    remarks = [remark | {"conversation_id": f"live{n}"} for n in range(0, 24, 2)]
    project.write("inbox/feedback/f.jsonl", remarks)
    return project


def check_nights(tmp_path, seed, **config):
    pieces = deliveries(seed)
    at_once, nightly = start(tmp_path / "once"), start(tmp_path / "nightly", **config)
    at_once.write("inbox/traces/all.jsonl", pieces[::-1])
    at_once.build_records()
    assert at_once.value("select count(*) from agent_runs where len(trace_ids) > 2") > 1
    assert at_once.rows(
        "select distinct verdict from run_grades join agent_runs using (run_id) "
        "where grader = 'needs_confirmation' and origin = 'production' and tool_call_count > 0 "
        "and verdict != 'abstain' order by all"
    ) == [("fail",), ("pass",)]
    for night in range(NIGHTS):
        nightly.write(f"inbox/traces/{night}.jsonl", pieces[night::NIGHTS])
        nightly.build_records()
    assert nightly.snapshot() == at_once.snapshot()
    return nightly


def check_removal(project, **config):
    attempts = "select run_id, trace_ids, trace_status, input_tokens from agent_runs order by all"
    grades = "select run_id, grader, verdict from run_grades order by all"
    run_id, traces, *_ = max(project.rows(attempts), key=lambda row: len(row[1]))
    marker = project.value("select final_output from agent_runs where run_id = ?", run_id)
    for path in project.root.glob("inbox/*/*"):
        path.unlink()
    assert project.run("erase", traces[-1], "--yes").code == 0
    assert project.rows("from trace_spans where list_contains(?, trace_id)", traces) == []
    assert not leaks(project, marker.split()[-1])

    before = project.rows(attempts), project.rows(grades)
    ages = dict.fromkeys(("messages", "notes", "identifiers"), "30d")
    project.configure(**CONFIG, **config, retention=ages)
    shutil.rmtree(project.root / "reports")  # only a whole build writes them anew
    project.build_records()
    assert not leaks(project, "It is A1", "Which order", "talk1", "live2")
    expired = project.snapshot()
    project.build_records(full_refresh=True)
    assert (project.rows(attempts), project.rows(grades)) == before
    assert project.snapshot().items() <= expired.items()


def test_on_one_machine(tmp_path):
    check_removal(check_nights(tmp_path, seed=1))


@pytest.mark.system
def test_on_a_cluster(tmp_path):
    with running_cluster(tmp_path, workers=1) as cluster:
        config = {"cluster": {"scheduler": cluster.address, "shards": 2}}
        check_removal(check_nights(tmp_path, seed=2, **config), **config)
