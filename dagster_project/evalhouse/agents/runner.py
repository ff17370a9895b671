"""What `run` and `check` hold for the length of a command: an open agent, and its runs' file."""

import io
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from evalhouse.agents.inbox import RunFile, run_file
from evalhouse.agents.plan import Trial
from evalhouse.agents.pool import call_agent
from evalhouse.agents.results import run_record
from evalhouse.core.config import Config
from evalhouse.core.config.agent import Agent
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.records import Record, Task
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.readers.traces import TraceReader


@dataclass(frozen=True)
class Attempt:
    """One trial, as it was written to the inbox.

    Attributes:
        lines: Its redacted JSON lines, one for each turn.
        records: What a build reads from those lines.
        error: Why the agent failed, if it did.
    """

    trial: Trial
    lines: list[bytes]
    records: list[Record]
    error: str | None


class Runner:
    """Plays trials on an agent that stays open between them, and writes each to the inbox."""

    def __init__(self, workspace: Workspace, version: str, agent: Agent, file: RunFile) -> None:
        self._workspace, self._version, self._agent = workspace, version, agent
        self.file = file
        self.user_cost_usd = 0.0

    def play_round(self, tasks: Sequence[Task], number: int) -> Generator[Attempt, None, None]:
        """Play trial `number` of each task."""
        return self.play([Trial(self._version, task, number) for task in tasks])

    def play(self, trials: Sequence[Trial]) -> Generator[Attempt, None, None]:
        """Yield each attempt once it is written. Closing the generator stops those in flight."""
        agent = self._agent
        calls = call_agent(
            agent.python or "",
            self._workspace.root,
            trials,
            concurrency=agent.concurrency,
            timeout=agent.timeout_seconds,
        )
        with closing(calls):
            for call in calls:
                record, error = run_record(call, redactor_of(self._workspace))
                self.file.append(record, error)
                line = msgspec.json.encode(record)
                yield Attempt(call.trial, [line], list(TraceReader().read(io.BytesIO(line))), error)

    def notes(self) -> list[str]:
        """What the user should be told about the attempts so far."""
        return []


@contextmanager
def open_runner(workspace: Workspace, version: str, agent: Agent) -> Iterator[Runner]:
    """Lock the version and open its agent, which is loaded by the first trial."""
    with run_file(workspace, version) as file:
        yield Runner(workspace, version, agent, file)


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
