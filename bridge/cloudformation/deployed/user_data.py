"""Pair the user data of a deployed stack with that of its next deploy."""

import base64
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.stack import DeployedStack, StackIdentity, may_read_back_as, template_in
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.evaluation.text import Piece, Text, Unknown, UnknownKind
from bridge.cloudformation.parsing.intrinsics import LOOP, call_of
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Parameter, Resource, Template
from bridge.cloudformation.passes import passed_text
from bridge.document import Node, Sequence
from bridge.document.nodes import members
from bridge.userdata.compare import Pair

# Where each type keeps its user data, and whether a change replaces it. For an instance, its root volume decides.
_USER_DATA_PATHS: dict[str, tuple[tuple[str, ...], bool | None]] = {
    "AWS::EC2::Instance": (("UserData",), None),
    "AWS::EC2::LaunchTemplate": (("LaunchTemplateData", "UserData"), False),
    "AWS::AutoScaling::LaunchConfiguration": (("UserData",), True),
    "AWS::EC2::SpotFleet": (("SpotFleetRequestConfigData", "LaunchSpecifications", "UserData"), True),
}


@dataclass(frozen=True, kw_only=True, slots=True)
class _UserData:
    """The user data of one resource, with a placeholder for each part that is not known."""

    text: str
    is_encoded: bool = False  # the text is base64 already
    replaces: bool | None = None
    hidden_input: Unknown | None = None  # something that it depends on, and that could change without showing
    placeholders: tuple[str, ...] = ()
    inputs: frozenset[tuple[str, str]] = field(default=frozenset(), compare=False)  # see `Pair`
    is_remote: bool = False  # a child that is no local file; the text is all that its parent says of it


def user_data_pairs(
    built: BuiltStack, deployed: DeployedStack | None, where: StackIdentity, masked: Collection[str] = ()
) -> list[Pair]:
    """Both sides are evaluated alike, so what exists only after a deploy is the same placeholder in each.

    `masked` are the deployed stack's parameters whose values must not show.
    """
    copies = {tuple(name.split("/")[1::2]): template_in(data.decode(), name) for name, data in built.files.items()}
    after: dict[str, str | Text] = {**built.parameters_after(deployed.parameters if deployed else {})}
    after |= {name: _masked(name) for name in masked if name not in built.parameters}  # these keep their values
    new = dict(_UserDataReader(copies[()], after, where).walk((), copies, None))
    old = {}
    if deployed:
        given: dict[str, str | Text] = {**deployed.parameters, **{name: _masked(name) for name in masked}}
        shown = replace(
            deployed, resolved={name: text for name, text in deployed.resolved.items() if name not in masked}
        )
        old = dict(_UserDataReader.of(shown, given, copies[()], where).walk((), copies, deployed))
    pairs = (_pair(name, old.get(name), new.get(name)) for name in {**new, **old})
    return [pair for pair in pairs if pair]


