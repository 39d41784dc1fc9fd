"""Find a manifest, read it, and check that its parts agree."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from bridge.document import Document, Mapping, Node, Scalar, Sequence, parse_document, read_text
from bridge.document.nodes import scalars
from bridge.manifest import variables
from bridge.manifest.environment_names import (
    MAX_GLOBS,
    NAME,
    NAME_OR_GLOB,
    NAME_RULE,
    STAR,
    ByEnvironment,
    EnvironmentNames,
)
from bridge.manifest.invisible import blame_invisible, has_invisible
from bridge.manifest.key_declarations import read_entry
from bridge.manifest.model import Declared, Manifest
from bridge.manifest.names import KEY, is_glob, may_match_child
from bridge.manifest.sections import FORMAT, Environment, RootSection, Settings, StackSection
from bridge.manifest.shared_places import shared_place_problems
from bridge.manifest.specs import Spec, SsmPathSpec, SsmSpec, TerraformOutputSpec
from bridge.manifest.ssm_names import key_name_problem
from bridge.manifest.validation import Validator, names_in
from bridge.model.address import fold
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any, shown, suggest

FILE_NAME = "params.yaml"
BINDING_FIELDS = ("version", "ref", "name", "arn", "base64")
_VARIABLE_FIELDS = (*BINDING_FIELDS, "wo_version", "value_from")
_SECTIONS = ("environments", "parameters", "stacks", "terraform")
MAX_ENVIRONMENTS = 1000
MAX_EXTENDED = 20
MAX_KEYS = 5_000_000  # in all environments together
C = TypeVar("C", StackSection, RootSection)


def find(given: str | Path | None = None) -> Path:
    """The given path, else PARAMBRIDGE_MANIFEST, else the nearest `params.yaml` upward."""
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
        return from_document(parse_document(text, path), check_parameter_names=True)
    except BridgeError as cause:
        raise BridgeError(*_by_line(blame_invisible(text, path, cause.problems, partial(_problems_of, path)))) from None


def from_document(document: Document, *, check_parameter_names: bool = False) -> Manifest:
    """`init` does not check parameters' names, since it writes them as it found them."""
    validator = Validator(document)
    manifest = _read(validator)
    if check_parameter_names:
        _check_parameter_names(validator, manifest)
    raise_any(_by_line(validator.problems))
    return manifest


def _problems_of(path: Path, text: str) -> tuple[Problem, ...]:
    try:
        from_document(parse_document(text, path), check_parameter_names=True)
    except BridgeError as cause:
        return cause.problems
    return ()


def _by_line(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (problem.at and problem.at.line) or 0)


def _read(validator: Validator) -> Manifest:
    document = validator.document
    top = document.root
    if not isinstance(top, Mapping):
        fix = "start it with `version: 1` and `environments:`"
        raise error(f"{shown(document.path)} is not a manifest", at=document.at(top), fix=fix)
    settings = _settings(validator, top)
    for first, repeat in document.duplicates:
        validator.report(repeat, f"{repeat.text} is written twice (first on line {first.line})", "remove one of them")
    environments, lineages = _environments(validator, top)
    keys: dict[str, dict[str, Declared[Spec]]] = {env: {} for env in lineages}
    entries = validator.members(
        top.values.get("parameters"), "key", KEY, "letters, digits and _, starting with a letter"
    )
    if len(entries) * len(lineages) > MAX_KEYS:
        message = f"the manifest has more than {MAX_KEYS:,} keys, counting each once for each environment"
        raise error(message, at=document.at(top.values["parameters"]), fix="split the manifest")
    for key, node in entries:
        for env, declared in read_entry(validator, key, node, lineages).items():
            keys[env][key.text] = declared
    names = EnvironmentNames(lineages, Position(document.path))
    manifest = Manifest(
        path=document.path,
        max_rate=settings.spec.max_rate if settings else None,
        names=names,
        environments=ByEnvironment(environments, names),
        keys=ByEnvironment(keys, names),
        stacks=_consumers(validator, top.values.get("stacks"), StackSection, "stack", lineages),
        roots=_consumers(validator, top.values.get("terraform"), RootSection, "root", lineages),
        preview_problems=shared_place_problems,
    )
    _check_key_uses(validator, manifest, [key.text for key, _ in entries])
    for stack in manifest.stacks.values():
        _check_stack_fields(validator, stack)
    _check_output_roots(validator, manifest, top.values.get("terraform"))
    _check_regions(validator, manifest)
    _check_texts(validator, top)
    _check_names(validator, top)
    if not validator.problems:
        validator.problems += shared_place_problems(manifest)
    return manifest


def _settings(validator: Validator, top: Mapping) -> Declared[Settings] | None:
    version = top.values.get("version")
    if isinstance(version, Scalar) and version.text != str(FORMAT):
        message = f"the manifest's version is {version.text}, and this parambridge reads version {FORMAT}"
        raise error(
            message, at=validator.document.at(version), fix=f"upgrade parambridge, or write `version: {FORMAT}`"
        )
    known = (*Settings.model_fields, *_SECTIONS)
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
        lineages[env] = [each.name for each in lineage] or [env]
        if own is None or not lineage:
            continue
        settings = {field: getattr(each.spec, field) for each in lineage for field in each.spec.model_fields_set}
        settings["vars"] = {name: text for each in lineage for name, text in each.spec.vars.items()}
        fields = {field: node for each in lineage for field, node in each.fields.items()}
        environments[env] = replace(own, spec=own.spec.model_copy(update=settings), fields=fields)
        if not environments[env].spec.regions:
            validator.report(own.at, f"environment {env} needs regions", "add `regions: [us-east-1]`")
        for name in own.spec.vars.keys() & variables.BUILT_IN:
            validator.report(own.at_field("vars", name), f"${{{name}}} is built in", "rename the variable")
    return environments, lineages


