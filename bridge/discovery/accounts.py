"""Which environments must name their `account`, because nothing else tells them from another."""

from collections.abc import Container, Iterator, Sequence
from itertools import permutations

from bridge.discovery.keys import Key
from bridge.discovery.source_names import name_of
from bridge.discovery.stacks.needs import StackNeeds
from bridge.discovery.targets import Targets, looks_like_production


def accounts_needed(
    keys: Sequence[Key], stacks: Sequence[StackNeeds], targets: Targets, with_credentials: Container[str]
) -> dict[str, str]:
    """Why, by environment."""
    sources = {env: set(_sources(keys, stacks, env)) for env in targets.regions}
    names = {env: set(_deployed_names(stacks, env)) for env in targets.regions}
    reasons: dict[str, str] = {}
    for env, other in permutations(targets.regions, 2):
        if env in with_credentials or set(targets.regions[env]).isdisjoint(targets.regions[other]):
            continue
        if shared := names[env] & names[other]:
            reasons.setdefault(env, f"{env} and {other} both deploy a stack named {min(shared)[1]}")
        elif looks_like_production(env) and sources[env] and sources[env] <= sources[other]:
            reasons.setdefault(env, f"{env} reads the same sources as {other}")
    return reasons


def _sources(keys: Sequence[Key], stacks: Sequence[StackNeeds], env: str) -> Iterator[tuple[str, str]]:
    """Those whose values depend on whose credentials read them."""
    addresses = (key.sources[env] for key in keys if env in key.sources)
    found = [
        name_of(env, each.kind, each.name)
        for each in addresses
        if not any(map(each.get, ("profile", "role_arn", "state"))) and "self" in (each.get("owners") or "self")
    ]
    found += (name for stack in stacks for name in stack.reads if name.env == env)
    return ((each.kind, each.name) for each in found if not each.name.startswith(("arn:", "aws/")))


def _deployed_names(stacks: Sequence[StackNeeds], env: str) -> Iterator[tuple[str, str]]:
    deployments = (pair for stack in stacks if env in stack.deployable for pair in stack.deployments.items())
    return ((target.region, each.name) for target, each in deployments if target.env == env and each.name)
