import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.enrich.graders.answers import ideal_grader
from evalhouse.enrich.graders.templates import render
from evalhouse.ingest.redaction.redactor import Redactor


def verdict(ideal, answer):
    return ideal_grader(ideal, Redactor(b"key"))(answer).verdict


@pytest.mark.parametrize(
    ("ideal", "answer"),
    [
        ("14", "114, or rather 14."),
        ("$20", "It costs $20.00"),
        ("14 days", "7-14 days"),
        ("14 days", "**14** days"),
        ("Paris.", "Paris is the capital"),
        ("Straße", "STRASSE"),
        ("don't", "I don\u2019t"),
        ("A17", "注文\uff21\uff11\uff17です"),
    ],
)
def test_an_ideal_is_found_however_it_is_typeset(ideal, answer):
    assert verdict(ideal, answer) == "pass"


@pytest.mark.parametrize(
    ("ideal", "answer"),
    [("14", "3.14"), ("14", "14.5"), ("5", "-5"), ("1", "1,000"), ("caf", "café"), ("4日", "14日")],
)
def test_an_ideal_is_not_found_inside_a_word_or_a_number(ideal, answer):
    assert verdict(ideal, answer) == "fail"


@given(st.text("abcé019", min_size=1), st.sampled_from("xé7"))
def test_a_word_matches_alone_and_never_with_a_letter_joined_on(word, letter):
    assert verdict(word, f"so: {word.upper()}!") == "pass"
    assert verdict(word, f"{letter}{word} {word}{letter}") == "fail"


@given(st.text())
def test_an_answer_is_never_read_as_a_template(text):
    answer = text + "{{ item.ideal }}"
    assert render("{{sample.output_text}}", {"ideal": "x"}, {"output_text": answer}) == answer


@pytest.mark.parametrize("ideal", ["**", "\u00a0"])
def test_an_ideal_without_words_abstains(ideal):
    assert verdict(ideal, "Hello") == "abstain"
