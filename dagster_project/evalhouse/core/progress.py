"""Shows on stderr how long work is going."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def tracking(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done.

    A terminal gets a bar that disappears afterwards. A log gets a line now and then.
    """
    if not sys.stderr.isatty():
        yield _line_printer(description, total)
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(description, total=total)
        yield lambda amount: progress.advance(task, amount)


def _line_printer(description: str, total: int | None) -> Callable[[int], None]:
    done, printed_at = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, printed_at
        done += amount
        if total and time.monotonic() - printed_at >= _SECONDS_BETWEEN_LINES:
            print(f"{description}: {done / total:.0%}", file=sys.stderr)
            printed_at = time.monotonic()

    return advance
