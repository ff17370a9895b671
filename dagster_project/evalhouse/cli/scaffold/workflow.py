"""The GitHub Actions workflow that checks the agent."""

import json
import re
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from evalhouse.core.errors import EvalhouseError

_STATE = (".evalhouse", "warehouse.duckdb")
# The runner would read these as an expression, a pattern or a second path.
_NOT_LITERAL = re.compile(r"\$\{\{|[*?\[\n]|^[!#~]")


def workflow_path(root: Path) -> Path:
    """GitHub looks for workflows at the top of the repository, wherever the workspace is."""
    root = root.resolve()
    top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
    return top / ".github" / "workflows" / "evalhouse.yml"


def installed_from() -> str | None:
    """What pip installed evalhouse from, if that is an address which a runner can reach too."""
    origin = json.loads(distribution("evalhouse").read_text("direct_url.json") or "{}")
    if not (url := origin.get("url", "")).startswith("https://"):
        return None
    vcs = origin.get("vcs_info")
    return f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else str(url)


def add_workflow(root: Path, source: str | None) -> bool:
    """False if there is one already.

    `source` is written into the file, since a pull request from a fork gets no variables.
    """
    path = workflow_path(root)
    folder = root.resolve().relative_to(path.parents[2])
    if "${{" in (source or ""):
        raise EvalhouseError(f"--source is what pip should install, such as a URL, not '{source}'.")
    if _NOT_LITERAL.search(folder.as_posix()):
        raise EvalhouseError(f"A workflow cannot name the folder '{folder}'. Rename it.")
    if path.exists():
        return False
    values = {
        "folder": folder.as_posix(),
        "state": "\n".join((folder / name).as_posix() for name in _STATE),
        "results": (folder / "reports").as_posix(),
        "source": source or "${{ vars.EVALHOUSE_SOURCE }}",
    }
    template = (files(__package__) / "workflow.yml").read_text(encoding="utf-8")
    text = re.sub(r"<(\w+)>", lambda m: json.dumps(values[m[1]], ensure_ascii=False), template)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise EvalhouseError(f"Cannot write {path}: {error.strerror}.") from None
    return True
