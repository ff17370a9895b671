"""The `evalhouse` command."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path
from typing import Annotated

import typer

from evalhouse import __version__
from evalhouse.cli import (
    build,
    check,
    compare,
    dbt,
    decisions,
    demo,
    diff,
    erase,
    explore,
    export,
    failures,
    gate,
    incidents,
    init,
    judge,
    promote,
    report,
    review,
    run,
    runs,
    show,
    sql,
    ui,
)
from evalhouse.core.errors import BuildError
from evalhouse.core.failures import explained, is_interrupt, notes_on
from evalhouse.present.terminal.output import warn

app = typer.Typer(
    help="Is the new version of your agent better or worse, where, and how sure can you be?",
    epilog="Example: evalhouse demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: tuple[Callable[..., None], ...] = (
    demo.demo,
    init.init,
    check.check,
    build.build,
    run.run,
    compare.compare,
    gate.gate,
    decisions.resolve,
    decisions.replay,
    report.report,
    explore.open_,
    diff.diff,
    incidents.incidents,
    runs.runs,
    failures.failures,
    show.show,
    review.review,
    review.agreement,
    promote.promote,
    judge.judge,
    sql.sql,
    export.export,
    erase.erase,
    ui.ui,
)
for command in _COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)
app.command(context_settings=dbt.SETTINGS)(dbt.dbt)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"evalhouse {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    workspace: Annotated[
        Path | None, typer.Option("--workspace", "-w", metavar="DIR", help="The workspace folder.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    if workspace and context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"folder": workspace}}


def main(arguments: list[str] | None = None) -> None:
    os.environ.update(DO_NOT_TRACK="1", DAGSTER_DISABLE_TELEMETRY="1")
    with _stopping_on_signals() as received:
        try:
            try:
                app(arguments, prog_name="evalhouse")
            finally:
                sys.stdout.flush()
        except BaseException as error:
            sys.exit(_report(error, is_terminated=signal.SIGTERM in (received.read() or b"")))


class _Stopped(KeyboardInterrupt):
    """Python would end by SIGINT after a plain one that was raised in `exec`, even if caught."""


def _stop(*_: object) -> None:
    raise _Stopped


@contextmanager
def _stopping_on_signals() -> Iterator[FileIO]:
    """Make SIGTERM stop a command as Ctrl-C does. Yields a pipe that gets each signal's number.

    Dagster swaps the handlers while it runs, so only the pipe tells the two apart. It then gives
    SIGTERM the handler of SIGINT, which must therefore not be ignored, as it is in the background.
    """
    if threading.current_thread() is not threading.main_thread():
        yield FileIO(os.devnull)
        return
    reading, writing = os.pipe()
    with FileIO(reading) as received, FileIO(writing, "w"), ExitStack() as restoring:
        for end in (reading, writing):
            os.set_blocking(end, False)
        restoring.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writing))
        for each in (signal.SIGINT, signal.SIGTERM):
            restoring.callback(signal.signal, each, signal.signal(each, _stop))
        yield received


def _report(error: BaseException, *, is_terminated: bool) -> int | str | None:
    """Say what stopped the command, and choose an exit code that is no verdict of `gate`."""
    cause = error.__context__ if isinstance(error, SystemExit) else error
    if isinstance(cause, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return 128 + signal.SIGPIPE
    if is_terminated:
        warn(" ".join(["Stopped by SIGTERM.", *notes_on(error)]))
        return 128 + signal.SIGTERM
    if is_interrupt(error):
        warn("Interrupted.")
        return 128 + signal.SIGINT
    if isinstance(error, SystemExit):
        return error.code
    if failure := explained(error):
        warn("\n".join([f"Error: {failure}", *getattr(failure, "__notes__", ())]))
        return failure.exit_code
    warn("".join(traceback.format_exception(error)).rstrip())
    return BuildError.exit_code
