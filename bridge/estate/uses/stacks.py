"""What a stack reads: through its parameters, and by the names in its templates."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import Looped, call_of, long_call_of, looped_members
from bridge.cloudformation.parsing.template import Parameter, Templates, members, text_of
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope, typed_address
from bridge.cloudformation.pinning.use_groups import uses_of
from bridge.cloudformation.references.skip_reasons import Reason
from bridge.document import Node
from bridge.document.nodes import children_of
from bridge.estate.uses.keys import TargetKeys
from bridge.estate.uses.model import Doubt, How, Reader, Reads, Use
from bridge.lint.offline import pinned_offline
from bridge.manifest.specs import StackOutputSpec
from bridge.model.address import EXPORT, SECRET, SSM, Address
from bridge.model.dynamic_references import HOLE, Reference, SecretReference, find_references
from bridge.model.problems import Position, Problem, raise_any

_NOT_FOLLOWED = (
    Reason.REMOTE_CHILD,
    Reason.LOOPED_CHILD,
    Reason.STACK_SET_URL,
    Reason.REMOTE_INCLUDE,
    Reason.LOCAL_INCLUDE,
    Reason.NOT_WRITTEN_OUT,
)
_ANY_SOURCE = tuple(Address(kind, HOLE) for kind in (SSM, SECRET, EXPORT, StackOutputSpec.kind))
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}")
_SECRET_ARN = re.compile(r"arn:[^:]*:secretsmanager:(?:[^:]*:){3}[^:]*")


def read_stack(key: str, keys: TargetKeys, templates: Templates, reads: Reads) -> None:
    stack = keys.scope.stack(key)
    top = pinned_offline(keys.resolver, stack, templates)
    reader = _StackReader(top, keys, reads)
    for scope in top.build.scopes:
        for parameter in scope.template.parameters.values():
            reader.parameter(scope, parameter)
        for node in _deployed_nodes(scope):
            reader.value_from(scope, node)
            reader.output(scope, node)
    reader.references()
    for skipped in top.report.skipped:
        if skipped.cause in _NOT_FOLLOWED:
            reads.doubt(skipped.at, f"stack {key} may read more in {skipped.reference}: {skipped.skip}", *_ANY_SOURCE)
        elif skipped.cause is Reason.UNUSED and skipped.address:
            message = f"stack {key} has {skipped.reference}, which other parameter values may put to use"
            problem = Problem(at=skipped.at, message=message)
            reads.doubts.append(Doubt(problem=problem, sources=(skipped.address,), is_warning=False))
    raise_any(stack.files.problems)


class _StackReader:
    def __init__(self, top: TopStackScope, keys: TargetKeys, reads: Reads) -> None:
        self._top, self._keys, self._reads = top, keys, reads
        self._reader, report = Reader("stack", top.build.stack.key), top.report
        self._pins = {(each.path, each.at, each.reference) for each in report.pins}
        self._skipped = {(each.path, each.at, each.reference): each for each in report.skipped}

    def parameter(self, scope: StackScope, parameter: Parameter) -> None:
        at, what = parameter.at, f"the parameter {parameter.name}"
        how: How = "typed_parameter" if parameter.ssm_value_type else "parameter"
        if scope is self._top and (key := self._bound_key(parameter)):
            skipped = self._skipped.get(((), at, what))
            is_pinned, reason = (False, skipped.reason) if skipped else (self._keys.is_pinned(key), None)
            use = Use(reader=self._reader, at=at, how=how, what=what, key=key, is_pinned=is_pinned, reason=reason)
            self._reads.uses.append(use)
        elif parameter.ssm_value_type:
            named = None if parameter.no_echo else scope.typed_name(parameter)
            source = typed_address(*named) if named else Address(SSM, HOLE)
            self._add(scope, at, how, what, source, is_pinned=None if scope.build.is_locked else False)

    def references(self) -> None:
        for scope, use in uses_of(self._top):
            given = self._top.inputs.bound.get(use.passed.parameter) if use.passed else None
            if use.reference is None or (given and given.field == "ref"):  # that one is listed as its parameter
                continue
            source = use.address or _unknown_source(use.text, use.reference)
            self._add(scope, use.at, "reference", use.text, source, is_pinned=use.is_versioned or None)

    def value_from(self, scope: StackScope, node: Node) -> None:
        for each in scope.known_conditions.branches(members(node).get("ValueFrom")):
            shown, name = _name(scope, each)
            if secret := _SECRET_ARN.match(name):
                sources = [Address(SECRET, secret[0])]
            elif name.startswith(HOLE):
                sources = [Address(SECRET, HOLE), Address(SSM, HOLE)]
            else:
                sources = [Address(SSM, name)]
            is_pinned = bool(secret) and len(name.split(":")) > 9 and not name.endswith(":")
            reason = None if is_pinned else "a container reads the latest when it starts"
            at = scope.template.document.at(each)
            for source in sources:
                self._add(scope, at, "value_from", f"ValueFrom {shown}", source, is_pinned=is_pinned, reason=reason)

    def output(self, scope: StackScope, node: Node) -> None:
        for call in filter(None, (call_of(node), long_call_of(node))):
            if call.name == "ImportValue":
                argument = replace(node, tag=None) if call.short else call.argument
                kind, parts = EXPORT, [_name(scope, argument)]
            elif call.name == "GetStackOutput":
                fields = members(call.argument)
                kind, parts = StackOutputSpec.kind, [_name(scope, fields.get(k)) for k in ("StackName", "OutputName")]
            else:
                continue
            shown, name = map(".".join, zip(*parts, strict=True))
            at, what = scope.template.document.at(node), f"Fn::{call.name} {shown}"
            self._add(scope, at, "import", what, Address(kind, name), is_pinned=False, reason="CloudFormation reads it")

    def _bound_key(self, parameter: Parameter) -> str | None:
        """`bind` gives no key for a value that the lock lacks, so the key is found by its name."""
        stack, name = self._top.build.stack, parameter.name
        if binding := stack.parameters.get(name):
            return binding.key and self._keys.named(binding.key)
        if stack.is_supplied(name) or (parameter.ssm_value_type and stack.is_the_cdks(parameter.default or "")):
            return None
        return self._keys.bound_by_name(name, with_suffix=name not in stack.parameter_settings)

    def _add(
        self,
        scope: StackScope,
        at: Position,
        how: How,
        what: str,
        source: Address,
        *,
        is_pinned: bool | None,
        reason: str | None = None,
    ) -> None:
        if scope.build.stack.is_the_cdks(source.name):
            return
        if HOLE in source.name.removeprefix(_arn_start(source.name)):
            self._reads.doubt(at, f"{self._reader} reads a name that is not known here, in {what}", source)
            return
        if skipped := self._skipped.get((scope.path, at, what)):
            is_pinned, reason = False, skipped.reason
        elif (scope.path, at, what) in self._pins:
            is_pinned = True
        self._reads.uses.append(
            Use(
                reader=self._reader,
                at=at,
                how=how,
                what=what,
                source=source,
                path=scope.path,
                is_pinned=is_pinned,
                reason=reason,
            )
        )


def _arn_start(name: str) -> str:
    """The partition, service, region and account of an ARN. Its name tells enough without them."""
    return ":".join(name.split(":")[:5]) if name.startswith("arn:") and name.count(":") >= 5 else ""


def _name(scope: StackScope, node: Node | None) -> tuple[str, str]:
    """As a report shows it, and with a HOLE for each part that is unknown or NoEcho."""
    if node is None:
        return "?", HOLE
    pieces = texts.pieces_in(scope.evaluate_apart(node, {}, fetching=False))
    name = "".join(HOLE if piece.mask or piece.unknown else piece.text for piece in pieces)
    return texts.readable(pieces), HOLE if find_references(name) else name or HOLE


def _unknown_source(shown: str, reference: Reference) -> Address:
    """It is made from the text that is shown, so that a NoEcho value cannot be told from what it matches."""
    parsed = (span.parsed for span in find_references(_PLACEHOLDER.sub(HOLE, shown)))
    name = next((each.name for each in parsed if isinstance(each, Reference)), HOLE)
    return Address(SECRET if isinstance(reference, SecretReference) else SSM, name)


def _deployed_nodes(scope: StackScope) -> Iterator[Node]:
    """The nodes that no condition is known to leave out."""
    sections, conditions = scope.template.sections, scope.known_conditions
    waiting = [
        node
        for name in ("Globals", "Resources", "Outputs")
        if name in sections
        for _, (node, _) in looped_members(Looped(sections[name]))
        if conditions.allows(text_of(members(node).get("Condition")))
    ]
    seen: set[Node] = set()  # aliases share nodes
    while waiting:
        for node in conditions.branches(waiting.pop()):
            if node not in seen:
                seen.add(node)
                yield node
                waiting += children_of(node)
