"""Tool results that report their own failure.

An MCP tool fails by returning a result with `isError`. Nothing is raised, so the span around the
call looks like a success.
"""

import re

from evalhouse.core.records import Span
from evalhouse.core.values import as_object, structured

# How Python prints MCP's `CallToolResult`, or a dict of it. The flag is among its last fields.
_PRINTED_START = re.compile(r"CallToolResult\(|_?meta=|content=\[|\{'")
_PRINTED_FLAG = re.compile(r"""(?:isError'?|is_error)(?:=|: )True(?:,? \w+=['\w]+)*[)}]?\s*\Z""")


def reports_failure(result: str | None) -> bool:
    """Whether the text is an MCP result, bare or under `result`, whose `isError` is true."""
    if not result or ("isError" not in result and "is_error" not in result):
        return False
    fields = as_object(structured(result))
    if not fields:
        return bool(_PRINTED_START.match(result) and _PRINTED_FLAG.search(result[-200:]))
    return any(
        each.get("isError") is True or (each.get("is_error") is True and "content" in each)
        for each in (fields, as_object(fields.get("result")))
    )


def fail_by_result(span: Span) -> None:
    """Mark a tool's span as failed if its result says so."""
    if span.status == "ok" and reports_failure(span.output):
        span.status, span.error = "error", span.output
