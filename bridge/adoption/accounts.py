"""Decide which profile each environment is read with, and which environments must name their `account`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from bridge.adoption.keys import DraftKey, source_name_in
from bridge.adoption.roots.lookups import RootLookups
from bridge.adoption.roots.root_needs import uses_env_credentials
from bridge.adoption.stacks.stack_needs import StackNeeds
from bridge.adoption.targets import Targets
from bridge.model.naming_conventions import looks_like_production

Credentials = Mapping[str, Mapping[str, str]]  # by environment, its `profile` and `role_arn`


def sam_profiles(stacks: Sequence[StackNeeds], env: str) -> set[str | None]:
    """The profiles that SAM deploys the environment's stacks with. None stands for the shell's credentials."""
    return {
        deployment.profile for stack in stacks for target, deployment in stack.deployments.items() if target.env == env
    }


def environment_credentials(
    stacks: Sequence[StackNeeds], roots: Sequence[RootLookups], of_roots: Credentials, targets: Targets
) -> Credentials:
    """The providers' credentials, or else the profile that all of an environment is deployed with."""
    with_roots = {env for root in roots if root.converted for env in root.envs}
    profiles = {env: sam_profiles(stacks, env) for env in targets.regions if env not in with_roots}
    return {
        **of_roots,
        **{env: {"profile": name} for env, names in profiles.items() if len(names) == 1 for name in names if name},
    }


def accounts_needed(
    keys: Sequence[DraftKey], stacks: Sequence[StackNeeds], targets: Targets, credentials: Credentials
) -> dict[str, str]:
    """The environments that must name their `account`, each with the reason."""
    sources = {env: set(_sources(keys, stacks, env)) for env in targets.regions}
    names = {env: set(_deployed_names(stacks, env)) for env in targets.regions}
    reasons: dict[str, str] = {}
    for env in targets.regions:
        if others := sorted(filter(None, sam_profiles(stacks, env) - {credentials.get(env, {}).get("profile")})):
            reasons[env] = f"SAM deploys to {env} with the profile {others[0]}, which parambridge does not read with"
    for env, other in permutations(targets.regions, 2):
        if credentials.get(env) or set(targets.regions[env]).isdisjoint(targets.regions[other]):
            continue
        if shared := names[env] & names[other]:
            reasons.setdefault(env, f"{env} and {other} both deploy a stack named {min(shared)[1]}")
        elif looks_like_production(env) and sources[env] and sources[env] <= sources[other]:
            reasons.setdefault(env, f"{env} reads the same sources as {other}")
    return reasons


def _sources(keys: Sequence[DraftKey], stacks: Sequence[StackNeeds], env: str) -> Iterator[tuple[str, str]]:
    """The sources that an environment reads whose values depend on whose credentials read them."""
    addresses = (key.sources[env] for key in keys if env in key.sources)
    found = [
        source_name_in(env, address.kind, address.name)
        for address in addresses
        if uses_env_credentials(address) and "self" in (address.get("owners") or "self")
    ]
    found += (name for stack in stacks for name in stack.reads if name.env == env)
    return ((source.kind, source.name) for source in found if not source.name.startswith(("arn:", "aws/")))


def _deployed_names(stacks: Sequence[StackNeeds], env: str) -> Iterator[tuple[str, str]]:
    deployments = (pair for stack in stacks if env in stack.deployable for pair in stack.deployments.items())
    return (
        (target.region, deployment.name) for target, deployment in deployments if target.env == env and deployment.name
    )
