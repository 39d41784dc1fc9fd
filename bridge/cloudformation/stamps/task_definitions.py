"""Stamp each ECS container that reads a value which no pin carries, so that a move makes a revision."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from bridge.cloudformation.built_stack import StartupValue
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import call_of
from bridge.cloudformation.parsing.resources import WrittenResource, task_definitions
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import text_of
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TemplateCopy
from bridge.cloudformation.pinning.task_holders import is_chosen, note_unasked, why_held
from bridge.cloudformation.references.skip_reasons import Skip
from bridge.cloudformation.references.uses import rounds_of
from bridge.cloudformation.stamps.rotating_secrets import RotatingSecrets
from bridge.cloudformation.stamps.stamp import (
    TURNED_OFF,
    VARIABLE,
    StampInput,
    as_item,
    as_member,
    input_of,
    names_of,
    report_floating,
    report_stamp,
    stamp_of,
)
from bridge.cloudformation.stamps.startup_reads import (
    containers_of,
    is_unpinned,
    read_value_from,
    source_in,
    value_froms,
)
from bridge.document import Node
from bridge.document.nodes import members, walk
from bridge.manifest.scope import entry_of
from bridge.model.address import Address
from bridge.model.problems import Position
from bridge.model.source_matching import is_same_source
from bridge.resolve import Unresolved

_LABEL = "parambridge.stamp"
_LEFT_OUT = "the stack's `restart` leaves it out"


@dataclass(slots=True)
class _Container:
    """One container as it is written. The rounds of a loop, and nested stacks that share a copy, share its stamp."""

    scope: StackScope
    task: WrittenResource
    node: Node
    inputs: set[StampInput] = field(default_factory=set)
    read_at_startup: list[tuple[StackScope, Address, Position]] = field(default_factory=list)


_Containers = dict[tuple[TemplateCopy, Node], _Container]


def stamp_task_definitions(build: StackBuild) -> None:
    containers: _Containers = {}
    for scope in build.scopes:
        for task in task_definitions(scope.template):
            with suppress(Unresolved):
                if why := _why_not_stamped(scope, task):
                    _report_unread(scope, task, why)
                    continue
                with scope.reading(_switches(scope, task)):
                    if _read(scope, task, containers):  # the lock has to know of it before the value exists
                        _note_if_unasked(scope, task)
    for container in containers.values():
        if container.inputs:
            _stamp(container)


def has_stamp(task: WrittenResource) -> bool:
    """Whether a container of the task, as in a deployed template, has a stamp."""
    fields = map(members, walk(task.node))
    return any(_LABEL in own or text_of(own.get("Name")) == VARIABLE for own in fields)


def _why_not_stamped(scope: StackScope, task: WrittenResource) -> str | None:
    if is_chosen(scope, task):
        return why_held(scope, task)
    return _LEFT_OUT if scope.build.stack.stamp else TURNED_OFF


def _report_unread(scope: StackScope, task: WrittenResource, why: str) -> None:
    """Nothing is read for a task with no stamp. A source gets its address only if something else reads that."""
    values, conditions, inputs = scope.build.values, scope.known_conditions, set()
    for container in containers_of(task, conditions, {}) if conditions.allows(task.condition) else ():
        for node in (node for node in value_froms(container, conditions, {}) if not isinstance(node, Skip)):
            text = texts.pieces_in(scope.evaluate_apart(node, {}, fetching=False))
            if (source := source_in(text)) and not is_unpinned(scope, text, source):
                named, shown = Address(source.kind, source.name), texts.readable(text)
                known = () if texts.is_masked(text) else (*values.scope.addresses().values(), *values.usage.entries)
                same = (address for address in known if not address.selectors and is_same_source(address, named))
                inputs.add(StampInput(shown, (), next(same, f"ValueFrom {shown}")))
    if inputs:
        _report_floating(scope, task, inputs, why)
        if scope.build.stack.restart and why not in (TURNED_OFF, _LEFT_OUT):  # a glob may have stamped it before
            note_unasked(scope, task, gets_stamp=False)


def _report_floating(scope: StackScope, task: WrittenResource, inputs: set[StampInput], why: str) -> None:
    report_floating(scope, task, inputs, holder=f"a running task of {task.name}", why=why)
    if why == _LEFT_OUT:  # the manifest chose it, as with `stamp: false`
        listed = scope.report.floating_resources
        listed.append(replace(listed.pop(), is_intended=True))


def _switches(scope: StackScope, task: WrittenResource) -> texts.Dependencies:
    """What decides the conditions of the task and of its parts. It matters only while a value waits."""
    if task.condition:
        scope.conditions.get(task.condition)  # it may be the first to read such a value
    if not scope.build.values.usage.waits:
        return texts.NO_DEPENDENCIES
    calls = (call for node in walk(task.node) if (call := call_of(node)) and call.name == "If" and call.items)
    names = filter(None, (task.condition, *(text_of(call.items[0]) for call in calls)))
    return texts.NO_DEPENDENCIES.union(*(scope.conditions.get(name).needs for name in names))


def _read(scope: StackScope, task: WrittenResource, containers: _Containers) -> bool:
    """Add what the task's containers read. Returns whether a value is lacking."""
    is_lacking = False
    for variables in rounds_of(task.loops, scope):
        if not scope.conditions.allows(task.condition, variables):
            continue
        for node in containers_of(task, scope.conditions, variables):
            container = containers.setdefault((scope.copy, node), _Container(scope, task, node))
            for value_from in value_froms(node, scope.conditions, variables):
                if isinstance(value_from, Skip):
                    scope.report_skip(scope.template.document.at(node), f"the secrets of {task.name}", value_from)
                    continue
                try:
                    value = read_value_from(scope, value_from, variables)
                except Unresolved:
                    is_lacking = True
                    continue
                if value and value.address and (found := input_of(value)):
                    container.inputs.add(found)
                    container.read_at_startup.append((scope, value.address, scope.template.document.at(value_from)))
            try:
                container.inputs |= _rotating_secrets(scope, node)
            except Unresolved:
                is_lacking = True
    return is_lacking


