"""A run as a reviewer may see it: what was said and done, in order, and no verdict on it."""

from dataclasses import dataclass, replace

from msgspec import structs

from evalhouse.core.runs import InspectedRun, load_runs
from evalhouse.core.runs.steps import Step, earlier_steps, story
from evalhouse.core.runs.values import Label
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS
from evalhouse.core.text import printable
from evalhouse.present.review.blinding import Blindfold

MAX_TEXT_LENGTH = 100_000


@dataclass(frozen=True)
class Entry:
    """A step as the page and the sheet list it.

    Attributes:
        span_id: Not for showing, since it may name the version. None outside the run's spans.
        texts: By caption. A message's caption is empty.
    """

    span_id: str | None
    kind: str
    texts: dict[str, str]
    name: str = ""
    status: str = ""

    @property
    def has_failed(self) -> bool:
        """Whether the trace itself says that the step went wrong or was stopped."""
        is_well = self.status in ("", "ok", "allow") or self.status.endswith("granted")
        return "error" in self.texts or not is_well


@dataclass(frozen=True)
class BlindRun:
    """A run with its version hidden. `earlier` is the conversation before it."""

    earlier: list[Entry]
    steps: list[Entry]
    ideal: str | None
    is_whole: bool

    def steps_of(self, span_id: str | None) -> dict[int, Entry]:
        """By number, the steps that a label points at. One span can record several."""
        return {
            n: each for n, each in enumerate(self.steps, 1) if span_id and each.span_id == span_id
        }


def load_blind_runs(
    db: Connection, run_ids: list[str], blindfold: Blindfold
) -> dict[str, BlindRun]:
    """Load the runs for a reviewer, without reading any grade, label or judgment of them."""
    return {
        run_id: BlindRun(
            earlier=[_blind(entry, blindfold) for entry in _earlier(run)],
            steps=[_blind(entry, blindfold) for entry in _entries(run)],
            ideal=_ideal(db, run.task_id, blindfold),
            is_whole=run.trace_status == "ok",
        )
        for run_id, run in load_runs(db, run_ids, steps_only=True).items()
    }


def blind_labels(labels: list[Label], blindfold: Blindfold) -> list[Label]:
    """Others' labels as an adjudicator may see them."""
    return [structs.replace(each, note=_shown(each.note or "", blindfold)) for each in labels]


def _entries(run: InspectedRun) -> list[Entry]:
    entries = [entry for step in story(run) if (entry := _entry(step, run))]
    if prompt := next((entry for entry in entries if entry.kind == "system"), None):
        entries.sort(key=lambda entry: entry is not prompt)  # it held from the start
    if not run.has_steps:
        gap = Entry(None, "missing_steps", {"": f"They are {UNPUBLISHED_STEPS}."})
        entries.insert(1 if run.input else 0, gap)
    return entries


def _entry(step: Step, run: InspectedRun) -> Entry | None:
    """What a reviewer reads of a step. None for a wrapper that only repeats other steps."""
    if step.text:
        return Entry(step.span_id, step.kind, {"": step.text})
    texts = {"input": step.input, "output": step.output}
    if step.is_wrapper:
        is_repeat = run.messages and step.kind != "other"
        known = (run.input, run.final_output, *(message.content for message in run.messages))
        texts = {key: text for key, text in texts.items() if not is_repeat and text not in known}
    texts |= {"documents": step.documents, "error": step.error}
    if step.output == step.error:
        texts.pop("output", None)
    shown = {caption: text for caption, text in texts.items() if text}
    if step.is_wrapper and not shown and not step.flag:
        return None
    name = "" if step.kind in ("agent", "model") else step.name or ""
    status = step.flag or ("ok" if step.kind == "tool" else "")
    return Entry(step.span_id, step.kind, shown, name, status)


def _earlier(run: InspectedRun) -> list[Entry]:
    return [Entry(None, step.kind, {"": step.text or ""}) for step in earlier_steps(run)]


def _ideal(db: Connection, task_id: str | None, blindfold: Blindfold) -> str | None:
    query = "select ideal from tasks where task_id = ? and ideal is not null"
    found = db.execute(query, [task_id]).fetchall() if task_id else None
    return _shown(found[0][0], blindfold) if found else None


def _blind(entry: Entry, blindfold: Blindfold) -> Entry:
    texts = {caption: _shown(text, blindfold) for caption, text in entry.texts.items()}
    return replace(entry, name=_shown(entry.name, blindfold), texts=texts)


def _shown(text: str, blindfold: Blindfold) -> str:
    return cut(printable(blindfold.text(text.replace("\r\n", "\n"))), MAX_TEXT_LENGTH)


def cut(text: str, length: int) -> str:
    """Leave out a long text's middle, since its conclusion matters as much as its opening."""
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"
