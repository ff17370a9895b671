"""What commands must not touch: the network, the warehouse and the terminal."""

import json
import shutil
import subprocess
import sys

import pytest

from benchmarks.fuzz import fuzz
from evalhouse.core.workspace import Workspace
from tests.support.project import Project, evalhouse
from tests.support.traces import run

# One process runs all the commands, each as its own `evalhouse` call would.
COMMANDS = """
import json, sys
from tests.support.project import evalhouse

folder, codes = sys.argv[1], {}

def call(name, *arguments):
    where = [folder] if name in ("demo", "init") else ["-w", folder]
    result = evalhouse(name, *where, *arguments)
    codes[name] = result.code and result.err
    return result

call("demo")
call("init")
run_id = call("sql", "select min(run_id) as id from agent_runs", "-f", "json").json[0]["id"]
open(f"{folder}/agent.py", "w").write("def answer(question): return 'No'")
decision = call("gate", "v1", "v2", "-f", "json").json[0]["decision_id"]
call("replay", decision)
call("compare", "v1", "v2")
call("diff", "v1", "v3")
call("show", run_id)
call("agreement")
call("export", "eval_records", "-o", f"{folder}/records.parquet")
call("review", "--reviewer", "qa", "--export", f"{folder}/sheet.csv")
call("promote", run_id, "--set", "golden")
task = call("sql", "select min(task_id) as id from tasks", "-f", "json").json[0]["id"]
call("run", "--agent", "agent:answer", "--version", "v4", "--task", task)
call("report")
call("erase", run_id, "--yes")
call("build")
print(json.dumps(codes))
"""
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e"


def test_commands_work_with_only_loopback_and_try_no_connection(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net"]
    if not (shutil.which("unshare") and shutil.which("strace")):
        pytest.skip("unshare or strace is not installed")
    if subprocess.run([*isolated, "strace", "true"], capture_output=True).returncode:
        pytest.skip("network namespaces or tracing are not permitted")
    log = tmp_path / "calls"
    watched = ["strace", "-f", "--seccomp-bpf", "-e", "connect,sendto,sendmsg,sendmmsg,execve"]
    command = [*isolated, *watched, "-o", log, sys.executable, "-c", COMMANDS, tmp_path / "demo"]

    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert {name: err for name, err in json.loads(result.stdout).items() if err} == {}
    calls = log.read_text().splitlines()
    assert any("execve(" in call for call in calls)
    assert [call for call in calls if "sa_family=AF_INET" in call] == []


@pytest.mark.parametrize(
    "statement",
    [
        "drop table eval_records",
        "update eval_records set task_id = 'x'",
        "create table t as select 1",
        "copy eval_records to '{root}/warehouse.duckdb' (use_tmp_file false)",
        "copy eval_records to '{root}/warehouse.duckdb.wal'",
        "copy eval_records to '{root}/warehouse.duckdb.tmp' (partition_by origin)",
        "export database '{root}/warehouse.duckdb.tmp'",
        "attach '{root}/.evalhouse/raw.duckdb' as raw",
        "attach ':memory:' as m; use m; detach warehouse; "
        "attach '{root}/warehouse.duckdb' as w (read_write); drop table w.tasks",
        "from read_text('{root}/.evalhouse/key')",
        "set enable_external_access = true",
        "set profiling_output = '{root}/warehouse.duckdb'",
        "from enable_logging(storage = 'file', storage_path = '{root}/log')",
    ],
)
def test_sql_changes_nothing(demo, tmp_path, statement):
    project = Project(tmp_path)
    before = (demo.root / "warehouse.duckdb").read_bytes()
    published = project.write("warehouse.duckdb", before)
    project.write(".evalhouse/key", "secret")
    files = set(tmp_path.rglob("*"))

    result = project.run("sql", f"{statement.format(root=project.root)}; select 1")

    assert result.code == 2
    assert (published.read_bytes() == before, set(tmp_path.rglob("*"))) == (True, files)


def test_control_characters_in_any_field_do_not_reach_the_terminal(project):
    def record(version, tool):
        call = {"name": tool + ESCAPES, "arguments": {ESCAPES: ESCAPES}, "result": ESCAPES}
        fields = {"input": ESCAPES, "output": ESCAPES, "cohorts": {f"c{ESCAPES}c": f"a{ESCAPES}a"}}
        return run(f"r{version}", task, version, tool_calls=[call], **fields)

    task, old, new = (f"{name}{ESCAPES}." for name in ("t", "v1", "v2"))
    project.configure(contract={"allowed_tools": ["a"]})
    project.write(
        f"inbox/traces/{ESCAPES}.jsonl", [record(old, "a"), record(new, "b"), {ESCAPES: 1}]
    )
    label = {"run_id": f"r{old}", "criterion": f"c{ESCAPES}c", "score": 1, "reviewer": task}
    project.write("inbox/labels/a.jsonl", [label | {"note": ESCAPES}, label | {"run_id": task}])
    results = [project.build()]
    for arguments in (["show", f"r{old}"], ["diff", old, new], ["diff", old, new, task]):
        results += [project.run(*arguments, "-f", name) for name in ("table", "json", "csv")]
    for arguments in (["gate", old, new], ["compare", old, new], ["sql", "from eval_records"]):
        results += [project.run(*arguments, "-f", name) for name in ("table", "markdown", "csv")]

    assert [result.err for result in results if result.code not in (0, 1, 3)] == []
    results += [project.run("show", "r"), project.run("compare", "a", "b")]
    printed = "".join(result.out + result.err for result in results)
    assert "title" in printed
    assert not set(printed) & set("\x1b\x07\x9b\r\u202e")


def test_the_key_is_private_and_git_sees_no_data(tmp_path):
    evalhouse("init", tmp_path)
    project = Project(tmp_path)
    _ = Workspace.open(tmp_path).key
    for name in ("inbox/traces/a", "reports/a", "warehouse.duckdb", ".warehouse.duckdb.tmp"):
        project.write(name, "private")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)

    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=tmp_path)

    assert listed.split() == [b".gitignore", b"evalhouse.yml", b"models/README.txt"]
    assert (tmp_path / ".evalhouse" / "key").stat().st_mode & 0o777 == 0o600


def test_no_parser_crashes_or_hangs_on_mutated_input(tmp_path):
    tried, faults = fuzz(tmp_path, seconds=2, seed=1)
    assert (len(tried) > 50, faults) == (True, [])
