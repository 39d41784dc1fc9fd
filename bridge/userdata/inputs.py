"""Read user data from a file or from standard input."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.document import read_bytes
from bridge.model.problems import BridgeError, Problem, error, raise_any, shown
from bridge.userdata.compare import Pair
from bridge.userdata.credential_lines import MASK, mask
from bridge.userdata.decode import Decoded, decode
from bridge.userdata.layers import MAX_UNPACKED_BYTES

STANDARD_INPUT = Path("-")


@dataclass(frozen=True, kw_only=True, slots=True)
class UserDataInput:
    """User data as it was found, still wrapped, with the name that messages give it."""

    name: str
    data: bytes | str
    is_base64: bool = False

    def decoded(self) -> Decoded:
        return decode(self.data, name=self.name, is_base64=self.is_base64)


def without_credentials(decoded: Decoded) -> Decoded:
    """Mask the text, and so its hash: that of the whole text would let a short password be guessed."""
    if (text := mask(decoded.text)) == decoded.text:
        return decoded
    warning = f"{MASK} stands for what may be a credential: --show-sensitive prints it"
    return replace(decoded, text=text, warnings=(*decoded.warnings, warning))


def from_file(path: Path) -> UserDataInput:
    return UserDataInput(name=input_name(path), data=read_input(path, MAX_UNPACKED_BYTES))


def file_pairs(old: Path, new: Path) -> list[Pair]:
    if old == new == STANDARD_INPUT:
        raise error("OLD and NEW cannot both be standard input", fix="name a file for one of them")
    sides: list[UserDataInput] = []
    problems: list[Problem] = []
    for path in (old, new):
        try:
            (found := from_file(path)).decoded()  # decoded here so that an error names its file
            sides.append(found)
        except BridgeError as cause:
            problems += cause.problems
    raise_any(problems)
    return [Pair(name=f"{sides[0].name} -> {sides[1].name}", old=sides[0].data, new=sides[1].data)]


def input_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else shown(path)


def read_input(path: Path, limit: int) -> bytes:
    if path != STANDARD_INPUT:
        return read_bytes(path, limit=limit)
    data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise error(f"standard input is larger than {limit // 2**20} MiB", fix="check what is piped in")
    return data