def _lineage(
    validator: Validator, own: Declared[Environment] | None, written: dict[str, Declared[Environment] | None]
) -> list[Declared[Environment]]:
    """What an environment extends, oldest first, and then itself. A broken chain is empty."""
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


def _check_stack_fields(validator: Validator, stack: Declared[StackSection]) -> None:
    spec, title = stack.spec, f"stack {stack.name}"
    if spec.template is None and spec.cdk is None and stack.fields.keys() <= StackSection.model_fields.keys():
        validator.report(stack.at, f"{title} needs template", "add `template: ...`, or `cdk: cdk.out` for a CDK app")
    for field in ("template", "name", "nested") if spec.cdk else ():
        if getattr(spec, field):
            message = f"{title} takes its templates and their names from the assembly, so it has no use for {field}"
            validator.report(stack.fields[field], message, f"remove {field}, or cdk")
    for field, needed in (("select", "cdk"), ("config_env", "parameter_file")):
        if getattr(spec, field) and not getattr(spec, needed):
            validator.report(
                stack.fields[field], f"{field} of {title} needs {needed}", f"add {needed}, or remove {field}"
            )


def _check_key_uses(validator: Validator, manifest: Manifest, names: list[str]) -> None:
    folded = set(map(fold, names))
    paths = {key for keys in manifest.keys.values() for key, each in keys.items() if type(each.spec) is SsmPathSpec}

    def check(key: str, at: Position) -> None:
        if "${" not in key and fold(key) not in folded and not any(may_match_child(path, key) for path in paths):
            validator.report(at, f"there is no key named {key}", suggest(key, names))

    def check_binding(binding: object, at: Position, fields: tuple[str, ...]) -> None:
        if isinstance(binding, str):
            key, dot, field = binding.partition(".")
            check(key, at)
            if dot and field not in fields:
                validator.report(at, f"a key has no field {field}", suggest(field, fields))

    for stack in manifest.stacks.values():
        for name, binding in stack.spec.parameters.items():
            check_binding(binding, stack.at_field("parameters", name), BINDING_FIELDS)
    for root in manifest.roots.values():
        for name, binding in root.spec.variables.items():
            check_binding(binding, root.at_field("variables", name), _VARIABLE_FIELDS)
        for pattern in root.spec.keys or ():
            if not is_glob(pattern):
                check(pattern, root.at_field("keys"))
        for key in root.spec.optional_keys:
            if fold(key) not in folded:
                validator.report(root.at_field("optional_keys"), f"there is no key named {key}", suggest(key, names))


def _check_output_roots(validator: Validator, manifest: Manifest, roots: Node | None) -> None:
    """By the names as written, so that a root with a fault of its own is not also called missing."""
    names = roots.values if isinstance(roots, Mapping) else {}
    for declared in dict.fromkeys(each for keys in manifest.keys.values() for each in keys.values()):
        root = declared.spec.root if isinstance(declared.spec, TerraformOutputSpec) else None
        if root and "${" not in root and root not in names:
            validator.report(declared.at_field("root"), f"there is no root named {root}", suggest(root, names))


def _check_parameter_names(validator: Validator, manifest: Manifest) -> None:
    """A name with variables may be wrong in one target alone, so that target's `Scope` checks it."""
    for declared in dict.fromkeys(each for keys in manifest.keys.values() for each in keys.values()):
        spec = declared.spec
        if not isinstance(spec, (SsmSpec, SsmPathSpec)) or "${" in getattr(spec, spec.kind):
            continue
        if problem := key_name_problem(declared, spec.address(str)):
            validator.problems.append(problem)


def _check_names(validator: Validator, top: Mapping) -> None:
    """A variable's name is free text, so one that only looks like another would silently fail to override it."""
    for section in _SECTIONS:
        for name in names_in(top.values.get(section)):
            if has_invisible(name.text):
                validator.report(name, f"the name {name.text!r} holds an invisible character", "remove it")


def _check_regions(validator: Validator, manifest: Manifest) -> None:
    known = {region for environment in manifest.environments.values() for region in environment.spec.regions}
    consumers: list[Declared[StackSection | RootSection]] = [*manifest.stacks.values(), *manifest.roots.values()]
    for consumer in consumers:
        for region in consumer.spec.regions or ():
            if region not in known:
                validator.report(consumer.fields["regions"], f"no environment is in {region}", suggest(region, known))


def _check_texts(validator: Validator, top: Mapping) -> None:
    """A variable that no environment defines is a typing mistake. One that some lack fails only where it is used."""
    known = set(variables.BUILT_IN)
    environments = top.values.get("environments")
    for environment in environments.values.values() if isinstance(environments, Mapping) else ():
        if isinstance(environment, Mapping) and isinstance(defined := environment.values.get("vars"), Mapping):
            known.update(defined.values)
    sections = [node for field, node in top.values.items() if field in _SECTIONS]
    for node in scalars(Sequence(items=sections, start=0, end=0, line=1, column=1)):
        if node.tag not in (None, "tag:yaml.org,2002:str"):
            validator.report(node, f"the manifest takes no tags, such as {node.tag}", "remove it, or quote the text")
        if "\0" in node.text:
            validator.report(node, "the text holds a NUL character", "remove it")
        try:
            names = variables.pieces(node.text)[1::2]
        except ValueError as cause:
            validator.report(node, str(cause), "close it, or write $${ for a literal ${")
            continue
        for name in names:
            if name not in known:
                fix = f"{suggest(name, known)} (a literal ${{ is written $${{)"
                validator.report(node, f"there is no variable named {name}", fix)
