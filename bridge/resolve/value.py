"""One resolved value, in every form that a consumer can take."""

import re
from dataclasses import dataclass

from bridge.manifest.specs import spec_of
from bridge.model.address import Address, Entry
from bridge.model.dynamic_references import SecretReference, SsmReference
from bridge.model.problems import Position, Problem
from bridge.resolve.lists import read_string_list

_URL_UP_TO_QUERY = re.compile(r"""://[^\s?"',;]*\?(?=[\w.%\[\]-]+=)""")
_SCHEDULE = re.compile(r"cron\([^()?]* \? [^()?]*\)")


@dataclass(frozen=True, kw_only=True, slots=True)
class Value:
    """A key's value, with its version and its reference."""

    key: str  # or the name that a template gives
    type: str  # String, StringList, SecureString, Secret or UserData
    at: Position
    text: str | None = None  # a list is joined by commas; None for a secret, or where only a version is locked
    items: tuple[str, ...] | None = None
    secret: bool = False
    may_be_credential: bool = False  # by its names and text, or its placeholders; only the deploy tool may get it
    version: str | None = None
    modified: str | None = None  # that version's time; for a secret, only a lock has it
    name: str | None = None  # a parameter's or a secret's
    arn: str | None = None
    base64: str | None = None  # user data as EC2 takes it
    address: Address | None = None  # None for a `value:`
    reference: SsmReference | SecretReference | None = None
    no_reference: str = "it is neither a parameter nor a secret"
    selected: bool = False  # a label or a version picks it, so it is not simply the latest
    is_default: bool = False  # its source does not exist, so this is its key's `default`
    recreated: bool = False  # as its entry says
    is_rewritten: bool = False  # `text` is not what the source stores, so its name would give something else

    @property
    def can_replace_reference(self) -> bool:
        """Whether its text is what its reference gives, and may be written where that is."""
        return self.text is not None and not (self.secret or self.may_be_credential or self.is_rewritten)


def literal(key: str, value: str | tuple[str, ...], at: Position) -> Value:
    if isinstance(value, str):
        return Value(key=key, type="String", text=value, at=at)
    return Value(key=key, type="StringList", text=",".join(value), items=value, at=at)


def from_entry(
    key: str, address: Address, entry: Entry, at: Position, *, secret: bool, json_key: str | None = None
) -> Value:
    text, items = text_and_items(entry)
    reference: SsmReference | SecretReference | None = None
    no_reference = f"its source is {address.kind}, not a parameter or a secret"
    is_arn = address.name.startswith("arn:")
    if address.is_in_secrets_manager:
        reference = SecretReference(
            secret_id=entry.arn or address.name if is_arn or address.is_elsewhere else address.name,
            key=json_key,
            stage=None if entry.version else address.get("stage"),
            version_id=entry.version,
        )
    elif address.is_parameter and (is_arn or address.is_elsewhere):
        no_reference = "it is read from another region or account, and CloudFormation would look in the stack's own"
    elif address.is_parameter:
        reference = SsmReference(name=address.name, version=entry.version, secure=entry.type == "SecureString")
    return Value(
        key=key,
        type=entry.type,
        at=at,
        text=text,
        items=items,
        secret=secret or entry.is_secret or entry.withheld,
        version=entry.version,
        modified=entry.modified,
        name=address.name if spec_of(address).has_reference else None,
        recreated=entry.recreated,
        arn=entry.arn,
        address=address,
        reference=reference,
        no_reference=no_reference,
        is_rewritten=isinstance(entry.value, str) and text != entry.value,
        selected=bool(address.selectors and (address.get("label") or address.get("version") or address.get("stage"))),
    )


def text_and_items(entry: Entry) -> tuple[str | None, tuple[str, ...] | None]:
    value = entry.value
    if isinstance(value, tuple):
        return ",".join(value), value
    if value is None or entry.type != "StringList":
        return value, None
    return read_string_list(value)


def may_be_damaged(text: str) -> bool:
    """Whether an output or an export has a `?` that is not a URL's or a schedule's.

    CloudFormation gives `?` for each character that is not ASCII. So text that is not ASCII has come through whole.

    >>> may_be_damaged("Z?rich"), may_be_damaged("https://example.com/?city=Bern"), may_be_damaged("Zürich?")
    (True, False, False)
    """
    return text.isascii() and "?" in _SCHEDULE.sub("", _URL_UP_TO_QUERY.sub("", text))


def damage_problem(key: str, at: Position) -> Problem:
    return Problem(
        at=at,
        message=f"{key} may be damaged: it has a ?, which CloudFormation gives for a character that is not ASCII",
        fix="pass the value through Parameter Store, or add `allow_question_marks: true` if the ? is meant",
    )
