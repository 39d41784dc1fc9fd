"""Gather what every stack, root and script of a target reads, by value."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from bridge.cloudformation.deployed.referenced_sources import may_be_same_source, source_names
from bridge.cloudformation.references.name_index import NameIndex, Names
from bridge.estate.uses.keys import TargetKeys
from bridge.estate.uses.model import Doubt, Reader, Reads, TargetUses, Use, ValueUses
from bridge.estate.uses.roots import read_root
from bridge.estate.uses.scripts import read_scripts, through_scripts
from bridge.estate.uses.stacks import read_stack
from bridge.locking.update_patterns import UpdatePatterns
from bridge.manifest import Target
from bridge.manifest.key_names import matches, may_match_child
from bridge.manifest.scope import Scope
from bridge.manifest.specs import UserDataSpec
from bridge.model.address import Address
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Position, Problem, raise_any, suggest
from bridge.resolve.frozen import FrozenResolver
from bridge.run.session import Session
from bridge.run.targets import for_each_target
from bridge.terraform.roots.variables import TerraformCode


def find_uses(session: Session, targets: Sequence[Target], patterns: Sequence[str]) -> list[TargetUses]:
    """No `patterns` select every value."""
    matched: set[str] = set()
    names: set[str] = set()
    code = TerraformCode(session.manifest)

    def one(target: Target) -> TargetUses:
        lock = session.lock(target)
        scope = Scope(session.manifest, target, lambda: lock.account if lock else HOLE)
        keys = TargetKeys(FrozenResolver(scope, session.secrecy, lock))
        reads = _reads(session, keys, code)
        values = _by_value(keys, reads)
        names.update(each.key or (each.address.name if each.address else "") for each in values)
        if patterns:
            hits = {pattern: list(filter(_matcher(keys, pattern), values)) for pattern in patterns}
            matched.update(pattern for pattern, found in hits.items() if found)
            chosen = {id(each) for found in hits.values() for each in found}
            values = [each for each in values if id(each) in chosen]
        warnings = [each.problem for each in reads.doubts if each.is_warning]
        if patterns and values:
            warnings = [problem for each in values for problem in each.doubts]
        warnings += (*_unlisted_paths(keys, values), *reads.unread)
        return TargetUses(target=target, values=values, warnings=list(dict.fromkeys(warnings)), unread=reads.unread)

    found = for_each_target(session, targets, one)
    at = Position(session.manifest.path)
    if unmatched := [each for each in patterns if each not in matched]:
        # What could not be read may be where the name is.
        doubts = [warning for each in found for warning in each.warnings]
        problems = (Problem(at=at, message=f"no key or source matches {p}", fix=suggest(p, names)) for p in unmatched)
        raise_any([*problems, *doubts])
    return found


def _reads(session: Session, keys: TargetKeys, code: TerraformCode) -> Reads:
    scope, reads = keys.scope, Reads()
    jobs: dict[Reader, Callable[[], None]] = {
        **{Reader("stack", k): partial(read_stack, k, keys, session.templates, reads) for k in scope.stack_keys},
        **{Reader("root", key): partial(read_root, key, keys, code, reads) for key in scope.root_keys},
        **{Reader("script", d.name): partial(read_scripts, d.name, keys, reads) for d in scope.of_kind(UserDataSpec)},
    }
    for reader, job in jobs.items():
        try:
            job()
        except BridgeError as cause:
            for each in cause.problems:
                message = f"{reader} could not be read, so it might read any key: {each.message}"
                reads.doubt(each.at, message.replace(each.quote, "", 1), fix=each.fix)
    return reads


def _unlisted_paths(keys: TargetKeys, values: Sequence[ValueUses]) -> Iterator[Problem]:
    for path in (each.key for each in values if each.key and each.key in keys.unlisted):
        message = (
            f"no lock of {keys.scope.target} lists the parameters under {path}, so their uses are given as its own"
        )
        yield Problem(at=keys.scope.keys[path].at, message=message, fix=f"run `{keys.resolver.fixes.lock_command}`")


def _by_value(keys: TargetKeys, reads: Reads) -> list[ValueUses]:
    reading, lock = cache(keys.reading), keys.resolver.lock
    by_key: dict[str, list[Use]] = {key: [] for key in keys.names}
    by_source: dict[Address, list[Use]] = {}
    doubts: dict[str, list[Problem]] = {key: [] for key in keys.names}
    for use in dict.fromkeys(reads.uses):
        for key in [use.key] if use.key else reading(use.source):
            by_key[key].append(use)
        if use.source and not reading(use.source):
            by_source.setdefault(use.source, []).append(use)
        for key in keys.without_address(use.source.kind) if use.source else ():
            message = f"the source of {key} is not known here, so a template may name it"
            doubts[key].append(Problem(at=keys.scope.keys[key].at, message=message, fix="lock this environment"))
    for doubt in reads.doubts:
        sources = doubt.sources or ()
        maybe = {key for each in sources for key in (*reading(each), *keys.without_address(each.kind))}
        for key in keys.names if doubt.sources is None else maybe:
            doubts[key].append(doubt.problem)
    for child, path in keys.parents.items():
        by_key[path] += by_key[child]
        doubts[path] += doubts[child]
    for address in lock.held - set(keys.addresses.values()) if lock else ():
        by_source.setdefault(address, [])

    def value(key: str | None, address: Address | None, uses: Sequence[Use], maybe: Sequence[Problem]) -> ValueUses:
        entry = lock.entries.get(address) if lock and address else None
        return ValueUses(
            key=key,
            address=address and address._replace(name=address.name.replace(HOLE, "*")),
            version=entry.version if entry else None,
            is_held=bool(lock and address in lock.held),
            uses=tuple(sorted(dict.fromkeys(uses), key=lambda u: (u.through, u.reader, u.path, u.at.file, u.at.order))),
            doubts=tuple(dict.fromkeys(maybe)),
        )

    doubts_by_source = NameIndex(reads.doubts, _doubted_names)

    def doubts_of(source: Address) -> list[Problem]:
        return [
            each.problem
            for each in doubts_by_source.candidates(source_names(source))
            if each.sources is None or any(may_be_same_source(source, maybe) for maybe in each.sources)
        ]

    keyed = (value(k, keys.addresses.get(k), list(through_scripts(k, by_key)), doubts[k]) for k in sorted(by_key))
    return [*keyed, *(value(None, source, by_source[source], doubts_of(source)) for source in sorted(by_source))]


def _doubted_names(doubt: Doubt) -> Names:
    names = [source_names(source) for source in doubt.sources or ()]
    return None if doubt.sources is None or None in names else [name for each in names for name in each or ()]


def _matcher(keys: TargetKeys, pattern: str) -> Callable[[ValueUses], bool]:
    by_source = None
    with suppress(BridgeError):  # a key whose source cannot be worked out still matches by its name
        by_source = UpdatePatterns(keys.scope, [pattern])

    def is_match(value: ValueUses) -> bool:
        if value.key and matches(value.key, pattern):
            return True
        if value.key in keys.unlisted and value.key and value.address:
            is_named = may_match_child(value.key, pattern) and not pattern.startswith(("*", "?", "["))
            if is_named or pattern.startswith(value.address.name.rstrip("/") + "/"):
                return True
        return bool(by_source and value.address and by_source.matched_by(value.address))

    return is_match
