"""Read an assembly's stacks, through every stage."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bridge.cdk.json_files import damaged, parse, read_file
from bridge.cdk.model import ASSETS, MANIFEST, STACK, STAGE, CdkStack, StackArtifact, Stage
from bridge.cdk.schema import AssemblyManifest, AssetManifest, checked
from bridge.model.problems import Position, error, shown

_MAX_STAGE_DEPTH = 20


def read_stacks(folder: Path, named_at: Position) -> list[StackArtifact]:
    """`named_at` is where the user wrote this path."""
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
        for asset in checked(AssetManifest, data, path).files.values()
        if asset.source.path and asset.source.packaging == "file"
        for destination in asset.destinations.values()
    }
    return CdkStack(artifact=stack, asset_manifests=manifests, file_assets=files)


def normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _stacks_in(folder: Path, parent: Stage | None, stage_id: str, depth: int) -> Iterator[StackArtifact]:
    path = folder / MANIFEST
    stage = Stage(folder=folder, manifest=parse(read_file(path), path), parent=parent, id=stage_id)
    manifest = checked(AssemblyManifest, stage.manifest, path)
    if manifest.missing:
        raise error(
            f"the cloud assembly holds dummy values, since it lacks the context {manifest.missing[0].key}",
            at=Position(path),
            fix="run `cdk synth` with credentials for its lookups, and commit cdk.context.json",
        )
    for artifact_id, artifact in manifest.artifacts.items():
        if artifact.type == STACK:
            yield _stack(stage, manifest, artifact_id)
        elif artifact.type == STAGE:
            if depth == _MAX_STAGE_DEPTH:
                raise damaged(path, f"stages are nested more than {_MAX_STAGE_DEPTH} levels deep")
            inner = _inside(stage, artifact.properties.directory_name, f"the folder of {artifact_id}")
            yield from _stacks_in(inner, stage, artifact_id, depth + 1)


def _stack(stage: Stage, manifest: AssemblyManifest, stack_id: str) -> StackArtifact:
    artifact = manifest.artifacts[stack_id]
    if unknown := [each for each in artifact.dependencies if each not in manifest.artifacts]:
        raise damaged(stage.folder / MANIFEST, f"{stack_id} depends on {unknown[0]}, which is not there")
    needed = {each: manifest.artifacts[each] for each in artifact.dependencies}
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
            name: _inside(stage, each.properties.file, f"the file of {name}")
            for name, each in needed.items()
            if each.type == ASSETS
        },
        needs={name: each.display_name or name for name, each in needed.items() if each.type == STACK},
    )


def _inside(stage: Stage, name: str | None, what: str) -> Path:
    path = normal(stage.folder / (name or ""))
    if Path(name or "").is_absolute() or stage.folder not in path.parents:
        raise damaged(stage.folder / MANIFEST, f"{what} is not inside the assembly")
    return path
