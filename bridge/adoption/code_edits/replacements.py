"""Work out a root's edits: a new expression for each use of a look-up, or a version for a data source that stays."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridge.adoption.code_edits.query_blocks import QueryBlocks, block_text, list_text, map_text, quoted
from bridge.adoption.roots.equivalents import (
    PARAMETER,
    SECRET_VERSION,
    attribute_text,
    can_be_pinned,
    has_equivalent,
    reads_by_arn,
    shape_of,
)
from bridge.adoption.roots.root_needs import RootKeys
from bridge.model.problems import Position
from bridge.terraform.hcl.nodes import Block, Literal
from bridge.terraform.lookups.find import Lookup
from bridge.terraform.roots.modules import InstanceKey
from bridge.terraform.roots.references import LookupUse, Shape, is_write_only

_SECRET_VALUES = ((SECRET_VERSION, "secret_string"), (SECRET_VERSION, "secret_binary"))
_TYPE_IS_LOST = (
    "an output arrives as text, so check its type: a list needs `lists`, a bool tobool(), a number tonumber(),"
    " and a map jsondecode()"
)
_ITEMS_ARE_TEXT = (
    "`lists` gives the items as text; a map, or a list of numbers or objects, needs jsondecode() of `values`"
)
_SECRET_STAYS = "parambridge never gives a secret's value, so this stays, and its data source gets the locked version"
_WRITE_ONLY = "to write the secret again when it moves, set the argument's `_wo_version` from `wo_versions`"
_OUTPUT_STAYS = "this output may be a credential, so it gets no key: keep the data source for it"


@dataclass(frozen=True, kw_only=True, slots=True)
class Replacement:
    """One use of a data source, and the expression that takes its place. With none, the use stays."""

    at: Position
    old: str
    new: str | None = None
    note: str | None = None
    is_secret_value: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class VersionArgument:
    """An argument that makes a data source read the locked version."""

    at: Position
    data_source: str
    argument: str
    value: str
    note: str | None = None


class LookupEdits:
    """The edits for the instances of a data source within one instance of its module."""

    def __init__(
        self, root: RootKeys, lookup: Lookup, module_keys: tuple[InstanceKey, ...], queries: QueryBlocks
    ) -> None:
        self._root, self._lookup, self._queries, self._module = root, lookup, queries, queries.module_of(lookup)
        self._type = lookup.block.labels[0]
        self._reads = {
            read: key for read, key in root.by_lookup[lookup].items() if read.instance.module_keys == module_keys
        }
        self._passing = f"pass it in through {lookup.module_path(module_keys)}" if lookup.calls else None
        self._secret_module = "secret_" + next(iter(self._reads.values())).name
        self._source = next(iter(self._reads.values())).source
        self.rows = {use: self._row(use) for use in lookup.uses}

    @property
    def is_kept(self) -> bool:
        return any(row.new is None for row in self.rows.values())

    def pin(self) -> VersionArgument | None:
        lookup, module = self._lookup, self._module
        if not (self.is_kept and can_be_pinned(lookup)):
            return None
        key = self._selected(self._keys(None), "each.key" if self._is_for_each else "count.index")
        if self._type == SECRET_VERSION:
            argument, value = "version_id", f"lookup({module}.versions, {key}, null)"  # one that rotates has none
        else:
            names = "arns" if reads_by_arn(lookup) else "names"
            argument, value = "name", f'"${{{module}.{names}[{key}]}}:${{{module}.versions[{key}]}}"'
        return VersionArgument(
            at=lookup.block.at, data_source=lookup.block.address, argument=argument, value=value, note=self._passing
        )

    def secret_block(self) -> str | None:
        """The call of the `secret` module that the new expressions need."""
        if not any(row.is_secret_value and row.new for row in self.rows.values()):
            return None
        arguments, secrets = {"source": self._queries.source("secret")}, f"{self._module}.secrets"
        names = self._keys(None).values()
        if self._is_single:
            arguments["secret"] = f"{secrets}[{quoted(*names)}]"
        else:
            wanted = f"contains({list_text(dict.fromkeys(names))}, key)"
            arguments |= {"for_each": f"{{ for key, secret in {secrets} : key => secret if {wanted} }}"}
            arguments |= {"secret": "each.value"}
        if provider := self._lookup.block.attributes.get("provider"):
            arguments["providers"] = "{ aws = " + provider.source.strip('"') + " }"
        return block_text(f'module "{self._secret_module}"', arguments)

    @property
    def _is_for_each(self) -> bool:
        return "for_each" in self._lookup.block.attributes

    @property
    def _is_single(self) -> bool:
        """Whether the data source has exactly one instance, in every environment."""
        return len({read.instance for read in self._reads}) == 1 and self._is_everywhere

    @property
    def _is_everywhere(self) -> bool:
        return all(len(self._lookup.addresses[read.instance]) == len(self._root.found.envs) for read in self._reads)

    def _keys(self, output: str | None) -> dict[InstanceKey, str]:
        found = {read.instance.key: key.name for read, key in self._reads.items() if read.output == output}
        return dict(sorted(found.items(), key=lambda pair: pair[0] if pair[0] is not None else 0))

    def _all(self, keys: Mapping[InstanceKey, str]) -> str:
        return map_text({str(at): name for at, name in keys.items()}) if self._is_for_each else list_text(keys.values())

    def _selected(self, keys: Mapping[InstanceKey, str], index: str) -> str:
        return quoted(*keys.values()) if len(keys) == 1 and not self._is_for_each else f"{self._all(keys)}[{index}]"

    def _key(self, use: LookupUse) -> str | None:
        """An expression for the name of the key that the use reads."""
        keys = self._keys(use.output)
        if use.index is None:
            return quoted(*keys.values()) if list(keys) == [None] else None
        if isinstance(use.index, Literal):
            name = {str(at): name for at, name in keys.items()}.get(str(use.index.value))
            return name and quoted(name)
        if use.index.at.file.suffix == ".json" and use.index.source.startswith("$"):
            return None
        # Inside try(), an index past the end must still fail.
        return f"{self._all(keys)}[{use.index.source}]" if use.is_in_try else self._selected(keys, use.index.source)

    def _row(self, use: LookupUse) -> Replacement:
        attributes = {use.attribute, *(use.item_attributes or ())}
        is_secret = any((self._type, attribute) in _SECRET_VALUES for attribute in attributes)
        reads_value = self._type == PARAMETER and not attributes.isdisjoint(("value", "insecure_value"))
        is_secret |= reads_value and (self._lookup.decrypts or self._may_read_a_secret(use))
        if is_secret and (new := self._from_secret_module(use)):
            return Replacement(at=use.at, old=use.source, new=new, note=_WRITE_ONLY, is_secret_value=True)
        if is_secret:
            return Replacement(at=use.at, old=use.source, note=_SECRET_STAYS, is_secret_value=True)
        if use.output in self._lookup.withheld:
            return Replacement(at=use.at, old=use.source, note=_OUTPUT_STAYS, is_secret_value=True)
        if has_equivalent(self._lookup, use) and (new := self._new(use)):
            return Replacement(at=use.at, old=use.source, new=new, note="; ".join(self._cautions(use)) or None)
        return Replacement(at=use.at, old=use.source, note="no equivalent: keep the data source for this")

    def _may_read_a_secret(self, use: LookupUse) -> bool:
        return any(key in self._root.secrets and use.may_read(read.instance.key) for read, key in self._reads.items())

    def _from_secret_module(self, use: LookupUse) -> str | None:
        """The expression that reads the secret through the `secret` module, if the use allows that.

        That module's value is ephemeral, and it is called from the root, with the root's providers.
        """
        lookup = self._lookup
        if use.attribute not in ("value", "secret_string") or use.after_splat is not None or use.is_in_try:
            return None
        if lookup.calls or "region" in lookup.block.attributes or (key := self._key(use)) is None:
            return None
        if lookup.block.kind != "ephemeral" and not is_write_only(lookup.module, use):
            return None
        return f"module.{self._secret_module}{'' if self._is_single else f'[{key}]'}.value"

    def _new(self, use: LookupUse) -> str | None:
        def text(attribute: str | None, key: str) -> str | None:
            return attribute_text(self._lookup, use, attribute, self._module, key)

        keys = self._keys(use.output or next(iter(self._lookup.outputs)))
        if use.after_splat is not None and self._is_single:
            return f"[{text(use.attribute, quoted(*keys.values()))}{use.after_splat}]"
        if use.after_splat is not None:
            item = f"{text(use.attribute, 'param_key')}{use.after_splat}"
        elif use.item_attributes is not None:
            item = "{" + ",".join(f" {name} = {text(name, 'param_key')} " for name in use.item_attributes) + "}"
            item = item.replace(" , ", ", ")
        else:
            return (key := self._key(use)) and text(use.attribute, key)
        # An instance exists exactly where its key does. A path's key is not among the results.
        source, is_everywhere = self._source, self._is_everywhere
        if source.is_path and not is_everywhere:
            return None
        present = "names" if source.is_parameter or source.is_in_secrets_manager else "values"
        condition = "" if is_everywhere else f" if contains(keys({self._module}.{present}), param_key)"
        if self._is_for_each:
            return f"{{ for param_name, param_key in {self._all(keys)} : param_name => {item}{condition} }}"
        return f"[for param_key in {self._all(keys)} : {item}{condition}]"

    def _cautions(self, use: LookupUse) -> Iterator[str]:
        if self._passing:
            yield self._passing
        if self._source.get("state"):
            yield _ITEMS_ARE_TEXT if shape_of(self._lookup, use) is Shape.LIST else _TYPE_IS_LOST
        if self._source.is_path:
            yield "sorted by key"


@dataclass(frozen=True, kw_only=True, slots=True)
class RootEdits:
    """Everything to paste, replace and delete in one root."""

    name: str
    folder: Path  # of its code
    keys: Sequence[str] = ()  # with none, the root is not in the manifest and has nothing below
    modules_folder: Path | None = None
    module_block: str | None = None
    external_block: str | None = None  # the query without the module
    unit_inputs: Mapping[Path, str] = field(default_factory=dict)
    replacements: Sequence[Replacement] = ()
    pins: Sequence[VersionArgument] = ()
    deletions: Sequence[Block] = ()  # the data sources that nothing uses once the replacements are made


def root_edits(root: RootKeys, left: Container[Block], *, shares_envs: bool) -> RootEdits:
    """Gather a root's edits. `left` are the data sources that this root or another still needs."""
    name, folder = root.found.root.name, root.found.root.module.folder
    if not root.by_lookup:
        return RootEdits(name=name, folder=folder)
    queries = QueryBlocks(root, shares_envs=shares_envs)
    edits = [
        (lookup, LookupEdits(root, lookup, module_keys, queries))
        for lookup in root.by_lookup
        for module_keys in dict.fromkeys(instance.module_keys for instance in lookup.addresses)
    ]
    kept = {lookup.block for lookup, edit in edits if edit.is_kept or lookup.block in left}
    deleted = dict.fromkeys(lookup.block for lookup in root.by_lookup if lookup.block not in kept)
    # A use inside a deleted data source goes with it.
    rows = (row for _, edit in edits for use, row in edit.rows.items() if use.within not in deleted)
    secret_blocks = {block.partition("\n")[0]: block for _, edit in edits if (block := edit.secret_block())}
    return RootEdits(
        name=name,
        folder=folder,
        keys=root.names,
        modules_folder=queries.modules_folder,
        module_block="\n\n".join([*queries.module_blocks(), *secret_blocks.values()]),
        external_block=queries.external_block(),
        unit_inputs=queries.unit_inputs(),
        replacements=sorted(dict.fromkeys(rows), key=lambda row: (row.at.file, row.at.line or 0)),
        pins=list(dict.fromkeys(pin for _, edit in edits if (pin := edit.pin()))),
        deletions=list(deleted),
    )
