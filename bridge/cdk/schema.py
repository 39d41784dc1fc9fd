"""The fields of an assembly's manifests that we rely on, and the schema versions that we know."""

import re
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from bridge.cdk.json_files import damaged
from bridge.cdk.model import JsonObject
from bridge.model.problems import Position, error

NEWEST_SCHEMA = 55  # what the aws-cdk-lib in requirements/cdk/ writes
Name = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]


class _Fields(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, strict=True)


class Properties(_Fields):
    template_file: Name | None = None
    stack_name: Name | None = None
    stack_template_asset_object_url: Name | None = None
    bootstrap_stack_version_ssm_parameter: Name | None = None
    additional_dependencies: list[str] = []
    file: Name | None = None
    directory_name: Name | None = None


class Artifact(_Fields):
    type: str
    environment: Annotated[str, Field(pattern=r"^aws://[^/]+/[^/]+$")] = "aws://unknown-account/unknown-region"
    display_name: Name | None = None
    dependencies: list[str] = []
    additional_metadata_file: Name | None = None
    properties: Properties = Properties()


class MissingContext(_Fields):
    key: str


class AssemblyManifest(_Fields):
    artifacts: dict[Name, Artifact] = {}
    missing: list[MissingContext] = []


class Source(_Fields):
    path: Name | None = None
    directory: Name | None = None
    packaging: str = "file"


class Destination(_Fields):
    object_key: Name


class ImageAsset(_Fields):
    source: Source


class FileAsset(ImageAsset):
    destinations: dict[str, Destination]


class AssetManifest(_Fields):
    files: dict[Name, FileAsset] = {}
    docker_images: dict[Name, ImageAsset] = {}


M = TypeVar("M", AssemblyManifest, AssetManifest)


def checked(shape: type[M], data: JsonObject, path: Path) -> M:
    version = data.get("version")
    if not isinstance(version, str):
        raise damaged(path, "it names no schema version")
    if not (major := re.match(r"([0-9]{1,9})\.", version)) or int(major[1]) > NEWEST_SCHEMA:
        raise error(
            f"the cloud assembly has schema version {version}, and this parambridge knows those up to {NEWEST_SCHEMA}",
            at=Position(path),
            fix="upgrade parambridge, or synthesize with an older aws-cdk-lib",
        )
    try:
        return shape.model_validate(data)
    except ValidationError as cause:
        where = ".".join(map(str, cause.errors()[0]["loc"]))
        raise damaged(path, f"{where} is missing or not valid") from None
