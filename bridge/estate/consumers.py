"""Which stacks and roots a command is for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope, entry_of
from bridge.model.consumer import Consumer
from bridge.model.problems import Position, Problem, raise_any, suggest


@dataclass(frozen=True, kw_only=True, slots=True)
class Chosen:
    """The stacks and roots that `--stack` and `--root` name. With neither flag, all are chosen."""

    stacks: Sequence[str] = ()
    roots: Sequence[str] = ()

    @property
    def is_all(self) -> bool:
        return not (self.stacks or self.roots)

    def among(self, scope: Scope) -> list[Consumer]:
        if self.is_all:
            return consumers(scope)
        stacks = (
            key
            for entry in scope.stack_entries
            for name in self.stacks
            if entry_of(name) == entry
            for key in scope.keys_of(name)
        )
        return _as_consumers(dict.fromkeys(stacks), (key for key in scope.root_keys if key in self.roots))

    def jobs(self, scope: Scope) -> list[Consumer | None]:
        """The chosen consumers. Where all are chosen, a last None stands for the manifest's keys, used or not."""
        return [*self.among(scope), *([None] if self.is_all else [])]

    def narrow(self, manifest: Manifest, targets: Sequence[Target]) -> list[Target]:
        """The targets that have a chosen consumer. Each name must be in one of them."""
        if self.is_all:
            return list(targets)
        apps = {key for key, stack in manifest.stacks.items() if stack.spec.cdk}
        entries = [entry_of(name) if entry_of(name) in apps else name for name in self.stacks]
        manifest.check_names("stack", entries, manifest.stacks)
        manifest.check_names("root", self.roots, manifest.roots)
        scopes = [Scope(manifest, target) for target in targets]
        present = {Consumer("root", key) for scope in scopes for key in scope.root_keys}
        present |= {Consumer("stack", name) for name in self.stacks if any(scope.keys_of(name) for scope in scopes)}
        envs = " or ".join(map(str, targets))
        raise_any(
            Problem(
                at=Position(manifest.path),
                message=f"{kind} {key} is not in {envs}",
                fix=suggest(key, others)
                if "/" in key and (others := [other for scope in scopes for other in scope.keys_of(entry_of(key))])
                else "see its `environments` and `regions`",
            )
            for kind, key in _as_consumers(self.stacks, self.roots)
            if (kind, key) not in present
        )
        return [scope.target for scope in scopes if self.among(scope)]


EVERY_CONSUMER = Chosen()


def consumers(scope: Scope) -> list[Consumer]:
    return _as_consumers(scope.stack_keys, scope.root_keys)


def output_owners(scope: Scope) -> list[str]:
    """The consumers that may have files in the target's output folder. A CDK app's stacks share theirs."""
    return list(map(str, _as_consumers(scope.stack_entries, scope.root_keys)))


def _as_consumers(stacks: Iterable[str], roots: Iterable[str]) -> list[Consumer]:
    return [*(Consumer("stack", key) for key in stacks), *(Consumer("root", key) for key in roots)]
