"""Write a value into a copy so that it is still the same text after `package` or `sam build`."""

from bridge.cloudformation.parsing.intrinsics import Location, locations, node_at
from bridge.cloudformation.parsing.scalars import loses_quotes, safe_parts
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope
from bridge.document import Node
from bridge.document.editing.changes import Data, edited
from bridge.document.nodes import members


def keep_values_as_text(build: StackBuild) -> None:
    """Put each value that would lose its quotes together with Fn::Join."""
    if build.stack.cdk:  # an assembly is deployed as it is
        return
    for scope in build.scopes:
        for node, text in _new_texts(scope).items():
            if loses_quotes(text):
                _keep(scope, node, {"Fn::Join": ("", safe_parts(text))})


def _new_texts(scope: StackScope) -> dict[Node, str]:
    by_node = scope.copy.changes.edits_by_node()
    found: dict[Node, str] = {node: edited(node.text, edits) for node, edits in by_node.items()}
    found |= {node: data for node, data in scope.copy.changes.replaced.items() if isinstance(data, str)}
    return dict(sorted(found.items(), key=lambda item: item[0].start))


def _keep(scope: StackScope, node: Node, joined: Data) -> None:
    template = scope.template
    match template.derived(locations).get(node, ()):
        case ("Parameters", str(name), "Default") if isinstance(scope, NestedStackScope):
            is_kept = _pass_from_parent(scope, name, joined)
        case () | ("Parameters", *_):
            is_kept = True  # the parameter file gives it
        case ("Mappings", *_):
            is_kept = False
        case location:
            whole = _whole_expression(scope, location) or node
            if is_kept := scope.can_replace(whole):
                scope.copy.changes.replaced[whole] = joined
    if not is_kept:
        scope.report.refuse(
            template.document.at(node),
            "the value that the copy would hold here looks like a number, and packaging would take its quotes off",
            "pass it as a parameter that is bound to a key, or list its name under the stack's `unpinned`",
        )


def _whole_expression(scope: StackScope, location: Location) -> Node | None:
    """The Fn::Sub whose text is at this location. It takes nothing but text, so it is replaced whole."""
    root = scope.template.document.root
    for ending in (("Fn::Sub",), ("Fn::Sub", 0)):
        if location[-len(ending) :] == ending:
            return node_at(root, location[: -len(ending)])
    parent = node_at(root, location[:-1])
    return parent if parent and parent.tag == "!Sub" and location[-1] == 0 else None


def _pass_from_parent(scope: NestedStackScope, name: str, joined: Data) -> bool:
    """Have the parent pass the value, since a Default takes no function. False if there is no place for it."""
    if not scope.takes_default(name):
        return True
    parent = scope.parent
    properties = parent.template.resources[scope.path[-1]].node.values.get("Properties")
    given = members(properties).get("Parameters")
    place = given or properties
    if name in members(given) or not parent.template.derived(TemplateSplicer).can_add_to(place):
        return False
    parent.copy.changes.add(place, (name,) if given else ("Parameters", name), joined)
    return True
