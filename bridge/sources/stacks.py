"""CloudFormation: deployed stacks with their outputs, templates and nested stacks, and exports."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from bridge.aws.client import Aws, Connection, once_a_run
from bridge.aws.errors import AwsError
from bridge.manifest.specs import ExportSpec, StackOutputSpec
from bridge.model.address import Address, Entry
from bridge.model.problems import nearest, suggest
from bridge.sources.fetchers import FetchContext, fetches, one_by_one
from bridge.sources.protocol import Answer, ReadFailure

_NEVER_DEPLOYED = {"REVIEW_IN_PROGRESS", "ROLLBACK_COMPLETE", "DELETE_COMPLETE"}
# During a clean-up the change itself is over, and only replaced resources are still going.
_SETTLED = {
    "CREATE_COMPLETE",
    "IMPORT_COMPLETE",
    "IMPORT_ROLLBACK_COMPLETE",
    "UPDATE_COMPLETE",
    "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS",
    "UPDATE_ROLLBACK_COMPLETE",
    "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class DescribedStack:
    """A stack as DescribeStacks gives it."""

    id: str
    name: str
    status: str
    created: datetime | None
    changed: datetime | None  # when its last deploy began
    parameters: Mapping[str, str]
    resolved: Mapping[str, str]  # the values of typed SSM parameters
    outputs: Mapping[str, str]

    @property
    def is_deployed(self) -> bool:
        return self.status not in _NEVER_DEPLOYED

    @property
    def is_settled(self) -> bool:
        """Whether its parameters, template and outputs describe what runs."""
        return self.status in _SETTLED


@once_a_run
def describe_stack(aws: Aws, connection: Connection, name: str) -> DescribedStack | None:
    """Return the stack of this name or id, or None where there is none."""
    try:
        stack = aws.call(connection, "cloudformation:DescribeStacks", resource=name, StackName=name)["Stacks"][0]
    except AwsError as cause:
        if cause.code == "ValidationError" and "does not exist" in cause.detail:
            return None
        raise
    parameters = stack.get("Parameters", ())
    return DescribedStack(
        id=stack["StackId"],
        name=stack["StackName"],
        status=stack["StackStatus"],
        created=stack.get("CreationTime"),
        changed=stack.get("LastUpdatedTime") or stack.get("CreationTime"),
        parameters={parameter["ParameterKey"]: parameter.get("ParameterValue", "") for parameter in parameters},
        resolved={
            parameter["ParameterKey"]: parameter["ResolvedValue"]
            for parameter in parameters
            if "ResolvedValue" in parameter
        },
        outputs={output["OutputKey"]: output.get("OutputValue", "") for output in stack.get("Outputs", ())},
    )


@fetches(StackOutputSpec)
@one_by_one
def fetch_output(context: FetchContext, address: Address) -> Answer:
    name, _, output = address.name.rpartition(".")
    stack = describe_stack(context.aws, context.connection, name)
    where = f"the stack {name} in {context.connection.region}"
    if stack is None or not stack.is_deployed:
        state = f"has no outputs: it is {stack.status}" if stack else "does not exist"
        return ReadFailure(message=f"{where} {state}", fix=f"deploy the stack {name} first", is_absent=True)
    if not stack.is_settled:
        fix = "wait until it has finished" if stack.status.endswith("IN_PROGRESS") else "repair the stack first"
        return ReadFailure(message=f"{where} is {stack.status}, so its outputs cannot be trusted", fix=fix)
    if output not in stack.outputs:
        fix = suggest(output, stack.outputs) if stack.outputs else f"add the output, and deploy the stack {name}"
        return ReadFailure(
            message=f"{where} has no output {output}", fix=fix, nearest=nearest(output, stack.outputs), is_absent=True
        )
    return Entry(type="String", value=stack.outputs[output])


@fetches(ExportSpec)
@one_by_one
def fetch_export(context: FetchContext, address: Address) -> Answer:
    exports = _exports(context.aws, context.connection)
    if address.name not in exports:
        message = f"no stack in {context.connection.region} exports {address.name}"
        return ReadFailure(message=message, fix="deploy the stack that exports it first", is_absent=True)
    return Entry(type="String", value=exports[address.name])


@once_a_run
def _exports(aws: Aws, connection: Connection) -> dict[str, str]:
    pages = aws.pages(connection, "cloudformation:ListExports", resource="*")
    return {export["Name"]: export["Value"] for page in pages for export in page.get("Exports", ())}


def template_text(aws: Aws, connection: Connection, stack: DescribedStack) -> str:
    """The template as it was sent, before any transform."""
    action = "cloudformation:GetTemplate"
    body = aws.once(
        ("template", connection, stack.id),
        lambda: aws.call(connection, action, resource=stack.name, StackName=stack.id, TemplateStage="Original"),
    )["TemplateBody"]
    return body if isinstance(body, str) else json.dumps(body, indent=1)  # botocore parses a JSON body


def nested_stack_ids(aws: Aws, connection: Connection, stack: DescribedStack) -> dict[str, str]:
    """The ids of its nested stacks, by logical id."""
    pages = aws.pages(connection, "cloudformation:ListStackResources", resource=stack.name, StackName=stack.id)
    return {
        resource["LogicalResourceId"]: resource["PhysicalResourceId"]
        for page in pages
        for resource in page.get("StackResourceSummaries", ())
        if resource["ResourceType"] == "AWS::CloudFormation::Stack" and resource.get("PhysicalResourceId")
    }
