"""Write many files, all or none."""

import hashlib
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bridge.errors import BridgeError, error, shown

_WAIT_SECONDS = 900


class Writer:
    """Stages each file beside its place. Nothing is replaced until all are staged."""

    def __init__(self, *, durable: bool) -> None:
        self._durable = durable
        self._staged: dict[Path, bytes | None] = {}  # with what was there, to put back
        self._removals: dict[Path, bytes] = {}
        self._made: list[Path] = []
        self._lock = threading.Lock()
        self._is_open = True

    def write(self, path: Path, data: bytes) -> bool:
        """Whether the file changes. Files are replaced in the order of these calls."""
        with self._lock, _explained(path):
            assert self._is_open
            if (before := _content(path)) == data:
                _temporary(path).unlink(missing_ok=True)  # a killed run's
                return False
            self._make_folder(path.parent)
            self._staged[path] = before
            self._stage(path, data)
            return True

    def remove(self, path: Path) -> None:
        with self._lock, _explained(path):
            if (before := _content(path)) is not None:
                self._removals[path] = before

    def commit(self) -> None:
        done: dict[Path, bytes | None] = {}
        try:
            for path, content in self._removals.items():
                with _explained(path):
                    path.unlink()
                done[path] = content
            for path, before in self._staged.items():
                with _explained(path):
                    _temporary(path).replace(path)
                done[path] = before
        except BridgeError:
            for path, before in done.items():
                with suppress(OSError):
                    self._restore(path, before)
            raise

    def discard(self) -> None:
        with self._lock:
            self._is_open = False
            for path in self._staged:
                with suppress(OSError):
                    _temporary(path).unlink()
            for folder in reversed(self._made):
                with suppress(OSError):
                    folder.rmdir()

    def prune(self, root: Path) -> None:
        """Drop the folders below `root` that removals have left empty."""
        for path in self._removals:
            with suppress(OSError):
                for folder in path.parents:
                    if root not in folder.parents:
                        break
                    folder.rmdir()

    def _stage(self, path: Path, data: bytes) -> None:
        with _temporary(path).open("wb") as file:
            file.write(data)
            if self._durable:
                file.flush()
                os.fsync(file.fileno())

    def _restore(self, path: Path, before: bytes | None) -> None:
        if before is None:
            path.unlink()
        else:
            self._stage(path, before)
            _temporary(path).replace(path)

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            self._made.append(folder)
            folder.mkdir(exist_ok=True)


@contextmanager
def writing(folder: Path, *, durable: bool = False) -> Iterator[Writer]:
    """Hold `folder` against other runs. What is staged lands if the block ends well, and is dropped if not."""
    with _held(folder):
        writer = Writer(durable=durable)
        try:
            yield writer
            with _uninterrupted():
                writer.commit()
                writer.prune(folder)
        except BaseException:
            with _uninterrupted():
                writer.discard()
            raise


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """The lock file lives outside the project, where it cannot be committed."""
    from filelock import FileLock, Timeout

    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]
    try:
        with FileLock(Path(tempfile.gettempdir()) / f"parambridge-{name}.lock", timeout=_WAIT_SECONDS):
            yield
    except Timeout:
        message = f"another parambridge has been writing {shown(folder)} for {_WAIT_SECONDS // 60} minutes"
        raise error(message, fix="wait for it, or stop it") from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        fix = "check the folder's permissions and free space; no file was changed"
        raise error(f"cannot write {shown(path)}: {cause.strerror}", fix=fix) from None


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _temporary(path: Path) -> Path:
    return path.with_name(f".{path.name}.parambridge-tmp")
