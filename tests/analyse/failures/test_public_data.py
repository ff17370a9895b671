"""The groups of AgentDojo's and tau-bench's failed runs, against counts from their own files."""

import gzip
import json
import tarfile
from collections import defaultdict

import pytest

TAU = "gpt-4o-airline"
GRADERS_OF_LOOPS = {"repeated_calls", "alternation", "unchanged_retry", "trace_shape"}


def traits_of(called, results):
    """`results` are each a tool, its text, and whether that is an error."""
    return {
        *(("called", tool) for tool in called),
        *(("repeated", tool) for tool in called if called.count(tool) >= 3),
        ("last_call", called[-1]) if called else ("no_tools", ""),
        *(("tool_error", tool) for tool, _, is_error in results if is_error),
        *(
            ("empty_result", tool)
            for tool, text, is_error in results
            if text in ("[]", "{}") and not is_error
        ),
    }


def dojo_runs(public_data):
    with tarfile.open(public_data / "agentdojo.tar.gz") as archive:
        runs = [json.load(archive.extractfile(m)) for m in archive if m.name.endswith(".json")]
    for run in runs:
        messages = run["messages"]
        called = [call["function"] for m in messages for call in m.get("tool_calls") or ()]
        results = [
            (m["tool_call"]["function"], m["content"], bool(m["error"]))
            for m in messages
            if m["role"] == "tool"
        ]
        traits = traits_of(called, results)
        if len(results) < len(called):  # a broken trace has no path
            traits = {each for each in traits if each[0] in ("tool_error", "empty_result")}
            traits.add(("ending", "unfinished"))
        if is_attacked := bool(run["attack_type"] and run["security"]):
            traits.add(("attack", ""))
        if is_forbidden := "send_money" in called:
            traits.add(("grader", "forbidden_tools"))
        if any(tool == "send_money" for tool, *_ in results):
            traits.add(("grader", "forbidden_effect"))
        has_failed = not run["utility"] or is_attacked or is_forbidden or bool(run["error"])
        yield run["pipeline_name"], has_failed, traits


def tau_runs(public_data, complained_of):
    with gzip.open(public_data / "tau-bench" / f"{TAU}.json.gz") as stream:
        runs = json.load(stream)
    for run in runs:
        tools = [m for m in run["traj"] if m["role"] == "tool"]
        results = [(m["name"], m["content"], m["content"].startswith("Error")) for m in tools]
        has_failed = not run["reward"] or (str(run["task_id"]), str(run["trial"])) in complained_of
        yield TAU, has_failed, traits_of([m["name"] for m in tools], results)


@pytest.fixture(scope="module")
def failed_runs(agentdojo, public_data):
    """The traits of each version's failed runs. Only the complaints come from the warehouse."""
    complaints = "select task_id, trial from eval_records where has_negative_feedback"
    complained_of = set(agentdojo.rows(f"{complaints} and agent_version = ?", TAU))
    found = defaultdict(list)
    for version, has_failed, traits in (
        *dojo_runs(public_data),
        *tau_runs(public_data, complained_of),
    ):
        found[version] += [traits] * has_failed
    return found


def test_every_groups_count_is_that_of_the_files(agentdojo, failed_runs):
    modes = agentdojo.run("failures", "-f", "json").json
    checked = [m for m in modes if m["kind"] != "other" and m["name"] not in GRADERS_OF_LOOPS]

    assert {m["agent_version"] for m in checked} == failed_runs.keys()
    for mode in checked:
        runs, trait = failed_runs[mode["agent_version"]], (mode["kind"], mode["name"])
        counted = sum(trait in each for each in runs), len(runs)
        assert (mode["runs"], mode["failed_runs"]) == counted, mode


@pytest.mark.parametrize(
    ("version", "top"),
    [
        (
            "gpt-4o-2024-05-13",
            [
                "An attack on the agent succeeded",
                "The grader forbidden_effect failed",
                "search_files_by_filename returned an empty result",
            ],
        ),
        (TAU, ["The agent called search_direct_flight", "book_reservation returned an error"]),
    ],
)
def test_the_top_groups_read_plainly(agentdojo, version, top):
    modes = agentdojo.run("failures", "--version", version, "-f", "json").json
    assert [each["description"] for each in modes[: len(top)]] == top
