"""CloudFormation's dynamic references: the records, and the grammar that finds them in text."""

import re
from dataclasses import dataclass
from functools import lru_cache

HOLE = "\0"  # stands for a part of the text that is not known yet
SERVICES = ("ssm", "ssm-secure", "secretsmanager")

OPENING = re.compile(r"\{\{\s*resolve\s*:", re.IGNORECASE)
_BRACES = re.compile(rf"{OPENING.pattern}|\}}\}}", re.IGNORECASE)
_ONE_BRACE = re.compile(r"(?<!\{)\{ ?resolve:(?:ssm|ssm-secure|secretsmanager):[^\s}]*\}{0,2}")
_PREFIX = "{{resolve:"
_SSM_NAME = re.compile(r"[A-Za-z0-9_./\0-]+")
_SSM_SELECTOR = re.compile(r"[0-9]*|[A-Za-z_.-][A-Za-z0-9_.-]*|.*\0.*")
_SECRET_NAME = re.compile(r"[A-Za-z0-9/_+=.@!\0-]+")
_ARN_PARTS = 7
_MAX_NESTING = 8
_SSM_SHAPE = "write {{resolve:ssm:NAME}} or {{resolve:ssm:NAME:VERSION}}"
_SECRET_SHAPE = "write {{resolve:secretsmanager:ID:SecretString:KEY:STAGE:VERSION_ID}}; all after ID is optional"


@dataclass(frozen=True, kw_only=True, slots=True)
class SsmReference:
    name: str
    version: str | None = None  # as written: a number, `latest` or a label
    secure: bool = False

    def __str__(self) -> str:
        tail = f":{self.version}" if self.version else ""
        return f"{{{{resolve:{'ssm-secure' if self.secure else 'ssm'}:{self.name}{tail}}}}}"

    @property
    def is_versioned(self) -> bool:
        """A version that is not known yet counts as one."""
        return self.version is not None and (self.version.isdigit() or HOLE in self.version)

    @property
    def label(self) -> str | None:
        return None if self.is_versioned or self.version == "latest" else self.version


@dataclass(frozen=True, kw_only=True, slots=True)
class SecretReference:
    secret_id: str
    key: str | None = None
    stage: str | None = None
    version_id: str | None = None

    def __str__(self) -> str:
        tail = f"SecretString:{self.key or ''}:{self.stage or ''}:{self.version_id or ''}".rstrip(":")
        return f"{{{{resolve:secretsmanager:{self.secret_id}:{tail}}}}}"

    @property
    def name(self) -> str:
        return self.secret_id

    @property
    def is_versioned(self) -> bool:
        return self.version_id is not None


@dataclass(frozen=True, kw_only=True, slots=True)
class Malformed:
    why: str
    fix: str


@dataclass(frozen=True, slots=True)
class UnknownReference:
    """Too much of it is unknown to tell its parts, as in `{{resolve:${Lookup}}}`."""


ONE_BRACE = Malformed(why="with one brace it would be deployed as plain text", fix="write {{resolve:...}}, in quotes")
Reference = SsmReference | SecretReference
Parsed = SsmReference | SecretReference | Malformed | UnknownReference


@dataclass(frozen=True, kw_only=True, slots=True)
class Span:
    """One reference in a longer text."""

    start: int
    end: int
    parsed: Parsed
    inner: bool = False  # it stands inside another reference


@lru_cache(maxsize=4096)
def find_references(text: str) -> tuple[Span, ...]:
    """Every reference and every attempt at one, in order.

    >>> [(span.start, span.end, span.parsed.name) for span in find_references("db={{resolve:ssm:/a:2}};")]
    [(3, 23, '/a')]
    """
    spans: list[Span] = []
    opened: list[tuple[int, list[Span]]] = []  # where each open reference starts, and those closed inside it
    for match in _BRACES.finditer(text):
        if match[0] != "}}":
            if len(opened) == _MAX_NESTING:
                spans.append(_unclosed(text, opened.pop(0)[0]))
            opened.append((match.start(), []))
        elif opened:
            start, inside = opened.pop()
            whole = text[start : match.end()]
            for span in reversed(inside):
                whole = whole[: span.start - start] + HOLE + whole[span.end - start :]
            spans.append(Span(start=start, end=match.end(), parsed=parse_reference(whole)))
            if opened:
                opened[-1][1].append(spans[-1])
            for index in range(len(spans) - 2, -1, -1):
                if (span := spans[index]).start < start:
                    break
                spans[index] = Span(start=span.start, end=span.end, parsed=span.parsed, inner=True)
    spans += (_unclosed(text, start) for start, _ in opened)
    spans += (Span(start=found.start(), end=found.end(), parsed=ONE_BRACE) for found in _ONE_BRACE.finditer(text))
    return tuple(sorted(spans, key=lambda span: span.start))


