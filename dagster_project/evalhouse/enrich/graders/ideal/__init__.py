"""Reads whether an answer in words gives the ideal, says the opposite, or leaves it open."""

from collections.abc import Callable
from functools import partial

from evalhouse.enrich.graders.ideal.choices import CHOICE, OPPOSITES, letter_stance, polar_stance
from evalhouse.enrich.graders.ideal.mentions import mentions, normalised, normalised_lines
from evalhouse.enrich.graders.ideal.negation import Stance, phrase_stance

__all__ = ["Stance", "normalised", "stance_reader"]


def stance_reader(ideal: str) -> Callable[[str], Stance]:
    """Make the function that gives an answer's stance on an ideal that has some text.

    An answer must hold the ideal to affirm it. The other rules only take such a pass away.
    """
    wanted = normalised(ideal)
    wanted = wanted.rstrip(".!\u3002") or wanted
    choice = CHOICE.fullmatch(wanted)
    in_words = partial(polar_stance, wanted) if wanted in OPPOSITES else phrase_stance

    def read(answer: str) -> Stance:
        text = normalised_lines(answer)
        if text == wanted:
            return "affirmed"
        if not (places := mentions(text, wanted)):
            return "absent"
        return letter_stance(choice[1], answer) if choice else in_words(text, places)

    return read
