"""An agent that is a Python function, in evalhouse's own environment."""

import asyncio
import inspect
import sys
import time
from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from evalhouse.agents.kinds.protocol import Reply
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.imports import load_function

OPTIONAL_PARAMETERS = (
    *("task", "task_id", "trial", "version", "run_id", "ideal"),
    *("conversation_id", "messages"),
)


class FunctionAgent:
    """A user's function, which is given the input first and the rest only by name."""

    def __init__(self, reference: str, root: Path) -> None:
        sys.path.append(str(Path.cwd()))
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

    def call(self, offered: dict[str, Any], traceparent: str) -> Reply:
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
        reply.is_flushed = _flush_telemetry()
        return reply


def _flush_telemetry() -> bool:
    """Have the agent's OpenTelemetry SDK export what it holds. Returns whether nothing is left."""
    if "opentelemetry.sdk.trace" not in sys.modules:
        return True
    providers = [import_module("opentelemetry.trace").get_tracer_provider()]
    if not hasattr(providers[0], "force_flush"):
        return False  # The agent keeps its provider to itself.
    if logs := sys.modules.get("opentelemetry._logs"):
        providers.append(logs.get_logger_provider())
    flushed = [each.force_flush() for each in providers if hasattr(each, "force_flush")]
    return False not in flushed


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
