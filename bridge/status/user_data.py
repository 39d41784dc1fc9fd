"""Compare deployed stacks' user data with that of their next deploy, and keep secrets out of the result."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.stack import HIDDEN, DeployedStack, StackIdentity
from bridge.cloudformation.deployed.user_data import user_data_pairs
from bridge.cloudformation.reads import resolved_references
from bridge.estate.consumers import Chosen
from bridge.manifest import Target
from bridge.manifest.specs import ValueSpec
from bridge.model.address import SSM, Address, Entry
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import find_references
from bridge.model.problems import BridgeError, Problem, raise_any
from bridge.model.source_matching import is_same_source
from bridge.resolve import run_in_rounds
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import results
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.usage import Usage
from bridge.resolve.value import text_and_items
from bridge.run.building import build, check_overrides
from bridge.run.deployed_stacks import deployed_stack, stack_identity
from bridge.run.session import Session
from bridge.sources.fetchers import timestamp
from bridge.sources.secrets_manager import secret_created
from bridge.sources.stacks import describe_stack
from bridge.status.report import services_of
from bridge.userdata.compare import Pair, compare


def deployed_user_data(
    session: Session, target: Target, chosen: Chosen, overrides: Mapping[str, str], *, show_sensitive: bool
) -> tuple[list[Pair], list[Problem]]:
    """Pair each stack's deployed user data with what `generate-params` would deploy. The problems are warnings."""
    resolver = session.resolver(target, chosen)
    connection, pairs, warnings = session.accounts.connection(target), list[Pair](), list[Problem]()
    source = session.accounts.source(target, resolver.lock, for_lock=True)  # fetches secrets' dates too
    account, lock = source.account(), resolver.lock
    with suppress(BridgeError):  # a live run needs no lock, but one shows what was once not secret
        lock = lock or session.lock(target)
    secrets = (_SecretsAlone if show_sensitive else SecretTracker)(resolver.scope, session.secrecy, lock, source)
    created = partial(secret_created, session.aws, connection)
    for key, (built, usage) in _next_deploys(session, resolver, chosen, overrides).items():
        name, entries, deployed = resolver.scope.stack(key).name, usage.entries, None
        described = describe_stack(session.aws, connection, name)
        if described is None or not described.is_deployed:
            warnings.append(Problem(message=f"the stack {name} is not deployed in {target.region}"))
        else:
            deployed = deployed_stack(session.aws, connection, described, entries)
        identity = stack_identity(name, target.region, account, entries)
        deployed_at = described.changed if described else None
        found = _masked_pairs(secrets, built, entries, deployed, deployed_at, identity, created)
        found = [_with_credentials(pair, resolver, built, usage, deployed) for pair in found]
        if found and described and deployed and not described.is_settled:
            why = f"(it is {described.status}, so it may hold other user data)"
            found.append(Pair(name=why, old=None, new=None, unknown=True))
        pairs += (replace(pair, name=f"{name} {pair.name}") for pair in found)
    return pairs, warnings


def _next_deploys(
    session: Session, resolver: Resolver, chosen: Chosen, overrides: Mapping[str, str]
) -> dict[str, tuple[BuiltStack, Usage]]:
    jobs = {key: partial(build, session, key, overrides=overrides) for _, key in chosen.among(resolver.scope)}
    outcomes = run_in_rounds(
        resolver if resolver.stops_at_gaps else session.first_lock_resolver(resolver.scope.target), jobs
    )
    # Pinning a typed parameter can fail where a live deploy, which does not pin it, is fine.
    outcomes |= run_in_rounds(resolver, {key: jobs[key] for key, built in results(outcomes).items() if built.problems})
    stacks = results(outcomes)
    raise_any(problem for built in stacks.values() for problem in built.problems)
    check_overrides(overrides, {name for built in stacks.values() for name in built.declared})
    return {key: (built, outcomes[key].usage) for key, built in stacks.items()}


class _SecretsAlone(SecretTracker):
    """This tracker is for --show-sensitive, with which a plain value is no secret, whatever its name."""

    def is_credential(self, address: Address, entry: Entry) -> bool:
        return False


