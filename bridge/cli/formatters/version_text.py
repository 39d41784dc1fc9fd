"""How reports show a version."""


def version_label(version: str | None, value: object) -> str:
    """`v7`, or the start of a secret's version id. An image's id is both its version and its value."""
    if not version or (version == value and not version.isdecimal()):
        return ""
    return f"v{version}" if version.isdecimal() else version[:8]
