"""Which properties CloudFormation cannot change without replacing the resource."""

import json
from collections.abc import Iterable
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
# The SAM properties that the first release guarded. It pinned the rest of sam_create_only.json.
_ALWAYS_GUARDED_IN_SAM = {
    "AWS::Serverless::Function": ["FunctionName", "PackageType"],
    "AWS::Serverless::SimpleTable": ["PrimaryKey", "TableName"],
    "AWS::Serverless::StateMachine": ["Name", "Type"],
    "AWS::Serverless::Api": ["StageName", "Domain/DomainName"],
    "AWS::Serverless::HttpApi": ["StageName", "Domain/DomainName"],
}


def replaces_resource(resource_type: str, path: tuple[str, ...]) -> bool:
    """Whether a change can replace the resource. `path` is the keys under Properties, without list indexes."""
    return _was_always_guarded(resource_type, path) or is_newly_guarded(resource_type, path)


def is_newly_guarded(resource_type: str, path: tuple[str, ...]) -> bool:
    """Whether the first release pinned a reference in this property, which is now skipped."""
    listed = _table("sam_create_only.json").get(resource_type, [])
    return _is_within(path, listed) and not _was_always_guarded(resource_type, path)


def _was_always_guarded(resource_type: str, path: tuple[str, ...]) -> bool:
    if not path or resource_type in _REVISIONS:
        return False
    listed = _ALWAYS_GUARDED_IN_SAM.get(resource_type) or _table("create_only.json").get(resource_type, [])
    return _is_within(path, listed)


def _is_within(path: tuple[str, ...], listed: Iterable[str]) -> bool:
    """In a listed property, `*` is a name that the user chooses, such as an event's."""
    return any(
        len(keys) <= len(path) and all(key in ("*", written) for key, written in zip(keys, path, strict=False))
        for keys in (each.split("/") for each in listed)
    )


@cache
def _table(file_name: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = json.loads(Path(__file__).with_name(file_name).read_bytes())
    return table
