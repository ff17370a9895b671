"""`notify`, through the real commands, to a webhook on loopback and to a command."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.analyse.incidents.table import read_incidents
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.notify.news import of_incident
from evalhouse.pipeline.notify.outbox import Mailbox, News
from evalhouse.pipeline.notify.telling import telling_of_failure
from evalhouse.present.messages import Message, plain_text
from tests.support.production import day_of, runs_of
from tests.support.project import Project

SECRET = "T0001/B0002/s3cr3tT0ken"
PAGER = ["sh", "-c", "cat >> ../paged.jsonl"]
HOSTILE = "<!channel> *v2* @here"


@contextmanager
def webhook():
    """`status` is what it answers, `bodies` what it accepted, and `paths` all that was asked."""
    hook = SimpleNamespace(status=200, bodies=[], paths=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            hook.paths.append(self.path)
            hook.bodies += [body] * (hook.status == 200)
            self.send_response(hook.status, self.path)
            self.send_header("location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}/{SECRET}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield hook
        server.shutdown()


def paged(project):
    """The messages that the command got since the last call."""
    path = project.root.parent / "paged.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return list(map(json.loads, lines))


def events(messages):
    return [each["event"] for each in messages]


def fail(project):
    with pytest.raises(KeyError), telling_of_failure(Workspace.open(project.root)):
        raise KeyError("my private question")


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """One customer's runs are escalated on days 9 and 10, and a version is blocked."""
    seen = SimpleNamespace()
    with webhook() as hook, mock.patch.dict("os.environ", HOOK=hook.url):
        config = {
            "privacy": {"personal_cohorts": ["customer"]},
            "release": {"gates": [{"metric": "outcome.success", "min": 0.5}]},
            "health": {"stale_after_hours": 1000},
            "notify": [{"url": "${HOOK}"}, {"command": PAGER}],
        }
        project = Project(tmp_path_factory.mktemp("notify") / "evals", **config)

        def load(days):
            for day in days:
                runs = runs_of(day, failing_customer="firm-1" if day in (9, 10) else None)
                project.write(f"inbox/traces/{day}.jsonl", runs)

        load(range(10))
        hook.status = 500
        seen.refused, seen.started = project.build(), paged(project)
        hook.status = 200
        seen.retry, seen.retried = project.build(), hook.bodies.copy()
        load([10])
        project.build("--full-refresh")
        seen.lasting = paged(project)

        load(range(11, 15))
        run = {"agent_version": HOSTILE, "output": "No.", "outcomes": {"success": False}}
        project.write("inbox/traces/suite.jsonl", [run | {"task_id": f"t{n}"} for n in range(9)])
        project.configure(**config | {"health": {"stale_after_hours": 48}})
        seen.job = scheduled_job(project)
        seen.later = paged(project)
        seen.gate = project.run("gate", HOSTILE)
        project.build()
        seen.repeated = paged(project)

        fail(project)
        fail(project)
        project.build()
        fail(project)
        seen.failed, seen.hook, seen.project = paged(project), hook, project
    return seen


