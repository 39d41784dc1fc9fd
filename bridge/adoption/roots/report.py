"""What the report of `init` says of a root."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bridge.adoption.roots.equivalents import addresses_of
from bridge.adoption.roots.keys import RootKeys
from bridge.adoption.roots.needs import CREDENTIALS, RootNeeds
from bridge.adoption.roots.queries import Queries
from bridge.adoption.roots.replacements import LookupEdits, Pin, Replacement
from bridge.model.problems import Position, Problem
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.lookups.providers import names_credentials


class Deletion(NamedTuple):
    at: Position
    data_source: str


@dataclass(frozen=True, kw_only=True, slots=True)
class RootReport:
    name: str
    folder: Path  # of its code
    keys: Sequence[str] = ()  # with none, the root is not in the manifest and has nothing below
    modules_folder: Path | None = None
    module_block: str | None = None
    external_block: str | None = None  # the query without the module
    unit_inputs: Mapping[Path, str] = field(default_factory=dict)
    replacements: Sequence[Replacement] = ()
    pins: Sequence[Pin] = ()
    deletions: Sequence[Deletion] = ()


def root_report(root: RootKeys, left: Container[Block], *, shares_envs: bool) -> RootReport:
    """`left` are the data sources that this root or another still needs."""
    name, folder = root.found.root.name, root.found.root.module.folder
    if not root.of:
        return RootReport(name=name, folder=folder)
    queries = Queries(root, shares_envs=shares_envs)
    edits = [
        (lookup, LookupEdits(root, lookup, module_keys, queries))
        for lookup in root.of
        for module_keys in dict.fromkeys(instance.module_keys for instance in lookup.addresses)
    ]
    kept = {lookup.block for lookup, each in edits if each.is_kept or lookup.block in left}
    deleted = dict.fromkeys(lookup.block for lookup in root.of if lookup.block not in kept)
    # A use inside a deleted data source goes with it.
    rows = (row for _, each in edits for use, row in each.rows.items() if use.within not in deleted)
    secret_blocks = {block.partition("\n")[0]: block for _, each in edits if (block := each.secret_block())}
    return RootReport(
        name=name,
        folder=folder,
        keys=root.names,
        modules_folder=queries.modules_folder,
        module_block="\n\n".join([*queries.module_blocks(), *secret_blocks.values()]),
        external_block=queries.external_block(),
        unit_inputs=queries.unit_inputs(),
        replacements=sorted(dict.fromkeys(rows), key=lambda row: (row.at.file, row.at.line or 0)),
        pins=list(dict.fromkeys(pin for _, each in edits if (pin := each.pin()))),
        deletions=[Deletion(block.at, ".".join((block.kind, *block.labels))) for block in deleted],
    )


def credential_problems(root: RootKeys, needs: RootNeeds) -> Iterator[Problem]:
    provider = root.found.root.provider
    addresses = (address for lookup in root.of if not lookup.is_aliased for address in addresses_of(lookup))
    if (
        provider
        and names_credentials(provider)
        and any(not any(map(each.get, ("state", *CREDENTIALS))) for each in addresses)
    ):
        message = "this provider may use credentials of its own, which parambridge does not inherit"
        yield Problem(
            message=message, at=provider.at, fix="if it does, set `role_arn` or `profile` on each environment"
        )
    blanks = {name: lookup for lookup in reversed([*root.of]) for name in needs.blanks_of(lookup)}
    for name, lookup in blanks.items():
        message = f"the files do not give {name}, which is part of the credentials of this look-up's provider"
        yield Problem(
            message=message, at=lookup.block.at, fix="fill in the blank variable in each environment's `vars`"
        )
