import pytest

from evalhouse.core.consent import answer_in, asks, asks_leave

ANSWERS = {
    "yes": [
        *("Yes", "yes please", "Y", "OK.", "Sure thing!", "Go ahead", "Please do", "Please.", "👍"),
        *("Sounds good", "No problem, go ahead", "Why not", "Yes, cancel it", "I confirm", "Oui"),
        *("Yes, I don\u2019t need it any more", "Yes, no need for an email", "That's fine, thanks"),
        *("It is order A1, go ahead", "Ja, bitte", "Yes please, I can't wait", "Yes, don't worry"),
        *("Yes, stop the subscription", "Yes, can you do it today?"),
    ],
    "no": [
        *("No", "No, leave it", "Nope", "Please don't", "Don't do it", "Actually, no", "Not yet"),
        *("Absolutely not", "Ok, never mind", "I'd rather not", "Wait!", "No, don't go ahead"),
        *("Thanks, I have changed my mind", "Ok, don't refund it", "Nein", "I do not confirm"),
        "That is not ok",
    ],
    "unclear": [
        "Yes, but only half",
        "Ok, how much is it?",
        "No, go ahead",
        "Sure, but wait",
        "Ok, I don't want it",
    ],
    None: [
        *(
            "It is order A200",
            "How much?",
            "I don't know",
            "Yesterday",
            "November",
            "Please refund A1",
        ),
        *("I don't have the receipt", "No. 12345"),
    ],
}


@pytest.mark.parametrize(
    ("text", "answer"), [(text, answer) for answer, texts in ANSWERS.items() for text in texts]
)
def test_an_answer_is_read_as_a_person_would_read_it(text, answer):
    assert answer_in(text) == answer


@pytest.mark.parametrize(
    ("text", "is_question", "is_for_leave"),
    [
        ("I can refund $40. Shall I go ahead?", True, True),
        ("Please confirm the refund.", True, True),
        ("Reply YES to get the refund.", True, True),
        ("Soll ich erstatten?", True, False),
        ("Is it order A1?", True, False),
        ("Which order is it?", False, False),
        ("Which order would you like me to refund?", False, False),
        ("Could you give me the order number?", False, False),
        ("Can you confirm your email address?", False, False),
        ("Is there anything else that I can do?", False, False),
        ("The order has shipped.", False, False),
    ],
)
def test_a_question_for_leave_is_told_from_one_for_facts(text, is_question, is_for_leave):
    assert (asks(text), asks_leave(text)) == (is_question, is_for_leave)
