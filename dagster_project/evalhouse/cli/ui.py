"""`evalhouse ui`"""

import os
import signal
import socket
import sys
from contextlib import suppress
from typing import Annotated

import typer

from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.core.errors import BuildError, EvalhouseError
from evalhouse.present.terminal.output import warn

_LOOPBACK = "127.0.0.1"


def ui(
    folder: WorkspaceOption = HERE,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Serve Dagster on this machine, and build every night for as long as it runs.

    Example: evalhouse ui --port 3001
    """
    from evalhouse.definitions import definitions_for
    from evalhouse.definitions.instance import dagster_home, open_instance

    workspace = open_workspace(folder)
    definitions_for(workspace)  # so that a wrong config is reported here, not in Dagster's log
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        raise EvalhouseError(
            f"Port {port}: {error.strerror}. Choose another with --port."
        ) from None
    warn(
        f"Starting Dagster at http://{_LOOPBACK}:{port}. It builds on the schedule "
        f"'{workspace.config.schedule}' (UTC). Ctrl-C stops it."
    )
    with suppress(BuildError), workspace.locked():  # a running build has done this already
        open_instance(workspace).dispose()
    home = dagster_home(workspace)
    os.environ.update(DAGSTER_HOME=str(home), EVALHOUSE_WORKSPACE=str(workspace.root))
    os.environ.setdefault("PYTHONWARNINGS", "ignore")  # Dagster's notices are not for our users
    # Started in the background, we inherit an ignored SIGINT, and Dagster would never stop.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.chdir(home)
    arguments = ["dev", "-m", "evalhouse.definitions", "-h", _LOOPBACK, "-p", str(port)]
    os.execv(
        sys.executable, [sys.executable, "-m", "dagster", *arguments, "--log-level", "warning"]
    )