class _UserDataReader(Evaluator):
    """This evaluator masks what must not show, and records the parameters that it reads."""

    def __init__(
        self,
        template: Template,
        given: Mapping[str, str | Text],
        where: StackIdentity,
        resolved: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(
            template, region=where.region, account=where.account, stack_name=where.name, exports=where.exports
        )
        self._given, self._resolved, self._where = given, resolved or {}, where
        self._inputs: set[tuple[str, str]] = set()

    @classmethod
    def of(
        cls, stack: DeployedStack, given: Mapping[str, str | Text], copy: Template, where: StackIdentity
    ) -> "_UserDataReader":
        """Read the deployed side. Mask each typed SSM parameter whose value the copy lacks, such as a sensitive one."""
        plain = {name for name, declared in copy.parameters.items() if not declared.ssm_value_type}
        # An earlier copy of a nested stack may have had that value as its Default.
        retyped = {name: _masked(name) for name, declared in copy.parameters.items() if declared.ssm_value_type}
        given = {**retyped, **given}
        return cls(stack.template, given, where, {name: text for name, text in stack.resolved.items() if name in plain})

    def parameter(self, parameter: Parameter) -> Text:
        name = parameter.name
        value = self._resolved.get(name) if parameter.ssm_value_type else self._given.get(name, parameter.default)
        if value is None or parameter.no_echo:
            return _masked(name)
        text = texts.known(value) if isinstance(value, str) else value
        self._inputs.add((name, texts.exact(text) or ""))
        return text

    def walk(
        self, stack_path: StackPath, copies: Mapping[StackPath, Template], deployed: DeployedStack | None
    ) -> Iterator[tuple[str, _UserData]]:
        for name, resource in self.template.resources.items():
            if resource.type in _USER_DATA_PATHS and self.exists(name):
                path, replaces = _USER_DATA_PATHS[resource.type]
                for suffix, node in self._nodes(resource.node.values.get("Properties"), path):
                    if found := self._user_data(node, replaces):
                        yield "/".join((*stack_path, name)) + suffix, found
            elif resource.type in CHILD_PROPERTY and self.exists(name):
                yield from self._child((*stack_path, name), resource, copies, deployed)
        for name, node in self.template.section("Resources").items():
            if name.startswith(LOOP) and "UserData" in self.template.document.text[node.start : node.end]:
                yield "/".join((*stack_path, name)), _UserData(text="", hidden_input=Unknown(UnknownKind.LOOP))

    def _nodes(self, node: Node | None, path: StackPath) -> Iterator[tuple[str, Node]]:
        """Yield the nodes at a path, or the function on the way to them, such as an undecided Fn::If."""
        if (node := self.branch(node)) is None:
            return
        if not path or call_of(node):
            yield "", node
        elif isinstance(node, Sequence):
            for index, item in enumerate(node.items):
                yield from ((f"[{index}]", found) for _, found in self._nodes(item, path))
        else:
            yield from self._nodes(members(node).get(path[0]), path[1:])

    def _user_data(self, node: Node, replaces: bool | None) -> _UserData | None:
        call = call_of(node)
        encoder = call if call and call.name == "Base64" else None
        if encoder:  # encoding would hide which parts are unknown
            result = self._argument(encoder, {})
        elif texts.is_absent(result := self.evaluate(node, {})):
            return None
        pieces = texts.pieces_in(result)
        return _UserData(
            text="".join(piece.text for piece in pieces),
            is_encoded=encoder is None,
            replaces=replaces,
            inputs=frozenset(self._inputs),
            placeholders=tuple(piece.text for piece in pieces if piece.unknown),
            hidden_input=next((piece.unknown for piece in pieces if not _is_comparable(piece)), None),
        )

    def _child(
        self,
        stack_path: StackPath,
        resource: Resource,
        copies: Mapping[StackPath, Template],
        parent: DeployedStack | None,
    ) -> Iterator[tuple[str, _UserData]]:
        if stack_path not in copies:
            properties = [self.property(resource.name, key) for key in (CHILD_PROPERTY[resource.type], "Parameters")]
            yield "/".join(stack_path), _UserData(text=json.dumps(properties, sort_keys=True), is_remote=True)
            return
        stack = parent and parent.read_child(resource.name)
        if parent and not stack:
            return
        copy = copies[stack_path]
        names = (stack.template if stack else copy).parameters
        given = {name: text for name in names if (text := passed_text(self, resource, name)) is not None}
        where = self._where
        reader = _UserDataReader.of(stack, given, copy, where) if stack else _UserDataReader(copy, given, where)
        found = reader.walk(stack_path, copies, stack)
        yield from ((name, replace(data, inputs=data.inputs | self._inputs)) for name, data in found)


def _masked(name: str) -> Text:
    return texts.unknown(name, UnknownKind.MASKED)


def _is_comparable(piece: Piece) -> bool:
    """Whether it is known, or its placeholder names it in full: a resource's attribute or a pseudo parameter."""
    if piece.unknown is None:
        return True
    kind, name = piece.unknown
    return (kind is UnknownKind.RESOURCE or name.startswith("AWS::")) and piece.text[2:-1].partition(".")[0] == name


def _pair(name: str, old: _UserData | None, new: _UserData | None) -> Pair | None:
    if any(side and side.is_remote for side in (old, new)):
        return None if old == new else _unknown(name, "a nested stack changes, and its template is no local file")
    if old and new and old.text == new.text and new.hidden_input:
        return _unknown(name, f"it depends on {new.hidden_input}")
    if old and new and may_read_back_as(new.text, old.text):
        return _unknown(name, "CloudFormation returns ? for each character that is not ASCII")
    return Pair(
        name=name,
        old=_data(old),
        new=_data(new),
        replaces=new.replaces if old and new else None,
        placeholders=tuple(text for side in (old, new) if side for text in side.placeholders),
        inputs=frozenset(given for side in (old, new) if side for given in side.inputs),
        old_is_base64="${" not in (_data(old) or ""),
        new_is_base64="${" not in (_data(new) or ""),
    )


def _unknown(name: str, why: str) -> Pair:
    return Pair(name=f"{name} ({why})", old=None, new=None, unknown=True)


def _data(found: _UserData | None) -> str | None:
    if found is None:
        return None
    return found.text if found.is_encoded else base64.b64encode(found.text.encode()).decode()
