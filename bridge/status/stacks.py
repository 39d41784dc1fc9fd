"""Check one stack: what it should have, and what it does."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from bridge.aws.errors import AwsError
from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.contents import (
    StackTree,
    is_up_to_date,
    read_next_deploy,
)
from bridge.cloudformation.deployed.stack import DeployedStack
from bridge.cloudformation.parsing.template import Parameter
from bridge.manifest import Target
from bridge.manifest.scope import entry_of
from bridge.model.address import Address
from bridge.output.record import output_root, target_folder
from bridge.parameter_files.formats import SAM_FORMATS, default_format, format_written_in
from bridge.resolve.resolver import Resolver
from bridge.resolve.usage import Usage
from bridge.run.deployed_stacks import deployed_stack, is_written_after, read_tree, stack_identity
from bridge.run.first_stamps import first_stamp
from bridge.run.session import Session
from bridge.sources.stacks import DescribedStack, describe_stack
from bridge.status.compared_stack import ComparedStack
from bridge.status.deployed_only import deployed_only_values, untraced_parameters
from bridge.status.known_keys import KnownKeys
from bridge.status.parameters import compare_parameters, without_confirmed
from bridge.status.pins import compare_pins, compare_stamps, sources_read_by_deploy
from bridge.status.report import ConsumerStatus, ConsumerValue, Verdict, worst


@dataclass(frozen=True, kw_only=True, slots=True)
class StackChecker:
    """A checker fetches one stack, has its templates read, and runs every comparison on it."""

    session: Session
    expected: Resolver  # what built the stack
    keys: KnownKeys
    account: str
    key: str
    usage: Usage

    def local(self, built: BuiltStack | None) -> ConsumerStatus:
        """Say, without the deployed stack, which sources its next deploy reads from AWS."""
        if built is None:
            return ConsumerStatus(usage=self.usage, redeploy=self._redeploy())
        stack = self._compared(built, {})
        values = sources_read_by_deploy(stack)
        return ConsumerStatus(usage=self.usage, values=values, verdict=_unbuilt(built), redeploy=stack.redeploy)

    def deployed(self, built: BuiltStack | None) -> ConsumerStatus:
        aws, connection = self.session.aws, self.session.accounts.connection(self.expected.scope.target)
        name = self.expected.scope.stack(self.key).name
        described = describe_stack(aws, connection, name)
        if described is None or not (described.is_deployed and described.is_settled) or built is None:
            verdict, status = self._not_compared(name, described), self.local(built)
            values = [replace(value, verdict=verdict) for value in status.values]
            return replace(status, values=values, verdict=verdict, may_use_anything=verdict.state == "unknown")
        top = deployed_stack(aws, connection, described, self.usage.entries)
        stack = self._compared(built, read_tree(self.session, top, built))
        values = [
            replace(value, verdict=worst(value.verdict, *self._created_again(value, described.changed)))
            for value in self._compare(stack)
        ]
        unread = list(_unread_templates(stack))
        waits = (
            Verdict("unknown", f"its next deploy waits for {wait.publisher}", f"deploy {wait.publisher} first")
            for wait in self.usage.waits
        )
        return ConsumerStatus(
            usage=self.usage,
            values=values,
            verdict=worst(_unbuilt(built), *(unread or self._first_stamp(top, built)), *waits),
            is_deployed=True,
            may_use_anything=bool(unread),
            untraced=list(untraced_parameters(stack, self.keys, values)),
            redeploy=stack.redeploy,
        )

    def _first_stamp(self, top: DeployedStack, built: BuiltStack) -> list[Verdict]:
        """Its next deploy cannot be generated until the manifest chooses."""
        problem = first_stamp(self.key, top, list(built.unasked_tasks))
        return [Verdict("unknown", problem.message, problem.fix or "")] if problem else []

    def _created_again(self, value: ConsumerValue, deployed_at: datetime | None) -> Iterator[Verdict]:
        """A version that is younger than the deploy is not the one of that number which the stack read."""
        address = value.subject
        if not (isinstance(address, Address) and address.is_parameter and value.observed.version and deployed_at):
            return
        entry = self.usage.entries.get(address)
        if value.verdict.state == "ok" and entry and is_written_after(entry, deployed_at):
            note = "was created again after the deploy, and CloudFormation sees no change in the same number"
            update = f"parambridge update {address.name} {self.expected.fixes.target_flags}"
            # The copy holds the value itself only where the lock says that the parameter was created again.
            write_again = f"{update}  # after writing the parameter once more, for a new number"
            yield Verdict("differs", f"{address.name} {note}", self._redeploy() if entry.recreated else write_again)

    def _compare(self, stack: ComparedStack) -> list[ConsumerValue]:
        # Without the templates no pin can be checked, so a denied read stops the job.
        if any(pin.path or pin.kind != "parameter" for pin in stack.built.pins):
            for contents in stack.deployed.values():
                if isinstance(contents.fault, AwsError) and contents.fault.is_denied:
                    raise contents.fault
        parameters = compare_parameters(stack)
        pins = () if self.usage.waits else compare_pins(stack)  # a value that waits may decide which of them count
        found = without_confirmed([*parameters, *pins, *sources_read_by_deploy(stack)], parameters)
        found += [*deployed_only_values(stack, self.keys, found)]
        found += [*compare_stamps(stack, found)]
        is_internal = self.expected.scope.stack(self.key).is_cdk_internal
        return [value for value in found if isinstance(value.subject, str) or not is_internal(value.subject.name)]

    def _compared(self, built: BuiltStack, deployed: StackTree) -> ComparedStack:
        scope = self.expected.scope
        spec = scope.stack(self.key)
        identity = stack_identity(spec.name, scope.target.region, self.account, self.usage.entries)
        # The copy's nested stacks are matched with the deployed ones only where those can be listed.
        beside = {} if any(contents.fault for contents in deployed.values()) else deployed
        compute = self.session.compute
        local = beside if is_up_to_date(built, beside) else compute(read_next_deploy, built, identity, beside)
        declared = compute(_declared_parameters, self.session, spec.template)
        return ComparedStack(
            key=self.key,
            built=_without_foreign_parameters(built, declared) if spec.cdk else built,
            declared=declared,
            bindings={name: binding.key for name, binding in spec.parameters.items() if binding.key},
            usage=self.usage,
            local=local,
            deployed=deployed,
            redeploy=self._redeploy(),
        )

    def _not_compared(self, name: str, described: DescribedStack | None) -> Verdict:
        scope = self.expected.scope
        events = f"aws cloudformation describe-stack-events --stack-name {name} --region {scope.target.region}"
        if described is None or not described.is_deployed:
            note, fix = f"{name} is {described.status}" if described else f"there is no stack {name}", self._redeploy()
            if described and described.status == "ROLLBACK_COMPLETE":  # CloudFormation refuses to update such a stack
                fix = f"{events}  # then delete it, and deploy it again"
            if not scope.stack(self.key).cdk:
                note += "; is its `name` in the manifest right?"
            return Verdict("not deployed", note, fix)
        if described.is_settled:
            return Verdict("unknown", "its pinned template could not be generated", self._redeploy())
        return Verdict("unknown", f"{name} is {described.status}", events)

    def _redeploy(self) -> str:
        frozen = " --frozen" if self.expected.stops_at_gaps and not self.expected.scope.environment.spec.locked else ""
        # A CDK app's stacks share one copy, which would otherwise lose the others.
        flags = self.expected.fixes.stack_flags(entry_of(self.key))
        default = default_format(self.expected.scope.stack(self.key).files)
        format = self._format() or default
        flags += f" --format {format}" if format != default else ""
        then = "sam build, and deploy it" if format in SAM_FORMATS else "deploy it"
        return f"parambridge generate-params {flags}{frozen}  # then {then}"

    def _format(self) -> str | None:
        """Find the format that the user deploys with. Another would replace the file that their deploy reads."""
        scope = self.expected.scope
        return (
            self._format_written([scope.target])
            # Every target would otherwise search every other's folder.
            or self.session.aws.once(("format", self.key), lambda: self._format_written(scope.manifest.targets()))
        )

    def _format_written(self, targets: list[Target]) -> str | None:
        root = output_root(self.session.manifest, None)
        folders = (target_folder(root, target) / self.key for target in targets)
        return next(filter(None, map(format_written_in, folders)), None)


def _declared_parameters(session: Session, template: Path) -> Mapping[str, Parameter]:
    """A worker that has built the stack has parsed its template, and the main process has not."""
    return session.templates.read(template).parameters


def _without_foreign_parameters(built: BuiltStack, declared: Mapping[str, Parameter]) -> BuiltStack:
    """The CDK makes typed parameters of its own, and its CLI gives a value to those that have no Default."""
    ours = {
        name: bound
        for name, bound in built.bound.items()
        if name in built.parameters or not declared[name].ssm_value_type
    }
    return replace(built, declared=tuple(ours), bound=ours)


def _unbuilt(built: BuiltStack) -> Verdict:
    """A build with problems is `unknown`: its pins may rest on a parameter that is not bound here."""
    if not built.problems:
        return Verdict()
    return Verdict("unknown", built.problems[0].summary_without_value, built.problems[0].fix or "")


def _unread_templates(stack: ComparedStack) -> Iterator[Verdict]:
    for contents in stack.deployed.values():
        if isinstance(contents.fault, AwsError):
            first = contents.fault.problems[0]
            yield Verdict("unknown", first.summary, first.fix or "")
        elif contents.fault:  # a parser's message could quote a value
            note = f"the deployed template of {contents.identity.name} cannot be read"
            yield Verdict("unknown", note, stack.redeploy)
