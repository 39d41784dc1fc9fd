"""The snapshots that go with a lock."""

from dataclasses import dataclass
from pathlib import Path

from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.problems import BridgeError, Problem
from bridge.output.snapshot import ERROR, render_snapshot, snapshot_holds
from bridge.resolve.fixes import Fixes
from bridge.resolve.resolver import FrozenResolver
from bridge.resolve.usage import Wait
from bridge.run.session import Session
from bridge.terraform.answers import values_result
from bridge.terraform.external import metadata_fields


@dataclass(frozen=True, kw_only=True, slots=True)
class Snapshot:
    """The file that holds one root's values, for a machine without parambridge."""

    root: str
    path: Path
    content: bytes
    differs: bool  # from the file
    warning: Problem | None = None  # the lock cannot give the root's values


def snapshots(session: Session, target: Target, lock: Lock) -> list[Snapshot]:
    scope = Scope(session.manifest, target, lock.account)
    keys = (key for key in scope.root_keys if session.manifest.roots[key].spec.snapshot)
    return [snapshot_of(session, scope, lock, key) for key in keys]


def snapshot_of(session: Session, scope: Scope, lock: Lock, key: str) -> Snapshot:
    path, at = scope.root(key).snapshot, session.manifest.roots[key].at_field("snapshot")
    assert path is not None
    # The file is committed, so no fix in it may name this run's flags.
    resolver = FrozenResolver(scope, session.secrecy, lock, Fixes(scope, roots=[key]))
    warning, waits = None, list[Wait]()
    try:
        result, warnings = values_result(resolver, key, on_read=lambda usage: waits.extend(usage.waits))
    except BridgeError as cause:
        # A plan must fail, as it would with `external`, and not go on with values that the lock has left behind.
        first, fault, fix = cause.problems[0], f"the lock cannot give every value of root {key}", "run"
        if waits:
            fault = f"root {key} waits for {', '.join(sorted({wait.name for wait in waits}))}"
            fix = f"deploy {' and '.join(sorted({str(wait.publisher) for wait in waits}))}, then run"
        result, warnings = {ERROR: f"{fault}; {fix} `{resolver.fixes.lock_command}`"}, []
        warning = Problem(
            at=at, message=f"root {key} has no usable snapshot in {scope.target}: {first.message}", fix=first.fix
        )
    result |= metadata_fields(scope.target.env, scope.target.region, warnings)
    differs = not snapshot_holds(path, result, at) and (warning is None or bool(waits) or path.exists())
    return Snapshot(root=key, path=path, content=render_snapshot(result), differs=differs, warning=warning)
