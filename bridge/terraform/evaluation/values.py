"""Values that are known without a plan, and the reasons why others are not."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Protocol

from bridge.manifest.names import parameter_name_problem
from bridge.model.address import Address
from bridge.model.problems import Problem

# Placeholders for the target in evaluated text. They are surrogates, so no UTF-8 file can contain one.
ENV, REGION, ACCOUNT = "\ud800", "\ud801", "\ud802"
UNWRITABLE = re.compile(f"\0|[$][{ENV}{REGION}{ACCOUNT}]")  # in a manifest, $${env} is an escape
SURROGATE = re.compile("[\ud800-\udfff]")
MAX_LENGTH = 8192
_NUMBER = re.compile(r"-?[0-9]{1,24}(\.[0-9]{1,24})?")
_NEVER_A_NUMBER = re.compile(r"|.*[^-+._0-9eEpPiInNfF].*", re.DOTALL)


def name_problem(kind: str, name: str) -> Problem | None:
    """Why a manifest would refuse this parameter name or path, whatever its placeholders stand for."""
    stand_ins = {ord(ENV): "env", ord(REGION): "us-east-1", ord(ACCOUNT): "0" * 12}
    return parameter_name_problem(kind, name.translate(stand_ins))


class Cause(Enum):
    """The kinds of reason, for counting."""

    RESOURCE = "a resource or another data source"
    VARIABLE = "a variable with no value"
    SENSITIVE = "a sensitive variable or output"
    WORKSPACE = "terraform.workspace"
    UNSUPPORTED = "an unsupported function or expression"
    REMOTE_MODULE = "a remote module"
    FILE = "a file that cannot be read"
    INVALID = "an expression that Terraform would refuse"
    NO_EQUIVALENT = "an argument that the manifest has nothing like"
    SAME_APPLY = "a source that the same apply may write"
    OTHER = "other"


class UnknownValue(Exception):
    """Why a value cannot be worked out. A collection holds one in the place of such a member."""

    def __init__(
        self, reason: str, fix: str = "add the entry to the manifest by hand", *, cause: Cause = Cause.OTHER
    ) -> None:
        super().__init__(reason)
        self.reason, self.fix, self.cause = reason, fix, cause

    def plain(self) -> "UnknownValue":
        """The reason alone, which `try` does not catch."""
        return UnknownValue(self.reason, self.fix, cause=self.cause)


class InvalidValue(UnknownValue):
    """Terraform is sure to raise an error here, so `try` goes on to its next argument."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, cause=Cause.INVALID)


class BlockInstance(UnknownValue):
    """An instance of a module or a data source: unknown as a whole, though an attribute may be known."""

    def __init__(
        self, whole: UnknownValue, attribute: Callable[[str], "HclValue"], doubt: UnknownValue | None = None
    ) -> None:
        super().__init__(whole.reason, whole.fix, cause=whole.cause)
        self.attribute = attribute
        self.doubt = doubt  # why it may not exist


@dataclass(frozen=True, slots=True)
class SecretId:
    """The id or ARN of an `aws_secretsmanager_secret` data source, good only for naming that secret again."""

    address: Address


@dataclass(frozen=True, slots=True)
class AbsolutePath:
    """What `abspath` gives. Its start differs between machines, so it is not text."""

    path: Path


# A plain list is one of Terraform's tuples, and a plain dict one of its objects.
HclValue = (
    str | Decimal | bool | SecretId | AbsolutePath | UnknownValue | list["HclValue"] | dict[str, "HclValue"] | None
)


class ListValue(list[HclValue]):
    """A list, or a tuple that Terraform may have made into one."""


class SetValue(list[HclValue]):
    """A set, in Terraform's order."""


class MapValue(dict[str, HclValue]):
    """A map, or an object that Terraform may have made into one."""


class CallingScope(Protocol):
    """What functions need of the scope that calls them."""

    def filled(self, value: HclValue) -> str:
        """The value as text, with the target filled in."""

    def spend(self, steps: int = 1) -> None:
        """Raises UnknownValue once one evaluation has taken too many steps."""

    def may_fail(self, why: UnknownValue) -> None:
        """Notes that Terraform gives either our value or an error, which matters inside `try` and `can`."""


def unsupported(what: str) -> UnknownValue:
    return UnknownValue(f"it is computed with {what}", cause=Cause.UNSUPPORTED)


def known(value: HclValue) -> HclValue:
    if isinstance(value, UnknownValue):
        raise value.plain()
    return value


def is_normalized(text: str) -> bool:
    """Terraform composes accents, by the tables of its own version of Unicode."""
    return text.isascii() or unicodedata.is_normalized("NFC", text)


def as_text(value: HclValue) -> str:
    match known(value):
        case str(text) if len(text) <= MAX_LENGTH and not UNWRITABLE.search(text) and is_normalized(text):
            return text
        case bool(flag):
            return str(flag).lower()
        case Decimal() as number:
            return f"{as_number(number).normalize():f}"
    raise UnknownValue("it is built from something other than plain text")


def text_or_none(value: HclValue) -> str | None:
    """None for a null and for empty text, which both leave an argument unset."""
    return None if value is None else as_text(value) or None


def as_bool(value: HclValue) -> bool:
    if isinstance(value, bool):
        return value
    if (text := as_text(value)) not in ("true", "false"):
        raise UnknownValue("a condition is neither true nor false")
    return text == "true"


def as_number(value: HclValue) -> Decimal:
    """The value as a number, if Terraform's binary numbers hold it and print it as we do."""
    match known(value):
        case str(text) if _NUMBER.fullmatch(text):
            return as_number(Decimal(text))
        case str(text) if is_never_a_number(text):
            raise InvalidValue("it takes text for a number")
        case Decimal() as number if abs(number.adjusted()) < 25 and len(number.as_tuple().digits) < 25:
            if number or not number.is_signed():
                return number
    raise unsupported("a number that Terraform may read in another way")


def is_never_a_number(text: str) -> bool:
    return bool(_NEVER_A_NUMBER.fullmatch(text)) and not SURROGATE.search(text)


def as_integer(value: HclValue) -> int:
    if (number := as_number(value)) != int(number) or abs(number) >= 2**53:
        raise unsupported("a fraction or a very large number")
    return int(number)
