"""Find the Terraform roots that read the manifest's values, and that it does not name."""

import glob
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from bridge.document import read_bytes
from bridge.manifest import Manifest, Target
from bridge.manifest.loading import FILE_NAME
from bridge.manifest.root import LOCAL_WORKSPACES
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope
from bridge.model.consumer import Consumer
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, shown
from bridge.output.user_files import find_files
from bridge.run.session import Session
from bridge.status.report import Verdict
from bridge.terraform.hcl.module import Module, is_code_file, read_module
from bridge.terraform.hcl.nodes import Block, Object, literal_text
from bridge.terraform.roots.code import packaged_as
from bridge.terraform.roots.modules import backends_of, modules_below
from bridge.terraform.roots.queries import is_external
from bridge.terraform.terragrunt.unit import is_unit, read_unit, unit_folders
from bridge.terraform_state.outputs import MAX_STATE_BYTES, StateError, parse_state

_LOCAL_STATE = "terraform.tfstate"
_PACKAGED_SOURCE = re.compile(r"(?i)parambridge.*/(parameters|stack)\b")
_NOT_DEPLOYED = {"example", "examples", "fixtures", "testdata", "tests"}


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
    """Only a Terragrunt unit, or a folder with a backend or a local state, counts: any other may be a module."""
    top, is_named, module_in = normal(manifest.folder), _naming(manifest), cache(_module)
    files = [path for path in find_files(top, []).kept if _NOT_DEPLOYED.isdisjoint(path.relative_to(top).parts)]
    manifests = [path for path in files if path.name in (FILE_NAME, manifest.path.name)]
    own_queries = cache(lambda module: list(_queries(module, module_in)))

    def queries(code: Path) -> list[Block]:
        modules = modules_below(module, module_in) if (module := module_in(code)) else []
        return [query for module in modules for query in own_queries(module)]

    folders = dict.fromkeys(path.parent for path in files if is_code_file(path.name))
    asking = [folder for folder in folders if not is_named(folder) and queries(folder)]
    # The code of a unit often has an empty backend, for Terragrunt to fill in.
    units = {folder: read_unit(folder, lambda _: True).code for folder in (unit_folders(files) if asking else ())}
    plain = (folder for folder in asking if folder not in units.values() and _has_state(folder, module_in(folder)))
    for folder, code in ({folder: folder for folder in plain} | units).items():
        if isinstance(code, Path) and not is_named(folder):
            yield from ((folder, query) for query in queries(code) if _is_for(manifest, manifests, folder, query))


def _module(folder: Path) -> Module | None:
    with suppress(BridgeError):
        return read_module(folder)
    return None


def _naming(manifest: Manifest) -> Callable[[Path], bool]:
    """Return a test of whether a folder is a root's `dir` in some target."""
    folders = set()
    for scope in (Scope(manifest, target) for target in manifest.targets()):
        for root in (manifest.roots[key] for key in scope.root_keys):
            with suppress(BridgeError):
                folders.add(str(normal(manifest.folder / scope.expand(root.spec.dir, root.at))))
    patterns = [glob.escape(name).replace(UNKNOWN_ACCOUNT, "*") for name in folders if UNKNOWN_ACCOUNT in name]
    return lambda folder: str(folder) in folders or any(fnmatchcase(str(folder), pattern) for pattern in patterns)


def _has_state(folder: Path, module: Module | None) -> bool:
    """`terraform destroy` leaves a local state that is empty."""
    for path in (folder / _LOCAL_STATE, *folder.glob(f"{LOCAL_WORKSPACES}/*/{_LOCAL_STATE}")):
        with suppress(BridgeError, StateError):
            if not parse_state(read_bytes(path, limit=MAX_STATE_BYTES)).is_empty:
                return True
    return bool(module and backends_of(module))


def _queries(module: Module, module_in: Callable[[Path], Module | None]) -> Iterator[Block]:
    for block in () if packaged_as(module) else module.blocks:
        if is_external(block):
            if re.search(r"(?s)bridge.*external", block.attributes["program"].source):
                yield block
        elif block.kind == "module" and "env" in block.attributes:
            called = (folder := module.called_folder(block)) and module_in(folder)
            if packaged_as(called) if called else _PACKAGED_SOURCE.search(_written(block, "source") or ""):
                yield block


def _is_for(manifest: Manifest, manifests: Sequence[Path], folder: Path, query: Block) -> bool:
    """A query that names no manifest reads the nearest one above it."""
    own = normal(manifest.path)
    if named := _written(query, "manifest"):
        return normal(folder / named) == own
    return not any(folder.is_relative_to(path.parent) for path in manifests if path != own)


def _written(block: Block, name: str) -> str | None:
    """An argument of a module's call or of a query, where it is plain text."""
    if isinstance(query := block.attributes.get("query"), Object):
        return next((literal_text(value) for key, value in query.pairs if literal_text(key) == name), None)
    return literal_text(block.attributes.get(name))


def _verdict(manifest: Manifest, folder: Path, query: Block) -> Verdict:
    place = folder.relative_to(normal(manifest.folder))
    key = re.sub(r"[^A-Za-z0-9]+", "-", "-".join(place.parts)).strip("-") or "main"
    while key in manifest.roots:
        key += "-2"
    fields = {"dir": place.as_posix()}
    if (folder / _LOCAL_STATE).exists():
        fields["state"] = (place / _LOCAL_STATE).as_posix()
    else:
        fields["cli"] = "terragrunt" if is_unit(folder) else "terraform"
    entry = ", ".join(f"{name}: {json.dumps(text)}" for name, text in fields.items())
    if env := _written(query, "env"):
        entry += f", environments: [{env}]"
    note = f"{query.at} reads values, and the manifest does not name its root"
    return Verdict("unknown", note, f"add `{key}: {{{entry}}}` under the manifest's `terraform`")
