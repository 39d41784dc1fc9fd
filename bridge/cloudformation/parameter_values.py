"""The text that goes into a stack's parameter file, checked against each parameter's constraints."""

from bridge.cloudformation.built_stack import BoundParameter, BuildReport
from bridge.cloudformation.evaluation.text import ParameterId
from bridge.cloudformation.parameters.binding import ParameterInput, plain_type
from bridge.cloudformation.parameters.constraints import MAX_VALUE_BYTES, caveat, violations
from bridge.cloudformation.parsing.intrinsics import MARK
from bridge.cloudformation.parsing.scalars import boolean_of, is_respelled
from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.pinning.changes import edited
from bridge.cloudformation.pinning.stack_scope import TopStackScope
from bridge.document import Scalar
from bridge.document.nodes import children_of
from bridge.model.problems import Problem

_SHOWN_CHARACTERS = 60


def parameter_values(root: TopStackScope) -> tuple[dict[str, str], dict[str, BoundParameter]]:
    parameters, bound = {}, {}
    report = root.report
    edits, needed = root.copy.changes.edits, root.build.needs | root.build.guard_needs
    for name, first in root.inputs.bound.items():
        parameter, given = root.template.parameters[name], root.retyped.get(name, first)
        is_retyped, is_default = name in root.retyped, given.field == "default"
        text, is_needed = given.text, ParameterId((), name) in needed
        if text is not None and name in root.carriers:
            node = root.passed.get(name) or parameter.node.values["Default"]
            own = [edit for edit in edits if edit.node is node]
            text = edited(text, own)
            if name in root.passed:
                edits.difference_update(own)
        bound[name] = BoundParameter(
            field=given.field,
            value=given.value,
            no_echo=parameter.no_echo,
            retyped=is_retyped,
            decides_a_pin=is_needed or text != given.text,
        )
        if text is None:
            continue
        if is_default and parameter.no_echo and text == given.text:
            # A NoEcho default is mostly a stand-in for what an earlier deploy was given, which it must not overwrite.
            if not is_needed:
                continue
            message = f"a pin depends on {name}, so its Default is passed, in place of what an earlier deploy was given"
            report.warn(parameter.at, message, "bind it in the manifest, or with --set")
        parameters[name] = text
        _check(parameter, given, text, plain_type(parameter) if is_retyped else None, report)
    return parameters, bound


def _check(
    parameter: Parameter, given: ParameterInput, text: str, declared_type: str | None, report: BuildReport
) -> None:
    found, unchecked = violations(parameter, text, declared_type), caveat(parameter, text, declared_type)
    is_default = given.field == "default"
    _warn_of_spelling(parameter, report, takes_default=is_default, is_compared=declared_type is None)
    if not (found or unchecked) or (is_default and (not found or MARK.search(text))):
        return
    shown = "" if parameter.no_echo else f' "{text[:_SHOWN_CHARACTERS]}{"..." * (len(text) > _SHOWN_CHARACTERS)}"'
    subject = f"the value{shown} for {parameter.name}, from {given.origin},"
    fix = "change the value, or the parameter's type or constraints"
    if given.field == "ref":
        subject = f"the reference for {parameter.name}, from {given.origin},"
        fix = "remove the constraint: CloudFormation would apply it to the reference's text, not the value"
    elif given.value and given.value.type == "UserData" and len(text.encode()) > MAX_VALUE_BYTES:
        key = given.value.key
        fix = f"give {key} `gzip: true` and pass it as {key}Base64, or shorten the script"
    elif boolean_of(text) in (parameter.constraints.allowed_values or ()):
        fix = f"CloudFormation reads an allowed value without quotes as {boolean_of(text)}: write that, or quote them"
    for violation in found:
        problem = Problem(at=parameter.at, message=f"{subject} {violation}", fix=fix, quote=shown)
        (report.warnings if is_default else report.problems).append(problem)
    if unchecked and not found:
        report.warn(parameter.at, f"{subject} {unchecked}")


def _warn_of_spelling(parameter: Parameter, report: BuildReport, *, takes_default: bool, is_compared: bool) -> None:
    name, fields, default = parameter.name, parameter.node.values, parameter.default_node
    if takes_default and default and is_respelled(default):
        if parameter.no_echo:
            return
        passed = f"the Default of {name} is passed as {parameter.default}"
        if default.text == parameter.default:
            message, fix = f"{passed}, though without quotes YAML reads another text", f'write "{default.text}"'
        else:
            message = f"{passed}, which is how YAML reads {default.text}"
            fix = f'write {parameter.default} or "{default.text}", here and wherever it is compared'
        report.warn(parameter.at, message, fix)
    allowed = children_of(fields["AllowedValues"]) if is_compared and "AllowedValues" in fields else []
    if any(isinstance(each, Scalar) and is_respelled(each) and not boolean_of(each.text) for each in allowed):
        message = f"the AllowedValues of {name} are compared as typed, though without quotes YAML reads other texts"
        report.warn(parameter.at, message, "put them in quotes")
