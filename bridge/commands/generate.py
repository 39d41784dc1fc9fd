"""`generate-params`: each stack's parameter file and pinned template."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path

from bridge.cloudformation.build import BuiltStack
from bridge.cloudformation.cdk.assembly_copy import assembly_copy
from bridge.cloudformation.parameters.binding import join_items
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.rendering.parameter_file import (
    misplaced,
    parameters_without_a_stack,
    printed_parameters,
    written_parameters,
)
from bridge.estate.consumers import Chosen, output_owners
from bridge.manifest import Target
from bridge.manifest.scope import entry_of
from bridge.manifest.stack import Stack
from bridge.model.credentials import why_credential
from bridge.model.problems import Position, Problem, error, raise_any, shown
from bridge.model.reads import Consumer
from bridge.output.record import (
    ASSEMBLY,
    Content,
    code_copy,
    drop_removed_targets,
    output_root,
    output_test,
    stage_outputs,
    target_folder,
)
from bridge.output.sam_build import Copies, stage_sam_build
from bridge.output.writer import Private, Writer, writing
from bridge.parameter_files.formats import DEFAULT_FORMAT, default_format, file_name
from bridge.resolve import Value, Values, run_in_rounds
from bridge.resolve.matching import all_values
from bridge.resolve.resolver import Resolver
from bridge.run.building import build, check_overrides, results, warnings_of
from bridge.run.relied_defaults import check_relied_defaults
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.run.targets import for_each_target
from bridge.run.workers import worker_processes

EVERY_KEY = "every key"  # the owner of the one file of a manifest with no stacks


@dataclass(frozen=True, kw_only=True, slots=True)
class GenerateRequest:
    stacks: Sequence[str] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    format: str | None = None  # None follows each stack's own parameter file
    out: Path | None = None

    @property
    def chosen(self) -> Chosen:
        return Chosen(stacks=self.stacks)

    def format_of(self, stack: Stack, folder: Path | None = None) -> str:
        return self.format or default_format(stack.files, folder)


@dataclass(frozen=True, kw_only=True, slots=True)
class Written:
    folder: Path
    changed: bool
    parameters: int
    pinned: int = 0
    skipped: Sequence[Problem] = ()
    notes: Sequence[Problem] = ()
    stamped: Sequence[Problem] = ()
    unused: int = 0  # references that a condition or a mapping switches off here


@dataclass(frozen=True, kw_only=True, slots=True)
class Generated:
    written: list[Written]
    warnings: list[Problem]
    declared: set[str]  # the parameters that --set may name


@dataclass(frozen=True, kw_only=True, slots=True)
class _Outputs:
    """A target's files, before they are written."""

    folder: Path
    files: Mapping[str, Mapping[str, Content]]  # by owner
    written: Mapping[str, Written]  # by owner
    owners: Collection[str]  # all that exist, also those that this run leaves alone
    copies: Mapping[Path, Copies]  # by the stack's folder
    committed: Collection[str]  # the owners whose files git may take
    warnings: list[Problem]
    declared: set[str]


def generate(session: Session, targets: Sequence[Target], request: GenerateRequest, *, is_all: bool) -> list[Generated]:
    manifest = session.manifest
    targets = request.chosen.narrow(manifest, targets)
    refuse_shared_stacks(session, targets, request.chosen)
    root = output_root(manifest, request.out)

    def outputs(target: Target) -> _Outputs:
        # A target that is read from its lock needs no AWS, so a worker can do all of it.
        if session.is_frozen(target):
            return session.compute(_outputs, request, session, target)
        return _outputs(request, session, target)

    with writing(root) as writer, worker_processes(session, targets):
        generated = for_each_target(session, targets, lambda target: _stage(session, writer, outputs(target)))
        check_overrides(request.overrides, {name for each in generated for name in each.declared})
        if is_all:
            drop_removed_targets(writer, manifest, root)
    return generated


