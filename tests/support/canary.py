"""Find a planted value in text, however it is wrapped."""

import base64
import binascii
import re
import zlib

_RUN = re.compile(rb"[A-Za-z0-9+/]{12,}")


def holds(text, value):
    """In clear, in base64 at any offset, gzipped, or in several of these."""
    return any(value.encode() in each for each in _unwrapped(text.encode(), 3))


def _unwrapped(data, depth):
    yield data
    joined = re.sub(rb"\\n|\n[ +-]*", b"", data)  # MIME breaks base64 into lines
    for run in {*_RUN.findall(data), *_RUN.findall(joined)} if depth else ():
        for start in range(4):
            try:
                inner = base64.b64decode(run[start:] + b"==")
                if inner.startswith(b"\x1f\x8b"):
                    inner = zlib.decompressobj(31).decompress(inner)
            except (binascii.Error, zlib.error):
                continue
            yield from _unwrapped(inner, depth - 1)
