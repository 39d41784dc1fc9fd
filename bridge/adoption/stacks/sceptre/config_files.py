"""Read a Sceptre config with all that it inherits."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.adoption.stacks.sceptre.jinja import UNKNOWN, Context, render
from bridge.adoption.stacks.templates import MAX_FILE_SIZE
from bridge.cloudformation.parsing.template import members, text_of
from bridge.document import Mapping as MappingNode
from bridge.document import Node, Scalar, parse_document, read_text
from bridge.document.nodes import walk
from bridge.model.problems import BridgeError, Position, Problem, error
from bridge.output.user_files import FoundFiles

GROUP_FILE = "config.yaml"
_PIPELINES = (".github/workflows/*", ".circleci/*", ".*.yml", ".*.yaml")
_VAR_OPTION = re.compile(r"""--var(?:-file|[ =]+["']?(\w*))""")
_TOP_KEY = re.compile(r"""^["']?(\w+)["']?[ \t]*:""", re.MULTILINE)


@dataclass(frozen=True, kw_only=True, slots=True)
class Config:
    path: Path
    values: Mapping[str, Node] = field(default_factory=dict)
    parameters: Mapping[str, Node] = field(default_factory=dict)

    def text(self, name: str) -> str | None:
        return known_text(self.values.get(name))


class ConfigReader:
    """The configs of one project."""

    def __init__(self, folder: Path, files: FoundFiles, may_be_passed: Callable[[str], bool]) -> None:
        self.folder = folder  # the one named config
        self.notes: list[Problem] = []
        self._kept, self._ignored, self._may_be_passed = set(files.kept), set(files.ignored), may_be_passed
        self._groups: dict[Path, Config] = {}
        self._stacks: dict[Path, Config] = {}
        self._file_of: dict[Node, Path] = {}

    def at(self, node: Node) -> Position:
        return Position(self._file_of[node], node.line)

    def has(self, path: Path) -> bool:
        return path in self._kept

    def stack(self, path: Path) -> Config:
        """A stack also inherits from a file of its name in a group above."""
        if path not in self._stacks:
            config = group = self._group(path.parent)
            for folder in reversed([each for each in path.parents if each.is_relative_to(self.folder)]):
                config = self._merged(config, folder / path.name, group, is_stack=True)
            self._stacks[path] = config
        return self._stacks[path]

    def _group(self, folder: Path) -> Config:
        if folder not in self._groups:
            above = Config(path=folder) if folder == self.folder else self._group(folder.parent)
            self._groups[folder] = self._merged(above, folder / GROUP_FILE, above, is_stack=False)
        return self._groups[folder]

    def _merged(self, above: Config, path: Path, group: Config, *, is_stack: bool) -> Config:
        if path in self._ignored:
            message = "git ignores this Sceptre config, so its stacks are not in the manifest"
            raise error(message, at=Position(path), fix="add them by hand")
        if path not in self._kept:
            return replace(above, path=path)
        uncertain = [name for name, node in above.values.items() if node is not group.values.get(name)]
        context = Context(group=group.values, uncertain=uncertain, is_stack=is_stack, may_be_passed=self._may_be_passed)
        own = self._read(path, context)
        merged = Config(path=path, values={**above.values, **own}, parameters=above.parameters)
        if (node := own.get("parameters")) is None:
            return merged
        if not isinstance(node, MappingNode) or node.tag or UNKNOWN in "".join(node.values):
            message = "the names of these parameters are not in the files, so their stacks are not in the manifest"
            raise error(message, at=self.at(node), fix="add them by hand")
        inherited = above.parameters if merged.text("parameters_inheritance") == "merge" else {}
        return replace(merged, parameters={**inherited, **node.values})

    def _read(self, path: Path, context: Context) -> dict[str, Node]:
        text, assumed = render(read_text(path), path, context)
        try:
            root = parse_document(text, path).root
        except BridgeError as cause:  # what a parser takes for syntax may be a password
            problems = (replace(each, message=each.message.replace(each.quote, "", 1)) for each in cause.problems)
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
    """Tells whether a script, a pipeline or a file of variables may set a `var`. `own` are configs and templates."""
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
