"""Find where a cloud-config is not YAML. cloud-init only logs that, and boots without it."""

from pathlib import Path
from typing import NamedTuple

import yaml

from bridge.document.yaml_tree import NOT_YAML, YamlSyntaxError, parse_yaml
from bridge.model.problems import BridgeError
from bridge.userdata.kinds import is_jinja, part_type

_YAML_TYPES = ("text/cloud-config", "text/cloud-config-archive")
_MAX_SLOW_PARSE = 2**18  # characters


class YamlFault(NamedTuple):
    line: int
    reason: str  # never quotes the text, which may be sensitive


def yaml_fault(text: str, content_type: str | None = None) -> YamlFault | None:
    """Text that is not a cloud-config has no fault. `content_type` is that of the MIME part, if the text is one."""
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
