"""Fetch user data from where the user points: a file, standard input, a plan or EC2."""

import hashlib
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.aws.client import Aws, Connection
from bridge.document import read_bytes
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any, shown
from bridge.sources.ec2_user_data import instance_user_data, launch_template_user_data
from bridge.terraform.plan import user_data_pairs
from bridge.userdata.compare import Pair
from bridge.userdata.credential_lines import MASK, mask
from bridge.userdata.decode import Decoded, decode
from bridge.userdata.layers import MAX_UNPACKED_BYTES

STANDARD_INPUT = Path("-")
MAX_PLAN_BYTES = 512 * 2**20


@dataclass(frozen=True, kw_only=True, slots=True)
class UserDataInput:
    name: str
    data: bytes | str
    is_base64: bool = False

    def decoded(self) -> Decoded:
        return decode(self.data, name=self.name, is_base64=self.is_base64)


def without_credentials(decoded: Decoded) -> Decoded:
    """The hash is that of the masked text too: the other would let a short password be guessed."""
    if (text := mask(decoded.text)) == decoded.text:
        return decoded
    warning = f"{MASK} stands for what may be a credential: --show-sensitive prints it"
    sha1 = hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()
    return replace(decoded, text=text, sha1=sha1, warnings=(*decoded.warnings, warning))


def from_file(path: Path) -> UserDataInput:
    return UserDataInput(name=_name(path), data=_read(path, MAX_UNPACKED_BYTES))


def from_instance(instance: str, *, region: str | None, profile: str | None) -> UserDataInput:
    data = instance_user_data(Aws(), Connection(region, profile), instance)
    return UserDataInput(name=instance, data=data, is_base64=True)


def from_launch_template(template: str, *, region: str | None, profile: str | None) -> UserDataInput:
    data = launch_template_user_data(Aws(), Connection(region, profile), template)
    return UserDataInput(name=template, data=data, is_base64=True)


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


def plan_pairs(path: Path) -> list[Pair]:
    return user_data_pairs(_read(path, MAX_PLAN_BYTES), Position(Path(_name(path))))


def _name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else shown(path)


def _read(path: Path, limit: int) -> bytes:
    if path != STANDARD_INPUT:
        return read_bytes(path, limit=limit)
    data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise error(f"standard input is larger than {limit // 2**20} MiB", fix="check what is piped in")
    return data
