"""evalhouse.yml, one module per section. Read commands import this, so it stays light."""

from pathlib import Path

from msgspec import field

from evalhouse.core.config.feedback import Feedback
from evalhouse.core.config.grading import Contract, Grader, GradingRules, ScopedContract
from evalhouse.core.config.health import Health
from evalhouse.core.config.judge import Judge
from evalhouse.core.config.loading import load_yaml
from evalhouse.core.config.privacy import Privacy, Retention
from evalhouse.core.config.release import Release
from evalhouse.core.config.review import Review
from evalhouse.core.config.rubric import Criterion, default_rubric
from evalhouse.core.config.scale import Cluster, Warehouse
from evalhouse.core.config.section import Section
from evalhouse.core.config.sources import Price, Source, check_buckets


class Config(Section):
    schedule: str = "0 2 * * *"
    cohorts: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    prices: dict[str, Price] = {}
    contract: Contract = field(default_factory=Contract)
    contracts: tuple[ScopedContract, ...] = ()
    graders: dict[str, Grader] = {}
    grading_rules: GradingRules = field(default_factory=GradingRules)
    rubric: dict[str, Criterion] = field(default_factory=default_rubric)
    feedback: Feedback = field(default_factory=Feedback)
    review: Review = field(default_factory=Review)
    judge: Judge | None = None
    privacy: Privacy = field(default_factory=Privacy)
    retention: Retention = field(default_factory=Retention)
    release: Release = field(default_factory=Release)
    health: Health = field(default_factory=Health)
    warehouse: Warehouse = field(default_factory=Warehouse)
    cluster: Cluster | None = None

    def __post_init__(self) -> None:
        for source in self.sources:
            source.check_names(self.cohorts)
        check_buckets(self.sources)


def load_config(path: Path) -> Config:
    return load_yaml(path, Config)
