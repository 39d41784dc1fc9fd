"""Which .tfvars files belong to which root, and what they give its variables in each environment."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.model.naming_conventions import region_in
from bridge.model.problems import BridgeError, Position, Problem
from bridge.output.user_files import FoundFiles
from bridge.terraform.evaluation.values import Cause, UnknownValue
from bridge.terraform.hcl.module import Module, is_loaded_always, read_file
from bridge.terraform.hcl.nodes import Expression, Literal, literal_text

_VAR_FILE = re.compile(r"(?!.*(example|sample)).*\.tfvars(\.json)?")

Given = dict[str, Expression | UnknownValue]


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class VarFile:
    """A .tfvars or .tfvars.json file."""

    path: Path
    values: Mapping[str, Expression] | None  # None where it cannot be read
    is_ignored: bool

    def is_loaded_always(self, root: Path) -> bool:
        return self.path.parent == root and is_loaded_always(self.path.name)

    def text(self, variable: str | None) -> str | None:
        return None if self.is_ignored else literal_text((self.values or {}).get(variable or ""))

    def given(self, variables: Iterable[str]) -> Given:
        """An ignored file is one machine's, and may hold secrets: it tells only which defaults not to trust."""
        where = Position(self.path)
        if self.values is None:
            return {
                name: UnknownValue(f"var.{name} may be set in {where}", "mend that file", cause=Cause.VARIABLE)
                for name in variables
            }
        if self.is_ignored:
            return {
                name: UnknownValue(f"var.{name} is set in {where}, which git ignores", cause=Cause.VARIABLE)
                for name in self.values
            }
        return dict(self.values)


def variable_names(module: Module) -> list[str]:
    return [block.labels[0] for block in module.of_kind("variable") if block.labels]


def var_files_by_root(
    files: FoundFiles,
    roots: Sequence[Module],
    code_folders: Container[Path],
    module_in: Callable[[Path], Module],
    problems: list[Problem],
) -> dict[Path, list[VarFile]]:
    """A file belongs to the nearest code above it, and to the nearest roots that declare what that code does not."""
    found: dict[Path, list[VarFile]] = {root.folder: [] for root in roots}
    for file in _read(files, problems):
        names = set(file.values or ())
        if owner := next((folder for folder in file.path.parents if folder in code_folders), None):
            if not any(root.folder.is_relative_to(owner) for root in roots):
                continue
            own = names.intersection(variable_names(module_in(owner)))
            is_beside = file.path.parent == owner
            if owner in found and (own or is_beside or not names):
                found[owner].append(file)
            names -= names if file.is_loaded_always(owner) and own else own
        users = [root.folder for root in roots if names and not names.isdisjoint(variable_names(root))]
        above = (parent for parent in file.path.parents if owner is None or parent.is_relative_to(owner))
        groups = ([user for user in users if user.is_relative_to(parent)] for parent in above)
        for folder in next(filter(None, groups), []):
            found[folder].append(file)
    return found


def set_by_some(files: Sequence[VarFile], variables: Sequence[str], main: VarFile | None) -> dict[str, UnknownValue]:
    """Variables that only some of one environment's files set, since each may be for a deployment of its own.

    `main` is the file that is named after the environment alone. It holds unless another looks like a stand-in for it.
    """
    read = {file: set(variables).intersection(file.values or ()) for file in files if not file.is_ignored}
    fix = "set it in each of them, or if they are for different environments, name each with --env"
    unknown: dict[str, UnknownValue] = {}
    for file, names in read.items():
        for other, its_names in read.items():
            if its_names and (file is not main or names & its_names or region_in(Path(other.path.name))):
                message = f"is set in {Position(file.path)} and not in {Position(other.path)}"
                unknown |= {n: UnknownValue(f"var.{n} {message}", fix, cause=Cause.VARIABLE) for n in names - its_names}
    return unknown


def merged_values(files: Iterable[VarFile], variables: Sequence[str]) -> Given:
    """The files' values. Their order is not known, so a variable on which they differ is unknown."""
    merged: Given = {}
    for file in files:
        for name, value in file.given(variables).items():
            first = merged.setdefault(name, value)
            if isinstance(value, UnknownValue):
                merged[name] = value
            elif isinstance(first, Expression) and _spelling(first) != _spelling(value):
                fix = "if the files are for different environments, name each with --env"
                merged[name] = UnknownValue(
                    f"var.{name} differs between {first.at} and {value.at}", fix, cause=Cause.VARIABLE
                )
    return merged


def _spelling(expression: Expression) -> list[object]:
    return [node.value if isinstance(node, Literal) else node.source for node in expression.walk()]


def _read(files: FoundFiles, problems: list[Problem]) -> Iterator[VarFile]:
    for path in (*files.kept, *files.ignored):
        if _VAR_FILE.fullmatch(path.name):
            try:
                values = read_file(path).attributes
            except BridgeError as cause:
                problems += cause.problems
                values = None
            yield VarFile(path=path, values=values, is_ignored=path in files.ignored)
