"""Read the files that a stack's `parameter_file` names, in whichever form each is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bridge import document as nodes
from bridge.document import Document, Mapping, Node, parse_document, read_text
from bridge.document.nodes import is_null, members
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any
from bridge.parameter_files.formats import NAME, unquoted
from bridge.parameter_files.git_sync import deployment_destination, is_deployment_file, read_deployment_file
from bridge.parameter_files.model import Destination, FileContent, ParameterSetting, StackFiles, unknown_setting
from bridge.parameter_files.node_values import data_of, setting_of, settings_in, text_in
from bridge.parameter_files.sam_overrides import OverridesReader, is_coerced_by_sam
from bridge.parameter_files.samconfig import is_samconfig, read_samconfig, sam_destinations

_Pair = tuple[str, ParameterSetting]

_FORMS = "write a list of ParameterKey and ParameterValue, a mapping of names to values, or Name=value lines"
_FOR_SAM = re.compile(r".*\.(sam\.ya?ml|toml)")
_ITEM_FIELDS = (
    ("ParameterKey", "ParameterValue", "UsePreviousValue"),
    ("parameter_key", "parameter_value", "use_previous_value"),
)

_LINE = re.compile(r"ParameterKey=([\w.-]+),ParameterValue=(.*)|(?:export[ \t]+)?([\w.-]+)[ \t]*=(.*)")
_QUOTED = re.compile(r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)')(?:[ \t]+#.*)?""")
_SHORTHAND = re.compile(r"""[,\\"']""")
_COMMENT = re.compile(r"[ \t]#")
_SEVERAL_PAIRS = re.compile(r"""\S*(?:[ \t]+\w+=(?:"[^"]*"|'[^']*'|(?!["'])\S*))+""")


class ParameterFileReader:
    """A reader parses each parameter file of a run once. Threads may share it, and at worst read one twice."""

    def __init__(self) -> None:
        self._parsed: dict[Path, Document | FileContent] = {}
        self._stacks: dict[tuple[tuple[Path, ...], str, Position, tuple[Path, ...]], StackFiles] = {}

    def read(
        self, paths: Sequence[Path], section: str, named_at: Position, folders: tuple[Path, ...] = ()
    ) -> StackFiles:
        """Read a stack's files.

        This raises nothing: a broken file is a problem only for a command that builds its stack.

        `folders` are where SAM CLI may run, for a samconfig's `file://`.
        """
        key = (tuple(paths), section, named_at, folders)
        if key not in self._stacks:
            contents, problems = [], list[Problem]()
            for path in paths:
                try:
                    contents.append(self._content(path, section, named_at, folders))
                except BridgeError as cause:
                    # What a parser takes for syntax may be a password.
                    problems += (
                        replace(problem, message=problem.message.replace(problem.quote, "", 1))
                        for problem in cause.problems
                    )
            self._stacks[key] = StackFiles(paths=key[0], contents=tuple(contents), problems=tuple(problems))
        return self._stacks[key]

    def destinations(self, path: Path) -> list[Destination]:
        """Return where a samconfig or a Git sync file deploys.

        Any other file gives nothing, as does one that cannot be read.
        """
        with suppress(BridgeError):  # `read` gives the reason
            document = self._parse(path, Position(path))
            if isinstance(document, Document) and isinstance(root := document.root, Mapping):
                return sam_destinations(document) if is_samconfig(document) else deployment_destination(document, root)
        return []

    def _content(self, path: Path, section: str, named_at: Position, folders: tuple[Path, ...]) -> FileContent:
        if isinstance(document := self._parse(path, named_at), FileContent):
            return document
        root = document.root
        if is_samconfig(document):
            return read_samconfig(document, section, self._included, folders)
        if _FOR_SAM.fullmatch(path.name):
            settings = OverridesReader(self._included).settings(document, root)
            # SAM CLI unquotes once more for the option that names the file.
            return FileContent(
                settings={name: replace(setting, text=unquoted(setting.text)) for name, setting in settings.items()},
                format="sam",
                is_flat=True,
            )
        if isinstance(root, nodes.Sequence):
            format = "deploy" if any(text_in(item) for item in root.items) else None
            return FileContent(settings=_without_repeats(_item(document, item) for item in root.items), format=format)
        if isinstance(root, Mapping):
            return _of_mapping(document, root)
        raise error("this is not a parameter file", at=document.at(root), fix=_FORMS)

    def _included(self, path: Path, named_at: Position) -> Document:
        if isinstance(document := self._parse(path, named_at), Document):
            return document
        if document.settings:
            raise error("SAM CLI does not read Name=value lines", at=Position(path, 1), fix="write Name: value")
        return parse_document("", path)

    def _parse(self, path: Path, named_at: Position) -> Document | FileContent:
        if path not in self._parsed:
            self._parsed[path] = _parse(path, named_at)
        return self._parsed[path]


