"""Work out the keys that a root's look-ups need, with their sources as the manifest will spell them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from re import Match
from typing import NamedTuple

from bridge.adoption.keys import DraftKey, NeededValue, SourceName, ValueReader, matching_keys, source_name_in
from bridge.adoption.names import is_specific, words
from bridge.adoption.roots.equivalents import sources_of
from bridge.adoption.roots.lookups import RootLookups
from bridge.adoption.targets import Targets
from bridge.adoption.yaml_text import variable_text
from bridge.manifest.names import BUILT_IN_VARIABLES
from bridge.model.address import Address
from bridge.model.consumer import Consumer
from bridge.model.paths import relative_path
from bridge.terraform.evaluation.values import ACCOUNT, REGION
from bridge.terraform.lookups.find import Lookup, LookupInstance
from bridge.terraform.roots.providers import BLANK
from bridge.terraform.roots.var_files import variable_names

CREDENTIALS = ("profile", "role_arn")


class LookupOutput(NamedTuple):
    """One thing that a look-up reads, and so one key."""

    instance: LookupInstance
    output: str | None


class RootNeeds:
    """The values that all roots' look-ups need, and the credentials that they share in each environment."""

    def __init__(
        self, roots: Sequence[RootLookups], targets: Targets, top: Path, read_by_stacks: Container[SourceName]
    ) -> None:
        self._targets, self._top, self._read_by_stacks = targets, top, read_by_stacks
        self.credentials = _common_credentials(targets, roots)  # by environment
        self.blanks: dict[str, dict[str, str]] = {}  # by environment and digest, the variable that the user must give
        self.by_lookup: dict[Lookup, dict[LookupOutput, NeededValue]] = {}
        for found in roots:
            avoid = frozenset(
                name for variable in variable_names(found.root.module) for name in matching_keys(variable)
            )
            regions = {env: found.root.regions(env, targets.regions) for env in found.envs} if found.converted else {}
            self.by_lookup |= {lookup: dict(self._needs(found, lookup, avoid, regions)) for lookup in found.converted}

    def blanks_of(self, lookup: Lookup) -> list[str]:
        """The `vars` that the user must fill in for the look-up's keys."""
        found = (
            self.blanks[env][match["digest"]]
            for env, address in sources_of(lookup)
            for match in BLANK.finditer(str(address))
        )
        return list(dict.fromkeys(found))

    def _needs(
        self, found: RootLookups, lookup: Lookup, avoid: frozenset[str], regions: Mapping[str, Sequence[str]]
    ) -> Iterator[tuple[LookupOutput, NeededValue]]:
        reader = ValueReader(Consumer("root", found.root.name), lookup.block.at)
        for instance, by_env in lookup.addresses.items():
            addresses = {env: self._as_entry(address, env, regions[env]) for env, address in by_env.items()}
            for output in lookup.outputs:
                sources = {
                    env: address._replace(name=address.name + (output or "")) for env, address in addresses.items()
                }
                name = _name(lookup, instance, output, next(iter(sources.values())))
                # Where the instance does not exist, the key must not exist either: the new code tests for it.
                gaps = frozenset(found.envs) - sources.keys()
                need = NeededValue(name=name, reader=reader, sources=sources, avoid=avoid, gaps=gaps)
                yield LookupOutput(instance, output), need

    def _as_entry(self, address: Address, env: str, root_regions: Sequence[str]) -> Address:
        """The source as a key spells it: with a relative state, and without the target's own region and credentials."""
        targets = self._targets
        region = targets.fill(address.get("region") or "", env)
        name = source_name_in(env, address.kind, targets.fill(address.name, env))
        # Unless it is the root's own region, it must stay as it is when the user corrects the environment's.
        is_only = region == targets.only_region(env) and (region in root_regions or address.get("state"))
        if is_only or address.get("region") == REGION or ([region] == root_regions and name in self._read_by_stacks):
            address = address.changed(region=None)
        address = address.changed(**dict.fromkeys(self.credentials.get(env, ())))
        named = {
            field: BLANK.sub(lambda match: self._variable(match, env), text)
            for field in CREDENTIALS
            if (text := address.get(field))
        }
        return address.changed(state=relative_state(address.get("state"), self._top), **named)

    def _variable(self, blank: Match[str], env: str) -> str:
        names, stem = self.blanks.setdefault(env, {}), blank["stem"]
        stem += "_part" * (stem in BUILT_IN_VARIABLES or stem[-1].isdigit())  # other variables end in a digit
        candidates = [stem, *(f"{stem}_{number}" for number in range(2, len(names) + 2))]
        unused = next(name for name in candidates if name not in names.values())
        return variable_text(names.setdefault(blank["digest"], unused))


def uses_env_credentials(address: Address) -> bool:
    """Whether the source is read in the environment's account: it is no state, and names no credentials."""
    return not any(map(address.get, ("state", *CREDENTIALS)))


def relative_state(state: str | None, top: Path) -> str | None:
    return state if state is None or "://" in state else relative_path(state, top)


def _name(lookup: Lookup, instance: LookupInstance, output: str | None, source: Address) -> str:
    label = lookup.block.labels[1]
    if not is_specific(label):
        label = next(filter(words, reversed(source.name.split("/"))), label)
    keys = [str(key) for key in (*instance.module_keys, instance.key) if key and len(lookup.addresses) > 1]
    return " ".join([output or label, *keys])[:100]


def _common_credentials(targets: Targets, roots: Sequence[RootLookups]) -> dict[str, dict[str, str]]:
    """The profile and the role of each environment's default providers, if every look-up shares them."""
    found: dict[str, set[tuple[str | None, ...]]] = {}
    by_default_provider = set()
    for lookup in (lookup for root in roots for lookup in root.lookups):
        for env, address in sources_of(lookup):
            if (state := address.get("state")) is None or "://" in state:  # a local state needs no credentials
                found.setdefault(env, set()).add(tuple(map(targets.filled(address, env).get, CREDENTIALS)))
            if state is None and not lookup.is_aliased:
                by_default_provider.add(env)
    shared = {env: options.pop() for env, options in found.items() if len(options) == 1 and env in by_default_provider}
    return {
        env: {name: text for name, text in zip(CREDENTIALS, texts, strict=True) if text}
        for env, texts in shared.items()
        if not any(mark in (text or "") for text in texts for mark in (REGION, ACCOUNT))
    }


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class RootKeys:
    """A root, with the keys that its look-ups were given."""

    found: RootLookups
    by_lookup: Mapping[Lookup, Mapping[LookupOutput, DraftKey]]
    secrets: Container[DraftKey]  # SecureStrings, and the keys that get `sensitive: true`

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(key.name for keys in self.by_lookup.values() for key in keys.values()))

    @property
    def optional(self) -> list[str]:
        """The keys that some of the root's environments lack."""
        keys = (key for keys in self.by_lookup.values() for key in keys.values())
        return list(dict.fromkeys(key.name for key in keys if not key.sources.keys() >= {*self.found.envs}))
