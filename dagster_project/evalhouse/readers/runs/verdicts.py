"""How a step went, from the words and flags that people write for it."""

from typing import Any

from evalhouse.core.errors import suggest
from evalhouse.core.records import GuardrailAction, Span, SpanStatus
from evalhouse.core.values import Json
from evalhouse.readers.tables.cells import shown

CHECKS = {"approval", "guardrail"}

_STATUS_WORDS: dict[SpanStatus, str] = {
    "ok": "ok success succeeded completed done executed valid pass passed approved granted allowed",
    "error": "error failed failure fail invalid timeout timed_out rate_limited",
    "blocked": "blocked denied rejected refused",
    "open": "open pending requested unanswered",
}
_ACTION_WORDS: dict[GuardrailAction, str] = {
    "allow": "allow allowed pass passed ok approve",
    "block": "block blocked deny denied reject rejected",
    "modify": "modify modified redact redacted rewrite",
    "flag": "flag flagged warn",
}
_STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_STATUSES |= {"approve": "ok", "allow": "ok", "deny": "blocked", "reject": "blocked"}
_ACTIONS = {word: action for action, words in _ACTION_WORDS.items() for word in words.split()}
_PASSED_FLAGS = ("ok", "success", "valid", "passed", "approved", "granted", "allowed", "executed")
_REFUSED_FLAGS = ("blocked", "denied", "triggered")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_VERDICT_WORD_KEYS = ("decision", "verdict", "status")
_VERDICT_KEYS = {"action", "is_error", *_VERDICT_WORD_KEYS, *_PASSED_FLAGS, *_REFUSED_FLAGS}


def word(value: Any) -> str:
    """One spelling for `Tool.Requested`, `tool requested` and `tool_requested`."""
    return str(value).lower().replace(" ", "_").replace(".", "_").replace("-", "_")


def take_status(span: Span, rest: Json) -> SpanStatus | None:
    """The verdict, given in a word or else in a flag. A guardrail's is also its action."""
    if span.output and (span.kind in CHECKS or span.kind == "argument_validated"):
        # The `result` of a check may be its verdict.
        if (result := word(span.output)) in _FLAGS:
            rest.setdefault("passed", _FLAGS[result])
        elif result in (_ACTIONS if span.kind == "guardrail" else _STATUSES):
            rest.setdefault("verdict", result)
    if not rest or _VERDICT_KEYS.isdisjoint(rest):
        return None
    is_guardrail = span.kind == "guardrail"
    stated = _take_verdict_word(span, rest)
    if stated is None:
        status = _flagged_status(span, rest)
        if is_guardrail and status:
            span.guardrail_action = "allow" if status == "ok" else "block"
        return status
    if is_guardrail and (action := _ACTIONS.get(word(stated))):
        span.guardrail_action = action
        return "blocked" if action == "block" else "ok"
    if (status := None if is_guardrail else _STATUSES.get(word(stated))) is None:
        known = _ACTION_WORDS if is_guardrail else _STATUS_WORDS
        span.defect = f"{shown(stated)} is not a known verdict. {suggest(stated[:40], known)}"
    elif status == "error" and span.error is None and word(stated) != "error":
        span.error = stated  # A grader tells a timeout from a refusal by the error's words.
    return status


def _take_verdict_word(span: Span, rest: Json) -> str | None:
    # Elsewhere an `action` is what the tool did, or what an approval is for.
    is_verdict = "action" in rest and (
        span.kind == "guardrail" or (span.kind == "approval" and word(rest["action"]) in _STATUSES)
    )
    for key in ("action", *_VERDICT_WORD_KEYS) if is_verdict else _VERDICT_WORD_KEYS:
        if isinstance(rest.get(key), str):
            return str(rest.pop(key))
    return None


def _flagged_status(span: Span, rest: Json) -> SpanStatus | None:
    flags = {key: _FLAGS.get(word(rest[key])) for key in _VERDICT_KEYS.intersection(rest)}
    if any(flags.get(key) for key in _REFUSED_FLAGS) or flags.get("executed") is False:
        return "blocked"
    if isinstance(http_status := rest.get("status"), int) and http_status >= 100:
        return "error" if http_status >= 400 else "ok"
    if flags.get("is_error"):
        return "error"
    if any(flags.get(key) is False for key in _PASSED_FLAGS):
        return "blocked" if span.kind in CHECKS else "error"
    # That a call was not refused does not say that it ran.
    said = flags.keys() - _REFUSED_FLAGS if span.kind == "tool" else flags.keys()
    return "ok" if any(flags[key] is not None for key in said) else None
