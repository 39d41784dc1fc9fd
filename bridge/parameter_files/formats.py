"""The formats of `generate-params`, how to write the four that hold only parameters, and SAM CLI's quoting."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from bridge.model.problems import Problem, raise_any
from bridge.parameter_files.model import Data, StackFiles

PLAIN_FORMATS = ("cli", "deploy", "codepipeline", "sam")
FORMATS = (*PLAIN_FORMATS, "samconfig", "gitsync")
SAM_FORMATS = ("sam", "samconfig")
DEFAULT_FORMAT = "cli"
NAME = re.compile(r"[A-Za-z0-9_]+")

_FILE_NAMES = {"sam": "params.sam.yaml", "samconfig": "samconfig.toml", "gitsync": "deployment.yaml"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE = re.compile(r"""\\(?=[ "'])""")


def file_name(format: str) -> str:
    return _FILE_NAMES.get(format, "params.json")


def default_format(files: StackFiles, folder: Path | None = None) -> str:
    """Return the format for a stack when none is asked for: that of its own files. Those that hold more come first.

    Failing that, a file that an earlier run wrote in `folder` is kept current, where `params.json` would remove it.
    """
    own = {content.format for content in files.contents}
    for format in ("samconfig", "gitsync", "codepipeline", "sam", "deploy"):
        if format in own:
            return format
    earlier = format_written_in(folder) if folder else None
    return earlier if earlier and earlier in _FILE_NAMES else DEFAULT_FORMAT


def format_written_in(folder: Path) -> str | None:
    """Return the format of the parameter file that an earlier run left there."""
    try:
        for format, name in _FILE_NAMES.items():
            if (folder / name).is_file():
                return format
        data = json.loads((folder / file_name(DEFAULT_FORMAT)).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if isinstance(data, dict):
        return "codepipeline"
    return "deploy" if isinstance(data, list) and any(isinstance(item, str) for item in data) else "cli"


def render_parameters(
    parameters: Mapping[str, str], format: str, carried: Mapping[str, Data] | None = None, kept: Iterable[str] = ()
) -> bytes:
    """Render the file, in the order given.

    It is ASCII, since AWS CLI and SAM CLI decode a file by the machine's locale.

    `kept` keep their previous values. `update-stack` and change sets must be told so, or they take the Default.
    """
    raise_any(uncarried(parameters, format))
    if format == "sam":
        # SAM CLI unquotes each value once for the file, and once more for the option that names the file.
        lines = (f"{yaml_string(name)}: {yaml_string(quoted(quoted(value)))}\n" for name, value in parameters.items())
        return ("".join(lines) or "{}\n").encode()
    data = {
        "cli": [
            *({"ParameterKey": name, "ParameterValue": value} for name, value in parameters.items()),
            *({"ParameterKey": name, "UsePreviousValue": True} for name in kept),
        ],
        "deploy": [f"{name}={value}" for name, value in parameters.items()],
        "codepipeline": {"Parameters": dict(parameters), **(carried or {})},
    }[format]
    return (json.dumps(data, indent=2) + "\n").encode()


def uncarried(parameters: Mapping[str, str], format: str) -> Iterator[Problem]:
    for name, value in parameters.items():
        if not NAME.fullmatch(name):
            message = f"the {format} format cannot carry the parameter name {name!r}"
            yield Problem(message=message, fix="use letters and digits")
        elif _SURROGATE.search(value):
            message = f"the {format} format cannot carry the value of {name}, which is not UTF-8 text"
            yield Problem(message=message, fix="give it as UTF-8, or in base64")


def yaml_string(text: str) -> str:
    return '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'


def quoted(text: str) -> str:
    """Return what SAM CLI reads as this text, since it takes off outer quotes and some backslashes."""
    text = _ESCAPE.sub(r"\\\\", text)
    return f"'{text}'" if _is_wrapped(text) else text


def unquoted(text: str) -> str:
    return _ESCAPE.sub("", text[1:-1] if _is_wrapped(text) else text)


def _is_wrapped(text: str) -> bool:
    return text[:1] in ('"', "'") and text[0] == text[-1]
