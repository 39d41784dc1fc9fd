"""Compare what each look-up reads today with what its key in the manifest reads."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from bridge.adoption.roots.found_root import FoundUnits
from bridge.adoption.roots.root_needs import CREDENTIALS, RootKeys
from bridge.adoption.verify.comparisons import Agreement, Comparison
from bridge.adoption.yaml_text import readable
from bridge.estate.keys import TargetKeys, state_name
from bridge.manifest import Manifest, Target
from bridge.manifest.root import Root, StateFile
from bridge.manifest.scope import Scope, with_account_variable
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.specs import AwsSpec
from bridge.model import source_matching
from bridge.model.address import Address, fold
from bridge.model.problems import BridgeError, shown
from bridge.resolve.resolver import FrozenResolver
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION
from bridge.terraform.lookups.find import index_text
from bridge.terraform.roots.providers import BLANK


def compare_roots(manifest: Manifest, roots: Sequence[RootKeys]) -> Iterator[Comparison]:
    declared = {fold(key) for keys in manifest.keys.values() for key in keys}
    secrecy = Secrecy(manifest)

    @cache
    def keys_in(target: Target) -> TargetKeys:
        return TargetKeys(FrozenResolver.offline(manifest, target, secrecy, None))

    for root in roots:
        unknown = partial(Comparison, kind="root", consumer=root.found.root.name, outcome=Agreement.UNKNOWN)
        for lookup in (lookup for lookup in root.found.lookups if lookup.failure):
            yield unknown(env=None, region=None, name=lookup.name, reason="it is not converted", at=lookup.block.at)
        for env in root.found.envs if root.by_lookup else ():
            entries = list(_entries(manifest, root, env, keys_in))
            for keys, entry in entries:
                yield from _compare(root, keys, entry, declared)
            if not entries:
                yield unknown(env=env, region=None, name="(root)", reason="the manifest has no root in its folder here")


def _entries(
    manifest: Manifest, root: RootKeys, env: str, keys_in: Callable[[Target], TargetKeys]
) -> Iterator[tuple[TargetKeys, Root]]:
    """The manifest's roots that have this root's folder, in each of the environment's regions."""
    found = root.found.root
    units = found.units_in(env) if isinstance(found, FoundUnits) else ()
    folders = {placed.unit.folder for placed in units} or {found.module.folder}
    for region in manifest.regions_of(env):
        keys = keys_in(Target(env, region))
        for entry in map(keys.scope.root, keys.scope.root_keys):
            if Path(os.path.normpath(with_account_variable(str(entry.folder)))) in folders:
                yield keys, entry


def _compare(root: RootKeys, keys: TargetKeys, entry: Root, declared: set[str]) -> Iterator[Comparison]:
    scope = keys.scope
    # A read of only some of a path's parameters does not give the root that path's key.
    whole = {read.key for read in keys.reads(entry.keys, "keys", entry.at) if read.child_keys == "*"}
    after = {fold(key): _source(scope, key) for key in scope.keys if key in whole}
    before = {
        (lookup, read): _filled(address._replace(name=address.name + (read.output or "")), scope) if address else None
        for lookup, outputs in root.by_lookup.items()
        for read in outputs
        for address in [lookup.addresses[read.instance].get(scope.target.env)]
    }
    for (lookup, read), old in before.items():
        key = fold(root.by_lookup[lookup][read].name)
        new, reason = after.get(key), None
        if old is None and new is None:
            continue
        if old and key not in declared:  # the user has renamed the key, or removed it
            new = _likeliest(old, after, [source for source in before.values() if source])
        if old and new:
            outcome = Agreement.SAME if _is_same(old, new) else Agreement.DIFFERS
            in_code = lookup.addresses[read.instance][scope.target.env]
            if outcome is Agreement.SAME and (added := _added_credentials(scope, in_code, new, after)):
                outcome, reason = Agreement.UNKNOWN, f"its entry has a {added} that the code does not name"
        elif key in declared:
            outcome = Agreement.DIFFERS
            reason = "the root does not get its key here" if old else "the data source has no such instance here"
        else:
            outcome, reason = Agreement.UNKNOWN, "no key of this root reads it"
        path = lookup.module_path(read.instance.module_keys)
        name = ".".join(filter(None, (path, lookup.block.address))) + index_text(read.instance.key)
        yield Comparison(
            kind="root",
            consumer=entry.key,
            env=scope.target.env,
            region=scope.target.region,
            name=name + (f".outputs.{read.output}" if read.output else ""),
            outcome=outcome,
            in_files=old and _shown(old, old, scope),
            in_manifest=new and _shown(new, old or new, scope),
            reason=reason,
            at=lookup.block.at,
        )


