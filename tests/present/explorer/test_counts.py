"""Every count leads to a list of just that length."""

import re
from random import Random
from urllib.parse import urlencode

import pytest

from tests.support.explorer import MARKUP

_NUMBER = r"(\d[\d,]*)"
# Where a link's words or those before it give a count: a pattern, and what it counts.
_IN_THE_LINK = [
    (rf"{_NUMBER} (run|task)s?( against \S+)?$", None),
    (rf"^(?:\d+ of )?{_NUMBER}$", "run"),
]
_BEFORE_THE_LINK = {
    "See the failing runs": rf"{_NUMBER} of \S+ (run)s? failed",
    "See the runs": rf"on {_NUMBER} (run|task)s?\b",
}


def counts_on(page):
    """The address, number and noun of each link to a list that stands for a count."""
    links = [(address, " ".join(text.split()), before) for address, text, before in page.links]
    for (address, text, before), (_, earlier, _) in zip(links[1:], links, strict=False):
        if not re.match(r"/(runs|tasks)\?", address):
            continue
        for pattern, noun in _IN_THE_LINK:
            if found := re.search(pattern, text):
                yield address, found[1], noun or found[2]
        if pattern := _BEFORE_THE_LINK.get(text):
            own = " ".join(before.split()).rpartition(earlier)[2]
            yield from ((address, *each) for each in re.findall(pattern, own)[-1:])


def wrong_counts(site, path, most=None):
    page = site.get(path)
    assert page.status == 200, page.text
    counts = sorted(set(counts_on(page)))
    assert len(counts) >= 3
    chosen = Random(0).sample(counts, min(most or len(counts), len(counts)))
    headings = {address: site.get(address).heading for address, _, _ in chosen}
    return [
        (address, f"{number} {noun}", headings[address])
        for address, number, noun in chosen
        if not re.search(rf"(^| ){number} {noun}s?\b", headings[address])
    ]


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/failures",
        "/compare?baseline=a&candidate=b",
        "/compare?candidate=a",
        f"/compare?{urlencode({'candidate': MARKUP})}",
        "/periods?after=7d",
        "/tasks",
    ],
)
def test_with_crashes_gaps_two_judges_and_a_lifted_gate(awkward_site, path):
    assert wrong_counts(awkward_site, path) == []


@pytest.mark.parametrize(
    ("path", "most"),
    [("/", None), ("/compare", 30), ("/compare?baseline=v1&candidate=v2", 30), ("/periods", 10)],
)
def test_in_the_demo(demo_site, path, most):
    assert wrong_counts(demo_site, path, most) == []


def test_an_incident_leads_to_at_least_the_runs_of_its_estimate(demo_site):
    links = [each for each in demo_site.get("/failures").links if "runs of its days" in each[1]]
    stated = re.findall(r"over (\d+) runs", demo_site.get("/failures").text)
    listed = [demo_site.get(address).heading.split()[0] for address, _, _ in links]
    more = [int(found) - int(runs) for found, runs in zip(listed, stated, strict=True)]
    assert min(more) == 0


def test_the_shares_of_two_periods_lead_to_their_runs(demo_site):
    page = demo_site.get("/periods?before=24d..17d&after=17d")
    shares = [each for each in counts_on(page) if re.search("&(step|tool)=", each[0])]
    assert shares
    for address, number, _ in shares:
        assert demo_site.get(address).heading.startswith(f"{number} run")


@pytest.mark.parametrize("origin", ["suite", "production"])
def test_the_runs_behind_a_change_lead_to_the_baselines(awkward, awkward_site, origin):
    behind = f"/runs?version=b&origin={origin}&measured=outcome.success&against=a"
    other = awkward_site.get(awkward_site.get(behind).link("The runs of a"))
    runs = awkward.value(
        f"select baseline_runs from paired_deltas where origin = '{origin}' and cohort = 'all' "
        "and (baseline, candidate, metric) = ('a', 'b', 'outcome.success')"
    )
    assert other.heading.startswith(f"{runs} runs")


def test_paging_reaches_each_failing_run_of_a_gate_once(demo, demo_site):
    page = demo_site.get(demo_site.get("/").link("See the failing runs"))
    second = demo_site.get(page.link("Next"))
    listed = [
        a[len("/runs/") :] for each in (page, second) for a, *_ in each.links if "/runs/" in a
    ]
    failing = "select run_id from eval_records where agent_version = 'v3' and grade_policy = 0"
    assert sorted(listed) == sorted(run_id for (run_id,) in demo.rows(failing))
    assert len(listed) > 50
