"""Compare a deployed stack's parameters with those that we write."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.cloudformation.built_stack import BoundParameter, Pin
from bridge.cloudformation.deployed.contents import DeployedContents
from bridge.cloudformation.deployed.stack import HIDDEN, is_same_list, is_same_number
from bridge.cloudformation.parsing.scalars import is_coerced_by_yaml, may_read_alike
from bridge.cloudformation.parsing.template import text_of
from bridge.cloudformation.reads import sole_reference, version_in
from bridge.manifest.specs import LambdaLayerSpec
from bridge.model.address import SSM, Address
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import find_references
from bridge.model.source_matching import is_same_source
from bridge.resolve import Value
from bridge.status.compared_stack import ComparedStack
from bridge.status.report import ConsumerValue, Observed, Subject, Verdict, subject_of


def compare_parameters(stack: ComparedStack) -> list[ConsumerValue]:
    return [*_compared(stack), *_unbound(stack)]


def without_confirmed(found: Sequence[ConsumerValue], parameters: Sequence[ConsumerValue]) -> list[ConsumerValue]:
    """A stack's values come from one run, so a parameter that shows a version confirms a text that does not show."""
    confirmed = {value.subject for value in parameters if value.observed.version and value.verdict.state != "unknown"}
    return [value for value in found if not (value.needs_version and value.subject in confirmed)]


def compare_nested_parameter(stack: ComparedStack, pin: Pin, child: DeployedContents) -> ConsumerValue:
    """Compare a typed SSM parameter of a nested stack, which the copy declares as plain."""
    name, sent = pin.parameter, Observed.of(stack.usage.entries[pin.address]).value
    actual = child.resolved.get(name, child.parameters.get(name))
    if actual is None:
        return stack.judged(pin.address, "differs", f"{'/'.join(pin.path)} has no parameter {name}")
    declared = child.declared.get(name)
    # The copy gives one whose text is withheld a pinned reference as its Default.
    reference = sole_reference(declared.default or "") if declared and sent is None else None
    if reference and (version := version_in(reference)) and _is_name_of(reference.name, pin.address):
        return stack.judged_version(pin.address, "ok" if version == pin.version else "differs", version)
    if actual == HIDDEN or sent is None:
        note = f"the value of {name} does not show in {'/'.join(pin.path)}"
        ours = stack.local[pin.path].declared.get(name) if pin.path in stack.local else None
        would_show = ours and (sole_reference(ours.default or "") if sent is None else not ours.no_echo)
        return stack.judged(pin.address, "unknown", note) if would_show else stack.unreadable(pin.address, note)
    if actual != sent and name not in child.resolved and _is_name_of(actual, pin.address):
        return _name_in_place_of_value(stack, pin.address, name)
    if declared and declared.is_list and pin.path in stack.local:
        sent = stack.local[pin.path].parameters.get(name, sent)
    return stack.compare_texts(pin.address, sent, sent if is_same_list(sent, actual, declared) else actual)


def _compared(stack: ComparedStack) -> Iterator[ConsumerValue]:
    for name, bound in stack.built.bound.items():
        # A NoEcho default is mostly a stand-in for what an earlier deploy gave the stack.
        is_compared = bound.value or name in stack.built.parameters or (bound.field == "default" and not bound.no_echo)
        if is_compared and (found := _parameter(stack, name, bound)):
            yield found if bound.value else replace(found, aliases=(name,))


def _unbound(stack: ComparedStack) -> Iterator[ConsumerValue]:
    """Yield the parameters with no value to compare. If a source could not be read, its row reports that instead."""
    for name in () if stack.usage.problems else stack.built.declared:
        if name not in stack.built.bound:
            fix = f"bind {name} in the manifest, list it under the stack's `supplied`, or pass the deploy's --set"
            verdict = Verdict("unknown", f"there is no value to compare {name} with", fix)
            yield ConsumerValue(f"{stack.key}.{name}", verdict, aliases=(name,))


def _parameter(stack: ComparedStack, name: str, bound: BoundParameter) -> ConsumerValue | None:
    """Return None if the stack's pins or its skipped references already cover the parameter."""
    top, value = stack.deployed[()], bound.value
    subject = subject_of(value) if value else f"{stack.key}.{name}"
    sent, actual = stack.built.parameters.get(name, bound.default), top.parameters.get(name)
    if actual is None:
        return stack.judged(subject, "differs", f"the deployed stack has no parameter {name}")
    if sent is None:
        return stack.judged(subject, "unknown", f"there is no value to compare {name} with")
    if actual == HIDDEN:
        return _hidden(stack, subject, name, bound)
    if bound.retyped and name in top.resolved:
        actual = top.resolved[name]
    elif bound.retyped and actual != sent and value and _is_name_of(actual, value.address):
        return _name_in_place_of_value(stack, subject, name)
    if value and bound.field == "ref":
        return _passed_reference(stack, name, value, actual)
    if bound.field == "version":
        found = stack.judged_version(subject, "ok" if actual == sent else "differs", actual)
        return found if may_be_version(actual, subject) else replace(found, versions=frozenset())
    versions = frozenset(_layer_versions(value, actual))
    if bound.field in ("name", "arn"):
        found = stack.judged(subject, "ok") if actual == sent else stack.judged(subject, "differs", f"{name} differs")
        return replace(found, versions=versions)
    if is_same_list(sent, actual, top.declared.get(name)):
        actual = sent
    if actual != sent and is_same_number(sent, actual, top.declared.get(name)):
        note = f"{name} shows the same number in another spelling"
        return ConsumerValue(subject, Verdict("unknown", note, "write it in its shortest form, and deploy it"))
    if value is None and actual != sent and _differs_only_by_pins(stack, sent, actual):
        return None
    found = replace(stack.compare_texts(subject, sent, actual), versions=versions)
    if bound.field == "default" and found.verdict.state == "differs":
        found = _other_than_default(stack, found, name, actual)
    is_hidden = bound.no_echo or bound.is_private or (value and value.secret)
    if value is None and why_credential(name, text=actual):  # a key's row is judged by all of its names
        is_hidden = True
    return replace(found, observed=Observed()) if is_hidden else found


