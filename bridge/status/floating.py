"""What follows the latest version: references that are skipped, and secrets that are not pinned."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from bridge.cloudformation.built_stack import Skipped
from bridge.cloudformation.references.skip_reasons import Reason
from bridge.manifest.specs import SecretSpec
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError, Problem
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.resolve.values import Usage
from bridge.sources.protocol import Failure
from bridge.status.compared_stack import ComparedStack
from bridge.status.report import Holding, Row, Verdict, services_of, skip_verdict, worst
from bridge.status.stack_tree import may_create


def skip_holdings(stack: ComparedStack) -> Iterator[Holding]:
    for skip in stack.built.skipped:
        if skip.floats:
            address = _address(stack, skip)
            yield Holding(
                address or skip.reference,
                skip_verdict(skip),
                needs_source=address is not None and _must_exist(stack, skip, address),
                skips=(skip,),
                floating_services=frozenset({"ssm"}) if skip.is_typed else services_of(skip.reference),
            )


def mark_unpinned_secrets(rows: Mapping[Address, Row], entries: Mapping[Address, Entry]) -> None:
    for address, row in rows.items():
        if not (address in entries and is_unpinned_secret(entries[address])):
            continue
        why = "rotates" if entries[address].rotates else "has `pin: false`"
        verdict = Verdict("floating", f"the secret {why}", f"to pin it, give {row.title} `pin: true`")
        if not row.skips:  # a skipped reference gives its own reason
            row.verdict = worst(row.verdict, verdict)
        for holding in row.holdings.values():
            if holding.verdict.state == "ok":
                holding.verdict = verdict


def claim_denied_secrets(live: Resolver, usages: Sequence[Usage]) -> set[Address]:
    """Attach a denied read of a `pin: false` secret to that secret's row, since it is reported as floating anyway."""
    denied: set[Address] = set()
    if all(address for usage in usages for address in usage.problems.values()):
        return denied
    for declared in live.scope.of_kind(SecretSpec):
        if declared.spec.pin is False:
            with suppress(BridgeError):  # whoever uses the key reports this
                address = live.scope.address(declared.name)
                if isinstance(answer := ask_all(live, [address])[address], Failure) and answer.request_rejected:
                    denied.add(address)
                    problem = Problem(message=answer.message, fix=answer.fix)
                    for usage in (each for each in usages if problem in each.problems):
                        usage.problems[problem] = address
    return denied


def is_unpinned_secret(entry: Entry) -> bool:
    return entry.type == "Secret" and entry.version is None


def _address(stack: ComparedStack, skip: Skipped) -> Address | None:
    if skip.cause is Reason.STACK_SET:
        return None  # other accounts and regions read their own
    if skip.address or skip.path:
        return skip.address
    # What a key gives a NoEcho parameter is known, though messages show only the parameter's name.
    for name, parameter in stack.declared.items():
        bound = stack.built.bound.get(name)
        is_typed = parameter.ssm_value_type is not None and skip.at == parameter.at
        if bound and bound.value and (is_typed or skip.reference == f"${{{name}}}"):
            return bound.value.address
    return None


def _must_exist(stack: ComparedStack, skip: Skipped, address: Address) -> bool:
    """What the stack creates is there only once that part of the stack is deployed."""
    is_own = skip.cause is Reason.CREATED_BY_STACK or may_create(stack.local, address)
    return not is_own or may_create(stack.deployed, address)