def scheduled_job(project):
    from evalhouse.definitions import JOB_NAME, definitions_for

    job = definitions_for(Workspace.open(project.root)).resolve_job_def(JOB_NAME)
    return job.execute_in_process({"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}})


def test_an_incident_is_told_once_when_it_starts_and_once_when_it_ends(nights):
    [started], ended = nights.started, nights.later[0]
    assert (started["event"], started["metric"]) == ("incident_started", "outcome.escalated")
    assert nights.lasting == []
    assert (ended["event"], ended["incident_id"]) == ("incident_ended", started["incident_id"])


@pytest.mark.parametrize(
    ("builds", "told"),
    [
        ([[(10, None)], [(9, None)]], 1),
        ([[(10, None)], [(11, None)]], 1),
        ([[(10, None)], [(10, None), (11, None)]], 2),
        ([[(10, None), (12, 13)], [(10, 16), (12, 13)]], 3),
    ],
)
def test_an_incident_that_late_runs_move_is_no_news_but_one_beside_it_is(nights, builds, told):
    with open_published(Workspace.open(nights.project.root)) as db:
        [found], box = read_incidents(db), Mailbox()
    for spans in builds:
        incidents = [
            replace(
                found,
                started_on=day_of(first),
                detected_on=day_of(first),
                ended_on=last and day_of(last),
                status="recovered" if last else "open",
            )
            for first, last in spans
        ]
        box.add(of_incident(each, incidents, ()) for each in incidents)
    assert len(box.waiting) == told


def test_the_schedule_tells_of_a_block_and_stale_input_and_no_command_repeats_them(nights):
    assert events(nights.later) == ["incident_ended", "release_blocked", "input_stale"]
    assert "outcome.success at least 50% (0%)" in nights.later[1]["text"]
    assert (nights.gate.code, nights.repeated) == (1, [])


def test_dagster_has_a_check_on_incidents(nights):
    checks = {each.check_name: each for each in nights.job.get_asset_check_evaluations()}
    assert "1 incident ended lately" in checks["production_has_no_incident"].description


def test_a_failed_delivery_is_tried_again_by_a_build_with_nothing_new(nights):
    assert (
        "Entry 1 of `notify` did not get 1 message: the webhook answered 500" in nights.refused.err
    )
    assert "Nothing new" in nights.retry.out
    assert [each["text"] for each in nights.retried] == [nights.started[0]["text"]]
    assert len(nights.hook.bodies) == 6


def test_failing_builds_are_told_once_until_one_succeeds(nights):
    assert events(nights.failed) == ["build_failed"] * 2
    assert nights.failed[0]["id"] != nights.failed[1]["id"]


def test_no_message_holds_a_users_words_a_personal_value_or_a_mention(nights):
    assert nights.project.value("select cohort_value from incidents") == "firm-1"
    everything = json.dumps([nights.hook.bodies, nights.started, nights.later, nights.failed])
    assert "customer=(withheld)" in everything
    assert not re.search("firm-1|private question", everything)
    assert not re.search("[<>@*]", json.dumps(nights.hook.bodies))


def test_the_webhooks_secret_is_in_no_file_and_no_output(nights):
    files = (path.read_bytes() for path in nights.project.root.rglob("*") if path.is_file())
    assert not any(b"s3cr3t" in content for content in files)
    assert "s3cr3t" not in nights.refused.out + nights.refused.err
    assert set(nights.hook.paths) == {f"/{SECRET}"}


def test_check_does_not_tell_of_a_block_that_more_trials_take_back(tmp_path):
    gates = [{"metric": "grade.task", "min": 0.45}]
    config = {"agent": {"python": "agent:answer"}, "release": {"gates": gates}}
    project = Project(tmp_path / "evals", **config, notify=[{"command": PAGER}])
    project.write(
        "tasks/all.jsonl", [{"id": f"t{n}", "input": "Hi", "ideal": "yes"} for n in "abc"]
    )
    project.write(
        "agent.py",
        "from pathlib import Path\n\n"
        "def answer(text):\n"
        f"    with Path({str(tmp_path / 'calls')!r}).open('a') as calls:\n"
        "        return 'yes' if calls.write('.') and calls.tell() > 3 else 'no'\n",
    )
    result = project.run("check", "--min-trials", 2, "--max-trials", 2)
    assert "After 1 trial: Failed" in result.err
    assert (result.code, paged(project)) == (0, [])


def test_a_build_that_fails_is_told_and_keeps_its_own_error(project):
    project.configure(notify=[{"command": PAGER}], graders={"mine": {"python": "absent:grade"}})
    result = project.run("build")
    assert (result.code, "absent" in result.err) == (2, True)
    assert events(paged(project)) == ["build_failed"]


def test_a_redirect_is_not_followed_and_json_has_the_fields(project, capsys):
    with webhook() as hook:
        project.configure(notify=[{"url": hook.url, "format": "json"}])
        hook.status = 307
        fail(project)
        hook.status = 200
        fail(project)
    assert hook.paths == [f"/{SECRET}"] * 2
    assert [sorted(each) for each in hook.bodies] == [["at", "event", "id", "text", "workspace"]]
    assert "s3cr3t" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("recipient", "problem"),
    [
        ({"url": "${EVALHOUSE_UNSET}"}, "EVALHOUSE_UNSET is not set"),
        ({"url": "${HOOK}"}, "must start with http"),
        ({"command": ["./absent.sh"]}, "could not be started"),
        ({"command": ["sh", "-c", "echo $HOOK >&2; exit 3"]}, "exited with 3"),
        ({"command": ["sleep", "5"], "timeout_seconds": 0.05}, "took longer"),
    ],
)
def test_a_broken_recipient_is_named_and_holds_up_no_other(
    project, recipient, problem, capfd, monkeypatch
):
    monkeypatch.setenv("HOOK", SECRET)
    project.configure(notify=[recipient, {"command": PAGER}])
    fail(project)
    said = capfd.readouterr().err
    assert (problem in said, "s3cr3t" in said) == (True, False)
    assert events(paged(project)) == ["build_failed"]


def test_a_kill_between_two_deliveries_loses_none_and_repeats_none(project):
    killer = ["sh", "-c", f"if mkdir ../killed; then kill -9 $PPID; else {PAGER[2]}; fi"]
    project.configure(
        notify=[{"command": PAGER}, {"command": killer}],
        graders={"mine": {"python": "absent:grade"}},
    )
    command = [sys.executable, "-m", "evalhouse", "build", "-w", project.root]
    assert subprocess.run(command, capture_output=True, check=False).returncode == -9
    assert len(paged(project)) == 1
    project.run("build")
    assert len(paged(project)) == 1


@pytest.mark.parametrize(
    "recipient",
    [{}, {"url": SECRET}, {"url": f"http://[{SECRET}"}, {"url": "http://a:s3cr3t@127.0.0.1/"}],
)
def test_a_wrong_entry_is_refused_without_quoting_it(project, recipient):
    project.configure(notify=[recipient])
    result = project.run("build")
    assert (result.code, "notify[0]" in result.err, "s3cr3t" in result.err) == (2, True, False)


def test_news_is_known_by_any_key_and_a_new_recipient_is_spared_what_is_old():
    box, message = Mailbox(), Message("input_stale", ["a"])
    box.add([News(["mon", "tue"], message), News(["v1"], message, is_old=True)])
    box.is_new = False
    box.add([News(["sun", "mon"], message), News(["v1"], message, is_old=True)])
    assert len(box.waiting) == 1
    box.add([News(["v2"], message, is_old=True)])
    assert len(box.waiting) == 2


@given(st.lists(st.sampled_from([*"<>@*_`~[]()!#:/ \na", "://", "www."])).map("".join))
def test_no_name_becomes_markup_or_another_line(name):
    text = plain_text(Message("input_stale", [f"a_b {name}"]), "evals")
    assert text.startswith("evals: a_b")
    assert not re.search(r"[<>@*`~\[\]\n]|://|\bwww\.|\b_|_\b|:\w+:", text)
