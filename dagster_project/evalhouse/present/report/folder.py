"""The reports in a workspace's reports/ folder."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.files import write_atomically
from evalhouse.present.report.page import SIGNATURE

_HEAD_BYTES = 300
# How `evalhouse gate` writes JUnit XML, Markdown, JSON and CSV, and what it prints.
_GATE_FILE = re.compile(
    rb'<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite [^>]*>\s*<testcase classname="evalhouse\.gate"'
    rb"|(?:## )?(?:PASS|BLOCK|REVIEW): .* (?:against|with no baseline)(?s:.*)"
    rb"(?:Decision|evalhouse resolve|resolved review) [0-9a-f]{10}"
    rb'|(?:\[\s*\{"baseline"|baseline,candidate,).*release_verdict.*decision_id'
)
_GATE_FILE_BYTES = 1 << 20


def report_path(scorecard: Path, *versions: str) -> Path:
    """The path `scorecard`, with any versions added to its name. A hash keeps odd names apart."""
    words = [re.sub(r"[^A-Za-z0-9._-]+", "_", version)[:60] for version in versions]
    if words != list(versions):
        words.append(hashlib.sha256(repr(versions).encode()).hexdigest()[:8])
    return scorecard.with_stem("-".join([scorecard.stem, *words]))


def write_report(path: Path, page: str) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise EvalhouseError(f"The report is HTML, so give {path} a name that ends in .html.")
    try:
        write_atomically(path, page.encode())
    except OSError as error:
        raise EvalhouseError(f"Cannot write {path}: {error.strerror}.") from None


def remove_reports(folder: Path) -> int:
    """Delete the reports, which quote traces that may since have been erased. Other files stay."""
    reports = [path for path in folder.rglob("*") if _is_report(path)]
    for path in reports:
        path.unlink(missing_ok=True)
    return len(reports)


def remove_gate_files(folder: Path) -> None:
    """Delete the verdicts that `gate` was asked to write here, which quote failing runs."""
    for path in other_files(folder):
        with suppress(OSError):  # somebody else's file, which `erase` then names
            with path.open("rb") as stream:
                head = stream.read(_GATE_FILE_BYTES)
            if _GATE_FILE.match(head):
                path.unlink()


def other_files(folder: Path) -> list[Path]:
    """The files that are no reports."""
    paths = sorted(folder.rglob("*"))
    return [path for path in paths if path.is_file() and not _is_report(path)]


def _is_report(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return SIGNATURE.encode() in stream.read(_HEAD_BYTES)
    except OSError:  # a folder, or somebody else's file
        return False
