"""Production gates in time, on evidence written by hand and then through the commands."""

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.wording import reason_text
from evalhouse.analyse.periods.period import instant
from evalhouse.core.config.release import Gate
from tests.analyse.gates.building import UNSEEN, evidence
from tests.analyse.periods.traffic import CANARY, WITH_OUTAGE, strays, times_of, traffic
from tests.support.traces import run

MARGIN, LEVEL = {"margin": 0.02}, {"min": 0.8}
NINE_DAYS = traffic(0, 9, 0.9)
BAD_DAY = traffic(9, 10, 0.4)
UNTIMED = [None] * 200


def judged(baseline, candidate, gate, cohort_of=lambda n: "t", **options):
    """The gate's verdict and its words. Each run is a unit of its own."""
    given = {"v1": baseline, "v2": candidate}
    names = {v: [f"{cohort_of(n)}{v}{n:05}" for n in range(len(own))] for v, own in given.items()}
    values = [dict(zip(names[v], (value for _, value in given[v]), strict=True)) for v in given]
    found = evidence(*values, gate | {"origin": "production"}, **options)
    times = {v: times_of(given[v])[np.argsort(names[v])].tobytes() for v in given if given[v]}
    rows = rule_on(replace(found, sides=[replace(s, times=times[s.version]) for s in found.sides]))
    return rows.verdict, " ".join(map(reason_text, rows.rows))


@pytest.mark.parametrize(
    ("candidate", "words"),
    [
        (CANARY, "while both ran, 2024-10-12"),
        (CANARY + strays(0.1, 2.5, 3.5, 4.5, 300, None), "while both ran, 2024-10-12"),
        (traffic(10, 12, 0.8) + strays(1), "adjacent periods"),
    ],
)
def test_the_baselines_outage_does_not_pass_a_worse_candidate(candidate, words):
    verdict, text = judged(WITH_OUTAGE, candidate, MARGIN)
    assert verdict == "block"
    assert words in text


def test_a_better_canary_passes():
    assert judged(WITH_OUTAGE, traffic(8, 10, 0.98), MARGIN)[0] == "pass"


def test_an_outage_of_both_does_not_favour_the_one_that_had_little_traffic_then():
    ramp = traffic(2, 5, 0.4, a_day=10) + CANARY
    assert judged(WITH_OUTAGE, ramp, MARGIN)[0] == "block"


@pytest.mark.parametrize(
    ("others", "words"),
    [(traffic(10, 12, 0.6), "worse since: 60%"), (strays(*UNTIMED, value=0), "without a time")],
)
def test_a_canary_that_did_well_is_held_for_its_other_runs(others, words):
    verdict, text = judged(WITH_OUTAGE, traffic(8, 10, 0.98) + others, MARGIN)
    assert verdict == "review"
    assert words in text


def test_a_canary_that_fell_apart_on_the_latest_day_is_held():
    verdict, text = judged(WITH_OUTAGE, NINE_DAYS + BAD_DAY, MARGIN)
    assert verdict == "review"
    assert "latest day clearly fails: 40% on 200 runs" in text


def test_versions_without_times_pass_only_if_the_gate_takes_all_time():
    sides = strays(*UNTIMED), strays(*UNTIMED)
    verdict, text = judged(*sides, {"margin": 0.1})
    assert verdict == "review"
    assert "started_at" in text
    assert judged(*sides, {"margin": 0.1, "window": "forever"})[0] == "pass"
    assert judged(sides[0], strays(*UNTIMED, value=0), MARGIN)[0] == "block"


@pytest.mark.parametrize(
    "latest",
    [
        BAD_DAY,
        BAD_DAY + strays(10.01, 13, 500, None),
        BAD_DAY + strays(*[400] * 30),
        traffic(9, 9.25, 0.4),
        traffic(9, 10, 0, a_day=15),
        BAD_DAY + [(time, UNSEEN) for time, _ in traffic(10, 12)],
    ],
    ids=["whole", "strays", "a clock ahead", "begun", "thin", "outcomes come late"],
)
def test_a_level_that_clearly_fails_on_the_latest_day_blocks(latest):
    verdict, text = judged([], NINE_DAYS + latest, LEVEL)
    assert verdict == "block"
    assert "latest day clearly fails" in text


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        (NINE_DAYS + traffic(9, 10, 0.77), "pass"),
        (NINE_DAYS + traffic(9, 10, 0.72), "review"),
        (NINE_DAYS + strays(12, value=0), "pass"),
        (NINE_DAYS + strays(*UNTIMED[:100], value=0), "review"),
        (traffic(0, 5, 0.1) + traffic(5, 12, 0.85), "pass"),
        (traffic(0, 30, 1) + traffic(30, 36, 0.7) + traffic(36, 37, 1), "block"),
        (strays(*UNTIMED), "pass"),
    ],
    ids=["chance", "unsure", "a stray", "untimed failures", "old outage", "old glory", "untimed"],
)
def test_a_level_is_judged_on_the_last_seven_days_of_data(runs, verdict):
    assert judged([], runs, LEVEL)[0] == verdict


