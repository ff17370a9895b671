"""The HTML report, written from the published warehouse."""

import sys
from collections.abc import Callable
from typing import Any

import dagster as dg

from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.present.report.contents import contents_of
from evalhouse.present.report.folder import report_path, write_report
from evalhouse.present.report.markdown import VERDICT, Parts, of_report
from evalhouse.present.report.page import render_page


@dg.asset(deps=["warehouse"], group_name="publish", kinds={"python"})
def report(workspace: WorkspaceParam) -> dg.MaterializeResult[None]:
    """reports/scorecard.html: the newest version against its baseline."""
    path = report_path(workspace)

    def write() -> Parts:
        contents = contents_of(workspace)
        write_report(path, render_page(contents))
        return of_report(contents) if contents else {}

    return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(path), **shown(write)})


def shown(draw: Callable[[], Parts]) -> dict[str, Any]:
    """What `draw` gives, as metadata. A fault in drawing must not cost the night's data."""
    try:
        parts = draw()
    except Exception as error:
        # The message could quote a trace, and Dagster keeps metadata for good.
        kind = type(error).__name__
        problem = f"The scorecard could not be drawn ({kind}). `evalhouse report` says why."
        print(problem, file=sys.stderr)
        return {"problem": problem}
    return {
        title: text if title == VERDICT else dg.MetadataValue.md(text)
        for title, text in parts.items()
    }
