"""The copy of a cloud assembly that `generate-params` writes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.assembly.contents import AssemblyContents
from bridge.assembly.templates import PinnedStack
from bridge.cloudformation.build import S3_LIMIT
from bridge.cloudformation.built_stack import BuiltStack
from bridge.commands.cdk_values import our_parameters
from bridge.manifest.stack import Stack
from bridge.model.problems import Position, Problem, error, raise_any
from bridge.output.folder_contents import FolderContents, Item, copied_items


def assembly_copy(
    stacks: Sequence[tuple[Stack, BuiltStack]], *, folder: Path, output_root: Path
) -> tuple[FolderContents, list[Problem]]:
    """What `folder` must hold for these stacks of one entry, and the warnings."""
    at = stacks[0][0].at
    pinned = [
        PinnedStack(
            cdk=stack.cdk,
            templates={path: built.files[each.file] for path, each in built.templates.items()},
            parameters=our_parameters(built),
        )
        for stack, built in stacks
        if stack.cdk
    ]
    source = pinned[0].cdk.artifact.stage.app.folder
    if source.resolve().is_relative_to(folder.resolve()):
        raise error("the copy of the assembly would replace the assembly", at=at, fix="choose another --out")
    contents = AssemblyContents(pinned)
    raise_any(_oversized(pinned, contents, source))
    items: dict[str, Item] = {}
    is_output = output_root.resolve().__eq__
    for name, asset in contents.assets.items():
        items |= copied_items(
            asset.path, name, may_link=asset.is_staged, keeps_every_link=asset.is_image, but=is_output
        )
    copy = FolderContents(items=items | contents.files, is_ignored=contents.is_the_clis)
    return copy, list(_left_out(pinned, at))


def _oversized(stacks: Sequence[PinnedStack], contents: AssemblyContents, source: Path) -> Iterator[Problem]:
    for stack in stacks:
        template = stack.cdk.artifact.template
        size = len(contents.files[template.relative_to(source).as_posix()])
        if size > S3_LIMIT >= len(stack.templates[()]):
            message = f"the copy would be {size:,} bytes, past a limit of {S3_LIMIT:,} that the template meets"
            yield Problem(at=Position(template), message=message, fix="set the stack's suppressTemplateIndentation")


def _left_out(stacks: Sequence[PinnedStack], at: Position) -> Iterator[Problem]:
    artifacts = [stack.cdk.artifact for stack in stacks]
    held = {each.display_name for each in artifacts}
    for artifact in artifacts:
        for needed in artifact.needs.values():
            if needed not in held:
                message = f"{artifact.display_name} depends on {needed}, which the copy leaves out"
                yield Problem(at=at, message=message, fix=f"deploy {needed} first")
