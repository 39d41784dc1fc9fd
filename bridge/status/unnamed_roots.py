"""Find the Terraform roots that read the manifest's values, and that it does not name."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from bridge.manifest import Manifest, Target
from bridge.manifest.root import LOCAL_WORKSPACES
from bridge.manifest.scope import Scope
from bridge.model.consumer import Consumer
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, shown
from bridge.output.user_files import find_files
from bridge.run.session import Session
from bridge.status.report import Verdict
from bridge.terraform.hcl.module import Module, is_code_file
from bridge.terraform.hcl.nodes import Block, Object, literal_text
from bridge.terraform.roots.code import packaged_as
from bridge.terraform.roots.modules import backends_of, read_with_children
from bridge.terraform.roots.queries import is_external

_LOCAL_STATE = "terraform.tfstate"
_PACKAGED_SOURCE = re.compile(r"(?i)parambridge.*/(parameters|stack)\b")


def unnamed_roots(session: Session, target: Target) -> dict[Consumer, Verdict]:
    """Nothing says where the state of such a root is, so what it holds cannot be compared."""
    manifest = session.manifest
    found = session.aws.once("unnamed roots", lambda: list(_roots(manifest)))
    return {
        Consumer("root", shown(folder)): _verdict(manifest, folder, query)
        for folder, query in reversed(found)
        if _written(query, "env") in (None, target.env) and _written(query, "region") in (None, target.region)
    }


def _roots(manifest: Manifest) -> Iterator[tuple[Path, Block]]:
    """Only a folder with a backend or a local state counts: any other may be a module, or an example."""
    top, named = normal(manifest.folder), _named_folders(manifest)
    files = find_files(top, []).kept
    others = {path.parent for path in files if path.name == manifest.path.name} - {top}
    for folder in dict.fromkeys(path.parent for path in files if is_code_file(path.name)):
        if folder in named or any(folder.is_relative_to(other) for other in others):
            continue
        modules = read_with_children(folder)
        has_state = any((folder / name).exists() for name in (_LOCAL_STATE, LOCAL_WORKSPACES))
        if folder in modules and (has_state or backends_of(modules[folder])):
            queries = (query for module in modules.values() for query in _queries(module, modules.get))
            yield from ((folder, query) for query in queries if _is_for(manifest, folder, query))


def _named_folders(manifest: Manifest) -> set[Path]:
    folders = set()
    for target in manifest.targets():
        scope = Scope(manifest, target)
        for root in manifest.roots.values():
            with suppress(BridgeError):
                folders.add(normal(manifest.folder / scope.expand(root.spec.dir, root.at)))
    return folders


def _queries(module: Module, module_in: Callable[[Path], Module | None]) -> Iterator[Block]:
    for block in () if packaged_as(module) else module.blocks:
        if is_external(block):
            if re.search(r"(?s)bridge.*external", block.attributes["program"].source):
                yield block
        elif block.kind == "module" and "env" in block.attributes:
            called = (folder := module.called_folder(block)) and module_in(folder)
            if packaged_as(called) if called else _PACKAGED_SOURCE.search(_written(block, "source") or ""):
                yield block


def _is_for(manifest: Manifest, folder: Path, query: Block) -> bool:
    named = _written(query, "manifest")
    return named is None or normal(folder / named) == normal(manifest.path)


def _written(block: Block, name: str) -> str | None:
    """An argument of a module's call or of a query, where it is plain text."""
    if isinstance(query := block.attributes.get("query"), Object):
        return next((literal_text(value) for key, value in query.pairs if literal_text(key) == name), None)
    return literal_text(block.attributes.get(name))


def _verdict(manifest: Manifest, folder: Path, query: Block) -> Verdict:
    place = folder.relative_to(normal(manifest.folder))
    key = re.sub(r"[^A-Za-z0-9]+", "-", "-".join(place.parts)).strip("-") or "main"
    fields = {"dir": place.as_posix()}
    fields |= {"state": (place / _LOCAL_STATE).as_posix()} if (folder / _LOCAL_STATE).exists() else {"cli": "terraform"}
    entry = ", ".join(f"{name}: {json.dumps(text)}" for name, text in fields.items())
    if env := _written(query, "env"):
        entry += f", environments: [{env}]"
    note = f"{query.at} reads values, and the manifest does not name its root"
    return Verdict("unknown", note, f"add `{key}: {{{entry}}}` under the manifest's `terraform`")
