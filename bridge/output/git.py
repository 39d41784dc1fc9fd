"""Keep generated files out of git, with a .gitignore in each target's folder."""

import os
import shlex
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from bridge.document import read_bytes
from bridge.model.problems import Position, Problem, error, raise_any, shown
from bridge.output.writer import STAGED, Writer

IGNORE_FILE = ".gitignore"
_HEADER = "# Written by parambridge."


def ignored_names(folder: Path) -> set[str]:
    """What an earlier run made git ignore there."""
    lines = _lines(folder / IGNORE_FILE)
    return {line[1:] for line in lines if line.startswith("/")} if _HEADER in lines else set()


def stage_ignore_file(writer: Writer, folder: Path, names: Collection[str]) -> None:
    """Stage the folder's .gitignore. It lists our names one by one, since the user's files may be there too."""
    path, wanted = folder / IGNORE_FILE, [f"/{name}" for name in sorted(names)]
    present = _lines(path)
    if os.path.lexists(path) and _HEADER not in present:
        if "*" not in present and (missing := [line for line in wanted if line not in present]):
            message = "parambridge did not write this file, and git would take the generated files beside it"
            raise error(message, at=Position(path), fix=f"delete it, or add these lines: {' '.join(missing)}")
    elif wanted:
        writer.write(path, "\n".join([_HEADER, f"/{IGNORE_FILE}", f".*{STAGED}", ".aws-sam/", *wanted, ""]).encode())
    else:
        writer.remove(path)


def refuse_tracked(paths: Iterable[Path]) -> None:
    """Refuse to write a private file that git tracks already, since no .gitignore would keep it out."""
    raise_any(
        Problem(
            at=Position(path),
            message="git tracks this file, and it would now hold a NoEcho value or a credential",
            fix=f"run `git rm --cached {shlex.quote(shown(path))}`, or store the value as a secret and bind its key",
        )
        for path in paths
        if is_tracked(path)
    )


def is_tracked(path: Path) -> bool:
    return bool(_git(path, "--literal-pathspecs", "ls-files"))


def is_as_git_has_it(path: Path) -> bool:
    """Whether git tracks the file as it is now. A line typed since the last `git add` may never be meant for git."""
    return is_tracked(path) and not _git(path, "--literal-pathspecs", "ls-files", "--modified")


def ignoring_rule(path: Path) -> str | None:
    """The line, as `.gitignore:3`, that keeps git from taking a file. A target's own .gitignore does not count."""
    source, _, rest = _git(path, "check-ignore", "--verbose").partition(":")
    line, _, pattern = rest.partition(":")
    if not line or pattern.startswith("!"):
        return None
    folder = path.parent.parent
    is_ours = source.strip('"').endswith(f"{folder.name}/{IGNORE_FILE}") and ignored_names(folder)
    return None if is_ours else f"{source}:{line}"


def run_git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """Run git with its messages in English, and without the program that a repository may name as its `fsmonitor`."""
    command, variables = ["git", "-c", "core.fsmonitor=false", *arguments], os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True)


def _lines(path: Path) -> list[str]:
    """Return a .gitignore's lines. A link has none, since git does not follow it."""
    if path.is_symlink() or not path.is_file():
        return []
    return read_bytes(path).decode("utf-8-sig", errors="replace").splitlines()


def _git(path: Path, *arguments: str) -> str:
    """What git prints about a path, which need not exist. Without git or a repository, that is nothing."""
    path = Path(os.path.realpath(path))
    folder = next(parent for parent in path.parents if parent.is_dir())
    try:
        return os.fsdecode(run_git(folder, *arguments, "--", path.relative_to(folder).as_posix()).stdout)
    except OSError:
        return ""
