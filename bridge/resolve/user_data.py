"""Build a `user_data` key, and read a `decode: true` one."""

import base64
import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bridge.manifest.scope import Scope
from bridge.manifest.specs import UserDataSpec
from bridge.model.address import Entry
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any
from bridge.resolve.value import Value
from bridge.userdata.compose import compose, gzip_problems, pack, read_script
from bridge.userdata.decode import decode

Placeholders = list[tuple[str, Position]]  # the key of each, and where it is written


def filled_text(scope: Scope, spec: UserDataSpec, at: Position, resolve: Callable[[Placeholders], list[Value]]) -> str:
    files = spec.files(partial(scope.expand, at=at))
    scripts = [read_script(scope.manifest.folder / name, named_at=at) for name in files]
    uses = [(placeholder.key, placeholder.at) for script in scripts for placeholder in script.placeholders]
    texts, lists, problems = {}, {}, []
    for (key, used_at), value in zip(uses, resolve(uses), strict=True):
        if value.text is None:
            message = f"{value.key} is a secret, and user data is not a safe place for one"
            problems.append(
                Problem(at=used_at, message=message, fix="have the script fetch it when the instance starts")
            )
        else:
            texts[key] = value.text
        if value.items is not None:
            lists[key] = value.items
    raise_any(problems)
    text = compose(scripts, texts, multipart=spec.is_multipart, lists=lists, merge=spec.merge, at=at)
    if spec.gzip:  # bytes that a lock already holds are not packed again
        raise_any(gzip_problems(text, at))
    return text


def digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def build_entry(text: str, spec: UserDataSpec, at: Position) -> Entry:
    """Return the lock's entry. It keeps compressed bytes, since another machine's zlib may make others."""
    packed = pack(text, gzip=spec.gzip, at=at)
    return Entry(type="UserData", value=text, input=digest(text), base64=_encoded(packed) if spec.gzip else None)


def encoded(entry: Entry, text: str) -> str:
    return entry.base64 or _encoded(text.encode())


def decoded(value: Value) -> tuple[Value, list[Problem]]:
    if value.text is None:
        raise error(f"{value.key} is a secret, so it cannot be decoded", at=value.at, fix="remove `decode`")
    try:
        result = decode(value.text)
    except BridgeError as cause:
        problems = (
            replace(problem, at=value.at, message=f"{value.key}: {problem.message}") for problem in cause.problems
        )
        raise BridgeError(*problems) from None
    if result.is_unclosed or "binary" in result.layers:
        what = "is MIME that may be cut off" if result.is_unclosed else "is not text"
        raise error(f"what {value.key} decodes to {what}", at=value.at, fix="correct the value, or remove `decode`")
    warnings = [Problem(at=value.at, message=f"{value.key}: {warning}") for warning in result.warnings]
    return replace(value, type="String", text=result.text, items=None, is_rewritten=True), warnings


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
