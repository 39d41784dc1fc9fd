"""The parts of a cloud assembly, and how its JSON files are read and written."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.document import read_bytes
from bridge.model.problems import BridgeError, Position, error

JsonObject = dict[str, Any]
MANIFEST = "manifest.json"
_MAX_BYTES = 256 * 2**20


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Stage:
    """A stage is a folder with a manifest.json: the app's own, or one inside it."""

    folder: Path
    manifest: JsonObject
    parent: "Stage | None" = None
    id: str = ""  # of its artifact in the parent

    @property
    def app(self) -> "Stage":
        return self.parent.app if self.parent else self


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class StackArtifact:
    stage: Stage
    id: str
    display_name: str  # as `cdk list` shows it, such as Prod/Api
    name: str  # as deployed
    account: str | None  # None where the stack fits any
    region: str | None
    template: Path
    bootstrap_parameter: str | None  # the SSM parameter that holds the version of `cdk bootstrap`
    metadata_file: Path | None
    asset_manifests: Mapping[str, Path]  # by artifact id
    needs: Mapping[str, str]  # the display names of the stacks that deploy before it, by artifact id


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class CdkStack:
    artifact: StackArtifact
    asset_manifests: Mapping[Path, JsonObject]
    file_assets: Mapping[str, Path]  # each file that is uploaded as it is, such as a nested template, by its key in S3

    def is_internal(self, parameter_name: str) -> bool:
        """Tell whether the CDK keeps this SSM parameter for itself."""
        is_usual = parameter_name.startswith(("/cdk-bootstrap/", "/cdk/exports/"))
        return is_usual or parameter_name == self.artifact.bootstrap_parameter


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
    return error(f"the cloud assembly is damaged: {what}", at=Position(path, line), fix="run `cdk synth` again")
