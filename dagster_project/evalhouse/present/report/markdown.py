"""The report's verdict, plot and tables as Markdown, for the assets' pages in Dagster.

Dagster keeps them for good, so they hold names and figures, and never what a run said or did.
"""

import base64
from collections.abc import Iterable, Sequence

from evalhouse.analyse.gates.wording import broken_text, gate_text, ledger_text, reason_text
from evalhouse.analyse.metrics import catalog
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import markdown_table, markdown_text, number_text, one_line
from evalhouse.core.workspace import Workspace
from evalhouse.present.estimate import Estimate
from evalhouse.present.measures import Measures
from evalhouse.present.pages.estimates import changes, gated_changes
from evalhouse.present.pages.forest import Forest, forests
from evalhouse.present.pages.rows import capped
from evalhouse.present.pages.verdict import Ruling, chosen_pair, ruling_on
from evalhouse.present.report.contents import Contents
from evalhouse.present.report.page import render

MOST_GATES = 30
VERDICT = "verdict"

Parts = dict[str, str]
"""Texts by their titles. All are Markdown but the `VERDICT`, which is plain."""


def of_report(contents: Contents) -> Parts:
    ruling = contents.ruling
    baseline = ruling.baseline if contents.is_comparison else None
    parts = _of_ruling(ruling) | _of_forests(contents.forests, baseline, ruling.candidate)
    return parts | ({"judges": _judges(contents)} if contents.calibration.judges else {})


def of_scorecard(db: Connection, workspace: Workspace) -> Parts:
    """The newest version's verdict, from the stored scorecards alone."""
    if not (pair := chosen_pair(db, workspace)):
        return {}
    ruling, measures = ruling_on(db, workspace, *pair), Measures(catalog(db), gated=())
    gated = forests(gated_changes(ruling, measures), [], measures)
    return _of_ruling(ruling) | _of_forests(gated, *pair)


def of_deltas(db: Connection, workspace: Workspace) -> Parts:
    """The newest version's changes, from `paired_deltas` alone."""
    if not (pair := chosen_pair(db, workspace)):
        return {}
    release = workspace.config.release
    measures = Measures(catalog(db), gated=[gate.metric for gate in release.gates])
    return _of_forests(forests([], changes(db, *pair, measures, release), measures), *pair)


def _of_ruling(ruling: Ruling) -> Parts:
    against = "No baseline." if ruling.baseline is None else f"The baseline is {ruling.baseline}."
    gates = capped(ruling.rows, MOST_GATES)
    rows = [(row.verdict, gate_text(row), reason_text(row)) for row in gates]
    more = f"\n\nAnd {gates.left_out:,} more." if gates.left_out else ""
    notes = filter(None, [broken_text(ruling), ledger_text(ruling)])
    more += "".join(f"\n\n{_text(note)}" for note in notes)
    return {
        VERDICT: one_line(f"{ruling.verdict.upper()}: {ruling.headline}. {against}"),
        "gates": _table(["verdict", "gate", "reason"], rows) + more,
    }


def _of_forests(found: Sequence[Forest], baseline: str | None, candidate: str) -> Parts:
    if not found:
        return {}
    title = candidate if baseline is None else f"{candidate} minus {baseline}"
    image = base64.b64encode(render("forest.svg", forest=found[0], title=title).encode()).decode()
    return {
        "plot": f"![The leading metrics with 95% intervals](data:image/svg+xml;base64,{image})",
        "metrics": _metrics(e for each in found for panel in each.leading for e in panel.estimates),
    }


def _metrics(estimates: Iterable[Estimate]) -> str:
    rows = [
        (
            f"{e.measure.name} {e.place}",
            f"{e.levels_text} on {e.size_text}{' in production' * (e.origin == 'production')}",
            f"{e.value_text} ({e.interval_text}) {e.word}",
        )
        for e in estimates
    ]
    return _table(["metric", "level", "estimate (95% interval)"], rows)


def _judges(contents: Contents) -> str:
    figures = ["pairs", "agreement", "kappa", "false_pass_rate", "false_fail_rate"]
    rows = [
        (
            *(judge["criterion"], judge["judge_version"], "no" if judge["shortfall"] else "yes"),
            *(number_text(judge[figure]) for figure in figures),
        )
        for judge in contents.calibration.judges
    ]
    return _table(["criterion", "judge", "calibrated", *figures], rows)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(markdown_table(list(map(_text, columns)), (map(_text, row) for row in rows)))


def _text(text: str) -> str:
    return markdown_text(one_line(text, 500))
