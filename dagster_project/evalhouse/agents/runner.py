"""What `run` and `check` hold for the length of a command: an open agent, and its runs' file."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evalhouse.agents.attempts import Attempt, make_attempt
from evalhouse.agents.conversation import Turn, converse
from evalhouse.agents.inbox import RunFile, run_file
from evalhouse.agents.late_tools import Shown, with_late_tools
from evalhouse.agents.plan import Trial
from evalhouse.agents.pool import Pool
from evalhouse.agents.telemetry.matching import Marks
from evalhouse.agents.telemetry.receiver import OTLP_PORT, Receiver, receiving
from evalhouse.core.config import Config
from evalhouse.core.config.agent import Agent
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.records import Task
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.readers.tables.tasks import goal_of

if TYPE_CHECKING:
    from evalhouse.agents.simulated_user import SimulatedUser

__all__ = ["Attempt", "Runner", "choose_agent", "open_runner"]

_SECONDS_BETWEEN_LOOKS = 0.05


class Runner:
    """Plays trials on an agent that stays open between them, and writes each to the inbox."""

    def __init__(
        self, workspace: Workspace, version: str, agent: Agent, file: RunFile, receiver: Receiver
    ) -> None:
        self._workspace, self._version, self._agent = workspace, version, agent
        self._receiver, self._arrivals = receiver, receiver.arrivals
        self._pool = Pool(agent, workspace.root, receiver.environment)
        self._user: SimulatedUser | None = None
        self._unseen_count = 0
        self._written: dict[Marks, tuple[str, Shown]] = {}
        self.file = file
        self.last_call = 0.0
        """When the latest call began."""

    @property
    def user_cost_usd(self) -> float:
        """What the simulated user has cost. It is no part of any run."""
        return self._user.cost_usd if self._user else 0.0

    def play_round(self, tasks: Sequence[Task], number: int) -> Generator[Attempt, None, None]:
        """Play trial `number` of each task."""
        return self.play([Trial(self._version, task, number) for task in tasks])

    def play(self, trials: Sequence[Trial]) -> Generator[Attempt, None, None]:
        """Yield each attempt once it is written. Closing the generator stops those in flight.

        Raises:
            EvalhouseError: The agent, or the model that plays the user, cannot be called.
        """
        self._open_user(trials)
        threads = ThreadPoolExecutor(self._agent.concurrency)
        try:
            arguments = self._pool, self._arrivals, self._user
            playing = {threads.submit(converse, trial, *arguments): trial for trial in trials}
            for trial, turns in self._settled(playing):
                yield self._write(trial, turns)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            with self._pool.stopping(), self._user.stopping() if self._user else ExitStack():
                threads.shutdown()
            self._arrivals.abandon()

    def amend(self) -> bool:
        """Add to the written runs what was learned later. Whether that changed any.

        A tool's span can come after all the others, as from a second service or a background job.
        """
        redactor, changes = redactor_of(self._workspace), {}
        for marks, spans in self._arrivals.take_late_tools():
            if marks in self._written:
                run_id, shown = self._written[marks]
                if unseen := shown.lacking(spans):
                    changes[run_id] = partial(with_late_tools, unseen, shown, redactor)
        return self.file.amend(changes)

    def notes(self) -> list[str]:
        """What the user should be told about the attempts so far."""
        notes = [self._user.summary] if self._user else []
        causes = list(self._arrivals.causes())
        if self._unseen_count and (causes or not self._agent.python):
            lack = f"Steps are missing from {counted(self._unseen_count, 'run')}"
            notes += [f"{lack}, so no rule on tools can pass there.", *(causes or [self._remedy()])]
        return [redactor_of(self._workspace).text(note) for note in notes]

    def close(self) -> None:
        self._pool.close()
        if self._user:
            self._user.close()

    def _settled(
        self, playing: dict[Future[list[Turn]], Trial]
    ) -> Iterator[tuple[Trial, list[Turn]]]:
        """Each trial, once it has ended and its spans are in. Waiting holds up no other call."""
        ended: SimpleQueue[Future[list[Turn]]] = SimpleQueue()
        for future in playing:
            future.add_done_callback(ended.put)
        waiting: list[tuple[Trial, list[Turn]]] = []
        failure: EvalhouseError | None = None
        while waiting or (playing and not failure):
            with suppress(Empty):
                future = ended.get(timeout=_SECONDS_BETWEEN_LOOKS if waiting else None)
                trial = playing.pop(future)
                try:
                    waiting += [] if future.cancelled() else [(trial, future.result())]
                except EvalhouseError as error:  # What has ended is still written.
                    failure = failure or error
                    for other in playing:
                        other.cancel()
            for each in [each for each in waiting if not any(map(self._is_awaited, each[1]))]:
                waiting.remove(each)
                yield each
        if failure:
            raise failure

    def _is_awaited(self, turn: Turn) -> bool:
        seconds = self._agent.span_wait_seconds
        return not turn.is_flushed and self._arrivals.is_awaited(turn.marks, seconds)

    def _write(self, trial: Trial, turns: list[Turn]) -> Attempt:
        received = [self._arrivals.take(turn.marks) for turn in turns]
        attempt = make_attempt(trial, turns, received, redactor_of(self._workspace))
        self.file.append(attempt.runs, attempt.error)
        self._unseen_count += attempt.lacks_steps
        for turn, arrived, run in zip(turns, received, attempt.runs, strict=True):
            self._written[turn.marks] = run["run_id"], Shown.of(turn, arrived)
            self.last_call = max(self.last_call, turn.marks.started_ns / 1e9)
        return attempt

    def _open_user(self, trials: Sequence[Trial]) -> None:
        goal_task = next((trial.task for trial in trials if goal_of(trial.task)), None)
        if self._user or not goal_task:
            return
        if not self._agent.user:
            raise EvalhouseError(
                f"The task '{goal_task.task_id}' has a `goal`, which needs a model to play the "
                "user. Give agent.user a `model` and a `base_url` in evalhouse.yml."
            )
        from evalhouse.agents.simulated_user import SimulatedUser  # Its client is slow to import.

        self._user = SimulatedUser(self._agent.user, self._workspace.config.prices)

    def _remedy(self) -> str:
        if self._agent.url:
            how = (
                f"Start the server with OTEL_EXPORTER_OTLP_ENDPOINT={self._receiver.url} and "
                "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf (gRPC is not taken)"
            )
        else:
            how = (
                "Let the agent's OTLP/HTTP exporter take its address from the environment, and "
                "shut its SDK down before it exits"
            )
        return f"{how}. Or reply with a run that lists its `tool_calls`."


@contextmanager
def open_runner(workspace: Workspace, version: str, agent: Agent) -> Iterator[Runner]:
    """Lock the version and listen for spans. The agent is loaded by the first trial."""
    # A server that is already running cannot be told of a port, so it gets the usual one.
    usual_port = OTLP_PORT if agent.url else 0
    port = usual_port if agent.otlp_port is None else agent.otlp_port
    with (
        run_file(workspace, version) as file,
        receiving(port) as receiver,
        closing(Runner(workspace, version, agent, file, receiver)) as runner,
    ):
        try:
            yield runner
        finally:
            runner.amend()


def choose_agent(
    config: Config,
    function: str | None = None,
    *,
    concurrency: int | None = None,
    timeout: float | None = None,
) -> Agent:
    """The config's agent, with what a command's options change."""
    agent = config.agent
    if function:
        base = agent or Agent(python=function)
        agent = replace(base, python=function, command=None, url=None, headers={})
    if agent is None:
        raise EvalhouseError(
            "No agent is named. Under `agent` in evalhouse.yml, give `python: my_agent:answer`, "
            "`command: [node, agent.js]` or `url: http://127.0.0.1:8000/chat`."
        )
    if timeout is not None and not timeout > 0:
        raise EvalhouseError("--timeout must be a number of seconds above 0.")
    return replace(
        agent,
        concurrency=concurrency or agent.concurrency,
        timeout_seconds=timeout or agent.timeout_seconds,
    )
