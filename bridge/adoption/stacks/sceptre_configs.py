"""Read a Sceptre config with all that it inherits, and fill in the Jinja expressions that the files determine."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.adoption.stacks.find_templates import MAX_FILE_SIZE
from bridge.cloudformation.parsing.scalars import boolean_of, is_coerced_by_yaml
from bridge.cloudformation.parsing.template import text_of
from bridge.document import Mapping as MappingNode
from bridge.document import Node, Scalar, parse_document, read_text
from bridge.document.nodes import members, walk
from bridge.model.problems import BridgeError, Position, Problem, error
from bridge.output.user_files import FoundFiles

UNKNOWN = "\ue000"  # stands for an expression that is not worked out; YAML takes it as a letter
_TAG = re.compile(r"\{\{(.*?)(?:\}\}|\Z)|\{#.*?(?:#\}|\Z)|\{%", re.DOTALL)
_OPERAND = r"""(?:"[^"\\\n]*"|'[^'\\\n]*'|0|[1-9][0-9]*|[A-Za-z_]\w*(?:\.\w+|\[["'][\w-]+["']\])*)"""
_EXPRESSION = re.compile(rf"({_OPERAND})(?:\s*\|\s*(?:default|d)\(\s*({_OPERAND})\s*\))?(?:\s*\|\s*(lower|upper))?")
# These depend on how Sceptre is run, or are Jinja's own words.
_NOT_IN_FILES = {"environment_variable", "command_path", "project_path", "stack_group_path", "stack_group_config"}
_NOT_IN_FILES |= {"true", "false", "none", "True", "False", "None"}
GROUP_FILE = "config.yaml"
_PIPELINES = (".github/workflows/*", ".circleci/*", ".*.yml", ".*.yaml")
_VAR_OPTION = re.compile(r"""--var(?:-file|[ =]+["']?(\w*))""")
_TOP_KEY = re.compile(r"""^["']?(\w+)["']?[ \t]*:""", re.MULTILINE)


@dataclass(frozen=True, kw_only=True, slots=True)
class JinjaVariables:
    """What the Jinja expressions of one config can refer to."""

    group: Mapping[str, Node]  # what the stack groups above the file set
    uncertain: Collection[str] = ()  # names that a stack config of the same name sets further up
    is_stack: bool  # only a stack's config has `stack_group_config`
    may_be_passed: Callable[[str], bool]  # whether anything in the repository may give this `var`


def render(text: str, path: Path, context: JinjaVariables) -> tuple[str, list[tuple[str, Position]]]:
    """Fill in the expressions, line for line. Also return each `var` whose default was taken."""
    assumed = []

    def filled(match: re.Match[str]) -> str:
        at = Position(path, text.count("\n", 0, match.start()) + 1)
        if match[0] == "{%" or match[0][2:3] == "-" or match[0][-3:-2] == "-" or (match[1] and "\n" in match[1]):
            message = "this Sceptre config has Jinja that init does not work out, so its stacks are not in the manifest"
            raise error(message, at=at, fix="add them by hand")
        if match[1] is None:
            return "\n" * match[0].count("\n")
        if not (parts := _EXPRESSION.fullmatch(match[1].strip())):
            return UNKNOWN
        value = _value(parts[1], context)
        if value is None and parts[2]:
            value = _value(parts[2], context)
            if _names(parts[1])[0] == "var" and value not in (None, UNKNOWN):
                assumed.append((parts[1], at))
        if value is None or "\n" in value:
            return UNKNOWN
        return {"lower": value.lower(), "upper": value.upper()}.get(parts[3], value)

    return _TAG.sub(filled, text), assumed


def _names(operand: str) -> list[str]:
    return re.findall(r"[\w-]+", operand) or [""]


def _value(operand: str, context: JinjaVariables) -> str | None:
    """An operand's value, or None if Jinja would find it undefined."""
    if operand[0] in "\"'" or operand.isdigit():
        return operand if operand.isdigit() else operand[1:-1]
    first, *rest = _names(operand)
    if first == "var":
        return UNKNOWN if len(rest) != 1 or context.may_be_passed(rest[0]) else None
    if first == "stack_group_config" and context.is_stack and rest:
        first, *rest = rest
    if first in _NOT_IN_FILES or first in context.uncertain or f"{first}_inheritance" in context.group:
        return UNKNOWN
    node = context.group.get(first)
    for name in rest:
        if not isinstance(node, MappingNode) or node.tag:
            return UNKNOWN
        node = members(node).get(name)
    if node is None:
        return None
    if not isinstance(node, Scalar) or (text := text_of(node)) is None:
        return UNKNOWN
    if not node.style and (meaning := boolean_of(text)):
        return meaning.capitalize()  # as Python prints it
    return UNKNOWN if is_coerced_by_yaml(node) else text


@dataclass(frozen=True, kw_only=True, slots=True)
class SceptreConfig:
    """The config of a stack or a stack group, merged with what it inherits."""

    path: Path
    values: Mapping[str, Node] = field(default_factory=dict)
    parameters: Mapping[str, Node] = field(default_factory=dict)

    def text(self, name: str) -> str | None:
        return known_text(self.values.get(name))


class SceptreReader:
    """The configs of one Sceptre project, each read once."""

    def __init__(self, folder: Path, files: FoundFiles, may_be_passed: Callable[[str], bool]) -> None:
        self.folder = folder  # the one named config
        self.notes: list[Problem] = []
        self._kept, self._ignored, self._may_be_passed = set(files.kept), set(files.ignored), may_be_passed
        self._groups: dict[Path, SceptreConfig] = {}
        self._stacks: dict[Path, SceptreConfig] = {}
        self._file_of: dict[Node, Path] = {}

    def at(self, node: Node) -> Position:
        return Position(self._file_of[node], node.line)

    def has(self, path: Path) -> bool:
        return path in self._kept

    def stack(self, path: Path) -> SceptreConfig:
        """A stack's config. It inherits from its groups, and from a file of its name in a group above."""
        if path not in self._stacks:
            config = group = self._group(path.parent)
            for folder in reversed([parent for parent in path.parents if parent.is_relative_to(self.folder)]):
                config = self._merged(config, folder / path.name, group, is_stack=True)
            self._stacks[path] = config
        return self._stacks[path]

    def _group(self, folder: Path) -> SceptreConfig:
        if folder not in self._groups:
            above = SceptreConfig(path=folder) if folder == self.folder else self._group(folder.parent)
            self._groups[folder] = self._merged(above, folder / GROUP_FILE, above, is_stack=False)
        return self._groups[folder]

    def _merged(self, above: SceptreConfig, path: Path, group: SceptreConfig, *, is_stack: bool) -> SceptreConfig:
        if path in self._ignored:
            message = "git ignores this Sceptre config, so its stacks are not in the manifest"
            raise error(message, at=Position(path), fix="add them by hand")
        if path not in self._kept:
            return replace(above, path=path)
        uncertain = [name for name, node in above.values.items() if node is not group.values.get(name)]
        context = JinjaVariables(
            group=group.values, uncertain=uncertain, is_stack=is_stack, may_be_passed=self._may_be_passed
        )
        own = self._read(path, context)
        merged = SceptreConfig(path=path, values={**above.values, **own}, parameters=above.parameters)
        if (node := own.get("parameters")) is None:
            return merged
        if not isinstance(node, MappingNode) or node.tag or UNKNOWN in "".join(node.values):
            message = "the names of these parameters are not in the files, so their stacks are not in the manifest"
            raise error(message, at=self.at(node), fix="add them by hand")
        inherited = above.parameters if merged.text("parameters_inheritance") == "merge" else {}
        return replace(merged, parameters={**inherited, **node.values})

    def _read(self, path: Path, context: JinjaVariables) -> dict[str, Node]:
        text, assumed = render(read_text(path), path, context)
        try:
            root = parse_document(text, path).root
        except BridgeError as cause:  # what a parser takes for syntax may be a password
            problems = (
                replace(problem, message=problem.message.replace(problem.quote, "", 1)) for problem in cause.problems
            )
            raise BridgeError(*problems) from None
        if UNKNOWN in "".join(members(root)) or UNKNOWN in (text_of(root) or ""):
            message = "the keys of this Sceptre config are not in the files, so its stacks are not in the manifest"
            raise error(message, at=Position(path), fix="add them by hand")
        self._file_of |= dict.fromkeys(walk(root), path)
        fix = "if Sceptre is run with that variable, correct the manifest"
        self.notes += (Problem(message=f"{name} is taken to keep its default", at=at, fix=fix) for name, at in assumed)
        return {name: node for name, node in members(root).items() if not (isinstance(node, Scalar) and node.is_null)}


def known_text(node: Node | None) -> str | None:
    text = text_of(node)
    return None if text is None or UNKNOWN in text else text


def passed_variables(files: FoundFiles, top: Path, project: Path, own: Collection[Path]) -> Callable[[str], bool]:
    """A test of whether a script, a pipeline or a file may set a `var`. `own` are the configs and templates."""
    names: set[str] = set()
    pipelines = [path for pattern in _PIPELINES for path in top.glob(pattern)]
    for path in (*files.kept, *files.ignored, *pipelines):
        if path not in own and path.is_file() and path.stat().st_size <= MAX_FILE_SIZE:
            with suppress(BridgeError):
                text = read_text(path)
                names.update(_VAR_OPTION.findall(text) if "sceptre" in text.lower() else ())
                if path.suffix in (".yaml", ".yml") and path.is_relative_to(project) and path not in pipelines:
                    names.update(_TOP_KEY.findall(text))
    return lambda name: name in names or "" in names  # the empty name stands for a file of variables
