"""The keys that nobody reads in any of the targets."""

from collections.abc import Sequence
from typing import NamedTuple

from bridge.estate.uses.model import TargetUses
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope
from bridge.model.problems import Position, Problem


class UnreadKey(NamedTuple):
    key: str
    at: Position
    is_held: bool
    doubts: tuple[Problem, ...]  # what might read it; a key is unused only if there is none


def preview_targets(manifest: Manifest, regions: Sequence[str]) -> list[Target]:
    """The targets of one preview for each glob, which stands for all that it may have."""
    envs = (name for glob in manifest.names.globs for name in manifest.names.samples(glob)[:1])
    return [each for each in manifest.targets_of(envs) if not regions or each.region in regions]


def unread_keys(manifest: Manifest, found: Sequence[TargetUses], *, is_all: bool) -> list[UnreadKey]:
    """A path is read if any of its parameters is."""
    outside = _outside_every_target(manifest, found) if is_all else []
    read = {value.key for each in found for value in each.values if value.uses}
    unread: dict[str, UnreadKey] = {}
    for each in found:
        declared = manifest.keys[each.target.env]
        for value in each.values:
            if value.key and value.key in declared and value.key not in read:
                first = unread.get(value.key) or UnreadKey(value.key, declared[value.key].at, False, tuple(outside))
                doubts = tuple(dict.fromkeys((*first.doubts, *value.doubts)))
                unread[value.key] = first._replace(is_held=first.is_held or value.is_held, doubts=doubts)
    return [unread[key] for key in sorted(unread)]


def _outside_every_target(manifest: Manifest, found: Sequence[TargetUses]) -> list[Problem]:
    scopes = [Scope(manifest, each.target, str) for each in found]
    stacks = manifest.stacks.keys() - {key for scope in scopes for key in scope.stack_entries}
    roots = manifest.roots.keys() - {key for scope in scopes for key in scope.root_keys}
    outside = [(f"stack {key}", manifest.stacks[key].at) for key in sorted(stacks)]
    outside += [(f"root {key}", manifest.roots[key].at) for key in sorted(roots)]
    fix = "see its `environments` and `regions`"
    return [Problem(at=at, message=f"{name} is in none of these targets", fix=fix) for name, at in outside]
