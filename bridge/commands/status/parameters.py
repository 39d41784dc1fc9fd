"""Compare a deployed stack's parameters with those that we write."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal, InvalidOperation

from bridge.cloudformation.built_stack import BoundParameter, Pin
from bridge.cloudformation.deployed.reads import sole_reference, version_in
from bridge.cloudformation.deployed.stack import HIDDEN
from bridge.cloudformation.parsing.template import Parameter, text_of
from bridge.commands.status.comparison import Comparison
from bridge.commands.status.model import Holding, Observed, Subject, Verdict, subject_of
from bridge.commands.status.stack_tree import Member
from bridge.model.address import Address, bare_parameter_name
from bridge.model.dynamic_references import find_references
from bridge.resolve import Value


def parameter_holdings(sides: Comparison) -> list[Holding]:
    found = [*_compared(sides), *_unfed(sides)]
    # Parameters come from one file, so one that shows the version speaks for one that is hidden.
    vouched = {each.subject for each in found if each.seen.version and each.verdict.state != "unknown"}
    return [each for each in found if each.verdict.state != "unknown" or each.subject not in vouched]


def childs_parameter(sides: Comparison, pin: Pin, child: Member) -> Holding:
    """A typed SSM parameter of a nested stack, which the copy declares as plain."""
    name, sent = pin.parameter, Observed.of(sides.usage.entries[pin.address]).value
    held = child.stack.resolved.get(name, child.stack.parameters.get(name))
    if held is None:
        return sides.holding(pin.address, "differs", f"{'/'.join(pin.path)} has no parameter {name}")
    if held == HIDDEN or sent is None:
        return sides.holding(pin.address, "unknown", f"the value of {name} does not show in {'/'.join(pin.path)}")
    if held != sent and name not in child.stack.resolved and _is_name_of(held, pin.address):
        return _name_in_place_of_value(sides, pin.address, name, child)
    declared = child.declared(name)
    if declared and declared.is_list and pin.path in sides.local:
        sent = sides.local[pin.path].stack.parameters.get(name, sent)
    return sides.texts(pin.address, sent, sent if is_same_list(sent, held, declared) else held)


def _compared(sides: Comparison) -> Iterator[Holding]:
    for name, bound in sides.built.bound.items():
        # A NoEcho default is left out of the parameter file, and keeps what an earlier deploy gave it.
        if (bound.value or name in sides.built.parameters) and (holding := _parameter(sides, name, bound)):
            yield holding if bound.value else replace(holding, aliases=(name,))


def _unfed(sides: Comparison) -> Iterator[Holding]:
    """Where a value could not be read, its own row speaks for the parameters that wait for it."""
    for name in () if sides.usage.problems else sides.built.declared:
        if name not in sides.built.bound:
            fix = f"bind {name} in the manifest, or pass the --set that the deploy was given"
            verdict = Verdict(state="unknown", note=f"there is no value to compare {name} with", fix=fix)
            yield Holding(subject=f"{sides.key}.{name}", verdict=verdict, aliases=(name,))


def _parameter(sides: Comparison, name: str, bound: BoundParameter) -> Holding | None:
    """None where the stack's pins, or its skipped references, speak for it."""
    top, value = sides.deployed[()], bound.value
    subject = subject_of(value) if value else f"{sides.key}.{name}"
    sent, held = sides.built.parameters.get(name), top.stack.parameters.get(name)
    if held is None:
        return sides.holding(subject, "differs", f"the deployed stack has no parameter {name}")
    if sent is None:
        return sides.holding(subject, "unknown", f"there is no value to compare {name} with")
    if held == HIDDEN:
        return _hidden(subject, name, bound)
    if bound.retyped and name in top.stack.resolved:
        held = top.stack.resolved[name]
    elif bound.retyped and held != sent and value and _is_name_of(held, value.address):
        return _name_in_place_of_value(sides, subject, name, top)
    elif not bound.retyped and top.shows_value_for_name(name) and sides.declared[name].ssm_value_type:
        return None
    if value and bound.field == "ref":
        return _passed_reference(sides, name, value, held)
    if bound.field == "version":
        holding = sides.versioned(subject, "ok" if held == sent else "differs", held)
        return holding if may_be_version(held, subject) else replace(holding, versions=frozenset())
    if bound.field in ("name", "arn"):
        return sides.holding(subject, "ok") if held == sent else sides.holding(subject, "differs", f"{name} differs")
    if is_same_list(sent, held, top.declared(name)):
        held = sent
    if held != sent and _is_same_number(sent, held, top.declared(name)):
        return sides.holding(subject, "unknown", f"{name} shows the same number in another spelling")
    if value is None and held != sent and _differs_only_by_pins(sides, sent, held):
        return None
    holding = sides.texts(subject, sent, held)
    if value is None and bound.field == "default" and holding.verdict.state == "differs":
        holding = _other_than_default(holding, name, held, top.declared(name))
    return replace(holding, seen=Observed()) if bound.no_echo or (value and value.secret) else holding


