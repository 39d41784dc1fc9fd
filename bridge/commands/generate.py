"""`generate-params`: each stack's parameter file and pinned template."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.generated_files import (
    FolderSummary,
    GeneratedFiles,
    KeysAsParameters,
    keys_as_parameters,
    only_stack,
    stack_files,
)
from bridge.cloudformation.rendering.parameter_file import misplaced, printed_parameters
from bridge.estate.consumers import Chosen, output_owners
from bridge.manifest import Target
from bridge.model.problems import Position, Problem, error, raise_any
from bridge.output.record import drop_removed_targets, output_root, output_test, stage_outputs, target_folder
from bridge.output.sam_build import stage_sam_build
from bridge.output.writer import Writer, writing
from bridge.resolve.resolver import Resolver
from bridge.run.building import build_for_deploy, check_overrides
from bridge.run.handout import Handout
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.run.targets import for_each_target
from bridge.run.verifying import Unverified, prepare, verified, verify
from bridge.run.workers import CallInWorker, worker_processes


@dataclass(frozen=True, kw_only=True, slots=True)
class GenerateRequest:
    stacks: Sequence[str] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    format: str | None = None  # None follows each stack's own parameter file
    out: Path | None = None

    @property
    def chosen(self) -> Chosen:
        return Chosen(stacks=self.stacks)


class GeneratedTarget(NamedTuple):
    """What `generate-params` reports of one target."""

    folders: list[FolderSummary]
    warnings: list[Problem]
    declared: set[str]  # the parameters that --set may name


class _TargetFiles(NamedTuple):
    folder: Path
    generated: list[GeneratedFiles]
    owners: list[str]  # all that exist, also those that this run leaves alone
    warnings: list[Problem]


def generate(
    session: Session, targets: Sequence[Target], request: GenerateRequest, *, is_all: bool
) -> list[GeneratedTarget]:
    targets = request.chosen.narrow(session.manifest, targets)
    refuse_shared_stacks(session, targets, request.chosen)
    root = output_root(session.manifest, request.out)

    def files(target: Target) -> _TargetFiles:
        may_need_no_aws = session.workers and session.uses_lock(target)
        unverified = session.compute(_from_lock_alone, session, request, target) if may_need_no_aws else None
        return verify(session, unverified or prepare(session, target, partial(_target_files, session, request, target)))

    def staged(target: Target) -> GeneratedTarget:
        return _stage(session, request, writer, files(target))

    with writing(root) as writer, worker_processes(session, targets):
        generated = for_each_target(session, targets, staged, calls_aws=not session.settings.frozen)
        check_overrides(request.overrides, {name for target in generated for name in target.declared})
        if is_all:
            drop_removed_targets(writer, session.manifest, root)
    return generated


def one_file(session: Session, targets: Sequence[Target], request: GenerateRequest) -> tuple[bytes, list[Problem]]:
    """Return what --stdout prints, and the warnings."""
    targets = request.chosen.narrow(session.manifest, targets)
    refuse_shared_stacks(session, targets, request.chosen)
    if len(targets) != 1:
        raise error(f"--stdout takes one target, not {len(targets)}", fix="choose one with --env and --region")
    return verified(session, targets[0], partial(_printed, session, request, targets[0]))


def _printed(
    session: Session, request: GenerateRequest, target: Target, handout: Handout
) -> tuple[bytes, list[Problem]]:
    resolver = session.resolver(target, request.chosen)
    if not session.manifest.stacks:
        parameters = _every_key(request, resolver, handout)
        check_overrides(request.overrides, parameters.texts)
        return parameters.printed(request.format), parameters.warnings
    key = only_stack(resolver.scope, request.stacks)
    built, warnings = _build(session, request, resolver, [key], handout)
    check_overrides(request.overrides, built[key].declared)
    return printed_parameters(resolver.scope.stack(key), built[key], request.format, target), warnings


def _build(
    session: Session, request: GenerateRequest, resolver: Resolver, keys: Sequence[str], handout: Handout
) -> tuple[dict[str, BuiltStack], list[Problem]]:
    scope = resolver.scope
    raise_any(problem for key in keys for problem in misplaced(scope.stack(key), scope, session.settings.profile))
    return build_for_deploy(session, resolver, keys, overrides=request.overrides, handout=handout, out=request.out)


def _every_key(request: GenerateRequest, resolver: Resolver, handout: Handout) -> KeysAsParameters:
    return keys_as_parameters(resolver, request.overrides, on_read=partial(handout.add_keys, resolver))


def _from_lock_alone(session: Session, request: GenerateRequest, target: Target) -> Unverified[_TargetFiles] | None:
    """Do all of a target but its check, as a worker can. None if a value or a deployed stack has to be read."""
    lock = session.lock(target)
    if lock and not session.settings.frozen and lock.may_follow:
        return None
    resolver = session.frozen_resolver(target, lock, request.chosen)
    with suppress(CallInWorker):
        return prepare(session, target, partial(_files_of, session, request, resolver))
    return None


def _target_files(session: Session, request: GenerateRequest, target: Target, handout: Handout) -> _TargetFiles:
    return _files_of(session, request, session.resolver(target, request.chosen), handout)


def _files_of(session: Session, request: GenerateRequest, resolver: Resolver, handout: Handout) -> _TargetFiles:
    manifest, scope, target = session.manifest, resolver.scope, resolver.scope.target
    root = output_root(manifest, request.out)
    folder, warnings = target_folder(root, target), list[Problem]()
    if manifest.stacks:
        keys = [consumer.key for consumer in request.chosen.among(scope) if consumer.kind == "stack"]
        built, warnings = _build(session, request, resolver, keys, handout)
        if not keys:
            warnings.append(Problem(at=Position(manifest.path), message=f"no stack is deployed in {target.env}"))
        generated = stack_files(scope, built, folder, format=request.format, is_output=output_test(manifest, root))
    else:
        generated = [_every_key(request, resolver, handout).files(folder, request.format)]
    return _TargetFiles(folder, generated, output_owners(scope), warnings)


def _stage(session: Session, request: GenerateRequest, writer: Writer, target: _TargetFiles) -> GeneratedTarget:
    contents = {files.owner: files.contents for files in target.generated}
    for_git = [files.owner for files in target.generated if request.out or files.is_for_git_sync]
    with session.timed("writing files"):
        changed = stage_outputs(
            writer, session.manifest, target.folder, contents, owners=target.owners, committed=for_git
        )
        for files in target.generated:
            stage_sam_build(writer, files.summary.folder, files.template_copies)
    return GeneratedTarget(
        folders=[replace(files.summary, changed=files.owner in changed) for files in target.generated],
        warnings=[*target.warnings, *(warning for files in target.generated for warning in files.warnings)],
        declared={name for files in target.generated for name in files.declared},
    )
