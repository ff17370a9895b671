"""What `retention.identifiers` expires: a run's tenant, conversation and personal cohorts."""

from typing import NamedTuple

from msgspec.structs import replace

from evalhouse.core.config import Config
from evalhouse.core.config.fields import field_keys
from evalhouse.core.config.sources import Source
from evalhouse.core.config.topics import TOPIC

_COHORT = "cohorts."


class Identifiers(NamedTuple):
    """The fields of a run that identify someone, and the attributes that give them."""

    fields: list[str]
    keys: list[str]

    @property
    def cohorts(self) -> list[str]:
        return [each.removeprefix(_COHORT) for each in self.fields if each.startswith(_COHORT)]


def identifiers_of(config: Config) -> Identifiers:
    """A cohort or cluster that is read from an identifier's attribute is one too.

    An attribute that also gives the run's task, version or the like has to stay.
    """
    personal = config.privacy.personal_cohorts
    fields = {"tenant", "conversation_id", *(f"{_COHORT}{name}" for name in personal)}
    config = replace(config, cohorts=(*config.cohorts, *personal))
    sources = (Source(path="inbox"), *config.sources)
    pairs = {(field, key) for source in sources for field, key, _ in field_keys(config, source)}
    groupings = {field for field, _ in pairs if field.startswith(_COHORT)} | {"cluster_id"}
    keys = fields | {key for field, key in pairs if field in fields}
    fields |= {field for field, key in pairs if key in keys and field in groupings}
    keys |= fields | {key for field, key in pairs if field in fields}
    keys -= {key for field, key in pairs if field not in fields}
    return Identifiers(sorted(fields), sorted(keys))


def private_cohorts(config: Config) -> list[str]:
    """The cohorts whose values identify someone, or are made of users' words."""
    return [*identifiers_of(config).cohorts, TOPIC]
