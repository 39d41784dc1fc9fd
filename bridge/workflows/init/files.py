"""The files of a repository that init looks at."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bridge.errors import Position, Problem

_SKIPPED_FOLDERS = ("node_modules", "build", "cdk.out")  # and every hidden one, such as .terraform
_NOT_UTF8 = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, kw_only=True, slots=True)
class Files:
    kept: tuple[Path, ...]
    ignored: tuple[Path, ...]  # by git; of the folders that it ignores whole, only their .tfvars files


def find_files(top: Path, notes: list[Problem]) -> Files:
    ignored = _ignored_by_git(top, notes)
    kept: list[Path] = []
    left: list[Path] = []

    def unreadable(cause: OSError) -> None:
        at = Position(Path(cause.filename))
        notes.append(Problem(message=f"cannot read the folder: {cause.strerror}", at=at, fix="check its permissions"))

    for name, folders, files in os.walk(top, onerror=unreadable):
        folder = Path(name)
        left += (
            path for each in folders if folder / each in ignored for path in sorted((folder / each).glob("*.tfvars*"))
        )
        folders[:] = sorted(
            each
            for each in folders
            if not each.startswith(".") and each not in _SKIPPED_FOLDERS and folder / each not in ignored
        )
        for path in (folder / each for each in sorted(files) if not each.startswith(".")):
            if _NOT_UTF8.search(str(path.relative_to(top))):
                notes.append(Problem(message="the file's path is not UTF-8", at=Position(path), fix="rename it"))
            elif path in ignored:
                left.append(path)
            elif path.is_file():
                kept.append(path)
    return Files(kept=tuple(kept), ignored=tuple(left))


def _ignored_by_git(top: Path, notes: list[Problem]) -> set[Path]:
    listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    try:
        is_in_repository = _git(top, "check-ignore", "--quiet", ".").returncode == 1
        if is_in_repository:
            done = _git(top, *listing)
        else:  # or in a folder that git ignores whole; its own .gitignore files still count
            with tempfile.TemporaryDirectory() as empty:
                _git(top, "init", "--quiet", "--bare", empty)
                done = _git(top, f"--git-dir={empty}", "--work-tree=.", *listing)
        done.check_returncode()
    except (OSError, subprocess.CalledProcessError):
        message = "git could not be run, so files that it ignores were read too"
        notes.append(
            Problem(message=message, at=Position(top), fix="install git, or check the manifest for their values")
        )
        return set()
    return {top / os.fsdecode(name) for name in done.stdout.split(b"\0") if name}


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
