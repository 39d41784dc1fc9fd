"""Find a manifest, and read its sections."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from bridge.document import Document, Mapping, Node, Scalar, parse_document, read_text
from bridge.manifest.checks import SECTIONS, check_manifest, shared_place_problems
from bridge.manifest.environment_names import (
    MAX_GLOBS,
    NAME,
    NAME_OR_GLOB,
    NAME_RULE,
    STAR,
    ByEnvironment,
    EnvironmentNames,
)
from bridge.manifest.invisible import blame_invisible
from bridge.manifest.key_declarations import read_keys
from bridge.manifest.model import Declared, Manifest
from bridge.manifest.names import BUILT_IN_VARIABLES
from bridge.manifest.sections import FORMAT, Environment, RootSection, Settings, StackSection
from bridge.manifest.validation import Validator
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any, shown, suggest

FILE_NAME = "params.yaml"
MAX_ENVIRONMENTS = 1000
MAX_EXTENDED = 20
C = TypeVar("C", StackSection, RootSection)


def find(given: str | Path | None = None) -> Path:
    """Return the given path, else PARAMBRIDGE_MANIFEST, else the nearest `params.yaml` upward."""
    if named := given or os.environ.get("PARAMBRIDGE_MANIFEST"):
        path = Path(named).resolve() if ".." in Path(named).parts else Path(named).absolute()
        return path / FILE_NAME if path.is_dir() else path
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / FILE_NAME).is_file():
            return folder / FILE_NAME
    fix = "name one with --manifest (`manifest` in a Terraform query), or make one with `parambridge init`"
    raise error(f"there is no {FILE_NAME} in {here} or above it", fix=fix)


def load(path: Path) -> Manifest:
    path = path.absolute()
    text = read_text(path)
    try:
        return from_document(parse_document(text, path), checks_parameter_names=True)
    except BridgeError as cause:
        raise BridgeError(*_by_line(blame_invisible(text, path, cause.problems, partial(_problems_of, path)))) from None


def from_document(document: Document, *, checks_parameter_names: bool = False) -> Manifest:
    """Read a parsed manifest. `init` does not check parameters' names, since it writes them as it found them."""
    validator = Validator(document)
    top = document.root
    if not isinstance(top, Mapping):
        fix = "start it with `version: 1` and `environments:`"
        raise error(f"{shown(document.path)} is not a manifest", at=document.at(top), fix=fix)
    manifest = _read(validator, top)
    check_manifest(validator, manifest, top, checks_parameter_names=checks_parameter_names)
    raise_any(_by_line(validator.problems))
    return manifest


def _problems_of(path: Path, text: str) -> tuple[Problem, ...]:
    try:
        from_document(parse_document(text, path), checks_parameter_names=True)
    except BridgeError as cause:
        return cause.problems
    return ()


def _by_line(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (problem.at and problem.at.line) or 0)


def _read(validator: Validator, top: Mapping) -> Manifest:
    document = validator.document
    settings = _settings(validator, top)
    for first, repeat in document.duplicates:
        validator.report(repeat, f"{repeat.text} is written twice (first on line {first.line})", "remove one of them")
    environments, lineages = _environments(validator, top)
    keys = read_keys(validator, top.values.get("parameters"), lineages)
    names = EnvironmentNames(lineages, Position(document.path))
    return Manifest(
        path=document.path,
        max_rate=settings.spec.max_rate if settings else None,
        names=names,
        environments=ByEnvironment(environments, names),
        keys=ByEnvironment(keys, names),
        stacks=_consumers(validator, top.values.get("stacks"), StackSection, "stack", lineages),
        roots=_consumers(validator, top.values.get("terraform"), RootSection, "root", lineages),
        preview_problems=shared_place_problems,
    )


