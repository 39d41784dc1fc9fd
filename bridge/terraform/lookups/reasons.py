"""Why a look-up is not converted, in kinds that can be counted."""

from dataclasses import dataclass
from enum import Enum

from bridge.terraform.evaluation.values import Cause, UnknownValue

KEEP = "keep the data source"


class Reason(Enum):
    RESOURCE = "it depends on a resource or another data source"
    VARIABLE = "it depends on a variable that the files do not give"
    WORKSPACE = "it depends on a workspace that is not known"
    EXPRESSION = "it depends on an expression that is not evaluated"
    REMOTE_MODULE = "it depends on a remote module"
    SAME_APPLY = "the same apply may write its source"
    ARGUMENT = "the manifest cannot read it in the same way"
    CREDENTIAL = "it may read a credential, which no lock may hold"
    USES = "none of its uses has an equivalent"
    SHARED_CODE = "units that share its code read different sources"
    NOT_CALLED = "no root here calls its module"
    UNUSED = "nothing reads it"
    OTHER = "its value cannot be worked out"


_BY_CAUSE = {
    Cause.RESOURCE: Reason.RESOURCE,
    Cause.VARIABLE: Reason.VARIABLE,
    Cause.SENSITIVE: Reason.VARIABLE,
    Cause.WORKSPACE: Reason.WORKSPACE,
    Cause.UNSUPPORTED: Reason.EXPRESSION,
    Cause.REMOTE_MODULE: Reason.REMOTE_MODULE,
}


class Refused(UnknownValue):
    """The data source is understood, and has no equivalent."""

    def __init__(self, reason: str, fix: str = KEEP, *, kind: Reason = Reason.ARGUMENT) -> None:
        super().__init__(reason, fix)
        self.kind = kind


@dataclass(frozen=True, slots=True)
class Failure:
    reason: Reason
    message: str
    fix: str = KEEP

    @classmethod
    def of(cls, unknown: UnknownValue, where: str = "") -> "Failure":
        reason = unknown.kind if isinstance(unknown, Refused) else _BY_CAUSE.get(unknown.cause, Reason.OTHER)
        return cls(reason, where + unknown.reason, unknown.fix)
