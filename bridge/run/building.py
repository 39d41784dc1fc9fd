"""Build a session's stacks and read its roots' values, for every command that resolves them."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.estate.consumers import Chosen
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.consumer import Consumer
from bridge.model.problems import Problem, raise_any, suggest
from bridge.resolve import Unresolved, Value, Values
from bridge.resolve.matching import all_values, distinct_values, selected_values
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import problems_of, results, warnings_of
from bridge.resolve.values import resolve_each
from bridge.run.handout import Handout
from bridge.run.session import Session
from bridge.run.targets import for_each_target
from bridge.terraform.credentials import check_variables

if TYPE_CHECKING:
    from bridge.cloudformation.build import BuiltStack
    from bridge.manifest.model import Binding


def build(
    session: Session, key: str, values: Values, *, overrides: Mapping[str, str], out: Path | None = None
) -> "BuiltStack":
    from bridge.cloudformation.build import build_stack
    from bridge.cloudformation.cdk.app import with_cdk_problems
    from bridge.output.record import output_root, target_folder

    folder = target_folder(output_root(session.manifest, out), values.target) / key
    with session.timed("reading and pinning templates"):
        stack = values.scope.stack(key)
        built = build_stack(stack, values, session.templates, out_dir=folder, overrides=overrides)
        return with_cdk_problems(built, stack, values.scope, session.templates) if stack.cdk else built


def build_for_deploy(
    session: Session,
    resolver: Resolver,
    keys: Sequence[str],
    *,
    overrides: Mapping[str, str],
    handout: Handout,
    out: Path | None = None,
) -> tuple[dict[str, "BuiltStack"], list[Problem]]:
    """Return the built stacks and their warnings, or raise every problem that would stop a deploy."""
    from bridge.run.first_stamps import first_stamps_in_run
    from bridge.run.kept_versions import check_kept_versions
    from bridge.run.recreated_pins import with_recreated
    from bridge.run.relied_defaults import check_relied_defaults

    jobs = {key: partial(build, session, key, overrides=overrides, out=out) for key in keys}
    outcomes = session.run_in_rounds(resolver, jobs)
    if handout.is_checked:
        outcomes = with_recreated(session, resolver, jobs, outcomes)
    for outcome in outcomes.values():
        handout.add_stack(resolver, outcome.usage, outcome.result)
    own = [problem for outcome in outcomes.values() if outcome.result for problem in outcome.result.problems]
    raise_any([*problems_of(outcomes.values()), *own])
    stacks = results(outcomes)
    if handout.is_checked:
        check_kept_versions(session, resolver.scope, stacks)
    raise_any(first_stamps_in_run(session, resolver, stacks, is_checked=handout.is_checked))
    if not resolver.stops_at_gaps:
        check_relied_defaults(session, resolver.scope, stacks)
    elif resolver.lock and not session.settings.frozen:
        # `lock` makes this check, but could not see what a value that was still waiting would pin.
        lock = resolver.lock
        waited = {address for address in lock.publishers if lock.entries[address].is_absent}
        unseen = {key: built for key, built in stacks.items() if not waited.isdisjoint(outcomes[key].usage.entries)}
        check_relied_defaults(session, resolver.scope, unseen, lock)
    warnings = [warning for built in stacks.values() for warning in built.warnings]
    return stacks, [*warnings_of(outcomes.values()), *warnings]


def read_consumer(
    session: Session, consumer: Consumer | None, values: Values, *, overrides: Mapping[str, str]
) -> "BuiltStack | list[Value]":
    """A stack's build or a root's values. None stands for every key of the manifest, used or not."""
    if consumer is None:
        return all_values(values, with_outputs=True)
    if consumer.kind == "stack":
        return build(session, consumer.key, values, overrides=overrides)
    return root_values(consumer.key, values)


def check_overrides(overrides: Mapping[str, str], declared: Collection[str], *, queried: str | None = None) -> None:
    """Refuse names that no template declares. `queried` is the stack, where they come from Terraform's `set`."""
    message = f"the template of stack {queried} has no parameter {{}}"
    message = message if queried else "--set {}: no template here has that parameter"
    raise_any(
        Problem(message=message.format(name), fix=suggest(name, declared)) for name in overrides if name not in declared
    )


def check_overrides_ahead(
    session: Session, targets: Sequence[Target], chosen: Chosen, overrides: Mapping[str, str]
) -> None:
    """Refuse such names before the first value is fetched."""

    def declared(target: Target) -> set[str]:
        scope = Scope(session.manifest, target, session.accounts.source(target).account)
        stacks = (scope.stack(consumer.key) for consumer in chosen.among(scope) if consumer.kind == "stack")
        return {name for stack in stacks for name in session.templates.read(stack.template, stack.at).parameters}

    if overrides:
        check_overrides(overrides, {name for names in for_each_target(session, targets, declared) for name in names})


def root_values(key: str, values: Values) -> list[Value]:
    """What a root reads: its `keys`, and the keys that its `variables` bind for `tfvars`."""
    values.reader = Consumer("root", key)
    root = values.scope.root(key)

    def read(binding: "Binding | None") -> list[Value]:
        if binding is None:
            return selected_values(values, root.keys, root.at)
        return [] if binding.key is None else [values.get(binding.key, at=binding.at)]

    try:
        groups = resolve_each(read, [None, *root.variables.values()])
    except Unresolved:
        # A lock may still be written, as when a key waits, and must hide the keys that were read.
        if not (usage := values.usage).pending:
            keys = [key for key, found in usage.keys.items() if not (found.is_path or usage.entries[found].is_absent)]
            check_variables(root, resolve_each(values.get, keys), values)
        raise
    found = distinct_values(groups)
    check_variables(root, found, values)
    return found
