"""How runs are graded: `contract`, `contracts`, `graders`, `grading_rules`."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from evalhouse.core.config.section import Amount, Name, Section, Share
from evalhouse.core.errors import suggest

Dimension = Literal["task", "policy", "efficiency"]
Names = tuple[Name, ...]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Expected = str | list[Any] | dict[str, Any] | None
"""What an argument must be. A scalar is text, so that the id `007` stays as typed."""

_OPERATORS: dict[str, tuple[type, ...]] = {
    "equals": (object,),
    "one_of": (list,),
    "min": (int, float),
    "max": (int, float),
    "max_from": (str,),
}


class Numeric(Section):
    """Checks the number in an answer against `value`, or else the task's ideal."""

    value: float | None = None
    tolerance: Amount = 0
    relative: Amount = 0


class Similarity(Section):
    """Checks how alike an answer is to the text `to`, or else the task's ideal."""

    to: str | None = None
    min: Share = 0.8


class Prerequisite(Section):
    """`tool` may be requested only once every tool in `after` has succeeded."""

    tool: str
    after: str | Names


class Contract(Section):
    """What a run must do. Each key sets or tunes the grader of its name. None changes nothing."""

    ideal: bool | None = None
    exact: str | None = None
    regex: str | None = None
    numeric: Numeric | None = None
    json_schema: dict[str, Any] | None = None
    similarity: Similarity | None = None
    expected_tools: list[Any] | None = None
    tool_match: Literal["unordered", "strict", "subset", "superset"] | None = None
    required_evidence: Names | None = None
    citations: bool | str | None = None

    allowed_tools: Names | None = None
    forbidden_tools: Names | None = None
    forbidden_effect: bool | None = None
    only_after: tuple[Prerequisite, ...] | None = None
    needs_approval: Names | None = None
    needs_confirmation: Names | None = None
    receipts: bool | None = None
    arguments: dict[str, dict[str, Expected]] | None = None
    argument_schemas: dict[str, dict[str, Any]] | None = None
    tenant_scope: bool | Names | None = None
    idempotency_keys: Names | None = None
    idempotency_argument: str | None = None
    duplicate_effects: Names | None = None

    max_steps: Count | None = None
    max_depth: Count | None = None
    max_tokens: Count | None = None
    max_latency_ms: Amount | None = None
    max_cost_usd: Amount | None = None
    max_repeats: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    repeated_calls: bool | None = None
    alternation: bool | None = None
    unchanged_retry: bool | None = None
    stop_after: Names | None = None

    def __post_init__(self) -> None:
        for tool in (*(self.arguments or ()), *(self.argument_schemas or ())):
            if "*" in tool and tool != "*":
                raise ValueError(f"arguments are checked for one tool or for '*', not for '{tool}'")
        for tool, rules in (self.arguments or {}).items():
            for name, expected in rules.items():
                _check_rule(f"arguments.{tool}.{name}", as_rule(expected))


class ScopedContract(Contract):
    """A contract for the runs whose task id starts with `prefix`, and in every `cohort`."""

    prefix: str | None = None
    cohort: dict[str, str] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.prefix or self.cohort):
            raise ValueError("say which runs it is for, with `prefix` or `cohort`")


class Grader(Section):
    """A grader of the user's own.

    Attributes:
        python: A `module:function` that takes the run and its task.
        file: A grader saved from OpenAI, as JSON, relative to the workspace.
        judge: A criterion of the rubric.
        pass_at: The lowest score that passes, in place of the top of the criterion's scale or
            the file's `pass_threshold`.
        production: Also grade the runs that have no task, whatever `grading_rules` says.
    """

    python: str | None = None
    file: str | None = None
    judge: str | None = None
    pass_at: float | None = None
    dimension: Dimension = "task"
    production: bool = False

    def __post_init__(self) -> None:
        if sum(map(bool, (self.python, self.file, self.judge))) != 1:
            raise ValueError("a grader has exactly one of `python`, `file` and `judge`")


class GradingRules(Section):
    """Which of `graders` a task gets: those of its longest prefix, else the default.

    Without a `default`, it is every grader that no prefix names.
    """

    prefixes: dict[str, Names] = {}
    default: Names | None = None


def as_rule(expected: Expected) -> dict[str, Any]:
    """The expected value as a rule: itself if it has an operator among its keys, else `equals`."""
    is_rule = isinstance(expected, dict) and not _OPERATORS.keys().isdisjoint(expected)
    return expected if is_rule and isinstance(expected, dict) else {"equals": expected}


def _check_rule(where: str, rule: dict[str, Any]) -> None:
    for operator, operand in rule.items():
        if operator not in _OPERATORS:
            raise ValueError(f"unknown key '{where}.{operator}'. {suggest(operator, _OPERATORS)}")
        if not isinstance(operand, _OPERATORS[operator]):
            raise ValueError(f"'{where}.{operator}' must be a {_OPERATORS[operator][-1].__name__}")
    if "max_from" in rule and not re.fullmatch(r"[^.]+\..+", rule["max_from"]):
        raise ValueError(f"'{where}.max_from' names a tool and a field, like lookup_order.total")
    if "equals" in rule and "one_of" in rule:
        raise ValueError(f"'{where}' has both `equals` and `one_of`. Keep one")
