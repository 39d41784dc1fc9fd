"""Tell what a script is from how it starts, and find where a cloud-config is not YAML.

cloud-init only logs such a fault, and boots without the cloud-config.
"""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from bridge.document.yaml_tree import NOT_YAML, YamlSyntaxError, parse_yaml
from bridge.model.problems import BridgeError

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

_YAML_TYPES = ("text/cloud-config", "text/cloud-config-archive")
_MAX_SLOW_PARSE = 2**18  # characters


def part_type(text: str) -> str | None:
    """Return the MIME type under which cloud-init, or an EKS node, acts on this text."""
    first = text.lstrip()[:40].lower()
    for start, content_type in _PART_TYPES.items():
        if first.startswith(start):
            return content_type
    return "application/node.eks.aws" if _EKS_NODE_CONFIG.search(text) else None


def is_jinja(text: str) -> bool:
    return bool(_JINJA.match(text))


def is_windows(text: str) -> bool:
    """Tell whether the text is for EC2Launch: a script in its tags, or its YAML document."""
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


class YamlFault(NamedTuple):
    line: int
    reason: str  # never quotes the text, which may be sensitive


def yaml_fault(text: str, content_type: str | None = None) -> YamlFault | None:
    """Find where a cloud-config is not YAML. Text that is not a cloud-config has no fault.

    `content_type` is that of the MIME part, if the text is one.
    """
    is_template = content_type == "text/jinja2" or is_jinja(text)
    if is_template or (part_type(text) or content_type) not in _YAML_TYPES:
        return None
    try:
        parse_yaml(text, Path())
    except BridgeError as cause:
        problem = cause.problems[0]
        # What is left open is noticed only after the last line.
        line = min((problem.at and problem.at.line) or 1, text.rstrip().count("\n") + 1)
        return YamlFault(line, problem.message if isinstance(cause, YamlSyntaxError) else NOT_YAML)
    return _misplaced_tab(text) if "\t" in text and len(text) <= _MAX_SLOW_PARSE else None


def _misplaced_tab(text: str) -> YamlFault | None:
    """cloud-init uses PyYAML's own parser, which takes a tab in fewer places than libyaml does."""
    try:
        for _ in yaml.parse(text, yaml.BaseLoader):
            pass
    except yaml.MarkedYAMLError as cause:
        if (mark := cause.problem_mark) and text[mark.index : mark.index + 1] == "\t":
            return YamlFault(mark.line + 1, f"{NOT_YAML}: it has a tab outside quotes")
    return None
