"""Read a template: its parameters, its resources and its local children."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

from bridge.cloudformation.parsing.scalars import parameter_text
from bridge.document import Document, Mapping, Node, Scalar, Sequence, read_document
from bridge.document.compacting import Compactor
from bridge.document.editing.source_map import SourceMap
from bridge.document.nodes import members
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any

T = TypeVar("T")

# The resource types that deploy another template, and the property that names it.
CHILD_PROPERTY = {"AWS::CloudFormation::Stack": "TemplateURL", "AWS::Serverless::Application": "Location"}
INLINE_LIMIT, S3_LIMIT = 51_200, 1_000_000  # the bytes that CloudFormation takes in a request, and from S3
_SSM_VALUE_TYPE = re.compile(r"AWS::SSM::Parameter::Value<(.+)>")
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|arn:")


@dataclass(frozen=True, kw_only=True, slots=True)
class Constraints:
    """A parameter's constraints as typed, except that an allowed boolean is `true` or `false`."""

    allowed_values: tuple[str, ...] | None = None
    allowed_pattern: str | None = None
    min_length: str | None = None
    max_length: str | None = None
    min_value: str | None = None
    max_value: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Parameter:
    """A parameter as its template declares it."""

    name: str
    type: str
    default: str | None  # None also where `Default` is not text, which CloudFormation refuses
    default_node: Scalar | None
    no_echo: bool
    constraints: Constraints
    at: Position
    node: Mapping
    ssm_value_type: str | None  # the T of AWS::SSM::Parameter::Value<T>

    @property
    def is_list(self) -> bool:
        """Whether a `Ref` to it gives a list."""
        return is_list_type(self.ssm_value_type or self.type)

    @property
    def is_split(self) -> bool:
        """Whether CloudFormation splits the text that it is given. A typed SSM parameter is given a name."""
        return is_list_type(self.type)


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Resource:
    """A resource that is written outside any loop."""

    name: str
    type: str
    node: Mapping
    properties: dict[str, Node]
    condition: str | None
    at: Position

    @property
    def child_url(self) -> Node | None:
        """The path or the URL of a nested stack's template."""
        return self.properties.get(CHILD_PROPERTY.get(self.type, ""))

    @property
    def child_parameters(self) -> Node | None:
        """The Parameters of a nested stack."""
        return self.properties.get("Parameters") if self.type in CHILD_PROPERTY else None


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class NestedTemplate:
    """A nested stack whose template is a local file."""

    resource: Resource
    node: Node  # the path or the URL, as written
    path: Path


@dataclass(frozen=True, kw_only=True, eq=False)
class Template:
    """A parsed template. The targets of a run share it, with all that is derived from it."""

    document: Document
    sections: dict[str, Node]
    parameters: dict[str, Parameter]
    resources: dict[str, Resource]  # without those that a loop or a macro makes
    children: dict[str, NestedTemplate]
    _derived: dict[object, object] = field(default_factory=dict, repr=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, repr=False)

    @property
    def path(self) -> Path:
        return self.document.path

    @cached_property
    def source_map(self) -> SourceMap:
        return SourceMap(self.document)

    def section(self, name: str) -> dict[str, Node]:
        return members(self.sections.get(name))

    def derived(self, analyse: Callable[["Template"], T]) -> T:
        """`analyse(self)`, worked out once however many threads ask."""
        if analyse not in self._derived:
            with self._lock:
                if analyse not in self._derived:
                    self._derived[analyse] = analyse(self)
        return cast(T, self._derived[analyse])


class Templates:
    """The templates of one run: each file is parsed once, whichever thread asks."""

    def __init__(self) -> None:
        self._read: dict[Path, Template] = {}
        self._compactor = Compactor()
        self._lock = threading.Lock()

    def read(self, path: Path, named_at: Position | None = None) -> Template:
        with self._lock:
            if path not in self._read:
                template = read_template(path, named_at)
                self._compactor.compact(template.document.root)
                self._read[path] = template
            return self._read[path]


def read_template(path: Path, named_at: Position | None = None) -> Template:
    """Read one template, with no cache. `named_at` is where the user wrote its path."""
    return template_of(read_document(path, named_at=named_at))


