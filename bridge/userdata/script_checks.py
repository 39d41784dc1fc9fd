"""What would keep a script from running as it is written, though EC2 takes it."""

import re
from collections.abc import Iterator
from pathlib import Path

from bridge.document import Mapping, Scalar
from bridge.document.yaml_tree import parse_yaml
from bridge.model.problems import BridgeError, Position, Problem
from bridge.userdata import layers, mime
from bridge.userdata.cloud_config import yaml_fault
from bridge.userdata.decode import decode
from bridge.userdata.documents import yaml_documents
from bridge.userdata.kinds import is_windows, part_type

_CR_IN_FIRST_LINE = re.compile(r"[^\n]*\r[^\r\n]")
_SPACE_BEFORE_SHEBANG = re.compile(r"\s+#!")
_LATE_START = re.compile(r"(?:(?:#[^\n]*|---|[ \t]*)\n)+?(#cloud-config[ \t]*(?:\n|\Z)|#! ?/)")


def script_problems(path: Path, body: str, *, is_part: bool) -> list[Problem]:
    """`body` has its values in. Each message names the file, since Terraform shows no position."""
    name, start = path.name, Position(path, 1)
    if layers.looks_like_base64(body.encode()):
        fix = "keep the script itself in the file; `parambridge userdata decode --show-sensitive FILE` prints it"
        return [Problem(at=start, message=f"{name} is already base64, so it would be encoded twice", fix=fix)]
    if is_part and is_windows(body):
        fix = "give `user_data` this one file, not a list"
        return [Problem(at=start, message="Windows does not read a script that is a MIME part", fix=fix)]
    if _CR_IN_FIRST_LINE.match(body) and not is_windows(body):
        message = f"{name} has CR line ends, which Linux does not take for the end of a line"
        return [Problem(at=start, message=message, fix="save it with LF or CRLF line ends")]
    if _SPACE_BEFORE_SHEBANG.match(body):  # cloud-init takes it for a script, and then cannot start it
        message = f"Linux would not run {name}, which has an empty line or a space before its #!"
        return [Problem(at=start, message=message, fix="make #! the first two characters")]
    if part_type(body) is None and (late := _LATE_START.match(body)):
        at = Position(path, body.count("\n", 0, late.start(1)) + 1)
        message = f"cloud-init would ignore {name}, since only its first line can say what kind of script it is"
        return [Problem(at=at, message=message, fix="make this line the first")]
    if is_part and part_type(body) is None:
        fix = "start it with #!, #cloud-config, #cloud-boothook, #include or `## template: jinja`"
        return [Problem(at=start, message="the first line does not say what kind of part this is", fix=fix)]
    if fault := yaml_fault(body):
        message = f"cloud-init would ignore the cloud-config: line {fault.line} of {name} is {fault.reason}"
        return [Problem(at=Position(path, fault.line), message=message, fix="correct the YAML there")]
    fix = "correct it, or list the parts under `user_data`, each in a file of its own"
    faults = [Problem(at=start, message=f"{name}: {message}", fix=fix) for message in _mime_faults(body)]
    return faults or list(_lost_settings(path, body))


def _mime_faults(body: str) -> list[str]:
    if not mime.looks_like_mime(body.encode()):
        return []
    try:
        # AWS's own examples end in a boundary that does not close, and every part runs.
        return [warning for warning in decode(body).warnings if warning != mime.LEFT_OPEN]
    except BridgeError as cause:
        return [problem.message for problem in cause.problems]


def _lost_settings(path: Path, body: str) -> Iterator[Problem]:
    at = Position(path, 1)
    for each in yaml_documents(body):
        if each.is_cloud_config and not each.is_template and not yaml_fault(each.text, "text/cloud-config"):
            root, duplicates = parse_yaml(each.text, path)
            if not (isinstance(root, Mapping) or (isinstance(root, Scalar) and root.is_null)):
                message = f"cloud-init would ignore the cloud-config of {path.name}, which is not a mapping"
                yield Problem(at=at, message=message, fix="write settings such as `runcmd:` at its top level")
            for first, second in duplicates:
                message = f"lines {first.line} and {second.line} of the cloud-config of {path.name} have the same key"
                yield Problem(at=at, message=f"{message}, and cloud-init would drop the first", fix="join the two")
