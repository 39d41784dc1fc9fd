"""Terraform and OpenTofu state, format 4. Only outputs and parambridge's own results are kept."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

MAX_STATE_BYTES = 128 * 2**20


class StateError(ValueError):
    """What is wrong with a state. The message never quotes the state."""

    def __init__(self, fault: str, fix: str) -> None:
        super().__init__(fault)
        self.fix = fix


@dataclass(frozen=True, kw_only=True, slots=True)
class StoredQuery:
    """A `data "external"` that parambridge answered, or the snapshot module's record of what it read."""

    address: str
    query: Mapping[str, str]
    result: Mapping[str, str]
    is_snapshot: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class State:
    outputs: Mapping[str, str | tuple[str, ...]]
    sensitive_outputs: frozenset[str]
    reads: tuple[StoredQuery, ...]
    is_empty: bool  # as after `terraform destroy`


class _Number(str):
    """A number that keeps its own digits, which a float could round."""


def parse_state(data: bytes) -> State:
    try:
        state = json.loads(data, parse_int=_Number, parse_float=_Number)
        if "encrypted_data" in state:
            raise StateError(
                "is encrypted", "give its root `cli: tofu` in place of `state`, and read its outputs with `root`"
            )
        if state["version"] != "4":
            fault = f"has format {_Number(int(state['version']))}, and only format 4 is read"
            raise StateError(fault, "name the root's own state, applied with Terraform 0.12 or later")
        outputs = state.get("outputs") or {}
        sensitive = frozenset(name for name, output in outputs.items() if output.get("sensitive"))
        return State(
            outputs={
                name: _value(output["value"])
                for name, output in outputs.items()
                if name not in sensitive and output["value"] is not None
            },
            sensitive_outputs=sensitive,
            reads=tuple(read for resource in state.get("resources") or () for read in _reads(resource)),
            is_empty=not outputs and not state.get("resources"),
        )
    except StateError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise StateError("is not a Terraform state", "name the root's .tfstate file") from None


def _reads(resource: dict[str, Any]) -> list[StoredQuery]:
    if (resource["type"], resource["name"]) == ("terraform_data", "parambridge_snapshot"):
        return _snapshot_reads(resource)
    if (resource["mode"], resource["type"]) != ("data", "external"):
        return []
    address = ".".join(filter(None, (resource.get("module"), "data.external", resource["name"])))
    return [
        StoredQuery(
            address=address + (f"[{_json(instance['index_key'])}]" if "index_key" in instance else ""),
            query={
                name: text for name, text in (instance["attributes"].get("query") or {}).items() if text is not None
            },
            result=result,
        )
        for instance in resource["instances"]
        if {"_env", "_region"} <= (result := instance["attributes"].get("result") or {}).keys()
    ]


def _snapshot_reads(resource: dict[str, Any]) -> list[StoredQuery]:
    """Read the snapshot module's record, which has one instance for each key."""
    by_target: dict[tuple[str, str], dict[str, str]] = {}
    for instance in resource["instances"]:
        fields = instance["attributes"]["input"]["value"]
        by_target.setdefault((fields["_env"], fields["_region"]), {}).update(fields)
    address = resource.get("module", "")
    return [StoredQuery(address=address, query={}, result=result, is_snapshot=True) for result in by_target.values()]


def _value(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, list) and all(isinstance(item, str | bool) for item in value):
        return tuple(map(_text, value))
    return _text(value)


def _text(value: Any) -> str:
    return str(value) if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
