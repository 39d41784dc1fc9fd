"""What a stack and its nested stacks read and make: as they are deployed, and as the next deploy would leave them.

Both sides are read in the same way, so that they can be compared. The results are plain data, and need no AWS.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.stack import StackIdentity, template_in
from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.parsing.intrinsics import Location, long_call_of, node_at
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Parameter, Template, text_of
from bridge.cloudformation.passes import received_value
from bridge.cloudformation.reads import imported_by, made_by, resolved_references
from bridge.document import Node, Scalar, Sequence
from bridge.model.address import Address
from bridge.model.problems import BridgeError
from bridge.model.reads import Made, Read
from bridge.model.source_matching import may_be_same_source


@dataclass(frozen=True, kw_only=True, slots=True)
class DeployedContents:
    """One stack of a tree. The fields from `text` on are empty where its template cannot be read."""

    identity: StackIdentity
    parameters: Mapping[str, str]
    resolved: Mapping[str, str]  # the values of typed SSM parameters
    fault: BridgeError | None = None  # why its template, or the list of its children, cannot be read
    text: str = ""  # of its template
    declared: Mapping[str, Parameter] = field(default_factory=dict)
    resources: Mapping[str, bool] = field(default_factory=dict)  # False for one whose condition is false
    reads: tuple[Read, ...] = ()  # its dynamic references
    imports: tuple[Read, ...] = ()  # Fn::ImportValue and Fn::GetStackOutput
    makes: tuple[Made, ...] = ()
    written: Mapping[Location, str | None] = field(default_factory=dict)  # where the copy has a value itself
    may_have_children: bool = False

    @property
    def has_template(self) -> bool:
        return bool(self.text)


StackTree = Mapping[StackPath, DeployedContents]


def may_make(tree: StackTree, address: Address) -> bool:
    return any(may_be_same_source(made.source, address) for stack in tree.values() for made in stack.makes)


def value_locations(built: BuiltStack, path: StackPath) -> set[Location]:
    """List the places where the copy of one template has a value in place of a reference."""
    return {pin.location for pin in built.pins if pin.path == path and pin.location}


def read_deployed(
    stack: DeployedContents, text: str, path: StackPath, locations: Collection[Location]
) -> DeployedContents:
    """Add what the deployed template says to a stack of which only the parameters are known."""
    try:
        template = template_in(text, f"the deployed template of {stack.identity.name}")
        return _read(stack, stack.identity.evaluator(template, stack.parameters, stack.resolved), path, locations)
    except BridgeError as cause:
        return replace(stack, fault=cause)


def is_up_to_date(built: BuiltStack, deployed: StackTree) -> bool:
    """Whether a stack with no children has the copy's very text and parameters, so its next deploy reads the same."""
    if not (built.templates.keys() == deployed.keys() == {()} and deployed[()].has_template):
        return False
    is_same_text = deployed[()].text.encode() == built.files[built.template_name]
    return is_same_text and deployed[()].parameters == _next_parameters(built, deployed)


def read_next_deploy(built: BuiltStack, identity: StackIdentity, deployed: StackTree) -> StackTree:
    """Read the copy as if it were deployed; no copy gives no stacks. What only a deploy decides is from `deployed`."""
    copies = {
        path: template_in(data.decode(), "the copy")
        for path, template in built.templates.items()
        if (data := built.files[template.file])
    }

    def planned(path: StackPath, name: str, given: Mapping[str, str | None]) -> DeployedContents:
        """A parameter that is given None keeps the value that it has."""
        now = deployed.get(path) or DeployedContents(identity=replace(identity, name=""), parameters={}, resolved={})
        typed = {name for name, parameter in copies[path].parameters.items() if parameter.ssm_value_type}
        texts = {name: now.parameters.get(name) if text is None else text for name, text in given.items()}
        return DeployedContents(
            identity=replace(identity, name=name or now.identity.name),
            parameters={name: text for name, text in texts.items() if text is not None},
            resolved={name: text for name, text in now.resolved.items() if name in typed},
        )

    tree: dict[StackPath, DeployedContents] = {}
    waiting: list[tuple[StackPath, DeployedContents]] = []
    if () in copies:
        waiting.append(((), planned((), identity.name, _next_parameters(built, deployed))))
    for path, stack in waiting:
        evaluator = stack.identity.evaluator(copies[path], stack.parameters, stack.resolved)
        try:
            tree[path] = _read(stack, evaluator, path, value_locations(built, path))
            for below, child in copies.items():
                if below and below[:-1] == path and evaluator.exists(below[-1]):
                    resource = copies[path].resources[below[-1]]
                    given = {
                        name: received_value(evaluator, resource, declared)
                        for name, declared in child.parameters.items()
                    }
                    waiting.append((below, planned(below, "", given)))
        except BridgeError as cause:
            tree[path] = replace(tree.get(path, stack), fault=cause)
    return tree


def _next_parameters(built: BuiltStack, deployed: StackTree) -> dict[str, str]:
    """The copy was made for the defaults. A stack that holds another value has a row for that parameter."""
    previous = deployed[()].parameters if deployed else {}
    return built.parameters_after({name: previous[name] for name in built.supplied if name in previous})


def _read(
    stack: DeployedContents, evaluator: Evaluator, path: StackPath, locations: Collection[Location]
) -> DeployedContents:
    template = evaluator.template
    return replace(
        stack,
        text=template.document.text,
        declared=template.parameters,
        resources={name: evaluator.exists(name) for name in template.resources},
        reads=tuple(resolved_references(evaluator, stack.parameters, is_nested=bool(path))),
        imports=tuple(imported_by(evaluator)),
        makes=tuple(made_by(evaluator)),
        written={location: _text_at(template, location) for location in locations},
        may_have_children=_may_have_children(template),
    )


def _may_have_children(template: Template) -> bool:
    """A macro or a loop can make some."""
    return (
        "Transform" in template.sections
        or len(template.section("Resources")) > len(template.resources)
        or any(resource.type in CHILD_PROPERTY for resource in template.resources.values())
    )


def _text_at(template: Template, location: Location) -> str | None:
    """Functions on the way may be in either spelling, since `package` writes out short ones."""
    node = template.document.root
    for step in location:
        if isinstance(step, str) and step.startswith("Fn::"):
            node = node_at(node, (step,)) or node
        elif found := node_at(_argument(node), (step,)):
            node = found
        else:
            return None
    match node := _argument(node):
        # The copy writes a text such as 1234e56 as a Join of two parts, so that no tool takes it for a number.
        case Sequence(items=[Scalar(text=""), Sequence(items=parts)]):
            texts = [text for part in parts if (text := text_of(part)) is not None]
            return "".join(texts) if len(texts) == len(parts) else None
    return node.text if isinstance(node, Scalar) else None


def _argument(node: Node) -> Node:
    while call := long_call_of(node):
        node = call.argument
    return node
