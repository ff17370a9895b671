"""The files of a new workspace."""

from importlib.resources import files
from pathlib import Path
from typing import get_args

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.records import Kind

# Traces hold customers' words, and .evalhouse holds the key.
_IGNORED = (".evalhouse/", "inbox/", "reports/", "warehouse.duckdb", ".warehouse.duckdb.tmp")


def scaffold(root: Path) -> list[str]:
    """Add what `root` lacks of a workspace, and name it."""
    folders = ["tasks/" if kind == "tasks" else f"inbox/{kind}/" for kind in get_args(Kind)]
    created = [name for name in ("evalhouse.yml", "inbox/", "tasks/") if not (root / name).exists()]
    try:
        for name in folders:
            (root / name).mkdir(parents=True, exist_ok=True)
        if "evalhouse.yml" in created:
            (root / "evalhouse.yml").write_bytes((files(__name__) / "evalhouse.yml").read_bytes())
        _keep_out_of_git(root / ".gitignore")
    except OSError as error:
        raise EvalhouseError(f"Cannot make a workspace in {root}: {error.strerror}.") from None
    return created


def _keep_out_of_git(path: Path) -> None:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    if missing := [name for name in _IGNORED if name not in lines]:
        path.write_text("\n".join([*lines, *missing, ""]), encoding="utf-8")
