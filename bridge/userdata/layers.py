"""Take off one layer of base64 or gzip, and tell text from binary."""

import base64
import binascii
import codecs
import hashlib
import re
import zlib

from bridge.userdata.kinds import is_windows, part_type

MAX_UNPACKED_BYTES = 8 * 2**20  # in all the gzip layers of one input
GZIP_MAGIC = b"\x1f\x8b"

_MAX_GZIP_MEMBERS = 100
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BASE64 = re.compile(rb"[A-Za-z0-9+/]+={0,2}")
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f\x7f]")  # escape and form feed do occur in scripts
_PLAIN_BYTES = bytes(range(0x20, 0x7F)) + b"\t\r\n"
_COPY_AGAIN = "copy or export the whole of it again"


class LayerError(Exception):
    """This error says what is wrong with one layer. The decoder adds where that layer lies."""

    def __init__(self, message: str, fix: str = _COPY_AGAIN) -> None:
        super().__init__(message)
        self.message, self.fix = message, fix


def from_base64(data: bytes) -> bytes:
    """Decode what is known to be base64."""
    packed = b"".join(data.split())
    if packed and not _BASE64.fullmatch(packed):
        raise LayerError("the base64 holds characters that are not base64")
    if len(packed) % 4:
        raise LayerError("the base64 is cut off: its length is not a multiple of 4")
    return base64.b64decode(packed)


def looks_like_base64(data: bytes) -> bool:
    """Words such as `test` are valid base64 too, so what it decodes to has to make sense."""
    start = _BASE64.match(data := data.strip())
    if not start or len(start[0]) < min(16, len(data)):
        return False
    packed = b"".join(data.split())
    is_whole = bool(_BASE64.fullmatch(packed)) and len(packed) % 4 == 0
    sample = packed if is_whole else start[0][: len(start[0]) // 4 * 4]
    try:
        inner = base64.b64decode(sample)
    except binascii.Error:
        return False
    if _has_known_start(inner):
        return is_whole or len(packed) >= 16  # if it is damaged, taking it off says how
    if not is_whole or (len(packed) < 8 and not packed.endswith(b"=")):
        return False
    plain_share = 1 - len(inner.translate(None, _PLAIN_BYTES)) / len(inner)
    if len(packed) < 16 and not packed.endswith(b"="):
        return plain_share == 1
    if _is_utf8(inner) and not _CONTROL.search(inner):
        return True
    if len(packed) >= 32 and plain_share >= 0.85:
        return True
    # Binary, or a token? No token is this long, and hex or a repeated word lacks the variety.
    return len(packed) >= 512 and len(set(packed)) > 40


def from_gzip(data: bytes, *, limit: int, may_be_cut_off: bool = False) -> bytes:
    unpacked = b""
    for _ in range(_MAX_GZIP_MEMBERS):
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            unpacked += member.decompress(data, limit - len(unpacked) + 1)
        except zlib.error:
            raise LayerError("the gzip is damaged", "copy it again as bytes or as base64, not as text") from None
        if len(unpacked) > limit:
            message = f"the gzip unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB"
            raise LayerError(message, "check that this is user data")
        if not member.eof and may_be_cut_off:
            return unpacked
        if not member.eof:
            raise LayerError("the gzip is cut off")
        data = member.unused_data
        if not data.strip(b"\0\r\n"):
            return unpacked
        if not data.startswith(GZIP_MAGIC):
            raise LayerError("the gzip is followed by bytes that are not gzip", "remove them")
    raise LayerError(f"the gzip has more than {_MAX_GZIP_MEMBERS} members", "check that this is user data")


def as_text(data: bytes, *, may_be_binary: bool = False) -> str | None:
    """Return the text, or None for binary.

    Text in another encoding than UTF-8 is an error, unless it `may_be_binary`.
    """
    try:
        text = data.decode()
    except UnicodeDecodeError as cause:
        if may_be_binary:
            return None
        if data.startswith(_UTF16_MARKS):
            raise LayerError("the text is UTF-16, not UTF-8", "save it as UTF-8") from None
        if _CONTROL.search(data):
            return None
        line = data.count(b"\n", 0, cause.start) + 1
        raise LayerError(f"the text is not UTF-8 at line {line}", "save it as UTF-8") from None
    return None if "\0" in text and not _has_known_start(data) else text


def summarise(data: bytes) -> str:
    """Return one line that changes whenever the bytes do."""
    return f"[binary: {len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}]\n"


def _has_known_start(data: bytes) -> bool:
    start = data[:40].removeprefix(codecs.BOM_UTF8).decode("latin-1")
    if start.startswith("#!"):  # two bytes alone are too easily chance
        return start.startswith(("#!/", "#! /"))
    return (
        data.startswith((GZIP_MAGIC + b"\x08", b"\xff\xfe<\0", b"\xff\xfe#\0"))
        or start.lower().startswith(("content-type:", "mime-version:"))
        or part_type(start) not in (None, "text/x-shellscript")
        or is_windows(start)
    )


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