def _rotating_secrets(scope: StackScope, container: Node) -> set[StampInput]:
    """Any other reference in a container is pinned, and its pin makes the revision."""
    secrets = RotatingSecrets()
    secrets.add(scope, container)
    return secrets.inputs()


def _note_if_unasked(scope: StackScope, task: WrittenResource) -> None:
    if scope.build.stack.restart is None:
        note_unasked(scope, task, gets_stamp=True)


def _stamp(container: _Container) -> None:
    scope, task, node, inputs = container.scope, container.task, container.node, container.inputs
    stamp = stamp_of(inputs)
    in_variable = as_item(scope, node, "Environment", {"Name": VARIABLE, "Value": stamp})
    if step := in_variable or as_member(scope, node, ("DockerLabels", _LABEL), stamp):
        step()
        where = VARIABLE if in_variable else f"the label {_LABEL}"
        message = f"{task.name}, in {where}: a move of {names_of(inputs)} makes a new revision"
        report_stamp(scope, task, inputs, holder="a running task", message=message)
        _note_if_unasked(scope, task)
        scope.report.startup_values += (
            StartupValue(at=at, address=address, path=reader.path, task=task.name, stamp=stamp)
            for reader, address, at in container.read_at_startup
        )
    elif scope.template.derived(TemplateSplicer).stands_alone(node):
        why = "neither the Environment nor the DockerLabels of its container is written where the copy can add to it"
        _report_floating(scope, task, inputs, why)
    else:
        message = f"{task.name} needs a stamp for {names_of(inputs)}, but an alias shares this container"
        entry = entry_of(scope.build.stack.key)
        fix = f"write the container out; or give stack {entry} a `restart` that leaves {task.name} out, such as `[]`"
        scope.report.refuse(scope.template.document.at(node), message, fix)
