"""What the page shows and does for one reviewer. It knows nothing of HTTP."""

import hmac
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.records import Label
from evalhouse.core.runs import load_runs
from evalhouse.core.storage.connections import Connection, open_published
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.present.review.blind_run import load_blind_runs
from evalhouse.present.review.blinding import Blindfold
from evalhouse.present.review.journal import Journal
from evalhouse.present.review.page.form import read_label, run_named
from evalhouse.present.review.worklist import Work, Worklist, stored_rubric


class Desk:
    """One reviewer's page. It opens the warehouse for each request, so a build shows at once."""

    def __init__(self, workspace: Workspace, reviewer: str, *, adjudicating: bool = False) -> None:
        self.adjudicating = adjudicating
        self._workspace = workspace
        redact = redactor_of(workspace).text
        self._journal = Journal(workspace.inbox, redact, reviewer)
        self._rubric = stored_rubric(workspace.config.rubric, redact)
        self.reviewer = reviewer
        self._skipped: set[str] = set()
        self._undone: list[Label] = []
        # A form counts only for the reviewer and rubric that it was shown with, restarts included.
        shown_with = msgspec.json.encode([reviewer, adjudicating, workspace.config.rubric])
        self.token = hmac.new(workspace.key, shown_with, "sha256").hexdigest()

    def next_run(self) -> dict[str, Any]:
        """The values for label.html. A run that was just undone comes first, with its answers."""
        with self._open() as (db, worklist):
            work = worklist.work(adjudicating=self.adjudicating)
            saved = self._journal.last_saved(adjudicated=self.adjudicating)
            page = {
                "left": len(work),
                "done": worklist.done_today(adjudicated=self.adjudicating),
                "last_run": saved[0].run_id if saved else None,
            }
            if not work:
                return page
            run_id = self._choose(work)
            return page | {
                "run": run_id,
                "criteria": work[run_id],
                "shown": load_blind_runs(db, [run_id], Blindfold.over(db))[run_id],
                "answers": {each.criterion: each for each in self._undone if each.run_id == run_id},
                "disputed": worklist.labels_of(run_id) if self.adjudicating else [],
            }

    def save(self, form: Mapping[str, str]) -> None:
        """Record the form's labels, even if others have closed the run meanwhile."""
        labels = [
            read_label(form, name, each, self._journal.reviewer, adjudicated=self.adjudicating)
            for name, each in self._rubric.items()
            if not self.adjudicating or f"score-{name}" in form
        ]
        if not labels:
            raise EvalhouseError("Nothing was scored, so nothing was saved.")
        self._journal.record(labels)
        self._undone = []

    def undo(self, form: Mapping[str, str]) -> None:
        """Withdraw the last save, if it is of the run that the form names."""
        saved = self._journal.last_saved(adjudicated=self.adjudicating)
        if not saved or saved[0].run_id != run_named(form):
            raise EvalhouseError("That is no longer your last label. Nothing was undone.")
        self._journal.withdraw(saved)
        self._undone = saved

    def skip(self, form: Mapping[str, str]) -> None:
        self._skipped.add(run_named(form))
        self._undone = []

    def reveal(self, run_id: str) -> dict[str, Any]:
        """The values for reveal.html: all that was hidden, once this reviewer's label is in."""
        with self._open() as (db, worklist):
            labels = worklist.labels_of(run_id)
            run = load_runs(db, [run_id]).get(run_id)
            if not run or not any(label.reviewer == self._journal.reviewer for label in labels):
                raise EvalhouseError("This stays hidden until you have labelled the run.")
            reasons = db.execute(
                "select unnest(reasons) from review_queue where run_id = ?", [run_id]
            )
            return {
                "run": msgspec.structs.replace(run, labels=labels),
                "reasons": [reason for (reason,) in reasons.fetchall()],
            }

    @contextmanager
    def _open(self) -> Iterator[tuple[Connection, Worklist]]:
        with open_published(self._workspace) as db:
            yield db, Worklist(db, self._workspace, self._journal.reviewer)

    def _choose(self, work: Work) -> str:
        if self._skipped.issuperset(work):
            self._skipped.clear()
        undone = {label.run_id for label in self._undone}
        return min(work, key=lambda run_id: (run_id not in undone, run_id in self._skipped))
