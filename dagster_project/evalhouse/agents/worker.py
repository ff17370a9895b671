"""What a worker does: it loads an agent of any kind, and then makes one call at a time."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import msgspec

from evalhouse.agents.kinds.protocol import Reply


class _Callable(Protocol):
    def call(self, offered: dict[str, Any], traceparent: str) -> Reply: ...


_loaded: list[_Callable] = []


def load(agent: Mapping[str, Any], root: Path, environment: Mapping[str, str]) -> None:
    """Load the agent that the config describes. Only its own kind is imported."""
    os.environ.update(environment)
    if agent["python"]:
        from evalhouse.agents.kinds.function import FunctionAgent

        _loaded.append(FunctionAgent(agent["python"], root))
    elif agent["url"]:
        from evalhouse.agents.kinds.url import UrlAgent

        _loaded.append(UrlAgent(agent["url"], agent["headers"]))
    else:
        from evalhouse.agents.kinds.command import CommandAgent

        _loaded.append(CommandAgent(agent["arguments"], root))


def call(offered: bytes, traceparent: str) -> Reply:
    return _loaded[0].call(msgspec.json.decode(offered), traceparent)
