"""How the name of a template parameter or a Terraform variable matches a key."""

from typing import Literal, NamedTuple, get_args

from bridge.model.address import fold
from bridge.model.problems import Position, error
from bridge.resolve.value import Value
from bridge.resolve.values import Values

ValuePart = Literal["value", "version", "ref", "name", "arn", "base64"]
# Not `name` or `arn`: bucket_name is far likelier to mean the bucket's name than its parameter's.
_SUFFIXES: tuple[ValuePart, ...] = ("version", "ref", "base64")


class KeyMatch(NamedTuple):
    key: str
    part: ValuePart


def match_name(name: str, values: Values) -> KeyMatch | None:
    """The key of the same name wins over a key with a suffix."""
    found = (KeyMatch(key, part) for folded, part in possible_keys(name).items() if (key := values.find(folded)))
    return next(found, None)


def possible_keys(name: str) -> dict[str, ValuePart]:
    """The folded keys that would match this name, the best first, and the part that each would give."""
    folded = fold(name.replace("-", "_"))
    return {folded: "value", **{folded.removesuffix(each): each for each in _SUFFIXES if folded.endswith(each)}}


def check_suffix(
    name: str, match: KeyMatch, value: Value, *, takes_a_version: bool, at: Position, section: str
) -> None:
    """Refuse a match by suffix that may be chance, as that of EngineVersion with the key Engine.

    `takes_a_version` says that the consumer's own code shows a key's version to be meant. `section` is where the
    manifest binds names, such as "the stack's `parameters`".
    """
    is_meant = {
        "version": takes_a_version,
        "base64": value.type == "UserData",
        "ref": value.secret,
    }.get(match.part, True)
    if not is_meant:
        what = {"version": "the version of", "base64": "the encoded user data of", "ref": "a reference to"}[match.part]
        other = f"`{name}: {{value: ...}}`"
        choices = other if match.part == "base64" else f"`{name}: {match.key}.{match.part}` or {other}"
        raise error(
            f"by its name {name} would get {what} the key {match.key}, and nothing shows that this is meant",
            at=at,
            fix=f"say what is meant under {section}: {choices}",
        )


def part_of(value: Value, part: ValuePart, *, name: str, at: Position, fix: str) -> str:
    """The text of one part of a value, for the parameter or variable `name`. `fix` is for a value without that part."""
    key = value.key
    if part not in get_args(ValuePart):  # a field that comes from `vars` is not checked when the manifest loads
        raise error(f"{name} asks for {key}.{part}, which is not a field that it can take", at=at, fix=fix)
    if part == "ref":
        if value.reference is not None:
            return str(value.reference)
        fault = f"would get a reference to the secret {key}" if value.secret else f"asks for a reference to {key}"
        raise error(f"{name} {fault}, which has none: {value.no_reference}", at=at, fix=fix)
    if (text := getattr(value, "text" if part == "value" else part)) is not None:
        return str(text)
    if part == "version" and value.type == "Secret":
        message = f"{name} asks for the version of {key}, which has none because the secret is not pinned"
        raise error(message, at=at, fix=f"add `pin: true` to {key}, or pass its reference instead")
    what = "is not user data" if part == "base64" else "has none"
    raise error(f"{name} asks for the {part} of {key}, which {what}", at=at, fix=fix)
