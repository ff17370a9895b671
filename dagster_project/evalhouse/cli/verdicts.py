"""The options, formats and exit codes that `gate` and `check` share."""

from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evalhouse.core.errors import EvalhouseError
from evalhouse.present.terminal.output import Format, print_records, say, text_width

if TYPE_CHECKING:
    from evalhouse.analyse.gates.scorecard import Scorecard

EXIT_CODES = {"pass": 0, "block": 1, "review": 3}


def _file_option(name: str, what: str) -> Any:
    return typer.Option(f"--{name}", metavar="FILE", help=f"Also write {what} to this file.")


JsonFileOption = Annotated[Path | None, _file_option("json", "the rows as JSON")]
JunitFileOption = Annotated[Path | None, _file_option("junit", "JUnit XML")]
MarkdownFileOption = Annotated[Path | None, _file_option("markdown", "Markdown")]
VerdictFormatOption = Annotated[
    Literal["table", "json", "csv", "markdown", "junit"],
    typer.Option("--format", "-f", case_sensitive=False, help="What to print."),
]


def print_scorecard(card: "Scorecard", format_: str) -> None:
    from evalhouse.analyse.gates.tables import scorecard_rows
    from evalhouse.present.terminal import scorecard as rendering

    match format_:
        case "table":
            say(rendering.as_text(card, width=text_width()))
        case "markdown":
            print(rendering.as_markdown(card), end="")
        case "junit":
            print(rendering.as_junit(card), end="")
        case _:
            extra = {"decision_id": card.decision.decision_id}
            print_records([row | extra for row in scorecard_rows(card)], Format(format_))


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Send what is printed to a file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8") as stream, redirect_stdout(stream):
            yield
    except OSError as error:
        raise EvalhouseError(f"Cannot write {path}: {error.strerror}.") from None