def _parse(path: Path, named_at: Position) -> Document | FileContent:
    if "\0" in str(path):
        raise error("a path cannot hold a null character", at=named_at, fix="check the path")
    if path.suffix == ".toml":
        from bridge.document.toml_tree import read_toml

        return read_toml(path, named_at=named_at)
    text = read_text(path, named_at=named_at)
    if not text.strip():
        raise error("the parameter file is empty", at=Position(path, 1), fix="write its parameters, or {} for none")
    if _has_name_value_lines(text):
        return FileContent(settings=_without_repeats(_read_lines(text, path)), is_flat=True)
    document = parse_document(text, path)
    raise_any(
        Problem(at=document.at(again), message=f"{again.text} is given twice", fix=f"keep this or line {first.line}")
        for first, again in document.duplicates
    )
    return document


def _without_repeats(pairs: Iterable[_Pair]) -> dict[str, ParameterSetting]:
    settings: dict[str, ParameterSetting] = {}
    problems = []
    for name, setting in pairs:
        first = settings.setdefault(name, setting)
        differs = (first.text, first.keeps_previous) != (setting.text, setting.keeps_previous)
        if first is not setting and (differs or first.fault or setting.fault):
            fix = f"keep this or line {first.at.line}"
            problems.append(Problem(at=setting.at, message=f"{name} is given twice", fix=fix))
    raise_any(problems)
    return settings


def _item(document: Document, item: Node) -> _Pair:
    name, equals, value = (text_in(item) or "").partition("=")
    if equals and NAME.fullmatch(name) and name != "ParameterKey":
        return name, ParameterSetting(at=document.at(item), text=value)
    fields = members(item)
    for key_field, value_field, previous_field in _ITEM_FIELDS:
        if name := text_in(fields.get(key_field)) or "":
            at = document.at(fields[key_field])
            if (text_in(fields.get(previous_field)) or "").lower() != "true":
                return name, setting_of(name, fields.get(value_field), at)
            return name, ParameterSetting(at=at, keeps_previous=True)
    fix = 'write {"ParameterKey": "Name", "ParameterValue": "value"}, or "Name=value"'
    raise error("this item names no parameter", at=document.at(item), fix=fix)


def _of_mapping(document: Document, root: Mapping) -> FileContent:
    if is_deployment_file(root):
        return read_deployment_file(document, root)
    if any(isinstance(root.values.get(name), Mapping) for name in ("Parameters", "Tags", "StackPolicy")):
        return _template_configuration(document, root)
    settings = settings_in(document, root)
    for name, node in root.values.items() if document.path.suffix in (".yaml", ".yml") else ():
        if is_coerced_by_sam(node) or unquoted(settings[name].text) != settings[name].text:
            settings[name] = replace(settings[name], differs_in_sam=True)
    return FileContent(settings=settings, is_flat=True)


def _template_configuration(document: Document, root: Mapping) -> FileContent:
    """Read a template configuration file of CodePipeline."""
    for name, node in root.values.items():
        at = document.at(root.keys[name])
        if name not in ("Parameters", "Tags", "StackPolicy"):
            message = f"a parameter file with Parameters, Tags or StackPolicy cannot also have {name}"
            raise error(message, at=at, fix="remove it; if this is a template, name the parameter file instead")
        if not (isinstance(node, Mapping) or is_null(node)):
            raise error(f"{name} must be a mapping", at=at, fix='write each as "Name": "value"')
    parts = {name: node for name, node in root.values.items() if isinstance(node, Mapping)}
    settings = settings_in(document, parts.pop("Parameters", None))
    carried = {name: data_of(node, typed=name == "StackPolicy") for name, node in parts.items()}
    return FileContent(settings=settings, format="codepipeline", carried=carried)


def _has_name_value_lines(text: str) -> bool:
    first = next(_lines(text), None)
    return first is None or bool(_LINE.fullmatch(first[1]))


def _read_lines(text: str, path: Path) -> list[tuple[str, ParameterSetting]]:
    found, problems = [], []
    for number, line in _lines(text):
        at = Position(path, number)
        if match := _LINE.fullmatch(line):
            name = match[1] or match[3]
            if match[1] and _SHORTHAND.search(match[2]):
                reason = "has a comma, a quote or a backslash, which AWS CLI's shorthand reads in a way of its own"
                found.append((name, unknown_setting(name, reason, at, f"write the line as {name}=value")))
                continue
            found.append((name, _line_setting(name, match[2] or match[4] or "", at)))
        else:
            fix = "write Name=value, or start a comment with #; a value cannot go on in the next line"
            problems.append(Problem(at=at, message="this line is not Name=value", fix=fix))
    raise_any(problems)
    return found


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if (line := line.strip(" \t")) and line[0] not in "#;":
            yield number, line


def _line_setting(name: str, written: str, at: Position) -> ParameterSetting:
    if (text := written.lstrip(" \t")).startswith(('"', "'")):
        if match := _QUOTED.fullmatch(text):
            return ParameterSetting(at=at, text=match[2] or re.sub(r'\\(["\\])', r"\1", match[1] or ""))
        return unknown_setting(name, "has a quote that does not end with its value", at, "quote the whole value")
    text = _COMMENT.split(written, maxsplit=1)[0].strip(" \t")
    if text.endswith((" \\", "\t\\")):
        return unknown_setting(name, "ends in a backslash, as in a shell command", at, "remove it, or quote the value")
    if _SEVERAL_PAIRS.fullmatch(text):
        return unknown_setting(name, "shares its line with another name", at, "give each a line, or quote the value")
    return ParameterSetting(at=at, text=text)
