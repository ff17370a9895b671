"""The files of a new workspace."""

import json
import re
import shlex
from importlib.resources import files
from pathlib import Path
from typing import get_args

from evalhouse.core.config.agent import Agent
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.records import Kind

# Traces and tables hold customers' words, and .evalhouse holds the key.
_IGNORED = (
    ".evalhouse/",
    "inbox/",
    "/tables/",
    "reports/",
    "warehouse.duckdb",
    ".warehouse.duckdb.tmp",
)
_FUNCTION = re.compile(r"[\w./-]+:[\w.]+")


def agent_section(agent: str) -> str:
    """The config's `agent`, from a module:function, a URL or a command."""
    try:
        if "://" in agent.partition(" ")[0]:
            return f"agent:\n  url: {json.dumps(Agent(url=agent).url)}"
        if _FUNCTION.fullmatch(agent):
            return f"agent:\n  python: {json.dumps(agent, ensure_ascii=False)}"
        words = shlex.split(agent)
        if "$" in agent or not words or (len(words) == 1 and "/" not in agent):
            raise ValueError("write my_agent:answer, http://127.0.0.1:8000 or 'node agent.js'")
    except ValueError as error:
        raise EvalhouseError(f"--agent cannot be '{agent}': {error}.") from None
    return f"agent:\n  command: {json.dumps(words, ensure_ascii=False)}"


def scaffold(root: Path, agent: str | None = None) -> list[str]:
    """Add what `root` lacks of a workspace, and name it. `agent` is an `agent_section`."""
    folders = ["tasks/" if kind == "tasks" else f"inbox/{kind}/" for kind in get_args(Kind)]
    folders += ["tables/", "models/"]
    parts = ("evalhouse.yml", "inbox/", "tasks/", "tables/", "models/")
    created = [name for name in parts if not (root / name).exists()]
    try:
        for name in folders:
            (root / name).mkdir(parents=True, exist_ok=True)
        if "evalhouse.yml" in created:
            (root / "evalhouse.yml").write_text(_config(agent), encoding="utf-8")
        if "models/" in created:
            (root / "models/metrics").mkdir()
            (root / "models/README.txt").write_bytes((files(__name__) / "models.txt").read_bytes())
        _keep_out_of_git(root / ".gitignore")
    except OSError as error:
        raise EvalhouseError(f"Cannot make a workspace in {root}: {error.strerror}.") from None
    return created


def _config(agent: str | None) -> str:
    """With an agent, it and its gates come first, and take the place of the usual gates."""
    usual = (files(__name__) / "evalhouse.yml").read_text(encoding="utf-8")
    if agent is None:
        return usual
    first = (files(__name__) / "checked.yml").read_text(encoding="utf-8")
    _, *sections = usual.split("\n\n")
    others = [
        each for each in sections if not re.search(r"^(release|# agent):", each, re.MULTILINE)
    ]
    return "\n\n".join([first.replace("<agent>", agent).rstrip(), *others]).rstrip() + "\n"


def _keep_out_of_git(path: Path) -> None:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    if missing := [name for name in _IGNORED if name not in lines]:
        path.write_text("\n".join([*lines, *missing, ""]), encoding="utf-8")
