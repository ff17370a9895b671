"""evalhouse.yml. Larger sections have a module each. Read commands need this to stay light."""

from typing import Annotated

from msgspec import Meta, field

from evalhouse.core.config.agent import Agent
from evalhouse.core.config.feedback import Feedback
from evalhouse.core.config.grading import Contract, Grader, GradingRules, ScopedContract
from evalhouse.core.config.judge import Judge
from evalhouse.core.config.notify import Recipient
from evalhouse.core.config.privacy import Privacy, Retention
from evalhouse.core.config.release import Release
from evalhouse.core.config.review import Review
from evalhouse.core.config.rubric import Criterion, default_rubric
from evalhouse.core.config.section import Name, Section
from evalhouse.core.config.sources import Price, Source, check_places
from evalhouse.core.config.spans import Spans
from evalhouse.core.config.topics import Topics


class Health(Section):
    """When the nightly checks warn."""

    stale_after_hours: Annotated[float, Meta(gt=0, le=1_000_000)] = 48


class Plugins(Section):
    """How users' graders, readers and extractors are run."""

    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 30


class Warehouse(Section):
    """How much is published."""

    step_days: Annotated[int, Meta(ge=1, le=100_000)] | None = None


class Cluster(Section):
    """Where a build works."""

    scheduler: Name
    shards: Annotated[int, Meta(ge=1, le=4096)] = 8


class Config(Section):
    schedule: str = "0 2 * * *"
    agent: Agent | None = None
    cohorts: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    spans: Spans = field(default_factory=Spans)
    prices: dict[str, Price] = {}
    contract: Contract = field(default_factory=Contract)
    contracts: tuple[ScopedContract, ...] = ()
    graders: dict[str, Grader] = {}
    grading_rules: GradingRules = field(default_factory=GradingRules)
    plugins: Plugins = field(default_factory=Plugins)
    rubric: dict[str, Criterion] = field(default_factory=default_rubric)
    feedback: Feedback = field(default_factory=Feedback)
    review: Review = field(default_factory=Review)
    judge: Judge | None = None
    topics: Topics | None = None
    privacy: Privacy = field(default_factory=Privacy)
    retention: Retention = field(default_factory=Retention)
    release: Release = field(default_factory=Release)
    health: Health = field(default_factory=Health)
    notify: tuple[Recipient, ...] = ()
    warehouse: Warehouse = field(default_factory=Warehouse)
    cluster: Cluster | None = None

    def __post_init__(self) -> None:
        for source in self.sources:
            source.check_names(self.cohorts)
        check_places(self.sources)
