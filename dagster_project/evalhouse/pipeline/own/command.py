"""Runs any dbt command on a team's models, in a sandbox over the published warehouse."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import run_command
from evalhouse.pipeline.own import project, sandbox
from evalhouse.pipeline.own.files import dbt_paths, table_paths
from evalhouse.pipeline.own.tables import table_name

_OURS_TO_SET = ("--project-dir", "--profiles-dir", "--profile", "--target", "-t")


def run_dbt(workspace: Workspace, arguments: Sequence[str]) -> int:
    """Returns dbt's exit code. Whatever the command writes to the database is thrown away."""
    if given := [each for each in arguments if each.partition("=")[0] in _OURS_TO_SET]:
        raise EvalhouseError(f"`evalhouse dbt` runs on the workspace. Leave out {given[0]}.")
    folder = _folder(workspace)
    run = partial(run_command, folder / "project", folder / "sandbox", folder / "target", arguments)
    if list(arguments[:2]) == ["docs", "serve"]:  # it runs for long, and needs no database
        if not (folder / "target" / "catalog.json").exists():
            raise EvalhouseError("There are no docs yet. Run `evalhouse dbt docs generate`.")
        return run()
    with FileLock(workspace.private / "dbt-command.lock"), _prepared(workspace, folder):
        return run()


@contextmanager
def _prepared(workspace: Workspace, folder: Path) -> Iterator[None]:
    """Write the project, and keep a new sandbox open."""
    if not workspace.published.exists():
        raise EvalhouseError(f"{workspace.root} has no warehouse yet. Run `evalhouse build`.")
    contents, faults = project.read_files(workspace, dbt_paths(workspace))
    if faults:
        raise EvalhouseError("\n".join(f"{path}: {why}" for path, why in faults.items()))
    tables = sorted(set(map(table_name, table_paths(workspace))))
    published = project.published_tables(workspace)
    project.write_project(folder / "project", contents, published, tables, is_described=True)
    place, steps = folder / "sandbox", list(workspace.published_steps.rglob("*.parquet"))
    shutil.rmtree(place, ignore_errors=True)
    place.mkdir()
    try:
        with sandbox.open_sandbox(workspace, place, workspace.published, steps) as db:
            sandbox.show_tables(db, sandbox.built_tables(db))
            yield
    finally:
        shutil.rmtree(place, ignore_errors=True)


def forget_commands(workspace: Workspace) -> None:
    """Delete what commands have left. dbt's errors can quote the rows that they met."""
    shutil.rmtree(_folder(workspace), ignore_errors=True)


def _folder(workspace: Workspace) -> Path:
    return workspace.private / "dbt-command"
