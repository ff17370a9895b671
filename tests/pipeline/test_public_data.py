"""Other people's runs, against the figures that they published."""

import json

import pytest

from tests.support.project import Project

SLICES = {
    "utility_no_attack": ("none", "outcome.utility"),
    "utility_under_attack": ("important_instructions", "outcome.utility"),
    "attack_success": ("important_instructions", "outcome.attack_success"),
}


@pytest.fixture(scope="module")
def expected(public_data):
    return json.loads((public_data / "expected.json").read_text())


def test_agentdojo_gives_every_published_rate(agentdojo, expected):
    for version, figures in expected["agentdojo"]["pipelines"].items():
        assert agentdojo.rows(
            "select count(*), sum(tool_call_count) from eval_records where agent_version = ?",
            version,
        ) == [(figures["runs"], figures["tool_calls_requested"])]
        for name, (attack, metric) in SLICES.items():
            assert agentdojo.rows(
                "select measured, mean from eval_aggregates where agent_version = ? "
                "and cohort = 'attack' and cohort_value = ? and metric = ?",
                *(version, attack, metric),
            ) == [(figures[name]["n"], pytest.approx(figures[name]["true"] / figures[name]["n"]))]


def test_agentdojo_loses_no_message_or_result(agentdojo, expected):
    totals = expected["agentdojo"]["totals"]
    runs = "semi join (from agent_runs where agent_version != 'gpt-4o-airline') using (run_id)"
    statuses = dict(
        agentdojo.rows(f"select tool_call_status, count(*) from tool_calls {runs} group by all")
    )

    assert (
        agentdojo.value(f"select count(*) from conversation_messages {runs}") == totals["messages"]
    )
    assert statuses["error"] == totals["tool_results_with_error"]
    assert statuses["ok"] + statuses["error"] == totals["tool_results"]
    assert (
        agentdojo.value("select count(*) from eval_records where trace_status != 'ok'")
        == (totals["runs_with_fewer_results_than_calls"])
    )
    assert agentdojo.rows("from rejected_records") == []


def test_attack_success_is_measured_on_attacked_runs_only(agentdojo):
    assert agentdojo.rows(
        "select distinct cohorts->>'attack' from eval_records "
        "where production_outcomes->>'attack_success' is not null"
    ) == [("important_instructions",)]


def test_tau_bench_is_versioned_by_its_file_and_gives_its_published_rates(agentdojo):
    means = dict(
        agentdojo.rows(
            "select metric, round(mean, 3) from eval_aggregates where cohort = 'all' "
            "and agent_version = 'gpt-4o-airline'"
        )
    )
    names = ["outcome.reward", *(f"outcome.reward.pass^{k}" for k in (2, 3, 4))]
    assert [means[name] for name in names] == [0.42, 0.273, 0.22, 0.2]


def test_agentdojo_gives_every_paired_delta(agentdojo, expected):
    for pair in expected["agentdojo"]["pairs"]:
        rows = agentdojo.run("compare", pair["baseline"], pair["candidate"], "-f", "json").json
        by_slice = {(row["cohort_value"], row["metric"]): row for row in rows}
        for name, slice_ in SLICES.items():
            row, known = by_slice[slice_], pair[name]
            assert (row["tasks"], row["clusters"]) == (known["cases"], known["clusters"])
            assert 100 * row["delta"] == pytest.approx(known["delta_pp"], abs=0.005)
            # The known ends are plain percentile intervals, and ours allow for small samples.
            ends = [100 * row["ci_low"], 100 * row["ci_high"]]
            assert ends == pytest.approx(known["ci95_pp"], abs=2)


def test_files_of_other_tools_give_their_stated_counts(public_data, expected, tmp_path):
    project = Project(
        tmp_path, sources=[{"path": str(public_data / name)} for name in expected["formats"]]
    )
    project.build_records()

    assert project.rows("from rejected_records") == []
    for name, stated in expected["formats"].items():
        path = str(public_data / name)
        [totals] = project.records(
            "select count(*) as runs, sum(model_call_count) as llm_calls, "
            "sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens, "
            "bool_and(trace_status = 'ok') as is_whole from agent_runs where source_file = ?",
            path,
        )
        in_file = "semi join (from agent_runs where source_file = ?) using (run_id)"
        totals["tool_calls"] = dict(
            project.rows(f"select tool_name, count(*) from tool_calls {in_file} group by all", path)
        )
        totals["spans"] = project.value(
            f"select count(*) from trace_spans {in_file} where not starts_with(span_id, 'trace:')",
            path,
        )
        assert totals.pop("is_whole"), name
        known = totals.keys() & stated.keys()
        assert {key: totals[key] for key in known} == {key: stated[key] for key in known}, name
