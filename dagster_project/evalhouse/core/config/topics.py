"""The `topics` section: how users' requests are clustered."""

from typing import Annotated

from msgspec import Meta

from evalhouse.core.config.section import Name, Section

TOPIC = "topic"
"""The cohort that they make. Its values are the topics' numbers."""


class Topics(Section):
    """Without a `model`, requests are compared by their letters, and nothing is downloaded."""

    count: Annotated[int, Meta(ge=2, le=200)] | None = None
    model: Name | None = None

    @property
    def setting(self) -> str:
        """What stored topics are kept under. Another setting finds its own."""
        return f"{self.model or ''} {self.count or ''}"
