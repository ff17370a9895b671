"""Runs a command's build: as the Dagster job in a workspace that uses Dagster, or else plainly.

Dagster takes a third of a small build's time. Nothing heavy is imported until a build is due.
"""

import atexit
import gc
from functools import cache
from importlib import import_module

from evalhouse.core.workspace import Workspace


def run(workspace: Workspace) -> None:
    """Dagster's home is there once `evalhouse ui` has been started."""
    (run_as_job if workspace.dagster_home.exists() else run_plainly)(workspace)


def run_as_job(workspace: Workspace) -> None:
    _import("evalhouse.definitions")
    from evalhouse.definitions import run_job

    run_job(workspace)


def run_plainly(workspace: Workspace) -> None:
    _import("evalhouse.pipeline.journal")
    from evalhouse.pipeline.journal import run_and_note

    run_and_note(workspace)


@cache
def _import(module: str) -> None:
    """Import a module and dbt, and keep the garbage collector from their objects, which never die.

    It would go through them several times in a build, and again at the exit.
    """
    from evalhouse.core.parallel import collect_garbage_rarely, without_garbage_collection
    from evalhouse.pipeline.dbt import import_dbt

    collect_garbage_rarely()
    with without_garbage_collection():
        import_module(module)
        import_dbt()
        gc.freeze()
    atexit.register(gc.freeze)
