"""A stack's templates as the copy holds them. The CDK uploads a key only once, so each that changed gets a new key."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.cdk.model import CdkStack, JsonObject, parse, read_file, render
from bridge.cdk.parameters import with_values
from bridge.model.paths import normal

_ASSET_PATH = "aws:asset:path"  # where `cdk diff` and `cdk deploy` look for a nested stack's template
_LAST_HASH = re.compile(r"([0-9a-f]{64})?(\.json)?\Z")


@dataclass(frozen=True, kw_only=True, slots=True)
class PinnedStack:
    cdk: CdkStack
    templates: Mapping[tuple[str, ...], bytes]  # by the logical ids of the nested stacks, from the top
    parameters: Mapping[str, str]  # the values that go into the top template


@dataclass(frozen=True, slots=True)
class ChangedTemplate:
    source: Path
    path: Path  # where it would be in the original assembly
    data: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def key(self, old: str) -> str:
        """Return the template's new key in S3, which has the old key's prefix."""
        return _LAST_HASH.sub(f"{self.digest}.json", old, count=1)


class StackTemplates:
    def __init__(self, stack: PinnedStack) -> None:
        self.files: dict[Path, bytes] = {}  # changed or not
        self.changed: list[ChangedTemplate] = []
        self.renamed: dict[tuple[str | None, str], str] = {}  # new logical ids, by construct path and old id
        self._add(stack, (), stack.cdk.artifact.template)

    def follow_renames(self, metadata: JsonObject) -> None:
        """Give each construct in a stack's metadata the logical id that it has in the copy."""
        for path, entries in metadata.items() if self.renamed else ():
            for entry in entries if isinstance(entries, list) else ():
                match entry:
                    case {"type": "aws:cdk:logicalId", "data": str(old)}:
                        entry["data"] = self.renamed.get((path, old)) or self.renamed.get((None, old), old)

    def _add(self, stack: PinnedStack, path: tuple[str, ...], source: Path) -> ChangedTemplate | None:
        """Add a template and those below it. A nested stack that is switched off has no pinned text."""
        if path not in stack.templates and source in self.files:
            return None
        original, folder = read_file(source), stack.cdk.artifact.stage.folder
        if path not in stack.templates:
            self.files[source] = original
        data = stack.templates.get(path, original)
        template, is_edited = parse(data, source), False
        if data != original and b"AWS::ApiGateway" in original:
            self.renamed |= _renamed(parse(original, source), template)
        for name, resource, key in _nested_stacks(template, stack.cdk):
            metadata = resource["Metadata"] if isinstance(resource.get("Metadata"), dict) else {}
            if child := self._add(stack, (*path, name), stack.cdk.file_assets[key]):
                properties, is_edited = resource["Properties"], True
                properties["TemplateURL"] = _with_key(properties["TemplateURL"], key, child.key(key))
                if _ASSET_PATH in metadata:
                    metadata[_ASSET_PATH] = child.path.name
            elif isinstance(own := metadata.get(_ASSET_PATH), str) and (twin := normal(folder / own)).parent == folder:
                # Nested stacks with the same text share one asset, yet each names a file of its own.
                self.files[twin] = self.files[stack.cdk.file_assets[key]]
        if not path and stack.parameters:
            template, is_edited = with_values(template, stack.parameters), True
        if is_edited:
            data = render(template, indent=1 if b"\n" in original.strip() else None)
        if data == original:
            self.files[source] = data
            return None
        place = folder / f"{hashlib.sha256(data).hexdigest()}.nested.template.json" if path else source
        self.files[place] = data
        self.changed.append(ChangedTemplate(source, place, data))
        return self.changed[-1]


def _renamed(original: JsonObject, copy: JsonObject) -> dict[tuple[str | None, str], str]:
    """A stamp goes at the end of a deployment's logical id. A template may leave the construct paths out."""
    before, after = original.get("Resources", {}), copy.get("Resources", {})
    found = {}
    for new in after.keys() - before.keys():
        if old := max((name for name in before.keys() - after.keys() if new.startswith(name)), key=len, default=None):
            path = after[new].get("Metadata", {}).get("aws:cdk:path")
            found[path and f"/{path}", old] = new
    return found


def _nested_stacks(template: JsonObject, stack: CdkStack) -> Iterator[tuple[str, JsonObject, str]]:
    """Yield the logical id, the resource and the key of each nested stack whose template is an asset."""
    resources = template.get("Resources")
    for name, resource in resources.items() if isinstance(resources, dict) else ():
        match resource:
            case {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}}:
                if key := next((key for key in stack.file_assets if _with_key(url, key, "") != url), None):
                    yield name, resource, key


def _with_key(url: Any, old: str, new: str) -> Any:
    if isinstance(url, dict):
        return {name: _with_key(value, old, new) for name, value in url.items()}
    if isinstance(url, list):
        return [_with_key(item, old, new) for item in url]
    return url.removesuffix(old) + new if isinstance(url, str) and url.endswith(f"/{old}") else url
