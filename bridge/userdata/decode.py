"""Readable text from user data in any wrapping."""

import codecs
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from bridge.model.problems import BridgeError, error
from bridge.userdata import layers, mime
from bridge.userdata.kinds import part_type, yaml_fault
from bridge.userdata.layers import GZIP_MAGIC, MAX_UNPACKED_BYTES, LayerError

MAX_LAYERS = 10
MAX_PARTS = 1000
HASHED = "sha1"  # the encoding of user data of which only a hash is given

_SHA1 = re.compile(rb"\s*[0-9a-fA-F]{40}\s*")
_LIKE_A_HEADING = re.compile(r"(?m)^(?=\\*=== part: )")
_Layers = tuple[str | int, ...]  # the layers around some bytes, outermost first; a number is that of a MIME part


class Part(NamedTuple):
    text: str
    content_type: str
    settings: tuple[str, ...]  # see `mime.Entity`


@dataclass(frozen=True, kw_only=True, slots=True)
class Decoded:
    """
    >>> decoded = decode("IyEvYmluL3NoCg==")
    >>> decoded.text, decoded.encoding
    ('#!/bin/sh\\n', 'base64')
    """

    text: str  # MIME parts follow each other, each under a heading; the wrapping leaves no trace
    layers: tuple[str, ...]
    warnings: tuple[str, ...]
    hashes: frozenset[str]  # every SHA-1 that a Terraform state could hold for this input
    mime_parts: tuple[Part, ...] = ()
    is_unclosed: bool = False  # a MIME part has no boundary after it

    @property
    def sha1(self) -> str:
        """This is the hash of `text`, or the input where that is itself a hash."""
        return self.text.strip().lower() if self.is_hash else _sha1(self.text.encode())

    @property
    def encoding(self) -> str:
        return "+".join(self.layers) or "plain"

    @property
    def is_hash(self) -> bool:
        return self.layers == (HASHED,)


def decode(
    data: bytes | str, *, name: str = "", is_base64: bool = False, placeholders: tuple[str, ...] = ()
) -> Decoded:
    """Take off every layer. An error's message starts with `name`.

    `is_base64` is for sources that always encode, such as EC2's API: the first layer is then no guess.
    `placeholders` stand in the text for values that are known only at deploy time, such as `${Bucket.Arn}`.
    """
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    if not is_base64 and _SHA1.fullmatch(raw.removeprefix(codecs.BOM_UTF8)):
        warning = "this is a SHA-1 hash of user data, from which the text cannot be recovered"
        return Decoded(text=raw.decode("utf-8-sig"), layers=(HASHED,), warnings=(warning,), hashes=frozenset())
    decoder = _Decoder(name, placeholders)
    text = decoder.unwrap(raw, is_base64=is_base64)
    return Decoded(
        text=text,
        layers=(*decoder.layers, *sorted(decoder.part_layers)),
        warnings=tuple(dict.fromkeys(decoder.warnings)),
        hashes=frozenset(decoder.hashes),
        mime_parts=tuple(decoder.mime_parts),
        is_unclosed=decoder.is_unclosed,
    )


def readable_parts(text: str) -> tuple[Part, ...] | None:
    """Return the parts of a MIME text. It is None for any other, and for a faulty one, which `compose` reports."""
    with suppress(BridgeError):
        return decode(text).mime_parts if mime.looks_like_mime(text.encode()) else None
    return None


