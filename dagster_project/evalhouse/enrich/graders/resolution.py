"""Works out which graders a run gets, and with which settings."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evalhouse.core.config import Config
from evalhouse.core.config.grading import Contract
from evalhouse.core.errors import BadRecordError, EvalhouseError
from evalhouse.core.values import as_text
from evalhouse.enrich.graders.arguments import redacted_arguments
from evalhouse.enrich.graders.catalog import BUILT_IN
from evalhouse.enrich.graders.findings import shortened
from evalhouse.enrich.graders.rules import OwnGrader, graders_for, load_graders
from evalhouse.ingest.redaction.patterns import redacted_pattern
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.readers.contracts import Terms, expected_calls, task_terms, terms_of

_DEFAULTS: Terms = {
    **dict.fromkeys(("trace_shape", "secrets"), True),
    **dict.fromkeys(("repeated_calls", "alternation", "unchanged_retry"), True),
    "tool_match": "unordered",
    "idempotency_argument": "idempotency_key",
}
# Other keys that shape a grader's verdict, and so its version.
_ALSO_READS = {
    "expected_tools": ("tool_match",),
    "forbidden_effect": ("allowed_tools", "forbidden_tools"),
    "idempotency_keys": ("idempotency_argument",),
    "duplicate_effects": ("idempotency_argument",),
}
_MATCHES = {
    "unordered": "the calls {} in any order",
    "strict": "the calls {} in that order",
    "subset": "no calls beyond {}",
    "superset": "at least the calls {}",
}
# The settings that are compared with a trace's text.
_REDACTIONS: dict[str, Callable[[Any, Redactor], Any]] = {
    **dict.fromkeys(
        ("exact", "json_schema", "argument_schemas", "required_evidence"),
        lambda setting, redactor: redactor.value(setting),
    ),
    "similarity": lambda setting, redactor: setting | {"to": redactor.text(setting["to"])},
    "expected_tools": lambda calls, redactor: [
        call._replace(arguments=call.arguments and redactor.text(call.arguments)) for call in calls
    ],
    "regex": lambda pattern, redactor: redacted_pattern(pattern, redactor.text),
    "arguments": redacted_arguments,
}


class TaskTerms(NamedTuple):
    """What a task says of its grading, as stored."""

    ideal: str | None = None
    expected_tools: str | None = None
    contract: str | None = None


@dataclass(frozen=True, eq=False)
class Resolved:
    """Every setting in force for some runs, redacted as their traces are."""

    terms: Terms
    graders: list[dict[str, Any]]

    @property
    def grades_the_task(self) -> bool:
        return any(grader["dimension"] == "task" for grader in self.graders)


class Resolver:
    """Lays a task's contract over the scoped ones, and those over the workspace's."""

    def __init__(self, config: Config, root: Path, redactor: Redactor) -> None:
        self._config, self._redactor = config, redactor
        self._default = _DEFAULTS | _configured(self._config.contract)
        self._scoped = [(scope, _configured(scope)) for scope in self._config.contracts]
        self._scope_cohorts = [
            [_stored_cohorts(*pair, redactor) for pair in scope.cohort.items()]
            for scope in self._config.contracts
        ]
        self._resolved: dict[Any, Resolved] = {}
        self._redactions: dict[tuple[str, bytes], Any] = {}
        self.own = load_graders(config, root)
        self._own_rows = {name: self._own_row(grader, root) for name, grader in self.own.items()}

    @property
    def scoped_cohorts(self) -> list[list[str]]:
        """Each cohort and value that some scope names, as runs may have it."""
        return [pair for scope in self._scope_cohorts for pairs in scope for pair in pairs]

    @property
    def config_grades_tasks(self) -> bool:
        """Whether evalhouse.yml gives any run a task grader."""
        stated = [self._default, *(terms for _, terms in self._scoped)]
        names = {name for terms in stated for name in _in_force(terms, "") if name in BUILT_IN}
        dimensions = {BUILT_IN[name].dimension for name in names}
        return "task" in dimensions | {grader.config.dimension for grader in self.own.values()}

    def resolve(
        self, task_id: str | None, task: TaskTerms, cohorts: Sequence[list[str]] = ()
    ) -> Resolved:
        """Work out the settings for a run. Runs that are graded alike get the very same object."""
        scopes = tuple(
            number
            for number, (scope, _) in enumerate(self._scoped)
            if (task_id or "").startswith(scope.prefix or "")
            and all(any(p in cohorts for p in pairs) for pairs in self._scope_cohorts[number])
        )
        key = (task, scopes, graders_for(self._config, task_id))
        if key not in self._resolved:
            self._resolved[key] = self._resolve(*key)
        return self._resolved[key]

    def _resolve(self, task: TaskTerms, scopes: tuple[int, ...], own: tuple[str, ...]) -> Resolved:
        stated = dict(self._default)
        for number in scopes:
            stated |= self._scoped[number][1]
        try:
            if task.expected_tools is not None:
                stated["expected_tools"] = expected_calls(task.expected_tools)
            stated |= task_terms(task.contract)
        except BadRecordError as error:  # redaction can spoil a contract that was sound
            stated["contract"] = str(error)
        terms = self._redacted(_in_force(stated, (task.ideal or "").strip()))
        graders = [built_in_row(name, terms) for name in BUILT_IN if name in terms]
        graders += [self._own_rows[name] for name in own]
        return Resolved(terms, graders)

    def _redacted(self, terms: Terms) -> Terms:
        """Redact the settings. Most are shared by many tasks, so each is done once."""
        redacted = dict(terms)
        for key in terms.keys() & _REDACTIONS.keys():
            setting = (key, _encode(terms[key]))
            if setting not in self._redactions:
                self._redactions[setting] = _REDACTIONS[key](terms[key], self._redactor)
            redacted[key] = self._redactions[setting]
        return redacted

    def _own_row(self, grader: OwnGrader, root: Path) -> dict[str, Any]:
        config = grader.config
        source = grader.modules(root)
        pass_at = self._pass_at(grader) if grader.criterion else None
        how = msgspec.structs.asdict(config)
        del how["production"]  # it says which runs are graded, and changes no grade
        return {
            "grader": grader.name,
            "dimension": config.dimension,
            "version": _version(_encode([how, grader.saved, source, pass_at])),
            "is_plain": False,
            "expects": None if pass_at is None else f"Expected a score of at least {pass_at:g}.",
            "criterion": grader.criterion,
            "pass_at": pass_at,
        }

    def _pass_at(self, grader: OwnGrader) -> float:
        if grader.config.judge and grader.config.pass_at is None:
            return self._config.rubric[grader.config.judge].scale[1]
        return grader.threshold


def _stored_cohorts(name: str, value: str, redactor: Redactor) -> list[list[str]]:
    """A cohort with its value as it is written, as it is redacted, and as either expires."""
    values = {value, redactor.text(value), *redactor.value({f"cohorts.{name}": value}).values()}
    return [[name, each] for value in values for each in (value, redactor.expired(value))]


def _configured(contract: Contract) -> Terms:
    try:
        return terms_of(contract)
    except BadRecordError as error:
        raise EvalhouseError(f"evalhouse.yml: {error}") from None


def _in_force(stated: Terms, ideal: str) -> Terms:
    """Adds the graders that others imply, and leaves out those that are off."""
    terms = {key: value for key, value in stated.items() if value is not None}
    for key, field in (("numeric", "value"), ("similarity", "to")):
        if key in terms and terms[key][field] is None:  # it is how the ideal is to be compared
            terms[key] = terms[key] | {field: ideal} if ideal else False
            terms.setdefault("ideal", False)
    terms["ideal"] = ideal if ideal and terms.get("ideal", True) else False
    limits_tools = "allowed_tools" in terms or bool(terms.get("forbidden_tools"))
    terms["forbidden_effect"] = limits_tools and terms.get("forbidden_effect", True)
    if "max_repeats" in terms:
        terms["repeated_calls"] = False
    return {
        key: value
        for key, value in terms.items()
        if value is not False
        and (value not in ([], "") or key in ("allowed_tools", "expected_tools"))
    }


def built_in_row(name: str, terms: Terms) -> dict[str, Any]:
    settings = [terms[name], *(terms.get(key) for key in _ALSO_READS.get(name, ()))]
    return _described(name, _encode(settings))


@lru_cache(maxsize=4096)
def _described(name: str, settings: bytes) -> dict[str, Any]:
    grader, (setting, *others) = BUILT_IN[name], msgspec.json.decode(settings)
    shown = as_text(setting) or ""
    if name == "expected_tools":
        calls = ", ".join(f"{tool}{arguments or ''}" for tool, arguments in setting)
        shown = _MATCHES[others[0] or "unordered"].format(f"[{shortened(calls)}]")
    else:
        shown = f"'{shortened(shown)}'" if isinstance(setting, str) else shortened(shown)
    return {
        "grader": name,
        "dimension": grader.dimension,
        "version": _version(name.encode() + settings),
        "is_plain": grader.is_plain,
        "expects": f"Expected {grader.expects.format(shown)}.",
    }


_encode = msgspec.json.Encoder(order="sorted").encode


def _version(settings: bytes) -> str:
    return hashlib.sha256(settings).hexdigest()[:12]
