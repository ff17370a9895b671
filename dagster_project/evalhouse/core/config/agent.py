"""The `agent` section: how `run` and `check` call the user's agent."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta
from msgspec.structs import asdict

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.section import Amount, Command, Name, Section, words_of


class User(Section):
    """The model that plays the user of a task with a `goal`, and its limits."""

    model: Name
    base_url: Name
    api_key_env: Name | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.0
    max_output_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] = 2000
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 60.0
    max_turns: Annotated[int, Meta(ge=1, le=1000)] = 10
    max_calls: Annotated[int, Meta(ge=0)] = 5000
    max_cost_usd: Amount | None = None

    def __post_init__(self) -> None:
        self.as_judge()

    def as_judge(self) -> Judge:
        """These settings as the judges' endpoint and budget take them, which checks them too."""
        return Judge(**{key: value for key, value in asdict(self).items() if key != "max_turns"})


class Agent(Section):
    """The agent to call: one of a Python function, a command and a URL."""

    python: Name | None = None
    command: Command | None = None
    url: Name | None = None
    headers: dict[str, str] = {}
    reloads: bool = False

    concurrency: Annotated[int, Meta(ge=1, le=256)] = 8
    timeout_seconds: Annotated[float, Meta(gt=0, le=1_000_000)] = 120
    otlp_port: Annotated[int, Meta(ge=0, le=65_535)] | None = None
    span_wait_seconds: Annotated[float, Meta(ge=0, le=3600)] = 10
    user: User | None = None

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.python, self.command, self.url)) != 1:
            raise ValueError("an agent needs exactly one of `python`, `command` and `url`")
        if self.command is not None and not any(self.arguments[:1]):
            raise ValueError("`command` must start with a program, as in [python, agent.py]")
        if self.url is not None:
            address = urlsplit(self.url)
            if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
                raise ValueError("`url` must start with http:// or https:// and name a host")
            if address.username or address.password:
                raise ValueError("`url` must hold no password. Use `headers`")
        elif self.headers:
            raise ValueError("`headers` go with `url`")

    @property
    def arguments(self) -> tuple[str, ...]:
        return words_of(self.command)
