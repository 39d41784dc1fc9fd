"""What a deployed stack holds: in its parameters, and in the pins of its templates."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bridge.address import Address, Entry
from bridge.cloudformation.deployed import HIDDEN, DeployedStack, may_read_back_as, split_sources, template_in
from bridge.cloudformation.stack import Bound, BuiltStack, Pin
from bridge.errors import Position
from bridge.references import HOLE, Reference, SsmReference, find_references
from bridge.values import Value
from bridge.values.value import literal
from bridge.workflows.status.model import Holding, Seen, State, Subject, Verdict, subject_of

_NOWHERE = Position(Path())


def stack_holdings(
    key: str, built: BuiltStack, entries: Mapping[Address, Entry], deployed: DeployedStack, *, redeploy: str
) -> list[Holding]:
    check = _Check(built, entries, deployed, redeploy)
    # A default is not compared: a deploy may well have been given something else, with --set.
    parameters = [
        check.parameter(name, bound, bound.value or literal(f"{key}.{name}", built.parameters[name], _NOWHERE))
        for name, bound in built.bound.items()
        if bound.value or (bound.field != "default" and name in built.parameters)
    ]
    # Parameters come from one file, so one that shows the version speaks for one that is hidden.
    vouched = {each.subject for each in parameters if each.seen.version and each.verdict.state != "unknown"}
    shown = [each for each in parameters if each.verdict.state != "unknown" or each.subject not in vouched]
    return [*shown, *check.pins()]


class _Check:
    def __init__(
        self, built: BuiltStack, entries: Mapping[Address, Entry], deployed: DeployedStack, redeploy: str
    ) -> None:
        self._built, self._entries, self._deployed, self._redeploy = built, entries, deployed, redeploy

    def parameter(self, name: str, bound: Bound, value: Value) -> Holding:
        subject, sent = subject_of(value), self._built.parameters.get(name)
        held = self._deployed.parameters.get(name)
        if held is None:
            return self._holding(subject, "differs", f"the deployed stack has no parameter {name}")
        if held == HIDDEN:
            fix = f"give the template a parameter {value.key}Version" if value.version else f"drop NoEcho from {name}"
            return Holding(subject=subject, verdict=Verdict(state="unknown", note=f"{name} is NoEcho", fix=fix))
        if bound.retyped and name in self._deployed.resolved:
            held = self._deployed.resolved[name]
        elif bound.retyped and held == value.name:
            return self._holding(subject, "unknown", f"{name} is a typed SSM parameter, and shows no resolved value")
        if bound.field == "ref":
            return self._passed_reference(name, value, held)
        if bound.field == "version":
            return self._holding(subject, "ok" if held == sent else "differs", seen=Seen(version=held))
        if bound.field in ("name", "arn"):
            return (
                self._holding(subject, "ok") if held == sent else self._holding(subject, "differs", f"{name} differs")
            )
        # moto shows a list as Python does.
        if sent is not None and held == str(sent.split(",")):
            held = sent
        holding = self._text(subject, sent or "", held)
        return holding if not (bound.no_echo or value.secret) else self._holding(subject, holding.verdict.state)

    def pins(self) -> Iterator[Holding]:
        groups: dict[tuple[tuple[str, ...], str], list[Pin]] = {}
        for pin in self._built.pins:
            if pin.kind == "parameter" and not pin.path:
                continue  # one of the stack's own parameters
            if (stack := self._deployed.descendant(pin.path)) is None:
                yield self._holding(pin.address, "differs", f"the nested stack {'/'.join(pin.path)} is not deployed")
            elif pin.kind == "parameter":
                yield self._childs_parameter(pin, stack)
            elif pin.kind == "list":
                yield self._list(pin, stack)
            elif reference := _reference_in(pin.reference):
                groups.setdefault((pin.path, reference.name), []).append(pin)
            else:
                yield self._holding(pin.address, "unknown", "its name is made from a NoEcho parameter")
        for (path, name), pins in groups.items():
            stack = self._deployed.descendant(path)
            assert stack is not None
            yield from self._versions(name, pins, stack)

    def _passed_reference(self, name: str, value: Value, held: str) -> Holding:
        subject, reference = subject_of(value), _reference_in(held)
        if reference is None:
            if value.text is not None:
                return self._text(subject, value.text, held)
            return self._holding(subject, "unknown", f"{name} shows no reference")
        version = _version(reference)
        if reference != value.reference:
            note = "" if version and version != value.version else f"it holds {reference}"
            return self._holding(subject, "differs", note, Seen(version=version))
        if version is None:
            verdict = Verdict(state="unknown", note="the secret is not pinned", fix=f"give {value.key} `pin: true`")
            return Holding(subject=subject, verdict=verdict)
        return self._holding(subject, "ok", seen=Seen(version=version))

    def _versions(self, name: str, pins: Sequence[Pin], stack: DeployedStack) -> Iterator[Holding]:
        found = [use.reference for use in stack.references if use.reference and use.reference.name == name]
        held = [_version(reference) for reference in found]
        # One name can be pinned at several versions. Where the template is unchanged, they pair up in order.
        wanted: Counter[str | None] = Counter(pin.version for pin in pins)
        spare, lacking = list((Counter(held) - wanted).elements()), wanted - Counter(held)
        for place, pin in enumerate(pins):
            if not held:
                is_hidden = HIDDEN in stack.parameters.values() or not all(use.is_known for use in stack.references)
                note = f"no reference to {name} shows in the deployed template"
                yield self._holding(pin.address, "unknown" if is_hidden else "differs", note)
                continue
            if len(held) == len(pins):
                version = held[place]
            elif pin.version in lacking and (spare or pin.version not in held):
                version = (spare or held)[0]
            else:
                version = pin.version
            if version is None:
                yield self._holding(pin.address, "unknown", "it was deployed with no version")
            else:
                yield self._holding(
                    pin.address, "ok" if version == pin.version else "differs", seen=Seen(version=version)
                )

    def _childs_parameter(self, pin: Pin, stack: DeployedStack) -> Holding:
        name = pin.reference.rpartition(" ")[2]
        held, sent = stack.resolved.get(name, stack.parameters.get(name)), Seen.of(self._entries[pin.address]).value
        if held is None or held == HIDDEN or sent is None or held == pin.address.name:
            return self._holding(pin.address, "unknown", f"the value of {name} does not show in {'/'.join(pin.path)}")
        return self._text(pin.address, sent, held)

    def _list(self, pin: Pin, stack: DeployedStack) -> Holding:
        """The copy holds the value itself, so the texts under Fn::Split are compared."""
        prefix = "".join(f"nested/{name}/" for name in pin.path) + "template."
        copy = next((data for name, data in self._built.files.items() if name.startswith(prefix)), b"")
        value = Seen.of(self._entries[pin.address]).value or ""
        items = [item.strip() for item in value.split(",")]
        sources = split_sources(template_in(copy.decode(), "the copy")) if copy else []
        sent = Counter(text for text in sources if all(item in text for item in items))
        held = Counter(split_sources(stack.template))
        if sent and not sent - held:
            return self._holding(pin.address, "ok", seen=Seen(value=value))
        if all(any(may_read_back_as(text, other) for other in held) for text in sent - held):
            return self._holding(pin.address, "unknown", "the deployed list cannot be compared")
        return self._holding(pin.address, "differs", "the deployed template has another list")

    def _text(self, subject: Subject, sent: str, held: str) -> Holding:
        if held != sent and may_read_back_as(sent, held):
            note, fix = (
                "CloudFormation reads back ? for what is not ASCII",
                "give the template the key's Version parameter",
            )
            return Holding(subject=subject, seen=Seen(value=held), verdict=Verdict(state="unknown", note=note, fix=fix))
        return self._holding(subject, "ok" if held == sent else "differs", seen=Seen(value=held))

    def _holding(self, subject: Subject, state: State, note: str = "", seen: Seen | None = None) -> Holding:
        verdict = Verdict(state=state, note=note, fix="" if state == "ok" else self._redeploy)
        return Holding(subject=subject, seen=seen or Seen(), verdict=verdict)


def _reference_in(text: str) -> Reference | None:
    parsed = [span.parsed for span in find_references(text) if not span.inner]
    return parsed[0] if len(parsed) == 1 and isinstance(parsed[0], Reference) else None


def _version(reference: Reference) -> str | None:
    version = reference.version if isinstance(reference, SsmReference) else reference.version_id
    return version if reference.is_versioned and HOLE not in (version or "") else None
