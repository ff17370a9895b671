"""A call to the judge and its outcome, as values."""

from dataclasses import dataclass, field
from functools import cached_property

from evalhouse.enrich.judges.questions import Question, digest
from evalhouse.enrich.judges.verdicts import Verdict


@dataclass(frozen=True)
class Call:
    question: Question
    messages: list[dict[str, str]]

    @cached_property
    def key(self) -> str:
        """What a reply is cached on."""
        return digest([self.question.version, self.messages])

    @cached_property
    def size(self) -> int:
        """The call's size in bytes, with the reply's schema, which is billed as input too."""
        texts = [str(self.question.schema), *(each["content"] for each in self.messages)]
        return sum(len(text.encode()) for text in texts)


@dataclass(frozen=True)
class Reply:
    """What came back from one call. `error` is None only if every criterion has a verdict."""

    verdicts: list[Verdict] = field(default_factory=list)
    error: str | None = None
    is_outage: bool = False
    """The endpoint failed, which says nothing about the call."""
    is_fatal: bool = False
    """No other call would fare better tonight."""
    is_billable: bool = True
    input_tokens: int | None = None
    output_tokens: int | None = None
