"""The copy of a cloud assembly that `generate-params` writes."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bridge.cdk.contents import AssemblyContents, Asset
from bridge.cdk.templates import PinnedStack
from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.parsing.template import S3_LIMIT
from bridge.manifest.stack import Stack
from bridge.model.problems import Position, Problem, error, raise_any
from bridge.output.folder_contents import FolderContents, FolderItem, copied_items
from bridge.output.record import RECORD


def assembly_copy(
    stacks: Sequence[tuple[Stack, BuiltStack]], *, folder: Path, is_output: Callable[[Path], bool]
) -> tuple[FolderContents, list[Problem]]:
    """What `folder` must hold for these stacks of one entry, and the warnings."""
    at = stacks[0][0].at
    pinned = [
        PinnedStack(
            cdk=stack.cdk,
            templates={path: built.files[template.file] for path, template in built.templates.items()},
            parameters=built.parameters,
        )
        for stack, built in stacks
        if stack.cdk
    ]
    source = pinned[0].cdk.artifact.stage.app.folder
    if source.resolve().is_relative_to(folder.resolve()):
        raise error("the copy of the assembly would replace the assembly", at=at, fix="choose another --out")
    contents = AssemblyContents(pinned)
    raise_any(_oversized(pinned, contents, source))
    items: dict[str, FolderItem] = {}
    for name, asset in contents.assets.items():
        raise_any(_output_taken_in(asset, folder.parent.parent, at))
        items |= copied_items(
            asset.path, name, may_link=asset.is_staged, keeps_every_link=asset.is_image, but=is_output
        )
    copy = FolderContents(items=items | contents.files, is_ignored=contents.is_written_by_cli)
    return copy, list(_left_out(pinned, at))


def _output_taken_in(asset: Asset, own: Path, at: Position) -> Iterator[Problem]:
    """Find generated files inside an asset. `own` is the target's folder.

    To leave them out of the copy would not do: the CDK has named the asset by a hash of all that it took in.
    """
    for folder, folders, files in os.walk(asset.path) if asset.is_staged else ():
        target = Path(folder).relative_to(asset.path)
        if RECORD in files or (target.parts[-3:] == own.parts[-3:] and folders):
            folders.clear()
            root = (target.parent.parent if len(target.parts) > 2 else target).as_posix()
            kind = "an image" if asset.is_image else "an asset"
            place = "the .dockerignore beside its Dockerfile" if asset.is_image else "the asset's `exclude`"
            message = f"{kind} of this app has taken in the generated files under {root}, so it changes with each run"
            yield Problem(at=at, message=message, fix=f"add `{root}` to {place}, and synthesize again")


def _oversized(stacks: Sequence[PinnedStack], contents: AssemblyContents, source: Path) -> Iterator[Problem]:
    for stack in stacks:
        template = stack.cdk.artifact.template
        size = len(contents.files[template.relative_to(source).as_posix()])
        if size > S3_LIMIT >= len(stack.templates[()]):
            message = f"the copy would be {size:,} bytes, past a limit of {S3_LIMIT:,} that the template meets"
            yield Problem(at=Position(template), message=message, fix="set the stack's suppressTemplateIndentation")


def _left_out(stacks: Sequence[PinnedStack], at: Position) -> Iterator[Problem]:
    artifacts = [stack.cdk.artifact for stack in stacks]
    held = {artifact.display_name for artifact in artifacts}
    for artifact in artifacts:
        for needed in artifact.needs.values():
            if needed not in held:
                message = f"{artifact.display_name} depends on {needed}, which the copy leaves out"
                yield Problem(at=at, message=message, fix=f"deploy {needed} first")
