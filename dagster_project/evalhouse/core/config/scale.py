"""The `warehouse` and `cluster` sections: how much is published, and where a build works."""

from typing import Annotated

from msgspec import Meta

from evalhouse.core.config.section import Section


class Warehouse(Section):
    step_days: Annotated[int, Meta(ge=1, le=100_000)] | None = None


class Cluster(Section):
    scheduler: Annotated[str, Meta(min_length=1)]
    shards: Annotated[int, Meta(ge=1, le=4096)] = 8
