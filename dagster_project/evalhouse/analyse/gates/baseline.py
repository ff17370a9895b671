"""Chooses a version's baseline when none is named: the newest earlier one that passed.

A version that did not pass never becomes the bar, so a loss cannot be released in two steps.
On a fixed suite, neither does one with too few trials, nor a first version that was blocked.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from evalhouse.analyse.gates.archive import Packed
from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.gathering import gathering
from evalhouse.analyse.gates.log import Log
from evalhouse.analyse.gates.scorecard import Pair
from evalhouse.analyse.gates.stored import Stored, read_stored
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import first_few
from evalhouse.core.versions import UNKNOWN, ordered_versions
from evalhouse.core.workspace import Workspace

_GATED = "select distinct agent_version from agent_runs where list_contains(?, origin)"
NEXT_VERSION = ""
"""As a candidate, it stands for a version that comes after all those in the warehouse."""


class Choice(NamedTuple):
    baseline: str | None
    reason: str
    """A sentence for the scorecard."""


def default_baseline(db: Connection, workspace: Workspace, candidate: str) -> Choice:
    """The candidate's baseline, from the build's verdicts and people's resolutions since."""
    found = default_baselines(db, workspace, with_next=candidate == NEXT_VERSION)
    return next(choice for version, choice in found if version == candidate)


def default_baselines(
    db: Connection, workspace: Workspace, *, with_next: bool = False
) -> Iterator[tuple[str, Choice]]:
    """Each version, oldest first, with its `default_baseline`."""
    log, stored = Log(workspace.decisions), read_stored(db)

    def has_passed(pair: Pair) -> bool:
        verdict, evidence_id, has_trials = _verdict(db, workspace, stored, pair)
        return has_trials and log.has_passed(*pair, verdict, evidence_id)

    return baselines(db, workspace, has_passed, with_next=with_next)


def recorded_baseline(db: Connection, workspace: Workspace, candidate: str) -> str | None:
    """The candidate's baseline from the decisions so far, for a step that comes before the gates.

    A version that has not been judged yet is taken to pass.
    """
    log = Log(workspace.decisions)

    def has_passed(pair: Pair) -> bool:
        last = log.latest(*pair)
        return last is None or log.has_passed(*pair, last.verdict, last.evidence_id)

    return dict(baselines(db, workspace, has_passed))[candidate].baseline


def baselines(
    db: Connection,
    workspace: Workspace,
    has_passed: Callable[[Pair], bool],
    *,
    with_next: bool = False,
) -> Iterator[tuple[str, Choice]]:
    """Each version, oldest first, with its baseline. It has passed if it did against that one.

    A configured baseline is taken even if it has no runs, so that its absence is noticed.
    """
    release, log = workspace.config.release, Log(workspace.decisions)
    origins = sorted({gate.origin for gate in release.gates}) or ["suite"]
    gated = {version for (version,) in db.execute(_GATED, [origins]).fetchall()}
    configured, versions = release.baseline, ordered_versions(db) + [NEXT_VERSION] * with_next
    last = versions[-1] if configured is None and versions else configured
    bar: str | None = None
    why, held = "", list[str]()
    for version in versions:
        if configured not in (None, version):
            choice = Choice(configured, f"The baseline is {configured}, as release.baseline says.")
        elif bar is None:
            choice = Choice(None, "There is no earlier version to serve as a baseline.")
        else:
            lack = "Did not pass" + ", or has too few trials" * release.has_fixed_suite
            others = f" {lack}: {first_few(held, 3)}." if held else ""
            choice = Choice(bar, f"The baseline is {bar}, {why}.{others}")
        yield version, choice
        if version == UNKNOWN or last not in versions[versions.index(version) + 1 :]:
            continue
        if bar is None and release.has_fixed_suite and log.was_refused_as_first(version):
            continue
        if bar is None or bar not in gated:  # Nothing could pass against a version without runs.
            bar, why = version, "the first version, as no later one has passed"
        elif has_passed((bar, version)):
            bar, why, held = version, "the newest earlier version that passed", []
        else:
            held.insert(0, version)


def _verdict(
    db: Connection, workspace: Workspace, stored: Mapping[Pair, Stored], pair: Pair
) -> tuple[str, str, bool]:
    """A pair's verdict, its evidence's id, and `can_be_baseline`. Nothing is recorded."""
    if found := stored.get(pair):
        has_trials = not workspace.config.release.has_fixed_suite or found.decoded().can_be_baseline
        return found.verdict, found.evidence_id, has_trials
    with gathering(db, workspace, sorted(filter(None, pair))) as gatherer:
        evidence = gatherer.evidence(*pair)
    findings = rule_on(evidence)
    return findings.verdict, Packed(evidence).id, findings.can_be_baseline