class _Decoder:
    """A decoder unwraps one input within the limits, and records its layers."""

    def __init__(self, name: str, placeholders: tuple[str, ...]) -> None:
        self._prefix, self._placeholders = name and f"{name}: ", placeholders
        self.is_unclosed = False
        self.layers: list[str] = []
        self.part_layers: set[str] = set()
        self.warnings: list[str] = []
        self.hashes: set[str] = set()
        self.mime_parts: list[Part] = []
        self._bytes_left = MAX_UNPACKED_BYTES
        self._parts = 0

    def unwrap(self, data: bytes, *, is_base64: bool) -> str:
        try:
            while True:
                self.hashes.add(_sha1(data))
                _check_depth(len(self.layers))
                bare = data.removeprefix(codecs.BOM_UTF8)
                if (is_base64 and not self.layers) or layers.looks_like_base64(bare):
                    data = layers.from_base64(bare)
                    self._add_layer("base64")
                elif data.startswith(GZIP_MAGIC):
                    data = self._gunzip(data)
                    self._add_layer("gzip")
                else:
                    return self._innermost(data)
        except LayerError as cause:
            raise self._error(cause, tuple(self.layers)) from None

    def _add_layer(self, layer: str) -> None:
        if layer == "base64" and self.layers:
            how = "base64-encoded twice" if self.layers[-1] == "base64" else "base64 inside gzip"
            self.warnings.append(f"the user data is {how}: EC2 would not run it, as the instance would get base64 text")
        elif layer in self.layers:
            self.warnings.append("the user data is gzipped twice: cloud-init unpacks it once, and would not run it")
        self.layers.append(layer)

    def _innermost(self, data: bytes) -> str:
        if data.startswith(codecs.BOM_UTF8):
            data = data.removeprefix(codecs.BOM_UTF8)
            self.layers.append("bom")
            if data.startswith(b"#") or mime.looks_like_mime(data):
                self.warnings.append(
                    "the text starts with a byte order mark, which hides its first line from cloud-init"
                )
        if mime.looks_like_mime(data):
            if not mime.is_announced(data):
                self.warnings.append("there is no MIME-Version header near the start, so cloud-init would run no part")
            outer = tuple(self.layers)
            self.layers.append("mime")
            return "\n".join(self._sections(data, outer))
        if (text := layers.as_text(data)) is None:
            self.layers.append("binary")
            return layers.summarise(data)
        self._check_yaml(text, None, ())
        return text

    def _sections(self, data: bytes, outer: _Layers, *, is_unclosed: bool = False) -> list[str]:
        """Return a message or a part as text. Nested parts come in the order in which they run."""
        try:
            _check_depth(len(outer))
            entity = mime.read_entity(data)
            if entity.is_multipart:
                return self._multipart(entity, outer)
            content, content_type = entity.content(is_unclosed=is_unclosed), entity.content_type
            if entity.transfer_encoding:
                self.part_layers.add(f"part-{entity.transfer_encoding}")
            was_gzipped = content.startswith(GZIP_MAGIC)
            while content.startswith(GZIP_MAGIC):
                content, outer = self._gunzip(content, may_be_cut_off=is_unclosed), (*outer, "gzip")
                self.part_layers.add("part-gzip")
                _check_depth(len(outer))
            if (was_gzipped or content_type == "message/rfc822") and mime.looks_like_mime(content):
                return self._sections(content, (*outer, "mime"))
            text = _part_text(_whole_characters(content) if is_unclosed else content, entity)
            if was_gzipped and "gzip" in content_type:  # cloud-init then goes by the first line
                content_type = part_type(text) or content_type
            self.mime_parts.append(Part(text, content_type, entity.settings))
            self._check_yaml(text, content_type, outer)
            return [_heading(content_type, entity) + _LIKE_A_HEADING.sub(r"\\", text)]
        except LayerError as cause:
            raise self._error(cause, outer) from None

    def _multipart(self, entity: mime.Entity, outer: _Layers) -> list[str]:
        sections = [_heading(entity.content_type, entity)] if entity.settings else []
        for number, part in enumerate(mime.split_parts(entity, self.warnings), 1):
            self._parts += 1
            if self._parts > MAX_PARTS:
                raise LayerError(f"the MIME has more than {MAX_PARTS:,} parts", "check that this is user data")
            self.is_unclosed |= part.is_unclosed
            sections += self._sections(part.data, (*outer, number), is_unclosed=part.is_unclosed)
        return sections

    def _check_yaml(self, text: str, content_type: str | None, outer: _Layers) -> None:
        for placeholder in self._placeholders:
            text = text.replace(placeholder, "value")
        if fault := yaml_fault(text, content_type):
            part = "".join(f" of MIME part {layer}" for layer in reversed(outer) if isinstance(layer, int))
            self.warnings.append(f"cloud-init would ignore the cloud-config: line {fault.line}{part} is {fault.reason}")

    def _gunzip(self, data: bytes, *, may_be_cut_off: bool = False) -> bytes:
        unpacked = layers.from_gzip(data, limit=self._bytes_left, may_be_cut_off=may_be_cut_off)
        self._bytes_left -= len(unpacked)
        return unpacked

    def _error(self, cause: LayerError, outer: _Layers) -> BridgeError:
        path = " > ".join(f"MIME part {layer}" if isinstance(layer, int) else layer for layer in outer)
        return error(self._prefix + cause.message + (f" (inside {path})" if path else ""), fix=cause.fix)


def _part_text(content: bytes, entity: mime.Entity) -> str:
    # Tools label parts us-ascii whatever they hold.
    if entity.charset not in (None, "us-ascii", "utf-8") and not content.isascii():
        try:
            content = content.decode(str(entity.charset)).encode()
        except (LookupError, ValueError):
            raise LayerError("the text is not in the charset that its header names", "save it as UTF-8") from None
    text = layers.as_text(content, may_be_binary=not entity.content_type.startswith("text/"))
    return layers.summarise(content) if text is None else text


def _whole_characters(content: bytes) -> bytes:
    """Return UTF-8 without a last character that is cut in two. Other bytes stay as they are."""
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(content).encode()
    except UnicodeDecodeError:
        return content


def _heading(content_type: str, entity: mime.Entity) -> str:
    named = [f"filename: {entity.filename}"] if entity.filename else []
    return f"=== part: {'; '.join([content_type, *named, *entity.settings])} ===\n"


def _check_depth(depth: int) -> None:
    if depth > MAX_LAYERS:
        raise LayerError(f"the wrapping is more than {MAX_LAYERS} layers deep", "check that this is user data")


def _sha1(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()