def _hidden(stack: ComparedStack, subject: Subject, name: str, bound: BoundParameter) -> ConsumerValue | None:
    value = bound.value
    if value and value.type == "Secret" and value.version is None and bound.field == "ref":
        return None  # it floats, whatever the stack was given
    ours = stack.local[()].declared.get(name) if () in stack.local else None
    if ours and not ours.no_echo:
        return stack.judged(subject, "unknown", f"{name} was deployed with NoEcho")
    return stack.unreadable(subject, f"{name} is NoEcho")


def _layer_versions(value: Value | None, text: str) -> list[str]:
    """A layer's ARN ends in its version, and a rollback would ask for that version again."""
    layer, _, version = text.rpartition(":")
    is_layer = value and value.address and value.address.kind == LambdaLayerSpec.kind
    return [version] if value and is_layer and (value.arn or "").startswith(f"{layer}:") and version.isdecimal() else []


def _name_in_place_of_value(stack: ComparedStack, subject: Subject, name: str) -> ConsumerValue:
    return stack.judged(subject, "differs", f"{name} holds the parameter's name in place of its value")


def _passed_reference(stack: ComparedStack, name: str, value: Value, actual: str) -> ConsumerValue | None:
    subject, reference = subject_of(value), sole_reference(actual)
    if reference is None:
        if value.text is not None:
            return stack.compare_texts(subject, value.text, actual)
        return stack.judged(subject, "unknown", f"{name} shows no reference")
    version, expected = version_in(reference), value.reference
    if reference == expected:
        return None if version is None else stack.judged_version(subject, "ok", version)
    if expected is None or reference.name != expected.name or version is None:
        return stack.judged(subject, "differs", f"it holds {reference}")
    is_clear = value.version is not None and version != value.version
    return stack.judged_version(subject, "differs", version, "" if is_clear else f"it holds {reference}")


def _other_than_default(stack: ComparedStack, found: ConsumerValue, name: str, actual: str) -> ConsumerValue:
    """No deploy of ours puts this right: one keeps the stack's value, or stops if a pin depends on the Default."""
    then, node = stack.deployed[()].declared.get(name), stack.declared[name].default_node
    is_left_bare = name not in stack.built.parameters and is_coerced_by_yaml(node)
    if node and is_left_bare and actual != node.text and may_read_alike(node.text, actual):
        note = f"the Default of {name} has no quotes, so CloudFormation may have read it as another text"
        return ConsumerValue(found.subject, Verdict("unknown", note, "put it in quotes"))
    fix = f"write `{name}: {{value: ...}}` under the stack's `parameters`"
    if then and actual in (then.default, text_of(then.node.values.get("Default"))):
        note = f"the Default of {name} is now another text, and a deploy keeps the old one"
        return replace(found, verdict=Verdict("differs", note, fix))
    note = f"{name} was given another value than its Default"
    # Nothing says where that value came from, so it may be a secret.
    return ConsumerValue(found.subject, Verdict("differs", note, f"{fix}, or list it under `supplied`"))


def _differs_only_by_pins(stack: ComparedStack, sent: str, actual: str) -> bool:
    pinned = {pin.version for pin in stack.built.pins if not pin.path}
    ours, theirs = find_references(sent), find_references(actual)
    if len(ours) != len(theirs) or any(span.inner for span in ours):
        return False
    for our, their in zip(reversed(ours), reversed(theirs), strict=True):
        one, other = sole_reference(sent[our.start : our.end]), sole_reference(actual[their.start : their.end])
        if one and other and one.name == other.name and version_in(one) in pinned:
            actual = actual[: their.start] + sent[our.start : our.end] + actual[their.end :]
    return actual == sent


def _is_name_of(text: str, address: Address | None) -> bool:
    """Whether the text is the parameter's name, with or without a version or a label."""
    return address is not None and is_same_source(Address(SSM, text), address)


def may_be_version(text: str, subject: Subject) -> bool:
    """A parameter can have got the name of a key's version by chance, and hold something else."""
    if not isinstance(subject, Address):
        return False
    if subject.is_parameter or subject.kind == LambdaLayerSpec.kind:
        return text.isdecimal() and text[0] != "0"
    return subject.is_in_secrets_manager and bool(text)
