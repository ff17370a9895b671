"""What the page shows and does for one reviewer. It knows nothing of HTTP."""

import hmac
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec

from evalhouse.core.config.rubric import Criterion
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.records import Label
from evalhouse.core.runs import load_runs
from evalhouse.core.storage.connections import Connection, open_published
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.present.review.blind_run import blind_labels, load_blind_runs
from evalhouse.present.review.blinding import Blindfold
from evalhouse.present.review.journal import Journal
from evalhouse.present.review.page.form import read_label, run_named
from evalhouse.present.review.page.reveals import Reveals
from evalhouse.present.review.worklist import Work, Worklist, stored_rubric


class LabelledAlreadyError(EvalhouseError):
    """A form would replace the reviewer's own labels, given since it was shown."""

    def __init__(self, earlier: list[Label], later: list[Label]) -> None:
        super().__init__("You have labelled this run already, with other answers.")
        self.earlier, self.later = earlier, later


class _Task(NamedTuple):
    """What is asked about a run. `answers` are those that an undo withdrew."""

    criteria: dict[str, Criterion]
    answers: Sequence[Label] = ()


class Desk:
    """One reviewer's page. It opens the warehouse for each request, so a build shows at once."""

    def __init__(self, workspace: Workspace, reviewer: str, *, adjudicating: bool = False) -> None:
        self.adjudicating = adjudicating
        self._workspace = workspace
        self._redact = redact = redactor_of(workspace).text
        self._journal = Journal(workspace.inbox, redact, reviewer)
        self._rubric = stored_rubric(workspace.config.rubric, redact)
        self.reviewer = reviewer
        self._skipped: set[str] = set()
        self._reveals = Reveals(workspace, self._journal.reviewer, adjudicating=adjudicating)
        self._on_screen: dict[str, _Task] = {}
        # The runs that were undone or interrupted. The last comes back first.
        self._in_hand: dict[str, _Task] = {}
        # A form counts only for the reviewer and rubric that it was shown with, restarts included.
        shown_with = msgspec.json.encode([reviewer, adjudicating, workspace.config.rubric])
        self.token = hmac.new(workspace.key, shown_with, "sha256").hexdigest()

    def next_run(self) -> dict[str, Any]:
        """The values for label.html. A run in hand comes first, even if others have closed it."""
        with self._open() as (db, worklist):
            in_hand = {run_id: each.criteria for run_id, each in reversed(self._in_hand.items())}
            kept = load_runs(db, in_hand, steps_only=True) if in_hand else {}
            work = {run_id: in_hand[run_id] for run_id in kept}
            work = work | worklist.work(adjudicating=self.adjudicating) | work
            saved = self._journal.last_saved(adjudicated=self.adjudicating)
            page = {
                "left": len(work),
                "done": worklist.done_today(adjudicated=self.adjudicating),
                "last_run": saved[0].run_id if saved else None,
                "can_undo": bool(saved) and saved[0].run_id not in self._reveals,
            }
            if not work:
                self._on_screen = {}
                return page | {
                    "waiting": worklist.waiting_for_others(),
                    "disputes": len(worklist.work(adjudicating=True)),
                }
            run_id, blindfold = self._choose(work), Blindfold.over(db)
            task = self._in_hand.get(run_id, _Task(work[run_id]))
            self._on_screen = {run_id: task}
            disputed = worklist.labels_of(run_id) if self.adjudicating else []
            return page | {
                "run": run_id,
                "criteria": task.criteria,
                "shown": load_blind_runs(db, [run_id], blindfold)[run_id],
                "answers": {each.criterion: each for each in task.answers},
                "disputed": blind_labels(disputed, blindfold),
            }

    def save(self, form: Mapping[str, str]) -> None:
        """Record the form's labels, even if others have closed the run meanwhile."""
        run_id = run_named(form)
        self._in_hand |= {key: task for key, task in self._on_screen.items() if key == run_id}
        labels = [
            read_label(form, name, each, self._journal.reviewer, adjudicated=self.adjudicating)
            for name, each in self._rubric.items()
            if not self.adjudicating or f"score-{name}" in form
        ]
        if not labels:
            raise EvalhouseError("Nothing was scored, so nothing was saved.")
        asked = {(each.criterion, self._redact(each.criterion_version or "")) for each in labels}
        standing = self._journal.standing(run_id, adjudicated=self.adjudicating)
        earlier = [each for each in standing if (each.criterion, each.criterion_version) in asked]
        if self._answers(labels) != self._answers(earlier):  # or else it was sent twice
            if earlier:
                self._check_blind(run_id)
            if earlier and "replace" not in form:
                raise LabelledAlreadyError(earlier, labels)
            self._journal.record(labels)
        self._in_hand.pop(run_id, None)
        self._on_screen.pop(run_id, None)

    def undo(self, form: Mapping[str, str]) -> None:
        """Withdraw the last save, if it is of the run that the form names."""
        saved = self._journal.last_saved(adjudicated=self.adjudicating)
        if not saved or saved[0].run_id != (run_id := run_named(form)):
            raise EvalhouseError("That is no longer your last label. Nothing was undone.")
        self._check_blind(run_id)
        self._journal.withdraw(saved)
        scored = {label.criterion for label in saved}
        criteria = {
            name: each
            for name, each in self._rubric.items()
            if not self.adjudicating or name in scored
        }
        self._in_hand |= self._on_screen | {run_id: _Task(criteria, saved)}
        self._skipped.discard(run_id)

    def skip(self, form: Mapping[str, str]) -> None:
        run_id = run_named(form)
        self._skipped.add(run_id)
        if run_id in self._in_hand and not self._in_hand[run_id].answers:
            del self._in_hand[run_id]

    def reveal(self, run_id: str) -> dict[str, Any]:
        """The values for reveal.html: all that was hidden, once this reviewer's label is in."""
        with self._open() as (db, worklist):
            labels = worklist.labels_of(run_id)
            run = load_runs(db, [run_id]).get(run_id)
            reviewer = self._journal.reviewer.lower()
            own = [label.adjudicated for label in labels if label.reviewer.lower() == reviewer]
            if not run or self.adjudicating not in own:
                raise EvalhouseError("This stays hidden until you have labelled the run.")
            self._reveals.add(run_id)
            self._in_hand |= self._on_screen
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
        return next(run_id for run_id in work if run_id not in self._skipped)

    def _check_blind(self, run_id: str) -> None:
        if run_id in self._reveals:
            raise EvalhouseError(
                "You have revealed this run, so your blind label of it stays as it is."
            )

    def _answers(self, labels: Iterable[Label]) -> set[tuple[object, ...]]:
        """What the labels say, as it would be stored."""
        return {
            (each.criterion, each.score, each.severity, each.span_id, self._redact(each.note or ""))
            for each in labels
        }
