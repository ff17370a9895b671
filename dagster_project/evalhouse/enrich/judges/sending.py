"""Sends calls concurrently, stores each reply as it arrives, and knows when to give up."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from itertools import islice

from evalhouse.core.config.judge import Judge
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.progress import tracking
from evalhouse.enrich.judges.budget import Budget
from evalhouse.enrich.judges.endpoint import Endpoint, api_key
from evalhouse.enrich.judges.questions import Call
from evalhouse.enrich.judges.store import Request, Store, Stored
from evalhouse.enrich.judges.verdicts import Reply

_FEWEST_OUTAGES_TO_STOP = 16


class Sender:
    """Sends calls and stores their replies, until it stops for the reason in `stopped_by`."""

    def __init__(self, judge: Judge, budget: Budget, store: Store) -> None:
        self._judge, self._budget, self._store = judge, budget, store
        self._runner = asyncio.Runner()
        self._endpoint: Endpoint | None = None
        self._in_flight: dict[str, Call] = {}
        self._unsaved: list[Stored] = []
        self._outages_in_a_row = 0
        self.stopped_by: str | None = None
        self.answered, self.failed = 0, 0

    def close(self) -> None:
        with closing(self._runner):
            for task in asyncio.all_tasks(self._runner.get_loop()):
                task.cancel()  # After an interruption, they would go on while the client closes.
            if self._endpoint:
                self._runner.run(self._endpoint.close())

    def dispatch(
        self, requests: Sequence[Request], calls: Sequence[Call], failed_before: Collection[str]
    ) -> None:
        """Store the requests, and send their calls."""
        self._store.add_requests(requests, sending=[call.key for call in calls])
        self.send(calls, failed_before)

    def send(self, calls: Sequence[Call], failed_before: Collection[str]) -> None:
        """Send the calls. Those that failed before go last, and do not count towards an outage."""
        if not calls or self.stopped_by:
            return
        try:
            self._endpoint = self._endpoint or Endpoint(self._judge, api_key(self._judge))
        except EvalhouseError as error:
            self.stopped_by = str(error)
            return
        endpoint = self._endpoint
        waiting = iter(sorted(calls, key=lambda call: call.key in failed_before))

        async def work(calls: Iterator[Call], advance: Callable[[int], None]) -> None:
            for call in calls:
                if self._may_start(call):
                    reply = await endpoint.ask(call, self._budget.repeat)
                    self._finish(call, reply, is_repeat=call.key in failed_before)
                    advance(1)
                    await asyncio.sleep(0)  # Replies that arrived together share one commit.
                    self._flush()

        async def work_through(advance: Callable[[int], None]) -> None:
            if self._budget.needs_probe:
                await work(islice(waiting, 1), advance)
            await asyncio.gather(*(work(waiting, advance) for _ in range(self._judge.concurrency)))

        try:
            with tracking("Judging", len(calls)) as advance:
                self._runner.run(work_through(advance))
        finally:
            self._flush()

    def _may_start(self, call: Call) -> bool:
        if not self.stopped_by and not self._budget.allows([call, *self._in_flight.values()]):
            self.stopped_by = "Calls cost more than expected, and judge.max_cost_usd is used up."
        if not self.stopped_by:
            self._in_flight[call.key] = call
        return not self.stopped_by

    def _finish(self, call: Call, reply: Reply, *, is_repeat: bool) -> None:
        del self._in_flight[call.key]
        self._unsaved.append(Stored(call.key, reply, self._budget.settle(call, reply)))
        self.answered += reply.error is None
        self.failed += reply.error is not None
        self._outages_in_a_row = self._outages_in_a_row + (not is_repeat) if reply.is_outage else 0
        patience = max(_FEWEST_OUTAGES_TO_STOP, 2 * self._judge.concurrency)
        if reply.is_fatal or self._outages_in_a_row >= patience:
            self.stopped_by = self.stopped_by or reply.error

    def _flush(self) -> None:
        if self._unsaved:
            self._store.add_replies(self._unsaved)
            self._unsaved = []
