"""The `review` section: how many runs wait for a person, and how they are chosen."""

import math
from typing import Annotated

from msgspec import Meta, field, structs

from evalhouse.core.config.section import Section, Share

_Weight = Annotated[float, Meta(ge=0, le=1_000_000)]
_LEAST_RANDOM_SHARE = 0.3

_RISKY_TOOLS = (
    *("refund", "refund_*", "*_refund", "issue_*", "pay", "pay_*", "charge*", "purchase*"),
    *("book_*", "cancel*", "transfer*", "send*", "delete*", "remove*", "drop_*", "deploy*"),
)


class Shares(Section):
    """Each strategy's part of the budget, relative to their sum."""

    random: _Weight = 0.30
    risk: _Weight = 0.25
    feedback: _Weight = 0.15
    novelty: _Weight = 0.10
    disagreement: _Weight = 0.20

    def __post_init__(self) -> None:
        least = _LEAST_RANDOM_SHARE * math.fsum(structs.astuple(self))
        if self.random == 0 or self.random < least - 1e-9:
            raise ValueError(
                f"`random` must be at least {_LEAST_RANDOM_SHARE:.0%} of all the shares, or a "
                "few labels would decide every corrected rate. Raise it, or lower the others"
            )


class Review(Section):
    budget: Annotated[int, Meta(ge=0, le=1_000_000_000)] = 100
    shares: Shares = field(default_factory=Shares)
    second_review_share: Share = 0.1
    risky_tools: tuple[str, ...] = _RISKY_TOOLS
    low_confidence: Share = 0.6
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
