"""What containers have in common: ids, events and the spellings of a failed status."""

from binascii import a2b_base64

from msgspec import Struct

from evalhouse.core.records import Attributes, Span

_ERROR_CODES = (2, "2", "ERROR", "Error", "error", "STATUS_CODE_ERROR")
_URL_SAFE = str.maketrans("-_", "+/")


class SpanContext(Struct):
    trace_id: str = ""
    span_id: str = ""


class SpanEvent(Struct):
    """An event of a span, with plain attributes, as the Python SDK writes it."""

    name: str = ""
    attributes: Attributes | None = None


def plain_id(text: str) -> str:
    """An id in lower-case hex, from hex, `0x` hex or base64. Any other id stays as it is."""
    if len(text) in (16, 32):
        return text.lower()
    if len(text) in (12, 24) and text.endswith("="):
        try:
            return a2b_base64(text.translate(_URL_SAFE), strict_mode=True).hex()
        except ValueError:
            return text
    return text.removeprefix("0x")


def mark_failure(span: Span, code: object, message: str | None) -> None:
    """Applies an OpenTelemetry status, in any of its spellings. Unset means success."""
    if code in _ERROR_CODES:
        span.status, span.error = "error", message or None
