"""A deployed stack's template and nested stacks."""

import json

from bridge.aws.client import Aws, Connection
from bridge.sources.stacks import DescribedStack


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
