"""A stack and its nested stacks, deployed or built, each with what it reads."""

from dataclasses import dataclass

from bridge.aws.errors import AwsError
from bridge.cloudformation.deployed.referenced_sources import StackRead, created_by, may_be_same_source, reads_of
from bridge.cloudformation.deployed.stack import DeployedStack
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Parameter, Template
from bridge.model.address import Address
from bridge.model.problems import BridgeError
from bridge.sources.context import is_refusal


@dataclass(frozen=True, kw_only=True, slots=True)
class Member:
    """One stack of a tree."""

    stack: DeployedStack
    template: Template | None = None  # None where it cannot be read
    reads: tuple[StackRead, ...] = ()
    created: tuple[Address, ...] = ()
    fault: BridgeError | None = None  # why its template, or the list of its children, cannot be read

    def declared(self, name: str) -> Parameter | None:
        return self.template.parameters.get(name) if self.template else None

    def shows_value_for_name(self, name: str) -> bool:
        """AWS shows a typed SSM parameter's name and its value. Emulators show only the value, in the name's place."""
        declared = self.declared(name)
        return bool(declared and declared.ssm_value_type) and name not in self.stack.resolved


StackTree = dict[StackPath, Member]


def read_tree(top: DeployedStack | None) -> StackTree:
    """A call that AWS refuses is a member's fault. Any other that fails stops the job."""
    tree: StackTree = {}
    waiting: list[tuple[StackPath, DeployedStack]] = [((), top)] if top else []
    for path, stack in waiting:
        template, reads, created, fault = None, [], [], None
        try:
            reads, created = reads_of(stack, is_nested=bool(path)), list(created_by(stack))
            template = stack.template
            for name in stack.list_children() if _may_have_children(template) else ():
                if child := stack.read_child(name):
                    waiting.append(((*path, name), child))
        except BridgeError as cause:
            if isinstance(cause, AwsError) and not is_refusal(cause):
                raise
            fault = cause
        tree[path] = Member(stack=stack, template=template, reads=tuple(reads), created=tuple(created), fault=fault)
    return tree


def may_create(tree: StackTree, address: Address) -> bool:
    return any(may_be_same_source(made, address) for member in tree.values() for made in member.created)


def _may_have_children(template: Template) -> bool:
    """A macro or a loop can make some."""
    return (
        "Transform" in template.sections
        or len(template.section("Resources")) > len(template.resources)
        or any(resource.type in CHILD_PROPERTY for resource in template.resources.values())
    )
