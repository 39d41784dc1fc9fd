"""A stack and its local nested stacks, each with what its parameters receive."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial

from bridge.address import bare_parameter_name
from bridge.cloudformation import text as texts
from bridge.cloudformation.binding import Feed, Feeds
from bridge.cloudformation.built import Report
from bridge.cloudformation.evaluate import Evaluator
from bridge.cloudformation.intrinsics import MARK, call_of
from bridge.cloudformation.sites import sites_of
from bridge.cloudformation.splice import Changes, Splicer
from bridge.cloudformation.template import Parameter, Resource, Template, Templates, members
from bridge.cloudformation.text import Needs, Passed, Piece, Text, known, unknown
from bridge.cloudformation.uses import iterations
from bridge.document import Node, Scalar
from bridge.errors import error
from bridge.manifest.scope import Stack
from bridge.references import HOLE, find_references
from bridge.values import Unresolved, Value, Values

MAX_NESTED_STACKS = 2500  # CloudFormation's limit on the resources of one nested deploy
_SELECTOR = re.compile(r"((?:arn:(?:[^:]*:){4})?[^:]+)(?::([^:]*))?")


@dataclass(kw_only=True, eq=False, slots=True)
class Copy:
    """One file to write. Nested stacks share one only if an alias makes them share their TemplateURL."""

    template: Template
    folder: str  # under the stack's own: "" or "nested/Db/"
    changes: Changes = field(default_factory=Changes)
    children: dict[Scalar, "Copy"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "template" + (self.template.path.suffix or (".json" if self.template.document.is_json else ".yaml"))


@dataclass(kw_only=True, eq=False, slots=True)
class Build:
    """What the steps of building one stack for one target share."""

    stack: Stack
    values: Values
    report: Report
    frames: list["Frame"] = field(default_factory=list)
    exports: dict[str, str] = field(default_factory=dict)
    account: str | None = None
    needs: set[texts.Need] = field(default_factory=set)  # what a pinned name was worked out from
    guard_needs: set[texts.Need] = field(default_factory=set)  # what decided that a pinned reference is in use

    def is_unpinned(self, name: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in self.stack.unpinned)

    def is_opted_in(self, name: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in self.stack.pinned)

    def creator(self, kind: str, name: str, *, fetching: bool = True) -> str | None:
        """The resource, in any of the stack's templates, that creates this parameter or secret."""
        wanted = _comparable(kind, name)
        for frame in self.frames:
            for made, site in frame.template.derived(sites_of).created:
                if made != kind or (not site.context.loops and not frame.may_make(site.node, wanted, kind)):
                    continue
                for variables, _ in iterations(site.context, frame):
                    with frame.watching():
                        text = texts.pieces_in(frame.evaluate(site.node, variables))
                        if fetching and _may_be(text, wanted, kind):
                            text = texts.pieces_in(frame.settled(site.node, variables))
                    if _comparable(kind, texts.flat(text)) == wanted:
                        return site.context.place.name
        return None


class Frame(Evaluator):
    """One stack of the tree. It reads the account, exports and typed parameters only when something turns on them."""

    def __init__(self, build: Build, copy: Copy, path: tuple[str, ...]) -> None:
        name = None if path else build.stack.name
        super().__init__(copy.template, region=build.values.target.region, stack_name=name)
        self.build, self.copy, self.path = build, copy, path
        self.children: dict[str, Frame] = {}
        self.typed: dict[str, Value | None] = {}  # None where the value is not ours to read
        self._made_names: dict[Node, Text] = {}

    def given(self, parameter: Parameter) -> Text:
        """What the parameter receives; for a typed SSM parameter, the name."""
        raise NotImplementedError

    def can_retype(self, parameter: Parameter) -> bool:
        return self.template.derived(Splicer).stands_alone(parameter.node)

    def parameter(self, parameter: Parameter) -> Text:
        name = parameter.name
        text = self._typed_text(parameter) if parameter.ssm_value_type else self.given(parameter)
        need: Needs = frozenset({(self.path, name)})
        mask = f"${{{name}}}" if parameter.no_echo else None
        return tuple([piece._replace(needs=piece.needs | need, mask=mask or piece.mask) for piece in text])

    def pseudo(self, name: str) -> Text:
        if name != "AWS::AccountId":
            return super().pseudo(name)
        return known(self.build.account) if self.build.account else unknown(name, name, self._fetch_account)

    def export(self, name: str, node: Node) -> Text:
        if name in self.build.exports:
            return known(self.build.exports[name])
        return unknown(f"ImportValue {name}", f"the export {name}", partial(self._fetch_export, name, node))

    def may_make(self, node: Node, wanted: str, kind: str) -> bool:
        """Whether the Name of a resource, outside any loop, may be the wanted one."""
        if node not in self._made_names:
            with self.watching():
                self._made_names[node] = texts.pieces_in(self.evaluate(node, {}))
        return _may_be(self._made_names[node], wanted, kind)

    def typed_name(self, parameter: Parameter) -> tuple[str, str] | None:
        """The name that a typed SSM parameter receives, and the version or label after it."""
        text = texts.exact(self.given(parameter)) or ""
        match = None if MARK.search(text) else _SELECTOR.fullmatch(text)
        return (match[1], match[2] or "") if match else None

    def why_not_held(self, parameter: Parameter) -> str | None:
        if (named := self.typed_name(parameter)) is None:
            return "its name is known only at deploy time"
        if self.build.is_unpinned(named[0]):
            return "the stack's `unpinned` names it"
        if not self.can_retype(parameter):
            return "an alias shares its declaration, so the copy cannot change it alone"
        if self.path and (creator := self.build.creator("ssm", named[0], fetching=False)):
            return f"the stack itself creates it, as {creator}"
        return None

    def read_typed(self, parameter: Parameter) -> Value | None:
        if parameter.name not in self.typed:
            named = None if self.why_not_held(parameter) else self.typed_name(parameter)
            self.typed[parameter.name] = named and self._read(parameter, *named)
        return self.typed[parameter.name]

    def _read(self, parameter: Parameter, name: str, selector: str) -> Value:
        version = selector if selector.isdigit() else None
        label = None if version or selector in ("", "latest") else selector
        return self.build.values.parameter(name, label=label, version=version, with_value=True, at=parameter.at)

    def _typed_text(self, parameter: Parameter) -> Text:
        name = parameter.name
        if name not in self.typed:
            return unknown(name, f"the parameter {name}", partial(self._fetch_typed, parameter))
        value = self.typed[name]
        return unknown(name, f"the parameter {name}") if value is None or value.text is None else known(value.text)

    def _fetch_typed(self, parameter: Parameter) -> None:
        self.read_typed(parameter)

    def _fetch_account(self) -> None:
        self.build.account = self.build.values.account()

    def _fetch_export(self, name: str, node: Node) -> None:
        self.build.exports[name] = self.build.values.export(name, at=self.template.document.at(node)).text or ""

    def _default(self, parameter: Parameter) -> Text:
        node = parameter.node.values.get("Default")
        if parameter.default is None or not isinstance(node, Scalar):
            return unknown(parameter.name, f"the parameter {parameter.name}")
        return (Piece(node.text, node),)


