"""The `judge` section: which model judges runs, within what limits, and when it is trusted."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, field

from evalhouse.core.config.section import Amount, Name, Section


class Floor(Section):
    """What a judge version must show on a criterion before a gate on it can pass."""

    min_pairs: Annotated[int, Meta(ge=0)] = 50
    min_kappa: Annotated[float, Meta(ge=-1, le=1)] = 0.6


class Pairwise(Section):
    """What to judge side by side. By default the whole rubric, newest version against baseline."""

    criteria: tuple[str, ...] | None = None
    baseline: Name | None = None
    candidate: Name | None = None


class Judge(Section):
    """The judge to call. Without a `model` there is none, and it governs imported verdicts only."""

    model: Name | None = None
    base_url: Name | None = None
    api_key_env: Name | None = None
    criteria: tuple[str, ...] | None = None
    policy: str | None = None
    policy_file: Name | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.0
    max_output_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] = 2000
    max_trace_chars: Annotated[int, Meta(ge=1000, le=10_000_000)] = 60_000
    origins: tuple[Literal["suite", "production"], ...] = ("suite", "production")
    pairwise: Pairwise | None = None

    concurrency: Annotated[int, Meta(ge=1, le=512)] = 8
    requests_per_minute: Annotated[float, Meta(gt=0)] | None = None
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 60.0
    retries: Annotated[int, Meta(ge=0, le=20)] = 3
    max_calls: Annotated[int, Meta(ge=0)] = 5000
    max_defect_calls: Annotated[int, Meta(ge=0, le=1_000_000)] = 20
    max_cost_usd: Amount | None = None
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0

    version: Name | None = None
    calibration: Floor = field(default_factory=Floor)

    def __post_init__(self) -> None:
        if (self.model is None) != (self.base_url is None):
            raise ValueError(
                "a judge needs both `model` and `base_url`, the address that your traces are "
                "sent to, such as https://api.openai.com/v1 or http://localhost:8080/v1"
            )
        if self.base_url is not None:
            address = urlsplit(self.base_url)
            if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
                raise ValueError("`base_url` must start with http:// or https:// and name a host")
            if address.username or address.password:
                raise ValueError("`base_url` must hold no password. Use `api_key_env`")
        if self.policy is not None and self.policy_file is not None:
            raise ValueError("give `policy` or `policy_file`, not both")