def _added_credentials(scope: Scope, in_code: Address, new: Address, after: Mapping[str, Address]) -> str | None:
    """The credential that the key names and the code does not, which may lead to another account."""
    specs = [scope.keys[scope.by_folded[key]].spec for key, address in after.items() if address is new]
    return next((name for name in CREDENTIALS if getattr(specs[0], name, None) and not in_code.get(name)), None)


def _likeliest(old: Address, after: Mapping[str, Address], every_old: Sequence[Address]) -> Address | None:
    """The source of a renamed key: the same source, or else one of its kind that no look-up accounts for."""
    spare = (
        new for new in after.values() if new.kind == old.kind and not any(_is_same(read, new) for read in every_old)
    )
    return next((new for new in after.values() if _is_same(old, new)), next(spare, None))


def _source(scope: Scope, key: str) -> Address:
    """A key's source, with its region and credentials written out, and with its state's location in place of a root.

    A read's own source will not do: a key has none while a variable in its credentials is still blank.
    """
    declared = scope.keys[key]
    spec, own = declared.spec, scope.environment.spec

    def expand(text: str) -> str:
        return with_account_variable(scope.expand(text, declared.at))

    if not isinstance(spec, AwsSpec):
        return Address(spec.kind, "")
    address = spec.address(expand).changed(region=expand(spec.region or "") or scope.target.region)
    if address.get("root") and isinstance(state := scope.state(address), StateFile):
        address = address.changed(root=None, state=state.location, profile=state.profile, role_arn=state.role_arn)
    # An entry's own profile replaces the environment's role too.
    written = {"profile": spec.profile or own.profile, "role_arn": spec.role_arn or (not spec.profile and own.role_arn)}
    for field, text in written.items():
        with suppress(BridgeError):  # a variable is still blank
            address = address.changed(**{field: address.get(field) or expand(text or "") or None})
    return _with_state_name(address, scope)


def _filled(address: Address, scope: Scope) -> Address:
    """A look-up's source in this target, without credentials that the files give only in part."""
    account = with_account_variable(scope.account())
    target = str.maketrans({ENV: scope.target.env, REGION: scope.target.region, ACCOUNT: account})
    selectors = {name: text.translate(target) for name, text in address.selectors if not BLANK.search(text)}
    filled = Address.of(address.kind, address.name.translate(target), **{"region": scope.target.region} | selectors)
    return _with_state_name(filled, scope)


def _with_state_name(address: Address, scope: Scope) -> Address:
    return address.changed(state=state_name(scope, state)) if (state := address.get("state")) else address


def _comparable(address: Address, old: Address) -> Address:
    """Drop the credentials that the code does not name, and a state's region: a bucket's name is global."""
    dropped = [field for field in CREDENTIALS if not old.get(field)] + ["region"] * bool(address.get("state"))
    return address.changed(**dict.fromkeys(dropped))


def _is_same(old: Address, new: Address) -> bool:
    return _comparable(old, old) == _comparable(new, old)


def _shown(address: Address, old: Address, scope: Scope) -> str:
    address = _comparable(address, old)
    if (state := address.get("state")) and "://" not in state:
        address = address.changed(state=shown(Path(state)))
    text = str(address.changed(region=None) if address.get("region") == scope.target.region else address)
    return readable(text.replace(source_matching.ACCOUNT, ACCOUNT))
