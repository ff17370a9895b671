"""Replaces secrets and personal identifiers before anything is stored."""

from functools import lru_cache
from typing import TYPE_CHECKING

from evalhouse.core.workspace import Workspace

if TYPE_CHECKING:
    from evalhouse.ingest.redaction.redactor import Redactor


def redactor_of(workspace: Workspace) -> "Redactor":
    """The redactor with the workspace's key and its `privacy` settings."""
    privacy = workspace.config.privacy
    return _redactor(workspace.key, tuple(privacy.patterns.items()), privacy.drop, privacy.keep)


@lru_cache(maxsize=1)
def _redactor(
    key: bytes, patterns: tuple[tuple[str, str], ...], drop: tuple[str, ...], keep: tuple[str, ...]
) -> "Redactor":
    from evalhouse.ingest.redaction.redactor import Redactor  # slow, and most reads need none

    return Redactor(key, patterns=dict(patterns), drop=drop, keep=keep)
