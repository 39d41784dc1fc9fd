"""Find, once for each template, the expressions through which a reference can reach CloudFormation."""

from dataclasses import dataclass, replace
from functools import cached_property

from bridge.cloudformation.parsing.intrinsics import Loop, MentionIndex, call_of, loop_of
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Template, text_of
from bridge.cloudformation.references.create_only import replaces_resource
from bridge.document import Mapping, Node, Scalar
from bridge.document.nodes import children_of, members

_CODE = {
    ("AWS::AppSync::FunctionConfiguration", "Code"),
    ("AWS::AppSync::Resolver", "Code"),
    ("AWS::CloudFront::Function", "FunctionCode"),
    ("AWS::Lambda::Function", "Code.ZipFile"),
    ("AWS::Serverless::Function", "InlineCode"),
    ("AWS::Synthetics::Canary", "Code.Script"),
}
_LOGIC = ("And", "Or", "Not")


@dataclass(frozen=True)
class TemplateDestination:
    """The property, output or other part of a template that receives a value."""

    section: str
    name: str = ""  # of the resource, output, parameter or condition
    type: str = ""  # of the resource; SAM's Globals have that of the resources that they apply to
    path: tuple[str, ...] = ()  # keys under the name, without list indexes
    in_macro: bool = False

    def __str__(self) -> str:
        return self.text

    @cached_property
    def text(self) -> str:
        if self.section == "Resources":
            return ".".join((self.name, *(self.property or self.path)))
        return ".".join(part for part in (self.section, self.name, *(self.property or self.path)) if part)

    @cached_property
    def replaces(self) -> bool:
        """Whether a change here can replace the resource."""
        return replaces_resource(self.type, self.property)

    @cached_property
    def is_code(self) -> bool:
        """Whether this is a program's source."""
        return (self.type, ".".join(self.property)) in _CODE

    @cached_property
    def passed_as(self) -> str | None:
        """The nested stack's parameter that this is the value of."""
        path = self.property
        return path[1] if self.type in CHILD_PROPERTY and len(path) > 1 and path[0] == "Parameters" else None

    @cached_property
    def property(self) -> tuple[str, ...]:
        """The path under Properties; empty anywhere else."""
        return self.path[1:] if self.type and self.path[:1] == ("Properties",) else ()


