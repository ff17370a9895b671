"""What a worker does to run an agent, one call at a time. It imports little, to start quickly."""

import asyncio
import inspect
import sys
import time
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.imports import load_function

OPTIONAL_PARAMETERS = ("task", "task_id", "trial", "version", "run_id", "ideal")


class Reply(msgspec.Struct):
    """What a call returned, as JSON, or why it failed. The first reply is about loading."""

    returned: bytes = b"null"
    error: str | None = None
    latency_ms: float = 0


class Agent:
    """A user's function, which is given the input first and the rest only by name."""

    def __init__(self, reference: str, root: Path) -> None:
        self._function: Callable[..., Any] = load_function(reference, root)
        # One loop for all calls, since a client made at import stays bound to the first.
        self._runner = asyncio.Runner()
        signature = inspect.signature(self._function)
        names = list(signature.parameters)
        first = signature.parameters[names[0]] if names else None
        self._takes_input = bool(first and first.kind <= first.VAR_POSITIONAL)
        self._named = [
            n for n in names[self._takes_input :] if n in ("input", *OPTIONAL_PARAMETERS)
        ]
        try:
            signature.bind(*[""] * self._takes_input, **dict.fromkeys(self._named))
        except TypeError as error:
            raise EvalhouseError(
                f"'{reference}' cannot be called ({error}). Its first parameter gets the task's "
                "input. The others need a default, or one of the names "
                f"{', '.join(OPTIONAL_PARAMETERS)}."
            ) from None

    def call(self, offered: dict[str, Any]) -> Reply:
        reply, started = Reply(), time.perf_counter()
        try:
            try:
                returned = self._function(
                    *[offered["input"]] * self._takes_input,
                    **{name: offered[name] for name in self._named},
                )
                if inspect.isawaitable(returned):
                    returned = self._runner.run(_awaited(returned))
            finally:
                reply.latency_ms = (time.perf_counter() - started) * 1000
            reply.returned = msgspec.json.encode(returned, enc_hook=_plain)
        except BaseException as error:  # An agent's sys.exit is its run's failure too.
            reply.error = _described(error)
        return reply


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def _plain(value: Any) -> Any:
    """Turn a Pydantic model or a NumPy value into plain data for JSON."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str):
        return "".join(value)
    raise TypeError(f"The agent returned a {type(value).__name__}, which is not text or JSON.")


def _described(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return text.encode(errors="backslashreplace").decode()


@cache
def _agent(reference: str, root: Path) -> Agent:
    sys.path.append(str(Path.cwd()))
    return Agent(reference, root)


def load(reference: str, root: Path) -> Reply:
    try:
        _agent(reference, root)
    except EvalhouseError as error:
        return Reply(error=str(error))
    return Reply()


def call(reference: str, root: Path, offered: bytes) -> Reply:
    return _agent(reference, root).call(msgspec.json.decode(offered))
