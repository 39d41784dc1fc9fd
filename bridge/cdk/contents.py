"""What the copy of an assembly holds: the given stacks, their assets, and the manifests that list only those."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bridge.cdk.model import MANIFEST, JsonObject, StackArtifact, Stage, damaged, parse, read_file, render
from bridge.cdk.templates import ChangedTemplate, PinnedStack, StackTemplates
from bridge.model.paths import normal, relative_path
from bridge.model.problems import Position, error

# The CLI reads these by name, and a validation report can stop a deploy.
_UNLISTED_FILES = ("cdk.out", "validation-report.json", "policy-validation-report.json")
_FEATURE_FLAGS = "cdk:feature-flag-report"
_STAGED_ASSET = re.compile(r"asset\.[0-9a-f]{64}[\w.-]*")
_MENTIONED_ASSET = re.compile(rf"(?<![\w./-])(?:\.\./)*{_STAGED_ASSET.pattern}")
_WRITTEN_BY_THE_CLI = re.compile(r"\.cache|\.hotswap-cache|synth\.lock|read\.[\d.]+\.lock")


@dataclass(frozen=True, kw_only=True, slots=True)
class Asset:
    path: Path
    is_image: bool  # Docker keeps a symbolic link, where the CLI's zip holds what it leads to

    @property
    def is_staged(self) -> bool:
        """Tell whether the asset is named by its hash, so that `cdk synth` never writes it again."""
        return bool(_STAGED_ASSET.fullmatch(self.path.name))


class AssemblyContents:
    """The copy of an assembly holds these files and assets, each under its path in the copy."""

    def __init__(self, stacks: Sequence[PinnedStack]) -> None:
        self.files: dict[str, bytes] = {}
        self.assets: dict[str, Asset] = {}
        self._root = stacks[0].cdk.artifact.stage.app.folder
        self._artifacts: dict[Stage, JsonObject] = {}
        for stack in stacks:
            self._add_stack(stack)
        for stage, artifacts in self._artifacts.items():
            self._add_manifest(stage, artifacts)

    def is_written_by_cli(self, name: str) -> bool:
        """Tell whether `cdk deploy` leaves such a file or folder in an assembly."""
        path = PurePosixPath(name)
        return bool(_WRITTEN_BY_THE_CLI.fullmatch(path.name)) and str(path.parent / MANIFEST) in self.files

    def _add_stack(self, stack: PinnedStack) -> None:
        own, templates = stack.cdk.artifact, StackTemplates(stack)
        listed = own.stage.manifest["artifacts"]
        artifact = deepcopy(listed[own.id])
        self._add_metadata(own, artifact, templates)
        for path, data in templates.files.items():
            self.files[self._name(path)] = data
        for path, manifest in stack.cdk.asset_manifests.items():
            self.files[self._name(path)] = render(self._asset_manifest(path, deepcopy(manifest), templates))
        if top := next((changed for changed in templates.changed if changed.path == own.template), None):
            _point_at(top, artifact["properties"], stack)
        self._artifacts_of(own.stage).update({own.id: artifact} | {name: listed[name] for name in own.asset_manifests})

    def _add_metadata(self, stack: StackArtifact, artifact: JsonObject, templates: StackTemplates) -> None:
        templates.follow_renames(artifact.get("metadata", {}))
        texts = [render(artifact)]
        if stack.metadata_file:
            texts.append(read_file(stack.metadata_file))
            metadata = parse(texts[-1], stack.metadata_file) if templates.renamed else {}
            templates.follow_renames(metadata)
            self.files[self._name(stack.metadata_file)] = render(metadata) if metadata else texts[-1]
        if any(re.search(rb'"type":\s*"aws:cdk:asset"', text) for text in texts):
            raise error(
                f"{stack.display_name} has assets of the legacy synthesizer, which cannot be copied",
                at=Position(stack.stage.folder / MANIFEST),
                fix="synthesize it with the CDK's default synthesizer",
            )

    def _artifacts_of(self, stage: Stage) -> JsonObject:
        if stage.parent:
            self._artifacts_of(stage.parent)[stage.id] = stage.parent.manifest["artifacts"][stage.id]
        return self._artifacts.setdefault(stage, {})

    def _add_manifest(self, stage: Stage, kept: JsonObject) -> None:
        artifacts = {
            name: deepcopy(kept.get(name, artifact))
            for name, artifact in stage.manifest["artifacts"].items()
            if name in kept or artifact["type"] == _FEATURE_FLAGS
        }
        for artifact in artifacts.values():
            properties = artifact.get("properties", {})
            for fields, name in ((artifact, "dependencies"), (properties, "additionalDependencies")):
                if name in fields:
                    fields[name] = [needed for needed in fields[name] if needed in artifacts]
        self.files[self._name(stage.folder / MANIFEST)] = render({**stage.manifest, "artifacts": artifacts})
        for path in (stage.folder / name for name in _UNLISTED_FILES):
            if path.is_file():
                self.files[self._name(path)] = read_file(path)

    def _asset_manifest(self, path: Path, manifest: JsonObject, templates: StackTemplates) -> JsonObject:
        files: JsonObject = {}
        for asset_id, asset in manifest.get("files", {}).items():
            source = normal(path.parent / (asset["source"].get("path") or ""))
            changed = [template for template in templates.changed if template.source == source]
            files |= {
                template.digest: _changed_asset(asset, template, self._seen_from(path, template.path))
                for template in changed
            }
            is_overwritten = any(template.path == source for template in changed)
            if not changed or (not is_overwritten and _is_named(asset, templates.files.values())):
                files[asset_id] = asset
                if source in templates.files:
                    asset["source"]["path"] = self._seen_from(path, source)
                else:
                    self._add_asset(path, asset_id, asset["source"], "path")
        for asset_id, asset in manifest.get("dockerImages", {}).items():
            self._add_asset(path, asset_id, asset["source"], "directory")
        return {**manifest, "files": files}

    def _add_asset(self, manifest: Path, asset_id: str, source: JsonObject, field: str) -> None:
        """Add an asset, and change `source` to name its place in the copy."""
        is_image = field == "directory"
        # An image's tarball, for one, is named only in the command that loads it.
        for mentioned in _MENTIONED_ASSET.findall(json.dumps({**source, field: None})):
            if os.path.lexists(path := normal(manifest.parent / mentioned)):
                if self._root not in path.parents:
                    raise damaged(manifest, f"the asset {asset_id} needs {mentioned}, which is outside it")
                self.assets[self._name(path)] = Asset(path=path, is_image=is_image)
        if source.get(field):
            path = normal(manifest.parent / source[field])
            if not os.path.exists(path):  # noqa: PTH110 (Path's raises for a name that is too long)
                raise damaged(manifest, f"the asset {source[field]} is missing")
            self.assets[self._name(path, asset_id)] = Asset(path=path, is_image=is_image)
            source[field] = self._seen_from(manifest, path, asset_id)

    def _name(self, path: Path, asset_id: str = "") -> str:
        """Return a path's place in the copy. What is outside the assembly moves into it."""
        if self._root in path.parents:
            return path.relative_to(self._root).as_posix()
        if _STAGED_ASSET.fullmatch(path.name):
            return path.name
        identity = json.dumps([asset_id, relative_path(path, self._root)])
        return f"asset.{hashlib.sha256(identity.encode()).hexdigest()}{path.suffix}"

    def _seen_from(self, manifest: Path, path: Path, asset_id: str = "") -> str:
        return Path(os.path.relpath(self._root / self._name(path, asset_id), manifest.parent)).as_posix()


def _changed_asset(asset: JsonObject, template: ChangedTemplate, path: str) -> JsonObject:
    destinations = {
        name: {**destination, "objectKey": template.key(destination["objectKey"])}
        for name, destination in asset["destinations"].items()
    }
    return {**asset, "source": {**asset["source"], "path": path}, "destinations": destinations}


def _is_named(asset: JsonObject, templates: Iterable[bytes]) -> bool:
    keys = [destination["objectKey"].encode() for destination in asset["destinations"].values()]
    return any(key in template for template in templates for key in keys)


def _point_at(template: ChangedTemplate, properties: JsonObject, stack: PinnedStack) -> None:
    """Point the stack's template URL at the changed template.

    Without a URL the CLI sends the template's file itself.
    """
    if url := properties.get("stackTemplateAssetObjectUrl"):
        keys = (key for key, file in stack.cdk.file_assets.items() if file == template.source)
        if (key := next((key for key in keys if url.endswith(f"/{key}")), None)) is None:
            own = stack.cdk.artifact
            raise damaged(
                own.stage.folder / MANIFEST, f"no asset uploads the template of {own.display_name} to its URL"
            )
        properties["stackTemplateAssetObjectUrl"] = url.removesuffix(key) + template.key(key)
