"""Writes a team's models out as a dbt project, and parses it.

The published tables are the models of a package beside theirs, each a view of the real table.
So `ref` finds them, Python's too, and evalhouse's own project is never parsed again.
"""

import codecs
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import msgspec

from evalhouse.core.storage.connections import SETTINGS
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import DbtError, Parsed, is_published, load_manifest, parse_project
from evalhouse.pipeline.own.sandbox import BUILT
from evalhouse.pipeline.own.tables import SCHEMA

PROJECT, PACKAGE = "workspace", "evalhouse"
Node = dict[str, Any]

_PACKAGE_FOLDER = f"dbt_packages/{PACKAGE}"
_IN_MODELS = re.compile(r"^models/(macros|tests)/")
_STAND_IN = b"select 1 as stand_in"
_FLAGS = {"send_anonymous_usage_stats": False}
_OUTPUT = {
    "type": "duckdb",
    "path": "{{ env_var('EVALHOUSE_PRIVATE') }}/warehouse.duckdb",
    "threads": 1,
    "config_options": SETTINGS,
    "settings": {"TimeZone": "UTC"},
}
_SETUP = {
    "dbt_project.yml": {
        "name": PROJECT,
        "profile": PROJECT,
        "flags": _FLAGS,
        "query-comment": None,
        "models": {PROJECT: {"+materialized": "table"}},
    },
    "profiles.yml": {PROJECT: {"target": "sandbox", "outputs": {"sandbox": _OUTPUT}}},
    f"{_PACKAGE_FOLDER}/dbt_project.yml": {"name": PACKAGE},
}


def published_tables(workspace: Workspace) -> dict[str, Node]:
    """evalhouse's tables by name, each as its own dbt project describes it."""
    manifest = load_manifest(workspace)
    python = [each for each in manifest["sources"].values() if each["source_name"] == "python"]
    return {n["name"]: n for n in [*filter(is_published, manifest["nodes"].values()), *python]}


def read_files(
    workspace: Workspace, paths: Collection[str]
) -> tuple[dict[str, bytes], dict[str, str]]:
    """The content of each file that dbt may be given, and why it may not be given the others."""
    taken, contents, faults = published_tables(workspace), {}, {}
    for path in paths:
        name = PurePath(path).stem
        try:
            content = (workspace.root / path).read_bytes().removeprefix(codecs.BOM_UTF8)
            content.decode()
        except (OSError, UnicodeDecodeError) as error:
            faults[path] = getattr(error, "strerror", "It is not UTF-8 text. Save it as UTF-8.")
            continue
        if is_model(path) and name.lower() in taken:
            faults[path] = f"evalhouse has a table {name.lower()}. Give the model another name."
        elif is_model(path) and not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            faults[path] = "Name a model with letters, digits and _, starting with a letter."
        else:
            contents[path] = content
    return contents, faults


def is_model(path: str) -> bool:
    return path.startswith("models/") and path.endswith(".sql") and not _IN_MODELS.match(path)


def write_project(
    folder: Path,
    contents: Mapping[str, bytes],
    published: Mapping[str, Node],
    tables: Collection[str],
    *,
    is_described: bool = False,
) -> None:
    """Leave just this project in `folder`. Descriptions of our tables take long to parse."""
    sources = {"name": SCHEMA, "tables": [{"name": name} for name in tables]}
    listed = {"sources": [sources], "models": list(_described(published)) if is_described else []}
    setup = _SETUP | {f"{_PACKAGE_FOLDER}/models/tables.yml": listed}
    files = {path: msgspec.json.encode(content) for path, content in setup.items()}  # JSON is YAML
    for name in published:
        files[f"{_PACKAGE_FOLDER}/models/{name}.sql"] = f"select * from {BUILT}.{name}".encode()
    files |= {_in_project(path): content for path, content in contents.items()}
    for path in folder.rglob("*.*"):
        if path.is_file() and path.relative_to(folder).as_posix() not in files:
            path.unlink()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def parse_the_sound(
    folder: Path,
    contents: Mapping[str, bytes],
    published: Mapping[str, Node],
    tables: Collection[str],
) -> tuple[Parsed | None, dict[str, str]]:
    """The parsed project without the files that dbt refuses, and its message on each of those.

    One bad file stops dbt's whole parse. So it is taken out, and the rest are parsed again.
    """
    given, faults = dict(contents), dict[str, str]()
    while given:
        write_project(folder, given, published, tables)
        try:
            parsed = parse_project(folder, folder.parent)
            message, blamed = "It reads itself, by way of `ref`.", _in_cycles(parsed.manifest)
            if not blamed:
                return parsed, faults
        except DbtError as error:
            message, blamed = str(error), _named_in(str(error), given)
        for path in blamed:
            faults.setdefault(path, message.replace(_in_project(path), path))
            if is_model(path) and given[path] != _STAND_IN:  # so that a `ref` to it still parses
                given[path] = _STAND_IN
            else:
                del given[path]
    return None, faults


def reached(start: Collection[str], edges: Mapping[str, Collection[str]]) -> set[str]:
    """These nodes, and all that the edges lead to from them."""
    found, waiting = set(start), list(start)
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def _in_project(path: str) -> str:
    """Macros and tests may also lie in models/, where dbt would take them for models."""
    return _IN_MODELS.sub(r"\1/", path)


def _named_in(message: str, paths: Collection[str]) -> list[str]:
    """The files that dbt's message is about. All, if it names none."""
    for spelled in (_in_project, lambda path: PurePath(path).name):
        if named := [p for p in paths if re.search(rf"\b{re.escape(spelled(p))}\b", message)]:
            return named
    return list(paths)


def _in_cycles(manifest: Node) -> list[str]:
    parents = manifest["parent_map"]
    return [
        node["original_file_path"]
        for id_, node in manifest["nodes"].items()
        if id_ in reached(parents[id_], parents)
    ]


def _described(published: Mapping[str, Node]) -> Iterator[Node]:
    def entry(node: Node) -> Node:
        return {
            "name": node["name"],
            "description": f"{{% raw %}}{node['description']}{{% endraw %}}",
        }

    for node in published.values():
        yield entry(node) | {"columns": list(map(entry, node["columns"].values()))}
