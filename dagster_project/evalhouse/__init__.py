"""evalhouse: the evaluation warehouse for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = ["EvalhouseError", "Warehouse"]

_MODULES = {"EvalhouseError": "evalhouse.core.errors", "Warehouse": "evalhouse.api"}

if TYPE_CHECKING:
    from evalhouse.api import Warehouse
    from evalhouse.core.errors import EvalhouseError
else:

    def __getattr__(name: str) -> object:
        """Imports on first use, since every command imports this package and needs no Polars."""
        if name not in _MODULES:
            raise AttributeError(f"module 'evalhouse' has no attribute '{name}'")
        return getattr(import_module(_MODULES[name]), name)
