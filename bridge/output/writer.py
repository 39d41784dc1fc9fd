"""Write many files, all or none."""

import os
import shutil
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bridge.model.problems import BridgeError, error, shown
from bridge.output.folder_contents import FolderContents, build_folder, unchanged_items
from bridge.output.folder_lock import cannot_write, locked
from bridge.output.signals import uninterrupted

_PRIVATE_MODE = 0o600
STAGED = ".parambridge-tmp"
_IS_WINDOWS = sys.platform == "win32"
_WAITS = (0.01, 0.03, 0.1, 0.3, 1.0, 2.0)  # seconds


class PrivateBytes(bytes):
    """The content of a file that git must not take, and that only its owner may read."""

    __slots__ = ()


def _create(path: Path, mode: int | None) -> BinaryIO:
    """A new file that has its mode before its first byte. It never follows a link."""
    file = open(path, "xb", opener=partial(os.open, mode=0o666 if mode is None else mode))  # noqa: SIM115
    if mode is not None:
        with suppress(OSError):
            path.chmod(mode)  # the umask may have taken bits away
    return file


def _is_too_open(data: bytes, mode: int) -> bool:
    """Whether others may read a file that is to be private. Windows has no such modes."""
    return isinstance(data, PrivateBytes) and sys.platform != "win32" and bool(mode & (stat.S_IRWXG | stat.S_IRWXO))


class _File(NamedTuple):
    data: bytes
    mode: int


class Writer:
    """Stages each file beside its path. Nothing is replaced until all are staged."""

    def __init__(self, *, durable: bool) -> None:
        self._durable = durable
        self._staged: dict[Path, _File | None] = {}  # with what was there, to put back
        self._removals: dict[Path, _File] = {}
        self._removed_names: set[str] = set()
        self._new_folders: dict[Path, None] = {}  # in order
        self._whole_folders: dict[Path, bool] = {}  # to replace, or else to remove
        self._deleted: list[Path] = []
        self._lock = threading.Lock()
        self._is_open = True

    def write(self, path: Path, data: bytes) -> bool:
        """Stage a file, and return whether it changes. Files are replaced in the order of these calls."""
        folder = path.parent
        with self._lock, _explained(path):
            assert self._is_open
            before = None if folder in self._new_folders else _content(path)
            # Where a file system ignores case, removing App/x removes app/x too.
            is_same = before is not None and before.data == data and not _is_too_open(data, before.mode)
            if is_same and str(path).casefold() not in self._removed_names:
                return False
            self._make_folder(folder)
            self._staged[path] = before
            mode = _PRIVATE_MODE if isinstance(data, PrivateBytes) else before.mode if before else None
            self._stage(path, data, mode)
            return True

    def write_folder(self, path: Path, contents: FolderContents) -> bool:
        """Stage a folder that is replaced as a whole, and return whether it changes."""
        with self._lock, _explained(path):
            assert self._is_open
            unchanged, is_same = unchanged_items(path, contents)
            if is_same and str(path).casefold() not in self._removed_names:
                return False
            self._make_folder(path.parent)
            self._whole_folders[path] = True
            build_folder(_temporary(path), contents, old=path, unchanged=unchanged)
            return True

    def remove_folder(self, path: Path) -> None:
        with self._lock:
            self._deleted.append(path)
            self._whole_folders[path] = False
            self._removed_names.add(str(path).casefold())

    def remove(self, path: Path) -> None:
        """Stage a file's removal. Folders that end up empty are removed too, even if the file is already gone."""
        with self._lock, _explained(path):
            self._deleted.append(path)
            if (before := _content(path)) is not None:
                self._removals[path] = before
                self._removed_names.add(str(path).casefold())

    def clear_staged(self, folder: Path, *, deep: bool) -> None:
        """Delete what a killed run had staged. Call it before writing there."""
        for parent, folders, files in os.walk(folder):
            for name in (*folders, *files):
                if name.startswith(".") and name.endswith(STAGED):
                    _delete(path := Path(parent, name))
                    self._deleted.append(path)
            if not deep:
                return

    def commit(self, root: Path) -> None:
        done: dict[Path, _File | None] = {}
        moved: list[tuple[Path, Path]] = []
        try:
            for source, target in self._folder_moves():
                with _explained(source):
                    when_closed(source.rename, target)
                moved.append((source, target))
            for path, content in self._removals.items():
                with _explained(path):
                    when_closed(Path.unlink, path)
                done[path] = content
            self._prune(root)
            for path, before in self._staged.items():
                with _explained(path):
                    when_closed(_temporary(path).replace, path)
                done[path] = before
        except BridgeError as cause:
            lost = []
            for path, before in reversed(done.items()):
                try:
                    self._restore(path, before)
                except OSError:
                    lost.append(shown(path))
            for source, target in reversed(moved):
                try:
                    when_closed(target.rename, source)
                except OSError:
                    lost.append(shown(source))
            if lost:
                fix = f"mend that and run again: {', '.join(lost)} had changed, and could not be put back"
                raise error(cause.problems[0].message, fix=fix) from None
            raise
        if self._whole_folders:
            for path in self._whole_folders:
                _delete(_set_aside(path))
            self._prune(root)

    def discard(self) -> None:
        with self._lock:
            self._is_open = False
            for path in (*self._staged, *self._whole_folders):
                _delete(_temporary(path))
            for folder in reversed(self._new_folders):
                with suppress(OSError):
                    folder.rmdir()

    def _folder_moves(self) -> Iterator[tuple[Path, Path]]:
        """The old folders stay beside their paths until all else is done, so that they can be put back."""
        yield from ((path, _set_aside(path)) for path in self._whole_folders if os.path.lexists(path))
        yield from ((_temporary(path), path) for path, is_replaced in self._whole_folders.items() if is_replaced)

    def _prune(self, root: Path) -> None:
        """Drop the folders below `root` that removals have left empty."""
        for path in self._deleted:
            with suppress(OSError):
                for folder in path.parents:
                    if root not in folder.parents:
                        break
                    with suppress(FileNotFoundError):
                        folder.rmdir()

    def _stage(self, path: Path, data: bytes, mode: int | None) -> None:
        temporary = _temporary(path)
        if os.path.lexists(temporary):
            temporary.unlink()
        with _create(temporary, mode) as file:
            file.write(data)
            if self._durable:
                file.flush()
                os.fsync(file.fileno())

    def _restore(self, path: Path, before: _File | None) -> None:
        if before is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._stage(path, *before)
            when_closed(_temporary(path).replace, path)

    def _make_folder(self, folder: Path) -> None:
        if folder not in self._new_folders and not folder.is_dir():
            self._make_folder(folder.parent)
            self._new_folders[folder] = None
            folder.mkdir(exist_ok=True)


