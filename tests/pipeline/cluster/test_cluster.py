"""One story, told to one machine and to a real Dask scheduler with two workers."""

import shutil
import socket
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from uuid import uuid4

import duckdb
import psutil
import pytest

from benchmarks.workloads.otlp import write_otlp
from evalhouse.core.errors import BuildError
from evalhouse.core.storage.connections import STEP_TABLES, open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.cluster import workers
from evalhouse.pipeline.cluster.resharding import reshard
from evalhouse.pipeline.removal.stored import enforce_privacy
from evalhouse.pipeline.state import Versions
from tests.support.cluster import running_cluster
from tests.support.project import Project
from tests.support.search import leaks
from tests.support.traces import agent_span, otlp, run, tool_span, trace_id

pytestmark = pytest.mark.system

CONFIG = {
    "sources": [{"path": "log.txt", "format": "own:read"}],
    "contract": {"forbidden_tools": ["track_*"], "max_repeats": 2, "regex": "order"},
    "graders": {"long": {"python": "own:long"}, "grounded": {"judge": "groundedness"}},
}
OWN = """
import pathlib, psutil

def read(content):
    for line in content.decode().split():
        yield {{"run_id": line, "task_id": line, "agent_version": "v1", "output": line}}
    trap = pathlib.Path(__file__).with_name("trap")
    if trap.exists():
        trap.unlink()
        next(each for each in psutil.Process().parents() if "dask" in each.cmdline()).kill()

def long(run, task):
    return len(run.final_output or "") > {length}
"""
COMMANDS = (
    ("show", "talk-0", "--format", "json"),
    ("diff", "v1", "v2", "--format", "json"),
    ("diff", "v1", "v2", "task-1"),
    ("compare", "v1", "v2", "--format", "json"),
    ("sql", "tool_failures", "--format", "json"),
)
DESCRIPTIONS = """
select table_name, column_name, data_type, comment from duckdb_columns() where not internal
order by table_name, column_index
"""
NOW = datetime.now(UTC)


def turn(number, days, said):
    """Runs of one conversation, which fall in different shards."""
    messages = [
        {"role": "system", "content": "Be kind." if number in (0, 1, 2, 3, 9) else "Be brief."},
        {"role": "user", "content": f"{said} zq-{number}-said, ann@example.com"},
        {"role": "assistant", "content": f"Your order is zq-{number}-answer."},
    ]
    started_at = (NOW - timedelta(days=days, minutes=-number)).isoformat()
    fields = {"conversation_id": "talk", "started_at": started_at, "metadata": {"user": said}}
    return run(f"talk-{number}", None, messages=messages, **fields)


def first_night(project):
    traces = project.write("inbox/traces/suite.jsonl", "")
    write_otlp(traces, 40, start_ns=int((NOW - timedelta(days=3)).timestamp()) * 10**9)
    project.write("own.py", OWN.format(length=5))
    project.write("log.txt", "one two three")
    project.write("tasks/tasks.jsonl", [{"id": "task-1", "ideal": "Yes"}])
    project.write(
        "inbox/traces/talk.jsonl", [turn(n, 40, "Not what I asked, useless.") for n in range(4)]
    )
    # Its system message expires in the other shard, and must outlive the end of the cluster.
    young = [turn(9, 1, "Hi") | {"run_id": "young", "conversation_id": None}]
    project.write("inbox/traces/young.jsonl", young)
    project.write("inbox/traces/unnamed.jsonl", [run(None)] * 3)
    project.write("inbox/traces/shared.jsonl", [run("twin")])
    project.write("inbox/traces/open.jsonl", [otlp(tool_span("late", "t", "look", {})), {"x": 1}])
    verdict = {"criterion": "groundedness", "score": 0, "judge_version": "j", "reason": "zq-why"}
    project.write("inbox/judgments/j.jsonl", [{"run_id": "talk-0"} | verdict])


def second_night(project):
    project.write("inbox/traces/root.jsonl", [otlp(agent_span("late", task_id="task-1"))])
    project.write("inbox/traces/more.jsonl", [turn(4, 40, "That is wrong."), turn(5, 2, "Thanks")])
    project.append("inbox/traces/talk.jsonl", [turn(1, 39, "Is it here?")])
    project.append("inbox/traces/shared.jsonl", [run("twin", version="v2")])
    project.append("inbox/traces/unnamed.jsonl", [run(None)])
    shutil.copy(project.root / "inbox/traces/suite.jsonl", project.root / "inbox/traces/copy.jsonl")
    label = {"run_id": "two", "criterion": "tone", "score": 1, "reviewer": "synthetic"}
    project.write("inbox/labels/l.jsonl", [label])


