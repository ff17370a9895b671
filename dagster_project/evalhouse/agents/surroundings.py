"""What an agent depends on besides its code: variables, libraries, ignored files and its server."""

import hashlib
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from evalhouse.agents.code_state import CodeState, note_on
from evalhouse.core.config.agent import Agent
from evalhouse.core.files import write_atomically
from evalhouse.core.workspace import Workspace

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_OF_THE_SHELL = ("_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES")
_CLOCK_SLACK_SECONDS = 1.5  # A process's start is known to about a second.


def server_start(agent: Agent, code: CodeState) -> float | None:
    """When the server behind `agent.url` started, if that was on this machine and in the code."""
    address = urlsplit(agent.url or "")
    if address.hostname not in _THIS_MACHINE:
        return None
    port, starts = address.port or (443 if address.scheme == "https" else 80), []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(code.top) and any(
                each.status == psutil.CONN_LISTEN and each.laddr.port == port
                for each in process.net_connections("tcp")
            ):
                starts.append(process.create_time())
    return max(starts, default=None)  # A server that reloads does so in a new child.


def edits_after_the_server(agent: Agent, code: CodeState) -> list[Path]:
    """The files that were edited after the agent's server started, and which it may not have."""
    started = None if agent.reloads else server_start(agent, code)
    return [] if started is None else code.sources_after(started + _CLOCK_SLACK_SECONDS)


def fingerprint(agent: Agent, code: CodeState) -> str:
    """The same only while the code and its surroundings are. Never, behind an unseen server."""
    variables = sorted(item for item in os.environ.items() if item[0] not in _OF_THE_SHELL)
    libraries = sorted(each.name for path in sys.path for each in Path(path).glob("*.dist-info"))
    server = agent.url and (server_start(agent, code) or secrets.token_hex())
    parts = code.name(), code.ignored_sources(), variables, libraries, server
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def claim_surroundings(workspace: Workspace, version: str, found: str, *, has_runs: bool) -> bool:
    """Note the `fingerprint` of a version's next runs. Whether all its runs then share it."""
    path = note_on(workspace, version).with_suffix(".surroundings")
    is_same = not has_runs or (path.exists() and path.read_text() == found)
    write_atomically(path, found.encode() if is_same else b"mixed")
    return is_same
