"""`external`: answer one query from Terraform."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bridge.estate.consumers import Chosen
from bridge.manifest import Manifest, Target, find, load
from bridge.model.problems import Problem, error, shown
from bridge.run.handout import Handout
from bridge.run.session import Session
from bridge.run.settings import (
    RunSettings,
    is_frozen_by_environment,
    is_switched_on,
    is_true,
    manifest_flag,
    named_manifest,
)
from bridge.run.verifying import verified
from bridge.terraform.answers import decode_result, target_of, values_result
from bridge.terraform.external import Query, metadata_fields


def answer(query: Query, *, no_verify: bool = False) -> tuple[dict[str, str], list[Problem]]:
    if query.decode is not None:
        return decode_result(query), []
    manifest = load(find(query.manifest))
    target = target_of(manifest, query)
    queried = Chosen(roots=[query.root] if query.root else [], stacks=[query.stack] if query.stack else [])
    queried.narrow(manifest, [target])  # refuses a name that the target lacks
    settings = RunSettings(
        # The full path, because Terraform may run us in another folder than the user's shell is in.
        manifest=str(manifest.path) if named_manifest(query.manifest) else None,
        profile="" if is_switched_on("PARAMBRIDGE_NO_PROFILE") else None,
        overrides=query.overrides if query.stack else {},
        frozen=is_true(query.frozen or "", "the query's `frozen`") or is_frozen_by_environment(),
        no_verify=no_verify or is_switched_on("PARAMBRIDGE_NO_VERIFY"),
        is_query=True,
        account=query.account,
    )
    session = Session(manifest, settings)
    fields, warnings = verified(session, target, partial(_result, session, target, query))
    stored = [_for_state(warning, manifest, query) for warning in warnings]
    return fields | metadata_fields(target.env, target.region, stored), warnings


def _result(session: Session, target: Target, query: Query, handout: Handout) -> tuple[dict[str, str], list[Problem]]:
    if query.stack:
        from bridge.run.external_stack import stack_result

        if query.keys or query.root:
            raise error("a query with `stack` takes neither `keys` nor `root`", fix="ask in two queries")
        return stack_result(session, target, query.stack, query.overrides, handout=handout)
    if query.set:
        raise error("the query's `set` overrides a stack's parameters, so it needs `stack`", fix="name the stack")
    resolver = session.resolver(target, Chosen(roots=[query.root] if query.root and query.keys is None else []))
    return values_result(resolver, query.root, query.patterns, on_read=partial(handout.add_keys, resolver))


def _for_state(warning: Problem, manifest: Manifest, query: Query) -> Problem:
    """State is shared between machines, so a fix in it names the query's manifest from Terraform's folder."""
    if not warning.fix:
        return warning
    path = query.manifest
    if path and Path(path).is_absolute():
        path = manifest.path.name if Path(nearby := shown(manifest.path)).is_absolute() else nearby
    fix = warning.fix.replace(manifest_flag(str(manifest.path)), manifest_flag(path))
    return replace(warning, fix=fix.replace(" --no-profile", ""))
