"""Paths as generated files hold them, the same on every system."""

import os
from pathlib import Path, PurePath


def normal(path: PurePath | str) -> Path:
    """The path with `.` and `..` worked out as text, so that no link is followed."""
    return Path(os.path.normpath(path))


def relative_path(path: PurePath | str, folder: PurePath) -> str:
    """From `folder`, with forward slashes. On Windows, a path on another drive stays whole."""
    try:
        text = os.path.relpath(path, folder)
    except ValueError:
        text = os.fspath(path)
    return text.replace(os.path.sep, "/")
