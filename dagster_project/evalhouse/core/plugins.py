"""Loads the functions that users name as `module:function`."""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from evalhouse.core.errors import EvalhouseError, suggest

_roots: set[str] = set()
_named_modules: set[str] = set()


def load_function(reference: str, root: Path) -> Callable[..., Any]:
    """Import the function from the workspace folder `root`, or else from the environment."""
    module_name, _, function_name = reference.partition(":")
    if not (module_name and function_name):
        raise EvalhouseError(f"'{reference}' does not name a function. Write module:function.")
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    _roots.add(str(root))
    try:
        module = importlib.import_module(module_name.removesuffix(".py").replace("/", "."))
    except Exception as error:
        raise EvalhouseError(
            f"'{reference}' cannot be imported from {root}: {type(error).__name__}: {error}"
        ) from None
    _named_modules.add(module.__name__)
    function: Callable[..., Any] | None = getattr(module, function_name, None)
    if not callable(function):
        names = [name for name in vars(module) if not name.startswith("_")]
        raise EvalhouseError(
            f"{module_name} has no function '{function_name}'. {suggest(function_name, names)}"
        )
    return function


def forget_modules() -> None:
    """Unload the workspace's modules, so that a later build in this process imports them anew."""
    # A folder without __init__.py has no file of its own, yet holds on to its modules.
    own_tops = {_top(name) for name in list(sys.modules) if _lies_in_a_root(name)}
    for name in list(sys.modules):
        if _top(name) != "evalhouse" and (name in _named_modules or _top(name) in own_tops):
            del sys.modules[name]
    sys.path[:] = [folder for folder in sys.path if folder not in _roots]
    _roots.clear()
    _named_modules.clear()
    importlib.invalidate_caches()


def module_source(reference: str, root: Path) -> bytes:
    """The source of the function's module, found without running it, to notice when it changes."""
    module_name = reference.partition(":")[0].removesuffix(".py")
    *packages, name = module_name.replace("/", ".").split(".")
    folders = [str(Path(folder, *packages)) for folder in (str(root), *sys.path)]
    spec = PathFinder.find_spec(name, folders)
    return Path(spec.origin).read_bytes() if spec and spec.origin else b""


def _top(module_name: str) -> str:
    return module_name.partition(".")[0]


def _lies_in_a_root(name: str) -> bool:
    path = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
    starts = tuple(f"{root}/{_top(name)}{end}" for root in _roots for end in (".py", "/"))
    return path.startswith(starts)
