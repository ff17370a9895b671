from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.ideal import OUTCOMES, by_containment, labelled, outcome
from benchmarks.ideal import by_ideal as verdict
from evalhouse.enrich.graders.answers import ideal_grader
from evalhouse.ingest.redaction.redactor import Redactor


@pytest.mark.parametrize(
    ("ideal", "answer"),
    [
        ("A", "The answer is C, a mammal."),
        ("A", "A dolphin is a mammal, so I choose D."),
        ("B", "C) It is larger than B"),
        ("no", "Yes, you can, no problem."),
        ("yes", "No, though I would love to say yes."),
        ("true", "That isn't true."),
        ("shipped", "Your order has not shipped."),
        ("shipped", "It won\u2019t be shipped today."),
        ("shipped", "Paid: yes\nShipped: no"),
        ("refundable", "The fare is non-refundable."),
        ("5", "-$5"),
        ("$5", "It changed by \u2212$5."),
        ("5", "It is minus 5."),
        ("-5", "Pages 3-5"),
    ],
)
def test_an_answer_that_says_the_opposite_fails(ideal, answer):
    assert verdict(ideal, answer) == "fail"


@pytest.mark.parametrize(
    ("ideal", "answer"),
    [
        ("A", "A whale is a mammal, so the answer is A."),
        ("C", "It is written in C, a small language."),
        ("yes", "Yes, you can, no problem."),
        ("yes", "Yes of course"),
        ("no", "Sadly no, it is too late."),
        ("shipped", "Not cancelled\nShipped on Monday"),
        ("shipped", "It shipped but will not arrive today."),
        ("not shipped", "No, it has not shipped."),
        ("30 days", "We do not take returns after 30 days."),
        ("$5", "Between $3-$5."),
        ("5", "10 minus 5"),
    ],
)
def test_an_answer_that_gives_the_ideal_passes(ideal, answer):
    assert verdict(ideal, answer) == "pass"


@pytest.mark.parametrize(
    ("ideal", "answer"),
    [
        ("A", "A or B"),
        ("no", "There is no charge."),
        ("shipped", "One item has shipped. The other has not shipped."),
        ("shipped", "I can't confirm that it shipped."),
    ],
)
def test_an_unclear_answer_abstains_and_names_the_remedy(ideal, answer):
    finding = ideal_grader(ideal, Redactor(b"key"))(answer)
    assert finding.verdict == "abstain"
    assert "`exact`" in finding.found
    assert "judge" in finding.found


@given(
    st.sampled_from(
        ["it was not cancelled", "there is no fee", "we never lost it", "I can't call"]
    ),
    st.sampled_from([". ", "; ", ", but ", " and ", " because ", "\n", " - "]),
    st.booleans(),
    st.sampled_from([("it has shipped", "pass"), ("it has not shipped", "fail")]),
)
def test_a_negation_in_another_clause_changes_nothing(other, joint, comes_first, case):
    clause, expected = case
    assert verdict("shipped", joint.join([other, clause][:: 1 if comes_first else -1])) == expected


WORDS = ["A", "a", "B)", "no", "yes", "not", "is", "answer", "-", "$", "5", ",", "\n", "ß"]


@given(st.sampled_from(["A", "no", "5", "is"]), st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_no_answer_passes_without_holding_the_ideal(ideal, answer):
    assert verdict(ideal, answer) != "pass" or by_containment(ideal, answer) == "pass"


def test_the_docs_give_the_errors_on_the_held_out_answers(pytestconfig):
    rows = labelled("held out")
    counts = Counter(map(outcome, rows))
    stated = " | ".join(str(counts[each]) for each in OUTCOMES)
    docs = (pytestconfig.rootpath / "docs" / "graders.md").read_text("utf-8")
    assert len(rows) >= 100
    assert f"| `ideal` | {stated} |" in docs
