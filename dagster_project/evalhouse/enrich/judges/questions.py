"""What a judge is asked: one kind of call, with its prompt, its version and its reply's shape."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from evalhouse.core.config.judge import Judge
from evalhouse.core.runs import InspectedRun
from evalhouse.core.values import Json
from evalhouse.enrich.judges.projection import PROJECTION_VERSION
from evalhouse.enrich.judges.verdicts import NoVerdictError, Verdict, reply_object
from evalhouse.grading import Task

Shown = Sequence[tuple[InspectedRun, Task]]
"""One run with its task, or two in the order of showing."""


class UnjudgeableError(Exception):
    """The run cannot be put to the judge. The message says why, and is stored."""


@dataclass(frozen=True)
class Call:
    """A question as it is put about some runs. `span_ids` are the spans behind its steps."""

    question: "Question"
    messages: list[dict[str, str]]
    span_ids: Sequence[str] = ()

    @cached_property
    def key(self) -> str:
        """What a reply is cached on."""
        return _digest([self.question.version, self.messages])

    @cached_property
    def size(self) -> int:
        """The call's size in bytes, with the reply's schema, which is billed as input too."""
        texts = [str(self.question.schema), *(each["content"] for each in self.messages)]
        return sum(len(text.encode()) for text in texts)


class Question(ABC):
    def __init__(self, judge: Judge, criteria: Sequence[str]) -> None:
        self.judge, self.criteria = judge, list(criteria)
        self.sampling: Json = {"temperature": judge.temperature}

    @property
    @abstractmethod
    def schema(self) -> Json:
        """The JSON Schema of a reply."""

    @property
    @abstractmethod
    def wording(self) -> object:
        """All of the prompt that does not come from the run."""

    @abstractmethod
    def prompt(self, shown: Shown) -> Call: ...

    @abstractmethod
    def verdict(self, criterion: str, reply: Json) -> Verdict: ...

    @cached_property
    def version(self) -> str:
        """The judge version: the model, and a hash of all that could change a verdict."""
        projection = PROJECTION_VERSION, self.judge.max_trace_chars
        parts = self.judge.model, self.sampling, self.criteria, self.wording, self.schema
        return f"{self.judge.model}-{_digest([*parts, projection])[:10]}"

    def read(self, content: str) -> tuple[list[Verdict], str | None]:
        """The verdicts that the reply holds, and why any is missing."""
        try:
            reply = reply_object(content)
        except NoVerdictError as error:
            return [], str(error)
        verdicts, errors = [], []
        for criterion in self.criteria:
            try:
                verdicts.append(self.verdict(criterion, reply))
            except NoVerdictError as error:
                errors.append(str(error))
        return verdicts, " ".join(dict.fromkeys(errors)) or None


def strict_object(properties: Mapping[str, Json]) -> Json:
    """The schema of an object with exactly these properties, as strict structured output needs."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
