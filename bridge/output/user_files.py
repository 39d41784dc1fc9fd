"""List a repository's own files: not what parambridge wrote, and apart from those that git ignores."""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bridge.document import read_text
from bridge.lock.storage import MAX_LOCK_BYTES, is_lock
from bridge.model.naming_conventions import BUILD, OFTEN_NOT_ENVIRONMENTS, USUAL_ENVS
from bridge.model.problems import BridgeError, Position, Problem
from bridge.output.git import run_git
from bridge.output.packaged_modules import MODULES_RECORD, module_files
from bridge.output.record import RECORD
from bridge.output.snapshot import is_snapshot

_SKIPPED_FOLDERS = ("node_modules", "cdk.out")  # and every hidden one, such as .terraform
_NOT_UTF8 = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, kw_only=True, slots=True)
class FoundFiles:
    """A repository's files, sorted by whether git ignores them."""

    kept: list[Path]
    ignored: list[Path]  # by git; of the folders that it ignores whole, only their .tfvars files
    ignored_folders: list[Path]
    git_failure: Problem | None  # if git could not be run; every file is then kept


def find_files(top: Path, problems: list[Problem]) -> FoundFiles:
    """List the files below a folder. A folder or a name that cannot be read is added to `problems`."""
    ignored: set[Path] = set()
    git_failure = None
    try:
        ignored = _ignored_by_git(top)
    except (OSError, subprocess.CalledProcessError):
        message = "git could not be run, so files that it ignores were read too"
        fix = "install git, or check the manifest for their values"
        git_failure = Problem(message=message, at=Position(top), fix=fix)
    kept: list[Path] = []
    ignored_files: list[Path] = []
    ignored_folders: list[Path] = []

    def unreadable(cause: OSError) -> None:
        message = f"cannot read the folder: {cause.strerror}"
        problems.append(Problem(message=message, at=Position(Path(cause.filename)), fix="check its permissions"))

    for name, folders, files in os.walk(top, onerror=unreadable):
        folder = Path(name)
        if RECORD in files:  # parambridge's output
            folders.clear()
            continue
        if MODULES_RECORD in files:  # our own modules are not the user's code
            ours = {file.partition("/")[0] for file in module_files()}
            folders[:] = (subfolder for subfolder in folders if subfolder not in ours)
        for child in (folder / subfolder for subfolder in folders if folder / subfolder in ignored):
            ignored_files += sorted(child.glob("*.tfvars*"))
        searched = _searched(folders)
        ignored_folders += (folder / subfolder for subfolder in searched if folder / subfolder in ignored)
        folders[:] = (subfolder for subfolder in searched if folder / subfolder not in ignored)
        for path in (folder / file for file in sorted(files) if not file.startswith(".")):
            if _NOT_UTF8.search(str(path.relative_to(top))):
                problems.append(Problem(message="the file's path is not UTF-8", at=Position(path), fix="rename it"))
            elif _is_lock_or_snapshot(path):
                continue
            elif path in ignored:
                ignored_files.append(path)
            elif path.is_file():
                kept.append(path)
    return FoundFiles(kept=kept, ignored=ignored_files, ignored_folders=ignored_folders, git_failure=git_failure)


def files_within(ignored_folders: Iterable[Path]) -> Iterator[Path]:
    """The files in those folders, except parambridge's output and installed Python packages."""
    for top in ignored_folders:
        for name, folders, files in os.walk(top):
            is_generated = RECORD in files or "pyvenv.cfg" in files
            folders[:] = () if is_generated else _searched(folders)
            paths = (Path(name, file) for file in sorted(files) if not is_generated and not file.startswith("."))
            yield from (path for path in paths if not _NOT_UTF8.search(str(path.relative_to(top.parent))))


def _is_lock_or_snapshot(path: Path) -> bool:
    """Whether the file is a lock or a snapshot. Both look like parameter files, but hold the manifest's own values."""
    if path.suffix != ".json" or not path.is_file():
        return False
    try:
        text = read_text(path, limit=MAX_LOCK_BYTES)
    except BridgeError:  # whatever reads it next says why
        return False
    # The quotes spare a broken parameter file with names such as app_env and aws_region.
    return is_lock(text) or ('"_env"' in text and is_snapshot(text))


def _searched(folders: Collection[str]) -> list[str]:
    """The subfolders to look in. One named `build` holds output, unless it stands among environments."""
    is_among_envs = not (set(USUAL_ENVS) - set(OFTEN_NOT_ENVIRONMENTS)).isdisjoint(folders)
    skipped = _SKIPPED_FOLDERS if is_among_envs else (*_SKIPPED_FOLDERS, BUILD)
    return sorted(folder for folder in folders if not folder.startswith(".") and folder not in skipped)


def _ignored_by_git(top: Path) -> set[Path]:
    listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    is_in_repository = run_git(top, "check-ignore", "--quiet", ".").returncode == 1
    if is_in_repository:
        done = run_git(top, *listing)
    else:  # outside a repository, or ignored whole by one; its own .gitignore files still count
        with tempfile.TemporaryDirectory() as empty:
            run_git(top, "init", "--quiet", "--bare", empty)
            done = run_git(top, f"--git-dir={empty}", "--work-tree=.", *listing)
    done.check_returncode()
    return {top / os.fsdecode(name) for name in done.stdout.split(b"\0") if name}
