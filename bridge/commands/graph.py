"""`graph`: each target's order of deploys, from the repository alone."""

from collections.abc import Sequence

from bridge.estate.estate import Codebase, Estate, read_estate
from bridge.estate.graph import Graph, graph_of
from bridge.estate.since import unchanged_between
from bridge.locking.revisions import lock_at
from bridge.manifest import Target
from bridge.model.consumer import Consumer
from bridge.model.problems import BridgeError, Problem, error, raise_any, shown
from bridge.run.building import check_overrides
from bridge.run.session import Session


def build_graphs(session: Session, targets: Sequence[Target], since: str | None) -> list[Graph]:
    manifest, settings = session.manifest, session.settings
    codebase = Codebase(
        manifest=manifest,
        templates=session.templates,
        command="graph",
        overrides=settings.overrides,
        is_frozen=settings.frozen,
    )
    if since is not None and not any(map(codebase.uses_lock, targets)):
        raise error(
            f"--since compares locks, and {targets[0].env} has no lock in use: it reads AWS at each deploy",
            at=manifest.environments[targets[0].env].at,
            fix="leave --since out, or give it `locked: true` and run `parambridge lock`",
        )
    graphs: list[Graph] = []
    problems: list[Problem] = []
    parameters: set[str] = set()  # those that the stacks' templates declare
    for target in targets:
        try:
            estate = read_estate(codebase, target, session.lock)
            raise_any(estate.problems())
            parameters.update(*(deployment.parameters for deployment in estate.deployments))
            unchanged, warnings = ([], []) if since is None else _unchanged(session, estate, since)
            graphs.append(graph_of(estate, unchanged, warnings))
        except BridgeError as cause:
            problems += cause.problems
    raise_any(problems)
    check_overrides(settings.overrides, parameters)
    return graphs


def _unchanged(session: Session, estate: Estate, since: str) -> tuple[list[Consumer], list[Problem]]:
    manifest, target = session.manifest, estate.target
    if not estate.codebase.uses_lock(target):
        message = f"{target.env} is not locked, so --since keeps all of its stacks and roots"
        return [], [Problem(at=estate.scope.environment.at, message=message)]
    old, lock_command = lock_at(manifest, target, since), session.fixes(estate.scope).lock_command
    if estate.lock is None:
        message = f"--since compares locks, and {shown(manifest.lock_path(target))} does not exist"
        raise error(message, fix=f"run `{lock_command}`, or leave --since out")
    if old is None:  # a first deploy needs even those that read no value
        return [], []
    return unchanged_between(Estate(estate.codebase, target, old), estate, lock_command)
