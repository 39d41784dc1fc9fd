"""Give an API's Deployment a new logical id, since no change of its properties makes a new one."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Variables
from bridge.cloudformation.parsing.intrinsics import loop_of
from bridge.cloudformation.parsing.logical_ids import LOOP_VARIABLE, as_pattern, depends_on, namings_in
from bridge.cloudformation.parsing.resources import WrittenResource, written_resources
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import Template, text_of
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.references.create_only import replaces_resource
from bridge.cloudformation.references.uses import rounds_of
from bridge.cloudformation.stamps.stamp import Step, as_member
from bridge.document import Mapping, Node
from bridge.document.editing.changes import Data, Edit
from bridge.document.nodes import children_of, members, scalars, walk
from bridge.model.dynamic_references import HOLE
from bridge.model.source_matching import may_overlap

_LONGEST_ID = 255
_AFTER = "ParambridgeAfter"


class Dependencies:
    """Which resources of one copy wait for which."""

    def __init__(self, template: Template) -> None:
        resources = template.derived(written_resources)
        # The id of what SAM makes for a resource starts with that resource's.
        patterns = {
            name: as_pattern(name) + HOLE * resource.type.startswith("AWS::Serverless::")
            for name, resource in resources.items()
        }
        self._waiting_for: dict[str, set[str]] = {}
        for resource in resources.values():
            namings = [naming for node in (resource.node, *resource.globals.values()) for naming in namings_in(node)]
            for naming in (*namings, *depends_on(resource)):
                self.add(resource.name, naming.name)
        for made in self._waiting_for.keys() - resources.keys() - template.parameters.keys():
            for name in (name for name, pattern in patterns.items() if may_overlap(pattern, made)):
                self.add(made, name)

    def add(self, name: str, waits_for: str) -> None:
        self._waiting_for.setdefault(waits_for, set()).add(name)

    def after(self, name: str) -> set[str]:
        """All that waits for the resource, however indirectly."""
        found, waiting = set[str](), [name]
        while waiting:
            new = self._waiting_for.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found


def why_id_must_stay(scope: StackScope, text: str, seen: set[tuple[StackScope, str]]) -> Iterator[str]:
    """What a new id would break. `text` is the deployment, or a parameter or an attribute that passes its id on."""
    if (scope, text) in seen:
        return
    seen.add((scope, text))

    def takes_it(node: Node | None) -> bool:
        return any(may_overlap(named, text) for naming in namings_in(node) for named in (naming.text, naming.name))

    for name, output in scope.template.section("Outputs").items():
        if not takes_it(output):
            continue
        if any("Export" in members(node) for node in walk(output)):
            yield "an export holds the id of its deployment, and an export in use cannot change"
        if isinstance(scope, NestedStackScope):
            yield from why_id_must_stay(scope.parent, f"{scope.path[-1]}.Outputs.{name}", seen)
    for name, child in scope.children.items():
        for parameter, node in members(scope.template.resources[name].child_parameters).items():
            if takes_it(node):
                yield from why_id_must_stay(child, parameter, seen)
    for resource in scope.template.derived(written_resources).values():
        for key in (key for key, node in members(resource.own).items() if takes_it(node)):
            if replaces_resource(resource.type, (key,)):
                yield f"a new deployment would replace {resource.name}"
            yield from why_id_must_stay(scope, f"{as_pattern(resource.name)}.{key}", seen)


def renamed(scope: StackScope, resource: WrittenResource, suffix: str) -> Step | None:
    """Add to the logical id wherever it is written. None if a loop, an alias or a transform may hide a place."""
    template, name = scope.template, resource.name
    splicer, section = template.derived(TemplateSplicer), template.sections.get("Resources")
    if resource.loops or len(name + suffix) > _LONGEST_ID or not splicer.can_rename(section, name):
        return None
    listed = (naming for other in template.derived(written_resources).values() for naming in depends_on(other))
    places = Counter(each for each in (*namings_in(template.document.root), *listed) if may_overlap(each.name, name))
    edits = set()
    for naming, count in places.items():
        if naming.node is None or naming.name != name or count != splicer.counts[naming.node]:
            return None
        edits.add(Edit(naming.node, naming.start, naming.start + len(name), name + suffix))
    if _may_hide(template, name):
        return None

    def rename() -> None:
        scope.copy.changes.edits |= edits
        scope.copy.changes.renamed.setdefault(section, {})[name] = name + suffix
        paths, pins = {each.path for each in scope.build.scopes if each.copy is scope.copy}, scope.report.pins
        for index, pin in enumerate(pins):  # `status` looks a value up by its place in the copy
            if pin.path in paths and pin.location[:2] == ("Resources", name):
                pins[index] = pin._replace(location=("Resources", name + suffix, *pin.location[2:]))

    return rename


def _may_hide(template: Template, name: str) -> bool:
    """Whether a loop has the name as an item, or a transform writes resources, outputs or their properties."""
    level = [node for section in ("Resources", "Outputs") if (node := template.sections.get(section))]
    loops = (loop_of(*member) for top in level for node in walk(top) for member in members(node).items())
    if any(scalar.text == name for (_, collection), _ in filter(None, loops) for scalar in scalars(collection)):
        return True
    for _ in ("the section", "its entries", "their Properties"):
        if any(node.tag == "!Transform" or "Fn::Transform" in members(node) for node in level):
            return True
        level = [child for node in level for child in children_of(node)]
    return False


def kept_when_renamed(scope: StackScope, deployment: WrittenResource) -> Step | None:
    """To CloudFormation the old id is deleted and not replaced, so UpdateReplacePolicy alone would not keep it."""
    fields = members(deployment.node)
    if "DeletionPolicy" in fields or text_of(fields.get("UpdateReplacePolicy")) != "Retain":
        return lambda: None
    return as_member(scope, deployment.node, ("DeletionPolicy",), "Retain")


def waiting_for(
    scopes: Sequence[StackScope], deployment: WrittenResource, parts: Collection[WrittenResource]
) -> Iterator[Step | None]:
    """Have the deployment made once the parts are updated. The scopes share one copy."""
    scope, node = scopes[0], deployment.node
    listed = {naming.name for naming in depends_on(deployment)}
    first, *others = ([made for part in parts for made in _made_by(each, part)] for each in scopes)
    if any(other != first for other in others) or any(HOLE in f"{name}{condition}" for name, condition in first):
        yield None
        return
    conditions = {name: condition for name, condition in first if name not in listed}
    certain = [name for name, condition in conditions.items() if condition in (None, deployment.condition)]
    if certain and isinstance(node, Mapping) and _can_rewrite_depends_on(scope, node):
        written = node.values.get("DependsOn")
        names: list[Data] = [scalar for scalar in (scalars(written) if written else ()) if not scalar.is_null]
        names += certain
        yield lambda: scope.copy.changes.redeclare(node, {"DependsOn": tuple(names)})
        conditions = {name: condition for name, condition in conditions.items() if name not in certain}
    # DependsOn takes no Fn::If, and a Ref in Metadata orders the two just as well.
    refs: tuple[Data, ...] = tuple(
        {"Fn::If": (condition, {"Ref": name}, "")} if condition else {"Ref": name}
        for name, condition in conditions.items()
    )
    if refs:
        yield as_member(scope, node, ("Metadata", _AFTER), refs)


def _can_rewrite_depends_on(scope: StackScope, node: Mapping) -> bool:
    written = node.values.get("DependsOn")
    return scope.template.derived(TemplateSplicer).can_add_to(node) and (written is None or scope.can_replace(written))


def _made_by(scope: StackScope, part: WrittenResource) -> Iterator[tuple[str, str | None]]:
    """The logical id and the condition of each resource that the part makes. A HOLE is a loop's unknown item."""
    for variables in rounds_of(part.loops, scope):
        for item in variables.values():  # the copy spells these ids out, so it fits no other items
            scope.build.needs |= texts.dependencies_of(texts.pieces_in(item))
        yield _filled(part.name, variables), part.condition and _filled(part.condition, variables)


def _filled(written: str, variables: Variables) -> str:
    def item(variable: str, *, is_stripped: bool) -> str:
        result = variables.get(variable, [])
        if (text := texts.exact(result)) is None or texts.is_masked(texts.pieces_in(result)):
            return HOLE
        return "".join(filter(str.isalnum, text)) if is_stripped else text

    return LOOP_VARIABLE.sub(lambda match: item(match[1], is_stripped=match[0][0] == "&"), written)
