"""The `notify` section: who is told what a build finds."""

from string import Template
from typing import Annotated, Literal
from urllib.parse import SplitResult, urlsplit

from msgspec import Meta

from evalhouse.core.config.section import Command, Name, Section, words_of


class Recipient(Section):
    """A webhook or a command. A `url` is a secret, so no error may quote it."""

    url: Name | None = None
    command: Command | None = None
    format: Literal["slack", "json"] | None = None
    timeout_seconds: Annotated[float, Meta(gt=0, le=600)] = 10

    def __post_init__(self) -> None:
        if (self.url is None) == (self.command is None):
            raise ValueError("an entry of `notify` needs exactly one of `url` and `command`")
        if self.url is None and not any(self.arguments[:1]):
            raise ValueError("`command` must start with a program, as in [./page.sh]")
        if self.url is None and self.format == "slack":
            raise ValueError("`format: slack` goes with `url`. A command always gets JSON")
        if self.url is not None and not Template(self.url).get_identifiers():
            webhook_address(self.url)

    @property
    def arguments(self) -> tuple[str, ...]:
        return words_of(self.command)


def webhook_address(url: str) -> SplitResult:
    """The parts of a URL whose variables are filled in. The ValueError does not quote it."""
    try:
        address = urlsplit(url.strip())
        is_whole = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise ValueError("`url` must start with http:// or https:// and name a host")
    if address.username or address.password:
        raise ValueError("`url` must hold no password before its host. Use a `command`")
    return address
