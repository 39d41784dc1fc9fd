"""Keep the text of what has become secret out of the next lock, and out of what is said about it."""

from collections.abc import Collection
from dataclasses import replace

from bridge.lock import Lock
from bridge.locking.published import PublishedResolver
from bridge.locking.request import LockRequest
from bridge.model.address import ABSENT, Address, Entry
from bridge.model.problems import Position, Problem
from bridge.resolve.resolver import Resolver
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.usage import Usage
from bridge.sources.protocol import Answer, ReadFailure


class WithholdingResolver(PublishedResolver):
    """Refuses a plain value whose source is secret now: a locked one, or one that a label or a version picks."""

    source: SecretTracker
    writes_lock = True

    def answer(self, address: Address, *, with_value: bool) -> Answer:
        answer = super().answer(address, with_value=with_value)
        if not (with_value and isinstance(answer, Entry) and answer.value is not None):
            return answer
        if not self.source.is_secret_source(address):
            # What one template hides, none gets as text. A key is asked about instead.
            is_withheld = address in self.source.withheld
            return replace(answer, value=None, withheld=True) if is_withheld else answer
        if not address.is_parameter:
            message = f"the output {address.name} is now sensitive, so its locked value is not used"
            return ReadFailure(message=message, fix=self.fixes.update(address.name), is_secret=True)
        message = f"{address.name} is now a SecureString, so its version {answer.version} is not used in clear"
        fix = self.fixes.update(address.name)
        if address.get("label") or address.get("version"):
            fix = f"mark it `sensitive: true`; or choose a version that is a SecureString, and {fix}"
        return ReadFailure(message=message, fix=fix, is_secret=True)


def plaintext_left_errors(resolver: WithholdingResolver, addresses: Collection[Address]) -> list[Problem]:
    """Problems to add to a run that fails. The next `lock` may not call AWS, and so would not know of them."""
    return [
        Problem(
            message=f"the lock of {resolver.scope.target} still holds the text of {address.name}, which is now secret",
            fix=f"correct the other errors, then run `parambridge update {resolver.fixes.target_flags}`, "
            "which takes it out; `lock` would not, and could print it",
        )
        for address in sorted(addresses)
        if not resolver.source.is_credential(address, resolver.lock.entries[address])
    ]


def exposed_text_warnings(resolver: WithholdingResolver, after: Lock) -> list[Problem]:
    """Taking a text out of the lock does not take it out of git."""
    return [
        Problem(
            at=Position(resolver.scope.manifest.lock_path(resolver.scope.target)),
            message=f"the lock held the text of {address.name}, which is secret or may be a credential. "
            "It is taken out, but stays in git's history",
            fix=f"change the credential, and run `parambridge update {resolver.fixes.target_flags}`",
        )
        for address in sorted(resolver.source.in_lock())
        if (old := resolver.lock.entries[address].value) is not None and after.entries.get(address, ABSENT).value != old
    ]


def scrubbed_key_warnings(resolver: Resolver, after: Lock, scrubbed: Collection[Address]) -> list[Problem]:
    """Warnings for the keys that scrubbing leaves with no value to give."""
    return [
        Problem(
            message=f"the lock of {resolver.scope.target} drops the text of {key}, which "
            + ("may have been built from a secret" if address.is_user_data else "is now secret"),
            fix=f"run `parambridge update {key} {resolver.fixes.target_flags}`",
        )
        for key, address in sorted(after.keys.items())
        if address in scrubbed
        and (entry := after.entries.get(address))
        and not (entry.withheld or entry.value is not None or entry.is_secret or resolver.secrecy.covers(address))
    ]


def used_a_new_secret(secrets: SecretTracker, request: LockRequest, current: Lock, usage: Usage) -> bool:
    """Ask AWS what has become secret, unless this is a `lock` that lacked nothing. True if a job got such a text."""
    used = {address: usage.entries[address] for address in usage.read_with_value}
    plain = [address for address, entry in used.items() if entry.value is not None]
    if (request.update or secrets.has_called_aws) and not secrets.has_failed_call:
        changed = {
            address for address in (*current.entries, *used) if current.entries.get(address) != used.get(address)
        }
        script_changes = any(address.is_user_data and address in current.entries for address in changed)
        if request.update or script_changes:
            secrets.read_lock()
        texts = (*plain, *(address for address, entry in current.entries.items() if entry.value is not None))
        secrets.read(address for address in texts if address in changed and not address.is_path)
        if script_changes and secrets.unverified_user_data():
            secrets.read_earlier_versions()
    return any(map(secrets.is_secret, plain))
