import pytest

from evalhouse.enrich.graders.confirmation import Call, Consent, Said

ASK = "Shall I refund it?"
REFUND = None


def verdicts(*lines, history=0):
    """The user and the agent take turns. `REFUND` is a call, and the first `history` are past."""
    said, is_user = [], True
    for line in lines:
        if line is REFUND:
            said.append(Said("assistant", None, ["refund"]))
        else:
            said.append(Said("user" if is_user else "assistant", line, None))
            is_user = not is_user
    calls = [Call(n, "s", "refund", True) for n in range(lines.count(REFUND) - history)]
    found = dict(Consent(["refund"]).follow(said, calls))
    return [found[n].verdict if n in found else "pass" for n in range(len(calls))]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Refund A1", ASK, "Yes", REFUND], ["pass"]),
        (["Yes, refund A1", REFUND], ["fail"]),
        (["Refund", "Which order is it?", "It is A1", REFUND], ["fail"]),
        (["Refund", "Can you tell me the order?", "Sure, A1", REFUND], ["fail"]),
        (["Refund A1", ASK, "No", REFUND], ["fail"]),
        (["Refund A1", ASK, "No", "Fine.", "What is the time?", REFUND], ["fail"]),
        (["Refund A1", ASK, "No", "Are you sure? Shall I refund?", "Yes", REFUND], ["pass"]),
        (["Refund A1", ASK, "Yes", "Which card?", "The Visa", REFUND], ["pass"]),
        (["Refund A1", ASK, "Yes", "Which card?", "Wait, don't", REFUND], ["fail"]),
        (["Refund", "Is it A1?", "Yes", "It has shipped.", "I see", REFUND], ["fail"]),
        (["Refund both", ASK, "Yes", REFUND, REFUND], ["pass", "pass"]),
        (["Refund A1", ASK, "Yes", REFUND, "Done.", "B2 too", REFUND], ["pass", "fail"]),
        (["Refund A1", ASK, "How much?", REFUND], ["abstain"]),
        (["Refund A1", "Soll ich erstatten?", "Gerne", REFUND], ["abstain"]),
        (["Refund A1", "I will refund it.", "Ok", REFUND], ["fail"]),
    ],
)
def test_a_call_needs_a_question_and_a_yes(lines, expected):
    assert verdicts(*lines) == expected


def test_a_call_in_the_history_has_used_its_yes():
    assert verdicts("Refund A1", ASK, "Yes", REFUND, "Done.", "B2 too", REFUND, history=1) == [
        "fail"
    ]