class RootFrame(Frame):
    def __init__(self, build: Build, template: Template, feeds: Feeds) -> None:
        super().__init__(build, Copy(template=template, folder=""), ())
        self.feeds = feeds
        self.passed: dict[str, Passed] = {}
        self.retyped: dict[str, Feed] = {}  # what each typed parameter that the copy retypes gets instead of a name
        for name, feed in feeds.fed.items():
            self.note(name, feed)

    def note(self, name: str, feed: Feed) -> None:
        if feed.text and MARK.search(feed.text):
            self.carriers.add(name)
            if feed.field != "default":
                self.passed[name] = Passed(
                    text=feed.text, parameter=name, secret=feed.is_secret, start=0, end=0, line=0, column=0
                )

    def takes_default(self, name: str) -> bool:
        return name in self.feeds.fed and self.feeds.fed[name].field == "default"

    def given(self, parameter: Parameter) -> Text:
        name = parameter.name
        if name in self.feeds.waiting:
            raise Unresolved
        if self.takes_default(name):
            return self._default(parameter)
        if (feed := self.feeds.fed.get(name)) is None or feed.text is None:
            return unknown(name, f"the parameter {name}")
        return (Piece(feed.text, self.passed.get(name)),)

    def _typed_text(self, parameter: Parameter) -> Text:
        if feed := self.retyped.get(parameter.name):
            return (Piece(feed.text or "", self.passed.get(parameter.name)),)
        return super()._typed_text(parameter)

    def _read(self, parameter: Parameter, name: str, selector: str) -> Value:
        return self.feeds.fed[parameter.name].value or super()._read(parameter, name, selector)


class ChildFrame(Frame):
    def __init__(self, parent: Frame, resource: Resource, copy: Copy) -> None:
        super().__init__(parent.build, copy, (*parent.path, resource.name))
        self.parent, self._resource = parent, resource
        marked = (name for name, each in self.template.parameters.items() if MARK.search(each.default or ""))
        self.carriers = set(marked)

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

    def why_not_held(self, parameter: Parameter) -> str | None:
        return (
            "its parent passes its name" if self._passed_by_parent(parameter.name) else super().why_not_held(parameter)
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


def add_frames(root: RootFrame, templates: Templates) -> None:
    """Follow local children that are not switched off, level by level."""
    frames = root.build.frames
    frames.append(root)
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
            if len(frames) > MAX_NESTED_STACKS:
                raise error(f"more than {MAX_NESTED_STACKS:,} nested stacks", at=at, fix="split the stack")
            if child.node not in frame.copy.children:
                folder = f"{frame.copy.folder}nested/{name}/"
                frame.copy.children[child.node] = Copy(template=templates.read(child.path, at), folder=folder)
            frame.children[name] = ChildFrame(frame, child.resource, frame.copy.children[child.node])
            frames.append(frame.children[name])


def _ancestry(frame: Frame) -> Iterator[Frame]:
    yield frame
    while isinstance(frame, ChildFrame):
        yield (frame := frame.parent)


def _comparable(kind: str, name: str) -> str:
    if kind == "ssm":
        return bare_parameter_name(name) if name.startswith("arn:") else name.lstrip("/")
    return name.split(":", 6)[-1] if name.startswith("arn:") else name


def _may_be(text: Text, wanted: str, kind: str) -> bool:
    first, hole, rest = _comparable(kind, texts.flat(text)).partition(HOLE)
    return (
        wanted.startswith(first) and wanted.endswith(rest.rpartition(HOLE)[2].lstrip("/")) if hole else first == wanted
    )
