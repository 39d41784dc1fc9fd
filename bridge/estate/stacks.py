"""What a stack makes and reads, in its nested stacks too."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bridge.cloudformation.build import pin_stack
from bridge.cloudformation.built_stack import BuildReport
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.export_owners import export_name_of
from bridge.cloudformation.evaluation.text import ParameterId, Piece, Text, UnknownKind
from bridge.cloudformation.parameters.binding import bind
from bridge.cloudformation.parsing.intrinsics import IntrinsicCall, call_of, long_call_of
from bridge.cloudformation.parsing.template import Parameter, Templates, members, text_of
from bridge.cloudformation.pinning.local_paths import local_paths
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TopStackScope
from bridge.cloudformation.references.deployed_nodes import (
    DeployedNode,
    deployed_branches,
    deployed_entries,
    deployed_nodes,
)
from bridge.cloudformation.references.expressions import CREATES
from bridge.cloudformation.references.skip_reasons import Reason
from bridge.cloudformation.references.uses import uses_at
from bridge.document import Node
from bridge.estate.consumers import Consumer
from bridge.estate.key_reads import key_reads, paths_above
from bridge.estate.model import ACCOUNT, DEPENDENCY, STACK_OUTPUT, Inventory, Item, account_in, value_from_items
from bridge.manifest.scope import Scope, entry_of
from bridge.manifest.stack import Stack
from bridge.model.address import EXPORT, SECRET, SSM, SSM_PATH, fold
from bridge.model.dynamic_references import HOLE, OPENING, SsmReference, UnknownReference
from bridge.model.problems import Position, Problem
from bridge.resolve import Values
from bridge.resolve.matching import possible_keys

_UNFOLLOWED = (Reason.REMOTE_CHILD, Reason.STACK_SET_URL, Reason.LOOPED_CHILD)


def build_offline(values: Values, key: str, templates: Templates, overrides: Mapping[str, str]) -> TopStackScope:
    """Run generation's own decisions on what the lock holds, if there is one."""
    stack, report = values.scope.stack(key), BuildReport()
    template = templates.read(stack.template, stack.at)
    is_locked = values.scope.environment.spec.locked
    build = StackBuild(stack=stack, values=values, report=report, is_locked=is_locked, is_offline=True)
    top = TopStackScope(build, template, bind(stack, template, values, overrides, report))
    pin_stack(top, templates)
    return top


def stack_inventory(top: TopStackScope, overrides: Mapping[str, str]) -> Inventory:
    build, found = top.build, Inventory()
    stack, scope = build.stack, build.values.scope
    found.makes.append(Item(kind=STACK_OUTPUT, name=stack.name.replace(HOLE, ACCOUNT), shown=stack.name, at=stack.at))
    found.reads += _app_dependencies(stack)
    keyed = set()
    for name, parameter in top.template.parameters.items():
        if name not in overrides and (reads := list(_keys_of(scope, stack, parameter))):
            found.reads += reads
            if name not in top.inputs.bound or top.is_keyed(parameter):
                keyed.add(name)
    for each in build.scopes:
        reader = _TemplateReader(each)
        found.makes += reader.makes()
        found.reads += reader.typed_parameters(but=keyed if each is top else set())
        found.reads += reader.references()
        found.reads += reader.functions()
        for _, at in each.template.derived(local_paths).includes:
            found.unread.append(Problem(at=at, message="what AWS::Include brings in", fix="write it in the template"))
    for skipped in build.report.skipped:
        if skipped.cause in _UNFOLLOWED:
            fix = "name its source under the stack's `nested`" if skipped.cause is Reason.REMOTE_CHILD else None
            found.unread.append(Problem(at=skipped.at, message=skipped.reference, fix=fix))
    return found


def _app_dependencies(stack: Stack) -> Iterator[Item]:
    if stack.cdk:
        at = Position(stack.cdk.artifact.stage.folder / "manifest.json")
        for name in stack.cdk.artifact.needs.values():
            producer = Consumer("stack", f"{entry_of(stack.key)}/{name}")
            yield Item(kind=DEPENDENCY, name=name, shown=name, at=at, producer=producer)


def _keys_of(scope: Scope, stack: Stack, parameter: Parameter) -> Iterator[Item]:
    """What `bind` would read. It cannot say so itself without a value, or without the list of a path's parameters."""
    if binding := stack.parameters.get(parameter.name):
        yield from key_reads(scope, [binding.key] if binding.key else [], binding.at)
        return
    if stack.is_supplied(parameter.name):
        return
    for name in [fold(parameter.name)] if parameter.name in stack.parameter_settings else possible_keys(parameter.name):
        if key := scope.by_folded.get(name):
            if scope.keys[key].spec.kind != SSM_PATH:
                yield from key_reads(scope, [key], parameter.at)
                return
        elif paths_above(scope, name):
            yield from key_reads(scope, [name], parameter.at)


