import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import dagster as dg
import psutil
import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.definitions import definitions_for
from evalhouse.pipeline.steps import STEPS, PythonStep, steps_of
from tests.support.traces import run


def test_one_graph_leads_from_raw_tables_through_dbt_and_python_to_the_published_file(demo):
    graph = definitions_for(Workspace.open(demo.root)).resolve_asset_graph()

    def upstream(name):
        return dg.AssetSelection.assets(name).upstream().resolve(graph)

    assert {dg.AssetKey(["raw", "labels"]), dg.AssetKey("eval_records")} <= upstream(
        "paired_deltas"
    )
    every = upstream("report") | upstream("build_info")
    assert every == graph.get_all_asset_keys() == graph.materializable_asset_keys


def test_every_published_table_is_an_asset_and_no_scratch_table_is(demo):
    keys = definitions_for(Workspace.open(demo.root)).resolve_asset_graph().get_all_asset_keys()
    names = {key.to_user_string() for key in keys if not key.has_prefix(["raw"])}
    steps = {step.name for step in STEPS if isinstance(step, PythonStep) and not step.makes}
    assert names - steps - {"warehouse"} == {name for (name,) in demo.rows("show tables")}


def test_dagster_runs_the_steps_in_the_order_of_the_list(demo):
    with dg.DagsterInstance.from_config(str(demo.root / ".evalhouse" / "dagster")) as instance:
        started = instance.all_logs(instance.get_run_ids()[0], dg.DagsterEventType.STEP_START)
    names = [step.name for step in steps_of(Workspace.open(demo.root))]
    assert [each.step_key for each in started if each.step_key in names] == names


def test_a_build_records_dbt_tests_as_asset_checks(demo):
    key = dg.AssetCheckKey(dg.AssetKey("eval_records"), "eval_records_has_its_grain")
    with dg.DagsterInstance.from_config(str(demo.root / ".evalhouse" / "dagster")) as instance:
        assert instance.get_latest_asset_check_evaluation_record(key).evaluation.passed


def test_a_wrong_schedule_is_a_config_error(project):
    project.configure(schedule="at night")
    result = project.run("ui")
    assert (result.code, "at night" in result.err) == (2, True)


@pytest.mark.system
def test_a_scheduled_tick_builds(project):
    project.configure(schedule="* * * * *")
    project.write("inbox/traces/a.jsonl", [run("r1")])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "evalhouse", "ui", "-w", project.root, "--port", str(port)]
    server = psutil.Popen(command, start_new_session=True, stdin=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 180
        while not (project.root / "warehouse.duckdb").exists():
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.5)
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/server_info") as response:
            assert "dagster_version" in json.load(response)
        listeners = [
            connection.laddr.ip
            for process in [server, *server.children(recursive=True)]
            for connection in _connections(process)
            if connection.status == psutil.CONN_LISTEN
        ]
        assert set(listeners) == {"127.0.0.1"}
    finally:
        os.killpg(server.pid, signal.SIGKILL)
    assert project.rows("select run_id from eval_records") == [("r1",)]


def _connections(process):
    try:
        return process.net_connections()
    except psutil.NoSuchProcess:
        return []
