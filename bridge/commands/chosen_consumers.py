"""Which stacks and roots a command is for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope
from bridge.model.problems import Position, Problem, raise_any


class Consumer(NamedTuple):
    kind: Literal["stack", "root"]
    key: str

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Chosen:
    """`--stack` and `--root`. With neither, every consumer is chosen."""

    stacks: Sequence[str] = ()
    roots: Sequence[str] = ()

    @property
    def is_all(self) -> bool:
        return not (self.stacks or self.roots)

    def among(self, scope: Scope) -> list[Consumer]:
        return [each for each in consumers(scope) if self.is_all or each in self._named]

    def jobs(self, scope: Scope) -> list[Consumer | None]:
        """The chosen consumers. Where all are chosen, a last None stands for the manifest's keys, used or not."""
        return [*self.among(scope), *([None] if self.is_all else [])]

    def narrow(self, manifest: Manifest, targets: Sequence[Target]) -> list[Target]:
        """The targets that have a chosen consumer. Each name must be in one of them."""
        if self.is_all:
            return list(targets)
        manifest.check_names("stack", self.stacks, manifest.stacks)
        manifest.check_names("root", self.roots, manifest.roots)
        found = {target: self.among(Scope(manifest, target, str)) for target in targets}
        present = {consumer for among in found.values() for consumer in among}
        envs = " or ".join(map(str, targets))
        raise_any(
            Problem(
                at=Position(manifest.path),
                message=f"{kind} {key} is not in {envs}",
                fix="see its `environments` and `regions`",
            )
            for kind, key in self._named
            if (kind, key) not in present
        )
        return [target for target, among in found.items() if among]

    @property
    def _named(self) -> list[Consumer]:
        return _as_consumers(self.stacks, self.roots)


EVERY_CONSUMER = Chosen()


def consumers(scope: Scope) -> list[Consumer]:
    return _as_consumers(scope.stack_keys, scope.root_keys)


def _as_consumers(stacks: Iterable[str], roots: Iterable[str]) -> list[Consumer]:
    return [*(Consumer("stack", key) for key in stacks), *(Consumer("root", key) for key in roots)]
