"""An incident in words, for the terminal, the report, notices and messages alike."""

from collections.abc import Iterable

from evalhouse.analyse.incidents.slices import TOOL, Scale, Slice
from evalhouse.analyse.incidents.table import Incident
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.core.text import counted, number_text


def headline(incident: Incident) -> str:
    """Such as `outcome.success fell from 90% to 40% in workflow=billing, since 2026-03-02`."""
    before, after = (level_text(x, incident.scale) for x in (incident.before, incident.after))
    moved = f"{'rose' if incident.delta > 0 else 'fell'} from {before} to {after}"
    judge = f" by {incident.scorer_version}" if incident.scorer_version else ""
    return f"{incident.metric}{judge} {moved} {place_text(incident)}, {days_text(incident)}"


def details(incident: Incident) -> list[str]:
    """The sentences that follow the headline, without the examples."""
    change, low, high = (
        change_text(each, incident.scale)
        for each in (incident.delta, incident.ci_low, incident.ci_high)
    )
    unit = {"rate": " points", "log": " in the geometric mean", "plain": ""}[incident.scale]
    sentences = [
        f"That is {change}{unit} (95% interval {low} to {high}) over "
        f"{counted(incident.runs, 'run')}, against {incident.reference_from} to "
        f"{incident.reference_until}."
    ]
    if incident.waited_days:
        wait = counted(incident.waited_days, "day")
        sentences.append(f"This outcome comes late, so each day is tested {wait} after it closed.")
    if incident.is_mix_shift:
        sentences.append("Most of it is a shift in the mix of traffic, not a change within it.")
    if incident.status == "settled":
        sentences.append("It has not recovered, and now counts as the usual level.")
    if incident.status == "unmeasured":
        sentences.append("Newer runs have no value of it, so nothing shows whether it recovered.")
    if incident.also_changed:
        sentences.append(f"At the same time: {'; '.join(incident.also_changed)}.")
    return sentences


def place_text(incident: Incident) -> str:
    if incident.is_mix_shift:
        return f"as more traffic came from {slices_text(incident.slices)}"
    return f"in {slices_text(incident.slices)}"


def days_text(incident: Incident) -> str:
    if incident.status in ("open", "settled"):
        return f"since {incident.started_on}"
    if incident.ended_on == incident.started_on:
        return f"on {incident.started_on}"
    return f"from {incident.started_on} to {incident.ended_on}"


def slices_text(slices: Iterable[Slice]) -> str:
    return " and ".join(map(_slice_text, slices))


def level_text(value: float, scale: Scale) -> str:
    return f"{number_text(100 * value)}%" if scale == "rate" else number_text(value)


def change_text(value: float, scale: Scale) -> str:
    return number_text(100 * value if scale == "rate" else value, signed=True)


def _slice_text(each: Slice) -> str:
    if each == ALL:
        return "all runs"
    return f"runs that call {each[1]}" if each[0] == TOOL else "=".join(each)
