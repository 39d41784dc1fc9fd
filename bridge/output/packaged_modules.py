"""The Terraform modules that come with parambridge, and the record that tells our copy from an edited one."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bridge.document import read_text
from bridge.model.problems import Position, error

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "terraform_modules"  # pyproject.toml puts them there
_IN_CHECKOUT = _PACKAGE.parent / "terraform" / "modules"
_LINK_OUT = re.compile(r"\[([^\]]+)\]\((?:\.\./){3}([^)#]+)[^)]*\)")
MODULES_RECORD = ".parambridge-modules.json"
_NAME = re.compile(r"[\w-]+/\w[\w.-]*")


def module_files() -> dict[str, bytes]:
    """Each module's code and README, by `module/file`."""
    folder = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
    files = {}
    for path in sorted(path for module in folder.iterdir() for path in (*module.glob("*.tf"), *module.glob("*.md"))):
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".md":  # the manual is not copied, so a link to it would be dead
            text = _LINK_OUT.sub(r"\1 (`\2` in parambridge's repository)", text)
        files[path.relative_to(folder).as_posix()] = text.encode()
    return files


def digest(data: bytes) -> str:
    """Return a file's digest, whatever its line ends: git may change those, and that is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def read_record(folder: Path) -> dict[str, str]:
    """Each file's digest, by `module/file`."""
    path = folder / MODULES_RECORD
    if not path.exists():
        return {}
    with suppress(ValueError, RecursionError):
        record = json.loads(read_text(path))
        if isinstance(record, dict) and all(map(_NAME.fullmatch, record)):
            return record
    raise error("the record of copied modules is damaged", at=Position(path), fix="delete it, and run again")


def render_record(digests: Mapping[str, str]) -> bytes:
    return json.dumps(digests, indent=1, sort_keys=True).encode() + b"\n"
