"""The text that goes into a stack's parameter file, checked against each parameter's constraints."""

from bridge.cloudformation.built_stack import BoundParameter, BuildReport
from bridge.cloudformation.evaluation.text import ParameterId
from bridge.cloudformation.parameters.binding import ParameterInput, plain_type
from bridge.cloudformation.parameters.constraints import MAX_VALUE_BYTES, caveat, violations
from bridge.cloudformation.parsing.intrinsics import MARK
from bridge.cloudformation.parsing.scalars import boolean_of, is_coerced_by_yaml
from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.pinning.stack_scope import TopStackScope
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.references.uses import written_references
from bridge.cloudformation.rendering.one_target import switches_of_unused
from bridge.document import Scalar
from bridge.document.editing.changes import edited
from bridge.document.nodes import children_of
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import is_one_reference
from bridge.model.problems import Problem

_SHOWN_CHARACTERS = 60
_LET_GO = (SkipReason.UNPINNED, SkipReason.PIN_FALSE, SkipReason.ROTATES)


def parameter_values(root: TopStackScope) -> tuple[dict[str, str], dict[str, BoundParameter]]:
    """The parameter file, and where each parameter gets its text. A default is in the file only if a pin needs it."""
    parameters, bound = {}, {}
    edits, needed = root.copy.changes.edits, root.build.needs | root.build.guard_needs
    switches = switches_of_unused(root)
    for name, parameter in root.template.parameters.items():
        if name in root.inputs.supplied:
            bound[name] = BoundParameter(field="supplied", no_echo=parameter.no_echo)
        if (first := root.inputs.bound.get(name)) is None:
            continue
        given, is_retyped = root.retyped.get(name, first), name in root.retyped
        text = given.text
        if text is not None and name in root.parameters_with_references:
            node = root.passed.get(name) or parameter.node.values["Default"]
            own = [edit for edit in edits if edit.node is node]
            text = edited(text, own)
            if name in root.passed:
                edits.difference_update(own)
        is_written = given.field != "default" or text != given.text or ParameterId((), name) in needed
        is_written |= _may_have_been_pinned(root, parameter)
        is_private = _is_private(root, parameter, given)
        bound[name] = BoundParameter(
            field=given.field,
            value=given.value,
            no_echo=parameter.no_echo,
            retyped=is_retyped,
            default=first.text if first.field == "default" else None,
            is_private=is_private and is_written,
            is_relied_on=first.field == "default" and (is_written or ParameterId((), name) in switches),
        )
        if text is None or (parameter.no_echo and not is_written):  # such a Default is mostly a stand-in
            continue
        declared_type = plain_type(parameter) if is_retyped else None
        _check(parameter, given, text, declared_type, root.report, is_written=is_written, is_hidden=is_private)
        if is_written:
            parameters[name] = text
            _warn_of_spelling(parameter, given, root.report, is_compared=not is_retyped)
    return parameters, bound


def _may_have_been_pinned(root: TopStackScope, parameter: Parameter) -> bool:
    """Whether an earlier copy may have passed it a pinned reference or a value, which a deploy would keep."""
    if parameter.name in root.withheld:
        return True
    # A CDK app's copy renames what it pins. A NoEcho parameter had to be bound for that.
    is_pinnable = parameter.ssm_value_type or parameter.name in root.parameters_with_references
    if root.build.stack.cdk or parameter.no_echo or not is_pinnable:
        return False
    places = {use.at for use in written_references(root.template) if use.origin[0] is parameter.default_node}
    let_go = (skipped.at for skipped in root.report.skipped if skipped.cause in _LET_GO and not skipped.path)
    return not (places | {parameter.at}).isdisjoint(let_go)


def _is_private(root: TopStackScope, parameter: Parameter, given: ParameterInput) -> bool:
    """Whether only the deploy tool may see the text, given all that it feeds. If so, no lock may hold a key's."""
    name, text, value = parameter.name, given.text, given.value
    if text is None or is_one_reference(text):
        return False
    is_a_name = parameter.name not in root.retyped and parameter.type.startswith("AWS::SSM::Parameter::")
    receivers = root.receivers(name)
    names, hidden_in = receivers.names, receivers.hidden_in
    if value and (given.field in ("value", "base64") or (is_a_name and parameter.ssm_value_type)):
        is_credential = root.build.values.check_credential(value, *names, hidden_in=hidden_in)
        if value.address and not is_a_name:  # the manifest may have said that it is none
            return is_credential or bool(hidden_in)
    if is_a_name or given.field in ("version", "name", "arn"):
        return parameter.no_echo
    if given.field == "override":
        return root.is_private_override(name)
    return bool(hidden_in or why_credential(*names, value.key if value else "", text=text))


def _check(
    parameter: Parameter,
    given: ParameterInput,
    text: str,
    declared_type: str | None,
    report: BuildReport,
    *,
    is_written: bool,
    is_hidden: bool,
) -> None:
    found, unchecked = violations(parameter, text, declared_type), caveat(parameter, text, declared_type)
    is_default = given.field == "default"
    if not (found or unchecked) or (is_default and (not found or MARK.search(text))):
        return
    is_hidden |= parameter.no_echo
    shown = "" if is_hidden else f' "{text[:_SHOWN_CHARACTERS]}{"..." * (len(text) > _SHOWN_CHARACTERS)}"'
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
        (report.problems if is_written else report.warnings).append(problem)
    if unchecked and not found:
        report.warn(parameter.at, f"{subject} {unchecked}")


def _warn_of_spelling(parameter: Parameter, given: ParameterInput, report: BuildReport, *, is_compared: bool) -> None:
    name, fields, default = parameter.name, parameter.node.values, parameter.default_node
    if given.field == "default" and default and is_coerced_by_yaml(default):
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
    if any(isinstance(item, Scalar) and is_coerced_by_yaml(item) and not boolean_of(item.text) for item in allowed):
        message = f"the AllowedValues of {name} are compared as typed, though without quotes YAML reads other texts"
        report.warn(parameter.at, message, "put them in quotes")
