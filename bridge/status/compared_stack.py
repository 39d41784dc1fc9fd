"""One stack as it is built and as it is deployed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.contents import StackTree
from bridge.cloudformation.deployed.stack import may_read_back_as
from bridge.cloudformation.parsing.template import Parameter
from bridge.model.address import Address
from bridge.resolve.usage import Usage
from bridge.status.report import ConsumerValue, Observed, StatusState, Subject, Verdict, unknowable


@dataclass(frozen=True, kw_only=True, slots=True)
class ComparedStack:
    """The two sides that every check of a stack compares."""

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

    def judged(
        self, subject: Subject, state: StatusState, note: str = "", *, value: str | None = None
    ) -> ConsumerValue:
        verdict = Verdict(state, note, "" if state == "ok" else self.redeploy)
        return ConsumerValue(subject, verdict, observed=Observed(value=value))

    def judged_version(self, subject: Subject, state: StatusState, version: str, note: str = "") -> ConsumerValue:
        """Judge a value whose version the deployed stack names, so that a rollback needs it."""
        verdict = self.judged(subject, state, note).verdict
        return ConsumerValue(subject, verdict, observed=Observed(version=version), versions=frozenset({version}))

    def compare_texts(self, subject: Subject, sent: str, actual: str) -> ConsumerValue:
        if actual != sent and may_read_back_as(sent, actual):
            found = self.unreadable(subject, "CloudFormation returns ? for each character that is not ASCII")
            return replace(found, observed=Observed(value=actual))
        return self.judged(subject, "ok" if actual == sent else "differs", value=actual)

    def unreadable(self, subject: Subject, note: str) -> ConsumerValue:
        """Judge a value whose text no deploy will show. A parameter that holds its version would show that instead."""
        entry = self.usage.entries.get(subject) if isinstance(subject, Address) else None
        if not (entry and entry.version and isinstance(subject, Address)):
            return ConsumerValue(subject, unknowable(note))
        key = next((key for key, address in self.usage.keys.items() if address == subject), None)
        first, key = ("", key) if key else (f"give {subject.name} a key, such as Key; ", "Key")
        name = re.sub("[^A-Za-z0-9]", "", key) + "Version"
        fix = (
            f"{first}declare a parameter {name}, write `{name}: {key}.version` under the stack's `parameters`, "
            "and deploy it"
        )
        return ConsumerValue(subject, Verdict("unknown", note, fix), needs_version=True)
