"""The roots of many targets, for the checks that a manifest gets when it is loaded."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from bridge.manifest.model import Manifest, Target
from bridge.manifest.root import Root
from bridge.manifest.scope import SOME_ACCOUNT, Scope
from bridge.model.problems import BridgeError


def roots_in(manifest: Manifest, targets: Sequence[Target], keys: Collection[str]) -> Iterator[tuple[Target, Root]]:
    """An account that the manifest does not name may be the same for all, so it tells no two roots apart."""
    for target in targets if keys else ():
        scope = Scope(manifest, target, SOME_ACCOUNT)
        for key in filter(keys.__contains__, scope.root_keys):
            with suppress(BridgeError):  # that is reported where the root is used
                yield target, scope.root(key)
