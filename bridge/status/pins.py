"""Compare the versions and the values that a copy holds with the deployed templates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.cloudformation.built_stack import Pin
from bridge.cloudformation.deployed.defaults import is_same_list
from bridge.cloudformation.deployed.referenced_sources import StackRead, may_be_same_source, sole_reference
from bridge.cloudformation.deployed.stack import HIDDEN, may_read_back_as, text_at
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.model.address import Address
from bridge.status.compared_stack import ComparedStack
from bridge.status.parameters import nested_parameter
from bridge.status.report import Holding, Observed
from bridge.status.stack_tree import Member, may_create


def pin_holdings(stack: ComparedStack) -> Iterator[Holding]:
    groups: dict[tuple[StackPath, Address, str | None], list[Pin]] = {}
    for pin in stack.built.pins:
        if pin.kind == "parameter" and not pin.path:
            continue  # one of the stack's own parameters
        member = stack.deployed.get(pin.path)
        read = StackRead.of(reference, "") if (reference := sole_reference(pin.reference)) else None
        if member is None:
            yield _not_there(stack, pin.address, pin.path)
        elif pin.kind == "parameter":
            yield nested_parameter(stack, pin, member)
        elif member.template is None:
            yield stack.holding(pin.address, "unknown", "the deployed template cannot be read")
        elif pin.kind == "list" or (pin.kind == "value" and not _holds_reference(stack, pin, member)):
            yield _value(stack, pin, member)
        elif read and read.address:
            source = Address(read.address.kind, read.address.name)
            groups.setdefault((pin.path, source, read.json_key), []).append(pin)
        else:
            yield stack.holding(pin.address, "unknown", "its name is made from a NoEcho parameter")
    for (path, source, json_key), pins in groups.items():
        yield from _versions(stack, path, source, json_key, pins)


def written_version_holdings(stack: ComparedStack) -> Iterator[Holding]:
    """The references whose version the template, or a literal, gives. Each has a row of its own."""
    ours = [(pin.address, pin.version) for pin in stack.built.pins]
    ours += (
        (v.address, v.version) for each in stack.built.bound.values() if (v := each.value) and v.address and v.version
    )
    for path, local in stack.local.items():
        for read in dict.fromkeys(local.reads):
            is_ours = any(read.version == version and read.may_read(address) for address, version in ours)
            if read.is_known and read.address and read.version and not is_ours:
                holding = _written_version(stack, path, read.address, read.version)
                yield replace(holding, needs_source=not may_create(stack.local, read.address))


def _written_version(stack: ComparedStack, path: StackPath, source: Address, version: str) -> Holding:
    subject = source.at_version(version)
    if not stack.deployed:
        return Holding(subject)
    if (member := stack.deployed.get(path)) is None:
        return _not_there(stack, subject, path)
    actual = [read.version for read in member.reads if read.is_known and read.may_read(source)]
    if not actual:
        return _no_reference(stack, subject, member)
    if version in actual:
        return stack.versioned(subject, "ok", version)
    if other := next(filter(None, actual), None):
        return stack.versioned(subject, "differs", other)
    return stack.holding(subject, "differs", "it was deployed with no version")


def _versions(
    stack: ComparedStack, path: StackPath, source: Address, json_key: str | None, pins: Sequence[Pin]
) -> Iterator[Holding]:
    def versions(member: Member | None) -> list[str | None]:
        reads = (read for read in (member.reads if member else ()) if read.json_key == json_key)
        return [read.version for read in reads if read.address and read.address[:2] == source[:2]]

    member = stack.deployed[path]
    actual, expected = versions(member), Counter[str | None](pin.version for pin in pins)
    # The copy can name the same source elsewhere: skipped, passed, or with a version of its own.
    for other in (Counter(versions(stack.local.get(path))) - expected).elements():
        if other in actual and len(actual) > len(pins):
            actual.remove(other)
    spare = sorted((Counter(actual) - expected).elements(), key=lambda version: version is None)
    lacking = expected - Counter(actual)
    for index, pin in enumerate(pins):
        if not actual:
            yield _no_reference(stack, pin.address, member)
            continue
        # One name can be pinned at several versions. Where the template is unchanged, they pair up in order.
        if len(actual) == len(pins):
            version = actual[index]
        elif spare or (pin.version in lacking and pin.version not in actual):
            version = (spare or actual)[0] if pin.version in lacking or not lacking else pin.version
        else:
            version = pin.version
        if version is None:
            yield stack.holding(pin.address, "unknown", "it was deployed with no version")
        else:
            yield stack.versioned(pin.address, "ok" if version == pin.version else "differs", version)


def _holds_reference(stack: ComparedStack, pin: Pin, member: Member) -> bool:
    """Whether the deployed stack names the parameter where the copy holds its value."""

    def count(each: Member | None) -> int:
        reads = each.reads if each else ()
        return sum(
            bool(read.is_known and read.address and may_be_same_source(read.address, pin.address)) for read in reads
        )

    return count(member) > count(stack.local.get(pin.path))


def _value(stack: ComparedStack, pin: Pin, member: Member) -> Holding:
    """The copy holds the value itself, so the texts at that place are compared."""
    value, local = Observed.of(stack.usage.entries[pin.address]).value, stack.local.get(pin.path)
    pairs = list(_texts(pin, value or "", local, member)) if local else []
    if any(actual not in (sent, HIDDEN) and not may_read_back_as(sent, actual or "") for sent, actual in pairs):
        what = "list" if pin.kind == "list" else "value"
        return stack.holding(pin.address, "differs", f"the deployed template has another {what}")
    if pairs and all(sent == actual for sent, actual in pairs):
        return stack.holding(pin.address, "ok", value=value)
    return stack.holding(pin.address, "unknown", "what the deployed stack holds there cannot be compared")


def _texts(pin: Pin, value: str, local: Member, member: Member) -> Iterator[tuple[str, str | None]]:
    """The copy's text and the deployed one. The top stack's defaults reach it through the parameter file."""
    if pin.location and (pin.path or pin.location[0] != "Parameters"):
        if local.template and member.template and (sent := text_at(local.template, pin.location)) is not None:
            yield sent, text_at(member.template, pin.location)
        return
    items = [item.strip() for item in value.split(",")]
    for name, sent in local.stack.parameters.items():
        if name == pin.location[1] if pin.location else all(item in sent for item in items):
            actual = member.stack.parameters.get(name)
            yield sent, sent if is_same_list(sent, actual or "", member.declared(name)) else actual


def _not_there(stack: ComparedStack, subject: Address, path: StackPath) -> Holding:
    above = (stack.deployed.get(path[:depth]) for depth in range(len(path)))
    if any(member and member.fault for member in above):
        return stack.holding(subject, "unknown", f"the nested stack {'/'.join(path)} cannot be read")
    return stack.holding(subject, "differs", f"the nested stack {'/'.join(path)} is not deployed")


def _no_reference(stack: ComparedStack, subject: Address, member: Member) -> Holding:
    is_hidden = (
        member.template is None
        or HIDDEN in member.stack.parameters.values()
        or any(not read.is_known and read.may_read(subject) for read in member.reads)
    )
    note = f"no reference to {subject.name} shows in the deployed template"
    return stack.holding(subject, "unknown" if is_hidden else "differs", note)
