"""A stack's tree of templates: which local file holds each nested stack's."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from bridge.cloudformation.parsing.resources import task_definitions
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, NestedTemplate, Template, Templates
from bridge.document import Node
from bridge.document.nodes import scalars
from bridge.manifest.stack import Stack
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, Problem, suggest

StackPath = tuple[str, ...]  # the logical ids of the nested stacks, from the top


def nested_templates(stack: Stack, template: Template, path: StackPath) -> dict[str, NestedTemplate]:
    """The children that have a local file, by logical id: by a path, by `nested`, or as a CDK app's asset."""
    if not (stack.nested or stack.cdk):
        return template.children
    found = {}
    for name, resource in template.resources.items():
        node = resource.child_url
        if node and (source := _listed(stack, (*path, name)) or _asset(stack, node)):
            found[name] = NestedTemplate(resource=resource, node=node, path=normal(source))
    return found if stack.cdk else template.children | found


def every_template(
    stack: Stack, templates: Templates, problems: list[Problem] | None = None
) -> Iterator[tuple[StackPath, Template]]:
    """The stack's templates, whatever their conditions. With `problems`, one that cannot be read is noted there.

    A file comes once, and once more for each path that the stack's `nested` leads through.
    """
    named = {tuple(name.split("/")[:depth]) for name in stack.nested for depth in range(name.count("/") + 1)}
    seen: set[str] = set()
    waiting = [(StackPath(), stack.template, stack.at)]
    for path, file, at in waiting:
        if (real := os.path.realpath(file)) in seen and path not in named:
            continue
        seen.add(real)
        try:
            template = templates.read(file, at)
        except BridgeError as cause:
            if problems is None:
                raise
            problems += cause.problems
            continue
        yield path, template
        for name, child in nested_templates(stack, template, path).items():
            waiting.append(((*path, name), child.path, template.document.at(child.node)))


def unmatched_fields(stacks: Sequence[Stack], templates: Templates) -> Iterator[Problem]:
    """Find the names under `nested` and `restart` that no template has, even behind a condition.

    `stacks` are those of one entry: several for a CDK app.
    """
    first = stacks[0]
    if not (first.nested or first.restart):
        return
    found = [pair for stack in stacks for pair in every_template(stack, templates, [])]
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
    for glob, at in (first.restart or {}).items():
        if not any(fnmatchcase(name, glob) for name in tasks):
            message = f"`restart` names {glob}, but the templates have no such task definition"
            yield Problem(at=at, message=message, fix=suggest(glob, tasks))


def nested_key(stack: Stack, path: StackPath) -> str | None:
    """The key of the stack's `nested` that names this child: its whole path, or else its logical id alone."""
    return next((key for key in ("/".join(path), path[-1]) if key in stack.nested), None)


def _listed(stack: Stack, path: StackPath) -> Path | None:
    return stack.nested[key].path if (key := nested_key(stack, path)) else None


def _asset(stack: Stack, url: Node) -> Path | None:
    """The CDK writes a nested template's URL as a Join whose last text ends in the asset's key."""
    assets = stack.cdk.file_assets if stack.cdk else {}
    texts = [scalar.text for scalar in scalars(url)]
    return next((file for key, file in assets.items() if any(text.endswith(f"/{key}") for text in texts)), None)
