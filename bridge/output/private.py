"""Files that hold NoEcho text, or text that may be a credential."""

import os
import stat
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

PRIVATE_MODE = 0o600


class Private(bytes):
    """The content of a file that git must not take, and that only its owner may read."""

    __slots__ = ()


def create(path: Path, mode: int | None) -> BinaryIO:
    """A new file that has its mode before its first byte. It never follows a link."""
    file = open(path, "xb", opener=partial(os.open, mode=0o666 if mode is None else mode))  # noqa: SIM115
    if mode is not None:
        with suppress(OSError):
            path.chmod(mode)  # the umask may have taken bits away
    return file


def is_too_open(data: bytes, mode: int) -> bool:
    """Whether others may read a file that is to be private. Windows has no such modes."""
    return isinstance(data, Private) and sys.platform != "win32" and bool(mode & (stat.S_IRWXG | stat.S_IRWXO))
