"""The two sides that `status` compares for one stack, and the comparisons that its parts share."""

from collections.abc import Mapping
from dataclasses import dataclass

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.stack import may_read_back_as
from bridge.cloudformation.parsing.template import Parameter
from bridge.commands.status.report import Holding, Observed, StatusState, Subject, Verdict
from bridge.commands.status.stack_tree import StackTree
from bridge.resolve.values import Usage


@dataclass(frozen=True, kw_only=True, slots=True)
class ComparedStack:
    key: str
    built: BuiltStack
    declared: Mapping[str, Parameter]  # by the user's own template
    bindings: Mapping[str, str]  # the key that the stack's `parameters` gives each parameter
    usage: Usage  # of the build
    local: StackTree  # what the next deploy would leave
    deployed: StackTree  # empty where it is not deployed, or not read
    redeploy: str  # the fix for what differs

    @property
    def is_built_whole(self) -> bool:
        return not (self.usage.problems or self.built.problems)

    def holding(
        self, subject: Subject, state: StatusState, note: str = "", observed: Observed | None = None
    ) -> Holding:
        verdict = Verdict(state=state, note=note, fix="" if state == "ok" else self.redeploy)
        return Holding(subject=subject, observed=observed or Observed(), verdict=verdict)

    def versioned(self, subject: Subject, state: StatusState, version: str, note: str = "") -> Holding:
        """The deployed stack names this version, so a rollback needs it."""
        verdict = self.holding(subject, state, note).verdict
        return Holding(
            subject=subject, observed=Observed(version=version), verdict=verdict, versions=frozenset({version})
        )

    def texts(self, subject: Subject, sent: str, actual: str) -> Holding:
        if actual != sent and may_read_back_as(sent, actual):
            note = "CloudFormation reads back ? for what is not ASCII"
            fix = "keep it to ASCII" if isinstance(subject, str) else "give the template the key's Version parameter"
            return Holding(
                subject=subject, observed=Observed(value=actual), verdict=Verdict(state="unknown", note=note, fix=fix)
            )
        return self.holding(subject, "ok" if actual == sent else "differs", observed=Observed(value=actual))
