"""What `evalhouse check` ends with: the scorecard, what changed, and how the check ended."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalhouse.analyse.diffs.flips import failing_tasks
from evalhouse.analyse.gates.scorecard import Scorecard
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import markdown_text, wrapped
from evalhouse.present.changes import Changes, changes_of, failing_text
from evalhouse.present.terminal import changes as rendering
from evalhouse.present.terminal import scorecard


@dataclass(frozen=True)
class Closing:
    """`sentences` name the failing tasks, and then say how the check ended."""

    card: Scorecard
    changes: Changes | None
    sentences: list[str]

    def as_text(self, *, width: int) -> str:
        changed = rendering.as_text(self.changes, with_steps=True) if self.changes else []
        ending = "\n".join(line for each in self.sentences for line in wrapped(each, width))
        return "\n\n".join([scorecard.as_text(self.card, width=width), *changed, ending])

    def as_markdown(self) -> str:
        changed = rendering.as_markdown(self.changes) if self.changes else []
        blocks = [*changed, *map(markdown_text, self.sentences)]
        return "\n".join([scorecard.as_markdown(self.card), *(f"{each}\n" for each in blocks)])


def closing(db: Connection, card: Scorecard, ending: Sequence[str]) -> Closing:
    failing = failing_text(failing_tasks(db, card.candidate))
    changes = changes_of(db, card.baseline, card.candidate)
    return Closing(card, changes, [*filter(None, [failing]), *ending])
