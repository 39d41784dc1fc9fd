"""What a script is, going by how it starts."""

import re

# Longer starts first, since `#include-once` also starts with `#include`.
_PART_TYPES = {
    "#!": "text/x-shellscript",
    "#cloud-config-archive": "text/cloud-config-archive",
    "#cloud-config-jsonp": "text/cloud-config-jsonp",
    "#cloud-config": "text/cloud-config",
    "#cloud-boothook": "text/cloud-boothook",
    "#include-once": "text/x-include-once-url",
    "#include": "text/x-include-url",
    "#part-handler": "text/part-handler",
    "## template: jinja": "text/jinja2",
}
_EKS_NODE_CONFIG = re.compile(r"""(?m)^apiVersion: *["']?node\.eks\.aws/""")
_WINDOWS_TAG = re.compile(r"(?i)\s*<(powershell|powershellArguments|script|persist|detach|runAsLocalSystem)>")


def part_type(text: str) -> str | None:
    """The MIME type under which cloud-init, or an EKS node, acts on this text."""
    first = text.lstrip()[:40].lower()
    for start, content_type in _PART_TYPES.items():
        if first.startswith(start):
            return content_type
    return "application/node.eks.aws" if _EKS_NODE_CONFIG.search(text) else None


def is_windows(text: str) -> bool:
    return bool(_WINDOWS_TAG.match(text))
