"""The `health` section: when the nightly checks warn."""

from typing import Annotated

from msgspec import Meta

from evalhouse.core.config.section import Section


class Health(Section):
    stale_after_hours: Annotated[float, Meta(gt=0, le=1_000_000)] = 48
