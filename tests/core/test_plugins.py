"""Users' code in a worker: whatever it does costs only its own call."""

import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from evalhouse.core import plugins
from evalhouse.core.errors import BuildError
from evalhouse.core.imports import load_function
from evalhouse.core.plugins import Lost, Plugin, PluginHost

UNRULY = """
import os, pathlib, re, signal, subprocess, sys

def act(how):
    match how:
        case "exit":
            os._exit(0)
        case "sys.exit":
            sys.exit(0)
        case "interrupt":
            raise KeyboardInterrupt
        case "crash":
            signal.raise_signal(signal.SIGKILL)
        case "fork":
            os.fork()
        case "print":
            print("by print")
            os.system("echo by a child")
        case "hang":
            child = subprocess.Popen(["sleep", "600"])
            pathlib.Path(__file__).with_name("pids").write_text(f"{os.getpid()} {child.pid}")
            re.match("(a+)+b", "a" * 99)
    return how
"""


def plugin_of(project, source):
    project.write("own.py", source)
    return Plugin("own:act", partial(load_function, "own:act", project.root))


def results(plugin, *calls, seconds=30):
    with PluginHost(seconds) as host:
        return host.call_each(plugin, [(each,) for each in calls])


def assert_gone(project):
    """The processes that `hang` named end soon. One that nobody has waited for has ended too."""
    deadline = time.monotonic() + 30
    for pid in map(int, (project.root / "pids").read_text().split()):
        try:
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.02)
        except psutil.NoSuchProcess:
            pass


@pytest.mark.parametrize("how", ["exit", "sys.exit", "interrupt", "crash"])
def test_ending_the_process_loses_only_that_call(project, how):
    before, lost, after = results(plugin_of(project, UNRULY), "a", how, "b")
    assert (before, after) == ("a", "b")
    assert lost.how.startswith("ended its process with code")


def test_a_forked_copy_gives_no_answers(project):
    assert results(plugin_of(project, UNRULY), "fork", "a", "b") == ["fork", "a", "b"]


def test_nothing_reaches_stdout(project, capfd):
    results(plugin_of(project, UNRULY + "print('on import')"), "print")
    assert tuple(capfd.readouterr()) == ("", "on import\nby print\nby a child\n")


@pytest.mark.system
def test_a_call_that_hangs_is_stopped_with_its_children(project):
    lost = Lost("timed out after 1 s (plugins.timeout_seconds)")
    assert results(plugin_of(project, UNRULY), "hang", "b", seconds=1) == [lost, "b"]
    assert_gone(project)


@pytest.mark.system
def test_a_stuck_worker_ends_with_a_parent_that_is_killed(project):
    project.write("own.py", UNRULY)
    script = (
        "from functools import partial; from pathlib import Path\n"
        "from evalhouse.core.imports import load_function\n"
        "from evalhouse.core.plugins import Plugin, PluginHost\n"
        "plugin = Plugin('own', partial(load_function, 'own:act', Path.cwd()))\n"
        "PluginHost(600).call_each(plugin, [('hang',)])"
    )
    pids = project.write("pids", "")
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root) as parent:
        while not pids.read_text() and parent.poll() is None:
            time.sleep(0.02)
        parent.kill()
    assert pids.read_text()
    assert_gone(project)


def test_a_plugin_that_never_returns_is_given_up(project, monkeypatch):
    monkeypatch.setattr(plugins, "_MOST_LOSSES_IN_A_ROW", 2)
    found = results(plugin_of(project, UNRULY), "exit", "a", *["exit"] * 1000)
    assert found[1] == "a"
    assert sum(each.how.startswith("was not called") for each in found[2:]) == 998


def test_losses_that_are_spread_out_cost_bounded_time_too(project, monkeypatch):
    monkeypatch.setattr(plugins, "_MOST_SECONDS_LOST", 0)
    monkeypatch.setattr(plugins, "_FEWEST_TIMEOUTS", 0)
    found = results(plugin_of(project, UNRULY), *["a", "exit"] * 1000)
    assert found.count("a") == 1


@pytest.mark.parametrize(
    ("source", "seconds", "said"),
    [
        ("import os; os._exit(0)", 30, "ended its process with code 0"),
        ("raise SystemExit(0)", 30, "ended its process with code 0"),
        ("while True: pass", 0.5, "timed out"),
    ],
)
def test_an_import_that_never_returns_fails_the_build(project, monkeypatch, source, seconds, said):
    monkeypatch.setattr(plugins, "_SECONDS_TO_START", 0)
    with pytest.raises(BuildError, match=f"'own:act' cannot be imported: it {said}"):
        results(plugin_of(project, source), "a", seconds=seconds)


def test_an_edit_that_keeps_size_and_time_is_seen(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    plugin = plugin_of(project, "import limits\ndef act(_): return limits.MOST")
    for most in (1, 2):
        os.utime(project.write("limits.py", f"MOST = {most}"), (1e9, 1e9))
        assert results(plugin, None) == [most]
