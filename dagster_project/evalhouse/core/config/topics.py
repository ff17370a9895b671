"""The `topics` section: how users' requests are clustered."""

from typing import Annotated

from msgspec import Meta

from evalhouse.core.config.section import Name, Section

TOPIC = "topic"
"""The cohort that they make. Its values are the topics' numbers."""
MOST_TOPICS = 200
_FEWEST_REQUESTS, _FEWEST_PER_TOPIC = 50, 10


class Topics(Section):
    """Without a `model`, requests are compared by their letters, and nothing is downloaded."""

    count: Annotated[int, Meta(ge=2, le=MOST_TOPICS)] | None = None
    model: Name | None = None

    @property
    def setting(self) -> str:
        """What stored topics are kept under. Another setting finds its own."""
        return f"{self.model or ''} {self.count or ''}"

    def fewest_requests(self, *, is_first: bool) -> int:
        """How many requests without a topic it takes to find the first topics, or more of them."""
        return max(_FEWEST_REQUESTS, _FEWEST_PER_TOPIC * (self.count or 0) * is_first)
