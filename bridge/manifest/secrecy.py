"""Which parameters are secret because an entry, in any environment, marks them `sensitive`."""

import re
from contextlib import suppress
from functools import partial

from bridge.manifest.environment_names import STAR, star_pattern
from bridge.manifest.model import Manifest
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope
from bridge.manifest.specs import SsmPathSpec, SsmSpec
from bridge.model.address import Address, bare_parameter_name
from bridge.model.problems import BridgeError

_ACCOUNT = re.compile(r"(?<![0-9])[0-9]{12}(?![0-9])")


class Secrecy:
    def __init__(self, manifest: Manifest) -> None:
        self._names: set[str] = set()
        self._paths: set[str] = set()  # each ends in "/"
        self._of_previews: set[tuple[str, re.Pattern[str]]] = set()  # a glob, and a name or path made from its ${env}
        self._environments = manifest.names
        sensitive = {
            env: [
                (declared.spec, declared.at)
                for declared in keys.values()
                if isinstance(declared.spec, (SsmSpec, SsmPathSpec)) and declared.spec.sensitive
            ]
            for env, keys in manifest.keys.items()
        }
        for target in manifest.targets_of(manifest.environments):
            scope = Scope(manifest, target)
            for spec, at in sensitive[target.env]:
                with suppress(BridgeError):  # this target cannot read a name that it cannot expand
                    # Unlike `scope.address`, this takes a key that has a problem in another field.
                    address = spec.address(partial(scope.expand, at=at))
                    name = _comparable(address.name)
                    if not address.is_parameter:
                        name = name.rstrip("/") + "/"
                    if STAR in name and STAR in target.env:
                        pattern = star_pattern(name).replace(UNKNOWN_ACCOUNT, f"(?:[0-9]{{12}}|{UNKNOWN_ACCOUNT})")
                        self._of_previews.add((target.env, re.compile(pattern)))
                    else:
                        (self._names if address.is_parameter else self._paths).add(name)

    def covers(self, address: Address) -> bool:
        if not address.is_parameter or not (self._names or self._paths or self._of_previews):
            return False
        name = _comparable(address.name)
        if name in self._names or not self._paths.isdisjoint(_paths_above(name)):
            return True
        return bool(self._of_previews) and self._is_of_preview(_rooted(address.name))

    def _is_of_preview(self, name: str) -> bool:
        """Tell whether any preview marks the name, in use or not, so that every run gives the same answer."""
        return any(
            (match := pattern.fullmatch(text)) and self._environments.find(glob.replace(STAR, match["star"])) == glob
            for text in (name, *_paths_above(name))
            for glob, pattern in self._of_previews
        )


def _paths_above(name: str) -> list[str]:
    return [name[: slash.end()] for slash in re.finditer("/", name)]


def _rooted(name: str) -> str:
    return "/" + bare_parameter_name(name.strip())


def _comparable(name: str) -> str:
    """Accounts are not told apart, since another environment's may be unknown: that errs toward secrecy."""
    return _ACCOUNT.sub(UNKNOWN_ACCOUNT, _rooted(name))
