"""Fetch a deployed stack, its template and its nested stacks."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

from bridge.aws.client import Aws, Connection, once_a_run
from bridge.aws.errors import AwsError
from bridge.cdk.parameters import original_name
from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.contents import DeployedContents, StackTree, read_deployed, value_locations
from bridge.cloudformation.deployed.stack import DeployedStack, StackIdentity
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.model.address import Address, Entry
from bridge.run.session import Session
from bridge.sources.fetchers import is_refusal, timestamp
from bridge.sources.stacks import DescribedStack, describe_stack, nested_stack_ids, template_text


def deployed_stack(
    aws: Aws, connection: Connection, stack: DescribedStack, entries: Mapping[Address, Entry]
) -> DeployedStack:
    """`entries` are those that building the stack used, for the exports among them."""
    ids = cache(lambda: nested_stack_ids(aws, connection, stack))

    @cache
    def child(logical_id: str) -> DeployedStack | None:
        described = describe_stack(aws, connection, ids()[logical_id]) if logical_id in ids() else None
        return deployed_stack(aws, connection, described, entries) if described and described.is_deployed else None

    # The copy of a CDK app renames parameters. They are compared under the names that the user gave them.
    renamed = {name: original_name(name) for name in stack.parameters if original_name(name) != name}

    def read_template() -> str:
        text = template_text(aws, connection, stack)
        for name, original in renamed.items():
            text = text.replace(name, original)
        return text

    return DeployedStack(
        identity=stack_identity(stack.name, connection.region or "", aws.account(connection), entries),
        parameters={original_name(name): text for name, text in stack.parameters.items()},
        resolved={original_name(name): text for name, text in stack.resolved.items()},
        read_template=read_template,
        read_child=child,
        list_children=ids,
    )


def read_tree(session: Session, top: DeployedStack, built: BuiltStack) -> StackTree:
    """A call that AWS refuses is the fault of that one stack of the tree. Any other that fails stops the job."""
    tree: dict[StackPath, DeployedContents] = {}
    waiting: list[tuple[StackPath, DeployedStack]] = [((), top)]
    for path, stack in waiting:
        tree[path] = DeployedContents(identity=stack.identity, parameters=stack.parameters, resolved=stack.resolved)
        try:
            text, locations = stack.read_template(), value_locations(built, path)
            tree[path] = session.compute(read_deployed, tree[path], text, path, locations)
            for name in stack.list_children() if tree[path].may_have_children else ():
                if child := stack.read_child(name):
                    waiting.append(((*path, name), child))
        except AwsError as cause:
            if not is_refusal(cause):
                raise
            tree[path] = replace(tree[path], fault=cause)
    return tree


@once_a_run
def resource_ids(aws: Aws, connection: Connection, stack_id: str) -> dict[str, str]:
    """The physical id of each resource that a stack has, by logical id."""
    pages = aws.pages(connection, "cloudformation:ListStackResources", resource=stack_id, StackName=stack_id)
    return {
        resource["LogicalResourceId"]: resource.get("PhysicalResourceId", "")
        for page in pages
        for resource in page.get("StackResourceSummaries", ())
        if resource.get("ResourceStatus") not in ("CREATE_FAILED", "DELETE_COMPLETE")
    }


def is_written_after(entry: Entry, moment: datetime | None) -> bool:
    """Whether a version is newer than a time of a stack. AWS's times are not all to the millisecond."""
    return moment is not None and (entry.modified or "") > (timestamp(moment + timedelta(seconds=1)) or "")


def stack_identity(name: str, region: str, account: str, entries: Mapping[Address, Entry]) -> StackIdentity:
    exports = {
        address.name: entry.value
        for address, entry in entries.items()
        if address.is_export and not address.is_elsewhere and isinstance(entry.value, str)
    }
    return StackIdentity(name=name, region=region, account=account, exports=exports)
