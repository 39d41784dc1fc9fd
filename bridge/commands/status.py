"""Run `status`: for each target, what its consumers should have, and what they do."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bridge.manifest import Target
from bridge.manifest.names import matches
from bridge.manifest.scope import Scope
from bridge.model.problems import Position, Problem, raise_any, suggest
from bridge.run.building import check_overrides_ahead
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.run.targets import for_each_target
from bridge.run.workers import worker_processes
from bridge.status.report import TargetStatus, Verdict
from bridge.status.target import StatusRequest, check_target

_NOTHING_TO_COMPARE = Verdict(
    "unknown",
    "the manifest names no stack or root here, so nothing that is deployed was compared",
    "add `stacks: {app: {template: app.yaml}}` or `terraform: {main: {dir: ., cli: terraform}}`; "
    "to check the values alone, use --pins-only",
)


def check_status(session: Session, targets: Sequence[Target], request: StatusRequest) -> list[TargetStatus]:
    targets = request.chosen.narrow(session.manifest, targets)
    if not request.pins_only:
        refuse_shared_stacks(session, targets, request.chosen, calls_aws=True)
    check_overrides_ahead(session, targets, request.chosen, request.overrides)
    with worker_processes(session, targets):
        found = for_each_target(session, targets, partial(check_target, session, request), calls_aws=True)
    keys = {key for target in targets for key in session.manifest.keys[target.env]}
    raise_any(
        Problem(at=Position(session.manifest.path), message=f"no value in use matches {name}", fix=suggest(name, keys))
        for name in request.patterns
        if not any(row.is_named(name) for status in found for row in status.rows)
        and not (request.pins_only and any(matches(key, name) for key in keys))
    )
    scopes = (Scope(session.manifest, target) for target in targets)
    is_named = any(scope.stack_entries or scope.root_keys for scope in scopes)
    if request.pins_only or is_named or any(status.consumers for status in found):
        return found
    return [replace(status, verdict=_NOTHING_TO_COMPARE) for status in found]
