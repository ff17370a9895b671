"""A tool's metadata as span attributes."""

from typing import Any

from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import as_amount, as_text, first, flatten

_CONVERSATION_KEYS = (
    "session_id",
    "thread_id",
    "session.id",
    "gen_ai.conversation.id",
    "mlflow.trace.session",
)
# The LangSmith SDK copies its environment variables into the metadata of every run.
_ENVIRONMENT_PREFIXES = ("LANGSMITH_", "LANGCHAIN_")


def add_attributes(span: Span, metadata: dict[str, Any], **fields: Any) -> None:
    """As `attributes_of`, beside the marks that reading the span has left on it."""
    span.attributes = attributes_of({**metadata, **(span.attributes or {})}, **fields)


def stated_totals(**totals: Any) -> Attributes:
    """What a tool says that the whole trace spent, for the build to check its own sums against."""
    return {f"stated.{name}": total for name, total in totals.items() if as_amount(total)}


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
