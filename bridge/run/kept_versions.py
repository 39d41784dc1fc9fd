"""Stop where a stack was deployed with a stamp or a pin in a Lambda version that must not be replaced.

The copy has neither there, and to take one out replaces the version just as a new one does.
"""

from collections.abc import Iterator, Mapping

from bridge.aws.client import in_parallel
from bridge.aws.errors import AwsError
from bridge.cloudformation.built_stack import BuiltStack, KeptVersion
from bridge.cloudformation.deployed.kept_versions import bindings_that_keep, edits_that_keep
from bridge.cloudformation.deployed.stack import DeployedStack, template_in
from bridge.manifest.scope import Scope
from bridge.model.problems import Problem, raise_any
from bridge.run.deployed_stacks import deployed_stack
from bridge.run.session import Session
from bridge.sources.stacks import describe_stack


def check_kept_versions(session: Session, scope: Scope, stacks: Mapping[str, BuiltStack]) -> None:
    """Only a stack that has such a version is read."""
    keeping = [key for key, built in stacks.items() if built.kept_versions]
    if not keeping:
        return
    # In another account the stack would seem not to be deployed.
    lock = session.lock(scope.target) if session.uses_lock(scope.target) else None
    if (source := session.accounts.source(scope.target, lock)).claims:
        source.account()
    found = in_parallel(lambda key: list(_problems(session, scope, key, stacks[key])), keeping, workers=4)
    raise_any(problem for problems in found for problem in problems)


def _problems(session: Session, scope: Scope, key: str, built: BuiltStack) -> Iterator[Problem]:
    connection, skip = session.accounts.connection(scope.target), session.settings.how_to_skip_check
    try:
        described = describe_stack(session.aws, connection, built.name)
        if described is None or not described.is_deployed:
            return
        top = deployed_stack(session.aws, connection, described, {})
        for kept in built.kept_versions:
            if edits := _edits(kept, top, built):
                where = " (in the app, that is the version's `description`)" if scope.stack(key).cdk else ""
                yield Problem(
                    at=kept.at,
                    message=f"a stamp or a pin in {kept.name} is not as it is deployed, and that replaces the "
                    f"version: {kept.why}",
                    fix=f"{', and '.join(edits)}{where}; or, if nothing reads that version, {skip} for one deploy",
                )
    except AwsError as cause:
        if not cause.is_denied:
            raise
        denial, kept = cause.problems[0], built.kept_versions[0]
        message = f"{kept.name} must stay as it is deployed, and the stack cannot be checked: {denial.message}"
        yield Problem(at=kept.at, message=message, fix=f"{denial.fix}; to generate without that check, {skip}")


def _edits(kept: KeptVersion, top: DeployedStack, built: BuiltStack) -> list[str]:
    stack = top
    for name in kept.path:
        if (child := stack.read_child(name)) is None:
            return []
        stack = child
    copy = template_in(built.files[built.templates[kept.path].file].decode(), "the copy")
    edits = list(dict.fromkeys(edits_that_keep(kept.name, stack.template, copy)))
    if not kept.path:
        edits += bindings_that_keep(kept.name, copy, top.parameters, built.parameters_after(top.parameters))
    return edits
