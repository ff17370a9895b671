"""A tool's metadata as span attributes."""

from typing import Any

from evalhouse.core.records import Attributes
from evalhouse.core.values import as_text, first, flatten

_CONVERSATION_KEYS = (
    "session_id",
    "thread_id",
    "session.id",
    "gen_ai.conversation.id",
    "mlflow.trace.session",
)
# The LangSmith SDK copies its environment variables into the metadata of every run.
_ENVIRONMENT_PREFIXES = ("LANGSMITH_", "LANGCHAIN_")


def attributes_of(metadata: dict[str, Any], **fields: Any) -> Attributes | None:
    """The user's `metadata`, and the format's own `fields` where the user gives no such key."""
    attributes = {
        key: value
        for key, value in flatten(metadata).items()
        if not key.startswith(_ENVIRONMENT_PREFIXES)
    }
    for key, value in fields.items():
        if value is not None and value not in ("", []):
            attributes.setdefault(key, value)
    if conversation := first(attributes, *_CONVERSATION_KEYS):
        attributes.setdefault("conversation_id", as_text(conversation))
    return attributes or None
