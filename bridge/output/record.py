"""A target's output folder, and the record of what we wrote there, so that nothing stale lingers."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from bridge.document import read_bytes
from bridge.manifest import Manifest, Target
from bridge.model.paths import normal, relative_path
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any
from bridge.output.folder_contents import FolderContents, copied_items
from bridge.output.folder_lock import cannot_write
from bridge.output.git import ignored_names, refuse_tracked, stage_ignore_file
from bridge.output.writer import DryRunWriter, PrivateBytes, Writer, as_committed

RECORD = ".parambridge.json"
ASSEMBLY = "cdk.out"
EVERY_KEY = "every key"  # the owner of the one file of a manifest with no stacks
Content = bytes | FolderContents
Owners = dict[str, dict[str, str]]  # by owner, each file's hash
_WHOLE_FOLDER = "folder"  # in place of a hash
_WHOLE_FOLDERS = re.compile(rf"[^/]+/({re.escape(ASSEMBLY)}|code(-\d+)?)")  # an assembly, and a copy of code
_PRIVATE = "private"  # in place of a hash, from which a short password could be worked out
_MAX_RECORD_BYTES = 64 * 2**20
_LEADS_OUT = re.compile(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)|\0")
_NEVER_BUILT = (".git", ".aws-sam")


def output_root(manifest: Manifest, given: Path | None) -> Path:
    return normal(given.absolute()) if given else manifest.folder / "build"


def target_folder(root: Path, target: Target) -> Path:
    return root / target.env / target.region


def stage_outputs(
    writer: Writer | DryRunWriter,
    manifest: Manifest,
    folder: Path,
    files: Mapping[str, Mapping[str, Content]],
    *,
    owners: Collection[str],
    committed: Collection[str] = (),
) -> set[str]:
    """Stage a target's files, remove the stale ones, and return the owners whose files change.

    `files` is by owner, such as "stack app", and `owners` are all that still exist.
    Git is made to ignore all that is private, and every file whose owner is not among the `committed`.
    """
    writer.clear_staged(folder, deep=True)
    record = _read_record(folder / RECORD)
    contents = {name: data for owned in files.values() for name, data in owned.items()}
    foreign = _foreign(folder, contents, record)
    if isinstance(writer, Writer):
        raise_any(_in_the_way(folder / name) for name in foreign if not _holds(folder / name, contents[name]))
    # Two manifests may share a folder, and neither may tidy away the other's files.
    ours = relative_path(manifest.path, folder)
    before = record.pop(ours, {})
    after = {owner: hashes for owner, hashes in before.items() if owner in owners}
    for owner, owned in files.items():
        # A user's file that needs no change stays theirs.
        after[owner] = {name: _hash(data) for name, data in owned.items() if name not in foreign}
    if after:
        record[ours] = after
    kept = {name for name, _ in _entries(record)}
    changed = set()
    for owner, hashes in before.items():
        for name, written in hashes.items():
            if name not in kept and _may_remove(folder, name, written):
                (writer.remove_folder if written == _WHOLE_FOLDER else writer.remove)(folder / name)
                changed.add(owner)
    if isinstance(writer, Writer):
        refuse_tracked(folder / name for name, data in contents.items() if isinstance(data, PrivateBytes))
        stage_ignore_file(writer, folder, _to_ignore(folder, files, kept, committed))
    if record:
        writer.write(folder / RECORD, json.dumps(record, indent=1, sort_keys=True).encode() + b"\n")
    else:
        writer.remove(folder / RECORD)
    for owner, owned in files.items():
        for name, data in owned.items():
            path = folder / name
            if writer.write(path, data) if isinstance(data, bytes) else writer.write_folder(path, data):
                changed.add(owner)
    return changed


def drop_removed_targets(writer: Writer, manifest: Manifest, root: Path) -> None:
    for record in sorted(root.glob(f"*/*/{RECORD}")):
        if not manifest.has_target(Target(*record.parts[-3:-1])):
            stage_outputs(writer, manifest, record.parent, {}, owners=())


def _to_ignore(
    folder: Path, files: Mapping[str, Mapping[str, Content]], kept: Collection[str], committed: Collection[str]
) -> set[str]:
    """Return the names for the folder's .gitignore.

    A stack's folder is ignored whole, since SAM builds in it. What this run leaves alone stays as it is.
    """
    tops = set(map(_top, kept))
    untouched = tops - {_top(name) for owned in files.values() for name in owned}
    names = {name for name in ignored_names(folder) if _top(name) in untouched}
    for owner, owned in files.items():
        for name, data in owned.items():
            if owner not in committed:
                names.add(_top(name))
            elif isinstance(data, PrivateBytes) or (isinstance(data, FolderContents) and data.is_ignored_by_git):
                names.add(name)
    # The record goes where the files go, so that a clone knows them for ours.
    return names | {RECORD} if tops and tops <= names else names


def _top(name: str) -> str:
    return name.partition("/")[0]


def _entries(record: Mapping[str, Owners]) -> list[tuple[str, str]]:
    return [entry for owners in record.values() for hashes in owners.values() for entry in hashes.items()]


def _foreign(folder: Path, contents: Mapping[str, Content], record: Mapping[str, Owners]) -> list[str]:
    """The names under which something stands that we did not write. A file of ours stays ours when it is edited."""
    recorded = dict(_entries(record))

    def is_free(name: str) -> bool:
        path, is_file = folder / name, isinstance(contents[name], bytes)
        if not os.path.lexists(path) or path.is_symlink():
            return not path.is_symlink()
        if name not in recorded:
            return not is_file and path.is_dir() and not any(path.iterdir())
        # A link on the way may have come later, and lead to the user's files.
        return _is_plain(folder, name) or (is_file and recorded[name] in (_PRIVATE, _hash(path.read_bytes())))

    try:
        return [name for name in contents if not is_free(name)]
    except OSError as cause:
        raise cannot_write(Path(cause.filename or folder), cause) from None


def _holds(path: Path, data: Content) -> bool:
    return type(data) is bytes and path.is_file() and not path.is_symlink() and read_bytes(path) == data


def _in_the_way(path: Path) -> Problem:
    what = "symbolic link" if path.is_symlink() else "folder" if path.is_dir() else "file"
    message = f"this {what} was not generated by parambridge, so it is not replaced"
    return Problem(at=Position(path), message=message, fix="delete it, or choose another --out")


def _read_record(path: Path) -> dict[str, Owners]:
    if path.is_symlink():
        raise BridgeError(_in_the_way(path))
    if not path.is_file():
        return {}
    with suppress(ValueError, AttributeError, RecursionError):
        record = {
            manifest: {owner: dict(hashes.items()) for owner, hashes in owners.items()}
            for manifest, owners in json.loads(read_bytes(path, limit=_MAX_RECORD_BYTES)).items()
        }
        if not any(_LEADS_OUT.search(name) for name, _ in _entries(record)):
            return record
    raise error("the record of generated files is damaged", at=Position(path), fix="delete its folder, and run again")


def _may_remove(folder: Path, name: str, written: str) -> bool:
    """Whether the file is as we wrote it, or is gone."""
    path = folder / name
    try:
        is_plain = _is_plain(folder, name)
        if written == _WHOLE_FOLDER:
            return is_plain and bool(_WHOLE_FOLDERS.fullmatch(name)) and path.is_dir()
        if not path.is_file():
            return is_plain and not os.path.lexists(path)
        return is_plain and written in (_PRIVATE, *map(_hash, as_committed(path.read_bytes())))
    except (OSError, RuntimeError, ValueError):  # a name that no file can have, or a loop of links
        return False


def _is_plain(folder: Path, name: str) -> bool:
    """Whether no link lies on the way to this name. We write none."""
    return (folder / name).resolve() == folder.resolve() / name


def _hash(data: Content) -> str:
    if isinstance(data, PrivateBytes):
        return _PRIVATE
    return hashlib.sha256(data).hexdigest()[:16] if isinstance(data, bytes) else _WHOLE_FOLDER


def output_test(manifest: Manifest, root: Path) -> Callable[[Path], bool]:
    """Return a test of whether a real path holds only output. `root` is this run's, which may be half written."""
    root = Path(os.path.realpath(root))
    on_the_way = {root, *root.parents}

    def is_output(path: Path) -> bool:
        if os.path.isfile(path / RECORD):  # noqa: PTH113 (Path's raises for a folder that cannot be searched)
            return True
        if path.parent.parent == root:
            return manifest.has_target(Target(path.parent.name, path.name))
        return (path in on_the_way or path.parent == root) and path.is_dir() and all(map(is_output, path.iterdir()))

    return is_output


def code_copy(source: Path, is_output: Callable[[Path], bool]) -> FolderContents:
    """Copy code that has the output folder inside it, so that no package takes in what we generate.

    Hard links keep it cheap. Symbolic ones would not do, since `npm pack` and Docker do not follow them.
    """

    def is_left_out(path: Path) -> bool:
        return path.name in _NEVER_BUILT or is_output(path)

    items = copied_items(source, "code", may_link=True, keeps_every_link=False, but=is_left_out)
    return FolderContents(
        items={name.partition("/")[2]: item for name, item in items.items() if "/" in name},
        is_ignored=_NEVER_BUILT.__contains__,
        is_ignored_by_git=True,  # the user's own rules do not reach the copy
    )