def test_a_window_sets_how_much_data_counts():
    recovered = traffic(0, 9, 0.4) + traffic(9, 10, 0.9)
    assert judged([], recovered, LEVEL)[0] == "block"
    verdict, text = judged([], recovered + strays(11), LEVEL | {"window": "24h"})
    assert verdict == "pass"
    assert "on 201 runs" in text


def test_a_cohort_that_fails_on_the_latest_day_is_named():
    runs = traffic(0, 10, 1) + NINE_DAYS + BAD_DAY
    verdict, text = judged([], runs, LEVEL | {"each": "letter"}, lambda n: "ab"[n >= 2000])
    assert verdict == "block"
    assert "40% on 200 runs where letter is b" in text


def test_quantiles_are_judged_in_time_too():
    def latencies(first, last, scale):
        return [(t, scale * (1 + n % 50)) for n, (t, _) in enumerate(traffic(first, last))]

    slow_day = latencies(0, 9, 10) + latencies(9, 10, 30)
    assert judged([], slow_day, {"max": 400}, metric="latency_ms.p50")[0] == "block"
    baseline, margin = latencies(0, 8, 90) + latencies(8, 10, 10), {"margin": "20%"}
    assert judged(baseline, latencies(8, 10, 20), margin, metric="latency_ms.p95")[0] == "block"
    assert judged(baseline, latencies(8, 10, 10), margin, metric="latency_ms.p95")[0] == "pass"


def test_a_drop_that_would_block_at_one_planned_look_is_for_review():
    verdict, text = judged(traffic(0, 2, 0.9), traffic(0, 2, 0.845), MARGIN)
    assert verdict == "review"
    assert "-5.5 points" in text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"window": "7d"}, "origin: production"),
        ({"window": "a week", "origin": "production"}, "as in 30d"),
        ({"window": "0h", "origin": "production"}, "no length"),
    ],
)
def test_a_wrong_window_is_refused(keys, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert({"metric": "outcome.success", "min": 1} | keys, Gate)


def test_the_gate_compare_and_the_report_judge_production_in_time(project):
    versions = {"v1": WITH_OUTAGE, "v2": CANARY, "v3": NINE_DAYS + BAD_DAY + strays(40_000)}
    records = [
        run(f"{version}-{n}", None, version, outcomes={"success": bool(value)})
        | {"started_at": instant(time).isoformat()}
        for version, runs in versions.items()
        for n, (time, value) in enumerate(runs)
    ]
    gate = {"metric": "outcome.success", "origin": "production"}
    project.configure(release={"gates": [gate | MARGIN, gate | LEVEL]})
    project.write("inbox/traces/runs.jsonl", records)
    project.build()

    canary = project.run("gate", "v1", "v2", "-f", "json")
    [gated] = [row for row in canary.json if row["rule"] == "margin"]
    [compared] = project.run("compare", "v1", "v2", "--metric", gate["metric"], "-f", "json").json
    assert (canary.code, gated["verdict"], compared["period"]) == (1, "block", "concurrent")
    assert gated["delta"] == compared["delta"] == pytest.approx(-0.1)
    assert "Compared while both ran" in project.run("compare", "v1", "v2").out
    assert "Compared while both ran" in (project.root / "reports" / "scorecard.html").read_text()

    [level] = [r for r in project.run("gate", "v3", "-f", "json").json if r["rule"] == "min"]
    assert level["verdict"] == "block"
    assert "latest day clearly fails: 40% on 200 runs" in level["reason"]
    for (decision,) in project.rows("select decision_id from release_decisions"):
        assert project.run("replay", decision).code == 0
