"""Read one level of MIME.

The standard library reads the headers. Its parser of whole messages is not used, because it recurses without a limit.
"""

import quopri
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from typing import NamedTuple

from bridge.userdata.layers import LayerError, from_base64

UNCLOSED = "the closing MIME boundary is missing or spoiled, so the last part is read to the end and may be cut off"
LEFT_OPEN = "the last MIME boundary lacks its closing `--`, so parts may be missing"
INDENTED = "a MIME boundary is indented, so cloud-init takes it and what follows for text, and not for a new part"
_VERSION_WITHIN = 4096  # bytes; cloud-init looks no further
_MAX_HEADER_BYTES = 16 * 1024
_HEADERS = re.compile(rb"(?:From [^\n]*\n)?(?:[!-9;-~]+:[^\r\n]*(?:\r?\n|\Z)(?:[ \t][^\r\n]*(?:\r?\n|\Z))*)*")
_STARTS_WITH_HEADER = re.compile(rb"From |[A-Za-z][A-Za-z0-9-]*:")
_MULTIPART = re.compile(rb"(?im)^content-type:\s*multipart/")
_TYPE, _VERSION = re.compile(rb"(?im)^content-type:"), re.compile(rb"(?im)^mime-version:")
_BASE64_START = re.compile(rb"[A-Za-z0-9+/=\s]*")
_WRAPPING = ("content-type", "content-transfer-encoding", "content-disposition", "content-length", "mime-version")


class MimePart(NamedTuple):
    data: bytes
    is_unclosed: bool = False  # no boundary follows it, so it may be cut off or end in a spoiled one


@dataclass(frozen=True, kw_only=True, slots=True)
class Entity:
    """An entity is a whole MIME message, or one part of it."""

    content_type: str
    charset: str | None
    boundary: str | None
    filename: str | None
    transfer_encoding: str | None  # None where the body is as it was written
    settings: tuple[str, ...]  # the headers that are not wrapping, such as `x-merge-type: ...`
    body: bytes

    @property
    def is_multipart(self) -> bool:
        return self.content_type.startswith("multipart/")

    def content(self, *, is_unclosed: bool = False) -> bytes:
        if self.transfer_encoding == "base64" and is_unclosed:
            start = _BASE64_START.match(self.body)
            packed = b"".join(start[0].split()) if start else b""
            return from_base64(packed[: len(packed) // 4 * 4])
        if self.transfer_encoding == "base64":
            return from_base64(self.body)
        if self.transfer_encoding == "quoted-printable":
            return quopri.decodestring(self.body)
        if self.transfer_encoding:
            message = "the Content-Transfer-Encoding is not one of MIME's"
            raise LayerError(message, "use 7bit, 8bit, base64 or quoted-printable")
        return self.body


def looks_like_mime(data: bytes) -> bool:
    if not _STARTS_WITH_HEADER.match(data):
        return False
    headers = _headers(data)
    return bool(_MULTIPART.search(headers) or (_TYPE.search(headers) and _VERSION.search(headers)))


def is_announced(data: bytes) -> bool:
    """Tell whether cloud-init takes a whole message for MIME."""
    return b"mime-version:" in data[:_VERSION_WITHIN].lower()


def read_entity(data: bytes) -> Entity:
    """As in cloud-init, the body starts after a blank line, or at the first line that is no header."""
    headers = _headers(data)
    if len(headers) > _MAX_HEADER_BYTES:
        raise LayerError(f"the MIME headers are longer than {_MAX_HEADER_BYTES:,} bytes", "end them with a blank line")
    body = data[len(headers) :]
    message = HeaderParser().parsestr(headers.decode(errors="backslashreplace"))
    encoding = message.get("Content-Transfer-Encoding", "").strip().lower()
    try:
        boundary, charset, filename = message.get_boundary(), message.get_param("charset"), message.get_filename()
        charset = collapse_rfc2231_value(charset).lower() if charset else None
    except (ValueError, TypeError):
        raise LayerError("a MIME header has parameters that cannot be read", 'write them as name="value"') from None
    settings = (
        f"{name.lower()}: {_on_one_line(text)}" for name, text in message.items() if name.lower() not in _WRAPPING
    )
    return Entity(
        content_type=_on_one_line(message.get_content_type()),
        charset=charset,
        boundary=boundary,
        filename=_on_one_line(filename) if filename else None,
        transfer_encoding=None if encoding in ("", "7bit", "8bit", "binary") else encoding,
        settings=tuple(sorted(settings)),
        body=body[2:] if body.startswith(b"\r\n") else body.removeprefix(b"\n"),
    )


def split_parts(entity: Entity, warnings: list[str]) -> Iterator[MimePart]:
    if not entity.boundary:
        raise LayerError("the MIME header names no boundary", 'add boundary="..." to its Content-Type')
    body, start = entity.body, None
    boundary = re.escape(entity.boundary.encode(errors="replace"))
    if is_indented := bool(re.search(rb"(?m)^[ \t]+--" + boundary + rb"(--)?[ \t]*\r?$", body)):
        warnings.append(INDENTED)
    for line in re.finditer(rb"(?m)^--" + boundary + rb"(--)?[ \t]*\r?$\n?", body):
        if start is not None:  # the line end before a boundary belongs to the boundary
            yield MimePart(_without_line_end(body[start : line.start()]))
        if line[1]:
            if body[line.end() :].strip():
                warnings.append("there is text after the closing MIME boundary, which is not run and not shown")
            return
        if start is None and body[: line.start()].lstrip().startswith(b"#"):
            warnings.append("there is a script before the first MIME boundary, which is not run and not shown")
        start = line.end()
    if start is None and is_indented:
        yield MimePart(b"\n" + body)
        return
    if start is None:
        raise LayerError("the MIME boundary that the header names never occurs", "make the two the same")
    if body[start:].strip():
        warnings.append(UNCLOSED)
        yield MimePart(_without_line_end(body[start:]), is_unclosed=True)
    else:
        warnings.append(LEFT_OPEN)


def _without_line_end(data: bytes) -> bytes:
    return data.removesuffix(b"\n").removesuffix(b"\r")


def _headers(data: bytes) -> bytes:
    found = _HEADERS.match(data, 0, _MAX_HEADER_BYTES + 1)
    return found[0] if found else b""


def _on_one_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())
