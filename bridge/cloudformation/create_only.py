"""Which properties CloudFormation cannot change without replacing the resource."""

import json
from functools import cache
from pathlib import Path

# A change to these makes a new revision, and nothing that holds data is lost.
_REVISIONS = frozenset(
    {
        "AWS::AutoScaling::LaunchConfiguration",
        "AWS::Batch::JobDefinition",
        "AWS::ECS::TaskDefinition",
        "AWS::Lambda::LayerVersion",
    }
)
# SAM's types have no schemas. These properties become create-only ones of the resources that SAM makes.
_SERVERLESS = {
    "AWS::Serverless::Function": ["FunctionName", "PackageType"],
    "AWS::Serverless::SimpleTable": ["PrimaryKey", "TableName"],
    "AWS::Serverless::StateMachine": ["Name", "Type"],
    "AWS::Serverless::Api": ["StageName", "Domain/DomainName"],
    "AWS::Serverless::HttpApi": ["StageName", "Domain/DomainName"],
}


def replaces_resource(resource_type: str, path: tuple[str, ...]) -> bool:
    """`path` is the keys under Properties, without list indexes."""
    if not path or resource_type in _REVISIONS:
        return False
    listed = _SERVERLESS.get(resource_type) or _table().get(resource_type, [])
    return any("/".join(path[:size]) in listed for size in range(1, len(path) + 1))


@cache
def _table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = json.loads(Path(__file__).with_name("create_only.json").read_bytes())
    return table