class _TemplateReader:
    def __init__(self, scope: StackScope) -> None:
        self._scope = scope
        self._account = scope.build.values.scope.account().replace(HOLE, ACCOUNT)
        self._undecided = _undecided_above(scope)
        bindings = scope.build.stack.parameters.items()
        self._key_names = {ParameterId((), name) for name, each in bindings if each.field in ("name", "arn")}

    def makes(self) -> Iterator[Item]:
        for resource in deployed_entries(self._scope, "Resources"):
            fields = members(resource.node)
            if kind := CREATES.get(text_of(fields.get("Type")) or ""):
                for properties in self._branches(resource, fields.get("Properties")):
                    for name in self._branches(properties, members(properties.node).get("Name")):
                        yield self._evaluated(kind, name)
        for output in deployed_entries(self._scope, "Outputs"):
            yield from (self._evaluated(EXPORT, name) for name in self._branches(output, export_name_of(output.node)))

    def typed_parameters(self, *, but: set[str]) -> Iterator[Item]:
        for name, parameter in self._scope.template.parameters.items():
            if parameter.ssm_value_type and name not in but:
                text = self._scope.given(parameter)
                if not (self._is_handed_over(text) or OPENING.search(texts.flat(text))):
                    item = self._item(SSM, text, parameter.at, None)
                    yield replace(item, shown=f"${{{name}}}") if parameter.no_echo else item

    def references(self) -> Iterator[Item]:
        scope = self._scope
        for expression in scope.expressions.carrying(scope.carriers):
            guards = (name for name, _ in expression.context.guards)
            undecided = next((name for name in guards if scope.conditions.get(name).holds is None), None)
            for use in uses_at(expression, scope):
                item = self._item(SSM, use.pieces, use.at, undecided)
                if isinstance(use.parsed, UnknownReference):
                    yield from (replace(item, kind=kind, name=HOLE) for kind in (SSM, SECRET))
                elif reference := use.reference:
                    first, *rest = reference.name.split(HOLE)
                    holes = tuple(piece for piece in use.pieces if piece.unknown)
                    if reference.name == HOLE and self._is_handed_over(holes[:1]):
                        continue
                    name = first + "".join(self._spelled(hole) + part for hole, part in zip(holes, rest, strict=False))
                    shown = use.text if texts.is_masked(use.pieces) else use.written_name
                    kind = SSM if isinstance(reference, SsmReference) else SECRET
                    yield replace(item, kind=kind, name=name, shown=shown)

    def functions(self) -> Iterator[Item]:
        """Imports, other stacks' outputs, and what ECS reads when a container starts."""
        for section in ("Globals", "Resources", "Outputs"):
            for entry in deployed_entries(self._scope, section):
                is_ecs = (text_of(members(entry.node).get("Type")) or "").startswith(("AWS::ECS::", "AWS::Batch::"))
                for each in deployed_nodes(self._scope, entry):
                    for call in dict.fromkeys(filter(None, (call_of(each.node), long_call_of(each.node)))):
                        if call.name == "ImportValue":
                            yield self._import(each, call)
                        elif call.name == "GetStackOutput":
                            yield self._stack_output(each, call)
                    if is_ecs and each.key == "ValueFrom" and not self._has_no_name_of_its_own(each):
                        yield from value_from_items(self._evaluated(SSM, each))

    def _has_no_name_of_its_own(self, value_from: DeployedNode) -> bool:
        text = self._text(value_from)
        start = texts.cut(text, 0, len(texts.flat(text).partition(":")[0]))  # a secret's ARN may have a key after it
        return self._is_handed_over(start) or bool(OPENING.search(texts.flat(text)))

    def _import(self, place: DeployedNode, call: IntrinsicCall) -> Item:
        name = replace(call.argument, tag=None) if call.short else call.argument
        return self._evaluated(EXPORT, place._replace(node=name))

    def _stack_output(self, place: DeployedNode, call: IntrinsicCall) -> Item:
        given = {key: self._text(place._replace(node=node)) for key, node in members(call.argument).items()}
        stack, output = (given.get(key, texts.unknown(key)) for key in ("StackName", "OutputName"))
        item = self._item(STACK_OUTPUT, stack, self._scope.template.document.at(place.node), place.undecided)
        region, role = ("".join(map(self._spelled, given.get(key, ()))) or None for key in ("Region", "RoleArn"))
        return replace(item, shown=f"{item.shown}.{texts.readable(output)}", region=region, account=account_in(role))

    def _branches(self, parent: DeployedNode, node: Node | None) -> Iterator[DeployedNode]:
        return deployed_branches(self._scope, parent._replace(node=node)) if node else iter(())

    def _text(self, place: DeployedNode) -> Text:
        return texts.pieces_in(self._scope.evaluate_apart(place.node, place.variables))

    def _evaluated(self, kind: str, place: DeployedNode) -> Item:
        item = self._item(kind, self._text(place), self._scope.template.document.at(place.node), place.undecided)
        if opening := OPENING.search(item.name):  # the name is made from a dynamic reference
            return replace(item, name=item.name[: opening.start()] + HOLE + item.name.rpartition("}}")[2])
        return item

    def _item(self, kind: str, text: Text, at: Position, undecided: str | None) -> Item:
        undecided = undecided or self._undecided
        condition = undecided and f"the condition {undecided}"
        name = "".join(map(self._spelled, text))
        return Item(kind=kind, name=name, shown=texts.readable(text), at=at, condition=condition)

    def _spelled(self, piece: Piece) -> str:
        if not piece.unknown:
            return piece.text
        return self._account if piece.text == "${AWS::AccountId}" else HOLE

    def _is_handed_over(self, name: Text) -> bool:
        """Whether the whole name is the stack's own, or comes by a read that is an edge already."""
        pieces = [piece for piece in name if piece.size]
        if len(pieces) != 1 or (unknown := pieces[0].unknown) is None:
            return False
        return unknown.kind in (UnknownKind.RESOURCE, UnknownKind.EXPORT) or bool(pieces[0].needs & self._key_names)


def _undecided_above(scope: StackScope) -> str | None:
    """A condition that is not known, on which it depends whether this nested stack is deployed."""
    if not isinstance(scope, NestedStackScope):
        return None
    condition = scope.parent.template.resources[scope.path[-1]].condition
    is_undecided = condition and scope.parent.conditions.get(condition).holds is None
    return condition if is_undecided else _undecided_above(scope.parent)
