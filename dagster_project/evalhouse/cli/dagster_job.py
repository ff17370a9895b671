"""Runs a command's build as the Dagster job. Dagster is imported only once a build is due."""

import atexit
import gc
from functools import cache
from importlib import import_module

from evalhouse.core.workspace import Workspace


def run(workspace: Workspace) -> None:
    _import_frameworks()
    from evalhouse.definitions import run_job

    run_job(workspace)


@cache
def _import_frameworks() -> None:
    """Import Dagster and keep the garbage collector away from its objects, which never die.

    It would go through them several times in a build, and again at the exit.
    """
    from evalhouse.core.parallel import collect_garbage_rarely, without_garbage_collection

    collect_garbage_rarely()
    with without_garbage_collection():
        import_module("evalhouse.definitions")
        gc.freeze()
    atexit.register(gc.freeze)
