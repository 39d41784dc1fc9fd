"""Hold a typed SSM parameter at one version: the copy declares it as plain, and it gets the value."""

from contextlib import suppress

from bridge.cloudformation.built_stack import Pin
from bridge.cloudformation.evaluation.text import ParameterId
from bridge.cloudformation.parameters.binding import plain_type, value_input, warn_of_an_empty_list
from bridge.cloudformation.parameters.constraints import breaches
from bridge.cloudformation.parameters.retype_constraint import guard_fields
from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.pinning.decisions import newly_needed
from bridge.cloudformation.pinning.splice import Edit
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TopStackScope, typed_address
from bridge.cloudformation.references.skip_reasons import Reason, Skip
from bridge.document import Scalar
from bridge.model.address import SSM, Address
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError
from bridge.resolve import Unresolved, Value
from bridge.resolve.lists import is_meant_as_json

# On a typed parameter these are about the name.
_ABOUT_THE_NAME = {"Default", "AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "ConstraintDescription"}


def hold_versions(frame: StackScope) -> None:
    """Retype each parameter that a lock, a label or a version holds."""
    for parameter in frame.template.parameters.values():
        if parameter.ssm_value_type:
            with suppress(Unresolved):
                _hold_if_due(frame, parameter)


def hold_needed(build: StackBuild) -> None:
    """Retype each one that a pinned name was made from, so that the version cannot meet another name."""
    for frame in build.frames:
        for name, value in frame.typed.items():
            parameter = frame.template.parameters[name]
            is_needed = ParameterId(frame.path, name) in build.needs
            if value and is_needed and parameter.node not in frame.copy.changes.dropped:
                _retype(frame, parameter, value)


def _hold_if_due(frame: StackScope, parameter: Parameter) -> None:
    report, name = frame.report, parameter.name
    parameter_input = frame.inputs.bound.get(name) if isinstance(frame, TopStackScope) else None
    if isinstance(frame, TopStackScope) and (parameter_input is None or HOLE in (parameter_input.text or "")):
        return
    if parameter_input and parameter_input.value and (parameter_input.text is None or parameter_input.value.selected):
        if frame.can_retype(parameter):
            _retype(frame, parameter, parameter_input.value)
        else:
            message = f"{name} must be retyped to take {parameter_input.value.key}, but an alias shares its declaration"
            fix = f"declare it as {plain_type(parameter)}, or write it out with no alias"
            report.refuse(parameter.at, message, fix)
        return
    source, selector = frame.typed_name(parameter) or ("", "")
    if skip := frame.why_not_held(parameter):
        _leave(frame, parameter, skip)
    elif not (frame.build.is_locked or selector):
        return  # live, and with no version after its name, CloudFormation may read it
    elif skip := newly_needed(frame, typed_address(source, selector), frame.guard_needs, with_value=True):
        _leave(frame, parameter, skip)
    elif value := frame.read_typed(parameter):
        _retype(frame, parameter, value)


def _retype(frame: StackScope, parameter: Parameter, value: Value) -> None:
    report, changes, kind = frame.report, frame.copy.changes, plain_type(parameter)
    if value.type == "SecureString":
        message = f"{parameter.name} is of type {parameter.type}, which cannot read a SecureString"
        report.warn(parameter.at, message, "use an ssm-secure reference where the value is needed")
        _leave(frame, parameter, Skip(Reason.TYPED_SECURE))
        return
    if value.secret and frame.path:
        _leave(frame, parameter, Skip(Reason.TYPED_SENSITIVE))
        return
    try:
        parameter_input = value_input(parameter, value, kind, parameter.at)
    except BridgeError as cause:
        report.problems += cause.problems
        return
    warn_of_an_empty_list(parameter, parameter_input, report)
    is_json = parameter.is_list and (value.is_rewritten or is_meant_as_json(value.text or ""))
    if is_json and not frame.is_keyed(parameter):
        message = (
            f"{parameter.name} gets the items of the JSON in {value.key}, which CloudFormation would split as text"
        )
        report.warn(parameter.at, message, "bind it to a key, so that every environment gets the items")
    declared, default = parameter.node.values["Type"], parameter.node.values.get("Default")
    assert isinstance(declared, Scalar) and parameter_input.text is not None
    changes.edits.add(Edit(declared, 0, len(declared.text), kind))
    changes.dropped[parameter.node] = dropped = _ABOUT_THE_NAME & parameter.node.values.keys()
    frame.typed[parameter.name] = value
    if isinstance(frame, TopStackScope):
        frame.retyped[parameter.name] = parameter_input
        frame.note(parameter.name, parameter_input)
        if fields := guard_fields(parameter, kind, parameter_input.text, value):
            changes.added[parameter.node] = fields
    elif isinstance(default, Scalar):
        # No parameter file reaches a nested stack.
        dropped.discard("Default")
        changes.edits.add(Edit(default, 0, len(default.text), parameter_input.text))
        for breach in breaches(parameter, parameter_input.text, kind):
            report.refuse(parameter.at, f"the value of {parameter.name} {breach}", "change the value")
    if value.address and value.version:
        what = f"the parameter {parameter.name}"
        report.pins.append(
            Pin(
                at=parameter.at,
                address=value.address,
                version=value.version,
                reference=what,
                path=frame.path,
                kind="parameter",
                parameter=parameter.name,
            )
        )


def _leave(frame: StackScope, parameter: Parameter, skip: Skip) -> None:
    named = frame.typed_name(parameter)
    # A NoEcho parameter's value is not read, so that no report can show it.
    address = Address(SSM, named[0]) if named and not parameter.no_echo else None
    frame.report_skip(parameter.at, f"the parameter {parameter.name}", skip, address)
