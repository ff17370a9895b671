"""Incidents as paragraphs."""

from evalhouse.analyse.incidents.table import Incident
from evalhouse.analyse.incidents.wording import details, headline
from evalhouse.core.text import wrapped
from evalhouse.present.incidents import period_options
from evalhouse.present.terminal.output import say, text_width


def print_incidents(incidents: list[Incident], notes: list[str], *, only_open: bool) -> None:
    for each in incidents:
        _paragraph(f"{each.status.upper()}: {headline(each)}.")
        for sentence in details(each):
            _paragraph(sentence, "  ")
        if each.example_run_ids:
            _paragraph(f"Examples, for `evalhouse show`: {', '.join(each.example_run_ids)}", "  ")
        say(f"  Next: evalhouse diff {period_options(each)}\n")
    if not incidents:
        say("No open incidents." if only_open else "No incidents.")
    for note in notes:
        _paragraph(note)


def _paragraph(text: str, indent: str = "") -> None:
    say("\n".join(wrapped(text, text_width(), indent)))
