"""The Terraform modules that come with parambridge."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "terraform_modules"  # pyproject.toml puts them there
_IN_CHECKOUT = _PACKAGE.parent / "terraform" / "modules"
_LINK_OUT = re.compile(r"\[([^\]]+)\]\((?:\.\./){3}([^)#]+)[^)]*\)")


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
