"""Follow local nested stacks, with the parameters that their parents pass."""

import os
from collections.abc import Iterator

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import NO_DEPENDENCIES, Text, unknown
from bridge.cloudformation.parsing.intrinsics import MARK, call_of
from bridge.cloudformation.parsing.template import Parameter, Resource, Templates, members, text_of
from bridge.cloudformation.pinning.stack_scope import StackScope, TemplateCopy, TopStackScope
from bridge.cloudformation.references.skip_reasons import Reason, Skip
from bridge.document import Node
from bridge.model.dynamic_references import find_references
from bridge.model.problems import error
from bridge.resolve import Unresolved

MAX_NESTED_STACKS = 2500  # CloudFormation's limit on the resources of one nested deploy
MAX_DEPTH = 30


class NestedStackScope(StackScope):
    def __init__(self, parent: StackScope, resource: Resource, copy: TemplateCopy) -> None:
        super().__init__(parent.build, copy, (*parent.path, resource.name))
        self.parent, self._resource = parent, resource
        marked = (name for name, each in self.template.parameters.items() if MARK.search(each.default or ""))
        self.carriers = set(marked)
        condition = text_of(resource.node.values.get("Condition"))
        self.guard_needs = parent.guard_needs | (
            parent.conditions.get(condition).needs if condition else NO_DEPENDENCIES
        )

    def takes_default(self, name: str) -> bool:
        """True also if that is not known."""
        node = self._passed_by_parent(name)
        return node is None or bool((call := call_of(node)) and call.name in ("If", "Transform"))

    def given(self, parameter: Parameter) -> Text:
        name = parameter.name
        if (node := self._passed_by_parent(name)) is None:
            return self._default(parameter)
        with self.parent.watching():
            value = self.parent.evaluate(node, {})
        if not isinstance(value, tuple) or find_references(texts.flat(value)):
            # The parent resolves a reference before the child sees it.
            return unknown(name, f"the parameter {name}, which the parent resolves")
        return tuple([piece._replace(node=None) for piece in value])

    def can_retype(self, parameter: Parameter) -> bool:
        return super().can_retype(parameter) and sum(frame.copy is self.copy for frame in self.build.frames) == 1

    def why_not_held(self, parameter: Parameter) -> Skip | None:
        return (
            Skip(Reason.TYPED_NAME_PASSED)
            if self._passed_by_parent(parameter.name)
            else super().why_not_held(parameter)
        )

    def _passed_by_parent(self, name: str) -> Node | None:
        """What the parent passes; an undecided Fn::If, or a macro, where that hides it."""
        node: Node | None = self._resource.properties.get("Parameters")
        for key in (name, None):
            node = self.parent.branch(node)
            if node is not None and (call := call_of(node)):
                absent = call.name == "Ref" and call.scalar is not None and call.scalar.text == "AWS::NoValue"
                return None if absent else node
            if key is not None:
                node = members(node).get(key)
        return node


def add_nested_stacks(root: TopStackScope, templates: Templates | None) -> None:
    """Follow local children that are not switched off, level by level."""
    frames = root.build.frames
    frames.append(root)
    if templates is None:
        return
    for frame in frames:
        for name, child in frame.template.children.items():
            try:
                if not frame.exists(name):
                    continue
            except Unresolved:
                continue
            at = frame.template.document.at(child.node)
            if not (name.isascii() and name.isalnum()):
                raise error(f"the logical id {name} is not valid", at=child.resource.at, fix="use letters and digits")
            chain = [each.template.path for each in _ancestry(frame)][::-1]
            if os.path.realpath(child.path) in map(os.path.realpath, chain):
                circle = " > ".join(path.name for path in (*chain, child.path))
                raise error(f"nested stacks go in a circle: {circle}", at=at, fix="remove one of them")
            if len(chain) > MAX_DEPTH:
                raise error(f"stacks are nested more than {MAX_DEPTH} levels deep", at=at, fix="flatten them")
            if len(frames) > MAX_NESTED_STACKS:
                raise error(f"more than {MAX_NESTED_STACKS:,} nested stacks", at=at, fix="split the stack")
            if child.node not in frame.copy.children:
                folder = f"{frame.copy.folder}nested/{name}/"
                frame.copy.children[child.node] = TemplateCopy(template=templates.read(child.path, at), folder=folder)
            frame.children[name] = NestedStackScope(frame, child.resource, frame.copy.children[child.node])
            frames.append(frame.children[name])


def _ancestry(frame: StackScope) -> Iterator[StackScope]:
    yield frame
    while isinstance(frame, NestedStackScope):
        yield (frame := frame.parent)
