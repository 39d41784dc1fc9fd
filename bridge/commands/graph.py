"""Build each target's graph from the repository alone."""

from collections.abc import Sequence
from dataclasses import replace

from bridge.estate.consumers import Consumer
from bridge.estate.matching import match
from bridge.estate.model import Graph, Inventory, with_placeholders
from bridge.estate.root_queries import RootQueries
from bridge.estate.roots import root_inventory
from bridge.estate.since import changed_between
from bridge.estate.stacks import build_offline, stack_inventory
from bridge.estate.waves import cycles_of, waves_of
from bridge.lock import Lock
from bridge.locking.revisions import lock_at
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any, shown
from bridge.resolve import Values
from bridge.resolve.frozen import FrozenResolver
from bridge.run.building import check_overrides
from bridge.run.session import Session
from bridge.terraform.roots.variables import TerraformCode


def build_graphs(session: Session, targets: Sequence[Target], since: str | None) -> list[Graph]:
    if since is not None and not any(map(session.is_frozen, targets)):
        raise error(
            f"--since compares locks, and {targets[0].env} has no lock in use: it reads AWS at each deploy",
            at=session.manifest.environments[targets[0].env].at,
            fix="leave --since out, or give it `locked: true` and run `parambridge lock`",
        )
    builder, graphs = _Builder(session), []
    problems: list[Problem] = []
    for target in targets:
        try:
            graphs.append(builder.graph(target, since))
        except BridgeError as cause:
            problems += cause.problems
    raise_any(problems)
    check_overrides(session.settings.overrides, builder.parameters)
    return graphs


class _Builder:
    def __init__(self, session: Session) -> None:
        self.parameters: set[str] = set()  # those that the stacks' templates declare
        self._session, self._code = session, TerraformCode(session.manifest)

    def graph(self, target: Target, since: str | None) -> Graph:
        session = self._session
        lock = session.lock(target) if session.is_frozen(target) else None
        scope = Scope(session.manifest, target, lambda: lock.account if lock else HOLE)
        inventories, queries = self._inventories(scope, lock)
        deployments, found = list(inventories), match(scope, inventories)
        changed, warnings = (
            self._changed(scope, deployments, queries, lock, since) if since is not None else (deployments, [])
        )
        kept, cycles = set(changed), cycles_of(deployments, found.edges)
        return Graph(
            target=target,
            deployments=deployments,
            edges=found.edges,
            waves=[] if cycles else waves_of(deployments, found.order, kept),
            cycles=cycles,
            unchanged=[each for each in deployments if each not in kept],
            warnings=found.warnings + warnings,
        )

    def _changed(
        self, scope: Scope, deployments: list[Consumer], queries: dict[str, RootQueries], lock: Lock | None, since: str
    ) -> tuple[list[Consumer], list[Problem]]:
        session, target = self._session, scope.target
        if not session.is_frozen(target):
            message = f"{target.env} is not locked, so --since keeps all of its stacks and roots"
            return deployments, [Problem(at=scope.environment.at, message=message)]
        old = lock_at(session.manifest, target, since)
        if lock is None:
            message = f"--since compares locks, and {shown(session.manifest.lock_path(target))} does not exist"
            raise error(message, fix=f"run `{session.fixes(scope).lock_command}`, or leave --since out")
        if old is None:  # a first deploy needs even those that read no value
            return deployments, []
        return changed_between(session, scope, deployments, queries, old, lock)

    def _inventories(self, scope: Scope, lock: Lock | None) -> tuple[dict[Consumer, Inventory], dict[str, RootQueries]]:
        queries: dict[str, RootQueries] = {}
        found: dict[Consumer, Inventory] = {}
        problems: list[Problem] = []
        stacks, roots = (Consumer("stack", k) for k in scope.stack_keys), (Consumer("root", k) for k in scope.root_keys)
        for each in (*stacks, *roots):
            values = Values(FrozenResolver(scope, self._session.secrecy, lock))
            try:
                if each.kind == "stack":
                    found[each] = self._stack(values, each.key)
                else:
                    found[each], queries[each.key] = root_inventory(values, each.key, self._code)
                    for key, _, at in queries[each.key].stacks:
                        _add_stack(found[each], found.get(Consumer("stack", key)), key, at)
            except BridgeError as cause:
                problems += cause.problems
        raise_any(problems)
        return found, queries

    def _stack(self, values: Values, key: str) -> Inventory:
        stack, overrides = values.scope.stack(key), self._session.settings.overrides
        if HOLE in str(stack.template):
            message = f"the template of stack {key} depends on the account, and graph does not ask AWS"
            raise error(message, at=stack.at, fix=f"give {values.target.env} an `account`")
        top = build_offline(values, key, self._session.templates, overrides)
        self.parameters |= top.template.parameters.keys()
        return stack_inventory(top, overrides)


def _add_stack(root: Inventory, stack: Inventory | None, key: str, at: Position) -> None:
    """A root that deploys one of the manifest's stacks makes and reads all that the stack does."""
    if stack is None:
        root.unread.append(Problem(at=at, message=f"the stack {with_placeholders(key)}"))
        return
    root.makes += stack.makes
    root.reads += (replace(item, at=at) for item in stack.reads)