def is_template(document: Document) -> bool:
    """Whether the file means to be a template, even a broken one."""
    sections = members(document.root)
    if "AWSTemplateFormatVersion" in sections:
        return "Resources" in sections or "Transform" in sections or "Parameters" in sections
    return any(
        name.startswith("Fn::") or "::" in (text_of(members(node).get("Type")) or "")
        for name, node in members(sections.get("Resources")).items()
    )


def template_of(document: Document) -> Template:
    sections = members(document.root)
    if "Resources" not in sections and "Transform" not in sections:
        raise error(
            "this is not a CloudFormation template: it has no Resources",
            at=document.at(document.root),
            fix="name a template, or add its Resources section",
        )
    problems = [
        Problem(message=f"{name} must be a mapping", at=document.at(node), fix=f"write each of the {name} by name")
        for name in ("Parameters", "Mappings", "Conditions", "Resources", "Outputs")
        if (node := sections.get(name)) and not node.tag and (isinstance(node, Sequence) or _text_node(node))
    ]
    parameters = {}
    if isinstance(declared := sections.get("Parameters"), Mapping):
        for name, node in declared.values.items():
            try:
                if not name.startswith("Fn::"):
                    parameters[name] = _parameter(name, node, document.at(declared.keys[name]))
            except BridgeError as cause:
                problems += cause.problems
    raise_any(problems)
    resources = _resources(sections.get("Resources"), document)
    children = {name: child for name, resource in resources.items() if (child := _child(resource, document))}
    return Template(document=document, sections=sections, parameters=parameters, resources=resources, children=children)


def text_of(node: Node | None) -> str | None:
    """The text of a scalar that is neither null nor a function."""
    if isinstance(node, Scalar) and not node.is_null and not (node.tag or "").startswith("!"):
        return node.text
    return None


def is_list_type(parameter_type: str) -> bool:
    return parameter_type == "CommaDelimitedList" or parameter_type.startswith("List<")


def is_local_path(text: str) -> bool:
    return bool(text) and not _REMOTE.match(text) and not any(mark in text for mark in ("{{", "${", "\n", "\0"))


def _text_node(node: Node | None) -> Scalar | None:
    return node if isinstance(node, Scalar) and text_of(node) is not None else None


def _parameter(name: str, node: Node, at: Position) -> Parameter:
    fields = members(node)
    parameter_type = text_of(fields.get("Type"))
    if not isinstance(node, Mapping) or not parameter_type:
        raise error(f"the parameter {name} has no Type", at=at, fix="add `Type: String`, or the type that it takes")
    allowed, default = fields.get("AllowedValues"), _text_node(fields.get("Default"))
    typed = _SSM_VALUE_TYPE.fullmatch(parameter_type)
    return Parameter(
        name=name,
        type=parameter_type,
        default=parameter_text(default) if default else None,
        default_node=default,
        no_echo=(text_of(fields.get("NoEcho")) or "").lower() in ("true", "yes", "on"),
        constraints=Constraints(
            allowed_values=tuple(parameter_text(text) if (text := _text_node(item)) else "" for item in allowed.items)
            if isinstance(allowed, Sequence) and not allowed.tag
            else None,
            allowed_pattern=text_of(fields.get("AllowedPattern")),
            min_length=text_of(fields.get("MinLength")),
            max_length=text_of(fields.get("MaxLength")),
            min_value=text_of(fields.get("MinValue")),
            max_value=text_of(fields.get("MaxValue")),
        ),
        at=at,
        node=node,
        ssm_value_type=typed[1] if typed else None,
    )


def _resources(section: Node | None, document: Document) -> dict[str, Resource]:
    if not isinstance(section, Mapping):
        return {}
    return {
        name: Resource(
            name=name,
            type=text_of(node.values.get("Type")) or "",
            node=node,
            properties=members(node.values.get("Properties")),
            condition=text_of(node.values.get("Condition")),
            at=document.at(section.keys[name]),
        )
        for name, node in section.values.items()
        if isinstance(node, Mapping) and not name.startswith("Fn::")
    }


def _child(resource: Resource, document: Document) -> NestedTemplate | None:
    node = resource.child_url
    if not isinstance(node, Scalar) or not is_local_path(text_of(node) or ""):
        return None
    return NestedTemplate(resource=resource, node=node, path=normal(document.path.parent / node.text))