def one_file(session: Session, targets: Sequence[Target], request: GenerateRequest) -> tuple[bytes, list[Problem]]:
    """For --stdout: one stack's parameters, to go with the template as the user wrote it."""
    targets = request.chosen.narrow(session.manifest, targets)
    refuse_shared_stacks(session, targets, request.chosen)
    if len(targets) != 1:
        raise error(f"--stdout takes one target, not {len(targets)}", fix="choose one with --env and --region")
    resolver = session.resolver(targets[0], request.chosen)
    if not session.manifest.stacks:
        parameters, private, warnings = _every_key(resolver, request.overrides)
        check_overrides(request.overrides, parameters)
        fix = "leave out --stdout; if it is no secret, give the key `sensitive: false`"
        raise_any(
            Problem(at=at, message=f"{key} may be a credential, so it is not printed", fix=fix)
            for key, at in private.items()
        )
        return parameters_without_a_stack(parameters, request.format or DEFAULT_FORMAT)[1], warnings
    keys = request.stacks or resolver.scope.stack_entries
    if len(keys) != 1:
        raise error(f"--stdout takes one stack, and {targets[0].env} has {len(keys)}", fix="choose one with --stack")
    if (entry := session.manifest.stacks[entry_of(keys[0])]).spec.cdk:
        fix = "leave out --stdout, and deploy the generated assembly with `cdk deploy --app`"
        raise error(f"stack {entry.name} is a CDK app, which reads no parameter file", at=entry.at, fix=fix)
    stacks, warnings = _stacks_to_deploy(session, resolver, keys, request)
    stack, built = resolver.scope.stack(keys[0]), stacks[keys[0]]
    check_overrides(request.overrides, built.declared)
    fix = "leave out --stdout, and deploy the generated template"
    if built.needs_copy:
        raise error(
            f"the parameters of stack {stack.key} fit only the pinned copy of its template", at=stack.at, fix=fix
        )
    if built.copy_differs:
        lacks = (
            "references that only its generated copy pins"
            if built.pins
            else "no stamp, which the generated copy adds so that running code gets new values"
            if built.stamped
            else "to be changed for these parameters, as its generated copy is"
        )
        raise error(f"the template of stack {stack.key} has {lacks}", at=stack.at, fix=fix)
    return printed_parameters(stack, built, request.format_of(stack), target=targets[0]), warnings


def build_stacks(
    session: Session, resolver: Resolver, keys: Sequence[str], request: GenerateRequest
) -> tuple[dict[str, BuiltStack], list[Problem]]:
    jobs = {key: partial(build, session, key, overrides=request.overrides, out=request.out) for key in keys}
    outcomes = session.run_in_rounds(resolver, jobs)
    raise_any(
        problem
        for outcome in outcomes.values()
        for problem in (*outcome.usage.problems, *(outcome.result.problems if outcome.result else ()))
    )
    stacks = results(outcomes)
    return stacks, [*warnings_of(outcomes.values()), *(each for built in stacks.values() for each in built.warnings)]


def _stacks_to_deploy(
    session: Session, resolver: Resolver, keys: Sequence[str], request: GenerateRequest
) -> tuple[dict[str, BuiltStack], list[Problem]]:
    """As `build_stacks`, with the checks that only a deploy needs."""
    scope = resolver.scope
    raise_any(problem for key in keys for problem in misplaced(scope.stack(key), scope, session.settings.profile))
    stacks, warnings = build_stacks(session, resolver, keys, request)
    if not resolver.is_frozen:
        check_relied_defaults(session, scope, stacks)
    return stacks, warnings


