"""Merge needed values into keys, and name each so that it binds nothing else by accident."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from string import ascii_uppercase
from typing import NamedTuple

from bridge.adoption.names import key_name
from bridge.adoption.targets import Targets, with_env
from bridge.manifest.names import KEY
from bridge.manifest.specs import spec_of
from bridge.model.address import SSM, SSM_PATH, Address, bare_parameter_name, fold
from bridge.model.consumer import Consumer
from bridge.model.problems import Position
from bridge.resolve.matching import possible_keys
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION


@dataclass(frozen=True, slots=True)
class ValueReader:
    """The stack or root that needs a value, and the line that shows it."""

    consumer: Consumer
    at: Position


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class NeededValue:
    """One stack's parameter, or one thing that a root looks up. A `value` address holds the value itself."""

    name: str
    reader: ValueReader
    sources: Mapping[str, Address]  # by environment
    avoid: frozenset[str] = frozenset()  # folded names that the key must not have
    gaps: frozenset[str] = frozenset()  # the consumer's environments in which its source is not known


@dataclass(eq=False, slots=True)
class DraftKey:
    """A key of the new manifest, with the parameters and look-ups that it serves."""

    name: str = ""
    sources: dict[str, Address] = field(default_factory=dict)  # by environment, with the target filled in
    needs: list[NeededValue] = field(default_factory=list)
    credential: str | None = None  # why it may be one

    @property
    def source(self) -> Address:
        """The first source. All are of one kind."""
        return next(iter(self.sources.values()))


def matching_keys(name: str) -> set[str]:
    """The folded keys that would bind a parameter or a variable of this name, or that would seem to.

    A key Bucket does not bind BucketName, but a reader of the manifest could think so.
    """
    return {*possible_keys(name), *(fold(name).removesuffix(part) for part in ("name", "arn"))}


def make_keys(needs: Iterable[NeededValue], reserved: set[str], targets: Targets) -> list[DraftKey]:
    """Merge the needs into keys, and name them. A `reserved` name would bind a parameter that keeps its default."""
    keys = _merged(needs, targets)
    taken: set[str] = set()
    paths: list[str] = []
    for key in sorted(keys, key=lambda key: key.source.is_path):
        barred = reserved.union(*(need.avoid for need in key.needs))
        if key.source.is_path:  # its parameters' keys all start with its own
            others = taken | barred
            key.name = next(
                name
                for name in _candidates(key)
                if not fold(name).startswith(tuple(paths)) and not any(other.startswith(fold(name)) for other in others)
            )
            paths.append(fold(key.name))
        else:
            key.name = next(name for name in _candidates(key) if fold(name) not in taken and fold(name) not in barred)
        taken.add(fold(key.name))
    return keys


def common_spelling(key: DraftKey, targets: Targets) -> tuple[Address, list[str]]:
    """The spelling that is right in the most environments, and those environments."""
    written = [address for need in key.needs for address in need.sources.values()]
    written.sort(key=lambda address: not any(mark in str(address) for mark in (ENV, REGION, ACCOUNT)))
    derived = [_with_env(address, env) for env, address in key.sources.items()]
    covers = {
        spelling: [env for env, address in key.sources.items() if targets.filled(spelling, env) == address]
        for spelling in dict.fromkeys([*written, *derived])
    }
    return max(covers.items(), key=lambda pair: len(pair[1]))


def _merged(needs: Iterable[NeededValue], targets: Targets) -> list[DraftKey]:
    """Two needs share a key if their sources match somewhere and differ nowhere. Literals must share a name too."""
    keys: list[DraftKey] = []
    alike: dict[tuple[str, Address], list[DraftKey]] = {}
    for need in needs:
        sources = {env: targets.filled(address, env) for env, address in need.sources.items()}
        name = "" if all(spec_of(address).has_address for address in sources.values()) else fold(need.name)
        forms = [(name, _with_env(address, env)) for env, address in sources.items()]
        candidates = (key for form in forms for key in alike.get(form, ()))
        key = next((key for key in candidates if _can_join(key, need, sources)), None)
        if key is None:
            keys.append(key := DraftKey())
        key.sources |= sources
        key.needs.append(need)
        for form in forms:
            if key not in alike.setdefault(form, []):
                alike[form].append(key)
    return keys


def _can_join(key: DraftKey, need: NeededValue, sources: Mapping[str, Address]) -> bool:
    """Sharing a key must not give a parameter a value in an environment where it has none today."""
    is_clear = all(key.sources.get(env, address) == address for env, address in sources.items())
    return is_clear and need.gaps.isdisjoint(key.sources) and all(other.gaps.isdisjoint(sources) for other in key.needs)


def _with_env(address: Address, env: str) -> Address:
    selectors = {name: with_env(text, env) for name, text in address.selectors}
    return Address.of(address.kind, with_env(address.name, env), **selectors)


def _candidates(key: DraftKey) -> Iterator[str]:
    names = [
        need.name if need.reader.consumer.kind == "stack" and KEY.fullmatch(need.name) else key_name(need.name)
        for need in key.needs
    ]
    yield from names
    if key.source.is_parameter:
        env, address = next(iter(key.sources.items()))
        yield key_name(" ".join([part for part in address.name.split("/") if part != env][-2:]))
    qualified = key_name(key.needs[0].reader.consumer.key) + key_name(names[0])
    yield qualified
    for number in count(2):
        if key.source.is_path:
            yield from (f"{letter}{number}{names[0]}" for letter in "P" + ascii_uppercase)
        else:
            yield f"{qualified}{number}"


class SourceName(NamedTuple):
    """A source in one environment, spelled so that what stacks and roots read can be compared."""

    env: str
    kind: str
    name: str  # in one spelling


def source_name_in(env: str, kind: str, name: str) -> SourceName:
    return SourceName(env, kind, bare_parameter_name(name) if kind in (SSM, SSM_PATH) else name)
