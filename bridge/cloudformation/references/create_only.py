"""Which properties CloudFormation cannot change without replacing the resource."""

import json
from functools import cache
from pathlib import Path

# A change to these makes a new revision, and nothing that holds data is lost.
REVISIONS = frozenset(
    {
        "AWS::AutoScaling::LaunchConfiguration",
        "AWS::Batch::JobDefinition",
        "AWS::ECS::TaskDefinition",
        "AWS::Lambda::LayerVersion",
    }
)


def replaces_resource(resource_type: str, path: tuple[str, ...]) -> bool:
    """Whether a change can replace the resource. `path` is the keys under Properties, without list indexes."""
    listed = () if resource_type in REVISIONS else _table().get(resource_type, ())
    return any(_is_within(path, entry.split("/")) for entry in listed)


def _is_within(path: tuple[str, ...], listed: list[str]) -> bool:
    """In a listed property, `*` is a name that the user chooses, such as an event's."""
    return len(listed) <= len(path) and all(key in ("*", written) for key, written in zip(listed, path, strict=False))


@cache
def _table() -> dict[str, list[str]]:
    """The properties by resource type. One script derives AWS's types from their schemas, and another SAM's."""
    table: dict[str, list[str]] = {}
    for name in ("create_only.json", "sam_create_only.json"):
        table |= json.loads(Path(__file__).with_name(name).read_bytes())
    return table
