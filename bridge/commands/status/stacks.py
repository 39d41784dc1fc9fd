"""Look at one stack: what it should hold, and what it does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bridge.aws.errors import AwsError
from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.next_deploy import next_deploy
from bridge.cloudformation.deployed.stack import DeployedStack
from bridge.commands.deployed_stacks import deployed_stack, exports_among
from bridge.commands.session import Session
from bridge.commands.status.comparison import Comparison
from bridge.commands.status.deployed_only import deployed_only_holdings, doubts
from bridge.commands.status.floating import skip_holdings
from bridge.commands.status.known_keys import KnownKeys
from bridge.commands.status.lock_entries import judge_age
from bridge.commands.status.model import ConsumerStatus, Holding, Verdict, worst
from bridge.commands.status.parameters import parameter_holdings
from bridge.commands.status.pins import pin_holdings, written_version_holdings
from bridge.commands.status.stack_tree import read_tree
from bridge.resolve.resolver import Resolver
from bridge.resolve.values import Usage
from bridge.sources.stacks import DescribedStack, describe_stack


@dataclass(frozen=True, kw_only=True, slots=True)
class StackChecker:
    session: Session
    expected: Resolver  # what built the stacks
    keys: KnownKeys
    account: str

    def local(self, key: str, built: BuiltStack | None, usage: Usage) -> ConsumerStatus:
        """What can be said without the deployed stack: which sources its next deploy reads from AWS."""
        if built is None:
            return ConsumerStatus(usage=usage)
        sides = self._sides(key, built, usage, None)
        holdings = [*skip_holdings(sides), *written_version_holdings(sides)]
        return ConsumerStatus(usage=usage, holdings=holdings, verdict=_unbuilt(built), redeploy=sides.redeploy)

    def deployed(self, key: str, built: BuiltStack | None, usage: Usage) -> ConsumerStatus:
        aws, connection = self.session.aws, self.session.accounts.connection(self.expected.scope.target)
        name = self.expected.scope.stack(key).name
        described = describe_stack(aws, connection, name)
        if described is None or not (described.is_deployed and described.is_settled) or built is None:
            verdict, look = self._unread(key, name, described), self.local(key, built, usage)
            holdings = [replace(each, verdict=verdict) for each in look.holdings]
            return replace(look, holdings=holdings, verdict=verdict, may_use_anything=verdict.state == "unknown")
        sides = self._sides(key, built, usage, deployed_stack(aws, connection, described, usage.entries))
        flags = self.expected.fixes.target_flags
        holdings = [judge_age(each, usage.entries, described.changed, flags) for each in self._compared(sides)]
        unread = list(_unread_templates(sides))
        return ConsumerStatus(
            usage=usage,
            holdings=holdings,
            verdict=worst(_unbuilt(built), *unread),
            is_deployed=True,
            may_use_anything=bool(unread),
            doubts=list(doubts(sides, self.keys, holdings)),
            redeploy=sides.redeploy,
        )

    def _compared(self, sides: Comparison) -> list[Holding]:
        # Without the templates no pin can be checked, so that must not pass for a check.
        if any(pin.path or pin.kind != "parameter" for pin in sides.built.pins):
            for member in sides.deployed.values():
                if isinstance(member.fault, AwsError) and member.fault.is_denied:
                    raise member.fault
        found = [*parameter_holdings(sides), *pin_holdings(sides), *written_version_holdings(sides)]
        found += skip_holdings(sides)
        return [*found, *deployed_only_holdings(sides, self.keys, found)]

    def _sides(self, key: str, built: BuiltStack, usage: Usage, deployed: DeployedStack | None) -> Comparison:
        scope = self.expected.scope
        stack, tree = scope.stack(key), read_tree(deployed)
        # The copy's nested stacks are set beside the deployed ones only where those can be listed.
        beside = None if any(member.fault for member in tree.values()) else deployed
        exports, region = exports_among(usage.entries), scope.target.region
        local = next_deploy(built, beside, name=stack.name, region=region, account=self.account, exports=exports)
        return Comparison(
            key=key,
            built=built,
            declared=self.session.templates.read(stack.template, stack.at).parameters,
            bindings={name: binding.key for name, binding in stack.parameters.items() if binding.key},
            usage=usage,
            local=read_tree(local),
            deployed=tree,
            redeploy=self._redeploy(key),
        )

    def _unread(self, key: str, name: str, described: DescribedStack | None) -> Verdict:
        if described is None or not described.is_deployed:
            note = f"{name} is {described.status}" if described else f"there is no stack {name}"
            return Verdict(state="not deployed", note=note, fix=self._redeploy(key))
        if described.is_settled:
            return Verdict(state="unknown", note="its copy could not be made", fix=self._redeploy(key))
        region = self.expected.scope.target.region
        fix = f"aws cloudformation describe-stack-events --stack-name {name} --region {region}"
        return Verdict(state="unknown", note=f"{name} is {described.status}", fix=fix)

    def _redeploy(self, key: str) -> str:
        frozen = " --frozen" if self.expected.is_frozen and not self.expected.scope.environment.spec.locked else ""
        return f"parambridge generate-params {self.expected.fixes.stack_flags(key)}{frozen}  # then deploy it"


def _unbuilt(built: BuiltStack) -> Verdict:
    """Its pins may rest on a parameter that nothing feeds here."""
    if not built.problems:
        return Verdict()
    return Verdict(state="unknown", note=built.problems[0].summary_without_value, fix=built.problems[0].fix or "")


def _unread_templates(sides: Comparison) -> Iterator[Verdict]:
    for member in sides.deployed.values():
        if isinstance(member.fault, AwsError):
            first = member.fault.problems[0]
            yield Verdict(state="unknown", note=first.summary, fix=first.fix or "")
        elif member.fault:  # a parser's message could quote a value
            note = f"the deployed template of {member.stack.name} cannot be read"
            yield Verdict(state="unknown", note=note, fix=sides.redeploy)
