"""One build: whether it is due, under the lock, and what a failure leaves behind."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from evalhouse.analyse.incidents.closing import has_day_to_test
from evalhouse.analyse.notices.checks import has_gone_stale
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.failures import explained
from evalhouse.core.storage.connections import delete_derived, open_published, open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.inputs import listed_once
from evalhouse.pipeline.notify.telling import tell_news, telling_of_failure
from evalhouse.pipeline.recovery import is_in_step, publication, refuse_newer_format
from evalhouse.pipeline.state import server_with_news, staleness


@dataclass(frozen=True)
class Build:
    """`new_records` is by raw table, and also counts the `files` that were read.

    New is what the former warehouse lacked, even if a build that failed had loaded it.
    """

    new_records: dict[str, int]


def build(
    workspace: Workspace,
    run_steps: Callable[[Workspace], None],
    *,
    full_refresh: bool = False,
    force: bool = False,
    tells_news: bool = True,
) -> Build | None:
    """Bring the warehouse up to date. None if it already was, which is found out quickly.

    Args:
        run_steps: Runs the steps of `pipeline.steps`, by itself or through Dagster.
        full_refresh: Derive everything again from the raw tables.
        force: Run the steps even if the warehouse is up to date.
        tells_news: Whether `notify` is told what the warehouse shows. It is told of any failure.
    """
    if any(character in str(workspace.root) for character in "#?"):
        raise EvalhouseError(
            f"dbt cannot open a database under {workspace.root}, because of the # or ? in that "
            "path. Rename the folder."
        )
    refuse_newer_format(workspace)
    with _saying_what_is_left(workspace), workspace.locked():
        with telling_of_failure(workspace), listed_once(workspace):
            done = _build_if_due(workspace, run_steps, full_refresh=full_refresh, force=force)
        if tells_news:
            tell_news(workspace)
        return done


def _build_if_due(
    workspace: Workspace, run_steps: Callable[[Workspace], None], *, full_refresh: bool, force: bool
) -> Build | None:
    # Some steps follow publishing, so a current warehouse does not show that the job ended.
    unfinished = workspace.private / "unfinished"
    is_due = full_refresh or force or unfinished.exists()
    if not is_due and is_in_step(workspace) and not _is_outdated(workspace):
        return None
    published_up_to = publication(workspace).last_file_id
    unfinished.touch()
    from evalhouse.ingest.counts import records_after
    from evalhouse.pipeline.incoming import reading_ahead

    with reading_ahead(workspace):  # Dagster and dbt take seconds to start, on one core
        if full_refresh:
            delete_derived(workspace)
        run_steps(workspace)
    unfinished.unlink()
    with open_raw(workspace, read_only=True) as db:
        return Build(records_after(db, published_up_to))


def _is_outdated(workspace: Workspace) -> bool:
    """Whether a build would change the warehouse, if only to say that the input is stale."""
    if staleness(workspace) or server_with_news(workspace):
        return True
    with open_published(workspace) as db:
        return has_gone_stale(db, workspace) or has_day_to_test(db, workspace.config.release)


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
