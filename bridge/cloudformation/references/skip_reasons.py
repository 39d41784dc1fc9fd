"""The reasons why a dynamic reference, or a typed SSM parameter, is not pinned."""

from enum import Enum, unique
from typing import NamedTuple


@unique
class SkipReason(Enum):
    """Why something is not pinned. Each value is the reason as a message gives it."""

    UNPINNED = "it is listed under the stack's `unpinned`"
    NO_ENTRY = "the stack has `pin_secrets: false`, and no key names this secret"
    PIN_FALSE = "its entry has `pin: false`"
    ROTATES = "the secret rotates; a key for it with `pin: true` pins it"
    CREATE_ONLY = "a new text in {} can replace the resource"
    PUBLISHES_VERSION = "a new text makes SAM publish a version, and {}"
    HARMS = "a new text in {}"
    CREATED_BY_STACK = "the stack itself creates it, as {}"
    CREATED_BY_APP = (
        "the app's own stack {} writes it, so a lock would lag one deploy behind; to pin it, list it under `pinned`"
    )
    DEPLOY_TIME_NAME = "its name is known only at deploy time: it comes from {}"
    BARE_SCALAR = "it depends on {}, which has no quotes, so CloudFormation may read another text"
    PRIVATE_NAME = "its name is made from a NoEcho value in a parameter file, which no lock may hold"
    TOO_MANY_BRANCHES = "too many conditions that are not yet known decide its name"
    SEVERAL_NAMES = (
        "one piece of text stands for several references, through an alias, a loop or a condition not yet known"
    )
    NO_PLACE_FOR_VERSION = "its end is not written where a version could be put"
    BREAKS_DEFAULT = "with a version, the default would break its parameter's constraints"
    SPLIT_SOURCE_UNKNOWN = "the rest of what Fn::Split takes may be a credential, or is known only at deploy time"
    SPLIT_CUTS_VERSION = "Fn::Split would cut both its version and its value in two"
    USER_DATA = "it is in user data, where references do not work and a new text restarts or replaces an instance"
    STACK_SET = "it is in a StackSet's template, which is deployed in other accounts and regions"
    STACK_OUTPUT = "CloudFormation reads it anew at each update; a parameter bound to a `stack_output` key is locked"
    NOT_WRITTEN_OUT = "a function or a macro gives its containers, so their secrets cannot be listed"
    PREPROCESSED = "it is in the section {}, and only a preprocessor or a macro knows where it goes"
    # Typed SSM parameters.
    TYPED_NAME_UNKNOWN = "its name is known only at deploy time"
    TYPED_NAME_PASSED = "its parent passes its name"
    TYPED_CREDENTIAL = "it may be a credential, so its value cannot stand in the copy, and {}"
    TYPED_ALIASED = "an alias shares its declaration, so the copy cannot change it alone"
    # Templates that are not followed.
    REMOTE_CHILD = "its template is not given as a local path"
    LOOPED_CHILD = "a loop makes it, so its template is not followed"
    STACK_SET_URL = "its template is deployed in other accounts and regions"
    REMOTE_INCLUDE = "it is not a local file"
    LOCAL_INCLUDE = "what AWS::Include brings in is not copied"
    # With these CloudFormation reads no value, so nothing floats.
    MALFORMED = "it is malformed"
    NOT_RESOLVED = "it is in {}, which sees its text"
    SECRET_LIST = "it is secret, so its value cannot stand in the copy"
    CREDENTIAL_LIST = "{} may be a credential, so its value cannot stand in the copy"
    UNUSED = "this target does not use it"
    # This is no value of the user's, so no report lists it.
    CDK_OWN = "the CDK keeps it for itself"


_READS_NOTHING = (
    SkipReason.MALFORMED,
    SkipReason.NOT_RESOLVED,
    SkipReason.SECRET_LIST,
    SkipReason.CREDENTIAL_LIST,
    SkipReason.UNUSED,
)


class Skip(NamedTuple):
    """A reason, with the property, resource or value that it is about.

    >>> str(Skip(SkipReason.CREATED_BY_STACK, "DbSecret"))
    'the stack itself creates it, as DbSecret'
    """

    reason: SkipReason
    subject: str = ""

    def __str__(self) -> str:
        return self.reason.value.format(self.subject)

    @property
    def yields_to_pinned(self) -> bool:
        return self.reason in (SkipReason.CREATE_ONLY, SkipReason.HARMS)

    @property
    def with_remedy(self) -> str:
        return f"{self}; to pin it, list it under `pinned`" if self.yields_to_pinned else str(self)

    @property
    def floats(self) -> bool:
        """Whether a deploy reads the latest of one of the user's values."""
        return self.reason not in (*_READS_NOTHING, SkipReason.CDK_OWN)
