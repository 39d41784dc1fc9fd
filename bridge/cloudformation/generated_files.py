"""The files that `generate-params` makes of a target's built stacks, or of its keys where there is no stack."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.cdk.assembly_copy import assembly_copy
from bridge.cloudformation.parameters.binding import join_items
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.rendering.parameter_file import written_parameters
from bridge.manifest import Target
from bridge.manifest.scope import Scope, entry_of
from bridge.manifest.stack import Stack
from bridge.model.consumer import Consumer
from bridge.model.problems import Position, Problem, error, raise_any, shown
from bridge.output.record import ASSEMBLY, EVERY_KEY, Content, code_copy
from bridge.output.sam_build import TemplateCopies
from bridge.output.writer import PrivateBytes
from bridge.parameter_files.formats import DEFAULT_FORMAT, PLAIN_FORMATS, default_format, file_name, render_parameters
from bridge.resolve import Value, Values, run_in_rounds
from bridge.resolve.matching import all_values
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import results, warnings_of
from bridge.resolve.usage import Usage


@dataclass(frozen=True, kw_only=True, slots=True)
class FolderSummary:
    """What the report of `generate-params` says of one stack's or CDK app's folder."""

    folder: Path
    parameters: int
    changed: bool = False
    pinned: int = 0
    skipped: Sequence[Problem] = ()
    notes: Sequence[Problem] = ()
    stamped: Sequence[Problem] = ()
    unused: int = 0  # references that a condition or a mapping switches off here


@dataclass(frozen=True, kw_only=True, slots=True)
class GeneratedFiles:
    """The files of one stack or CDK app, or the one file of a manifest with no stacks, before they are written."""

    owner: str  # as the folder's record names it
    contents: Mapping[str, Content]  # by their paths in the target's folder
    summary: FolderSummary
    declared: Collection[str]  # the parameters that --set may name
    warnings: Sequence[Problem] = ()
    template_copies: TemplateCopies = field(default_factory=dict)  # those that `sam build` may have built from
    is_for_git_sync: bool = False


def stack_files(
    scope: Scope,
    built: Mapping[str, BuiltStack],
    target_folder: Path,
    *,
    format: str | None,
    is_output: Callable[[Path], bool],
) -> list[GeneratedFiles]:
    """Return the files of each name under `stacks`. With no `format`, a stack follows its own parameter file."""
    found = []
    for entry, keys in groupby(built, entry_of):
        stacks, folder = [(scope.stack(key), built[key]) for key in keys], target_folder / entry
        if scope.manifest.stacks[entry].spec.cdk:
            found.append(_cdk_app_files(entry, stacks, folder / ASSEMBLY, is_output))
        else:
            found.append(_template_files(*stacks[0], scope.target, folder, format, is_output))
    return found


def _cdk_app_files(
    entry: str, stacks: Sequence[tuple[Stack, BuiltStack]], folder: Path, is_output: Callable[[Path], bool]
) -> GeneratedFiles:
    copy, warnings = assembly_copy(stacks, folder=folder, is_output=is_output)
    return GeneratedFiles(
        owner=str(Consumer("stack", entry)),
        contents={f"{entry}/{ASSEMBLY}": copy},
        summary=_summary(folder, [built for _, built in stacks]),
        declared={name for _, built in stacks for name in built.declared},
        warnings=warnings,
    )


def _template_files(
    stack: Stack, built: BuiltStack, target: Target, folder: Path, format: str | None, is_output: Callable[[Path], bool]
) -> GeneratedFiles:
    format = format or default_format(stack.files, folder)
    sources = {os.path.realpath(template.source): "template" for template in built.templates.values()}
    sources |= {os.path.realpath(path): "parameter file" for path in stack.files.paths}
    raise_any(
        Problem(
            at=stack.at,
            message=f"{shown(folder / name)} would replace the {source} of stack {stack.key}",
            fix="choose another --out",
        )
        for name in (*built.files, file_name(format))
        if (source := sources.get(os.path.realpath(folder / name)))
    )
    contents: dict[str, Content] = {
        file_name(format): written_parameters(stack, built, format, target, folder),
        **built.files,
        **{name: code_copy(source, is_output) for name, source in built.code_folders.items()},
    }
    return GeneratedFiles(
        owner=str(Consumer("stack", stack.key)),
        contents={f"{stack.key}/{name}": content for name, content in contents.items()},
        summary=_summary(folder, [built]),
        declared=built.declared,
        template_copies={path: (copy.file, built.files[copy.file]) for path, copy in built.templates.items()},
        is_for_git_sync=format == "gitsync",
    )


def _summary(folder: Path, stacks: Sequence[BuiltStack]) -> FolderSummary:
    skipped = [skip for built in stacks for skip in built.skipped]
    return FolderSummary(
        folder=folder,
        parameters=sum(len(built.parameters) for built in stacks),
        pinned=sum(len(built.pins) for built in stacks),
        skipped=[
            Problem(at=skip.at, message=f"{skip.reference}: {skip.reason}")
            for skip in skipped
            if skip.cause not in (SkipReason.UNUSED, SkipReason.CDK_OWN)
        ],
        notes=[note for built in stacks for note in built.notes],
        stamped=[stamp for built in stacks for stamp in built.stamped],
        unused=sum(skip.cause is SkipReason.UNUSED for skip in skipped),
    )


def only_stack(scope: Scope, named: Sequence[str]) -> str:
    """Return the key of the one stack whose parameters --stdout is to print."""
    keys = named or scope.stack_entries
    if len(keys) != 1:
        raise error(f"--stdout takes one stack, and {scope.target.env} has {len(keys)}", fix="choose one with --stack")
    if (entry := scope.manifest.stacks[entry_of(keys[0])]).spec.cdk:
        fix = "leave out --stdout, and deploy the generated assembly with `cdk deploy --app`"
        raise error(f"stack {entry.name} is a CDK app, which reads no parameter file", at=entry.at, fix=fix)
    return keys[0]


@dataclass(frozen=True, slots=True)
class KeysAsParameters:
    """Every key of a manifest with no stacks, as a parameter of the same name."""

    texts: Mapping[str, str]
    private: Mapping[str, Position]  # the keys whose text may be a credential
    warnings: list[Problem]

    def files(self, folder: Path, format: str | None) -> GeneratedFiles:
        name, data = file_name(format or DEFAULT_FORMAT), self._render(format)
        return GeneratedFiles(
            owner=EVERY_KEY,
            contents={name: PrivateBytes(data) if self.private else data},
            summary=FolderSummary(folder=folder, parameters=len(self.texts)),
            declared=set(self.texts),
            warnings=self.warnings,
        )

    def printed(self, format: str | None) -> bytes:
        fix = "leave out --stdout; if it is no secret, give the key `sensitive: false`"
        raise_any(
            Problem(at=at, message=f"{key} may be a credential, so it is not printed", fix=fix)
            for key, at in self.private.items()
        )
        return self._render(format)

    def _render(self, format: str | None) -> bytes:
        if format and format not in PLAIN_FORMATS:
            message = f"the {format} format names a template, and the manifest has no stacks"
            raise error(message, fix=f"add one under `stacks`, or choose from {', '.join(PLAIN_FORMATS)}")
        return render_parameters(self.texts, format or DEFAULT_FORMAT)


def keys_as_parameters(
    resolver: Resolver, overrides: Mapping[str, str], *, on_read: Callable[[Usage], None]
) -> KeysAsParameters:
    def is_private(value: Value) -> bool:
        if value.key in overrides:
            return resolver.credentials.is_private_override(value.key, overrides[value.key], is_hidden=value.secret)
        return value.text is not None and value.may_be_credential

    def job(values: Values) -> tuple[dict[str, str], dict[str, Position]]:
        found = all_values(values, with_outputs=True)
        raise_any(
            Problem(
                at=value.at,
                message=f"{value.key} is a secret and has no reference: {value.no_reference}",
                fix="keep a copy in the stack's own account and region",
            )
            for value in found
            if value.text is None and value.reference is None
        )
        pinned = (value for value in found if value.text is None and value.key not in overrides)
        raise_any(values.same_pin_problem(value, value.at) for value in pinned if value.recreated)
        for value in found:
            if value.items is not None and value.key not in overrides:
                join_items(value.items, value.key, "its list", value.at, is_list=False)
        texts = {value.key: str(value.reference) if value.text is None else value.text for value in found}
        private = {value.key: value.at for value in found if is_private(value)}
        return {key: overrides.get(key, text) for key, text in texts.items()}, private

    outcomes = run_in_rounds(resolver, {EVERY_KEY: job})
    on_read(outcomes[EVERY_KEY].usage)
    return KeysAsParameters(*results(outcomes)[EVERY_KEY], warnings_of(outcomes.values()))
