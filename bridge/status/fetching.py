"""Ask AWS about the rows' sources. A call that fails stops the job, since it says nothing about the value."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from bridge.manifest.specs import SecretSpec, spec_of
from bridge.model.address import Address, Entry
from bridge.model.consumer import Consumer
from bridge.model.problems import BridgeError, Problem, raise_any
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.resolve.unkeyed_secrets import denial
from bridge.resolve.usage import Usage
from bridge.sources.protocol import Answer, ReadFailure, raise_failed_calls
from bridge.status.report import Observed, Row, by_address

_SECRET_BY_PARAMETER = "/aws/reference/"
_NEAR_VERSIONS = 10


def answers(live: Resolver, addresses: Collection[Address]) -> dict[Address, Answer]:
    found = ask_all(live, addresses)
    raise_failed_calls(found.values())
    return found


def answers_or_refusals(new_resolver: Callable[[], Resolver], addresses: Collection[Address]) -> dict[Address, Answer]:
    """Read sources that generation does not read. A role may well be denied them, so a refusal is an answer."""
    found: dict[Address, Answer] = {
        address: ReadFailure(
            message=f"{address.name} can be read only with decryption", is_about_target=True, request_rejected=True
        )
        for address in addresses
        if needs_decryption(address)
    }
    asked = ask_all(new_resolver(), [address for address in addresses if address not in found])
    # One name that is denied fails its whole batch.
    again = [address for address, answer in asked.items() if address.is_parameter and request_rejected(answer)]
    if len(again) > 1:
        reader = new_resolver()
        for address in again:
            asked |= ask_all(reader, [address])
    raise_failed_calls(answer for answer in asked.values() if not request_rejected(answer))
    return found | asked


def needs_decryption(address: Address) -> bool:
    return address.is_parameter and address.name.startswith(_SECRET_BY_PARAMETER)


def request_rejected(answer: Answer | None) -> bool:
    return isinstance(answer, ReadFailure) and answer.request_rejected


def claim_denied_secrets(live: Resolver, usages: Sequence[Usage]) -> set[Address]:
    """Attach a denied read of a `pin: false` secret to that secret's row, since it is reported as floating anyway."""
    denied: set[Address] = set()
    if all(address for usage in usages for address in usage.problems.values()):
        return denied
    for declared in live.scope.of_kind(SecretSpec):
        if declared.spec.pin is False:
            with suppress(BridgeError):  # whoever uses the key reports this
                address = live.scope.address(declared.name)
                if isinstance(answer := ask_all(live, [address])[address], ReadFailure) and answer.request_rejected:
                    denied.add(address)
                    problem = Problem(message=answer.message, fix=answer.fix)
                    for usage in usages:
                        if problem in usage.problems:
                            usage.problems[problem] = address
    return denied


def raise_denied_secrets(live: Resolver, usages: Mapping[Consumer, Usage], required: Collection[Address]) -> None:
    """Stop as `lock` does at a secret that has no key and that we may not describe, with the same fix."""
    secrets = {address for address in required if address.is_in_secrets_manager} - {*live.scope.addresses().values()}
    failed = [
        (consumer, address, problem.at)
        for consumer, usage in usages.items()
        for problem, address in usage.problems.items()
        if consumer.kind == "stack" and address and address in secrets
    ]
    found = ask_all(live, {address for _, address, _ in failed})
    denials = (denial(live, found[address], address.name, stack, at) for stack, address, at in failed if at)
    raise_any(filter(None, denials))


def rollback_versions(rows: Mapping[Address, Row], latest: Mapping[Address, Answer]) -> set[Address]:
    """List the versions that a rollback of some stack would read, but for the latest, which is known to exist."""
    return {
        address.at_version(version)
        for address, now in latest.items()
        if spec_of(address).has_versions
        for value in rows[address].users.values()
        for version in value.versions
        if not (isinstance(now, Entry) and now.version == version)
    }


def with_versions_named(live: Resolver, rows: Sequence[Row], readable: Collection[Address]) -> list[Row]:
    """A stack that takes a plain value does not say which version it was. Look for it among the nearest ones."""
    searched = {address: row for address, row in by_address(rows).items() if address in readable}
    for step in range(_NEAR_VERSIONS):
        candidates = {
            address: address.at_version(version)
            for address, row in searched.items()
            if (version := _candidate_version(address, row, step))
        }
        found = answers(live, list(candidates.values()))
        for address, exact in candidates.items():
            if isinstance(entry := found[exact], Entry) and entry.value:
                searched[address] = _with_version(searched[address], Observed.of(entry))
    return [searched.get(row.subject, row) if isinstance(row.subject, Address) else row for row in rows]


def _candidate_version(address: Address, row: Row, step: int) -> str | None:
    unnamed = (value for value in row.users.values() if value.observed.value and not value.observed.version)
    if not address.is_parameter or not any(value.verdict.state == "differs" for value in unnamed):
        return None
    known = [int(observed.version) for observed in (row.lock, row.aws) if observed and observed.version]
    if not known:
        return None
    near = range(max(known[0] - _NEAR_VERSIONS, 1), min(known[0] + _NEAR_VERSIONS, max(known)) + 1)
    ordered = sorted(near, key=lambda version: abs(version - known[0]))
    return str(ordered[step]) if step < len(ordered) else None


def _with_version(row: Row, version: Observed) -> Row:
    """Give this version to each user that has its text, and shows no version."""
    users = {
        consumer: replace(value, observed=version) if value.observed == Observed(value=version.value) else value
        for consumer, value in row.users.items()
    }
    return replace(row, users=users)
