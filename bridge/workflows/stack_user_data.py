"""`userdata diff --stack`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from bridge.cloudformation.evaluate import Evaluator
from bridge.cloudformation.user_data import user_data_pairs
from bridge.errors import Problem, raise_any
from bridge.manifest import Target
from bridge.sources.stacks import describe_stack
from bridge.userdata.compare import Pair
from bridge.values import settle
from bridge.workflows.consumers import Chosen, build, results
from bridge.workflows.deployed import deployed_stack, exports_among, holding_reader
from bridge.workflows.session import Session


def stack_pairs(
    session: Session, targets: Sequence[Target], stacks: Sequence[str], overrides: Mapping[str, str]
) -> tuple[list[Pair], list[Problem]]:
    """Each stack's deployed user data, and what `generate-params` would deploy. A stack's deployed name will do."""
    chosen = Chosen(stacks=[_key(session, targets, name) for name in stacks])
    warnings: list[Problem] = []

    def of_target(target: Target) -> list[Pair]:
        resolver = session.reader(target) if session.is_frozen(target) else holding_reader(session, target)
        keys = [consumer.key for consumer in chosen.among(resolver.scope)]
        outcomes = settle(resolver, {key: partial(build, session, key, overrides=overrides) for key in keys})
        built, place = results(outcomes), session.place(target)
        raise_any(problem for each in built.values() for problem in each.problems)
        account = session.source(target, resolver.lock if resolver.is_frozen else None).account()
        pairs: list[Pair] = []
        for key in keys:
            name, entries = resolver.scope.stack(key).name, outcomes[key].notes.entries
            described = describe_stack(session.aws, place, name)
            deployed = (
                deployed_stack(session.aws, place, described, entries) if described and described.is_deployed else None
            )
            if deployed is None:
                warnings.append(Problem(message=f"the stack {name} is not deployed in {target.region}"))
            elif described and not described.is_settled:
                warnings.append(
                    Problem(message=f"the stack {name} is {described.status}, so it may hold other user data")
                )
            evaluator = partial(
                Evaluator, region=target.region, account=account, stack_name=name, exports=exports_among(entries)
            )
            prefix = f"{target.region} {name}" if len(targets) > 1 else name
            pairs += (
                replace(each, name=f"{prefix} {each.name}") for each in user_data_pairs(built[key], deployed, evaluator)
            )
        return pairs

    found = session.each(chosen.narrow(session.manifest, targets), of_target, calls_aws=True)
    return [pair for pairs in found for pair in pairs], sorted(warnings, key=str)


def _key(session: Session, targets: Sequence[Target], name: str) -> str:
    if name in session.manifest.stacks:
        return name
    scopes = [session.reader(target).scope for target in targets]
    return next((key for scope in scopes for key in scope.stack_keys if scope.stack(key).name == name), name)
