"""Copy code that has the output folder inside it, so that no package takes in what we generate."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bridge.manifest import Manifest, Target
from bridge.output.folder_contents import FolderContents, copied_items
from bridge.output.record import RECORD

_NEVER_BUILT = (".git", ".aws-sam")


def output_test(manifest: Manifest, root: Path) -> Callable[[Path], bool]:
    """Tells whether a real path holds only output. `root` is this run's, which may be half written."""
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
    """Hard links keep it cheap. Symbolic ones would not do, since `npm pack` and Docker do not follow them."""
    but = partial(_is_left_out, is_output)
    items = copied_items(source, "code", may_link=True, keeps_every_link=False, but=but)
    return FolderContents(
        items={name.partition("/")[2]: item for name, item in items.items() if "/" in name},
        is_ignored=_NEVER_BUILT.__contains__,
        is_ignored_by_git=True,  # the user's own rules do not reach the copy
    )


def _is_left_out(is_output: Callable[[Path], bool], path: Path) -> bool:
    return path.name in _NEVER_BUILT or is_output(path)
