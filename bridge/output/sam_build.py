"""Keep what `sam build` made of a copy in step with the copy, since `sam deploy` prefers it.

To delete it would not do: `sam deploy` would then upload the code unbuilt.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import yaml

from bridge import document as nodes
from bridge.document import parse_document, read_text
from bridge.model.problems import BridgeError
from bridge.output.writer import Writer

TemplateCopies = Mapping[tuple[str, ...], tuple[str, bytes]]  # each name and new content, by the nested stacks above it
_Data: TypeAlias = "str | list[_Data] | dict[str, _Data] | None"  # None stands for a key that is absent

_BUILD = ".aws-sam/build"
_BUILT_TEMPLATE = "template.yaml"
# An alias with no anchor, which SAM CLI quotes in its error.
_OUTDATED = b"# parambridge has changed the template in a way that needs a new build.\n*run-sam-build-again\n"
# What SAM CLI builds a resource from.
_BUILD_INPUTS = {
    *("Type", "Metadata", "Runtime", "Handler", "Architectures", "PackageType"),
    *("Code", "CodeUri", "InlineCode", "ImageUri", "Content", "ContentUri"),
}


class _NeedsBuild(Exception):
    pass


class _Bare(str):
    """A scalar with no quotes, which may be a number or a boolean."""

    __slots__ = ()


class _Dumper(yaml.SafeDumper):
    def represent_bare(self, text: _Bare) -> yaml.ScalarNode:
        return self.represent_scalar(self.resolve(yaml.ScalarNode, text, (True, False)), str(text))  # type: ignore[no-untyped-call]

    def represent_quoted(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"')


_Dumper.add_representer(_Bare, _Dumper.represent_bare)
_Dumper.add_representer(str, _Dumper.represent_quoted)


def stage_sam_build(writer: Writer, folder: Path, copies: TemplateCopies) -> None:
    """Update what `sam build` made of a stack's copies.

    `folder` is the stack's. Call it once the copies are staged, so that what it writes is the newer.
    """
    top = folder / _BUILD / _BUILT_TEMPLATE
    if not (copies and top.is_file()):
        return
    updated = {}
    try:
        for ids, (name, new) in copies.items():
            copy, built = folder / name, folder.joinpath(_BUILD, *ids, _BUILT_TEMPLATE)
            if built.stat().st_mtime_ns < copy.stat().st_mtime_ns:  # it was built from a still older copy
                raise _NeedsBuild
            if copy.read_bytes() != new:
                if (text := rebuilt(read_text(copy), new.decode("utf-8-sig"), read_text(built))) is None:
                    raise _NeedsBuild
                updated[built] = text.encode()
    except (_NeedsBuild, BridgeError, OSError):
        updated = {top: _OUTDATED}
    for path, data in updated.items():
        writer.write(path, data)


def rebuilt(old: str, new: str, built: str) -> str | None:
    """What `sam build` would make of `new`, given what it made of `old`. None if only a build can tell."""
    try:
        trees = [_data(parse_document(text, Path(_BUILT_TEMPLATE)).root) for text in (old, new, built)]
        merged = _merged(trees[0], trees[1], trees[2], ())
    except (_NeedsBuild, BridgeError, RecursionError):
        return None
    # With the digest the file changes whenever the copy does, and so stays the newer of the two.
    digest = hashlib.sha256(new.encode()).hexdigest()[:16]
    header = f"# Built by SAM CLI, then updated by parambridge for the copy {digest}.\n"
    return header + yaml.dump(merged, Dumper=_Dumper, sort_keys=False)


def _merged(old: _Data, new: _Data, built: _Data, at: tuple[str, ...]) -> _Data:
    if old == new:
        return built
    if at[:1] in (("Resources",), ("Globals",)):
        is_input = at[-1] in _BUILD_INPUTS and (len(at) == 3 or at[2:-1] == ("Properties",))
        if is_input or (len(at) <= 2 and old is None):
            raise _NeedsBuild
    if isinstance(old, dict) and isinstance(new, dict) and isinstance(built, dict):
        members = {key: _merged(old.get(key), new.get(key), built.get(key), (*at, key)) for key in built | old | new}
        return {key: data for key, data in members.items() if data is not None}
    if (
        isinstance(old, list)
        and isinstance(new, list)
        and isinstance(built, list)
        and len(old) == len(new) == len(built)
    ):
        return [_merged(*items, at=(*at, "")) for items in zip(old, new, built, strict=True)]
    if built != old:
        raise _NeedsBuild
    return new


def _data(node: nodes.Node) -> _Data:
    """Return a node as plain data, with each function in its long form, as SAM CLI writes it."""
    name = node.tag[1:] if node.tag and node.tag.startswith("!") else None
    data: _Data
    if isinstance(node, nodes.Mapping):
        data = {key: _data(value) for key, value in node.values.items()}
    elif isinstance(node, nodes.Sequence):
        data = [_data(item) for item in node.items]
    elif name == "GetAtt":
        data = [*node.text.split(".", 1)]
    else:
        data = node.text if node.style or node.tag else _Bare(node.text)
    if name is None:
        return data
    return {name if name in ("Ref", "Condition") else f"Fn::{name}": data}
