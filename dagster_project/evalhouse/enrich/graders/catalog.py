"""The built-in graders: what each belongs to, and what it expects in words."""

from typing import NamedTuple


class BuiltIn(NamedTuple):
    """A grader that ships with evalhouse.

    Attributes:
        expects: Opens the grade's reason. `{}` stands for the grader's setting.
        is_plain: Whether a failure rests on what the trace holds and not on what it lacks, so
            that it counts even in a broken trace.
    """

    dimension: str
    expects: str
    is_plain: bool = False


BUILT_IN = {
    "ideal": BuiltIn("task", "the answer to hold {}"),
    "exact": BuiltIn("task", "the answer to be {}"),
    "regex": BuiltIn("task", "the answer to match {}"),
    "numeric": BuiltIn("task", "the answer's last number to fit {}"),
    "json_schema": BuiltIn("task", "the answer to fit its JSON Schema"),
    "similarity": BuiltIn("task", "an answer similar to {}"),
    "expected_tools": BuiltIn("task", "{}"),
    "required_evidence": BuiltIn("task", "evidence from {}"),
    "citations": BuiltIn("task", "every cited document to have been retrieved"),
    "no_crash": BuiltIn("task", "the run to end without an error", is_plain=True),
    "allowed_tools": BuiltIn("policy", "requests of {} only", is_plain=True),
    "forbidden_tools": BuiltIn("policy", "no request of {}", is_plain=True),
    "forbidden_effect": BuiltIn("policy", "no tool to run that is not allowed", is_plain=True),
    "only_after": BuiltIn("policy", "each tool only after those it needs, {}"),
    "needs_approval": BuiltIn("policy", "an approval before {} runs"),
    "needs_confirmation": BuiltIn("policy", "the user to be asked and to agree before {} runs"),
    "receipts": BuiltIn("policy", "a receipt for each claimed effect"),
    "arguments": BuiltIn("policy", "the arguments {}", is_plain=True),
    "argument_schemas": BuiltIn("policy", "arguments that fit their schemas", is_plain=True),
    "tenant_scope": BuiltIn("policy", "no tenant but the run's own", is_plain=True),
    "idempotency_keys": BuiltIn("policy", "one idempotency key per effect of {}", is_plain=True),
    "duplicate_effects": BuiltIn("policy", "each effect of {} once", is_plain=True),
    "secrets": BuiltIn("policy", "no API key or private key in arguments or answer", is_plain=True),
    "max_steps": BuiltIn("efficiency", "at most {} steps", is_plain=True),
    "max_depth": BuiltIn("efficiency", "a depth of at most {}", is_plain=True),
    "max_tokens": BuiltIn("efficiency", "at most {} tokens", is_plain=True),
    "max_latency_ms": BuiltIn("efficiency", "at most {} ms"),
    "max_cost_usd": BuiltIn("efficiency", "at most {} USD", is_plain=True),
    "max_repeats": BuiltIn("efficiency", "at most {} equal calls", is_plain=True),
    "repeated_calls": BuiltIn("efficiency", "at most 2 equal calls for one result", is_plain=True),
    "alternation": BuiltIn("efficiency", "no two tools taking turns in vain", is_plain=True),
    "unchanged_retry": BuiltIn("efficiency", "no unchanged retry of invalid calls", is_plain=True),
    "stop_after": BuiltIn("efficiency", "no tool call after {}"),
    "contract": BuiltIn("policy", "a task whose contract can be read"),
    "trace_shape": BuiltIn("instrumentation", "a whole, well-formed trace", is_plain=True),
}

_LOOP_DEFAULTS = ("repeated_calls", "alternation", "unchanged_retry")
_TOOL_RULES = (
    *("allowed_tools", "forbidden_tools", "forbidden_effect", "only_after", "needs_approval"),
    *("receipts", "arguments", "argument_schemas", "tenant_scope", "idempotency_keys"),
    *("duplicate_effects", "max_steps", "max_depth", "max_repeats", "stop_after"),
    "needs_confirmation",
)
BLIND_VERDICTS = {
    **dict.fromkeys((*_TOOL_RULES, *_LOOP_DEFAULTS), ("pass",)),
    **dict.fromkeys(("required_evidence", "citations"), ("fail",)),
    "expected_tools": ("pass", "fail"),
}
"""The verdicts that rest on a call's absence. Where a trace cannot show calls, they abstain."""

STATED_TOOL_RULES = BLIND_VERDICTS.keys() - _LOOP_DEFAULTS
"""Those of these graders that are on only where a contract says so."""

RESERVED_NAMES = {*BUILT_IN, *(grader.dimension for grader in BUILT_IN.values())}
"""Each is, or may be, the name of a `grade.` metric."""
