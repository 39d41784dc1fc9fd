"""What a script is, going by how it starts."""

import re

CLOUD_CONFIG = "text/cloud-config"
# Longer starts first, since `#include-once` also starts with `#include`.
_PART_TYPES = {
    "#!": "text/x-shellscript",
    "#cloud-config-archive": "text/cloud-config-archive",
    "#cloud-config-jsonp": "text/cloud-config-jsonp",
    "#cloud-config": CLOUD_CONFIG,
    "#cloud-boothook": "text/cloud-boothook",
    "#include-once": "text/x-include-once-url",
    "#include": "text/x-include-url",
    "#part-handler": "text/part-handler",
    "## template: jinja": "text/jinja2",
}
_JINJA = re.compile(r"(?i)\s*##[ \t]*template:")
_EKS_NODE_CONFIG = re.compile(r"""(?m)^apiVersion: *["']?node\.eks\.aws/""")
_WINDOWS_TAG = re.compile(r"(?i)<(powershell|powershellArguments|script|persist|detach|runAsLocalSystem)\s*>")
# White space, a comment of XML, PowerShell, YAML or a batch file, or the start of an XML or YAML document.
_PREAMBLE = re.compile(r"(?is)[\s\ufeff]+|<!--.*?-->|<#.*?#>|<\?xml.*?\?>|(?:#|::|rem\b|%YAML)[^\n]*|---(?=\s)")
# EC2Launch's YAML document has these two keys, in either order.
_LAUNCH_START = re.compile(r"""(?:\{\s*)?["']?(?:version|tasks)["']? *:""")
_LAUNCH_TASKS = re.compile(r"""\btasks["']? *:""")
_LAUNCH_DETAIL = re.compile(r"""\bversion["']? *: *["']?1\b|\btask["']? *: *["']?executeScript""")


def part_type(text: str) -> str | None:
    """The MIME type under which cloud-init, or an EKS node, acts on this text."""
    first = text.lstrip()[:40].lower()
    for start, content_type in _PART_TYPES.items():
        if first.startswith(start):
            return content_type
    return "application/node.eks.aws" if _EKS_NODE_CONFIG.search(text) else None


def is_jinja(text: str) -> bool:
    return bool(_JINJA.match(text))


def is_windows(text: str) -> bool:
    """Whether the text is for EC2Launch: a script in its tags, or its YAML document."""
    return is_launch_document(text) or bool(not part_type(text) and _WINDOWS_TAG.match(text, _past_preamble(text)))


def is_launch_document(text: str) -> bool:
    start = _past_preamble(text)
    if part_type(text) or not _LAUNCH_START.match(text, start):
        return False
    return bool(_LAUNCH_TASKS.search(text, start) and _LAUNCH_DETAIL.search(text, start))


def _past_preamble(text: str) -> int:
    start = 0
    while skipped := _PREAMBLE.match(text, start):
        start = skipped.end()
    return start
