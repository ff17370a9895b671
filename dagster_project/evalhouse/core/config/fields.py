"""Which attributes give a run's fields, and which of them wins."""

from collections.abc import Iterator

from evalhouse.core.config import Config
from evalhouse.core.config.sources import RUN_FIELDS, Source

# Where a run's field comes from. The lowest number wins; dbt gives `cohorts.*` and its like 100.
_RENAMED, _OWN_NAME, _ALIAS, SET_PRIORITY, _FALLBACK = 0, 100, 101, 200, 300
_ALIASES = {
    "agent_version": ("gen_ai.agent.version",),
    "conversation_id": ("gen_ai.conversation.id", "session.id", "session_id", "thread_id"),
    "tenant": ("tenant_id",),
}
_FALLBACKS = {"agent_version": ("service.version",)}
_MODEL_KEYS = ("model", "gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_METADATA_WRAPPERS = (
    "attributes.",
    "extra.",
    "langfuse.trace.",
    "metadata.",
    "traceloop.association.properties.",
)


def field_keys(config: Config, source: Source) -> Iterator[tuple[str, str, int]]:
    """(field, attribute, priority) for the runs of this source."""
    for field in RUN_FIELDS:
        yield field, field, _OWN_NAME
        yield from ((field, key, _ALIAS + i) for i, key in enumerate(_ALIASES.get(field, ())))
        yield from ((field, key, _FALLBACK) for key in _FALLBACKS.get(field, ()))
    for cohort in config.cohorts:
        yield from ((f"cohorts.{cohort}", key, _ALIAS) for key in _spellings(cohort))
    if source.kind == "traces":
        for name, path in source.renames.items():
            yield from ((field_named(name, config), key, _RENAMED) for key in _spellings(path))


def field_named(name: str, config: Config) -> str:
    return f"cohorts.{name}" if name in config.cohorts and name not in RUN_FIELDS else name


def _spellings(path: str) -> set[str]:
    """The attribute names that a path in a user's file may have once a reader has read it."""
    bare = path
    for wrapper in _METADATA_WRAPPERS:
        bare = bare.removeprefix(wrapper)
    return {path, bare, "model_name" if bare in _MODEL_KEYS else bare}
