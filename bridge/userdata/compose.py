"""Turn script files and values into the bytes that EC2 takes, the same on every machine.

A script that would not run as it is written is refused, and so is a lock entry that its inputs would not give.
"""

import base64
import hashlib
import re
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge import document
from bridge.document import Scalar, read_text
from bridge.document.yaml_tree import parse_yaml
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any
from bridge.userdata import layers, mime
from bridge.userdata.cloud_config import MERGE_HEADER, merge_problems, yaml_documents
from bridge.userdata.decode import decode, readable_parts
from bridge.userdata.filling import PLACEHOLDER, Lists, fill
from bridge.userdata.kinds import is_windows, part_type, yaml_fault

EC2_LIMIT = 16 * 1024  # bytes, before base64
BOUNDARY = "PARAMBRIDGE-PART"

_MEANT_AS_PLACEHOLDER = re.compile(r"(?i)\{\{-?\s*bridge\s*\.")
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\xff"  # no name, no time, no operating system

_CR_IN_FIRST_LINE = re.compile(r"[^\n]*\r[^\r\n]")
_SPACE_BEFORE_SHEBANG = re.compile(r"\s+#!")
_LATE_START = re.compile(r"(?:(?:#[^\n]*|---|[ \t]*)\n)+?(#cloud-config[ \t]*(?:\n|\Z)|#! ?/)")

_GZIP = 16 + zlib.MAX_WBITS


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
    """Fill in the scripts and join them, unless they would not run as written.

    `texts` and `lists` are as `fill` takes them.
    """
    parts: list[tuple[Path, str]] = []
    problems: list[Problem] = []
    for script in scripts:
        try:
            body = fill(script.text, script.path, texts, lists)
        except BridgeError as cause:
            problems += cause.problems
        else:
            problems += _script_problems(script.path, body, is_part=multipart)
            parts.append((script.path, body))
    raise_any([*problems, *merge_problems(parts, merge, at)])
    if not multipart:
        ((_, body),) = parts
        return body
    joined = "".join(f"--{BOUNDARY}\n{_part(body, merge=bool(merge))}\n" for _, body in parts)
    return f'Content-Type: multipart/mixed; boundary="{BOUNDARY}"\nMIME-Version: 1.0\n\n{joined}--{BOUNDARY}--\n'


def pack(text: str, *, gzip: bool, at: Position) -> bytes:
    """Return the bytes for EC2, before base64."""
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
    """Return why this text must not be gzipped."""
    if is_windows(text) or any(is_windows(part.text) for part in readable_parts(text) or ()):
        return [Problem(at=at, message="Windows does not unpack gzipped user data", fix="remove `gzip: true`")]
    return []


def _part(body: str, *, merge: bool) -> str:
    """Write one MIME part.

    It has no file name, since cloud-init would order the scripts by that and not by the list.
    """
    # Only plain ASCII is sure to pass a MIME reader unchanged, and base64 cannot spell the boundary.
    is_7bit = body.isascii() and not any(unsafe in body for unsafe in ("\r", "\0", f"--{BOUNDARY}"))
    encoding, content = ("7bit", body) if is_7bit else ("base64", base64.encodebytes(body.encode()).decode())
    headers = [f'Content-Type: {part_type(body)}; charset="utf-8"', f"Content-Transfer-Encoding: {encoding}"]
    if merge and any(found.is_cloud_config for found in yaml_documents(body)):
        headers.append(MERGE_HEADER)
    return "\n".join([*headers, "", content])


def _gzip(data: bytes) -> bytes:
    """Compress to the same header everywhere.

    `gzip.compress` writes a header that varies with the version of Python and the platform.
    """
    deflate = zlib.compressobj(9, zlib.DEFLATED, -zlib.MAX_WBITS)
    return _GZIP_HEADER + deflate.compress(data) + deflate.flush() + struct.pack("<II", zlib.crc32(data), len(data))


