"""Who is labelling."""

import getpass
import subprocess
from contextlib import suppress
from pathlib import Path

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.text import printable


def reviewer_name(given: str | None, folder: Path) -> str:
    """The name given, else git's user name, else the login."""
    name = (_git_user(folder) or _login() if given is None else given).strip()
    if not name or not name.isprintable():
        raise EvalhouseError(f"'{printable(name)}' cannot name a reviewer. Give --reviewer NAME.")
    return name


def _git_user(folder: Path) -> str:
    with suppress(OSError):
        command = ["git", "config", "user.name"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.strip()
    return ""


def _login() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return ""
