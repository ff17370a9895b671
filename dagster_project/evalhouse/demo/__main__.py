"""`python -m evalhouse.demo [DIR]` gives a demo's review queue synthetic labels.

Corrected rates need labels on runs that the queue drew, and it draws them in the first build.
"""

import sys
from datetime import UTC, datetime
from pathlib import Path

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.demo import write_queue_labels


def label_queue(folder: Path) -> str:
    workspace = Workspace.open(folder)
    with open_published(workspace) as db:
        queued = {run_id for (run_id,) in db.execute("select run_id from review_queue").fetchall()}
    path = workspace.inbox / "labels" / "synthetic-queue.csv"
    if not (count := write_queue_labels(path, queued, now=datetime.now(UTC))):
        raise EvalhouseError(f"{folder} has no demo runs queued. Make one with `evalhouse demo`.")
    return f"Wrote synthetic labels for {count} runs to {path}. Next: evalhouse build"


if __name__ == "__main__":
    try:
        print(label_queue(Path(*sys.argv[1:2])))
    except EvalhouseError as error:
        sys.exit(f"Error: {error}")