def _settings(validator: Validator, top: Mapping) -> Declared[Settings] | None:
    version = top.values.get("version")
    if isinstance(version, Scalar) and version.text != str(FORMAT):
        message = f"the manifest's version is {version.text}, and this parambridge reads version {FORMAT}"
        raise error(
            message, at=validator.document.at(version), fix=f"upgrade parambridge, or write `version: {FORMAT}`"
        )
    known = (*Settings.model_fields, *SECTIONS)
    for field, key in top.keys.items():
        if field not in known and not field.startswith("x-"):
            validator.report(key, f"the manifest has no field {field}", suggest(field, known))
    pairs = replace(top, values={field: node for field, node in top.values.items() if field in Settings.model_fields})
    return validator.section(Settings, Scalar(text="", start=0, end=0, line=top.line, column=1), pairs, "the manifest")


def _environments(validator: Validator, top: Mapping) -> tuple[dict[str, Declared[Environment]], dict[str, list[str]]]:
    rule = f"{NAME_RULE}; a glob for previews also has one *"
    members = validator.members(top.values.get("environments"), "environment", NAME_OR_GLOB, rule)
    if sum(STAR in name.text for name, _ in members) > MAX_GLOBS:
        message = f"more than {MAX_GLOBS} of the manifest's environments are globs"
        raise error(message, at=validator.document.at(top.values["environments"]), fix="split the manifest")
    if len(members) > MAX_ENVIRONMENTS:
        message = f"the manifest has more than {MAX_ENVIRONMENTS:,} environments"
        raise error(message, at=validator.document.at(top.values["environments"]), fix="split the manifest")
    written = {
        name.text: validator.section(Environment, name, validator.mapping(node, name.text), f"environment {name.text}")
        for name, node in members
    }
    if not written:
        validator.report(top, "the manifest has no environments", "add `environments: {dev: {regions: [us-east-1]}}`")
    environments, lineages = {}, {}
    for env, own in written.items():
        lineage = _lineage(validator, own, written)
        lineages[env] = [ancestor.name for ancestor in lineage] or [env]
        if own is None or not lineage:
            continue
        settings = {
            field: getattr(ancestor.spec, field) for ancestor in lineage for field in ancestor.spec.model_fields_set
        }
        settings["vars"] = {name: text for ancestor in lineage for name, text in ancestor.spec.vars.items()}
        fields = {field: node for ancestor in lineage for field, node in ancestor.fields.items()}
        environments[env] = replace(own, spec=own.spec.model_copy(update=settings), fields=fields)
        if not environments[env].spec.regions:
            validator.report(own.at, f"environment {env} needs regions", "add `regions: [us-east-1]`")
        for name in own.spec.vars.keys() & BUILT_IN_VARIABLES:
            validator.report(own.at_field("vars", name), f"${{{name}}} is built in", "rename the variable")
    return environments, lineages


def _lineage(
    validator: Validator, own: Declared[Environment] | None, written: dict[str, Declared[Environment] | None]
) -> list[Declared[Environment]]:
    """Return what an environment extends, oldest first, and then itself. A broken chain is empty."""
    lineage: list[Declared[Environment]] = []
    while own is not None:
        lineage.insert(0, own)
        if (parent := own.spec.extends) is None:
            return lineage
        if parent not in written:
            validator.report(own.fields["extends"], f"there is no environment named {parent}", suggest(parent, written))
            break
        if written[parent] in lineage:
            validator.report(
                own.fields["extends"], f"environment {own.name} ends up extending itself", "break the circle"
            )
            break
        if len(lineage) > MAX_EXTENDED:
            message = f"environment {lineage[-1].name} extends more than {MAX_EXTENDED} others"
            raise error(message, at=lineage[-1].at, fix="shorten the chain")
        own = written[parent]
    return []


def _consumers(
    validator: Validator, node: Node | None, kind: type[C], what: str, environments: Collection[str]
) -> dict[str, Declared[C]]:
    found = {}
    for name, body in validator.members(node, what, NAME, NAME_RULE):
        title = f"{what} {name.text}"
        if declared := validator.section(kind, name, validator.mapping(body, title), title):
            found[name.text] = declared
            for env in declared.spec.environments or ():
                if env not in environments:
                    message = f"there is no environment named {env}"
                    validator.report(declared.fields["environments"], message, suggest(env, environments))
    return found
