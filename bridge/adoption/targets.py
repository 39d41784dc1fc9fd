"""The environments and regions of the new manifest, and one text that stands for several of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bridge.model.address import Address
from bridge.model.naming_conventions import as_word
from bridge.terraform.evaluation.values import ENV, REGION, UNWRITABLE
from bridge.terraform.roots.providers import CLOSE, OPEN

_VARIABLE = re.compile(f"({OPEN}.*?{CLOSE})")


@dataclass(frozen=True, slots=True)
class Targets:
    """The environments of the new manifest, with their regions."""

    regions: Mapping[str, tuple[str, ...]]  # by environment
    private: frozenset[str] = frozenset()  # workspaces with a prefix, which only their own roots are in
    regions_from_files: frozenset[str] = frozenset()  # environments with a region that some file names
    placeholder_env: str | None = None

    @property
    def common(self) -> "Targets":
        """The targets of a stack or a root that names no environment."""
        regions = {env: regions for env, regions in self.regions.items() if env not in self.private}
        return replace(self, regions=regions, private=frozenset())

    def only_region(self, env: str) -> str | None:
        return self.regions[env][0] if len(self.regions[env]) == 1 else None

    def fill(self, text: str, env: str) -> str:
        return text.replace(ENV, env).replace(REGION, self.only_region(env) or REGION)

    def filled(self, address: Address, env: str) -> Address:
        """The address with that environment's name and region filled in."""
        selectors = {name: self.fill(text, env) for name, text in address.selectors}
        return Address.of(address.kind, self.fill(address.name, env), **selectors)


def in_every_region(texts: Mapping[str, str]) -> str | None:
    """One text for those of an environment's regions, if they differ by no more than the region's name."""
    spellings = set(texts.values())
    if len(spellings) > 1:
        spellings = {text.replace(region, REGION) for region, text in texts.items()}
    return text if len(spellings) == 1 and not UNWRITABLE.search(text := spellings.pop()) else None


def with_env(text: str, env: str) -> str:
    """The text with a placeholder for each word that is the environment's name."""
    pieces = _VARIABLE.split(text)
    replaced = "".join(piece if index % 2 else as_word(env).sub(ENV, piece) for index, piece in enumerate(pieces))
    return text if UNWRITABLE.search(replaced) else replaced
