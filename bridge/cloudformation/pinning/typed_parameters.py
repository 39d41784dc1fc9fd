"""Pin a typed SSM parameter: the copy declares it as plain, and it gets the value, or a credential's reference."""

from contextlib import suppress

from bridge.cloudformation.built_stack import Pin, Skipped
from bridge.cloudformation.evaluation.text import ParameterId, PassedText
from bridge.cloudformation.parameters.binding import plain_type, value_input, warn_of_an_empty_list
from bridge.cloudformation.parameters.constraints import violations
from bridge.cloudformation.parameters.restrictions import guard_fields
from bridge.cloudformation.parsing.intrinsics import MentionIndex
from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.pinning import skip_rules
from bridge.cloudformation.pinning.decisions import is_public, skip_if_unreadable
from bridge.cloudformation.pinning.recreated import check_passed_anew
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TopStackScope, typed_address
from bridge.cloudformation.references.faults import MAX_REFERENCES, faults_of, in_stack_set
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import (
    ReferenceUse,
    TrialEvaluator,
    active_references,
    uses_at,
    written_references,
)
from bridge.document import Scalar
from bridge.document.editing.changes import Edit
from bridge.model.address import SSM, Address
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError
from bridge.resolve import Unresolved, Value
from bridge.resolve.lists import is_meant_as_json

