"""Finds and imports the functions that users name as `module:function`."""

import ast
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from evalhouse.core.data_files import edited_data
from evalhouse.core.errors import EvalhouseError, suggest

# Code that has one of these names may import what none of its import statements shows.
_DYNAMIC = frozenset(
    {"import_module", "__import__", "spec_from_file_location", "SourceFileLoader"}
    | {"run_path", "run_module", "addsitedir", "exec", "sys.path"}
)
_NO_OWN_CODE = ("inbox", "node_modules", "site-packages", "__pycache__")


def load_function(reference: str, root: Path) -> Callable[..., Any]:
    """Import the function from the workspace folder `root`, or else from the environment.

    It runs the user's code, so it is only for a worker.
    """
    module_name, _, function_name = reference.partition(":")
    if not (module_name and function_name):
        raise EvalhouseError(f"'{reference}' does not name a function. Write module:function.")
    allow_imports(f"import {_module_name(reference)}".encode(), root)
    try:
        module = importlib.import_module(_module_name(reference))
    except Exception as error:
        raise EvalhouseError(
            f"'{reference}' cannot be imported from {root}: {type(error).__name__}: {error}"
        ) from None
    function: Callable[..., Any] | None = getattr(module, function_name, None)
    if not callable(function):
        names = [name for name in vars(module) if not name.startswith("_")]
        raise EvalhouseError(
            f"{module_name} has no function '{function_name}'. {suggest(function_name, names)}"
        )
    return function


def allow_imports(source: bytes, root: Path) -> None:
    """Let `source` import the workspace's modules, as they are now."""
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    # Python would take an edit for no change if it kept the file's size and second.
    for path in _imported_files(source, "", root):
        with suppress(OSError):
            Path(cache_from_source(str(path))).unlink()


def module_source(reference: str, root: Path) -> bytes:
    """The source of the function's module, and of the workspace's modules that it may import.

    No code is run to find it. It changes whenever the function's code may have changed, a
    package that it imports, or a data file that it has read.
    """
    name = _module_name(reference)
    if not (path := _find(name, [str(root), *sys.path])):
        return b""
    source = _read(path)
    files = _imported_files(source, _package(name, path), root) - {path}
    releases = _releases([source, *map(_read, files)], name)
    return source + _joined(files, root) + releases + edited_data(reference, root)


def imported_source(source: bytes, root: Path) -> bytes:
    """The source of the workspace's modules that `source` may import, and its edited data files."""
    files = _imported_files(source, "", root)
    releases = _releases([source, *map(_read, files)])
    return _joined(files, root) + releases + edited_data(source.decode(), root)


def _releases(sources: list[bytes], *modules: str) -> bytes:
    """The release of each installed package among the `modules` and the sources' imports."""
    names = {*modules, *(name for source in sources for name in _imports(source, "")[0])}
    tops = {name.partition(".")[0] for name in names} - {"evalhouse", *sys.stdlib_module_names}
    found = (each for top in sorted(tops) for each in _installed(top))
    return "".join(f"\0{release}" for release in found).encode()


def _installed(top: str) -> list[str]:
    """The distributions that hold a top-level module, with their versions."""
    path = _find(top, sys.path)
    if path is None or "site-packages" not in path.parts:
        return []
    site = Path(*path.parts[: path.parts.index("site-packages") + 1])
    listed = b"\n%b," % bytes(path.relative_to(site))
    records = sorted(site.glob(f"{top}-*.dist-info/RECORD")) or sorted(
        site.glob("*.dist-info/RECORD")
    )
    return [each.parent.stem for each in records if listed in b"\n" + _read(each)]


def _imported_files(source: bytes, package: str, root: Path) -> set[Path]:
    """The workspace's files that `source`, which lies in `package`, imports directly or not.

    If any of them chooses its imports as it runs, that is every Python file of the workspace.
    """
    folders = [str(root), *(each for each in sys.path if _is_own_folder(Path(each), root))]
    files: set[Path] = set()
    seen: set[str] = set()
    waiting = [(source, package)]
    while waiting:
        names, is_dynamic = _imports(*waiting.pop())
        if is_dynamic:
            files.update(_python_files(root))
        for name in names - seen:
            seen.add(name)
            if name.partition(".")[0] != "evalhouse" and (path := _find(name, folders)):
                files.add(path)
                waiting.append((_read(path), _package(name, path)))
    return files


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> tuple[frozenset[str], bool]:
    """All that may be a module in the source's imports, and whether it may import others too."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # importing it says what is wrong
        tree = ast.parse("")
    names = [package]
    used: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [each.name for each in node.names]
            case ast.ImportFrom():
                above = package.rsplit(".", node.level - 1)[0] if node.level else ""
                module = ".".join(filter(None, (above, node.module)))
                names += [f"{module}.{each.name}" for each in node.names]
                used.update(names[-len(node.names) :], (each.name for each in node.names))
            case ast.Attribute(value=ast.Name(id="sys"), attr="path"):
                used.add("sys.path")
            case ast.Name(id=name) | ast.Attribute(attr=name):
                used.add(name)
            case ast.Assign(targets=[ast.Name(id="__all__")], value=value):
                listed = (each.value for each in ast.walk(value) if isinstance(each, ast.Constant))
                names += [f"{package}.{each!s}" for each in listed]  # what `import *` imports
    with_packages = (name.rsplit(".", n)[0] for name in names for n in range(name.count(".") + 1))
    return frozenset(filter(None, with_packages)), not _DYNAMIC.isdisjoint(used)


def _find(name: str, folders: list[str]) -> Path | None:
    *packages, last = name.split(".")
    within = [str(path) for folder in folders if (path := Path(folder, *packages)).is_dir()]
    for folder in within:
        sys.path_importer_cache.pop(folder, None)  # its listing may be out of date
    spec = PathFinder.find_spec(last, within)
    return Path(spec.origin) if spec and spec.origin else None


def _python_files(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders:
            subfolders.clear()
        subfolders[:] = [each for each in subfolders if each[0] != "." and each not in _NO_OWN_CODE]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))


def _is_own_folder(folder: Path, root: Path) -> bool:
    """Whether a folder on Python's path, such as src/, holds the workspace's own code."""
    is_installed = folder.is_relative_to(sys.base_prefix + "/lib") or folder.name in _NO_OWN_CODE
    return folder.is_relative_to(root) and not is_installed


def _module_name(reference: str) -> str:
    return reference.partition(":")[0].removesuffix(".py").replace("/", ".")


def _package(name: str, path: Path) -> str:
    return name if path.stem == "__init__" else name.rpartition(".")[0]


def _joined(files: set[Path], root: Path) -> bytes:
    return b"".join(
        b"\0%b\0%b" % (bytes(path.relative_to(root)), _read(path)) for path in sorted(files)
    )


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:  # such as a link to nothing, which cannot be imported either
        return b""
