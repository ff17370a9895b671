"""Which runs a reviewer has revealed, and so can no longer label blind."""

import hmac
from pathlib import Path

import msgspec

from evalhouse.core.workspace import Workspace


class Reveals:
    """An empty file for each. Its name is a keyed hash, so it holds nothing to erase."""

    def __init__(self, workspace: Workspace, reviewer: str, *, adjudicating: bool) -> None:
        self._workspace, self._reviewer, self._adjudicating = workspace, reviewer, adjudicating

    def add(self, run_id: str) -> None:
        """A reveal always fixes the reviewer's own label. Only an adjudicator's fixes a ruling."""
        for adjudicating in {False, self._adjudicating}:
            path = self._path(run_id, adjudicating)
            path.parent.mkdir(exist_ok=True)
            path.touch()

    def __contains__(self, run_id: str) -> bool:
        return self._path(run_id, self._adjudicating).exists()

    def _path(self, run_id: str, adjudicating: bool) -> Path:
        reveal = msgspec.json.encode([self._reviewer.lower(), run_id, adjudicating])
        name = hmac.new(self._workspace.key, reveal, "sha256").hexdigest()[:32]
        return self._workspace.private / "revealed" / name
