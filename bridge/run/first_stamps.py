"""Stop a deployed ECS task from gaining a stamp or a pin, or losing its stamp, when nobody asked for that.

Each makes a revision with the template's image, which would undo one that was deployed outside CloudFormation.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bridge.aws.client import in_parallel
from bridge.aws.errors import AwsError
from bridge.lock import Lock
from bridge.manifest.scope import Scope, entry_of
from bridge.model.address import Address
from bridge.model.problems import BridgeError, Problem
from bridge.model.source_matching import may_be_same_source
from bridge.resolve.resolver import Resolver
from bridge.run.session import Session

if TYPE_CHECKING:
    from bridge.cloudformation.built_stack import BuiltStack, UnaskedTask
    from bridge.cloudformation.deployed.stack import DeployedStack
    from bridge.cloudformation.evaluation.evaluator import Evaluator

Tasks = Mapping[str, list["UnaskedTask"]]  # by the stack's key


def unasked_tasks(stacks: Mapping[str, "BuiltStack"], *, unless_in: Lock | None = None) -> Tasks:
    known = unless_in.tasks if unless_in else ()
    found = {
        key: [task for task in built.unasked_tasks if task.in_lock(built.name) not in known]
        for key, built in stacks.items()
    }
    return {key: tasks for key, tasks in found.items() if tasks}


def first_stamps_in_run(
    session: Session, resolver: Resolver, stacks: Mapping[str, "BuiltStack"], *, is_checked: bool
) -> list[Problem]:
    """The original may have been deployed since `lock` looked, so only a run that skips its checks trusts the lock."""
    lock = resolver.lock if resolver.stops_at_gaps else None
    tasks = unasked_tasks(stacks, unless_in=None if is_checked else lock)
    if not session.settings.frozen:
        return list(first_stamps(session, resolver.scope, tasks, lock).values())
    return [
        Problem(
            at=own[0].at,
            message=f"{_intent(own)}, and the lock does not say whether that changes a deployed task",
            fix=f"run `{resolver.fixes.lock_command}` and commit the lock; or {_choice(key, own)}",
        )
        for key, own in tasks.items()
    ]


def first_stamps(session: Session, scope: Scope, tasks: Tasks, lock: Lock | None) -> dict[str, Problem]:
    """The problem of each stack where one of these tasks would change. `lock` says the account."""
    if not tasks:
        return {}
    from bridge.run.deployed_stacks import deployed_stack
    from bridge.sources.stacks import describe_stack

    if (source := session.accounts.source(scope.target, lock)).claims:
        source.account()
    connection = session.accounts.connection(scope.target)

    def problem(key: str) -> Problem | None:
        own = tasks[key]
        unchecked = f"{_intent(own)}, and the stack cannot be checked"
        try:
            described = describe_stack(session.aws, connection, scope.stack(key).name)
            if described is None or not described.is_deployed:
                return None
            return first_stamp(key, deployed_stack(session.aws, connection, described, {}), own)
        except AwsError as cause:
            if not cause.is_denied:
                raise
            denial = cause.problems[0]
            fix = f"{denial.fix}; or {_choice(key, own)}"
            return replace(denial, at=own[0].at, message=f"{unchecked}: {denial.message}", fix=fix)
        except BridgeError:  # a parser's message could quote a value
            message = f"{unchecked}: its deployed template cannot be read"
            return Problem(at=own[0].at, message=message, fix=_choice(key, own))

    found = zip(tasks, in_parallel(problem, list(tasks), workers=4), strict=True)
    return {key: problem for key, problem in found if problem}


def first_stamp(key: str, deployed: "DeployedStack", tasks: list["UnaskedTask"]) -> Problem | None:
    if not (changed := list(_changed(deployed, tasks))):
        return None
    harm = "replaces the running tasks, and undoes an image that was deployed outside CloudFormation"
    if any(task.gets_stamp for task in changed):
        fault = f"with no stamp; a first stamp {harm}"
    elif changed[0].pin:
        fault = f"with a secret that is not pinned; a first pin {harm}"
    else:
        fault = "with a stamp, which a glob does not give to a task that a controller or an export holds"
    message = f"stack {deployed.identity.name} has {_names(changed)} {fault}"
    return Problem(at=changed[0].at, message=message, fix=_choice(key, changed))


def _changed(top: "DeployedStack", tasks: list["UnaskedTask"]) -> Iterator["UnaskedTask"]:
    from bridge.cloudformation.parsing.resources import task_definitions
    from bridge.cloudformation.stamps.task_definitions import has_stamp

    for task in tasks:
        stack: DeployedStack | None = top
        for name in task.path:
            stack = stack and stack.read_child(name)
        if stack:
            evaluator = stack.identity.evaluator(stack.template, stack.parameters, stack.resolved)
            for written in task_definitions(stack.template):
                if written.name != task.name or not evaluator.conditions.allows(written.condition):
                    continue
                if task.pin:  # a stamp shows that the task already takes our revisions
                    is_changed = not has_stamp(written) and _has_no_version(evaluator, task.name, task.pin)
                else:
                    is_changed = has_stamp(written) != task.gets_stamp
                if is_changed:
                    yield task


def _has_no_version(deployed: "Evaluator", task: str, secret: Address) -> bool:
    from bridge.cloudformation.references.uses import active_references, source_of

    uses = (use for use in active_references(deployed) if use.destination.name == task and not use.is_versioned)
    return any(use.reference and may_be_same_source(source_of(use.reference), secret) for use in uses)


def _names(tasks: list["UnaskedTask"]) -> str:
    return ", ".join(dict.fromkeys(task.shown for task in tasks))


def _intent(tasks: list["UnaskedTask"]) -> str:
    """Only a stack with `restart` has tasks that get nothing, and then it has no others here."""
    what = "a stamp" if any(task.gets_stamp for task in tasks) else "a pin" if tasks[0].pin else "no stamp"
    return f"{_names(tasks)} would get {what}"


def _choice(key: str, tasks: list["UnaskedTask"]) -> str:
    if not (tasks[0].gets_stamp or tasks[0].pin):
        names = ", ".join(dict.fromkeys(task.name for task in tasks))
        return (
            f"for a stamp, add `{names}` to the `restart` of stack {entry_of(key)}; "
            "for none, list the other tasks there in place of the glob"
        )
    return (
        f'if the template has the image that runs, give stack {entry_of(key)} `restart: ["*"]`; '
        "if not, give it `restart: []`, which stamps no task, or `stamp: false`, which stamps nothing"
    )
