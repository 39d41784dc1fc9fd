"""Check that the sections of a manifest agree with each other, and that no two targets share a snapshot or a state."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

from bridge import document
from bridge.document import Mapping, Node
from bridge.document.nodes import scalars
from bridge.manifest.invisible import has_invisible
from bridge.manifest.model import Declared, Manifest, Target, key_name_problem
from bridge.manifest.names import BUILT_IN_VARIABLES, is_glob, may_match_child, split_variables
from bridge.manifest.scope import SOME_ACCOUNT, Scope
from bridge.manifest.sections import RootSection, StackSection
from bridge.manifest.specs import Spec, SsmPathSpec, SsmSpec, TerraformOutputSpec
from bridge.manifest.validation import Validator, names_in
from bridge.model.address import fold
from bridge.model.problems import BridgeError, Position, Problem, suggest

if TYPE_CHECKING:
    from bridge.manifest.root import Root

BINDING_FIELDS = ("version", "ref", "name", "arn", "base64")
_VARIABLE_FIELDS = (*BINDING_FIELDS, "wo_version", "value_from")
SECTIONS = ("environments", "parameters", "stacks", "terraform")
_Keys = Iterable[Declared[Spec]]


def check_manifest(validator: Validator, manifest: Manifest, top: Mapping, *, checks_parameter_names: bool) -> None:
    """Report what is wrong between the sections of a manifest, whose root node is `top`."""
    parameters = top.values.get("parameters")
    # Each declaration is here once, however many environments share it.
    keys = dict.fromkeys(chain.from_iterable(own.values() for own in manifest.keys.values()))
    _check_key_uses(validator, manifest, keys, list(parameters.keys) if isinstance(parameters, Mapping) else [])
    for stack in manifest.stacks.values():
        _check_stack_fields(validator, stack)
    _check_output_roots(validator, keys, top.values.get("terraform"))
    _check_regions(validator, manifest)
    _check_texts(validator, top)
    _check_names(validator, top)
    if not validator.problems:
        validator.problems += shared_place_problems(manifest)
    if checks_parameter_names:
        _check_parameter_names(validator, keys)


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


def _check_key_uses(validator: Validator, manifest: Manifest, keys: _Keys, names: list[str]) -> None:
    folded = set(map(fold, names))
    paths = {declared.name for declared in keys if isinstance(declared.spec, SsmPathSpec)}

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


def _check_output_roots(validator: Validator, keys: _Keys, roots: Node | None) -> None:
    """Check each key's `root` against the names as written, so that a root with a fault is not also called missing."""
    names = roots.values if isinstance(roots, Mapping) else {}
    for declared in keys:
        root = declared.spec.root if isinstance(declared.spec, TerraformOutputSpec) else None
        if root and "${" not in root and root not in names:
            validator.report(declared.at_field("root"), f"there is no root named {root}", suggest(root, names))


def _check_parameter_names(validator: Validator, keys: _Keys) -> None:
    """Check the Parameter Store names that hold no variable.

    A name with variables may be wrong in one target alone, so that target's `Scope` checks it.
    """
    for declared in keys:
        spec = declared.spec
        if not isinstance(spec, (SsmSpec, SsmPathSpec)) or "${" in getattr(spec, spec.kind):
            continue
        if problem := key_name_problem(declared, spec.address(str)):
            validator.problems.append(problem)


def _check_names(validator: Validator, top: Mapping) -> None:
    """Refuse invisible characters in names.

    A variable's name is free text, so one that only looks like another would silently fail to override it.
    """
    for section in SECTIONS:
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
    """Check the tags and the variables of every string.

    A variable that no environment defines is a typing mistake. One that some lack fails only where it is used.
    """
    known = set(BUILT_IN_VARIABLES)
    environments = top.values.get("environments")
    for environment in environments.values.values() if isinstance(environments, Mapping) else ():
        if isinstance(environment, Mapping) and isinstance(defined := environment.values.get("vars"), Mapping):
            known.update(defined.values)
    sections = [node for field, node in top.values.items() if field in SECTIONS]
    for node in scalars(document.Sequence(items=sections, start=0, end=0, line=1, column=1)):
        if node.tag not in (None, "tag:yaml.org,2002:str"):
            validator.report(node, f"the manifest takes no tags, such as {node.tag}", "remove it, or quote the text")
        if "\0" in node.text:
            validator.report(node, "the text holds a NUL character", "remove it")
        try:
            names = split_variables(node.text)[1::2]
        except ValueError as cause:
            validator.report(node, str(cause), "close it, or write $${ for a literal ${")
            continue
        for name in names:
            if name not in known:
                fix = f"{suggest(name, known)} (a literal ${{ is written $${{)"
                validator.report(node, f"there is no variable named {name}", fix)


