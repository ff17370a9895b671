"""Which traits become groups."""

from collections import Counter
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from evalhouse.analyse.failures.grouping import Count, candidates, groups_of

TOTAL = Count(200, 800)


def test_a_trait_must_be_twice_as_common_among_failed_runs_and_not_by_luck():
    counts = {
        "tool_error:harmful": Count(40, 10),
        "tool_error:harmless": Count(20, 70),
        "tool_error:lucky": Count(1, 1),
        "tool_error:only_in_failures": Count(1, 0),
        "called:everywhere": Count(200, 800),
        "called:rare": Count(1, 0),
        "called:telling": Count(100, 50),
    }
    assert candidates(counts, TOTAL) == [
        *("tool_error:harmful", "tool_error:only_in_failures", "called:telling")
    ]


def test_a_known_fault_stays_while_every_run_has_it():
    counts = dict.fromkeys(("empty_result:search", "called:search"), TOTAL)
    assert candidates(counts, TOTAL) == []
    assert candidates(counts, TOTAL, known=counts) == ["empty_result:search"]


def test_a_symptom_joins_its_cause_and_a_path_must_add_runs():
    ranked = ["tool_error:a", "grader:same", "grader:wider", "called:a", "called:b"]
    failed = {
        frozenset({"tool_error:a", "grader:same", "grader:wider", "called:a"}): 30,
        frozenset({"grader:wider"}): 30,
        frozenset({"called:a"}): 5,
        frozenset({"called:b"}): 20,
    }
    assert [(each.trait, each.also) for each in groups_of(ranked, failed)] == [
        *(("tool_error:a", ["grader:same"]), ("grader:wider", []), ("called:b", []))
    ]


def test_paths_that_have_no_bearing_on_failure_are_rarely_named():
    rng, named = Random(0), 0
    for _ in range(50):
        counts = {
            f"called:{tool}": Count(
                *(sum(rng.random() < 0.05 for _ in range(n)) for n in (60, 240))
            )
            for tool in range(20)
        }
        named += len(candidates(counts, Count(60, 240)))
    assert named <= 10  # of 1,000


@given(
    st.lists(st.frozensets(st.sampled_from(["grader:a", "grader:b", "tool_error:c"]), min_size=1))
)
def test_every_fault_is_a_group_or_is_named_beside_one(runs):
    faults = sorted(frozenset().union(*runs))
    groups = groups_of(faults, Counter(runs))
    assert sorted(trait for each in groups for trait in (each.trait, *each.also)) == faults
