"""What a stack or a root reads and makes. The readers of templates and of Terraform both return these records."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal, NamedTuple

from bridge.model.address import SECRET, SSM, Address
from bridge.model.consumer import Consumer
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position
from bridge.model.source_matching import may_be_same_source

STACK_OUTPUT = "stack_output"  # read as STACK.OUTPUT, and made under the stack's name
TERRAFORM_OUTPUT = "terraform_output"  # read by the output's name and a `state`, and made under the state's location
DEPENDENCY = "dependency"  # no value, only an order: a Terragrunt unit by its real folder, or a stack of a CDK app
CURRENT_STAGE = "AWSCURRENT"

How = Literal[
    "parameter",  # a template's parameter that is bound to a key
    "typed_parameter",  # an AWS::SSM::Parameter::Value<>
    "reference",  # {{resolve:...}}
    "include",  # the same, in a local file that AWS::Include brings in
    "image_id",  # EC2's own resolve:ssm:NAME, which has no braces
    "value_from",  # what a container reads when it starts
    "import",  # Fn::ImportValue or Fn::GetStackOutput
    "keys",  # a root's `keys` in the manifest
    "variable",  # a root's variable that is bound to a key
    "code",  # a root's code, which asks parambridge for a key or a stack
    "data_source",  # a root's own data or ephemeral block
    "dependency",
    "placeholder",  # in a user-data script
]


class Guard(NamedTuple):
    """What decides whether a part is deployed, where only the deploy can tell."""

    kind: Literal["condition", "count", "enabled"]  # a template's; a block's `count` or `for_each`; Terragrunt's
    name: str = ""  # of the condition or the block


@dataclass(frozen=True, kw_only=True, slots=True)
class Read:
    """One place that reads a value: through a key of the manifest, or by the source's own name."""

    # Where it is written.
    how: How
    at: Position
    named_at: Position | None = None  # where its key or its name is written, if that is another place
    path: tuple[str, ...] = ()  # the logical ids of the nested stacks above it
    written: str = ""  # the parameter's or variable's name, the reference, or the block

    # What it names. `source` has a HOLE for each part of the name that is not known. It is None for a key that has
    # no source, and for a reference of which not even the service is known.
    source: Address | None = None
    shown: str = ""  # the source's name, with a placeholder for each part that is not known or is NoEcho
    masked: Address | None = None  # where the name has a NoEcho part: the source, with a HOLE for that part too
    region: str | None = None  # None for the target's
    account: str | None = None  # None for the target's; "profile NAME" where only that is known
    key: str | None = None
    child_keys: str = "*"  # of an `ssm_path` key: a glob for the keys of the parameters that are read under it
    is_implied: bool = False  # the user did not ask for it: no list of keys is given, or the CDK reads it for itself

    # Which version, and which part of it.
    pin: str | None = None  # the version that the text itself names
    is_versioned: bool = False  # the text names a version, even if that is not known
    json_key: str | None = None  # of a secret
    is_known: bool = True  # of a reference: no part of it, its version included, is in doubt

    # What it means for the order of deploys.
    guard: Guard | None = None
    maker: Consumer | None = None  # where the read itself names who makes the source
    is_inherited: bool = False  # of a root: a stack that it deploys reads this
    is_metadata: bool = False  # of a secret: its name or ARN is read, and not its value
    # False where it sets no order: a line that uses what another read fetches, or a name that another read hands over.
    is_direct: bool = True

    def may_read(self, address: Address | None) -> bool:
        return self.source is None or address is None or may_be_same_source(self.source, address)


@dataclass(frozen=True, kw_only=True, slots=True)
class Made:
    """A parameter, secret, export, stack or state that a deploy creates."""

    source: Address  # its name has a HOLE for each part that is not known
    at: Position
    shown: str = ""  # its name, with a placeholder for each part that is not known or is NoEcho
    region: str | None = None  # None for the target's
    account: str | None = None  # None for the target's; "profile NAME" where only that is known
    guard: Guard | None = None
    is_version: bool = False  # of a secret: only its value is made here
    sets_value: bool = True  # false for a placeholder, which people fill in
    stages: tuple[str, ...] = (CURRENT_STAGE,)  # of a secret: those that its value gets
    outputs: frozenset[str] | None = None  # of a stack or a state; None where they are not all known

    def has_output(self, name: str) -> bool:
        """False only if the code is known to have no such output."""
        return self.outputs is None or name in self.outputs


class UnreadKind(Enum):
    REMOTE_CHILD = auto()  # a nested stack whose template is not a local file
    LOOPED_CHILD = auto()  # a nested stack that a loop makes
    STACK_SET = auto()
    INCLUDE = auto()  # what AWS::Include brings in
    INCLUDED_RESOURCES = auto()  # the same from a local file, whose reads are known, but not what it makes
    BLOCK = auto()  # a call of a module whose code is not here
    QUERY = auto()  # a block that asks parambridge for something that cannot be worked out
    OTHER_TARGET = auto()  # a block that asks for the values of another environment or region
    SOURCE = auto()  # the code that a Terragrunt unit's `source` names
    REMOTE_SOURCE = auto()
    FILE = auto()  # a file of a Terragrunt unit
    INCLUDED_FILE = auto()
    GENERATED_CODE = auto()  # what a Terragrunt unit adds to its code


@dataclass(frozen=True, kw_only=True, slots=True)
class Unread:
    """A part of a template or a root that could not be looked at, and that may read or make more."""

    kind: UnreadKind
    at: Position
    name: str = ""  # the logical id, or the block's address
    target: str = ""  # the other environment or region
    may_read_keys: bool = False  # it may ask for any key of the manifest


def with_placeholders(name: str) -> str:
    return name.replace(HOLE, "${...}")


def account_in(arn: str | None) -> str | None:
    return arn and (arn.split(":")[4:5] or [arn])[0]


def value_from_reads(read: Read, name: str) -> list[Read]:
    """What a container reads by a ValueFrom of this name. With an unknown start, it may be of either kind."""
    parts = name.split(":")
    if parts[0] == "arn" and parts[2:3] == ["secretsmanager"]:
        version = parts[-1] if len(parts) > 9 else ""
        pin = version if version and HOLE not in version else None
        return [replace(read, source=Address(SECRET, ":".join(parts[:7])), pin=pin, is_versioned=bool(version))]
    return [replace(read, source=Address(kind, name)) for kind in ((SSM, SECRET) if name.startswith(HOLE) else (SSM,))]
