"""Incidents as paragraphs."""

from evalhouse.analyse.incidents.table import Incident
from evalhouse.analyse.incidents.wording import details, headline
from evalhouse.present.incidents import period_options
from evalhouse.present.terminal.output import paragraph, say


def print_incidents(incidents: list[Incident], notes: list[str], *, only_open: bool) -> None:
    for each in incidents:
        paragraph(f"{each.status.upper()}: {headline(each)}.")
        for sentence in details(each):
            paragraph(sentence, "  ")
        if each.example_run_ids:
            paragraph(f"Examples, for `evalhouse show`: {', '.join(each.example_run_ids)}", "  ")
        say(f"  Next: evalhouse diff {period_options(each)}\n")
    if not incidents:
        say("No open incidents." if only_open else "No incidents.")
    for note in notes:
        paragraph(note)
