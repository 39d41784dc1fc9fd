"""An address says which value is meant; an entry says what was found there."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

# The source kinds that templates or the lock treat in a way of their own. Others are known only by their specs.
SSM, SSM_PATH, SECRET, EXPORT, USER_DATA = "ssm", "ssm_path", "secret", "export", "user_data"
# The selector of a path that is read without the paths below it.
ONE_LEVEL = {"recursive": "false"}
# With a `version`, this asks a fetcher for the one whose id starts with it. No lock has it.
BY_PREFIX = {"pick": "prefix"}

_RESERVED = re.compile(r"[%?&=]")
_NAME_AND_SELECTOR = re.compile(r"((?:arn:(?:[^:]*:){4})?[^:]+)(?::([^:]*))?")
_SSM_ARN_PREFIX = re.compile(r"arn:[^:]+:ssm:[^:]*:[^:]*:parameter")


class Address(NamedTuple):
    """A source kind, a name, and whatever else selects the value.

    >>> str(Address.of("ssm", "/app/host", label="stable", region=None))
    'ssm:/app/host?label=stable'
    """

    kind: str
    name: str
    selectors: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, kind: str, name: str, **selectors: str | None) -> "Address":
        chosen = [(key, value) for key, value in selectors.items() if value is not None]
        return cls(kind, name, tuple(sorted(chosen)) if chosen else ())

    @classmethod
    def parse(cls, text: str) -> "Address":
        kind, _, rest = text.partition(":")
        name, _, query = rest.partition("?")
        if not query:
            return cls(kind, unquote(name))
        pairs = (pair.partition("=") for pair in query.split("&") if pair)
        return cls(kind, unquote(name), tuple(sorted((key, unquote(value)) for key, _, value in pairs)))

    def __str__(self) -> str:
        if not self.selectors:
            return f"{self.kind}:{_escape(self.name)}"
        query = "&".join(f"{key}={_escape(value)}" for key, value in self.selectors)
        return f"{self.kind}:{_escape(self.name)}?{query}"

    def get(self, selector: str) -> str | None:
        return dict(self.selectors).get(selector) if self.selectors else None

    def changed(self, **selectors: str | None) -> "Address":
        return Address.of(self.kind, self.name, **{**dict(self.selectors), **selectors})

    def at_version(self, version: str) -> "Address":
        return self.changed(version=version, label=None, stage=None)

    def child(self, name: str) -> "Address":
        """A parameter found under this `ssm_path`."""
        return Address(SSM, name, tuple(pair for pair in self.selectors if pair[0] not in ONE_LEVEL))

    @property
    def is_parameter(self) -> bool:
        return self.kind == SSM

    @property
    def is_path(self) -> bool:
        return self.kind == SSM_PATH

    @property
    def is_in_secrets_manager(self) -> bool:
        return self.kind == SECRET

    @property
    def is_export(self) -> bool:
        return self.kind == EXPORT

    @property
    def is_user_data(self) -> bool:
        return self.kind == USER_DATA

    def has(self, selectors: dict[str, str]) -> bool:
        return selectors.items() <= set(self.selectors)

    def is_under(self, path: "Address") -> bool:
        """Whether this is one of the parameters of an `ssm_path`."""
        return self == path.child(self.name) and path.holds(self.name)

    def holds(self, name: str) -> bool:
        """Whether this `ssm_path` reads the parameter of that name."""
        start = self.name.rstrip("/") + "/"
        return name.startswith(start) and not (self.has(ONE_LEVEL) and "/" in name[len(start) :])

    @property
    def is_elsewhere(self) -> bool:
        """Read from another region, or with other credentials, than its target's."""
        return bool(self.selectors) and any(key in ("region", "profile", "role_arn") for key, _ in self.selectors)


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """What a source holds at one address. A secret's value is never in it."""

    type: str  # String, StringList, SecureString, Secret, Path, UserData or Absent
    version: str | None = None
    modified: str | None = None
    value: str | tuple[str, ...] | None = None  # a Path's value is its parameters' names
    arn: str | None = None
    rotates: bool = False
    stamped: str | None = None  # a secret that is not pinned: the last version seen, where a stamp needs one
    withheld: bool = False  # its text may be a credential, so it is read by reference
    recreated: bool = False  # deleted and created again, so a stack may pin this number for another value
    input: str | None = None  # user data: the hash of what `base64` was made from
    base64: str | None = None

    @property
    def is_secret(self) -> bool:
        return self.type in ("SecureString", "Secret")

    @property
    def is_unpinned_secret(self) -> bool:
        return self.type == "Secret" and self.version is None

    @property
    def is_absent(self) -> bool:
        return self.type == "Absent"


ABSENT = Entry(type="Absent")


def fold(key: str) -> str:
    """Keys match whatever their case and underscores."""
    return key.replace("_", "").lower()


def bare_parameter_name(name: str) -> str:
    """One spelling for `x`, `/x` and the parameter's ARN, which Parameter Store treats alike."""
    return _SSM_ARN_PREFIX.sub("", name, count=1).lstrip("/")


def split_selector(text: str) -> tuple[str, str] | None:
    """A parameter's name or ARN, and the version or label after it. None if the text has another shape.

    >>> split_selector("/app/host:3"), split_selector("/app/host"), split_selector("/app/host:3:4")
    (('/app/host', '3'), ('/app/host', ''), None)
    """
    match = _NAME_AND_SELECTOR.fullmatch(text)
    return (match[1], match[2] or "") if match else None


def _escape(text: str) -> str:
    return _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", text)
