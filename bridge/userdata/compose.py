"""From script files and values to the bytes that EC2 takes, the same on every machine."""

import base64
import re
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.document import read_text
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any
from bridge.userdata.decode import decode
from bridge.userdata.documents import yaml_documents
from bridge.userdata.filling import PLACEHOLDER, Lists, fill
from bridge.userdata.kinds import is_windows, part_type
from bridge.userdata.merging import MERGE_HEADER, merge_problems
from bridge.userdata.mime import looks_like_mime
from bridge.userdata.script_checks import script_problems

EC2_LIMIT = 16 * 1024  # bytes, before base64
BOUNDARY = "PARAMBRIDGE-PART"

_MEANT_AS_PLACEHOLDER = re.compile(r"(?i)\{\{-?\s*bridge\s*\.")
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\xff"  # no name, no time, no operating system


@dataclass(frozen=True, kw_only=True, slots=True)
class Placeholder:
    key: str  # as typed
    at: Position


@dataclass(frozen=True, kw_only=True, slots=True)
class Script:
    path: Path
    text: str  # no BOM, LF line ends
    placeholders: tuple[Placeholder, ...]


def read_script(path: Path, *, named_at: Position) -> Script:
    text = read_text(path, named_at=named_at).replace("\r\n", "\n")
    placeholders, problems = [], []
    line, counted = 1, 0
    for opening in _MEANT_AS_PLACEHOLDER.finditer(text):
        start = opening.start()
        line, counted = line + text.count("\n", counted, start), start
        if whole := PLACEHOLDER.match(text, start):
            placeholders.append(Placeholder(key=whole[1], at=Position(path, line)))
        else:
            typed = "".join(text[start : start + 60].partition("\n")[0].partition("}}")[:2])
            fix = "write {{ bridge.Key }}, with a key of the manifest and no filter or suffix"
            problems.append(Problem(at=Position(path, line), message=f"{typed} is not a placeholder", fix=fix))
    raise_any(problems)
    return Script(path=path, text=text, placeholders=tuple(placeholders))


def compose(
    scripts: Sequence[Script],
    texts: Mapping[str, str],
    *,
    multipart: bool,
    lists: Lists | None = None,
    merge: bool | None = None,
    at: Position | None = None,
) -> str:
    """The text, unless it would not run as it is written. `texts` and `lists` are as `fill` takes them."""
    parts: list[tuple[Path, str]] = []
    problems: list[Problem] = []
    for script in scripts:
        try:
            body = fill(script.text, script.path, texts, lists)
        except BridgeError as cause:
            problems += cause.problems
        else:
            problems += script_problems(script.path, body, is_part=multipart)
            parts.append((script.path, body))
    raise_any([*problems, *merge_problems(parts, merge, at)])
    if not multipart:
        ((_, body),) = parts
        return body
    joined = "".join(f"--{BOUNDARY}\n{_part(body, merge=bool(merge))}\n" for _, body in parts)
    return f'Content-Type: multipart/mixed; boundary="{BOUNDARY}"\nMIME-Version: 1.0\n\n{joined}--{BOUNDARY}--\n'


def pack(text: str, *, gzip: bool, at: Position) -> bytes:
    """The bytes for EC2, before base64."""
    if gzip:
        raise_any(gzip_problems(text, at))
    data = _gzip(text.encode()) if gzip else text.encode()
    if len(data) <= EC2_LIMIT:
        return data
    fix = "shorten it, or have it download the rest"
    if not gzip and not gzip_problems(text, at):
        packed = len(_gzip(text.encode()))
        fix = (
            f"add `gzip: true`, which makes it {packed:,} bytes"
            if packed <= EC2_LIMIT
            else f"{fix}: with `gzip: true` it would still be {packed:,} bytes"
        )
    size = f"{len(data):,} bytes{' after gzip' if gzip else ''}"
    raise error(f"the user data is {size}, and EC2 takes {EC2_LIMIT:,}", at=at, fix=fix)


def gzip_problems(text: str, at: Position) -> list[Problem]:
    """Why this text must not be gzipped."""
    if any(map(is_windows, (text, *_parts_of(text)))):
        return [Problem(at=at, message="Windows does not unpack gzipped user data", fix="remove `gzip: true`")]
    return []


def _parts_of(text: str) -> tuple[str, ...]:
    try:
        return decode(text).parts if looks_like_mime(text.encode()) else ()
    except BridgeError:  # `script_problems` reports it
        return ()


def _part(body: str, *, merge: bool) -> str:
    """Parts have no file names, by which cloud-init would order the scripts in place of the list's order."""
    # Only plain ASCII is sure to pass a MIME reader unchanged, and base64 cannot spell the boundary.
    as_it_is = body.isascii() and not any(unsafe in body for unsafe in ("\r", "\0", f"--{BOUNDARY}"))
    encoding, content = ("7bit", body) if as_it_is else ("base64", base64.encodebytes(body.encode()).decode())
    headers = [f'Content-Type: {part_type(body)}; charset="utf-8"', f"Content-Transfer-Encoding: {encoding}"]
    if merge and any(each.is_cloud_config for each in yaml_documents(body)):
        headers.append(MERGE_HEADER)
    return "\n".join([*headers, "", content])


def _gzip(data: bytes) -> bytes:
    """`gzip.compress` writes a header that varies with the version of Python and the platform."""
    deflate = zlib.compressobj(9, zlib.DEFLATED, -zlib.MAX_WBITS)
    return _GZIP_HEADER + deflate.compress(data) + deflate.flush() + struct.pack("<II", zlib.crc32(data), len(data))
