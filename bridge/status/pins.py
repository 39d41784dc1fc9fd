"""Compare what a copy fixes with the deployed templates: pins, values and stamps. List what it leaves floating."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.cloudformation.built_stack import FloatingResource, Pin, Skipped, StampedResource
from bridge.cloudformation.deployed.contents import DeployedContents, may_make
from bridge.cloudformation.deployed.stack import HIDDEN, is_same_list, may_read_back_as
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.reads import reference_read, sole_reference
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.model.address import Address
from bridge.model.dynamic_references import HOLE
from bridge.model.source_matching import ACCOUNT
from bridge.status.compared_stack import ComparedStack
from bridge.status.parameters import compare_nested_parameter
from bridge.status.report import ConsumerValue, Observed, Subject, Verdict, services_of, skip_verdict


def compare_pins(stack: ComparedStack) -> Iterator[ConsumerValue]:
    groups: dict[tuple[StackPath, Address, str | None], list[Pin]] = {}
    for pin in stack.built.pins:
        if pin.kind == "parameter" and not pin.path:
            continue  # one of the stack's own parameters
        contents = stack.deployed.get(pin.path)
        read = reference_read(reference, "", pin.at) if (reference := sole_reference(pin.reference)) else None
        if contents is None:
            yield _not_there(stack, pin.address, pin.path)
        elif pin.kind == "parameter":
            yield compare_nested_parameter(stack, pin, contents)
        elif not contents.has_template:
            yield stack.judged(pin.address, "unknown", "the deployed template cannot be read")
        elif pin.kind == "list" or (pin.kind == "value" and not _holds_reference(stack, pin, contents)):
            yield _value(stack, pin, contents)
        elif read and read.source:
            source = Address(read.source.kind, read.source.name)
            groups.setdefault((pin.path, source, read.json_key), []).append(pin)
        else:
            yield stack.unreadable(pin.address, "its name is made from a NoEcho parameter")
    for (path, source, json_key), pins in groups.items():
        yield from _versions(stack, path, source, json_key, pins)


def sources_read_by_deploy(stack: ComparedStack) -> list[ConsumerValue]:
    """List what a deploy reads from AWS with no pin of ours. With no deployed stack, nothing is compared."""
    imports = (ConsumerValue(source, needs_source=True) for _, _, source in _imports(stack))
    return [*_written_versions(stack), *_floating_values(stack), *_startup_values(stack), *imports]


def compare_stamps(stack: ComparedStack, compared: Sequence[ConsumerValue]) -> Iterator[ConsumerValue]:
    """Find the values that running code may lack: no stamp carries them, or the deployed stamp is old.

    Skip stamps when a value already differs: that difference explains them.
    """
    for floating in stack.built.floating_resources:
        floats = Verdict("floating", f"{floating.at}: {floating.reason}", is_intended=floating.is_intended)
        yield from (ConsumerValue(source, floats) for source in _subjects(stack, floating))
    if not stack.is_built_whole or any(value.verdict.state == "differs" for value in compared):
        return
    for stamped in stack.built.stamped_resources:
        if verdict := _stamp_fault(stack, stamped.path, stamped.stamp, stamped.name, stamped.holder):
            yield from (ConsumerValue(source, verdict) for source in _subjects(stack, stamped))


def _subjects(stack: ComparedStack, resource: StampedResource | FloatingResource) -> list[Subject]:
    return sorted(resource.sources, key=str) or [f"{stack.key}.{resource.name}"]


def _written_versions(stack: ComparedStack) -> Iterator[ConsumerValue]:
    """Compare the references whose version the template, or a literal, gives. Each has a row of its own."""
    ours = [(pin.address, pin.version) for pin in stack.built.pins]
    values = (bound.value for bound in stack.built.bound.values())
    ours += ((value.address, value.version) for value in values if value and value.address and value.version)
    for path, local in stack.local.items():
        for read in local.reads:
            is_ours = any(read.pin == version and read.may_read(address) for address, version in ours)
            if read.is_known and read.source and read.pin and not is_ours:
                found = _written_version(stack, path, read.source, read.pin)
                yield replace(found, needs_source=not may_make(stack.local, read.source))


def _floating_values(stack: ComparedStack) -> Iterator[ConsumerValue]:
    """List the references that the copy leaves for CloudFormation to resolve."""
    for skip in stack.built.skipped:
        if skip.floats:
            address = _skipped_source(stack, skip)
            yield ConsumerValue(
                address or skip.reference,
                skip_verdict(skip),
                needs_source=address is not None and _must_exist(stack, skip, address),
                skips=(skip,),
                floating_services=frozenset({"ssm"}) if skip.is_typed else services_of(skip.reference),
            )


def _imports(stack: ComparedStack) -> Iterator[tuple[StackPath, str, Address]]:
    """Yield each export and output that the deploy is sure to read with our credentials, and how it is written."""
    for path, local in stack.local.items():
        for read in local.imports:
            if read.source and not (read.guard or read.masked or read.account):
                source = read.source.changed(region=None if read.region == local.identity.region else read.region)
                if not any(HOLE in part or ACCOUNT in part for part in (source.name, read.region or "")):
                    yield path, read.written, source


def _startup_values(stack: ComparedStack) -> Iterator[ConsumerValue]:
    """Compare what the stamped containers read when they start."""
    for value in stack.built.startup_values:
        reason = f"{value.at}: a new task of {value.task} reads the latest version"
        floating = Verdict("floating", reason, is_intended=True)  # a stamp is all that a deploy can do
        verdict = _stamp_fault(stack, value.path, value.stamp, value.task, "a running task") or floating
        yield ConsumerValue(value.address, verdict, needs_source=True)


def _written_version(stack: ComparedStack, path: StackPath, source: Address, version: str) -> ConsumerValue:
    subject = source.at_version(version)
    if not stack.deployed:
        return ConsumerValue(subject)
    if (contents := stack.deployed.get(path)) is None:
        return _not_there(stack, subject, path)
    actual = [read.pin for read in contents.reads if read.is_known and read.may_read(source)]
    if not actual:
        return _no_reference(stack, subject, contents)
    if version in actual:
        return stack.judged_version(subject, "ok", version)
    if other := next(filter(None, actual), None):
        return stack.judged_version(subject, "differs", other)
    return stack.judged(subject, "differs", "it was deployed with no version")


def _versions(
    stack: ComparedStack, path: StackPath, source: Address, json_key: str | None, pins: Sequence[Pin]
) -> Iterator[ConsumerValue]:
    def versions(contents: DeployedContents | None) -> list[str | None]:
        reads = (read for read in (contents.reads if contents else ()) if read.json_key == json_key)
        return [read.pin for read in reads if read.source and read.source[:2] == source[:2]]

    contents = stack.deployed[path]
    actual, expected = versions(contents), Counter[str | None](pin.version for pin in pins)
    # The copy can name the same source elsewhere: skipped, passed, or with a version of its own.
    for other in (Counter(versions(stack.local.get(path))) - expected).elements():
        if other in actual and len(actual) > len(pins):
            actual.remove(other)
    spare = sorted((Counter(actual) - expected).elements(), key=lambda version: version is None)
    lacking = expected - Counter(actual)
    for index, pin in enumerate(pins):
        if not actual:
            yield _no_reference(stack, pin.address, contents)
            continue
        # One name can be pinned at several versions. Where the template is unchanged, they pair up in order.
        if len(actual) == len(pins):
            version = actual[index]
        elif spare or (pin.version in lacking and pin.version not in actual):
            version = (spare or actual)[0] if pin.version in lacking or not lacking else pin.version
        else:
            version = pin.version
        if version is None:
            yield stack.judged(pin.address, "unknown", "it was deployed with no version")
        else:
            yield stack.judged_version(pin.address, "ok" if version == pin.version else "differs", version)


def _holds_reference(stack: ComparedStack, pin: Pin, contents: DeployedContents) -> bool:
    """Whether the deployed stack names the parameter where the copy holds its value, and that version counts."""

    def count(side: DeployedContents | None) -> int:
        return sum(read.is_known and read.may_read(pin.address) for read in (side.reads if side else ()))

    # A parameter that was created again has had two values under one number.
    return not stack.usage.entries[pin.address].recreated and count(contents) > count(stack.local.get(pin.path))


def _value(stack: ComparedStack, pin: Pin, contents: DeployedContents) -> ConsumerValue:
    """The copy holds the value itself, so the texts at that place are compared."""
    value, local = Observed.of(stack.usage.entries[pin.address]).value, stack.local.get(pin.path)
    pairs = list(_texts(pin, value or "", local, contents)) if local else []
    if any(actual not in (sent, HIDDEN) and not may_read_back_as(sent, actual or "") for sent, actual in pairs):
        what = "list" if pin.kind == "list" else "value"
        return stack.judged(pin.address, "differs", f"the deployed template has another {what}")
    if pairs and all(sent == actual for sent, actual in pairs):
        return stack.judged(pin.address, "ok", value=value)
    return stack.unreadable(pin.address, "what the deployed stack holds there cannot be compared")


def _texts(
    pin: Pin, value: str, local: DeployedContents, contents: DeployedContents
) -> Iterator[tuple[str, str | None]]:
    """Yield the copy's text with the deployed one. The top stack's defaults reach it through the parameter file."""
    if pin.location and (pin.path or pin.location[0] != "Parameters"):
        if (sent := local.written.get(pin.location)) is not None:
            yield sent, contents.written.get(pin.location)
        return
    items = [item.strip() for item in value.split(",")]
    for name, sent in local.parameters.items():
        if name == pin.location[1] if pin.location else all(item in sent for item in items):
            actual = contents.parameters.get(name)
            yield sent, sent if is_same_list(sent, actual or "", contents.declared.get(name)) else actual


def _not_there(stack: ComparedStack, subject: Address, path: StackPath) -> ConsumerValue:
    above = (stack.deployed.get(path[:depth]) for depth in range(len(path)))
    if any(contents and contents.fault for contents in above):
        return stack.judged(subject, "unknown", f"the nested stack {'/'.join(path)} cannot be read")
    return stack.judged(subject, "differs", f"the nested stack {'/'.join(path)} is not deployed")


def _no_reference(stack: ComparedStack, subject: Address, contents: DeployedContents) -> ConsumerValue:
    is_hidden = (
        not contents.has_template
        or HIDDEN in contents.parameters.values()
        or any(not read.is_known and read.may_read(subject) for read in contents.reads)
    )
    note = f"no reference to {subject.name} shows in the deployed template"
    would_show = any(read.is_known and read.may_read(subject) for local in stack.local.values() for read in local.reads)
    if is_hidden and contents.has_template and not would_show:
        return stack.unreadable(subject, note)
    return stack.judged(subject, "unknown" if is_hidden else "differs", note)


def _skipped_source(stack: ComparedStack, skip: Skipped) -> Address | None:
    if skip.cause is SkipReason.STACK_SET:
        return None  # other accounts and regions read their own
    imported = {source for path, written, source in _imports(stack) if (path, written) == (skip.path, skip.reference)}
    if len(imported) == 1:
        return imported.pop()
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
    is_own = skip.cause is SkipReason.CREATED_BY_STACK or may_make(stack.local, address)
    return not is_own or may_make(stack.deployed, address)


def _stamp_fault(stack: ComparedStack, path: StackPath, stamp: str, name: str, holder: str) -> Verdict | None:
    if any(contents.fault for own, contents in stack.deployed.items() if own == path[: len(own)]):
        return Verdict("unknown", "the deployed template cannot be read", stack.redeploy)
    # Resources that read the same values have the same stamp, so to find it once is not enough.
    found = stack.deployed[path].text.count(stamp) if path in stack.deployed else 0
    wanted = stack.built.files[stack.built.templates[path].file].count(stamp.encode())
    if not stack.deployed or found >= max(wanted, 1):
        return None
    if found:
        sharers = (each for each in stack.built.stamped_resources if (each.path, each.stamp) == (path, stamp))
        name, holder = " or ".join(dict.fromkeys(each.name for each in sharers)), "running code"
    note = f"{name} was deployed with an old stamp or none, so {holder} may hold an older value"
    return Verdict("differs", note, stack.redeploy)
