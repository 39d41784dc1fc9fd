"""Every resource that a template writes, also inside loops, and what SAM's Globals add to a function or an API."""

from dataclasses import dataclass

from bridge.cloudformation.parsing.intrinsics import Loop, Looped, call_of, looped_members
from bridge.cloudformation.parsing.template import Template, text_of
from bridge.document import Mapping, Node, Sequence
from bridge.document.nodes import members, scalars
from bridge.model.problems import Position

SAM_FUNCTION, FUNCTION, VERSION = "AWS::Serverless::Function", "AWS::Lambda::Function", "AWS::Lambda::Version"
SAM_API = "AWS::Serverless::Api"
_GLOBALS = {SAM_FUNCTION: "Function", SAM_API: "Api"}


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class WrittenResource:
    """A resource as it is written, perhaps inside loops, with the Globals that SAM gives it."""

    name: str  # inside a loop, with its variables
    type: str
    node: Node
    loops: tuple[Loop, ...]
    at: Position
    globals: dict[str, Node]

    @property
    def condition(self) -> str | None:
        return text_of(members(self.node).get("Condition"))

    @property
    def own(self) -> Node | None:
        """The resource's own Properties, without the global ones."""
        return members(self.node).get("Properties")

    def get(self, name: str) -> Node | None:
        return members(self.own).get(name) or self.globals.get(name)

    def merged(self, name: str) -> list[Node]:
        """The nodes that make up a property once SAM has merged in the global one."""
        return _merged(self.globals.get(name), members(self.own).get(name))


def written_resources(template: Template) -> dict[str, WrittenResource]:
    """Every resource by its logical id, with those inside loops. Use through `template.derived`."""
    section, found = template.sections.get("Resources"), {}
    for name, (node, loops) in looped_members(Looped(section)) if section else ():
        kind = text_of(members(node).get("Type")) or ""
        ignored = {scalar.text for scalar in scalars(off)} if (off := members(node).get("IgnoreGlobals")) else set()
        is_given = kind in _GLOBALS and "*" not in ignored
        shared = members(template.section("Globals").get(_GLOBALS[kind])) if is_given else {}
        found[name] = WrittenResource(
            name=name,
            type=kind,
            node=node,
            loops=loops,
            at=template.resources[name].at if name in template.resources else template.document.at(node),
            globals={key: value for key, value in shared.items() if key not in ignored},
        )
    return found


def _merged(shared: Node | None, own: Node | None) -> list[Node]:
    if shared is None or own is None:
        return [node for node in (shared, own) if node]
    if call_of(shared) or call_of(own):
        # The function's own wins, unless the language extensions make mappings of both first.
        return [shared, own] if not call_of(shared) and isinstance(shared, Mapping | Sequence) else [own]
    if isinstance(shared, Mapping) and isinstance(own, Mapping):
        keys = {**shared.values, **own.values}
        return [node for key in keys for node in _merged(shared.values.get(key), own.values.get(key))]
    return [shared, own] if isinstance(shared, Sequence) and isinstance(own, Sequence) else [own]


def task_definitions(template: Template) -> list[WrittenResource]:
    resources = template.derived(written_resources).values()
    return [resource for resource in resources if resource.type == "AWS::ECS::TaskDefinition"]
