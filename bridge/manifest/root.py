"""One of the manifest's Terraform roots as one target sees it."""

import os
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.manifest.bindings import Binding, Expand, ExpandEach, bindings_of
from bridge.manifest.model import Declared, Manifest
from bridge.manifest.sections import RootSection
from bridge.manifest.states import Cli, StateFile, cli_of, state_of
from bridge.model.address import fold
from bridge.model.problems import Position


@dataclass(frozen=True, kw_only=True, slots=True)
class Root:
    key: str
    folder: Path
    snapshot: Path | None
    cli: Cli
    state: StateFile | Cli | None
    keys: tuple[str, ...] | None
    variables: Mapping[str, Binding]
    at: Position


def root_of(
    declared: Declared[RootSection],
    manifest: Manifest,
    folded_keys: Container[str],
    expand: Expand,
    expand_each: ExpandEach,
) -> Root:
    """`folded_keys` are the target's."""
    spec, at = declared.spec, declared.at
    keys = [expand(pattern, at) for pattern in spec.keys or ()]
    keys += (key for key in spec.optional_keys if fold(key) in folded_keys)
    folder = manifest.folder / expand(spec.dir, at)
    cli = cli_of(declared, folder, lambda text: expand(text, at))
    return Root(
        key=declared.name,
        folder=folder,
        snapshot=Path(os.path.normpath(manifest.folder / expand(spec.snapshot, at))) if spec.snapshot else None,
        cli=cli,
        state=state_of(declared, cli, lambda text: expand(text, at)),
        keys=tuple(keys) if spec.keys is not None or spec.optional_keys else None,
        variables=bindings_of(declared, "variables", spec.variables, expand, expand_each),
        at=at,
    )
