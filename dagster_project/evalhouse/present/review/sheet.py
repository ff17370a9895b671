"""A worklist as CSV to fill in. The filled file is an ordinary table of labels."""

import csv
import io
import re
from collections.abc import Iterator

from evalhouse.core.runs.values import Label
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import number_text, printable, spreadsheet_text
from evalhouse.present.review.blind_run import BlindRun, Entry, blind_labels, cut, load_blind_runs
from evalhouse.present.review.blinding import Blindfold
from evalhouse.present.review.worklist import Work, Worklist
from evalhouse.readers.tables.aliases import alias_of
from evalhouse.readers.tables.cells import NOT_ENOUGH_EVIDENCE

_CELL_LENGTH = 30_000  # Excel holds 32,767 characters
_PLAIN_ID = re.compile(r"[A-Za-z0-9][\w.:/-]*", re.ASCII)
# An id with no letters but these may be read as a number, a date, a time or a truth value.
_VALUE_WORDS = re.compile(
    r"[etz]|[ap]m?|true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*", re.I
)


def review_sheet(
    db: Connection, worklist: Worklist, reviewer: str, *, adjudicating: bool
) -> tuple[bytes, int]:
    """Make the CSV, and count its runs. Its byte order mark tells Excel that it is UTF-8."""
    work = worklist.work(adjudicating=adjudicating)
    rows = _rows(db, work, reviewer, worklist if adjudicating else None)
    columns = ["run_id", "criterion", "question", "scale", "input", "steps", "answer", "ideal"]
    columns += ["score", "reviewer", "severity", "note", "span_id", "criterion_version"]
    if adjudicating:
        columns += ["scores_so_far", "adjudicated"]
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column, "")) for column in columns] for row in rows)
    return stream.getvalue().encode("utf-8-sig"), len(work)


def sheet_id(id_: str, blindfold: Blindfold) -> str:
    """The id itself, unless it names a version or would not survive a spreadsheet."""
    is_text = not all(map(_VALUE_WORDS.fullmatch, re.findall("[A-Za-z]+", id_)))
    is_kept = is_text and _PLAIN_ID.fullmatch(id_) and blindfold.text(id_, is_prose=False) == id_
    return id_ if is_kept and not id_.startswith("hidden-") else alias_of(id_)


def _rows(
    db: Connection, work: Work, reviewer: str, disputes: Worklist | None
) -> Iterator[dict[str, str]]:
    blindfold = Blindfold.over(db)
    runs = load_blind_runs(db, list(work), blindfold)
    for run_id, criteria in work.items():
        run = _context(runs[run_id], blindfold)
        labels = blind_labels(disputes.labels_of(run_id), blindfold) if disputes else []
        for name, criterion in criteria.items():
            scores = (_score_line(each, runs[run_id]) for each in labels if each.criterion == name)
            yield run | {
                "run_id": sheet_id(run_id, blindfold),
                "criterion": name,
                "question": criterion.question,
                "scale": f"Write {criterion.scale_in_words}, or: {NOT_ENOUGH_EVIDENCE}",
                "reviewer": reviewer,
                "criterion_version": f"version {criterion.version}",
                "scores_so_far": "\n".join(scores),
                "adjudicated": "yes",
            }


def _context(run: BlindRun, blindfold: Blindfold) -> dict[str, str]:
    def first(kind: str) -> str:
        return next((step.texts.get("", "") for step in run.steps if step.kind == kind), "")

    lines = [f"Earlier, {_line(step, blindfold)}" for step in run.earlier]
    lines += [f"{n}. {_line(step, blindfold)}" for n, step in enumerate(run.steps, 1)]
    return {
        "input": first("user"),
        "steps": "\n".join(lines),
        "answer": first("answer"),
        "ideal": run.ideal or "",
    }


def _line(step: Entry, blindfold: Blindfold) -> str:
    heading = " ".join(filter(None, (step.kind, step.name, step.status)))
    texts = " ".join(f"{caption} {text}".strip() for caption, text in step.texts.items())
    has_id = step.span_id and step.kind not in ("system", "user")
    span = f" (span_id {sheet_id(step.span_id or '', blindfold)})" if has_id else ""
    return f"{heading}{span}: {texts}".removesuffix(": ")


def _score_line(label: Label, run: BlindRun) -> str:
    score = number_text(label.score) or NOT_ENOUGH_EVIDENCE
    numbers = " or ".join(map(str, run.steps_of(label.span_id)))
    place = f" (step {numbers})" if numbers else ""
    return f"{label.reviewer}: {score}{place} {label.note}".strip()


def _cell(text: str) -> str:
    return spreadsheet_text(cut(printable(text), _CELL_LENGTH))
