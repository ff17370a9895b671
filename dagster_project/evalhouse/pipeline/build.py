"""Runs the Dagster job once, here and now."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.failures import explained
from evalhouse.core.parallel import collect_garbage_rarely, without_garbage_collection
from evalhouse.core.storage.connections import open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.inputs import listed_once
from evalhouse.pipeline.recovery import is_in_step, publication, refuse_newer_format
from evalhouse.pipeline.state import staleness


@dataclass(frozen=True)
class Build:
    """`new_records` is by raw table, and also counts the `files` that were read.

    New is what the former warehouse lacked, even if a build that failed had loaded it.
    """

    new_records: dict[str, int]


def build(workspace: Workspace, *, full_refresh: bool = False, force: bool = False) -> Build | None:
    """Bring the warehouse up to date. None if it already was, which is found out quickly.

    Args:
        force: Run the job even so.
    """
    if any(character in str(workspace.root) for character in "#?"):
        raise EvalhouseError(
            f"dbt cannot open a database under {workspace.root}, because of the # or ? in that "
            "path. Rename the folder."
        )
    refuse_newer_format(workspace)
    with _saying_what_is_left(workspace), workspace.locked(), listed_once(workspace):
        # Some steps follow publishing, so a current warehouse does not show that the job ended.
        unfinished = workspace.private / "unfinished"
        is_due = full_refresh or force or unfinished.exists()
        if not is_due and is_in_step(workspace) and not staleness(workspace):
            return None
        published_up_to = publication(workspace).last_file_id
        unfinished.touch()
        from evalhouse.ingest.counts import records_after
        from evalhouse.pipeline.incoming import reading_ahead

        with reading_ahead(workspace):  # Dagster and dbt take seconds to start, on one core
            _run_job(workspace, full_refresh)
        unfinished.unlink()
        with open_raw(workspace, read_only=True) as db:
            return Build(records_after(db, published_up_to))


def _run_job(workspace: Workspace, full_refresh: bool) -> None:
    _import_frameworks()
    from evalhouse.definitions import JOB_NAME, definitions_for
    from evalhouse.definitions.instance import open_instance

    job = definitions_for(workspace).resolve_job_def(JOB_NAME)
    run_config = {
        "ops": {"settings": {"config": {"full_refresh": full_refresh}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    with open_instance(workspace) as instance:
        job.execute_in_process(run_config, instance=instance)


@cache
def _import_frameworks() -> None:
    """Their objects live as long as the process, so the collector is kept away from them.

    It would go through them several times in a build, and again at the exit.
    """
    collect_garbage_rarely()
    with without_garbage_collection():
        import_module("evalhouse.definitions")
        gc.freeze()
    atexit.register(gc.freeze)


@contextmanager
def _saying_what_is_left(workspace: Workspace) -> Iterator[None]:
    before = _published_file(workspace)
    try:
        yield
    except BaseException as error:
        name, after = workspace.published.name, _published_file(workspace)
        left = "Nothing was published." if after is None else f"The published {name} is untouched."
        failure = explained(error) or error
        failure.add_note(left if after == before else f"The new {name} was published whole.")
        if failure is error:
            raise
        raise failure from error


def _published_file(workspace: Workspace) -> int | None:
    return workspace.published.stat().st_ino if workspace.published.exists() else None
