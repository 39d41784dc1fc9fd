"""What a deployment reads through the manifest's keys. No value is needed to tell."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

from bridge.estate.consumers import Consumer
from bridge.estate.model import ACCOUNT, STACK_OUTPUT, TERRAFORM_OUTPUT, Item, account_in
from bridge.manifest.key_names import child_key, is_glob, matches, may_match_child
from bridge.manifest.scope import Scope
from bridge.manifest.specs import UserDataSpec
from bridge.model.address import SSM_PATH, Address, fold
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position, error, suggest
from bridge.userdata.compose import read_script

_STAND_IN = "009090909000"


def key_reads(scope: Scope, patterns: Sequence[str], at: Position, within: tuple[str, ...] = ()) -> Iterator[Item]:
    """`patterns` are keys and globs, and `at` is where they are written. `within` names the user data being read."""
    for pattern in patterns:
        exact = scope.by_folded.get(fold(pattern))
        keys = [exact] if exact else [key for key in scope.keys if is_glob(pattern) and matches(key, pattern)]
        paths = [] if exact else [key for key in paths_above(scope, pattern) if key not in keys]
        if not (keys or paths):
            what = "key that matches" if is_glob(pattern) else "key named"
            raise error(f"there is no {what} {pattern} in {scope.target.env}", at=at, fix=suggest(pattern, scope.keys))
        for key in keys:
            declared = scope.keys[key]
            if isinstance(declared.spec, UserDataSpec):
                files = declared.spec.files(partial(scope.expand, at=declared.at)) if key not in within else ()
                for name in files:
                    for use in read_script(scope.manifest.folder / name, named_at=declared.at).placeholders:
                        yield from key_reads(scope, [use.key], use.at, (*within, key))
            elif declared.spec.has_address:
                yield _item(scope, key, "*", at)
        yield from (_item(scope, key, pattern, at) for key in paths)


def paths_above(scope: Scope, pattern: str) -> list[str]:
    """The `ssm_path` keys under which a parameter could have a key that matches."""
    return [key for key, each in scope.keys.items() if each.spec.kind == SSM_PATH and may_match_child(key, pattern)]


def state_name(scope: Scope, location: str) -> str:
    """One spelling for a state, whoever names it."""
    location = location.replace(HOLE, ACCOUNT)
    return location if "://" in location else os.path.realpath(scope.manifest.folder / location)


def _address(scope: Scope, key: str) -> Address:
    if scope.account() != HOLE:
        return scope.address(key)
    # A name is checked as it is filled in, so an account that is not known needs a valid stand-in.
    address = Scope(scope.manifest, scope.target, lambda: _STAND_IN).address(key)
    selectors = {name: text.replace(_STAND_IN, ACCOUNT) for name, text in address.selectors}
    return Address.of(address.kind, address.name.replace(_STAND_IN, ACCOUNT), **selectors)


def _item(scope: Scope, key: str, children: str, at: Position) -> Item:
    address = _address(scope, key)
    shown = name = address.name
    kind, _, producer_key = (scope.producer(address) or "").partition(" ")
    producer = Consumer("stack" if kind == "stack" else "root", producer_key) if kind else None
    if address.kind == TERRAFORM_OUTPUT:
        name = state_name(scope, address.get("state") or "")
        return Item(kind=address.kind, name=name, shown=shown, at=at, producer=producer)

    def takes(child: str) -> bool:
        return address.holds(child) and matches(child_key(key, name, child), children)

    profile = address.get("profile")
    return Item(
        kind=address.kind,
        name=name.rpartition(".")[0] if address.kind == STACK_OUTPUT else name,
        shown=shown,
        at=at,
        region=address.get("region"),
        account=account_in(address.get("role_arn")) or (profile and f"profile {profile}"),
        producer=producer,
        takes=takes if address.is_path else None,
    )
