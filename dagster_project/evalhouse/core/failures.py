"""Tells a fault of the machine from a bug, whichever library met it."""

from collections.abc import Iterator

from evalhouse.core.errors import BuildError, EvalhouseError

# dbt and Dagster pass some errors on as text alone, so text is what all of them have in common.
_ADVICE = {
    ("No space left", "Disk quota exceeded", "File too large", "disk is full", "disk I/O error"): (
        "The disk is full, or refuses to take more. Free some space, and try again."
    ),
    ("Read-only file system", "Permission denied", "readonly database"): (
        "A file or folder is read-only, or another user's. Check its permissions, and try again."
    ),
    ("Out of Memory", "MemoryError", "bad_alloc", "Cannot allocate memory"): (
        "Memory ran out. Free some, or give the database more, as in EVALHOUSE_MEMORY=4GB."
    ),
    ("WorkerLostError",): (
        "A worker process was killed, most often for lack of memory. Free some, and try again."
    ),
    ("warehouse.steps/",): (
        "A file of warehouse.steps/ is missing or damaged. Copy that folder along with "
        "warehouse.duckdb, or run `evalhouse build --full-refresh`."
    ),
    ("Corrupt database file",): (
        "A database file is damaged. Run `evalhouse build --full-refresh`. If that fails too, "
        "restore .evalhouse/ from a backup."
    ),
}
_DAGSTERS_INTERRUPT = "DagsterExecutionInterruptedError"


def is_interrupt(error: BaseException) -> bool:
    return any(
        isinstance(each, KeyboardInterrupt) or type(each).__name__ == _DAGSTERS_INTERRUPT
        for each in _chain(error)
    )


def notes_on(error: BaseException) -> list[str]:
    """What was noted on the error, or on one that it replaced."""
    return [note for each in _chain(error) for note in getattr(each, "__notes__", ())]


def explained(error: BaseException) -> EvalhouseError | None:
    """The error as one that a user can act on. None if it is a bug."""
    if isinstance(error, EvalhouseError):
        return error
    for each in _chain(error):
        if isinstance(each, EvalhouseError):
            return each
        for line in f"{type(each).__name__}: {each}".splitlines():
            for signs, advice in _ADVICE.items():
                if any(sign in line for sign in signs):
                    return BuildError(f"{advice}\n  {line.strip()[:300]}")
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
