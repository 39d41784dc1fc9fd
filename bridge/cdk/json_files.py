"""Read and write the JSON files of an assembly."""

import json
import os
from pathlib import Path

from bridge.cdk.model import JsonObject
from bridge.document import read_bytes
from bridge.model.problems import BridgeError, Position, error

SYNTHESIZE = "run `cdk synth` again"
_MAX_BYTES = 256 * 2**20


def read_file(path: Path) -> bytes:
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises for a name that is too long)
        raise damaged(path, "this file is missing")
    return read_bytes(path, limit=_MAX_BYTES)


def parse(data: bytes, path: Path) -> JsonObject:
    try:
        parsed = json.loads(data)
    except json.JSONDecodeError as cause:
        raise damaged(path, f"this is not JSON: {cause.msg}", cause.lineno) from None
    except (ValueError, RecursionError):
        raise damaged(path, "this is not JSON") from None
    if not isinstance(parsed, dict):
        raise damaged(path, "this is not a JSON object")
    return parsed


def render(data: JsonObject, *, indent: int | None = 2) -> bytes:
    text = json.dumps(data, indent=indent, separators=None if indent else (",", ":"), ensure_ascii=False)
    return text.encode(errors="backslashreplace")  # which is also how JSON escapes half a character


def damaged(path: Path, what: str, line: int | None = None) -> BridgeError:
    return error(f"the cloud assembly is damaged: {what}", at=Position(path, line), fix=SYNTHESIZE)
