"""Evaluate the expressions of one Terragrunt file, with Terragrunt's own functions and names."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from bridge.model.paths import relative_path
from bridge.model.problems import BridgeError, Position, Problem
from bridge.terraform.evaluation import functions
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import (
    AbsolutePath,
    Cause,
    HclValue,
    InvalidValue,
    UnknownValue,
    known,
    text_or_none,
)
from bridge.terraform.hcl.module import Module, merged_module, read_file
from bridge.terraform.hcl.native_syntax import parse_template
from bridge.terraform.hcl.nodes import (
    Access,
    Block,
    Expression,
    FunctionCall,
    Name,
    StringTemplate,
    key_of,
    literal_text,
)
from bridge.terraform.terragrunt.merging import MAX_MEMBERS, PartlyKnown, merged, nested_values, split_object, wholly

UNIT_FILE = "terragrunt.hcl"
# Unlike those of Path, these never raise, whatever path a file names.
exists, is_file, is_folder = os.path.exists, os.path.isfile, os.path.isdir
_RUN_TIME_FUNCTIONS = {
    *("run_cmd", "sops_decrypt_file", "get_platform", "get_working_dir", "get_terragrunt_source_cli_flag"),
    *("get_terraform_command", "get_terraform_cli_args", "get_aws_account_id", "get_aws_account_alias"),
    *("get_aws_caller_identity_arn", "get_aws_caller_identity_user_id"),
}
_COMMANDS_WITH_VARS = ("apply", "console", "destroy", "import", "plan", "push", "refresh")
_VALUES_FILE = "terragrunt.values.hcl"


@dataclass(frozen=True, slots=True)
class UnitFiles:
    may_read: Callable[[Path], bool]
    problems: list[Problem] = field(default_factory=list)

    def parsed(self, path: Path, named_at: Position) -> Block | UnknownValue:
        if not is_file(path):
            return self.missing(path, named_at)
        if not self.may_read(path):
            reason = f"it depends on {Position(path)}, which is not among the files that are read"
            return UnknownValue(reason, cause=Cause.FILE)
        try:
            return read_file(path)
        except BridgeError as cause:
            self.problems.extend(cause.problems)
            return UnknownValue(
                f"it depends on {Position(path)}, which cannot be read", "mend that file", cause=Cause.FILE
            )

    def missing(self, path: Path, named_at: Position) -> UnknownValue:
        return self.unread(f"{Position(path)} does not exist", named_at, "check the path")

    def unread(self, message: str, at: Position, fix: str | None = None) -> UnknownValue:
        """Records a problem, and gives the value of whatever depends on it."""
        self.problems.append(Problem(message=message, at=at, fix=fix))
        return UnknownValue(message, fix or "add the entry to the manifest by hand", cause=Cause.FILE)


def joined(folder: Path, path: str) -> Path:
    """As Terragrunt joins paths: `..` takes a name off, even that of a link."""
    return Path(os.path.normpath(folder / path))


@dataclass(frozen=True, kw_only=True, eq=False)
class FileContext:
    """Where a file is read from. An included file is read from the folder of the file that includes it."""

    files: UnitFiles
    folder: Path
    unit_folder: Path  # differs from `folder` inside read_terragrunt_config()
    read_config: Callable[[Path, Position], HclValue]
    includes: Mapping[str, Path | UnknownValue] = field(default_factory=dict)  # by label; a bare one has ""
    exposed: Callable[[str], HclValue] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class FileScope(ModuleScope):
    file: Block
    context: FileContext
    template_values: Mapping[str, HclValue] = field(default_factory=dict)  # inside templatefile()

    def template(self, path: Expression, values: Expression) -> tuple["FileScope", Expression]:
        """The template that templatefile() is given, and the scope inside it."""
        text, given = self._file_function("file", path), self.value(values)
        if not isinstance(text, str) or not isinstance(given, dict):
            raise UnknownValue("templatefile() is not given an object")
        try:
            return replace(self, template_values=given), parse_template(text, path.at)
        except BridgeError:
            raise UnknownValue(f"the template at {path.at} cannot be read", cause=Cause.FILE) from None

    def local_values(self) -> dict[str, HclValue]:
        with self._elsewhere():
            return {name: self._local(name) for _, name in self.module.declared}

    def _evaluated(self, expression: Expression) -> HclValue:
        """Only a merge, a reference and an access may give a partly known object."""
        match expression:
            case FunctionCall(function="merge", operands=parts):
                values = [self._member(part) for part in parts]
                if any(isinstance(value, UnknownValue) for value in values):
                    return known(merged(values))
                return functions.call("merge", values, self, self.root, self.may_read)
            case Name(name=name) if name not in self._progress.bound:
                return known(self._referenced(name, [])[0])
            case Access() | Name() | StringTemplate(operands=(_,)):
                return super()._evaluated(expression)
        try:
            return self._call(expression) if isinstance(expression, FunctionCall) else super()._evaluated(expression)
        except PartlyKnown as unknown:
            raise wholly(unknown) from None

    def _accessed(self, start: Expression, steps: list[Access]) -> HclValue:
        if isinstance(start, Name):
            return super()._accessed(start, steps)
        value = self._member(start)
        for step in steps:
            value = self._step(value, step.operands[1], step)
        return value

    def _step(self, collection: HclValue, key: Expression, whole: Expression) -> HclValue:
        if isinstance(collection, PartlyKnown):
            return collection.members.get(self.text(key), wholly(collection))
        return super()._step(collection, key, whole)

    def _tried(self, expression: Expression) -> HclValue:
        """A missing file that `try` or `can` allows for is no problem."""
        problems = self.context.files.problems
        count, result = len(problems), super()._tried(expression)
        if isinstance(result, InvalidValue):
            del problems[count:]
        return result

    def _referenced(self, start: str, steps: list[Access]) -> tuple[HclValue, list[Access]]:
        context, name = self.context, str(key_of(steps[0])) if steps else ""
        match start:
            case _ if start in self.template_values:
                return self.template_values[start], steps
            case "local" if not steps or key_of(steps[0]) is None:
                return self.local_values(), steps
            case "local":
                return self._local(name), steps[1:]
            case "include" if context.exposed and [*context.includes] == [""]:
                return known(context.exposed("")), steps
            case "include" if context.exposed and name in context.includes:
                return known(context.exposed(name)), steps[1:]
            case "values" if is_file(path := context.folder / _VALUES_FILE):
                return known(constants(context.files.parsed(path, self.file.at))), steps
            case "dependency":
                reason = f"it depends on the outputs of dependency.{name}, which only an apply knows"
                raise UnknownValue(reason, cause=Cause.RESOURCE)
            case "feature":
                raise UnknownValue(f"it depends on feature.{name}, which Terragrunt's command line may set")
        raise UnknownValue(f"it depends on {steps[0].source if steps else start}, which the files do not give")

    def _local(self, name: str) -> HclValue:
        try:
            return self._cached(self._declaration("locals", name), lambda block: self.value(block.attributes[name]))
        except UnknownValue as unknown:
            return unknown

    def _call(self, call: FunctionCall) -> HclValue:
        context, function = self.context, call.function
        match function, call.operands:
            case "get_env", (name, *_):
                raise UnknownValue(f"it depends on the environment variable {literal_text(name) or name.source}")
            case _ if function in _RUN_TIME_FUNCTIONS:
                raise UnknownValue(f"it is computed with {function}(), which only a run of Terragrunt knows")
            case "get_terragrunt_dir", ():
                return context.folder.as_posix()
            case "get_original_terragrunt_dir", ():
                return context.unit_folder.as_posix()
            case "get_parent_terragrunt_dir", label:
                return self._include_folder(label).as_posix()
            case "path_relative_to_include", label:
                return relative_path(context.folder, self._include_folder(label))
            case "path_relative_from_include", label:
                return relative_path(self._include_folder(label), context.folder)
            case "get_repo_root", ():
                return _repository(context.folder).as_posix()
            case "get_path_from_repo_root", ():
                return relative_path(context.folder, _repository(context.folder))
            case "get_path_to_repo_root", ():
                return relative_path(_repository(context.folder), context.folder)
            case "get_terraform_commands_that_need_vars", ():
                return [*_COMMANDS_WITH_VARS]
            case "mark_as_read", (path,):
                return self.text(path)
            case "find_in_parent_folders", arguments if len(arguments) <= 2:
                return self._in_parent_folders(call.at, *arguments)
            case "read_terragrunt_config", (path, *default) if len(default) <= 1:
                return self._config(path, *default)
            case "jsondecode", (FunctionCall(function="read_tfvars_file", operands=(path,)),):
                return known(constants(context.files.parsed(self._existing(self._path(path), call.at), call.at)))
            case "file" | "fileexists", (path,):
                return self._file_function(function, path)
            case "templatefile", (path, values):
                scope, template = self.template(path, values)
                with self._elsewhere():
                    return scope.value(template)
            case "abspath", (path,) if Path(self.text(path)).is_absolute():
                return self._path(path).as_posix()
            case "basename", (path,) if self._is_checkout(self.text(path)):
                raise UnknownValue("it depends on the name of the folder that the repository is checked out in")
        return super()._evaluated(call)

    def _include_folder(self, label: tuple[Expression, ...]) -> Path:
        includes = self.context.includes
        if not includes:
            return self.context.folder
        name = next(iter(includes)) if len(includes) == 1 else self.text(label[0]) if label else None
        if name is None or name not in includes:
            raise UnknownValue("it asks for the path of an include, and does not say which")
        if isinstance(path := includes[name], UnknownValue):
            raise wholly(path)
        return path.parent

    def _in_parent_folders(
        self, at: Position, name: Expression | None = None, fallback: Expression | None = None
    ) -> str:
        wanted = (name and self.text(name)) or UNIT_FILE
        for folder in self.context.folder.parents:
            if exists(path := joined(folder, wanted.lstrip("/"))):
                return path.as_posix()
        if fallback:
            return self.text(fallback)
        message = f"no folder above {Position(self.context.folder)} has {wanted}"
        self.context.files.unread(message, at, "check the name")
        raise InvalidValue(message)

    def _config(self, written: Expression, default: Expression | None = None) -> HclValue:
        path = self._path(written)
        path = path / UNIT_FILE if is_folder(path) else path
        if default and not exists(path):
            return self.value(default)
        config = known(self.context.read_config(self._existing(path, written.at), written.at))
        for part in ("locals", "inputs"):  # what is not known may be an error, which `try` would catch
            for nested in islice(nested_values(split_object(config)[0].get(part)), MAX_MEMBERS):
                if isinstance(nested, UnknownValue):
                    self.may_fail(wholly(nested))
        return config

    def _path(self, written: Expression) -> Path:
        return joined(self.context.folder, self.text(written))

    def _existing(self, path: Path, named_at: Position) -> Path:
        if not exists(path):
            raise InvalidValue(self.context.files.missing(path, named_at).reason)
        return path

    def _file_function(self, function: str, written: Expression) -> HclValue:
        """Here an absolute path comes from Terragrunt's functions, so it is the same file on every machine."""
        text = self.text(written)
        path = AbsolutePath(joined(self.root, text)) if Path(text).is_absolute() else text
        return functions.call(function, [path], self, self.root, self.may_read)

    def _is_checkout(self, path: str) -> bool:
        return Path(path).is_absolute() and exists(Path(path) / ".git")


