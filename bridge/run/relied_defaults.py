"""Stop where the pins rest on a parameter's Default, and the deployed stack runs with another value."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bridge.aws.client import in_parallel
from bridge.aws.errors import AwsError
from bridge.lock import Lock
from bridge.manifest.scope import Scope, entry_of
from bridge.manifest.stack import Stack
from bridge.model.dynamic_references import find_references
from bridge.model.problems import Problem, raise_any
from bridge.run.session import Session

if TYPE_CHECKING:
    from bridge.cloudformation.built_stack import BuiltStack
    from bridge.cloudformation.parsing.template import Parameter

# The logical ids of the typed parameters that the CDK makes itself. Nobody gives those another name.
_GENERATED = re.compile(r"^SsmParameterValue|Parameter([0-9A-F]{8})?$")


def check_relied_defaults(
    session: Session, scope: Scope, stacks: Mapping[str, "BuiltStack"], lock: Lock | None = None
) -> None:
    """Only a stack that relies on a Default is read. `lock` says which account is meant."""
    relied = {key: found for key, built in stacks.items() if (found := _relied_on(session, scope.stack(key), built))}
    if not relied:
        return
    if (source := session.accounts.source(scope.target, lock)).claims:
        source.account()

    def problems(key: str) -> list[Problem]:
        return list(_problems(session, scope, scope.stack(key), stacks[key], relied[key]))

    raise_any(problem for found in in_parallel(problems, list(relied), workers=4) for problem in found)


def _relied_on(session: Session, stack: Stack, built: "BuiltStack") -> list["Parameter"]:
    if not (names := [name for name, bound in built.bound.items() if bound.is_relied_on]):
        return []  # a worker may have built the stack, so reading its template here would parse it again
    declared = session.templates.read(stack.template, stack.at).parameters
    return [
        declared[name]
        for name in names
        if not (stack.cdk and declared[name].ssm_value_type and _GENERATED.search(name))
    ]


def _problems(
    session: Session, scope: Scope, stack: Stack, built: "BuiltStack", relied: list["Parameter"]
) -> Iterator[Problem]:
    from bridge.cloudformation.deployed.stack import may_hold_another
    from bridge.run.deployed_stacks import deployed_stack
    from bridge.sources.stacks import describe_stack

    connection = session.accounts.connection(scope.target)
    try:
        described = describe_stack(session.aws, connection, stack.name)
        if described is None or not described.is_deployed:
            return
        deployed = deployed_stack(session.aws, connection, described, {})
        changed = [declared for declared in relied if may_hold_another(deployed, declared, built.bound[declared.name])]
    except AwsError as cause:
        if not cause.is_denied:
            raise
        denial, names = cause.problems[0], ", ".join(parameter.name for parameter in relied)
        message = f"a pin depends on the Default of {names}, and the stack cannot be checked: {denial.message}"
        fix = f"{denial.fix}; or bind {names} under the `parameters` of stack {entry_of(stack.key)}"
        yield replace(denial, at=relied[0].at, message=message, fix=fix)
        return
    for parameter in changed:
        name = parameter.name
        holds = "hides its value" if parameter.no_echo else "has another value"
        is_reference = find_references(parameter.default or "")
        meant = "the name" if parameter.ssm_value_type else "the reference" if is_reference else "the value"
        yield Problem(
            at=parameter.at,
            message=f"a pin depends on the Default of {name}, and the deployed stack {stack.name} {holds}",
            fix=f"write `{name}: {{value: ...}}` under the `parameters` of stack {entry_of(stack.key)}, "
            f"with {meant} that is meant; "
            "if your pipeline passes it, list it under `supplied`, and what depends on it is not pinned",
        )