def parse_reference(text: str) -> Parsed:
    """Read one whole reference, braces included.

    >>> parse_reference("{{resolve:secretsmanager:app/db::password}}").key
    'password'
    """
    if not text.startswith(_PREFIX) or not text.endswith("}}"):
        return Malformed(why="it would be deployed as plain text", fix="start it with exactly {{resolve:")
    service, _, rest = text[len(_PREFIX) : -2].partition(":")
    if HOLE in service:
        return UnknownReference()
    if service not in SERVICES:
        return Malformed(why="its service is unknown", fix="use ssm, ssm-secure or secretsmanager, with no spaces")
    if "${" in rest:
        return Malformed(why="nothing fills in its ${...}", fix="put the text under Fn::Sub")
    return _secret(rest) if service == "secretsmanager" else _parameter(rest, secure=service == "ssm-secure")


def version_edit(text: str, version: str) -> tuple[int, str]:
    """The edit that pins a well-formed, unversioned reference: an index, and the text to put from there to the `}}`.

    It replaces nothing but a label or a stage, with the colon before it.

    >>> version_edit("{{resolve:ssm:/a:stable}}", "3")
    (16, ':3')
    """
    service, *parts = text[len(_PREFIX) : -2].split(":")
    end = len(text) - 2
    if service != "secretsmanager":
        if len(parts) == 1:
            return end, f":{version}"
        return (end - len(parts[1]) - 1, f":{version}") if parts[1] else (end, version)
    fields = parts[_ARN_PARTS if parts[0] == "arn" and len(parts) >= _ARN_PARTS else 1 :]
    if not fields:
        return end, f":SecretString:::{version}"
    if len(fields) > 2 and fields[2]:
        return end - len(":".join(fields[2:])) - 1, f"::{version}"
    return end, ":" * (4 - len(fields)) + version


def _unclosed(text: str, start: int) -> Span:
    rest = text[start : start + 300]
    end = start + len(re.split(r"(?<=\S\S\S)\s(?!resolve)", rest, maxsplit=1)[0])
    # An unknown part may hold the closing braces, unless one of them follows it.
    if HOLE in text[start:end] and not text[start:end].endswith("}"):
        return Span(start=start, end=end, parsed=UnknownReference())
    return Span(start=start, end=end, parsed=Malformed(why="it is never closed", fix="end it with }}"))


def _parameter(rest: str, *, secure: bool) -> Parsed:
    name, _, selector = rest.partition(":")
    if name == "arn" and ":" in selector:
        return Malformed(why="it takes a parameter's name, not an ARN", fix=_SSM_SHAPE)
    if not name:
        return Malformed(why="it names no parameter", fix=_SSM_SHAPE)
    if not _SSM_NAME.fullmatch(name):
        return Malformed(why="a parameter's name holds only letters, digits and _ . - /", fix=_SSM_SHAPE)
    if ":" in selector or not _SSM_SELECTOR.fullmatch(selector) or (selector and not selector.strip("0")):
        return Malformed(why="what follows the name is not a version", fix=_SSM_SHAPE)
    return SsmReference(name=name, version=selector or None, secure=secure)


def _secret(rest: str) -> Parsed:
    parts = rest.split(":")
    size = _ARN_PARTS if parts[0] == "arn" and len(parts) > 1 else 1
    identity, fields = parts[:size], parts[size:]
    why = None
    if len(identity) < size or (size > 1 and identity[5] not in ("secret", HOLE)):
        why = "its ARN is not arn:PARTITION:secretsmanager:REGION:ACCOUNT:secret:NAME"
    elif not _SECRET_NAME.fullmatch(identity[-1]):
        why = "a secret's name holds only letters, digits and / _ + = . @ -" if identity[-1] else "it names no secret"
    elif fields and fields[0] not in ("", "SecretString"):
        why = "only SecretString may follow the secret's name"
    elif len(fields) > 4:
        why = "it has too many parts"
    if why:
        # An unknown part may hold colons of its own, which would shift the rest.
        shifts = HOLE in rest and (size > 1 or HOLE in "".join(fields[:1]) or "secret" in fields)
        return UnknownReference() if shifts else Malformed(why=why, fix=_SECRET_SHAPE)
    _, key, stage, version_id = (*fields, "", "", "", "")[:4]
    return SecretReference(
        secret_id=":".join(identity), key=key or None, stage=stage or None, version_id=version_id or None
    )


def is_one_reference(text: str) -> bool:
    """Whether the whole text is a well-formed reference."""
    whole = (span for span in find_references(text) if (span.start, span.end) == (0, len(text)))
    return any(isinstance(span.parsed, Reference) for span in whole)
