"""Where a unit's Terraform code is."""

import re
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path, PurePosixPath

from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position
from bridge.terraform.evaluation.module_scope import ModuleScope, origin_of
from bridge.terraform.evaluation.values import Cause, UnknownValue
from bridge.terraform.hcl.nodes import Expression, FunctionCall, StringTemplate
from bridge.terraform.terragrunt.config import ScopedBlock, UnitConfig
from bridge.terraform.terragrunt.merging import wholly
from bridge.terraform.terragrunt.scope import is_folder, joined

_REMOTE = re.compile(r"\w+::|[\w+]+://|[\w.-]+@[\w.-]+:|[\w-]+(\.[\w-]+)*\.(com|org)/")
_MAX_DEPTH = 6
_MAX_CHOICES = 16


@dataclass(frozen=True, kw_only=True, slots=True)
class CodeSource:
    """Where a unit's `source` says that its code is."""

    code: Path | UnknownValue
    package: Path | None = None
    at: Position | None = None  # None where no file is known to name one
    may_be_remote: bool = False


def source_of(config: UnitConfig, folder: Path) -> CodeSource:
    try:
        for file in config.strongest_first():
            for section in file.inner("terraform"):
                if section.get("source") is not None:
                    return _named(section, folder)
    except UnknownValue as unknown:
        return CodeSource(code=unknown)
    return CodeSource(code=folder)


def _named(section: ScopedBlock, folder: Path) -> CodeSource:
    written, may_be_remote = section.block.attributes["source"], False
    try:
        text = section.scope.text(written)
    except UnknownValue as unknown:
        choices = _choices(section.scope, written)
        if all(map(_is_remote, choices)):
            text = choices[0]
        elif local := _local_twin(choices, folder):
            text, may_be_remote = local, True
        else:
            return CodeSource(code=wholly(unknown), at=written.at)
    if _is_remote(text):
        reason = f"its code is remote, by the `source` at {written.at}"  # the address may hold a token
        return CodeSource(code=UnknownValue(reason, cause=Cause.REMOTE_MODULE), at=written.at)
    if not text:
        return CodeSource(code=folder)
    package, code = _local(text, folder)
    if not is_folder(code):
        return CodeSource(code=section.scope.context.files.missing(code, written.at), at=written.at)
    return CodeSource(code=code, package=package, at=written.at, may_be_remote=may_be_remote)


def _is_remote(text: str) -> bool:
    return bool(_REMOTE.match(text)) and not text.startswith("file://")


def _split(text: str) -> tuple[str, str]:
    """What is before and after the `//`, without the scheme and the query."""
    package, _, inside = text.partition("?")[0].split("://", 1)[-1].partition("//")
    return package, inside.strip("/")


def _local(text: str, folder: Path) -> tuple[Path, Path]:
    package, inside = _split(text)
    return joined(folder, package), joined(joined(folder, package), inside)


def _local_twin(choices: list[str], folder: Path) -> str | None:
    """The one local choice, if each of the others is the same sub-path of a remote package."""
    local = {choice for choice in choices if not _is_remote(choice)}
    if len(local) != 1 or HOLE in (text := local.pop()):
        return None
    parts = _local(text, folder)[1].parts
    tails = [PurePosixPath(_split(choice)[1]).parts for choice in choices if _is_remote(choice)]
    return text if all(tail and parts[-len(tail) :] == tail for tail in tails) else None


def _choices(scope: ModuleScope, expression: Expression, depth: int = 0) -> list[str]:
    """The texts that it may be, with a HOLE for each unknown part."""
    try:
        return [scope.text(expression)]
    except UnknownValue:
        scope, expression = origin_of(scope, expression)
    found = [HOLE]
    match expression:
        case FunctionCall(function="?", operands=(condition, yes, no)) if depth < _MAX_DEPTH:
            chosen = scope.attempt(condition)
            sides = [yes] if chosen is True else [no] if chosen is False else [yes, no]
            found = [text for side in sides for text in _choices(scope, side, depth + 1)]
        case StringTemplate(operands=parts) if depth < _MAX_DEPTH:
            each_part = [_choices(scope, part, depth + 1) for part in parts]
            found = ["".join(texts) for texts in islice(product(*each_part), _MAX_CHOICES + 1)]
    return found if len(found) <= _MAX_CHOICES else [HOLE]
