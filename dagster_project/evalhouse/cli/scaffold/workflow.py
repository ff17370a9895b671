"""The GitHub Actions workflow that runs the agent, builds and gates."""

import json
import re
from importlib.resources import files
from pathlib import Path

from evalhouse.core.errors import EvalhouseError

_AGENT = re.compile(r"[\w./-]+:[\w.]+")
# The runner would read these as an expression, a pattern or a second path.
_NOT_LITERAL = re.compile(r"\$\{\{|[*?\[\n]|^[!#~]")


def workflow_path(root: Path) -> Path:
    """GitHub looks for workflows at the top of the repository, wherever the workspace is."""
    root = root.resolve()
    top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
    return top / ".github" / "workflows" / "evalhouse.yml"


def add_workflow(root: Path, agent: str | None) -> bool:
    """False if there is one already. Without `agent`, a repository variable names it."""
    path = workflow_path(root)
    folder = root.resolve().relative_to(path.parents[2])
    if agent is not None and not _AGENT.fullmatch(agent):
        raise EvalhouseError(
            f"--agent is a module:function such as my_agent:answer, not '{agent}'."
        )
    if _NOT_LITERAL.search(folder.as_posix()):
        raise EvalhouseError(f"A workflow cannot name the folder '{folder}'. Rename it.")
    if path.exists():
        return False
    values = {
        "folder": folder.as_posix(),
        "state": (folder / ".evalhouse").as_posix(),
        "results": (folder / "reports" / "gate.*").as_posix(),
        "agent": agent or "${{ vars.EVALHOUSE_AGENT }}",
    }
    template = (files(__package__) / "workflow.yml").read_text(encoding="utf-8")
    text = re.sub(r"<(\w+)>", lambda m: json.dumps(values[m[1]], ensure_ascii=False), template)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise EvalhouseError(f"Cannot write {path}: {error.strerror}.") from None
    return True
