"""Read a lock as it was at a git revision."""

import subprocess
from dataclasses import replace
from pathlib import Path

from bridge.lock import Lock
from bridge.lock.storage import MAX_LOCK_BYTES, parse_lock
from bridge.manifest import Manifest, Target
from bridge.model.paths import relative_path
from bridge.model.problems import BridgeError, Position, error, shown
from bridge.output.git import run_git

_OTHER_REVISION = "name another revision"


def lock_at(manifest: Manifest, target: Target, revision: str) -> Lock | None:
    """None where the lock did not exist then. It is as it was stored, so it may hold text that is now secret."""
    folder, path = manifest.folder.resolve(), manifest.lock_path(target)
    commit, name = _commit(folder, revision), f"{shown(path)} at {revision}"
    relative = relative_path(path.resolve(), folder)
    listed = _output(folder, name, "ls-tree", "--long", "-z", commit, "--", relative)
    if not listed:
        return None
    mode, _, blob, size = listed.partition(b"\t")[0].decode().split()
    if not mode.startswith("100"):
        raise error(f"{name} is not a plain file", fix=_OTHER_REVISION)
    if size.isdecimal() and int(size) > MAX_LOCK_BYTES:
        raise error(f"{name} is larger than {MAX_LOCK_BYTES // 2**20} MiB", fix=_OTHER_REVISION)
    try:
        lock = parse_lock(_output(folder, name, "cat-file", "blob", blob).decode("utf-8-sig"), path, env=target.env)
    except UnicodeDecodeError:
        raise error(f"{name} is not UTF-8 text", fix=_OTHER_REVISION) from None
    except BridgeError as cause:
        # The line is the old file's, so it must not read as a place in today's.
        problems = (
            replace(problem, at=None, message=f"{problem.at} at {revision}: {problem.message}", fix=_OTHER_REVISION)
            if problem.at
            else problem
            for problem in cause.problems
        )
        raise BridgeError(*problems) from None
    if lock.region != target.region:
        raise error(f"{name} was made in {lock.region}, not {target.region}", fix=_OTHER_REVISION)
    return lock


def _commit(folder: Path, revision: str) -> str:
    if revision.startswith("-") or not revision:
        fault = f"{revision} starts with a dash, so it" if revision else "an empty text"
        raise error(f"{fault} is not a git revision", fix="name a branch, a tag or a commit, such as origin/main")
    if (found := _git(folder, "rev-parse", "--show-toplevel")).returncode:
        if b"not a git repository" not in found.stderr:
            raise error(
                f"git cannot read the repository: {_reason(found)}", at=Position(folder), fix="see `git status`"
            )
        message = f"the manifest is not in a git repository, so there is no revision {revision}"
        raise error(message, at=Position(folder), fix="run this in a clone that has the locks' history")
    # Two steps, since `:/text` takes all that follows it as its text.
    for suffix in ("", "^{commit}"):
        wanted = found.stdout.decode().strip() + suffix if suffix else revision
        if (found := _git(folder, "rev-parse", "--verify", "--quiet", wanted)).returncode or found.stdout[:1] == b"^":
            fix = "check its spelling, or fetch it; a shallow clone needs `git fetch --unshallow`, or `fetch-depth: 0`"
            raise error(f"git has no commit named {revision}", fix=fix)
    return found.stdout.decode().strip()


def _output(folder: Path, name: str, *arguments: str) -> bytes:
    if (done := _git(folder, *arguments)).returncode:
        raise error(f"git cannot read {name}: {_reason(done)}", fix=f"fetch it, or {_OTHER_REVISION}")
    return done.stdout


def _reason(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return run_git(folder, "--literal-pathspecs", *arguments)
    except OSError as cause:
        raise error(f"git could not be run: {cause.strerror}", fix="install git, and put it on the PATH") from None
