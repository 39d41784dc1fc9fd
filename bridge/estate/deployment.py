"""One stack, root or script of a target, with what it makes and reads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from bridge.cloudformation.built_stack import Pin, Skipped
from bridge.model.consumer import Consumer
from bridge.model.problems import Problem
from bridge.model.reads import Made, Read, Unread, UnreadKind
from bridge.resolve.usage import Usage
from bridge.terraform.roots.queries import KeysQuery, StackQuery


@dataclass(frozen=True, kw_only=True, slots=True)
class Deployment:
    """What the repository tells of one stack, root or user-data script in one target."""

    consumer: Consumer
    makes: Sequence[Made] = ()
    reads: Sequence[Read] = ()
    unread: Sequence[Unread] = ()
    problems: Sequence[Problem] = ()  # why its files cannot be read; it then has only what the manifest tells
    queries: Sequence[KeysQuery] = ()  # of a root: the keys that its code asks for
    stacks: Sequence[StackQuery] = ()  # of a root: the manifest's stacks that it deploys
    parameters: Collection[str] = ()  # of a stack: those that its template declares
    pins: Sequence[Pin] = ()  # of a stack: what generation would pin
    skipped: Sequence[Skipped] = ()  # of a stack: what generation would leave as it is
    usage: Usage = field(default_factory=Usage)  # of a stack: what generation would take from the lock

    @property
    def may_read_any_key(self) -> bool:
        return bool(self.problems) or any(part.may_read_keys for part in self.unread)


_PARTS = {
    UnreadKind.REMOTE_CHILD: ("the nested stack {name}", "name its source under the stack's `nested`"),
    UnreadKind.LOOPED_CHILD: ("the nested stack {name}", None),
    UnreadKind.STACK_SET: ("the StackSet {name}", None),
    UnreadKind.INCLUDE: ("what AWS::Include brings in", "write it in the template"),
    UnreadKind.INCLUDED_RESOURCES: ("what AWS::Include brings in", "write it in the template"),
    UnreadKind.BLOCK: ("{name}", None),
    UnreadKind.QUERY: ("the query of {name}", "write its `keys`, `root` or `stack` as plain text"),
    UnreadKind.OTHER_TARGET: ("what {name} gets from {target}", None),
    UnreadKind.SOURCE: ("the code that `source` names", None),
    UnreadKind.REMOTE_SOURCE: ("the remote code that `source` names", None),
    UnreadKind.FILE: ("the file", None),
    UnreadKind.INCLUDED_FILE: ("the included file", None),
    UnreadKind.GENERATED_CODE: ("some of the code that the unit adds", None),
}


def unread_warning(part: Unread, consequence: str) -> Problem:
    """The warning that a part is not read, which ends in "so" and the consequence."""
    what, fix = _PARTS[part.kind]
    message = f"{what.format(name=part.name, target=part.target)} is not read, so {consequence}"
    return Problem(at=part.at, message=message, fix=fix)


def broken_code_warning(root: Deployment, consequence: str) -> Problem:
    """The same, for a root that has `problems`."""
    return replace(root.problems[0], message=f"the code is not read, so {consequence}", quote="")
