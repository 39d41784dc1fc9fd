"""Check one stack: what it should hold, and what it does."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bridge.aws.errors import AwsError
from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.next_deploy import next_deploy
from bridge.cloudformation.deployed.stack import DeployedStack
from bridge.cloudformation.parsing.template import Parameter
from bridge.manifest import Target
from bridge.manifest.scope import entry_of
from bridge.model.address import Address
from bridge.output.record import output_root, target_folder
from bridge.parameter_files.formats import SAM_FORMATS, default_format, format_written_in
from bridge.resolve.resolver import Resolver
from bridge.resolve.values import Usage
from bridge.run.deployed_stacks import deployed_stack, exports_among
from bridge.run.session import Session
from bridge.sources.stacks import DescribedStack, describe_stack
from bridge.status.compared_stack import ComparedStack
from bridge.status.deployed_only import unmatched_holdings, untraced_parameters
from bridge.status.floating import skip_holdings
from bridge.status.key_lookup import KnownKeys
from bridge.status.lock_entries import judge_age
from bridge.status.parameters import parameter_holdings
from bridge.status.pins import pin_holdings, written_version_holdings
from bridge.status.report import ConsumerStatus, Holding, Verdict, worst
from bridge.status.stack_tree import read_tree
from bridge.status.stamps import function_holdings, startup_holdings


@dataclass(frozen=True, kw_only=True, slots=True)
class StackChecker:
    session: Session
    expected: Resolver  # what built the stack
    keys: KnownKeys
    account: str
    key: str
    usage: Usage

    def local(self, built: BuiltStack | None) -> ConsumerStatus:
        """What can be said without the deployed stack: which sources its next deploy reads from AWS."""
        if built is None:
            return ConsumerStatus(usage=self.usage)
        stack = self._compared(built, None)
        holdings = [*skip_holdings(stack), *startup_holdings(stack), *written_version_holdings(stack)]
        return ConsumerStatus(usage=self.usage, holdings=holdings, verdict=_unbuilt(built), redeploy=stack.redeploy)

    def deployed(self, built: BuiltStack | None) -> ConsumerStatus:
        aws, connection = self.session.aws, self.session.accounts.connection(self.expected.scope.target)
        name = self.expected.scope.stack(self.key).name
        described = describe_stack(aws, connection, name)
        if described is None or not (described.is_deployed and described.is_settled) or built is None:
            verdict, status = self._not_compared(name, described), self.local(built)
            holdings = [replace(each, verdict=verdict) for each in status.holdings]
            return replace(status, holdings=holdings, verdict=verdict, may_use_anything=verdict.state == "unknown")
        stack = self._compared(built, deployed_stack(aws, connection, described, self.usage.entries))
        holdings = self._holdings(stack)
        for holding in holdings:
            judge_age(holding, self.usage.entries, described.changed, self.expected.fixes.target_flags)
        unread = list(_unread_templates(stack))
        return ConsumerStatus(
            usage=self.usage,
            holdings=holdings,
            verdict=worst(_unbuilt(built), *unread),
            is_deployed=True,
            may_use_anything=bool(unread),
            untraced=list(untraced_parameters(stack, self.keys, holdings)),
            redeploy=stack.redeploy,
        )

    def _holdings(self, stack: ComparedStack) -> list[Holding]:
        # Without the templates no pin can be checked, so a denied read stops the job.
        if any(pin.path or pin.kind != "parameter" for pin in stack.built.pins):
            for member in stack.deployed.values():
                if isinstance(member.fault, AwsError) and member.fault.is_denied:
                    raise member.fault
        found = [*parameter_holdings(stack), *pin_holdings(stack), *written_version_holdings(stack)]
        found += (*skip_holdings(stack), *startup_holdings(stack))
        found += [*unmatched_holdings(stack, self.keys, found)]
        found += [*function_holdings(stack, found)]
        is_the_cdks = self.expected.scope.stack(self.key).is_the_cdks
        return [each for each in found if not (isinstance(each.subject, Address) and is_the_cdks(each.subject.name))]

    def _compared(self, built: BuiltStack, deployed: DeployedStack | None) -> ComparedStack:
        scope = self.expected.scope
        spec, tree = scope.stack(self.key), read_tree(deployed)
        # The copy's nested stacks are matched with the deployed ones only where those can be listed.
        beside = None if any(member.fault for member in tree.values()) else deployed
        exports, region = exports_among(self.usage.entries), scope.target.region
        local = next_deploy(built, beside, name=spec.name, region=region, account=self.account, exports=exports)
        declared = self.session.templates.read(spec.template, spec.at).parameters
        return ComparedStack(
            key=self.key,
            built=_without_foreign_parameters(built, declared) if spec.cdk else built,
            declared=declared,
            bindings={name: binding.key for name, binding in spec.parameters.items() if binding.key},
            usage=self.usage,
            local=read_tree(local),
            deployed=tree,
            redeploy=self._redeploy(),
        )

    def _not_compared(self, name: str, described: DescribedStack | None) -> Verdict:
        if described is None or not described.is_deployed:
            note = f"{name} is {described.status}" if described else f"there is no stack {name}"
            return Verdict("not deployed", note, self._redeploy())
        if described.is_settled:
            return Verdict("unknown", "its pinned template could not be generated", self._redeploy())
        region = self.expected.scope.target.region
        fix = f"aws cloudformation describe-stack-events --stack-name {name} --region {region}"
        return Verdict("unknown", f"{name} is {described.status}", fix)

    def _redeploy(self) -> str:
        frozen = " --frozen" if self.expected.is_frozen and not self.expected.scope.environment.spec.locked else ""
        # A CDK app's stacks share one copy, which would otherwise lose the others.
        flags = self.expected.fixes.stack_flags(entry_of(self.key))
        default = default_format(self.expected.scope.stack(self.key).files)
        format = self._format() or default
        flags += f" --format {format}" if format != default else ""
        then = "sam build, and deploy it" if format in SAM_FORMATS else "deploy it"
        return f"parambridge generate-params {flags}{frozen}  # then {then}"

    def _format(self) -> str | None:
        """The one that the user deploys with, since another would replace the file that their deploy reads."""
        scope = self.expected.scope
        return (
            self._format_written([scope.target])
            # Every target would otherwise search every other's folder.
            or self.session.aws.once(("format", self.key), lambda: self._format_written(scope.manifest.targets()))
        )

    def _format_written(self, targets: list[Target]) -> str | None:
        root = output_root(self.session.manifest, None)
        return next(filter(None, (format_written_in(target_folder(root, each) / self.key) for each in targets)), None)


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
    for member in stack.deployed.values():
        if isinstance(member.fault, AwsError):
            first = member.fault.problems[0]
            yield Verdict("unknown", first.summary, first.fix or "")
        elif member.fault:  # a parser's message could quote a value
            note = f"the deployed template of {member.stack.name} cannot be read"
            yield Verdict("unknown", note, stack.redeploy)
