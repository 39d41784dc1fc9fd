"""Read an assembly's stacks through every stage, and check its manifests against the schema versions that we know."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from bridge.cdk.model import MANIFEST, CdkStack, JsonObject, StackArtifact, Stage, damaged, parse, read_file
from bridge.model.paths import normal
from bridge.model.problems import Position, error, shown

NEWEST_SCHEMA = 55  # what the aws-cdk-lib in requirements/cdk/ writes
Name = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]

_STACK, _ASSETS, _STAGE = "aws:cloudformation:stack", "cdk:asset-manifest", "cdk:cloud-assembly"  # artifact types
_MAX_STAGE_DEPTH = 20


class _Fields(BaseModel):
    """These models have only the fields of an assembly's manifests that we rely on."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True)


class ArtifactProperties(_Fields):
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
    properties: ArtifactProperties = ArtifactProperties()


class MissingContext(_Fields):
    key: str


class AssemblyManifest(_Fields):
    artifacts: dict[Name, Artifact] = {}
    missing: list[MissingContext] = []


class AssetSource(_Fields):
    path: Name | None = None
    directory: Name | None = None
    packaging: str = "file"


class AssetDestination(_Fields):
    object_key: Name


class ImageAsset(_Fields):
    source: AssetSource


class FileAsset(ImageAsset):
    destinations: dict[str, AssetDestination]


class AssetManifest(_Fields):
    files: dict[Name, FileAsset] = {}
    docker_images: dict[Name, ImageAsset] = {}


M = TypeVar("M", AssemblyManifest, AssetManifest)


def _validated(shape: type[M], data: JsonObject, path: Path) -> M:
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


def read_stacks(folder: Path, named_at: Position) -> list[StackArtifact]:
    """Read the stacks of every stage. `named_at` is where the user wrote this path."""
    if not os.path.isfile(folder / MANIFEST):  # noqa: PTH113 (Path's raises for a name that is too long)
        fix = "run `cdk synth`, or correct `cdk`: it names the folder that the CDK writes"
        raise error(f"there is no cloud assembly in {shown(folder)}", at=named_at, fix=fix)
    stacks = list(_stacks_in(normal(folder), None, "", 0))
    for name, count in Counter(stack.display_name for stack in stacks).items():
        if count > 1:
            raise damaged(folder / MANIFEST, f"{count} stacks are named {name}")
    return stacks


def read_assets(stack: StackArtifact) -> CdkStack:
    manifests = {path: parse(read_file(path), path) for path in stack.asset_manifests.values()}
    files = {
        destination.object_key: normal(path.parent / asset.source.path)
        for path, data in manifests.items()
        for asset in _validated(AssetManifest, data, path).files.values()
        if asset.source.path and asset.source.packaging == "file"
        for destination in asset.destinations.values()
    }
    return CdkStack(artifact=stack, asset_manifests=manifests, file_assets=files)


def _stacks_in(folder: Path, parent: Stage | None, stage_id: str, depth: int) -> Iterator[StackArtifact]:
    path = folder / MANIFEST
    stage = Stage(folder=folder, manifest=parse(read_file(path), path), parent=parent, id=stage_id)
    manifest = _validated(AssemblyManifest, stage.manifest, path)
    if manifest.missing:
        raise error(
            f"the cloud assembly holds dummy values, since it lacks the context {manifest.missing[0].key}",
            at=Position(path),
            fix="run `cdk synth` with credentials for its lookups, and commit cdk.context.json",
        )
    for artifact_id, artifact in manifest.artifacts.items():
        if artifact.type == _STACK:
            yield _stack(stage, manifest, artifact_id)
        elif artifact.type == _STAGE:
            if depth == _MAX_STAGE_DEPTH:
                raise damaged(path, f"stages are nested more than {_MAX_STAGE_DEPTH} levels deep")
            inner = _inside(stage, artifact.properties.directory_name, f"the folder of {artifact_id}")
            yield from _stacks_in(inner, stage, artifact_id, depth + 1)


def _stack(stage: Stage, manifest: AssemblyManifest, stack_id: str) -> StackArtifact:
    artifact = manifest.artifacts[stack_id]
    if unknown := [name for name in artifact.dependencies if name not in manifest.artifacts]:
        raise damaged(stage.folder / MANIFEST, f"{stack_id} depends on {unknown[0]}, which is not there")
    needed = {name: manifest.artifacts[name] for name in artifact.dependencies}
    account, region = artifact.environment.removeprefix("aws://").split("/")
    metadata = artifact.additional_metadata_file
    return StackArtifact(
        stage=stage,
        id=stack_id,
        display_name=artifact.display_name or stack_id,
        name=artifact.properties.stack_name or stack_id,
        account=None if account == "unknown-account" else account,
        region=None if region == "unknown-region" else region,
        template=_inside(stage, artifact.properties.template_file, f"the template of {stack_id}"),
        bootstrap_parameter=artifact.properties.bootstrap_stack_version_ssm_parameter,
        metadata_file=_inside(stage, metadata, f"the metadata of {stack_id}") if metadata else None,
        asset_manifests={
            name: _inside(stage, dependency.properties.file, f"the file of {name}")
            for name, dependency in needed.items()
            if dependency.type == _ASSETS
        },
        needs={
            name: dependency.display_name or name for name, dependency in needed.items() if dependency.type == _STACK
        },
    )


def _inside(stage: Stage, name: str | None, what: str) -> Path:
    path = normal(stage.folder / (name or ""))
    if Path(name or "").is_absolute() or stage.folder not in path.parents:
        raise damaged(stage.folder / MANIFEST, f"{what} is not inside the assembly")
    return path
