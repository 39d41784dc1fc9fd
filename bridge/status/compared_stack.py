"""One stack as it is built and as it is deployed."""

from collections.abc import Mapping
from dataclasses import dataclass

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.stack import may_read_back_as
from bridge.cloudformation.parsing.template import Parameter
from bridge.resolve.values import Usage
from bridge.status.report import Holding, Observed, StatusState, Subject, Verdict
from bridge.status.stack_tree import StackTree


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

    def holding(self, subject: Subject, state: StatusState, note: str = "", *, value: str | None = None) -> Holding:
        verdict = Verdict(state, note, "" if state == "ok" else self.redeploy)
        return Holding(subject, verdict, observed=Observed(value=value))

    def versioned(self, subject: Subject, state: StatusState, version: str, note: str = "") -> Holding:
        """A holding whose version the deployed stack names, so that a rollback needs it."""
        verdict = self.holding(subject, state, note).verdict
        return Holding(subject, verdict, observed=Observed(version=version), versions=frozenset({version}))

    def texts(self, subject: Subject, sent: str, actual: str) -> Holding:
        holding = self.holding(subject, "ok" if actual == sent else "differs", value=actual)
        if actual != sent and may_read_back_as(sent, actual):
            fix = (
                "keep it to ASCII"
                if isinstance(subject, str)
                else "add a template parameter for the key's version, and bind it as in `DbHostVersion: DbHost.version`"
            )
            holding.verdict = Verdict("unknown", "CloudFormation returns ? for each character that is not ASCII", fix)
        return holding