@dataclass(frozen=True, slots=True)
class ExpressionContext:
    """Where an expression stands: its destination, and the conditions and loops around it."""

    destination: TemplateDestination
    guards: tuple[tuple[str, bool], ...] = ()  # the conditions that must hold, or must not
    loops: tuple[Loop, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class TemplateExpression:
    """One whole value, such as a property's, that holds part of a reference or uses a parameter."""

    node: Node
    context: ExpressionContext
    marked: bool
    parameters: frozenset[str]


class TemplateExpressions:
    """A template's expressions. In those `marked`, part of a reference is written. Use through `template.derived`."""

    def __init__(self, template: Template) -> None:
        self._template, self.marked = template, _Walk(template, with_parameters=False).found

    @cached_property
    def all(self) -> list[TemplateExpression]:
        """The marked expressions, and those that only use a parameter. Those are many, and few stacks need them."""
        marked = {(expression.node, expression.context): expression for expression in self.marked}
        return [marked.get((found.node, found.context), found) for found in all_expressions(self._template)]

    def carrying(self, parameters: set[str]) -> list[TemplateExpression]:
        """The expressions with a reference in them, or that use one of these parameters."""
        if not parameters:
            return self.marked
        return [expression for expression in self.all if expression.marked or parameters & expression.parameters]


def all_expressions(template: Template) -> list[TemplateExpression]:
    """Find all expressions anew, for a caller that keeps a summary. Kept whole, they would take much memory."""
    return _Walk(template, with_parameters=True).found


class _Walk:
    """One walk over a template. It passes over descriptions and the template's Metadata, which are only prose."""

    def __init__(self, template: Template, *, with_parameters: bool) -> None:
        self.found: list[TemplateExpression] = []
        self._with_parameters = with_parameters
        self._mentions = MentionIndex(template)  # not the template's own, which would keep every node's result
        for name, parameter in template.parameters.items():
            if parameter.default_node:
                destination = TemplateDestination("Parameters", name, path=("Default",))
                self._add(parameter.default_node, ExpressionContext(destination))
        for name, node in template.section("Conditions").items():
            self._condition(node, ExpressionContext(TemplateDestination("Conditions", name)))
        for name, node in template.section("Rules").items():
            self._rule(node, ExpressionContext(TemplateDestination("Rules", name)))
        for name, node in template.section("Globals").items():
            destination = TemplateDestination("Globals", name, type=f"AWS::Serverless::{name}", path=("Properties",))
            self._value(node, ExpressionContext(destination))
        for section in ("Resources", "Outputs"):
            self._entries(template.section(section), ExpressionContext(TemplateDestination(section)))

    def _entries(self, entries: dict[str, Node], outer: ExpressionContext) -> None:
        for name, node in entries.items():
            if loop := _loop(name, node, outer):
                self._entries(*loop)
                continue
            fields = members(node)
            destination = replace(
                outer.destination, name=name, type=text_of(fields.get("Type")) or "", in_macro=name[:4] == "Fn::"
            )
            condition = text_of(fields.get("Condition"))
            context = replace(outer, destination=destination, guards=((condition, True),) if condition else ())
            self._members({key: value for key, value in fields.items() if key != "Description"}, context)

    def _members(self, values: dict[str, Node], context: ExpressionContext) -> None:
        destination = context.destination
        for key, node in values.items():
            mentions = self._mentions.of(node)
            # In a loop, the collection can hold the reference.
            if not (mentions.marked or (mentions.parameters and (self._with_parameters or context.loops))):
                continue
            if loop := _loop(key, node, context):
                self._members(*loop)
            else:
                in_macro = destination.in_macro or key == "Fn::Transform"
                inner = replace(destination, path=(*destination.path, key), in_macro=in_macro)
                self._value(node, replace(context, destination=inner))

    def _value(self, node: Node, context: ExpressionContext) -> None:
        call = call_of(node)
        if call and call.name == "If" and len(call.items) == 3 and (condition := text_of(call.items[0])):
            for branch, holds in zip(call.items[1:], (True, False), strict=True):
                self._value(branch, replace(context, guards=(*context.guards, (condition, holds))))
        elif call and call.name == "Transform":
            destination = replace(context.destination, in_macro=True)
            self._members(members(call.argument), replace(context, destination=destination))
        elif call or isinstance(node, Scalar):
            self._add(node, context)
        elif isinstance(node, Mapping):
            self._members(node.values, context)
        else:
            for item in node.items:
                self._value(item, context)

    def _condition(self, node: Node, context: ExpressionContext) -> None:
        call = call_of(node)
        if call and call.name == "Equals":
            # A test for the empty text gives the same answer for a reference as for its value.
            if not any(isinstance(item, Scalar) and not item.text and not item.tag for item in call.items):
                for item in call.items:
                    self._add(item, context)
        elif call is None or call.name in _LOGIC:
            for child in call.items if call else children_of(node):
                self._condition(child, context)

    def _rule(self, node: Node, context: ExpressionContext) -> None:
        """Add only the references written in the rule, since it may well test a parameter that holds one."""
        if isinstance(node, Scalar) and self._mentions.of(node).marked:
            self._add(node, context)
        description = members(node).get("AssertDescription")
        for child in children_of(node):
            if child is not description:
                self._rule(child, context)

    def _add(self, node: Node, context: ExpressionContext) -> None:
        mentions = [self._mentions.of(part) for part in (node, *(collection for _, collection in context.loops))]
        marked = any(mention.marked for mention in mentions)
        parameters = frozenset(name for mention in mentions for name in mention.parameters)
        if marked or (parameters and self._with_parameters):
            self.found.append(TemplateExpression(node=node, context=context, marked=marked, parameters=parameters))


def _loop(key: str, node: Node, context: ExpressionContext) -> tuple[dict[str, Node], ExpressionContext] | None:
    if (found := loop_of(key, node)) is None:
        return None
    loop, body = found
    return members(body), replace(context, loops=(*context.loops, loop))
