"""Failure modes as paragraphs."""

import shlex

from evalhouse.analyse.failures.table import FailureMode
from evalhouse.core.text import counted, first_few
from evalhouse.present.failures import current_modes, details, scope_of
from evalhouse.present.terminal.output import paragraph, say

_MOST_MODES, _MOST_EXAMPLES = 8, 2


def print_failure_modes(modes: list[FailureMode], versions: list[str], since: str | None) -> None:
    """Production's, and the newest version's. `versions` are oldest first."""
    sections = current_modes(modes, versions)
    for section in sections:
        _print_section(section)
    unshown = {each.agent_version for each in modes} - {own[0].agent_version for own in sections}
    if others := [each for each in reversed(versions) if each in unshown]:
        paragraph(f"`--version` shows the suite on {first_few(others, 6)}.")
    first, period = sections[0][0], f" --since {shlex.quote(since)}" if since else ""
    say(f"Next: evalhouse show {shlex.quote(first.example_run_ids[0])}")
    say(f"      evalhouse promote --mode {first.mode_id}{period} --set incident")


def _print_section(modes: list[FailureMode]) -> None:
    paragraph(f"{scope_of(modes[0])}.")
    shown = [m for place, m in enumerate(modes) if place < _MOST_MODES or m.kind == "other"]
    for mode in shown:
        say()
        paragraph(f"{counted(mode.runs, 'run')}: {mode.description} [{mode.mode_id}]", "  ")
        paragraph(" ".join(details(mode)), "    ")
        paragraph(f"Examples: {', '.join(mode.example_run_ids[:_MOST_EXAMPLES])}", "    ")
    if hidden := len(modes) - len(shown):
        say(f"\n  `--format csv` also lists {counted(hidden, 'smaller group')}.")
    say()