def file_scope(file: Block, context: FileContext) -> FileScope:
    """Terraform's own functions, such as file(), start from the folder of the file that calls them."""
    folder = file.at.file.parent
    module = merged_module(folder, {file.at.file: file.of_kind("locals")})
    may_read = context.files.may_read
    return FileScope(
        module=module, root=folder, env="", may_read=may_read, read_data=_no_data, file=file, context=context
    )


def constant(expression: Expression) -> HclValue:
    """The value of an expression that may refer to nothing, as in a .tfvars file."""
    module = Module(folder=expression.at.file.parent, blocks=(), problems=())
    return ModuleScope(module=module, root=module.folder, env="", read_data=_no_data).attempt(expression)


def constants(file: Block | UnknownValue) -> dict[str, HclValue] | UnknownValue:
    if isinstance(file, UnknownValue):
        return file
    return {name: constant(value) for name, value in file.attributes.items()}


def optional_text(value: HclValue) -> str | UnknownValue | None:
    try:
        return text_or_none(value)
    except UnknownValue as unknown:
        return wholly(unknown)


def _no_data(scope: ModuleScope, block: Block, attribute: str) -> HclValue:
    raise UnknownValue("Terragrunt has no data sources")


def _repository(folder: Path) -> Path:
    if found := next((parent for parent in (folder, *folder.parents) if exists(parent / ".git")), None):
        return found
    raise UnknownValue(f"it depends on the root of the git repository, and {Position(folder)} is in none")