def shared_place_problems(manifest: Manifest, previews: Sequence[str] = ()) -> list[Problem]:
    """Find targets that would share a snapshot or a state.

    Two samples stand for each glob. `previews` are those in use, whose very names may collide with a path.
    """
    if not any(root.spec.snapshot or root.spec.cli for root in manifest.roots.values()):
        return []
    names = manifest.names
    samples = [name for glob in names.globs for name in names.samples(glob)]
    targets = manifest.targets_of([*names.exact, *samples, *previews])
    return [*_snapshot_problems(manifest, targets), *_shared_backend_problems(manifest, targets)]


def _snapshot_problems(manifest: Manifest, targets: Sequence[Target]) -> Iterator[Problem]:
    """Each snapshot needs a lock behind it, and a file to itself."""
    owners: dict[str, str] = {}
    reported: set[str] = set()
    keys = {key for key, root in manifest.roots.items() if root.spec.snapshot}
    for target, root in _roots_in(manifest, targets, keys):
        key, path = root.key, root.snapshot
        assert path is not None
        owner = f"root {key} in {target}"
        # Some file systems ignore case.
        first = owners.setdefault(str(path).casefold(), owner)
        environment = manifest.environments[target.env]
        if not environment.spec.locked:
            message = f"root {key} has a snapshot, but {environment.name} is not locked"
            fix = f"give {environment.name} `locked: true`, or leave it out of the root's `environments`"
        elif path.suffix != ".json" or path.parent == manifest.lock_path(target).parent:
            message, fix = f"the snapshot of root {key} must be a .json file outside locks/", "choose another path"
        elif first != owner:
            message = f"the snapshot of {owner} is also that of {first}"
            fix = "give each a file of its own, with ${env} and ${region} in its path"
        else:
            continue
        if key not in reported:
            reported.add(key)
            yield Problem(at=manifest.roots[key].at_field("snapshot"), message=message, fix=fix)


def _shared_backend_problems(manifest: Manifest, targets: Sequence[Target]) -> Iterator[Problem]:
    """A folder's backend is whichever was last initialised, so only the workspace can tell its targets apart."""
    from bridge.manifest.root import DEFAULT_WORKSPACE, Cli  # `external` often needs no root

    owners: dict[tuple[str, str], tuple[str, Target]] = {}
    reported: set[str] = set()
    keys = {key for key, root in manifest.roots.items() if root.spec.cli}
    for target, root in _roots_in(manifest, targets, keys):
        key, cli = root.key, root.state
        if not isinstance(cli, Cli):
            continue
        place = os.path.realpath(cli.folder), cli.workspace or DEFAULT_WORKSPACE
        first_key, first = owners.setdefault(place, (key, target))
        if first != target and key not in reported:
            reported.add(key)
            yield Problem(
                at=manifest.roots[key].at_field("cli"),
                message=f"root {key} in {target} has the same dir and workspace as root {first_key} in {first}, "
                f"so {cli.program} would give both the same state",
                fix="put ${env} or ${region} in its `dir` or `workspace`, name its `state`, "
                "or narrow its `environments` and `regions`",
            )


def _roots_in(manifest: Manifest, targets: Sequence[Target], keys: Collection[str]) -> Iterator[tuple[Target, "Root"]]:
    """Yield these roots in each target.

    An account that the manifest does not name may be the same for all, so it tells no two roots apart.
    """
    for target in targets if keys else ():
        scope = Scope(manifest, target, SOME_ACCOUNT)
        for key in filter(keys.__contains__, scope.root_keys):
            with suppress(BridgeError):  # that is reported where the root is used
                yield target, scope.root(key)
