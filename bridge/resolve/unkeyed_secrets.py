"""A secret that a template names and no key does: where the lock keeps it, and what to do if we may not describe it."""

import json
from collections.abc import Iterator

from bridge.manifest.scope import entry_of
from bridge.model.address import Address, Entry
from bridge.model.consumer import Consumer
from bridge.model.problems import Position, Problem
from bridge.model.source_matching import ARN_SUFFIX_SIZE, secret_names
from bridge.resolve.resolver import Resolver
from bridge.resolve.source_names import is_same_secret
from bridge.sources.protocol import Answer, ReadFailure


def one_spelling(resolver: Resolver, written: Address) -> Address:
    """The address that a secret's name, partial ARN and ARN share, so that a lock gives them one version.

    That is the one which the lock has. A new entry goes by its name, or by its ARN if that is of another place.
    """
    if resolver.lock is None or written in resolver.lock.entries:
        return written
    for address, locked in _alike(resolver, written):
        now = resolver.find(address, with_value=False)  # a secret that is created again has another ARN
        if _is_named(resolver, written.name, now if isinstance(now, Entry) else locked):
            return address
    if resolver.stops_at_gaps or not written.name.startswith("arn:"):
        return written
    found = resolver.find(written, with_value=False)
    if not (isinstance(found, Entry) and found.arn):
        return written
    name = found.arn.split(":", 6)[-1][:-ARN_SUFFIX_SIZE]
    return written._replace(name=name if _is_named(resolver, name, found) else found.arn)


def as_locked(resolver: Resolver, written: Address) -> Address:
    """The address under which the lock has this source, if it has. Nothing is fetched."""
    same = (address for address, locked in _alike(resolver, written) if _is_named(resolver, written.name, locked))
    return next(same, written)


def denial(resolver: Resolver, answer: Answer, secret_id: str, reader: Consumer | None, at: Position) -> Problem | None:
    """The problem, if AWS refuses to describe a secret that a stack reads."""
    if not (reader and isinstance(answer, ReadFailure) and answer.request_rejected):
        return None
    entry = entry_of(reader.key)
    listed = resolver.scope.manifest.stacks[entry].spec.unpinned
    line = f"unpinned: {json.dumps([*listed, secret_id], ensure_ascii=False)}"
    fix = f"to deploy the secret with no version, give stack {entry} `{line}`; to pin it, {answer.fix}"
    return Problem(at=at, message=answer.message, fix=fix)


def _alike(resolver: Resolver, written: Address) -> Iterator[tuple[Address, Entry]]:
    """The lock's entries that may be this secret at this stage, the one that is spelled as written first."""
    entries = resolver.lock.entries if resolver.lock and written.is_in_secrets_manager else {}
    names = secret_names(written.name)
    alike = [address for address in entries if address.kind == written.kind and names & secret_names(address.name)]
    for address in sorted(alike, key=lambda address: (address.name != written.name, address)):
        if address.selectors == written.selectors:
            yield address, entries[address]


def _is_named(resolver: Resolver, secret_id: str, entry: Entry) -> bool:
    scope = resolver.scope
    return bool(entry.arn and is_same_secret(secret_id, entry.arn, region=scope.target.region, account=scope.account))
