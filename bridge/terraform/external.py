"""What Terraform gets from `external`: the protocol's query and result, a secret's stand-ins, and a stack's body."""

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, fields
from decimal import Decimal

from bridge.document import Document, Scalar
from bridge.document.nodes import scalars
from bridge.model.dynamic_references import SecretReference
from bridge.model.problems import Position, Problem, error, raise_any, suggest
from bridge.resolve import Value

MAX_QUERY_BYTES = 16 * 2**20
_LARGEST_VERSION = 2**31 - 1
# The provider's JSON writer spells these as \uXXXX.
_ESCAPED = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


@dataclass(frozen=True, kw_only=True, slots=True)
class Query:
    """What an `external` data source asks for."""

    env: str | None = None
    region: str | None = None
    manifest: str | None = None
    keys: str | None = None
    root: str | None = None
    stack: str | None = None
    set: str | None = None
    account: str | None = None
    frozen: str | None = None
    decode: str | None = None

    @property
    def patterns(self) -> list[str] | None:
        if self.keys is None:
            return None
        if patterns := [pattern.strip() for pattern in self.keys.split(",") if pattern.strip()]:
            return patterns
        raise error("the query's `keys` names no key", fix="name some, or leave it out")

    @property
    def overrides(self) -> dict[str, str]:
        try:
            given = json.loads(self.set or "{}")
        except (ValueError, RecursionError):
            given = None
        if not (isinstance(given, dict) and all(isinstance(text, str) for text in given.values())):
            raise error("the query's `set` must be a JSON object of strings", fix='write jsonencode({ Name = "text" })')
        return given


def parse_query(data: bytes) -> Query:
    if len(data) > MAX_QUERY_BYTES:
        raise error(f"the query is larger than {MAX_QUERY_BYTES // 2**20} MiB", fix="send less")
    try:
        given = json.loads(data)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        fix = """Terraform sends one; by hand, try `echo '{"env": "dev"}' | parambridge external`"""
        raise error("`external` reads a query, one JSON object, from standard input", fix=fix)
    names = [field.name for field in fields(Query)]
    problems = []
    for name, value in given.items():
        if name not in names:
            problems.append(Problem(message=f"a query has no key {name}", fix=suggest(name, names)))
        elif name != "decode" and isinstance(value, str) and "\0" in value:
            problems.append(Problem(message=f"the query's `{name}` holds a NUL character", fix="remove it"))
        elif not isinstance(value, str | bool | None):
            fix = 'quote it; for a list, use join(",", ...)'
            problems.append(Problem(message=f"the query's `{name}` must be a string", fix=fix))
    raise_any(problems)
    texts = {name: json.dumps(value) if isinstance(value, bool) else value for name, value in given.items()}
    return Query(**{name: text for name, text in texts.items() if text or (name == "decode" and text is not None)})


def result_fields(value: Value) -> dict[str, str]:
    forms = {
        "": value.text,
        ".version": value.version,
        ".ref": str(value.reference) if value.reference else None,
        ".name": value.name,
        ".arn": value.arn,
        ".type": value.type,
        ".json": None if value.items is None else json.dumps(value.items, ensure_ascii=False),
        ".base64": value.base64,
        ".key": json_key(value),
        ".wo_version": write_only_version(value),
        ".value_from": value_from(value),
    }
    return {value.key + suffix: text for suffix, text in forms.items() if text is not None}


def nfc_warnings(subject: str, text: str, at: Position | None) -> list[Problem]:
    """Terraform brings every string into Unicode's composed form, which CloudFormation's files do not."""
    if unicodedata.is_normalized("NFC", text):
        return []
    message = f"{subject} is not in Unicode's composed form (NFC), so Terraform will change its bytes"
    return [Problem(at=at, message=message, fix="save it as NFC")]


def metadata_fields(env: str, region: str, warnings: Iterable[Problem]) -> dict[str, str]:
    """State stores a result, so a warning in it names no file: that would differ from machine to machine."""
    lines = dict.fromkeys(
        f"{warning.message} ({warning.fix})" if warning.fix else warning.message for warning in warnings
    )
    return {"_env": env, "_region": region, "_warnings": "\n".join(lines)}


def json_key(value: Value) -> str | None:
    return value.reference.key if isinstance(value.reference, SecretReference) else None


def write_only_version(value: Value) -> str | None:
    """A number for `*_wo_version`, which changes with the secret. States hold it, so no release may change this.

    A parameter that is made again starts at 1, so its time counts. A secret's time is known only with a lock.
    """
    if not (value.secret and value.version):
        return None
    import hashlib

    detail = json_key(value) if value.type == "Secret" else value.modified
    identity = json.dumps([value.arn or value.name, value.version, detail or ""])
    return str(int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8], "big") % _LARGEST_VERSION + 1)


def value_from(value: Value) -> str | None:
    """The secret as ECS names it. ECS reads a parameter's latest version, so one with a label or a version has none."""
    if not (value.secret and value.arn):
        return None
    if not isinstance(reference := value.reference, SecretReference):
        return None if value.selected else value.arn
    selectors = (reference.key, reference.stage, reference.version_id)
    return ":".join((value.arn, *(selector or "" for selector in selectors))) if any(selectors) else value.arn


def template_body(data: bytes) -> str:
    """The text without CRLF, which varies by checkout, or a BOM, behind which the provider would take JSON for YAML."""
    return data.decode("utf-8-sig").replace("\r\n", "\n")


def as_sent(body: str, *, is_json: bool) -> str:
    """YAML goes as it is, and JSON is parsed and written again without spaces."""
    if not is_json:
        return body
    return json.dumps(json.loads(body, strict=False), ensure_ascii=False, separators=(",", ":")).translate(_ESCAPED)


def rewritten_numbers(document: Document) -> list[Scalar]:
    """The provider reads a JSON number as a float, so 5.10 would arrive as 5.1, and a long one rounded."""
    texts = scalars(document.root) if document.is_json else ()
    return [text for text in texts if not text.style and not text.text.isalpha() and not _survives(text.text)]


def _survives(number: str) -> bool:
    read = float(number)
    is_written_in_full = read == 0 or 1e-6 <= abs(read) < 1e21
    return is_written_in_full and number == format(Decimal(repr(read)).normalize(), "f")
