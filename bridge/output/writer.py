"""Write many files, all or none."""

import os
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from bridge.model.problems import BridgeError, error, shown
from bridge.output.folder_contents import FolderContents, build_folder, unchanged_items
from bridge.output.folder_lock import cannot_write, locked
from bridge.output.private import PRIVATE_MODE, Private, create, is_too_open
from bridge.output.signals import uninterrupted
from bridge.output.windows_files import make_deletable, when_closed

STAGED = ".parambridge-tmp"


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
        """Whether the file changes. Files are replaced in the order of these calls."""
        folder = path.parent
        with self._lock, _explained(path):
            assert self._is_open
            before = None if folder in self._new_folders else _content(path)
            # Where a file system ignores case, removing App/x removes app/x too.
            is_same = before is not None and before.data == data and not is_too_open(data, before.mode)
            if is_same and str(path).casefold() not in self._removed_names:
                return False
            self._make_folder(folder)
            self._staged[path] = before
            self._stage(path, data, PRIVATE_MODE if isinstance(data, Private) else before.mode if before else None)
            return True

    def write_folder(self, path: Path, contents: FolderContents) -> bool:
        """Whether the folder changes. It is replaced as a whole."""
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
        """Folders that end up empty are removed too, even if the file is already gone."""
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
        with create(temporary, mode) as file:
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
