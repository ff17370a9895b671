"""Lists files on disk, with one `stat` for each, since there may be a hundred thousand."""

import errno
import os
from collections.abc import Callable
from pathlib import Path
from stat import S_ISDIR, S_ISREG

State = tuple[int, int, int | str]
"""A file's size, its time of writing in nanoseconds, and a mark that every write changes."""

_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", "~")
_NOT_DATA = (".", "~$", "README", "Thumbs.db", "desktop.ini", "__MACOSX")
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def is_data(name: str) -> bool:
    """Whether a file or folder of this name, without its path, is read."""
    return not name.startswith(_NOT_DATA) and not name.endswith(_UNFINISHED)


def state_of(stat: os.stat_result) -> State:
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


class Folders:
    """Gathers regular files by their name from `root`, and scans no folder twice.

    Reading anything else, such as a pipe, could wait for ever.
    """

    def __init__(self, root: Path) -> None:
        self.files: dict[str, State] = {}
        self._root = root
        self._subfolders: dict[str, list[str]] = {}

    def add_tree(self, folder: str, enters: Callable[[str], bool] = is_data) -> None:
        """Add the files under a folder. `enters` picks subfolders by their own name."""
        if folder not in self._subfolders:
            self._subfolders[folder] = []
            try:
                self._scan(folder)
            except OSError as error:
                _unless_gone(error)
        for name in filter(enters, self._subfolders[folder]):
            self.add_tree(f"{folder}/{name}", enters)

    def add_match(self, name: str) -> None:
        """Add what a source names: a file, or a folder with all that is in it."""
        if name in self.files:
            return
        try:
            stat = os.stat(os.path.join(self._root, name))  # noqa: PTH116, PTH118 (twice as fast)
        except OSError as error:
            _unless_gone(error)
            return
        if S_ISDIR(stat.st_mode):
            self.add_tree(name.rstrip("/"), _is_in_source)
        elif S_ISREG(stat.st_mode) and is_data(name.rpartition("/")[2]):
            self.files[name] = state_of(stat)

    def _scan(self, folder: str) -> None:
        path, files = self._root / folder, self.files
        # By way of a descriptor, the system does not look up the whole path for every file.
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for entry in list(os.scandir(descriptor)):
                name = entry.name
                try:
                    if entry.is_file():
                        if is_data(name):
                            files[f"{folder}/{name}"] = state_of(entry.stat())
                    elif entry.is_dir() and not (entry.is_symlink() and _leads_up(path / name)):
                        self._subfolders[folder].append(name)
                except OSError as error:
                    _unless_gone(error)
        finally:
            os.close(descriptor)


def _is_in_source(folder: str) -> bool:
    """Whether to enter a source's subfolder. Only the administrator can list lost+found."""
    return not folder.startswith(".") and folder != "lost+found"


def _leads_up(link: Path) -> bool:
    """Whether the link points to a folder above it, which would be followed for ever."""
    return link.parent.resolve().is_relative_to(link.resolve())


def _unless_gone(error: OSError) -> None:
    """Raise the error unless the folder is gone. Passing for empty would retire its tasks."""
    if error.errno not in _NOT_THERE:
        raise error
