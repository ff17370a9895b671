"""`evalhouse demo`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from evalhouse.cli.build import build_and_report
from evalhouse.cli.options import open_workspace
from evalhouse.core.errors import EvalhouseError
from evalhouse.present.terminal.output import say, text_width

_NEXT = """\
  evalhouse gate v3          # the whole scorecard
  evalhouse compare v1 v3    # every metric, with intervals
  evalhouse diff v1 v3       # the steps that changed"""


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to make it.")] = Path(
        "evalhouse-demo"
    ),
) -> None:
    """Make and build an example workspace of synthetic runs, and print its scorecard.

    Example: evalhouse demo
    """
    from datetime import UTC, datetime

    from evalhouse.analyse.gates.decisions import scorecards
    from evalhouse.cli.scaffold import scaffold
    from evalhouse.core.storage.connections import open_published
    from evalhouse.demo import write_demo
    from evalhouse.present.terminal.scorecard import as_summary

    marker = folder / ".evalhouse-demo"
    if not marker.exists():
        if folder.is_file() or (folder.exists() and any(folder.iterdir())):
            raise EvalhouseError(f"{folder} is not empty. Name a new folder for the demo.")
        scaffold(folder)
        write_demo(folder, now=datetime.now(UTC))
        marker.touch()
    workspace = open_workspace(folder)
    build_and_report(workspace)
    with open_published(workspace) as db:
        cards = scorecards(db, workspace, [("v1", "v2"), ("v1", "v3")])
    for card in cards:
        say(f"\n{as_summary(card, width=text_width())}")
    say(f"\nNext: cd {shlex.quote(str(folder))}\n{_NEXT}")
