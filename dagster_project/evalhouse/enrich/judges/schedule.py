"""Spends one build's budget: on graded runs, then on calibration, pairs and the sample."""

from collections.abc import Callable, Collection, Iterator, Sequence

from evalhouse.core.config import Config
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.judges.budget import Budget
from evalhouse.enrich.judges.panel import Panel
from evalhouse.enrich.judges.questions import Call, Question
from evalhouse.enrich.judges.rendering import render
from evalhouse.enrich.judges.selection import BaselineOf, Group, Selection, compared_versions, pairs
from evalhouse.enrich.judges.store import Request, Store

RENDERED_AT_ONCE = 500
_WAVE_REQUESTS = 2000
_CALIBRATION_SHARE, _PAIRWISE_SHARE = 0.8, 0.5

Dispatch = Callable[[Sequence[Request], Sequence[Call], Collection[str]], None]
"""Takes requests that the budget covers, their unsettled calls, and the keys that failed before."""


class Schedule:
    """Decides which calls the budget covers, and hands them to `dispatch` in waves."""

    def __init__(self, db: Connection, store: Store, budget: Budget, dispatch: Dispatch) -> None:
        self._db, self._store, self._budget, self._dispatch = db, store, budget, dispatch
        self._taken: set[str] = set()
        self._failed_before: set[str] = set()
        self._requests: list[Request] = []
        self._calls: list[Call] = []
        self.unpaired_tasks = 0
        self.has_pairs = False

    def run(self, config: Config, panel: Panel, baseline_of: BaselineOf) -> list[Selection]:
        """Spend the budget, and return what was selected for each duty.

        Calibration and pairs leave a part for the sample, and then take what it did not use.
        """
        db, judge = self._db, panel.judge
        selections = [
            Selection(db, config, judge, duty, f"eligible_{number}")
            for number, duty in enumerate(panel.duties)
        ]
        for each in selections:
            self.walk(each.question, each.graded())
        postponed = []
        shared = [(each.question, each.calibrating(), _CALIBRATION_SHARE) for each in selections]
        if panel.comparing and (sides := compared_versions(db, config, judge, baseline_of)):
            self.has_pairs = True
            groups = pairs(db, judge, panel.comparing.version, sides)
            shared.append((panel.comparing, groups, _PAIRWISE_SHARE))
        for question, groups, share in shared:
            postponed.append((question, groups[self.walk(question, groups, share) :]))
        for each in selections:
            groups = each.in_turn()
            each.draw(groups[: self.walk(each.question, groups)])
        for question, groups in postponed:
            taken = self.walk(question, groups)
            if question is panel.comparing:
                self.unpaired_tasks = len(groups) - taken
        return selections

    def walk(self, question: Question, groups: Sequence[Group], share: float = 1.0) -> int:
        """Take groups in order until one does not fit the budget, and return how many were taken.

        Skipping a costly group and going on would favour short runs.
        """
        limits, taken = self._budget.limits(share), 0
        for requests, unsettled in self._rendered(question, groups):
            calls = [call for key, call in unsettled.items() if key not in self._taken]
            if not self._budget.reserve(calls, limits):
                self._flush()  # Most calls cost less than was reserved, which makes room.
                if not self._budget.reserve(calls, limits):
                    break
            taken += 1
            self._taken |= unsettled.keys()
            self._requests += requests
            self._calls += calls
            if len(self._requests) >= _WAVE_REQUESTS:
                self._flush()
        self._flush()
        return taken

    def _rendered(
        self, question: Question, groups: Sequence[Group]
    ) -> Iterator[tuple[list[Request], dict[str, Call]]]:
        """Each group's requests, and those of their calls that have no usable reply yet."""
        for chunk in _chunks(groups):
            rendered = render(self._db, question, [each for group in chunk for each in group])
            history = self._store.history({r.call.key for r in rendered.values() if r.call})
            self._failed_before |= history.keys()
            for group in chunk:
                requests = [rendered[subject] for subject in group]
                calls = {each.call.key: each.call for each in requests if each.call}
                yield requests, {key: call for key, call in calls.items() if not history.get(key)}

    def _flush(self) -> None:
        if self._requests:
            self._dispatch(self._requests, self._calls, self._failed_before)
            self._requests, self._calls = [], []


def _chunks(groups: Sequence[Group]) -> Iterator[Sequence[Group]]:
    start = size = 0
    for end, group in enumerate(groups, start=1):
        size += len(group)
        if size >= RENDERED_AT_ONCE or end == len(groups):
            yield groups[start:end]
            start, size = end, 0
