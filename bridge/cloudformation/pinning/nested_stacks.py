"""Follow local nested stacks with the parameters that their parents pass, and keep a secret hidden on its way."""

import os
from collections.abc import Collection
from pathlib import Path

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import NO_DEPENDENCIES, Text, UnknownKind
from bridge.cloudformation.parsing.intrinsics import call_of, defaults_with_references
from bridge.cloudformation.parsing.template import Parameter, Resource, Templates
from bridge.cloudformation.passes import passed_node, passed_on
from bridge.cloudformation.pinning.stack_scope import StackScope, TemplateCopy, TopStackScope
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.document import Node
from bridge.model.dynamic_references import find_references
from bridge.model.problems import error
from bridge.resolve import Unresolved

MAX_NESTED_STACKS = 2500  # CloudFormation's limit on the resources of one nested deploy
MAX_DEPTH = 30


class NestedStackScope(StackScope):
    """A nested stack, whose parameters get what its parent passes."""

    def __init__(self, parent: StackScope, resource: Resource, copy: TemplateCopy) -> None:
        super().__init__(parent.build, copy, (*parent.path, resource.name))
        self.parent, self._resource = parent, resource
        self.parameters_with_references = set(defaults_with_references(self.template))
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
            return Skip(SkipReason.TYPED_NAME_PASSED)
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


def hide_secrets_in_children(root: TopStackScope) -> None:
    """Make NoEcho each child's parameter that gets a secret, since the parent passes it the resolved value."""
    secrets = {name for name, passed in root.passed.items() if passed.secret}
    for scope in root.build.scopes:
        typed = {name for name, value in scope.typed.items() if value and value.secret and scope.is_retyped(name)}
        _hide_below(scope, secrets if scope is root else typed)


def _hide_below(scope: StackScope, names: Collection[str]) -> None:
    waiting = [(scope, name) for name in sorted(names)]
    for parent, name in waiting:
        for logical_id, received in passed_on(parent.template, name):
            child = parent.children.get(logical_id)
            if child and received in child.template.parameters and (child, received) not in waiting:
                _hide(child, child.template.parameters[received])
                waiting.append((child, received))


def _hide(scope: StackScope, parameter: Parameter) -> None:
    if parameter.no_echo:
        return
    if not scope.can_redeclare(parameter):
        message = f"{parameter.name} receives a secret from its parent, and an alias shares its declaration"
        scope.report.refuse(parameter.at, message, "add `NoEcho: true`, or the nested stack shows the value")
        return
    scope.copy.changes.redeclare(parameter.node, {"NoEcho": True})