def kill_first_worker_to_open(cluster, name, done):
    while not done.wait(0.01):
        for worker in cluster.live_workers():
            with suppress(psutil.Error):
                if any(name in each.path for each in psutil.Process(worker.pid).open_files()):
                    worker.kill()
                    return


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    alone = Project(folder / "alone", **CONFIG)
    _ = Workspace.open(alone.root).key  # so that both have the same pseudonyms
    spread = alone.copy(folder / "spread [1]")
    story = SimpleNamespace(alone=alone, spread=spread, snapshots={}, outputs={}, deaths=[])

    def both(name, *command):
        results = [project.run(*command) for project in (alone, spread)]
        assert [result.code for result in results] == [0, 0], [result.err for result in results]
        story.outputs[name] = [result.out for result in results]
        story.snapshots[name] = [alone.snapshot(), spread.snapshot()]

    with running_cluster(folder) as cluster:
        on_cluster = {"cluster": {"scheduler": cluster.address, "shards": 2}}
        spread.configure(**CONFIG, **on_cluster)
        cluster.wait_for_workers()
        first_night(alone), first_night(spread)
        spread.write("trap", "")
        both("a worker dies while it reads", "build")
        story.deaths.append(2 - len(cluster.live_workers()))

        cluster.add_worker()
        cluster.wait_for_workers()
        second_night(alone), second_night(spread)
        done = threading.Event()
        killer = threading.Thread(
            target=kill_first_worker_to_open, args=(cluster, "of-2/scratch.duckdb", done)
        )
        killer.start()
        both("a worker is killed in a night's models", "build")
        done.set()
        killer.join()
        story.deaths.append(2 - len(cluster.live_workers()))
        story.answers = [[each.run(*command) for command in COMMANDS] for each in (alone, spread)]
        story.descriptions = [each.rows(DESCRIPTIONS) for each in (alone, spread)]
        story.spans = [raw_spans(path) for path in sorted(spread.root.rglob("raw.duckdb"))]
        story.planted = leaks(spread, "zq-0-said", "zq-5-answer")

        damaged = spread.copy(folder / "damaged")
        (damaged.root / ".evalhouse/shards/1-of-2/raw.duckdb").unlink()
        story.without_a_shard = damaged.run("build")

        # The shards store this file, but it is gone before any build has counted it.
        lost = spread.write("inbox/traces/lost.jsonl", [turn(n, 1, "zq-lost") for n in (6, 7, 8)])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("evalhouse.pipeline.load.gather_deliveries", fill_the_disk)
            story.interrupted = spread.run("build"), leaks(spread, "zq-lost")
        lost.unlink()

        for project, more in ((alone, {}), (spread, on_cluster)):
            project.configure(**CONFIG, **more, retention={"messages": "30d"})
            project.write("own.py", OWN.format(length=100))
        both("text expires and a run is erased", "erase", "--where", "user=Thanks", "--yes")
        story.left = leaks(
            spread, "zq-0-said", "zq-3-answer", "zq-why", "zq-5-answer", "talk-5", "zq-lost"
        )

    story.unreachable = spread.copy(folder / "moved")
    spread.configure(**CONFIG, retention={"messages": "30d"})
    for project in (alone, spread):
        (project.root / "inbox/traces/more.jsonl").touch()
        (project.root / "inbox/traces/unnamed.jsonl").touch()
    both("the cluster is given up", "build")
    return story


def fill_the_disk(*_):
    raise OSError("No space left on device")


def raw_spans(path):
    with duckdb.connect(path, read_only=True) as db:
        return db.execute("select count(*) from spans").fetchall()[0][0]


@pytest.mark.parametrize(
    "night",
    [
        "a worker dies while it reads",
        "a worker is killed in a night's models",
        "text expires and a run is erased",
        "the cluster is given up",
    ],
)
def test_the_tables_and_the_summary_equal_one_machines(story, night):
    alone, spread = story.snapshots[night]
    assert spread == alone
    assert all(alone[table] for table in (*STEP_TABLES, "user_feedback_signals", "run_grades"))
    assert story.outputs[night][1] == story.outputs[night][0]