def _masked_pairs(
    secrets: SecretTracker,
    built: BuiltStack,
    used: Collection[Address],
    deployed: DeployedStack | None,
    deployed_at: datetime | None,
    identity: StackIdentity,
    created: Callable[[Address], str | None],
) -> list[Pair]:
    """Put placeholders for parameters that are now secret, and mark what may still hold a secret."""
    pairs = user_data_pairs(built, deployed, identity)
    if not any(change.lines or change.problems for change in compare(pairs, show_sensitive=True)):
        return pairs
    secrets.read_keys()
    secrets.read_lock()
    secrets.read(used)
    if deployed:
        secrets.read(Address(SSM, deployed.parameters[name]) for name in deployed.resolved)
    if not secrets.exist():
        return pairs
    secrets.read_earlier_versions()
    is_unsure = bool(secrets.in_lock())
    if deployed:
        masked = _secret_parameters(secrets, built, deployed)
        for text in masked.values():
            secrets.add_text(text)
        # The next deploy may still pass the same text, from a lock. A mask would then show a false change.
        pairs = user_data_pairs(built, deployed, identity, [n for n in masked if built.parameters.get(n) != masked[n]])
        secrets.read_secrets()
        younger = secrets.made_since(timestamp(deployed_at) or "", created)
        is_unsure |= any(not _refers_to(deployed, secret) for secret in younger)
    return [replace(pair, secret=_may_show_a_secret(secrets, pair, is_unsure=is_unsure)) for pair in pairs]


def _secret_parameters(secrets: SecretTracker, built: BuiltStack, deployed: DeployedStack) -> dict[str, str]:
    """Find the deployed parameters that hold in clear what is now secret, with their texts."""
    found = {}
    for name, stored in deployed.parameters.items():
        text, bound = deployed.resolved.get(name, stored), built.bound.get(name)
        if bound and bound.value:
            address = bound.value.address
            is_secret = bound.field in ("value", "ref") and address is not None and secrets.is_secret(address)
        else:  # the template may have dropped it since
            is_secret = secrets.is_secret_key(name)
        is_secret |= name in deployed.resolved and secrets.is_secret(Address(SSM, stored))
        if is_secret and text != HIDDEN and not find_references(text):
            found[name] = text
    return found


def _refers_to(deployed: DeployedStack, secret: Address) -> bool:
    """Whether the deployed stack reads it by a secret reference, and so never had it in clear."""
    evaluator = deployed.identity.evaluator(deployed.template, deployed.parameters, deployed.resolved)
    reads = resolved_references(evaluator, deployed.parameters, is_nested=False)
    if secret.is_in_secrets_manager:
        return any(read.source and read.source[:2] == secret[:2] for read in reads)
    secure = (read.source for read in reads if read.source and "ssm-secure" in services_of(read.written))
    return any(is_same_source(source, secret) for source in secure)


def _may_show_a_secret(secrets: SecretTracker, pair: Pair, *, is_unsure: bool) -> bool:
    """`is_unsure` says that something has become secret whose deployed text is not known."""
    if any(isinstance(side, str) and secrets.are_in(side) for side in (pair.old, pair.new)):
        return True
    return is_unsure and any(line.startswith("-") for line in compare([pair], show_sensitive=True)[0].lines)


def _with_credentials(
    pair: Pair, resolver: Resolver, built: BuiltStack, usage: Usage, deployed: DeployedStack | None
) -> Pair:
    """Add the texts that the user data gets from parameters and keys, and that may be credentials."""
    previous = {**deployed.parameters, **deployed.resolved} if deployed else {}
    harmless = set()  # the manifest says `sensitive: false`
    for name, bound in built.bound.items():
        if bound.value and bound.value.address and resolver.credentials.is_settled(bound.value.address):
            harmless |= {bound.value.text, previous.get(name)}
    found = {text for name, text in pair.inputs if why_credential(name, text=text)} - harmless
    if deployed:  # a typed SSM parameter's source has a name too
        read = ((Address(SSM, deployed.parameters[name]), text) for name, text in deployed.resolved.items())
        found |= {text for address, text in read if resolver.credentials.why(address, text)}
    return replace(pair, credentials=frozenset({*found, *_credentials_of_keys(resolver, usage)}))


def _credentials_of_keys(resolver: Resolver, usage: Usage) -> Iterator[str]:
    for address in usage.credentials:
        if not address.is_user_data and (text := text_and_items(usage.entries[address])[0]):
            yield text
    for declared in (resolver.scope.keys[key] for key in usage.literals):
        if isinstance(declared.spec, ValueSpec) and isinstance(declared.spec.value, str):
            text = resolver.scope.expand(declared.spec.value, declared.at)
            if why_credential(declared.name, text=text):
                yield text
