"""Incidents through the real commands, over the nights of one workspace."""

import shutil
from types import SimpleNamespace

import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.journal import entry_files, read_entry
from tests.support.production import day_of, runs_of
from tests.support.project import Project

CONFIG = {
    "privacy": {"personal_cohorts": ["customer"]},
    "health": {"stale_after_hours": 9999},
    "release": {"gates": [{"metric": "outcome.resolved", "better": "higher", "margin": 0.1}]},
}


def incidents(project, *options):
    """Each metric's last in the list, which has the open ones first."""
    rows = project.run("incidents", *options, "--format", "json").json
    return {row["metric"]: row for row in rows}


def days_read(project, kind="days_read"):
    entry = read_entry(entry_files(Workspace.open(project.root))[-1])
    return next(e.made["incidents"][kind] for e in entry.outcomes if e.step == "incidents")


def holds(project, text):
    files = (path for path in project.root.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def resolved(day, run):
    is_hit = day >= 15 and run["cohorts"]["channel"] == "email"
    value = not (is_hit or run["run_id"].endswith("7"))
    observed_at = f"{day_of(day + 3)}T12:00Z"
    return {"run_id": run["run_id"], "name": "resolved", "value": value, "observed_at": observed_at}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Search is broken on days 10 to 12, and one customer's runs are escalated from day 16.

    `outcome.completed` falls on days 10 and 11, and then is no longer sent. `outcome.resolved` is
    observed three days after each run from day 2 on, and falls for e-mail from day 15.
    """
    project, seen = (
        Project(tmp_path_factory.mktemp("nights") / "evals", **CONFIG),
        SimpleNamespace(),
    )

    def load(days):
        for day in days:
            customer = "firm-1" if day >= 16 else None
            runs = runs_of(day, is_broken=10 <= day <= 12, failing_customer=customer)
            for index, run in enumerate(runs):
                run["outcomes"] |= {"completed": day < 10} if day < 12 else {}
                run["cohorts"] |= (
                    {"campaign": "one-off-offer"} if (day, index // 5) == (3, 0) else {}
                )
            project.write(f"inbox/traces/{day}.jsonl", runs)
            if day >= 2:
                project.write(f"inbox/outcomes/{day}.jsonl", [resolved(day, run) for run in runs])
        return project.build()

    seen.summary, seen.first = load(range(11)).out, incidents(project)
    seen.report = (project.root / "reports/scorecard.html").read_text()
    late = {"name": "success", "value": False, "observed_at": f"{day_of(15)}T12:00Z"}
    project.write("inbox/outcomes/late.jsonl", [late | {"run_id": f"r8-{n}"} for n in range(120)])
    load(range(11, 19))
    seen.later, seen.days_read = incidents(project), days_read(project)
    seen.days_awaited = days_read(project, "days_awaited")
    shutil.rmtree(project.root / "inbox")
    project.build("--full-refresh")
    seen.refreshed = incidents(project), days_read(project)

    seen.erased_run = seen.later["outcome.success"]["example_run_ids"][0]
    assert project.run("erase", seen.erased_run, *(f"r3-{n}" for n in range(5)), "--yes").code == 0
    seen.erased, seen.holding_campaign = incidents(project), holds(project, "one-off-offer")
    thumb = {"signal": "thumbs_down", "created_at": f"{day_of(18)}T23:00Z"}
    project.write("inbox/feedback/held.jsonl", [thumb | {"run_id": f"r18-{n}"} for n in range(60)])
    held = {"name": "success", "value": False, "observed_at": thumb["created_at"]}
    project.write("inbox/outcomes/held.jsonl", [held | {"run_id": f"r18-{n}"} for n in range(90)])
    project.build()
    seen.delayed, seen.days_delayed = incidents(project, "--open"), days_read(project)
    project.configure(**CONFIG, contract={"max_steps": 50}, retention={"identifiers": "1d"})
    project.build()
    seen.expired, seen.days_summed_anew, seen.project = (
        incidents(project),
        days_read(project),
        project,
    )
    return seen


def test_an_outage_is_found_on_its_first_night_and_explained(nights):
    found = nights.first["outcome.success"]
    assert (found["cohort"], found["cohort_value"], found["status"]) == ("tool", "search", "open")
    assert (found["started_on"], found["runs"]) == (str(day_of(10)), 40)
    assert found["ci_low"] < -0.8 < found["ci_high"]
    assert found["also_changed"] == [
        "search returned an empty result in 33.3% of runs, up from 0%",
        "prompt_version=p2 went from 0% to 100% of runs",
        "outcome.completed fell",
    ]
    failed = [r["run_id"] for r in runs_of(10, is_broken=True)[::3] if not r["outcomes"]["success"]]
    assert len(set(found["example_run_ids"]) & set(failed)) == 5


def test_the_summary_and_the_report_show_it(nights):
    for text in (nights.summary, nights.report):
        assert "Production has 2 open incidents." in text
        assert f"in runs that call search, since {day_of(10)}" in text
    assert f"--after {day_of(10)}.." in nights.report


def test_it_stays_one_incident_and_late_outcomes_make_no_other(nights):
    assert (
        nights.project.value("select avg(outcome_success) from eval_records where run_id ^@ 'r8-'")
        == 0
    )
    assert (
        nights.project.value(f"select count(*) from incidents where started_on < '{day_of(18)}'")
        == 4
    )
    first, later = (each["outcome.success"] for each in (nights.first, nights.later))
    assert (later["incident_id"], later["status"]) == (first["incident_id"], "recovered")
    assert later["ended_on"] == str(day_of(12))


def test_an_outcome_that_always_comes_late_is_tested_after_a_wait(nights):
    found = nights.later["outcome.resolved"]
    assert (found["cohort_value"], found["status"], found["waited_days"]) == ("email", "open", 3)
    assert (found["started_on"], found["after"]) == (str(day_of(15)), 0)
    assert len(found["example_run_ids"]) == 5


def test_what_was_known_in_time_counts_though_its_file_came_after_the_night(nights):
    for metric in ("outcome.success", "feedback.negative"):
        assert nights.delayed[metric]["started_on"] == str(day_of(18))
    assert nights.days_delayed == 1


def test_an_incident_whose_metric_stops_does_not_stay_open(nights):
    assert nights.later["outcome.completed"]["status"] == "unmeasured"


def test_a_night_reads_only_the_days_that_have_closed_since(nights):
    assert (nights.days_read, nights.days_awaited) == (8, 8)


def test_a_full_refresh_and_summing_every_day_anew_give_the_same_incidents(nights):
    assert nights.refreshed == (nights.later, 0)
    assert nights.days_summed_anew == 19
    for metric in ("outcome.success", "outcome.completed", "outcome.resolved"):
        assert nights.expired[metric] == nights.erased[metric]


def test_erase_reaches_the_examples_and_the_sums(nights):
    found = nights.erased["outcome.success"]
    assert nights.erased_run not in found["example_run_ids"]
    assert (found["runs"], nights.holding_campaign) == (119, [])


def test_an_identifier_expires_and_its_incident_stays(nights):
    before, after = (each["outcome.escalated"] for each in (nights.erased, nights.expired))
    assert before["cohort_value"] == "firm-1"
    assert after == before | {"cohort_value": after["cohort_value"]}
    assert holds(nights.project, "firm-1") == []
