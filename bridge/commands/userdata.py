"""`userdata decode` and `userdata diff`: find the user data in EC2, in a Terraform plan or in deployed stacks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bridge.aws.client import Aws, Connection
from bridge.estate.consumers import Chosen
from bridge.manifest import Target
from bridge.manifest.scope import entry_of
from bridge.model.problems import Position, Problem
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.run.targets import for_each_target
from bridge.sources.ec2_and_lambda import instance_user_data, launch_template_user_data
from bridge.status.user_data import deployed_user_data
from bridge.terraform.plan import user_data_pairs
from bridge.userdata.compare import Pair
from bridge.userdata.inputs import UserDataInput, input_name, read_input

MAX_PLAN_BYTES = 512 * 2**20


def from_ec2(name: str, *, is_instance: bool, region: str | None, profile: str | None) -> UserDataInput:
    """`name` is an instance's id, or else a launch template's name."""
    fetch = instance_user_data if is_instance else launch_template_user_data
    return UserDataInput(name=name, data=fetch(Aws(), Connection(region, profile), name), is_base64=True)


def plan_pairs(path: Path) -> list[Pair]:
    return user_data_pairs(read_input(path, MAX_PLAN_BYTES), Position(Path(input_name(path))))


def stack_pairs(
    session: Session,
    targets: Sequence[Target],
    stacks: Sequence[str],
    overrides: Mapping[str, str],
    *,
    show_sensitive: bool = False,
) -> tuple[list[Pair], list[Problem]]:
    """Return each stack's user data before and after its next deploy, and the warnings. `stacks` are keys or names."""
    chosen = Chosen(stacks=[_stack_key(session, targets, name) for name in stacks])
    narrowed = chosen.narrow(session.manifest, targets)
    refuse_shared_stacks(session, narrowed, chosen, calls_aws=True)
    read = partial(deployed_user_data, session, chosen=chosen, overrides=overrides, show_sensitive=show_sensitive)
    found = for_each_target(session, narrowed, read, calls_aws=True)
    pairs = [
        replace(pair, name=f"{target.region} {pair.name}") if len(targets) > 1 else pair
        for target, (of_target, _) in zip(narrowed, found, strict=True)
        for pair in of_target
    ]
    return pairs, sorted((warning for _, warnings in found for warning in warnings), key=str)


def _stack_key(session: Session, targets: Sequence[Target], name: str) -> str:
    if entry_of(name) in session.manifest.stacks:
        return name
    scopes = [session.resolver(target).scope for target in targets]
    return next(filter(None, (scope.stack_named(name) for scope in scopes)), name)
