"""Keep what has become secret out of the diff of a deployed stack's user data."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime

from bridge.cloudformation.build import BuiltStack
from bridge.cloudformation.deployed.stack import HIDDEN, DeployedStack
from bridge.cloudformation.deployed.user_data import StackIdentity, user_data_pairs
from bridge.model.address import SSM, Address, Entry, bare_parameter_name
from bridge.model.dynamic_references import SecretReference, SsmReference, find_references
from bridge.resolve.secret_tracking import SecretTracker
from bridge.sources.context import timestamp
from bridge.userdata.compare import Pair, compare


class SecretsAlone(SecretTracker):
    """For --show-sensitive, with which a plain value is no secret, whatever its name."""

    def is_credential(self, address: Address, entry: Entry) -> bool:
        return False


def masked_pairs(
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
        is_unsure |= any(not _refers_to(deployed, each) for each in younger)
    return [replace(pair, secret=_may_show_a_secret(secrets, pair, is_unsure=is_unsure)) for pair in pairs]


def _secret_parameters(secrets: SecretTracker, built: BuiltStack, deployed: DeployedStack) -> dict[str, str]:
    """The deployed parameters that hold in clear what is now secret, with their texts."""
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
    references = [span.parsed for text in deployed.parameters.values() for span in find_references(text)]
    references += (use.parsed for use in deployed.references)
    if secret.is_in_secrets_manager:
        return any(isinstance(each, SecretReference) and each.name == secret.name for each in references)
    names = {bare_parameter_name(each.name) for each in references if isinstance(each, SsmReference) and each.secure}
    return secret.is_parameter and bare_parameter_name(secret.name) in names


def _may_show_a_secret(secrets: SecretTracker, pair: Pair, *, is_unsure: bool) -> bool:
    """`is_unsure` says that something has become secret whose deployed text is not known."""
    if any(isinstance(side, str) and secrets.are_in(side) for side in (pair.old, pair.new)):
        return True
    return is_unsure and any(line.startswith("-") for line in compare([pair], show_sensitive=True)[0].lines)
