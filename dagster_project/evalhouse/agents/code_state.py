"""Names a version after the content of its code, so that an edit gives a new name."""

import hashlib
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from evalhouse.core.config.agent import Agent
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.files import write_atomically
from evalhouse.core.imports import module_source
from evalhouse.core.workspace import Workspace

_NO_CODE_FOLDERS = {"__pycache__", "node_modules", ".evalhouse", ".git"}
_NO_CODE_SUFFIXES = {".log", ".pyc", ".swp", ".tmp"}
_PROGRAM_SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rb", ".rs", ".java", ".sh"}
_TEXT_SUFFIXES = {
    *(".txt", ".md", ".prompt", ".prompty", ".j2", ".jinja", ".jinja2", ".tmpl", ".hbs"),
    *(".json", ".yaml", ".yml", ".toml", ".ini", ".xml", ".env"),
}
_MOST_BYTES_READ = 20_000_000
"""A larger file, such as a model's weights, is known by its size and time."""

Stamp = tuple[int, int]
"""A file's size, and the time of its last change in nanoseconds."""


class CodeState:
    """The files of the git repository around a workspace, or else those of the workspace.

    Committed or not, the same content has the same name. What git ignores, apart from `.env`, and
    what evalhouse writes are left out. So are the gates, so that changing one costs no runs.
    """

    def __init__(self, workspace: Workspace, agent: Agent, outputs: Iterable[Path] = ()) -> None:
        self._workspace, self._agent = workspace, agent
        written = workspace.inbox, workspace.reports, workspace.published, workspace.published_steps
        self._left_out = {*written, *outputs, workspace.root / "evalhouse.yml"}
        self._stamps = self._stamps_now()
        root = workspace.root
        self.top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)

    def name(self) -> str:
        agent, root = self._agent, self._workspace.root
        digest = hashlib.sha256(msgspec.json.encode(replace(agent, concurrency=1, reloads=False)))
        digest.update(module_source(agent.python, root) if agent.python else b"")
        for path, stamp in sorted(self._stamps.items()):
            content = path.read_bytes() if stamp[0] <= _MOST_BYTES_READ else str(stamp).encode()
            digest.update(os.fsencode(os.path.relpath(path, root)))
            digest.update(hashlib.sha256(content).digest())
        return f"code-{digest.hexdigest()[:10]}"

    def changed_files(self) -> list[Path]:
        """Those that were written, made or deleted since this state was taken."""
        return sorted({path for path, _ in self._stamps.items() ^ self._stamps_now().items()})

    def edited_files(self, last_call: float) -> list[Path]:
        """The changed files that the agent did not write itself, so far as that shows.

        Those are programs, and texts that were there before and last changed before `last_call`.
        """
        now, before = self._stamps_now(), _sources(self._stamps)
        return [
            path
            for path in self.changed_files()
            if is_program(path) or (path in before and now.get(path, (0, 0))[1] < last_call * 1e9)
        ]

    def sources_after(self, time: float) -> list[Path]:
        """The agent's programs and texts that were last changed after this time."""
        own = {self._workspace.tasks, *(self._workspace.root / x for x in ("models", "tables"))}
        return sorted(
            path
            for path, (_, changed_ns) in _sources(self._stamps).items()
            if changed_ns > time * 1e9 and own.isdisjoint(path.parents)
        )

    def ignored_sources(self) -> list[tuple[Path, Stamp]]:
        """The programs and texts that lie among the code, and are no part of its name."""
        others = (path for path in _folder_files(self.top) if path not in self._stamps)
        return sorted(self._stamps_of(filter(_is_source, others)).items())

    def _stamps_now(self) -> dict[Path, Stamp]:
        root = self._workspace.root
        found = {*_repository_files(root), *_named_files(root, self._agent), root / ".env"}
        if not any(path.is_relative_to(self._workspace.tasks) for path in found):
            found.update(_folder_files(root))  # There is no repository, or it ignores this folder.
        return self._stamps_of(found)

    def _stamps_of(self, found: Iterable[Path]) -> dict[Path, Stamp]:
        root = self._workspace.root
        return {
            path: (stat.st_size, stat.st_mtime_ns)
            for path in found
            if _is_code(path, root) and self._left_out.isdisjoint([path, *path.parents])
            for stat in [path.stat()]
        }


def claim_name(workspace: Workspace, agent: Agent, version: str, *, has_runs: bool) -> None:
    """Tie a name that the user chose to the agent's own source, and refuse it for any other."""
    root = workspace.root
    parts = [msgspec.json.encode([agent.python, agent.arguments, agent.url])]
    parts += [module_source(agent.python, root)] if agent.python else []
    parts += (path.read_bytes() for path in _named_files(root, agent) if path.is_file())
    digest = hashlib.sha256(b"\0".join(parts)).hexdigest()
    path = note_on(workspace, version)
    if has_runs and path.exists() and path.read_text() != digest:
        raise EvalhouseError(
            f"The runs of '{version}' are from other code. Give the agent a new --version, or none."
        )
    write_atomically(path, digest.encode())


def note_on(workspace: Workspace, version: str) -> Path:
    """Where a check keeps what a version's runs came from."""
    return workspace.private / "checked" / hashlib.sha256(version.encode()).hexdigest()[:20]


def is_program(path: Path) -> bool:
    """Whether the file is source code, which an agent does not write by itself."""
    return path.suffix in _PROGRAM_SUFFIXES


def _is_source(path: Path) -> bool:
    """Whether it is a program, or a text such as a prompt or settings."""
    return is_program(path) or path.suffix in _TEXT_SUFFIXES or path.name.startswith(".env")


def _sources(stamps: dict[Path, Stamp]) -> dict[Path, Stamp]:
    """An empty file is none: the shell has just made it for this command's output."""
    return {path: stamp for path, stamp in stamps.items() if stamp[0] and _is_source(path)}


def _is_code(path: Path, root: Path) -> bool:
    is_apart = not _NO_CODE_FOLDERS.isdisjoint(Path(os.path.relpath(path, root)).parts)
    is_readable = path.is_file() and os.access(path, os.R_OK)
    return is_readable and not is_apart and path.suffix not in _NO_CODE_SUFFIXES


def _named_files(root: Path, agent: Agent) -> Iterator[Path]:
    """The scripts in the agent's command, wherever they lie."""
    paths = (Path(os.path.normpath(root / word)) for word in agent.arguments)
    return filter(is_program, paths)


def _repository_files(folder: Path) -> Iterator[Path]:
    """What git tracks or would add, with submodules. Nothing if there is no git or repository."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", ":/"]
    try:
        listed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return
    for name in filter(None, listed.split(b"\0")):
        path = Path(os.path.normpath(folder / os.fsdecode(name)))
        is_repository = (path / ".git").exists() and not path.is_symlink()
        yield from _repository_files(path) if is_repository else [path]


def _folder_files(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders:
            subfolders.clear()
            continue
        subfolders[:] = [each for each in subfolders if each[0] != "." and each != "node_modules"]
        yield from (Path(folder, name) for name in names)
