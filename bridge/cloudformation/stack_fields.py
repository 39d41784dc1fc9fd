"""Check that what a stack's fields name is in its templates."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from bridge.cloudformation.parsing.nested_templates import every_template
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Templates
from bridge.cloudformation.stamps.task_definitions import task_definitions
from bridge.manifest.cdk_stacks import stacks_in, with_assets
from bridge.manifest.key_names import is_glob
from bridge.manifest.model import Target
from bridge.manifest.scope import Scope
from bridge.manifest.stack import Stack
from bridge.model.problems import BridgeError, Problem, suggest


def unmatched_fields(stacks: Sequence[Stack], templates: Templates) -> Iterator[Problem]:
    """`stacks` are those of one entry: several for a CDK app. What a condition switches off counts as there."""
    first = stacks[0]
    if not (first.nested or first.restart):
        return
    found = [each for stack in stacks for each in every_template(stack, templates, [])]
    children = {
        spelling
        for path, template in found
        for name, resource in template.resources.items()
        if resource.type in CHILD_PROPERTY
        for spelling in (name, "/".join((*path, name)))
    }
    for name, source in first.nested.items():
        if name not in children:
            message = f"`nested` names {name}, but the templates have no such nested stack"
            yield Problem(at=source.at, message=message, fix=suggest(name, children))
    tasks = {task.name for _, template in found for task in task_definitions(template)}
    for glob, at in first.restart.items():
        if not any(fnmatchcase(name, glob) for name in tasks):
            message = f"`restart` names {glob}, but the templates have no such task definition"
            yield Problem(at=at, message=message, fix=suggest(glob, tasks))


def unmatched_in_app(scope: Scope, entry: str, templates: Templates) -> list[Problem]:
    """An entry's fields serve every region and stage, so what each names may be in a stack that this target lacks."""
    with suppress(BridgeError):  # a broken template is its own stack's problem
        own = [scope.stack(key) for key in scope.keys_of(entry)]
        if own and any(_unmatched_among(own, entry, templates)):
            return list(_unmatched_among([*own, *_whole_app(scope, entry, own[0], templates)], entry, templates))
    return []


def _unmatched_among(stacks: Sequence[Stack], entry: str, templates: Templates) -> Iterator[Problem]:
    yield from unmatched_fields(stacks, templates)
    given = {name: setting.at for name, setting in stacks[0].parameter_settings.items()}
    given |= {name: binding.at for name, binding in stacks[0].parameters.items()}
    supplied = {name: at for name, at in stacks[0].supplied.items() if not is_glob(name)}
    if not (given or supplied):
        return
    declared = {name for each in stacks for name in templates.read(each.template, each.at).parameters}
    for name, at in (supplied | given).items():
        if name not in declared:
            what = f"binds {name}" if name in given else f"lists {name} under `supplied`"
            message = f"stack {entry} {what}, but none of its stacks has such a parameter"
            yield Problem(at=at, message=message, fix=suggest(name, declared))


def _whole_app(scope: Scope, entry: str, like: Stack, templates: Templates) -> Iterator[Stack]:
    """Every readable stack of the assembly, and of the other regions' if each has its own."""
    manifest, declared = scope.manifest, scope.manifest.stacks[entry]
    scopes = (Scope(manifest, Target(scope.target.env, each), scope.account) for each in scope.environment.spec.regions)
    for folder in dict.fromkeys(each.expand(declared.spec.cdk or "", declared.at) for each in scopes):
        with suppress(BridgeError):  # the target that needs it says so
            for artifact in stacks_in(manifest, declared, manifest.folder / folder):
                templates.read(artifact.template, declared.at)
                yield replace(like, template=artifact.template, cdk=with_assets(manifest, artifact))