def _script_problems(path: Path, body: str, *, is_part: bool) -> list[Problem]:
    """Find what would keep a script from running, though EC2 takes it.

    `body` has its values in. Each message names the file, since Terraform shows no position.
    """
    name, start = path.name, Position(path, 1)
    if layers.looks_like_base64(body.encode()):
        fix = "keep the script itself in the file; `parambridge userdata decode --show-sensitive FILE` prints it"
        return [Problem(at=start, message=f"{name} is already base64, so it would be encoded twice", fix=fix)]
    if is_part and is_windows(body):
        fix = "give `user_data` this one file, not a list"
        return [Problem(at=start, message="Windows does not read a script that is a MIME part", fix=fix)]
    if _CR_IN_FIRST_LINE.match(body) and not is_windows(body):
        message = f"{name} has CR line ends, which Linux does not take for the end of a line"
        return [Problem(at=start, message=message, fix="save it with LF or CRLF line ends")]
    if _SPACE_BEFORE_SHEBANG.match(body):  # cloud-init takes it for a script, and then cannot start it
        message = f"Linux would not run {name}, which has an empty line or a space before its #!"
        return [Problem(at=start, message=message, fix="make #! the first two characters")]
    if part_type(body) is None and (late := _LATE_START.match(body)):
        at = Position(path, body.count("\n", 0, late.start(1)) + 1)
        message = f"cloud-init would ignore {name}, since only its first line can say what kind of script it is"
        return [Problem(at=at, message=message, fix="make this line the first")]
    if is_part and part_type(body) is None:
        fix = "start it with #!, #cloud-config, #cloud-boothook, #include or `## template: jinja`"
        return [Problem(at=start, message="the first line does not say what kind of part this is", fix=fix)]
    if fault := yaml_fault(body):
        message = f"cloud-init would ignore the cloud-config: line {fault.line} of {name} is {fault.reason}"
        return [Problem(at=Position(path, fault.line), message=message, fix="correct the YAML there")]
    fix = "correct it, or list the parts under `user_data`, each in a file of its own"
    faults = [Problem(at=start, message=f"{name}: {message}", fix=fix) for message in _mime_faults(body)]
    return faults or list(_lost_settings(path, body))


def _mime_faults(body: str) -> list[str]:
    if not mime.looks_like_mime(body.encode()):
        return []
    try:
        # AWS's own examples end in a boundary that does not close, and every part runs.
        return [warning for warning in decode(body).warnings if warning != mime.LEFT_OPEN]
    except BridgeError as cause:
        return [problem.message for problem in cause.problems]


def _lost_settings(path: Path, body: str) -> Iterator[Problem]:
    at = Position(path, 1)
    for config in yaml_documents(body):
        if config.is_cloud_config and not config.is_template and not yaml_fault(config.text, "text/cloud-config"):
            root, duplicates = parse_yaml(config.text, path)
            if not (isinstance(root, document.Mapping) or (isinstance(root, Scalar) and root.is_null)):
                message = f"cloud-init would ignore the cloud-config of {path.name}, which is not a mapping"
                yield Problem(at=at, message=message, fix="write settings such as `runcmd:` at its top level")
            for first, second in duplicates:
                message = f"lines {first.line} and {second.line} of the cloud-config of {path.name} have the same key"
                yield Problem(at=at, message=f"{message}, and cloud-init would drop the first", fix="join the two")


def fits_input(address: Address, entry: Entry) -> bool:
    """Tell whether its text has the hash in `input`, and its bytes, by whichever zlib, unpack to that text alone."""
    if not isinstance(entry.value, str):
        return False
    try:
        text = entry.value.encode()
        is_gzipped = address.get("gzip") is not None
        if is_gzipped and not _unpacks_to(entry.base64 or "", text):
            return False
    except (ValueError, zlib.error):
        return False
    digest = "sha256:" + hashlib.sha256(text).hexdigest()
    return entry == Entry(type="UserData", value=entry.value, input=digest, base64=entry.base64 if is_gzipped else None)


def _unpacks_to(encoded: str, text: bytes) -> bool:
    packed = base64.b64decode(encoded)
    if base64.b64encode(packed).decode() != encoded or len(packed) > EC2_LIMIT:
        return False
    unpacker = zlib.decompressobj(_GZIP)
    # cloud-init would also run a second gzip member, so nothing may follow the first.
    return unpacker.decompress(packed, len(text) + 1) == text and unpacker.eof and not unpacker.unused_data
