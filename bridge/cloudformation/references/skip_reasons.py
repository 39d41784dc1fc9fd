"""The reasons why a dynamic reference, or a typed SSM parameter, is not pinned."""

from enum import Enum, auto
from typing import NamedTuple


class Reason(Enum):
    UNPINNED = auto()
    NO_ENTRY = auto()
    PIN_FALSE = auto()
    ROTATES = auto()
    CREATE_ONLY = auto()
    CREATED_BY_STACK = auto()
    DEPLOY_TIME_NAME = auto()
    BARE_SCALAR = auto()
    TOO_MANY_BRANCHES = auto()
    SEVERAL_NAMES = auto()
    NO_PLACE_FOR_VERSION = auto()
    BREAKS_DEFAULT = auto()
    SPLIT_SOURCE_UNKNOWN = auto()
    SPLIT_CUTS_VERSION = auto()
    NOT_LOCKED = auto()
    USER_DATA = auto()
    STACK_SET = auto()
    # Typed SSM parameters.
    TYPED_NAME_UNKNOWN = auto()
    TYPED_NAME_PASSED = auto()
    TYPED_NO_ECHO = auto()
    TYPED_ALIASED = auto()
    TYPED_SENSITIVE = auto()
    # Templates that are not followed.
    REMOTE_CHILD = auto()
    LOOPED_CHILD = auto()
    STACK_SET_URL = auto()
    REMOTE_INCLUDE = auto()
    LOCAL_INCLUDE = auto()
    # With these CloudFormation reads no value, so nothing floats.
    MALFORMED = auto()
    NOT_RESOLVED = auto()
    TYPED_SECURE = auto()
    SECRET_LIST = auto()
    UNUSED = auto()


_READS_NOTHING = (Reason.MALFORMED, Reason.NOT_RESOLVED, Reason.TYPED_SECURE, Reason.SECRET_LIST, Reason.UNUSED)
_SENTENCES = {
    Reason.UNPINNED: "the stack's `unpinned` names it",
    Reason.NO_ENTRY: "no `secret:` entry in the manifest names this secret",
    Reason.PIN_FALSE: "its entry has `pin: false`",
    Reason.ROTATES: "the secret rotates; `pin: true` on its entry pins it",
    Reason.CREATE_ONLY: "a new text in {} can replace the resource",
    Reason.CREATED_BY_STACK: "the stack itself creates it, as {}",
    Reason.DEPLOY_TIME_NAME: "its name is known only at deploy time: it comes from {}",
    Reason.BARE_SCALAR: "it depends on {}, which has no quotes, so CloudFormation may read another text",
    Reason.TOO_MANY_BRANCHES: "too many conditions that are not yet known decide its name",
    Reason.SEVERAL_NAMES: (
        "one piece of text stands for several references, through an alias, a loop or a condition not yet known"
    ),
    Reason.NO_PLACE_FOR_VERSION: "its end is not written where a version could be put",
    Reason.BREAKS_DEFAULT: "with a version, the default would break its parameter's constraints",
    Reason.SPLIT_SOURCE_UNKNOWN: "the rest of what Fn::Split takes is NoEcho, or known only at deploy time",
    Reason.SPLIT_CUTS_VERSION: "Fn::Split would cut both its version and its value in two",
    Reason.NOT_LOCKED: "the lock does not hold it yet",
    Reason.USER_DATA: (
        "it is in user data, where references do not work and a new text restarts or replaces an instance"
    ),
    Reason.STACK_SET: "it is in a StackSet's template, which is deployed in other accounts and regions",
    Reason.TYPED_NAME_UNKNOWN: "its name is known only at deploy time",
    Reason.TYPED_NAME_PASSED: "its parent passes its name",
    Reason.TYPED_NO_ECHO: "it is NoEcho, so its value is not read; an entry that marks it `sensitive` would pin it",
    Reason.TYPED_ALIASED: "an alias shares its declaration, so the copy cannot change it alone",
    Reason.TYPED_SENSITIVE: "it is marked sensitive, so its value cannot stand in the copy",
    Reason.REMOTE_CHILD: "its template is not given as a local path",
    Reason.LOOPED_CHILD: "a loop makes it, so its template is not followed",
    Reason.STACK_SET_URL: "its template is deployed in other accounts and regions",
    Reason.REMOTE_INCLUDE: "it is not a local file",
    Reason.LOCAL_INCLUDE: "what AWS::Include brings in is not copied",
    Reason.MALFORMED: "it is malformed",
    Reason.NOT_RESOLVED: "it is in {}, which sees its text",
    Reason.TYPED_SECURE: "it names a SecureString",
    Reason.SECRET_LIST: "it is secret, so its value cannot stand in the copy",
    Reason.UNUSED: "this target does not use it",
}


class Skip(NamedTuple):
    """A reason, with the property, resource or value that it is about.

    >>> str(Skip(Reason.CREATED_BY_STACK, "DbSecret"))
    'the stack itself creates it, as DbSecret'
    """

    reason: Reason
    subject: str = ""

    def __str__(self) -> str:
        return _SENTENCES[self.reason].format(self.subject)

    @property
    def with_remedy(self) -> str:
        return f"{self}; the stack's `pinned` opts in" if self.reason is Reason.CREATE_ONLY else str(self)

    @property
    def floats(self) -> bool:
        """Whether a deploy reads the latest value."""
        return self.reason not in _READS_NOTHING
