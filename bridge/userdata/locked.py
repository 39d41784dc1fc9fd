"""Check that user data in a lock is what its inputs give."""

import base64
import hashlib
import zlib

from bridge.model.address import Address, Entry
from bridge.userdata.compose import EC2_LIMIT

_GZIP = 16 + zlib.MAX_WBITS


def fits_input(address: Address, entry: Entry) -> bool:
    """Whether its text has the hash in `input`, and its bytes, by whichever zlib, unpack to that text alone."""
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
