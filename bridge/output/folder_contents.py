"""A folder that is ours as a whole, such as a cloud assembly: list it, compare it, and build it anew."""

import filecmp
import os
import posixpath
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bridge.model.problems import Position, error, shown

_MAX_ITEMS = 1_000_000  # in one copied folder


@dataclass(frozen=True, slots=True)
class CopiedFile:
    source: Path
    mode: int
    may_link: bool  # nothing rewrites the source, so a hard link will do


@dataclass(frozen=True, slots=True)
class SymbolicLink:
    target: str


@dataclass(frozen=True, slots=True)
class Subfolder:
    mode: int


FolderItem = bytes | CopiedFile | SymbolicLink | Subfolder


@dataclass(frozen=True, kw_only=True, slots=True)
class FolderContents:
    """All that a folder of ours is to hold."""

    items: Mapping[str, FolderItem]  # by their paths in the folder
    is_ignored: Callable[[str], bool]  # what another tool may leave there
    is_ignored_by_git: bool = False  # even where the files beside it are to be committed


def copied_items(
    source: Path, name: str, *, may_link: bool, keeps_every_link: bool, but: Callable[[Path], bool]
) -> dict[str, FolderItem]:
    """The items that copy a file or a folder to `name`, leaving out the real paths for which `but` holds.

    Unless `keeps_every_link`, a link that would break in the copy is replaced by what it leads to.
    """
    top = source.resolve()
    items: dict[str, FolderItem] = {}
    waiting: list[tuple[Path, str, tuple[Path, ...]]] = [(top, name, ())]
    try:
        for path, place, followed in waiting:
            if path != top and but(path):
                continue
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode):
                real, text = Path(os.path.realpath(path)), os.readlink(path)  # noqa: PTH115 (keeps the spelling)
                stays_inside = not followed and _is_inside(PurePosixPath(place).parent / Path(text).as_posix(), name)
                if keeps_every_link or stays_inside or path in followed or not path.exists():
                    items[place] = SymbolicLink(text)
                else:
                    waiting.append((real, place, (*followed, path)))
            elif stat.S_ISREG(mode):
                items[place] = CopiedFile(path, stat.S_IMODE(mode), may_link and not followed)
            elif stat.S_ISDIR(mode):
                items[place] = Subfolder(stat.S_IMODE(mode) | stat.S_IRWXU)  # or we could not replace it
                waiting += ((child, f"{place}/{child.name}", followed) for child in path.iterdir())
            if len(waiting) > _MAX_ITEMS:
                raise error(f"it holds more than {_MAX_ITEMS:,} files", at=Position(source), fix="leave some out")
    except OSError as cause:
        raise error(f"cannot read {shown(path)}: {cause.strerror}", fix="check its permissions") from None
    return items


def unchanged_items(folder: Path, contents: FolderContents) -> tuple[set[str], bool]:
    """The items that the folder holds already, and whether it holds all of them and nothing else."""
    found = dict(_listing(folder, contents.is_ignored))
    same = {
        name for name, item in contents.items.items() if name in found and _is_same(folder / name, found[name], item)
    }
    parents = _parents(contents)
    return same, len(same) == len(contents.items) and all(name in same or name in parents for name in found)


def build_folder(new: Path, contents: FolderContents, *, old: Path, unchanged: set[str]) -> None:
    """Make the folder `new`. Unchanged files are linked from the old folder, so they stay the very same files."""
    new.mkdir()
    # Every folder is made before any link, and nothing is overwritten, so no write can go through a link.
    for name in sorted(_parents(contents) | {name for name, item in contents.items.items() if type(item) is Subfolder}):
        (new / name).mkdir()
    for name, item in sorted(contents.items.items(), key=lambda pair: isinstance(pair[1], SymbolicLink)):
        path = new / name
        if isinstance(item, Subfolder):
            path.chmod(item.mode)
        elif isinstance(item, SymbolicLink):
            path.symlink_to(item.target)
        elif name in unchanged:
            _link_or_copy(old / name, path)
        elif isinstance(item, bytes):
            _create(path).write_bytes(item)
        elif item.may_link:
            _link_or_copy(item.source, path)
        else:
            shutil.copy2(item.source, _create(path))


def _create(path: Path) -> Path:
    path.touch(exist_ok=False)
    return path


def _link_or_copy(source: Path, path: Path) -> None:
    try:
        path.hardlink_to(source)
    except OSError:  # another file system, or one without hard links
        shutil.copy2(source, _create(path))


def _is_inside(path: PurePosixPath, top: str) -> bool:
    return PurePosixPath(posixpath.normpath(path)).is_relative_to(top)


def _parents(contents: FolderContents) -> set[str]:
    direct = {name.rpartition("/")[0] for name in contents.items} - {""}
    return direct | {str(parent) for name in direct for parent in PurePosixPath(name).parents[:-1]}


def _listing(folder: Path, is_ignored: Callable[[str], bool]) -> Iterator[tuple[str, os.stat_result]]:
    waiting = [""] if folder.is_dir() and not folder.is_symlink() else []
    for prefix in waiting:
        for path in (folder / prefix).iterdir():
            if not is_ignored(name := prefix + path.name):
                yield name, (status := path.lstat())
                waiting += [f"{name}/"] if stat.S_ISDIR(status.st_mode) else []


def _is_same(path: Path, status: os.stat_result, item: FolderItem) -> bool:
    if isinstance(item, SymbolicLink):
        return stat.S_ISLNK(status.st_mode) and os.readlink(path) == item.target  # noqa: PTH115
    if isinstance(item, Subfolder):
        return status.st_mode == stat.S_IFDIR | item.mode
    if isinstance(item, bytes):
        return stat.S_ISREG(status.st_mode) and path.read_bytes() == item
    return status.st_mode == stat.S_IFREG | item.mode and (
        path.samefile(item.source) or filecmp.cmp(path, item.source, shallow=False)
    )
