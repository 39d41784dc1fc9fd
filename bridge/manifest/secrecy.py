"""Which parameters are secret because an entry, in any environment, marks them `sensitive`."""

import re
from contextlib import suppress
from functools import partial

from bridge.manifest.model import Manifest
from bridge.manifest.scope import Scope
from bridge.manifest.specs import SsmPathSpec, SsmSpec
from bridge.model.address import Address, bare_parameter_name
from bridge.model.problems import BridgeError

_ANY_ACCOUNT = "<account>"


class Secrecy:
    def __init__(self, manifest: Manifest) -> None:
        self._names: set[str] = set()
        self._paths: set[str] = set()  # each ends in "/"
        sensitive = {
            env: [
                (each.spec, each.at)
                for each in keys.values()
                if isinstance(each.spec, SsmSpec | SsmPathSpec) and each.spec.sensitive
            ]
            for env, keys in manifest.keys.items()
        }
        for target in manifest.targets():
            scope = Scope(manifest, target, lambda: _ANY_ACCOUNT)
            for spec, at in sensitive[target.env]:
                with suppress(BridgeError):  # this target cannot read a name that it cannot expand
                    # `scope.address` would refuse the stand-in for the account.
                    address = spec.address(partial(scope.expand, at=at))
                    name = _comparable(address.name)
                    if address.is_parameter:
                        self._names.add(name)
                    else:
                        self._paths.add(name.rstrip("/") + "/")

    def covers(self, address: Address) -> bool:
        if not address.is_parameter or not (self._names or self._paths):
            return False
        name = _comparable(address.name)
        return name in self._names or any(name[: slash.end()] in self._paths for slash in re.finditer("/", name))


def _comparable(name: str) -> str:
    """Accounts are not told apart, since another environment's may be unknown: that errs toward secrecy."""
    return "/" + re.sub(r"(?<![0-9])[0-9]{12}(?![0-9])", _ANY_ACCOUNT, bare_parameter_name(name.strip()))
