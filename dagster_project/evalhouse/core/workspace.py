"""A workspace: where its files lie, its key and its lock."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from evalhouse.core.config import Config
from evalhouse.core.config.loading import load_config
from evalhouse.core.errors import BuildError, EvalhouseError
from evalhouse.core.files import stored_name, write_atomically

CONFIG_NAME = "evalhouse.yml"
_PRIVATE = ".evalhouse"
_KEY_BYTES = 32


class Shard(NamedTuple):
    """One of `total` shards, numbered from 0."""

    number: int
    total: int


@dataclass(frozen=True)
class Workspace:
    """A folder with an evalhouse.yml. Each instance reads the config once.

    Attributes:
        shard: Makes this one of a cluster's shards. It has databases of its own, which hold its
            share of the traces, and all else in common with the workspace.
    """

    root: Path
    shard: Shard | None = None

    @classmethod
    def open(cls, folder: Path) -> Self:
        root = folder.expanduser().resolve()
        if not (root / CONFIG_NAME).is_file():
            raise EvalhouseError(
                f"{root} is not a workspace: it has no {CONFIG_NAME}. Run `evalhouse init` to "
                "make it one, or name another folder with --workspace."
            )
        return cls(root)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the config as the build read it. The key never goes over a network."""
        return {"root": self.root, "shard": self.shard, "config": self.config}

    @cached_property
    def config(self) -> Config:
        return load_config(self.root / CONFIG_NAME)

    @property
    def home(self) -> "Workspace":
        """The workspace that a shard belongs to."""
        return self.at(None) if self.shard else self

    @property
    def shards(self) -> list["Workspace"]:
        """The shards of a cluster's workspace. Empty on one machine, and for a shard itself."""
        cluster = self.config.cluster
        total = cluster.shards if cluster and not self.shard else 0
        return [self.at(Shard(number, total)) for number in range(total)]

    def at(self, shard: Shard | None) -> "Workspace":
        other = Workspace(self.root, shard)
        vars(other)["config"] = self.config
        return other

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def tasks(self) -> Path:
        return self.root / "tasks"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def scorecard(self) -> Path:
        """The report that each build writes."""
        return self.reports / "scorecard.html"

    @property
    def decisions(self) -> Path:
        """The folder of the log of release decisions, and of the evidence behind them."""
        return self.root / _PRIVATE / "decisions"

    @property
    def published(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def published_steps(self) -> Path:
        """On a cluster, the Parquet files behind the published step tables."""
        return self.root / "warehouse.steps"

    @property
    def private(self) -> Path:
        """The folder of everything that users do not open, made on first use."""
        (self.root / _PRIVATE).mkdir(mode=0o700, exist_ok=True)
        self._private.mkdir(parents=True, exist_ok=True)
        return self._private

    @property
    def _private(self) -> Path:
        folder = self.root / _PRIVATE
        return folder / "shards" / "{}-of-{}".format(*self.shard) if self.shard else folder

    @property
    def raw_database(self) -> Path:
        """Durable: what was loaded, and whatever cannot be derived again."""
        return self._private / "raw.duckdb"

    @property
    def derived_database(self) -> Path:
        """Disposable: the tables that are published, as a plain copy of this file."""
        return self.private / "warehouse.duckdb"

    @property
    def spare_copy(self) -> Path:
        """Disposable: a large workspace's former published file, from which the next is made."""
        return self.private / "former" / "warehouse.duckdb"

    @property
    def scratch_database(self) -> Path:
        """Disposable: one build's settings and intermediate tables."""
        return self.private / "scratch.duckdb"

    @property
    def step_index(self) -> Path:
        """Disposable: which step files go with the derived tables."""
        return self.private / "step_files.json"

    @property
    def publication_note(self) -> Path:
        """Disposable: it lets a build go back to the published warehouse."""
        return self.private / "published.stamp"

    @property
    def file_digests(self) -> Path:
        """Disposable: a digest of each loaded file's content."""
        return self.private / "digests.json"

    @property
    def dagster_home(self) -> Path:
        """Disposable: the history that `evalhouse ui` shows. It is absent until then."""
        return self.private / "dagster"

    @cached_property
    def key(self) -> bytes:
        """The secret behind this workspace's pseudonyms and digests."""
        if self.shard:
            return self.home.key
        path = self.private / "key"
        if not path.exists():
            self._create_key(path)
        elif path.stat().st_mode & 0o077:  # archives and copies lose permissions
            path.chmod(0o600)
        with suppress(FileNotFoundError, ValueError):
            if len(key := bytes.fromhex(path.read_text())) == _KEY_BYTES:
                return key
        raise EvalhouseError(
            f"{path} is missing or damaged. Without it, new records would not match the stored "
            "ones. Restore it from a backup of .evalhouse/."
        )

    def _create_key(self, path: Path) -> None:
        from filelock import FileLock

        with FileLock(self.private / "key.lock"):
            if not path.exists() and not self.raw_database.exists():
                write_atomically(self.private / ".gitignore", b"*\n")
                write_atomically(path, secrets.token_hex(_KEY_BYTES).encode(), mode=0o600)

    def name_of(self, path: str | Path) -> str:
        return stored_name(self.root, path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The system releases the lock when its process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.private / "build.lock", is_singleton=True, timeout=0)
        try:
            held = lock.acquire()
        except Timeout:
            raise BuildError(
                f"Another build is running in {self.root}. Try again when it has finished."
            ) from None
        with held:
            yield