def test_a_worker_was_lost_on_both_nights(story):
    assert story.deaths == [1, 1]


def test_a_failed_load_had_reached_the_shards(story):
    result, stored = story.interrupted
    assert result.code == 4
    assert all("shards/" in name for name in stored["zq-lost"])


def test_a_lost_shard_stops_the_build(story):
    assert story.without_a_shard.code == 2
    assert "1-of-2/raw.duckdb is missing" in story.without_a_shard.err


def test_the_late_root_completed_its_trace(story):
    query = "select span_count from agent_runs where run_id = ?"
    assert story.spread.value(query, trace_id("late")) == 2


def test_spans_lie_in_the_shards_alone(story):
    coordinator, *shards = story.spans
    assert coordinator == 0
    assert len(shards) == 2
    assert all(shards)


def test_commands_answer_as_on_one_machine(story):
    alone, spread = story.answers
    assert spread == alone
    assert all(result.code == 0 and result.out for result in alone)


def test_columns_have_the_same_types_and_descriptions(story):
    assert story.descriptions[1] == story.descriptions[0]


def test_expired_and_erased_text_leaves_every_shard_and_step_file(story):
    assert all(any(".parquet" in name for name in names) for names in story.planted.values())
    assert len(story.planted) == 2
    assert story.left == {}


def test_giving_up_the_cluster_leaves_no_shard(story):
    assert not list(story.spread.root.glob(".evalhouse/shards/*"))


def test_a_moved_workspace_is_read_without_the_cluster(story):
    result = story.unreachable.run("sql", "select count(*) as n from tool_calls", "-f", "json")
    assert result.json == [{"n": story.alone.value("select count(*) from tool_calls")}]


def test_a_moved_workspace_gives_a_verdict_without_the_cluster(story):
    assert story.unreachable.run("gate", "v1", "v2").code in (0, 1, 3)


def test_missing_step_files_are_named(story, tmp_path):
    bare = story.unreachable.copy(tmp_path / "bare")
    shutil.rmtree(bare.root / "warehouse.steps")
    result = bare.run("show", "talk-0")
    assert (result.code, "Copy that folder along" in result.err) == (4, True)


def test_a_query_reaches_no_file_but_the_step_files(story):
    target = story.unreachable.root / "warehouse.steps" / "new.parquet"
    assert story.unreachable.run("sql", f"copy (select 1) to '{target}'").code == 2
    assert not target.exists()


def test_a_scheduler_that_is_gone_stops_the_build_and_is_named(story, monkeypatch):
    monkeypatch.setattr("evalhouse.pipeline.cluster.workers._CONNECT_SECONDS", 0.2)
    result = story.unreachable.run("build")
    assert result.code == 4
    assert "No Dask scheduler answers at tcp://127.0.0.1" in result.err
    assert "is untouched" in result.err


def test_a_port_that_is_open_but_silent_is_no_scheduler(project, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        project.configure(cluster={"scheduler": f"tcp://127.0.0.1:{silent.getsockname()[1]}"})
        with pytest.raises(BuildError, match="No Dask scheduler answers"):
            workers.check_cluster(Workspace.open(project.root))


def test_a_task_that_dask_repeats_leaves_its_finished_shard_alone(project):
    project.configure(cluster={"scheduler": "tcp://127.0.0.1:1"})
    shard = Workspace.open(project.root).shards[0]
    results = []
    for turn in ("first", "first", "second"):
        project.write(".evalhouse/turn", turn)
        results.append(workers._Task(lambda _: uuid4(), (shard,), turn, Versions.of(shard)).run())
    assert results[0] == results[1] != results[2]


def test_new_redaction_rules_reach_the_spans_of_a_cluster_that_failed_and_was_given_up(
    story, tmp_path
):
    project, privacy = story.unreachable.copy(tmp_path / "copy"), {"patterns": {"word": "kind"}}
    on_cluster = {"cluster": {"scheduler": "tcp://127.0.0.1:1", "shards": 2}}
    project.configure(**CONFIG, **on_cluster, privacy=privacy)
    enforce_privacy(Workspace.open(project.root))  # and the build fails before the shards follow

    project.configure(**CONFIG, privacy=privacy)
    workspace = Workspace.open(project.root)
    reshard(workspace)
    enforce_privacy(workspace)
    with open_raw(workspace) as db:
        [(said,)] = db.execute("select content from messages where content like 'Be %'").fetchall()
    assert "kind" not in said
