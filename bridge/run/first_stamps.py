"""Stop a stamp that nobody asked for from replacing a deployed ECS task.

The new revision has the template's image, so it would undo one that was deployed outside CloudFormation.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bridge.aws.client import in_parallel
from bridge.aws.errors import AwsError
from bridge.lock import Lock
from bridge.manifest.scope import Scope, entry_of
from bridge.model.problems import Problem
from bridge.resolve.resolver import Resolver
from bridge.run.session import Session

if TYPE_CHECKING:
    from bridge.cloudformation.built_stack import BuiltStack, UnaskedTask
    from bridge.cloudformation.deployed.stack import DeployedStack

Tasks = Mapping[str, list["UnaskedTask"]]  # by the stack's key


def unasked_tasks(stacks: Mapping[str, "BuiltStack"], *, unless_in: Lock | None = None) -> Tasks:
    known = unless_in.tasks if unless_in else ()
    found = {
        key: [task for task in built.unasked_tasks if task.in_lock(key) not in known] for key, built in stacks.items()
    }
    return {key: tasks for key, tasks in found.items() if tasks}


def first_stamps_in_run(session: Session, resolver: Resolver, stacks: Mapping[str, "BuiltStack"]) -> list[Problem]:
    """A run from a lock trusts it for the tasks that `lock` has checked."""
    lock = resolver.lock if resolver.stops_at_gaps else None
    tasks = unasked_tasks(stacks, unless_in=lock)
    if not session.settings.frozen:
        return list(first_stamps(session, resolver.scope, tasks, lock).values())
    return [
        Problem(
            at=own[0].at,
            message=f"{_names(own)} would get a stamp, and the lock does not say whether that is the first",
            fix=f"run `{resolver.fixes.lock_command}` and commit the lock",
        )
        for own in tasks.values()
    ]


def first_stamps(session: Session, scope: Scope, tasks: Tasks, lock: Lock | None) -> dict[str, Problem]:
    """The problem of each stack that has one of these tasks deployed with no stamp. `lock` says the account."""
    if not tasks:
        return {}
    from bridge.run.deployed_stacks import deployed_stack
    from bridge.sources.stacks import describe_stack

    if (source := session.accounts.source(scope.target, lock)).claims:
        source.account()
    connection = session.accounts.connection(scope.target)

    def problem(key: str) -> Problem | None:
        try:
            described = describe_stack(session.aws, connection, scope.stack(key).name)
            if described is None or not described.is_deployed:
                return None
            return first_stamp(key, deployed_stack(session.aws, connection, described, {}), tasks[key])
        except AwsError as cause:
            if not cause.is_denied:
                raise
            denial = cause.problems[0]
            message = f"{_names(tasks[key])} would get a stamp, and the stack cannot be checked: {denial.message}"
            return replace(denial, at=tasks[key][0].at, message=message, fix=f"{denial.fix}; or {_choice(key)}")

    found = zip(tasks, in_parallel(problem, list(tasks), workers=4), strict=True)
    return {key: problem for key, problem in found if problem}


def first_stamp(key: str, deployed: "DeployedStack", tasks: list["UnaskedTask"]) -> Problem | None:
    if not (unstamped := list(_unstamped(deployed, tasks))):
        return None
    message = (
        f"stack {deployed.identity.name} has {_names(unstamped)} with no stamp; a first stamp replaces the running "
        "tasks, and undoes an image that was deployed outside CloudFormation"
    )
    return Problem(at=unstamped[0].at, message=message, fix=_choice(key))


def _unstamped(top: "DeployedStack", tasks: list["UnaskedTask"]) -> Iterator["UnaskedTask"]:
    from bridge.cloudformation.parsing.resources import task_definitions
    from bridge.cloudformation.stamps.task_definitions import has_stamp

    for task in tasks:
        stack: DeployedStack | None = top
        for name in task.path:
            stack = stack and stack.read_child(name)
        if stack:
            conditions = stack.identity.evaluator(stack.template, stack.parameters, stack.resolved).conditions
            same = (written for written in task_definitions(stack.template) if written.name == task.name)
            if any(conditions.allows(written.condition) and not has_stamp(written) for written in same):
                yield task


def _names(tasks: list["UnaskedTask"]) -> str:
    return ", ".join("/".join((*task.path, task.name)) for task in tasks)


def _choice(key: str) -> str:
    return (
        f'if the template has the image that runs, give stack {entry_of(key)} `restart: ["*"]`; '
        "if not, give it `restart: []`, which stamps no task, or `stamp: false`, which stamps nothing"
    )