# On a typed parameter these are about the name.
_ABOUT_THE_NAME = {"Default", "AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "ConstraintDescription"}


def pin_typed_parameters(scope: StackScope) -> None:
    """Retype each parameter whose version a lock, a label or a number fixes."""
    for parameter in scope.template.parameters.values():
        if parameter.ssm_value_type:
            with suppress(Unresolved), scope.reading():
                _pin_if_due(scope, parameter)


def pin_typed_credentials(scope: StackScope) -> None:
    """Pass a reference where a value with no key may be a credential. The nested stacks must be known by now."""
    room = _room_for_references(scope) if scope.withheld else 0
    for name, value in scope.withheld.items():
        parameter = scope.template.parameters[name]
        why = _obstacle(scope, parameter, value)
        if why or room <= 0:
            why = why or f"the template already has the {MAX_REFERENCES} references that CloudFormation takes"
            _skip(scope, parameter, Skip(SkipReason.TYPED_CREDENTIAL, why))
        else:
            _retype(scope, parameter, value)
            room -= 1


def pin_typed_dependencies(build: StackBuild) -> None:
    """Retype each parameter that a pinned name was made from, so that the name cannot change under its version."""
    for scope in build.scopes:
        for name, value in scope.typed.items():
            parameter = scope.template.parameters[name]
            is_needed = ParameterId(scope.path, name) in build.needs
            if value and is_needed and not scope.is_retyped(name) and (not value.secret or scope.is_keyed(parameter)):
                _retype(scope, parameter, value)


def _pin_if_due(scope: StackScope, parameter: Parameter) -> None:
    report, name = scope.report, parameter.name
    given = scope.inputs.bound.get(name) if isinstance(scope, TopStackScope) else None
    if isinstance(scope, TopStackScope) and (given is None or HOLE in (given.text or "")):
        is_supplied = scope.build.stack.cdk or name in scope.inputs.supplied
        if given is None and is_supplied and name not in scope.inputs.waiting | scope.inputs.unresolved:
            _skip(scope, parameter, Skip(SkipReason.TYPED_NAME_UNKNOWN))  # the deploy tool gives it
        return
    if given and given.value and (given.text is None or given.value.selected):
        if scope.can_retype(parameter):
            _retype(scope, parameter, given.value)
        else:
            message = f"{name} must be retyped to take {given.value.key}, but an alias shares its declaration"
            fix = f"declare it as {plain_type(parameter)}, or write it out with no alias"
            report.refuse(parameter.at, message, fix)
        return
    source, selector = scope.typed_name(parameter) or ("", "")
    if skip := scope.skip_of_typed(parameter):
        _skip(scope, parameter, skip)
    elif not (scope.build.is_locked or selector):
        # Live, and with no version after its name, CloudFormation may read it. So a failure to look is no problem.
        if not (scope.build.is_offline or scope.is_keyed(parameter)):
            entry = scope.build.values.peek(Address(SSM, source))
            if entry and entry.is_secret:
                _refuse_secure_string(scope, parameter, source)
    elif skip := skip_if_unreadable(scope, typed_address(source, selector), scope.guard_needs, with_value=True):
        _skip(scope, parameter, skip)
    elif value := scope.read_typed(parameter):
        if value.secret and value.type != "SecureString" and not scope.is_keyed(parameter):
            scope.withheld[name] = value
        else:
            _retype(scope, parameter, value)


def _retype(scope: StackScope, parameter: Parameter, value: Value) -> None:
    report, changes, kind = scope.report, scope.copy.changes, plain_type(parameter)
    if value.type == "SecureString":
        _refuse_secure_string(scope, parameter, value.name or "")
        return
    try:
        given = value_input(parameter, value, kind, parameter.at)
    except BridgeError as cause:
        report.problems += cause.problems
        return
    warn_of_an_empty_list(parameter, given, report)
    check_passed_anew(scope, given)
    is_json = parameter.is_list and (value.is_rewritten or is_meant_as_json(value.text or ""))
    if is_json and not scope.is_keyed(parameter):
        message = f"{parameter.name} reads JSON from {value.key}, which CloudFormation would split at its commas"
        fix = f"to get its items, add the key `{parameter.name}: {value.key}`; or list it under the stack's `unpinned`"
        report.refuse(parameter.at, message, fix if not scope.path else "store it as a,b, or list it under `unpinned`")
    declared, default = parameter.node.values["Type"], parameter.node.values.get("Default")
    assert isinstance(declared, Scalar) and given.text is not None
    changes.edits.add(Edit(declared, 0, len(declared.text), kind))
    changes.dropped[parameter.node] = dropped = _ABOUT_THE_NAME & parameter.node.values.keys()
    scope.typed[parameter.name] = value
    scope.copy.retyped.add(parameter.name)
    if isinstance(scope, TopStackScope):
        scope.retyped[parameter.name] = given
        scope.track_references(parameter.name, given)
        receivers = scope.receivers(parameter.name)
        is_hidden = bool(receivers.hidden_in) or scope.build.values.check_credential(value, *receivers.names)
        if fields := guard_fields(parameter, kind, given.text, value, is_hidden=is_hidden):
            changes.added[parameter.node] = dict(fields)
    elif isinstance(default, Scalar):
        # No parameter file reaches a nested stack.
        dropped.discard("Default")
        changes.edits.add(Edit(default, 0, len(default.text), given.text))
        for violation in violations(parameter, given.text, kind):
            report.refuse(parameter.at, f"the value of {parameter.name} {violation}", "change the value")
    if value.address and value.version:
        report.pins.append(
            Pin(
                at=parameter.at,
                address=value.address,
                version=value.version,
                reference=f"the parameter {parameter.name}",
                path=scope.path,
                destination=f"Parameters.{parameter.name}",
                kind="parameter",
                parameter=parameter.name,
            )
        )


def _refuse_secure_string(scope: StackScope, parameter: Parameter, name: str) -> None:
    message = f"{parameter.name} is of type {parameter.type}, which cannot read a SecureString"
    reference = "an ssm-secure reference" if name.startswith("arn:") else f"{{{{resolve:ssm-secure:{name}}}}}"
    scope.report.refuse(parameter.at, message, f"remove it, and write {reference} where the value is needed")


def _skip(scope: StackScope, parameter: Parameter, skip: Skip) -> None:
    named = scope.typed_name(parameter)
    # Without its address no report can show a NoEcho parameter's value, unless that is known to be withheld.
    is_shown = not parameter.no_echo or parameter.name in scope.withheld
    address = Address(SSM, named[0]) if named and is_shown else None
    name = f"the parameter {parameter.name}"
    skipped = Skipped(at=parameter.at, reference=name, skip=skip, address=address, path=scope.path, is_typed=True)
    scope.report.skipped.append(skipped)


def _obstacle(scope: StackScope, parameter: Parameter, value: Value) -> str | None:
    """What keeps the parameter from taking the value's reference, as the end of a sentence."""
    template, reference = scope.template, value.reference
    if parameter.ssm_value_type != "String":
        return f"a reference is no {parameter.ssm_value_type}"
    if reference is None or is_public(reference):
        return "a shared or public parameter has no pinned reference"
    rules = template.sections.get("Rules")
    if rules and parameter.name in template.derived(MentionIndex).of(rules).parameters:
        return "a reference would not work in a rule"
    passed = PassedText(text=str(reference), parameter=parameter.name)
    trial = TrialEvaluator(template, {parameter.name: passed})
    may_replace = skip_rules.is_opted_in(scope.build, reference)
    for expression in scope.expressions.all:
        for use in uses_at(expression, trial) if parameter.name in expression.parameters else ():
            if use.passed is not passed:
                continue
            if not _works(use):
                return f"a reference would not work in {use.destination}"
            if not may_replace and (replaced := skip_rules.create_only_destination(scope, use.destination)):
                return f"a new text in {replaced} can replace the resource; to pin it, list it under `pinned`"
    return None


def _room_for_references(scope: StackScope) -> int:
    """How many more references the template takes. Its own count whether or not this target uses them."""
    written = {use.origin for use in written_references(scope.template) if use.destination.section != "Mappings"}
    active = {(use.origin, use.flat) for use in active_references(scope) if not use.passed}
    passed = len(scope.passed) if isinstance(scope, TopStackScope) else 0
    return MAX_REFERENCES - max(len(written), len(active)) - passed


def _works(use: ReferenceUse) -> bool:
    """Whether a credential's reference works here. Outside a resource's properties it would be shown in clear."""
    is_whole = use.exhaustive and not (use.enclosing or use.inner or in_stack_set(use.destination))
    return is_whole and bool(use.destination.property) and not faults_of(use)
