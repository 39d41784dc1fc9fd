"""`tfvars`: a variables file for each root."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from bridge.estate.consumers import Chosen, output_owners
from bridge.manifest import Target
from bridge.manifest.root import Root
from bridge.model.consumer import Consumer
from bridge.model.problems import Position, Problem, error, raise_any, shown
from bridge.output.record import EVERY_KEY, RECORD, output_root, stage_outputs, target_folder
from bridge.output.writer import DryRunWriter, PrivateBytes, writing
from bridge.resolve import Value, Values, run_in_rounds
from bridge.resolve.rounds import results, warnings_of
from bridge.run.handout import Handout
from bridge.run.session import Session
from bridge.run.targets import for_each_target
from bridge.run.verifying import verified
from bridge.terraform.credentials import holds_credential
from bridge.terraform.tfvars import bind_variables
from bridge.terraform.variables import is_terragrunt_unit, read_variables, render_tfvars


@dataclass(frozen=True, kw_only=True, slots=True)
class VariablesFile:
    path: Path
    variables: int
    changed: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class VariablesReport:
    files: list[VariablesFile]
    stale: list[Path]  # under `check`, what a run would delete
    warnings: list[Problem]


class _Content(NamedTuple):
    data: bytes
    variables: int
    parts: list[tuple[Value, str]]


def write_tfvars(
    session: Session, targets: Sequence[Target], *, roots: Sequence[str], out: Path | None, check: bool = False
) -> VariablesReport:
    manifest, chosen = session.manifest, Chosen(roots=roots)
    if not manifest.roots:
        fix = "list them under `terraform:`, each with its `dir`"
        raise error("the manifest has no Terraform roots", at=Position(manifest.path), fix=fix)
    variables_of, top, comparer = cache(read_variables), output_root(manifest, out), DryRunWriter()
    units: list[Problem] = []

    def job(key: str, values: Values) -> _Content | None:
        root = values.scope.root(key)
        if is_terragrunt_unit(root.folder, named_at=root.at):
            units.append(_unit_problem(root))
            return None
        bound = bind_variables(root, variables_of(root.folder, named_at=root.at), values)
        kind = PrivateBytes if holds_credential(root, bound.texts, values) else bytes
        return _Content(kind(render_tfvars(bound.values)), len(bound.values), bound.parts)

    def write_target(target: Target) -> tuple[list[VariablesFile], list[Problem]]:
        return verified(session, target, partial(stage, target))

    def stage(target: Target, handout: Handout) -> tuple[list[VariablesFile], list[Problem]]:
        resolver = session.resolver(target, chosen)
        keys = [key for key in resolver.scope.root_keys if not roots or key in roots]
        outcomes = run_in_rounds(resolver, {Consumer("root", key): partial(job, key) for key in keys})
        for outcome in outcomes.values():
            handout.add_parts(resolver, outcome.usage, outcome.result.parts if outcome.result else ())
        bound = {root: variables for root, variables in results(outcomes).items() if variables is not None}
        folder, names = target_folder(top, target), {root: f"{root.key}.tfvars.json" for root in bound}
        # A root that has become a Terragrunt unit loses its old file, which nothing would keep current.
        files = {str(root): {names[root]: bound[root].data} if root in bound else {} for root in outcomes}
        owners = [*output_owners(resolver.scope), EVERY_KEY]
        changed = stage_outputs(writer, manifest, folder, files, owners=owners, committed=files if out else ())
        return [
            VariablesFile(path=folder / names[root], variables=content.variables, changed=str(root) in changed)
            for root, content in bound.items()
        ], warnings_of(outcomes.values())

    with nullcontext(comparer) if check else writing(top) as writer:
        done = for_each_target(
            session, chosen.narrow(manifest, targets), write_target, calls_aws=not session.settings.frozen
        )
        units.sort(key=str)
        if not (written := [file for files, _ in done for file in files]):
            raise_any(units)
    return VariablesReport(
        files=written,
        stale=sorted(path for path in comparer.removed if path.name != RECORD),
        warnings=[*units, *(warning for _, warnings in done for warning in warnings)],
    )


def _unit_problem(root: Root) -> Problem:
    message = f"root {root.key} gets no file: {shown(root.folder)} is a Terragrunt unit, and declares no variables"
    fix = "give the root a `snapshot` and read that in the unit's `inputs`; --root chooses the other roots"
    return Problem(at=root.at, message=message, fix=fix)
