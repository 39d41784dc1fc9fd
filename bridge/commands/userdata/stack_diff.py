"""`userdata diff --stack`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bridge.cloudformation.build import BuiltStack
from bridge.cloudformation.deployed.user_data import StackIdentity
from bridge.commands.userdata.credentials import with_credentials
from bridge.commands.userdata.masking import SecretsAlone, masked_pairs
from bridge.estate.consumers import Chosen
from bridge.manifest import Target
from bridge.manifest.scope import entry_of
from bridge.model.problems import BridgeError, Problem, raise_any
from bridge.resolve import run_in_rounds
from bridge.resolve.resolver import Resolver
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.values import Usage
from bridge.run.building import build, check_overrides, results
from bridge.run.deployed_stacks import deployed_stack, exports_among
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.run.targets import for_each_target
from bridge.sources.secrets_manager import secret_created
from bridge.sources.stacks import describe_stack
from bridge.userdata.compare import Pair


def stack_pairs(
    session: Session,
    targets: Sequence[Target],
    stacks: Sequence[str],
    overrides: Mapping[str, str],
    *,
    show_sensitive: bool = False,
) -> tuple[list[Pair], list[Problem]]:
    """Each stack's deployed user data, and what `generate-params` would deploy. `stacks` are keys or names."""
    chosen = Chosen(stacks=[_key(session, targets, name) for name in stacks])
    warnings: list[Problem] = []

    def of_target(target: Target) -> list[Pair]:
        resolver = session.resolver(target, chosen)
        connection, pairs = session.accounts.connection(target), list[Pair]()
        source = session.accounts.source(target, resolver.lock, for_lock=True)  # fetches secrets' dates too
        account, lock = source.account(), resolver.lock
        with suppress(BridgeError):  # a live run needs no lock, but one shows what was once not secret
            lock = lock or session.lock(target)
        secrets = (SecretsAlone if show_sensitive else SecretTracker)(resolver.scope, session.secrecy, lock, source)
        created = partial(secret_created, session.aws, connection)
        for key, (built, usage) in _next_deploys(session, resolver, chosen, overrides).items():
            name, entries, deployed = resolver.scope.stack(key).name, usage.entries, None
            described = describe_stack(session.aws, connection, name)
            if described is None or not described.is_deployed:
                warnings.append(Problem(message=f"the stack {name} is not deployed in {target.region}"))
            else:
                deployed = deployed_stack(session.aws, connection, described, entries)
            identity = StackIdentity(
                region=target.region, account=account, stack_name=name, exports=exports_among(entries)
            )
            prefix = f"{target.region} {name}" if len(targets) > 1 else name
            deployed_at = described.changed if described else None
            found = masked_pairs(secrets, built, entries, deployed, deployed_at, identity, created)
            found = [with_credentials(each, resolver, built, usage, deployed) for each in found]
            if found and described and deployed and not described.is_settled:
                why = f"(it is {described.status}, so it may hold other user data)"
                found.append(Pair(name=why, old=None, new=None, unknown=True))
            pairs += (replace(each, name=f"{prefix} {each.name}") for each in found)
        return pairs

    narrowed = chosen.narrow(session.manifest, targets)
    refuse_shared_stacks(session, narrowed, chosen, calls_aws=True)
    found = for_each_target(session, narrowed, of_target, calls_aws=True)
    return [pair for pairs in found for pair in pairs], sorted(warnings, key=str)


def _next_deploys(
    session: Session, resolver: Resolver, chosen: Chosen, overrides: Mapping[str, str]
) -> dict[str, tuple[BuiltStack, Usage]]:
    jobs = {each.key: partial(build, session, each.key, overrides=overrides) for each in chosen.among(resolver.scope)}
    outcomes = run_in_rounds(
        resolver if resolver.is_frozen else session.first_lock_resolver(resolver.scope.target), jobs
    )
    # Pinning a typed parameter can fail where a live deploy, which does not pin it, is fine.
    outcomes |= run_in_rounds(resolver, {key: jobs[key] for key, built in results(outcomes).items() if built.problems})
    stacks = results(outcomes)
    raise_any(problem for built in stacks.values() for problem in built.problems)
    check_overrides(overrides, {name for built in stacks.values() for name in built.declared})
    return {key: (built, outcomes[key].usage) for key, built in stacks.items()}


def _key(session: Session, targets: Sequence[Target], name: str) -> str:
    if entry_of(name) in session.manifest.stacks:
        return name
    scopes = [session.resolver(target).scope for target in targets]
    return next(filter(None, (scope.stack_named(name) for scope in scopes)), name)
