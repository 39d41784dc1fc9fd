"""Mistakes between deployments that no one template shows: a thing that two make, and an export that is gone."""

import re
from collections.abc import Collection, Iterator
from functools import cache, partial

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.makes import written_names
from bridge.estate.deployment import Deployment
from bridge.estate.edges import Located
from bridge.estate.estate import Estate
from bridge.estate.publishers import Publishers
from bridge.manifest import Target
from bridge.model.address import EXPORT, SECRET, SSM
from bridge.model.consumer import Consumer
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Problem
from bridge.model.reads import STACK_OUTPUT, Made, Read
from bridge.model.source_matching import plain_names

_HAVE_ONE_MAKER = (SSM, SECRET, EXPORT)
# PREFIX:anything or PREFIX-word. With more words after a hyphen, the stack may be another, whose name only starts so.
_PREFIX_OF_AN_EXPORT = re.compile(r"([^:]+):.+|(.+)-[^-:]+")


def conflicts(estate: Estate, among: Collection[Consumer] | None = None) -> list[Problem]:
    """The warnings that are certain from the repository. With `among`, only those that one of these has a part in."""
    chosen = estate.deployments if among is None else [estate.deployment(consumer) for consumer in among]
    if not any(_plain_makes(deployment) or _plain_imports(deployment) for deployment in chosen):
        return []  # so the others need not be read
    return [*_made_twice(estate, {deployment.consumer for deployment in chosen}), *_lost_exports(estate, chosen)]


def _plain_makes(deployment: Deployment) -> list[Made]:
    """What it creates whatever a condition decides. To write a secret's value is not to create the secret."""
    return [
        made for made in deployment.makes if made.source.kind in _HAVE_ONE_MAKER and not (made.guard or made.is_version)
    ]


def _plain_imports(deployment: Deployment) -> list[Read]:
    return [read for read in deployment.reads if read.source and read.source.is_export and not read.guard]


def _made_twice(estate: Estate, chosen: Collection[Consumer]) -> Iterator[Problem]:
    firsts: dict[object, Located[Made]] = {}
    for deployment in estate.deployments:
        for record in _plain_makes(deployment):
            made = estate.makers.located(deployment.consumer, record, record.source)
            if not made.is_exact or HOLE in "".join(made.place):
                continue
            first = firsts.setdefault((record.source.kind, *plain_names(record.source), made.place), made)
            if first.owner != made.owner and (first.owner in chosen or made.owner in chosen):
                what = f"{record.source.kind} {first.record.shown}"
                yield Problem(
                    at=first.at,
                    message=f"{first.owner} makes {what}, and so does {made.owner} ({made.at})",
                    fix="make it in one of them, and read it in the other",
                )


def _lost_exports(estate: Estate, importers: Collection[Deployment]) -> Iterator[Problem]:
    """Most exports that nobody here makes are made elsewhere. So there must be a sign that one of the stacks should."""
    if any(deployment.problems for deployment in estate.deployments):
        return
    stacks = [deployment for deployment in estate.deployments if deployment.consumer.kind == "stack"]
    whole = [stack for stack in stacks if not stack.unread]
    namesakes = cache(partial(_stacks_by_prefix, estate.target, whole))
    declared = cache(partial(_declared_exports, estate, whole))
    publishers = Publishers(estate, lambda target: None)
    for importer in importers:
        for record in _plain_imports(importer):
            read, same, possible = estate.makers.of(importer.consumer, record)
            is_elsewhere = read.region != estate.target.region or record.account is not None
            if same or possible or is_elsewhere or not read.is_exact:
                continue
            if exporter := declared().get(read.source.name):
                why = f"{exporter} has it under a condition that is false in {estate.target.env}"
            elif exporter := namesakes().get(_prefix(read.source.name, estate.target)):
                twin = _respelling(read.source.name, estate.deployment(exporter), estate.target)
                why = f"it is named after {exporter}, which " + (f"exports {twin}" if twin else "has no such export")
            if exporter in (None, importer.consumer):  # no stack can import its own export
                continue
            if publishers.of(read.source):  # another environment of this account makes it
                continue
            message = f"{importer.consumer} reads the export {record.shown}, which nobody makes: {why}"
            yield Problem(at=read.at, message=message, fix=f"export it from {exporter}, or stop reading it")


def _stacks_by_prefix(target: Target, stacks: Collection[Deployment]) -> dict[str, Consumer]:
    """What names an export after a stack: its key, its deployed name, or a longer prefix that its exports have."""
    found = {}
    for stack in stacks:
        deployed = (made.source.name for made in stack.makes if made.source.kind == STACK_OUTPUT)
        for name in filter(None, (_without_target(name, target) for name in (stack.consumer.key, *deployed))):
            in_use = (_prefix(made.source.name, target) for made in stack.makes if made.source.is_export)
            found[name] = stack.consumer
            found |= {prefix: stack.consumer for prefix in in_use if f"-{name}-" in f"-{prefix}-"}
    return found


def _respelling(export: str, stack: Deployment, target: Target) -> str | None:
    """The stack's export that differs only by the environment or the region, as when its `name` is wrong."""
    bare, exports = _without_target(export, target), (made for made in stack.makes if made.source.is_export)
    return next((made.shown for made in exports if _without_target(made.source.name, target) == bare), None)


def _prefix(export: str, target: Target) -> str:
    match = _PREFIX_OF_AN_EXPORT.fullmatch(export)
    return _without_target(match[1] or match[2], target) if match else ""


def _without_target(name: str, target: Target) -> str:
    """
    >>> _without_target("us-east-1-network-prod", Target("prod", "us-east-1"))
    'network'
    """
    return f"-{name}-".replace(f"-{target.region}-", "-").replace(f"-{target.env}-", "-").strip("-")


def _declared_exports(estate: Estate, stacks: Collection[Deployment]) -> dict[str, Consumer]:
    """The exports that the stacks' templates name, whatever their conditions."""
    found = {}
    for deployment in stacks:
        stack = estate.stack(deployment.consumer.key)
        template = estate.codebase.templates.read(stack.template, stack.at)
        for kind, text in written_names(template, region=estate.target.region, stack_name=stack.name):
            if kind == EXPORT and (name := texts.exact(text)):
                found[name] = deployment.consumer
    return found
