"""The commands and hints that a fix offers for one target."""

import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from bridge.manifest.scope import Scope


def _no_flags(stacks: Collection[str]) -> str:
    return ""


@dataclass(frozen=True)
class Fixes:
    """Makes the commands that one target's fixes suggest, with the flags of this run."""

    scope: Scope
    # The run's --manifest, --profile and --set, as a command over the given stacks or entries takes them.
    run_flags: Callable[[Collection[str]], str] = _no_flags
    stacks: Collection[str] = ()  # the run's --stack
    roots: Collection[str] = ()  # the run's --root

    @cached_property
    def target_flags(self) -> str:
        """The flags that make a command act on this target and no other."""
        return self._env_and_region + self.run_flags(self.scope.stack_entries)

    def stack_flags(self, key: str) -> str:
        """The flags for one stack of the target, without a --set that this stack would refuse."""
        return f"{self._env_and_region}{self.run_flags([key])} --stack {shlex.quote(key)}"

    @cached_property
    def lock_command(self) -> str:
        """The command that locks what this run reads. It names no stack or root that this target lacks."""
        stacks = [key for key in self.stacks if self.scope.keys_of(key)]
        chosen = [f" --stack {shlex.quote(key)}" for key in stacks]
        chosen += [f" --root {key}" for key in self.roots if key in self.scope.root_keys]
        flags = self.run_flags(stacks if chosen else self.scope.stack_entries)
        return f"parambridge lock --env {self.scope.target.env}{''.join(chosen)}{flags}"

    def update(self, key: str) -> str:
        return f"run `parambridge update {key} {self.target_flags}`"

    @property
    def _env_and_region(self) -> str:
        env, region = self.scope.target
        return f"--env {env}" + (f" --region {region}" if len(self.scope.environment.spec.regions) > 1 else "")