@contextmanager
def writing(folder: Path, *, durable: bool = False) -> Iterator[Writer]:
    """Lock `folder`. What is staged is committed if the block ends well, and discarded if not."""
    with locked(folder):
        writer = Writer(durable=durable)
        writer.clear_staged(folder, deep=False)
        try:
            yield writer
            with uninterrupted():
                writer.commit(folder)
        except BaseException:
            with uninterrupted():
                writer.discard()
            raise


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise cannot_write(path, cause) from None


def _content(path: Path) -> _File | None:
    try:
        return _File(path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    except FileNotFoundError:
        return None


def _delete(path: Path) -> None:
    """Delete a file or a folder of ours. What is left is cleared by the next run."""
    make_deletable(path)
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _set_aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.old{STAGED}")


def _temporary(path: Path) -> Path:
    return path.with_name(f".{path.name}{STAGED}")


def as_committed(data: bytes) -> tuple[bytes, bytes]:
    """What a file may have held before git checked it out, which on Windows turns LF into CRLF."""
    return data, data.replace(b"\r\n", b"\n")


class DryRunWriter:
    """Stands in for a `Writer`, to find out what a run would change without touching the disk."""

    def __init__(self) -> None:
        self.removed: list[Path] = []

    def write(self, path: Path, data: bytes) -> bool:
        try:
            return data not in as_committed(path.read_bytes())
        except FileNotFoundError:
            return True
        except OSError as cause:
            raise error(f"cannot read {shown(path)}: {cause.strerror}", fix="check the path") from None

    def write_folder(self, path: Path, contents: FolderContents) -> bool:
        return not unchanged_items(path, contents)[1]

    def remove(self, path: Path) -> None:
        if os.path.lexists(path):
            self.removed.append(path)

    remove_folder = remove

    def clear_staged(self, folder: Path, *, deep: bool) -> None:
        """What a killed run left is no difference."""


def when_closed(change: Callable[[Path], object], path: Path) -> None:
    """Windows does not move or delete an open file, so wait for a brief reader, such as a virus scanner."""
    for seconds in _WAITS if _IS_WINDOWS else ():
        with suppress(PermissionError):
            change(path)
            return
        time.sleep(seconds)
    change(path)


def make_deletable(folder: Path) -> None:
    """Windows does not delete a read-only file, and a copied asset keeps its mode."""
    with suppress(OSError):
        for path in folder.rglob("*") if _IS_WINDOWS and not folder.is_symlink() else ():
            if stat.S_ISREG(mode := path.lstat().st_mode) and not mode & stat.S_IWUSR:
                path.chmod(mode | stat.S_IWUSR)
