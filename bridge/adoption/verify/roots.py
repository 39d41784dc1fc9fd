"""Compare what each look-up reads today with what its key in the manifest reads."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from bridge.adoption.keys import ConsumerKind
from bridge.adoption.roots.root_needs import CREDENTIALS, RootKeys
from bridge.adoption.roots.units import FoundUnits
from bridge.adoption.verify.comparisons import Agreement, Comparison
from bridge.adoption.yaml_text import readable
from bridge.manifest import Manifest, Target
from bridge.manifest.names import matches
from bridge.manifest.root import Root
from bridge.manifest.scope import Scope
from bridge.manifest.specs import AwsSpec
from bridge.manifest.states import StateFile
from bridge.model.address import Address, fold
from bridge.model.problems import BridgeError, shown
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION
from bridge.terraform.lookups.blanks import BLANK
from bridge.terraform.lookups.find import index_text


def compare_roots(manifest: Manifest, roots: Sequence[RootKeys]) -> Iterator[Comparison]:
    declared = {fold(key) for keys in manifest.keys.values() for key in keys}
    for root in roots:
        unknown = partial(Comparison, kind=ConsumerKind.ROOT, consumer=root.found.root.name, outcome=Agreement.UNKNOWN)
        for lookup in (lookup for lookup in root.found.lookups if lookup.failure):
            yield unknown(env=None, region=None, name=lookup.name, reason="it is not converted", at=lookup.block.at)
        for env in root.found.envs if root.by_lookup else ():
            entries = list(_entries(manifest, root, env))
            for scope, entry in entries:
                yield from _compare(root, scope, entry, declared)
            if not entries:
                yield unknown(env=env, region=None, name="(root)", reason="the manifest has no root in its folder here")


def _entries(manifest: Manifest, root: RootKeys, env: str) -> Iterator[tuple[Scope, Root]]:
    """The manifest's roots that have this root's folder, in each of the environment's regions."""
    found = root.found.root
    folders = (
        {placed.unit.folder for placed in found.units_in(env)}
        if isinstance(found, FoundUnits)
        else {found.module.folder}
    )
    for region in manifest.environments[env].spec.regions if manifest.names.find(env) else ():
        scope = Scope(manifest, Target(env, region), lambda: ACCOUNT)
        entries = map(scope.root, scope.root_keys)
        yield from ((scope, entry) for entry in entries if Path(os.path.normpath(entry.folder)) in folders)


def _compare(root: RootKeys, scope: Scope, entry: Root, declared: set[str]) -> Iterator[Comparison]:
    after = {fold(key): _source(scope, key) for key in scope.keys if _reads(scope, entry, key)}
    before = {
        (lookup, read): _filled(address._replace(name=address.name + (read.output or "")), scope) if address else None
        for lookup, keys in root.by_lookup.items()
        for read in keys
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
        name = ".".join(filter(None, (path, lookup.block.kind, *lookup.block.labels))) + index_text(read.instance.key)
        yield Comparison(
            kind=ConsumerKind.ROOT,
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


def _reads(scope: Scope, entry: Root, key: str) -> bool:
    if entry.keys is None:
        return not scope.keys[key].spec.is_output
    return any(matches(key, pattern) for pattern in entry.keys)


def _added_credentials(scope: Scope, in_code: Address, new: Address, after: Mapping[str, Address]) -> str | None:
    """An entry's own may lead to another account. The environment's stand for the shell's."""
    specs = [scope.keys[scope.by_folded[key]].spec for key, address in after.items() if address is new]
    return next((name for name in CREDENTIALS if getattr(specs[0], name, None) and not in_code.get(name)), None)


def _likeliest(old: Address, after: Mapping[str, Address], every_old: Sequence[Address]) -> Address | None:
    """The same source; or else one of its kind that no look-up accounts for."""
    spare = (
        new for new in after.values() if new.kind == old.kind and not any(_is_same(read, new) for read in every_old)
    )
    return next((new for new in after.values() if _is_same(old, new)), next(spare, None))


def _source(scope: Scope, key: str) -> Address:
    """With its region and credentials written out, and a local state as an absolute path."""
    declared = scope.keys[key]
    spec, expand, own = declared.spec, partial(scope.expand, at=declared.at), scope.environment.spec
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
    if (location := address.get("state")) and "://" not in location:
        address = address.changed(state=Path(os.path.normpath(scope.manifest.folder / location)).as_posix())
    return address


def _filled(address: Address, scope: Scope) -> Address:
    """Without credentials that the files give only in part."""
    target = str.maketrans({ENV: scope.target.env, REGION: scope.target.region, ACCOUNT: scope.account()})
    selectors = {name: text.translate(target) for name, text in address.selectors if not BLANK.search(text)}
    return Address.of(address.kind, address.name.translate(target), **{"region": scope.target.region} | selectors)


def _comparable(address: Address, old: Address) -> Address:
    """Credentials count only where the code names them. A bucket's name is the same in every region."""
    dropped = [field for field in CREDENTIALS if not old.get(field)] + ["region"] * bool(address.get("state"))
    return address.changed(**dict.fromkeys(dropped))


def _is_same(old: Address, new: Address) -> bool:
    return _comparable(old, old) == _comparable(new, old)


def _shown(address: Address, old: Address, scope: Scope) -> str:
    address = _comparable(address, old)
    if (state := address.get("state")) and "://" not in state:
        address = address.changed(state=shown(Path(state)))
    return readable(str(address.changed(region=None) if address.get("region") == scope.target.region else address))