def _hidden(subject: Subject, name: str, bound: BoundParameter) -> Holding | None:
    value = bound.value
    if value and value.type == "Secret" and value.version is None and bound.field == "ref":
        return None  # it floats, whatever the stack was given
    fix = f"give the template a parameter {value.key}Version" if value and value.version else f"drop NoEcho from {name}"
    return Holding(subject=subject, verdict=Verdict(state="unknown", note=f"{name} is NoEcho", fix=fix))


def _name_in_place_of_value(sides: Comparison, subject: Subject, name: str, member: Member) -> Holding:
    declared = member.declared(name)
    if declared is None or declared.ssm_value_type:
        return sides.holding(subject, "unknown", f"{name} is a typed SSM parameter, and shows no resolved value")
    return sides.holding(subject, "differs", f"{name} holds the parameter's name in place of its value")


def _passed_reference(sides: Comparison, name: str, value: Value, held: str) -> Holding | None:
    subject, reference = subject_of(value), sole_reference(held)
    if reference is None:
        if value.text is not None:
            return sides.texts(subject, value.text, held)
        return sides.holding(subject, "unknown", f"{name} shows no reference")
    version, wanted = version_in(reference), value.reference
    if wanted is None or reference.name != wanted.name:
        return sides.holding(subject, "differs", f"it holds {reference}")
    if version is None:
        return None if reference == wanted else sides.holding(subject, "differs", f"it holds {reference}")
    if reference == wanted:
        return sides.versioned(subject, "ok", version)
    is_clear = value.version is not None and version != value.version
    return sides.versioned(subject, "differs", version, "" if is_clear else f"it holds {reference}")


def _other_than_default(holding: Holding, name: str, held: str, declared: Parameter | None) -> Holding:
    if declared and held in (declared.default, text_of(declared.node.values.get("Default"))):
        return replace(holding, verdict=replace(holding.verdict, note=f"the Default of {name} is now another text"))
    note = f"{name} was given another value than its Default"
    fix = f"if the deploy had `--set {name}=...`, pass the same to status; else {holding.verdict.fix}"
    # Nothing says where that value came from, so it may be a secret.
    return Holding(subject=holding.subject, verdict=Verdict(state="differs", note=note, fix=fix))


def _differs_only_by_pins(sides: Comparison, sent: str, held: str) -> bool:
    pinned = {pin.version for pin in sides.built.pins if not pin.path}
    wanted, found = find_references(sent), find_references(held)
    if len(wanted) != len(found) or any(span.inner for span in wanted):
        return False
    for ours, theirs in zip(reversed(wanted), reversed(found), strict=True):
        one, other = sole_reference(sent[ours.start : ours.end]), sole_reference(held[theirs.start : theirs.end])
        if one and other and one.name == other.name and version_in(one) in pinned:
            held = held[: theirs.start] + sent[ours.start : ours.end] + held[theirs.end :]
    return held == sent


def _is_name_of(text: str, address: Address | None) -> bool:
    """With or without a version or a label."""
    if address is None or not address.is_parameter:
        return False
    return bare_parameter_name(text).partition(":")[0] == bare_parameter_name(address.name)


def may_be_version(text: str, subject: Subject) -> bool:
    """A parameter can have got the name of a key's version by chance, and hold something else."""
    if not isinstance(subject, Address):
        return False
    return text.isdecimal() and text[0] != "0" if subject.is_parameter else subject.is_secret and bool(text)


def is_same_list(sent: str, held: str, declared: Parameter | None) -> bool:
    """CloudFormation trims a list's items, and moto shows a list as Python does."""
    if held == str(sent.split(",")):
        return True
    items = [item.strip(" ") for item in sent.split(",")]
    spellings = (items, f"[{', '.join(items)}]".split(", "))
    return bool(declared and declared.is_list) and [item.strip(" ") for item in held.split(",")] in spellings


def _is_same_number(sent: str, held: str, declared: Parameter | None) -> bool:
    try:
        return declared is not None and declared.type == "Number" and Decimal(sent) == Decimal(held)
    except InvalidOperation:
        return False
