"""Follow local nested stacks, with the parameters that their parents pass."""

import os
from pathlib import Path

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import NO_DEPENDENCIES, Text, UnknownKind
from bridge.cloudformation.parsing.intrinsics import MARK, call_of
from bridge.cloudformation.parsing.template import Parameter, Resource, Templates
from bridge.cloudformation.passes import passed_node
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
        self.carriers = {name for name, each in self.template.parameters.items() if MARK.search(each.default or "")}
        own_needs = parent.conditions.get(resource.condition).needs if resource.condition else NO_DEPENDENCIES
        self.guard_needs = parent.guard_needs | own_needs

    def takes_default(self, name: str) -> bool:
        """Whether the parameter takes its Default, or may."""
        node = self.passed_by_parent(name)
        return node is None or bool((call := call_of(node)) and call.name in ("If", "Transform"))

    def given(self, parameter: Parameter) -> Text:
        name = parameter.name
        if (node := self.passed_by_parent(name)) is None:
            return self._default(parameter)
        value = self.parent.evaluate_apart(node, {}, fetching=False)
        if not isinstance(value, tuple) or find_references(texts.flat(value)):
            # The parent resolves a reference before the child sees it.
            return texts.unknown(name, UnknownKind.RESOLVED_BY_PARENT)
        return tuple([piece._replace(node=None) for piece in value])

    def can_retype(self, parameter: Parameter) -> bool:
        return super().can_retype(parameter) and sum(scope.copy is self.copy for scope in self.build.scopes) == 1

    def skip_of_typed(self, parameter: Parameter) -> Skip | None:
        if self.passed_by_parent(parameter.name):
            return Skip(Reason.TYPED_NAME_PASSED)
        return super().skip_of_typed(parameter)

    def passed_by_parent(self, name: str) -> Node | None:
        return passed_node(self.parent, self._resource, name)


def add_nested_stacks(root: TopStackScope, templates: Templates | None) -> None:
    """Follow local children that are not switched off, level by level."""
    scopes = root.build.scopes
    scopes.append(root)
    if templates is None:
        return
    for scope in scopes:
        for name, child in scope.nested.items():
            try:
                if not scope.exists(name):
                    continue
            except Unresolved:
                continue
            at = scope.template.document.at(child.node)
            if not (name.isascii() and name.isalnum()):
                raise error(f"the logical id {name} is not valid", at=child.resource.at, fix="use letters and digits")
            chain = _template_paths(scope)
            if os.path.realpath(child.path) in map(os.path.realpath, chain):
                circle = " > ".join(path.name for path in (*chain, child.path))
                raise error(f"nested stacks go in a circle: {circle}", at=at, fix="remove one of them")
            if len(chain) > MAX_DEPTH:
                raise error(f"stacks are nested more than {MAX_DEPTH} levels deep", at=at, fix="flatten them")
            if len(scopes) > MAX_NESTED_STACKS:
                raise error(f"more than {MAX_NESTED_STACKS:,} nested stacks", at=at, fix="split the stack")
            if child.node not in scope.copy.children:
                folder = f"{scope.copy.folder}nested/{name}/"
                scope.copy.children[child.node] = TemplateCopy(template=templates.read(child.path, at), folder=folder)
            scope.children[name] = NestedStackScope(scope, child.resource, scope.copy.children[child.node])
            scopes.append(scope.children[name])


def _template_paths(scope: StackScope) -> list[Path]:
    """The templates from the top stack down to this one."""
    above = _template_paths(scope.parent) if isinstance(scope, NestedStackScope) else []
    return [*above, scope.template.path]
