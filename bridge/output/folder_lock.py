"""Make the runs that write one folder take turns."""

import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bridge.model.problems import BridgeError, error, shown
from bridge.output.signals import uninterrupted

_WAIT_SECONDS = 900
_SILENT_SECONDS = 0.5
_RETRY_SECONDS = 0.05
_TRIES = 100  # to open a folder, which another run that made it may remove at that moment

if sys.platform == "win32":

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        """Windows cannot lock a folder, so this locks a temporary file."""
        from filelock import FileLock, Timeout

        name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:32]
        lock = FileLock(Path(tempfile.gettempdir()) / f"parambridge-{name}.lock")
        for _ in _attempts(folder):
            with suppress(Timeout):
                lock.acquire(timeout=0)
                break
        try:
            yield
        finally:
            lock.release()

else:
    import fcntl

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        """The lock is on the folder itself: every user sees it, it is no file, and it ends with the process.

        A folder that is created for the lock is removed if it stays empty.
        """
        made: list[Path] = []
        descriptor = None
        try:
            for _ in _attempts(folder):
                if (descriptor := _make_and_lock(folder, made)) is not None:
                    break
            yield
        finally:
            with uninterrupted():
                if descriptor is not None:
                    with suppress(OSError):
                        if folder in made:
                            folder.rmdir()  # before unlocking, or the next run would find it and keep it
                    os.close(descriptor)
                for created in reversed(made):
                    _remove_if_unused(created)

    def _make_and_lock(folder: Path, made: list[Path], tries: int = _TRIES) -> int | None:
        try:
            for missing in reversed([path for path in (folder, *folder.parents) if not os.path.lexists(path)]):
                made.append(missing)
                missing.mkdir(exist_ok=True)
            return _lock(folder)
        except OSError as cause:
            if isinstance(cause, FileNotFoundError | FileExistsError) and tries:
                return _make_and_lock(folder, made, tries - 1)
            raise cannot_write(folder, cause) from None

    def _lock(folder: Path) -> int | None:
        """A descriptor that holds the lock, or None while another run has it."""
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have removed this folder, and a third run made another in its place.
                if os.path.samestat(os.fstat(descriptor), folder.stat()):
                    return os.dup(descriptor)
            return None
        finally:
            os.close(descriptor)

    def _remove_if_unused(folder: Path) -> None:
        with suppress(OSError):
            if (descriptor := _lock(folder)) is not None:
                try:
                    folder.rmdir()
                finally:
                    os.close(descriptor)


def cannot_write(path: Path, cause: OSError) -> BridgeError:
    fix = "check the folder's permissions and free space; no file was changed"
    return error(f"cannot write {shown(path)}: {cause.strerror}", fix=fix)


def _attempts(folder: Path) -> Iterator[None]:
    """Yields for each try at the lock, and raises once the time is up."""
    start, has_said = time.monotonic(), False
    yield
    while (waited := time.monotonic() - start) <= _WAIT_SECONDS:
        if waited > _SILENT_SECONDS and not has_said:
            has_said = True
            with suppress(OSError):
                print(f"waiting for another parambridge, which is writing {shown(folder)}", file=sys.stderr, flush=True)
        time.sleep(_RETRY_SECONDS)
        yield
    message = f"another parambridge has been writing {shown(folder)} for {_WAIT_SECONDS // 60} minutes"
    raise error(message, fix="wait for it, or stop it")