def _outputs(request: GenerateRequest, session: Session, target: Target) -> _Outputs:
    manifest, resolver = session.manifest, session.resolver(target, request.chosen)
    root = output_root(manifest, request.out)
    folder, is_output = target_folder(root, target), output_test(manifest, root)
    files: dict[str, Mapping[str, Content]] = {}
    written: dict[str, Written] = {}
    copies: dict[Path, Copies] = {}
    for_git_sync = []
    if manifest.stacks:
        keys = [each.key for each in request.chosen.among(resolver.scope) if each.kind == "stack"]
        stacks, warnings = _stacks_to_deploy(session, resolver, keys, request)
        if not keys:
            warnings.append(Problem(at=Position(manifest.path), message=f"no stack is deployed in {target.env}"))
        for entry, its_keys in groupby(keys, entry_of):
            own = [(resolver.scope.stack(key), stacks[key]) for key in its_keys]
            owner = str(Consumer("stack", entry))
            if manifest.stacks[entry].spec.cdk:
                copy, more = assembly_copy(own, folder=folder / entry / ASSEMBLY, is_output=is_output)
                files[owner] = {f"{entry}/{ASSEMBLY}": copy}
                written[owner] = _written(folder / entry / ASSEMBLY, [built for _, built in own])
                warnings += more
                continue
            ((stack, built),) = own
            format = request.format_of(stack, folder / entry)
            contents = _template_files(stack, built, format, target, folder / entry)
            contents |= {name: code_copy(source, is_output) for name, source in built.code_folders.items()}
            files[owner] = {f"{entry}/{path}": data for path, data in contents.items()}
            written[owner] = _written(folder / entry, [built])
            copies[folder / entry] = {ids: (each.file, built.files[each.file]) for ids, each in built.templates.items()}
            for_git_sync += [owner] if format == "gitsync" else []
        declared = {parameter for built in stacks.values() for parameter in built.declared}
    else:
        parameters, private, warnings = _every_key(resolver, request.overrides)
        name, data = parameters_without_a_stack(parameters, request.format or DEFAULT_FORMAT)
        files[EVERY_KEY] = {name: Private(data) if private else data}
        written[EVERY_KEY] = Written(folder=folder, changed=False, parameters=len(parameters))
        declared = set(parameters)
    return _Outputs(
        folder=folder,
        files=files,
        written=written,
        owners=output_owners(resolver.scope),
        copies=copies,
        committed=list(files) if request.out else for_git_sync,
        warnings=warnings,
        declared=declared,
    )


def _stage(session: Session, writer: Writer, outputs: _Outputs) -> Generated:
    with session.timed("writing files"):
        changed = stage_outputs(
            writer, session.manifest, outputs.folder, outputs.files, owners=outputs.owners, committed=outputs.committed
        )
        for folder, copies in outputs.copies.items():
            stage_sam_build(writer, folder, copies)
    listed = [replace(each, changed=owner in changed) for owner, each in outputs.written.items()]
    return Generated(written=listed, warnings=outputs.warnings, declared=outputs.declared)


def _template_files(stack: Stack, built: BuiltStack, format: str, target: Target, folder: Path) -> dict[str, Content]:
    sources = {os.path.realpath(each.source): "template" for each in built.templates.values()}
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
    return {**written_parameters(stack, built, format, target=target, folder=folder), **built.files}


def _written(folder: Path, stacks: Sequence[BuiltStack]) -> Written:
    skipped = [each for built in stacks for each in built.skipped]
    return Written(
        folder=folder,
        changed=False,
        parameters=sum(len(built.parameters) for built in stacks),
        pinned=sum(len(built.pins) for built in stacks),
        skipped=[
            Problem(at=each.at, message=f"{each.reference}: {each.reason}")
            for each in skipped
            if each.cause not in (SkipReason.UNUSED, SkipReason.CDK_OWN)
        ],
        notes=[each for built in stacks for each in built.notes],
        stamped=[each for built in stacks for each in built.stamped],
        unused=sum(each.cause is SkipReason.UNUSED for each in skipped),
    )


def _every_key(
    resolver: Resolver, overrides: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, Position], list[Problem]]:
    """Each key's text, the keys whose text may be a credential, and the warnings."""

    def is_private(value: Value) -> bool:
        if value.key not in overrides:
            return value.text is not None and value.may_be_credential
        return value.secret or why_credential(value.key, text=overrides[value.key]) is not None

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
        for value in found:
            if value.items is not None and value.key not in overrides:
                join_items(value.items, value.key, "its list", value.at, is_list=False)
        texts = {value.key: str(value.reference) if value.text is None else value.text for value in found}
        private = {value.key: value.at for value in found if is_private(value)}
        return {key: overrides.get(key, text) for key, text in texts.items()}, private

    outcomes = run_in_rounds(resolver, {EVERY_KEY: job})
    return *results(outcomes)[EVERY_KEY], warnings_of(outcomes.values())
