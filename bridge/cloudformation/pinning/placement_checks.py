"""Check where each reference and each value is used. What `lint` calls an error stops the run, unless silenced."""

from contextlib import suppress

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import ParameterId, PassedText
from bridge.cloudformation.parameters.binding import ParameterInput
from bridge.cloudformation.pinning import skip_rules
from bridge.cloudformation.pinning.decisions import is_public
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope
from bridge.cloudformation.references import advice
from bridge.cloudformation.references.faults import (
    CURED_BY_PINNING,
    MAX_REFERENCES,
    Fault,
    FaultKind,
    faults_of,
    in_stack_set,
    whole_template_faults,
)
from bridge.cloudformation.references.silencing import Silences
from bridge.cloudformation.references.skip_reasons import Skip
from bridge.cloudformation.references.uses import ReferenceUse, iterations
from bridge.model.address import bare_parameter_name
from bridge.model.dynamic_references import HOLE, SsmReference
from bridge.resolve import Unresolved
from bridge.userdata.layers import looks_like_base64

_SHORTEST_BASE64 = 16  # a shorter word is base64 too often by chance


def check_placement(scope: StackScope, use: ReferenceUse, skip: Skip | None) -> None:
    """Report the faults of one use. `skip` is why the reference stays as it is written, if it does."""
    passed = use.passed
    for fault in use.derived(_faults):
        # No edit of the copy reaches a list that the parameter file passes.
        if fault.kind in CURED_BY_PINNING and not (skip or (passed and use.under_split)):
            continue
        if passed and fault.kind.is_error and fault.kind is not FaultKind.MALFORMED:
            scope.report.refuse(fault.at, f"{_subject(passed)} {fault.predicate}", fault.fix)
        elif skip and fault.kind in CURED_BY_PINNING:
            _report(scope, advice.not_pinned(scope.template, fault, [use], skip), use)
        else:
            _report(scope, fault, use)
    if in_stack_set(use.destination):
        return
    if passed and use.reference and use.destination.section != "Parameters":
        _check_passed(scope, use, passed)
    elif isinstance(scope, TopStackScope) and use.is_versioned:
        _check_passed_version(scope, use)


def check_template(scope: StackScope) -> None:
    """Report the faults that belong to no single use."""
    for fault in scope.template.derived(whole_template_faults):
        _report(scope, fault)


def _report(scope: StackScope, fault: Fault, use: ReferenceUse | None = None) -> None:
    report, silences = scope.report, scope.template.derived(Silences)
    if silences.covers(fault, use):
        return
    if not fault.kind.is_error:
        report.warnings.append(fault.problem)
        return
    report.refuse(fault.at, fault.message, f"{fault.fix}; or, if it is meant, {silences.how_to_silence(fault)}")
    report.problems += silences.problems  # one of them may have been meant for this fault


def _faults(use: ReferenceUse) -> list[Fault]:
    """The use's faults, but for a missing version: that is pinned, or else listed as skipped."""
    return faults_of(use, but=FaultKind.UNVERSIONED)


def check_count(root: TopStackScope, uses: list[ReferenceUse]) -> None:
    """Refuse passed references that take the template past the limit.

    Templates past the limit are known to deploy, so only distinct references count.
    """
    if not root.passed:
        return
    own = {use.flat for use in uses if not use.passed}
    total = len(own | {use.flat for use in uses})
    if len(own) <= MAX_REFERENCES < total:
        root.report.refuse(
            root.build.stack.at,
            f"the references passed to stack {root.build.stack.key} would bring its template to {total}, "
            f"and CloudFormation takes at most {MAX_REFERENCES}",
            "pass values for what is no secret, or move some resources to a nested stack",
        )


def _check_passed(scope: StackScope, use: ReferenceUse, passed: PassedText) -> None:
    report, reference, subject = scope.report, use.reference, _subject(passed)
    assert reference is not None
    if use.inner:
        message = f"{subject} is inside another reference ({use.destination}), and AWS documents no such nesting"
        report.refuse(use.at, message, "pass the value itself")
    if reference.is_versioned and is_public(reference):
        message = f"{subject} has a version, which AWS may refuse for a public parameter"
        report.warn(use.at, message, "pass the value itself")
    is_sensitive = passed.secret and isinstance(reference, SsmReference) and not reference.secure
    if is_sensitive and use.destination.section in ("Outputs", "Resources") and not use.destination.property:
        message = f"{subject} is to a sensitive value, which {use.destination} would show in clear"
        report.refuse(use.at, message, "use it only in a resource's properties")
    is_guarded = reference.is_versioned and not skip_rules.is_opted_in(scope.build, reference)
    if is_guarded and (destination := skip_rules.create_only_destination(scope, use.destination)):
        message = f"{subject} has a version and lands in {destination}, where each new version can replace the resource"
        fix = "if that is meant, list its name under the stack's `pinned`; if not, write an unversioned one there"
        report.refuse(use.at, message, fix)


def _check_passed_version(root: TopStackScope, use: ReferenceUse) -> None:
    """Refuse `{{resolve:ssm:/a:${BVersion}}}`, which would read /a at another parameter's version."""
    reference = use.reference
    if not isinstance(reference, SsmReference) or HOLE in reference.name:
        return
    for name in sorted(need.name for need in use.needs if isinstance(need, ParameterId)):
        given = root.inputs.bound.get(name)
        gives_version = given and given.field == "version" and given.text == reference.version
        value = given.value if given and gives_version else None
        if value and value.name and bare_parameter_name(value.name) != bare_parameter_name(reference.name):
            message = f"{use.text} takes its version from {value.key}, which is {value.name}"
            root.report.refuse(use.at, message, "use one name in both places, or drop the version here")


def _subject(passed: PassedText) -> str:
    return f"the reference passed as {passed.parameter}"


def check_encoding(root: TopStackScope) -> None:
    """Refuse user data that Fn::Base64 would encode a second time."""
    encoded = {given.text: given for given in root.inputs.bound.values() if given.text and _is_encoded(given)}
    for scope in root.build.scopes if encoded else ():
        if "Base64" in scope.template.document.text:
            with suppress(Unresolved):
                _check_encoding_in(scope, encoded)


def _is_encoded(given: ParameterInput) -> bool:
    text = given.text or ""
    return given.field == "base64" or (
        given.field == "value" and len(text) >= _SHORTEST_BASE64 and looks_like_base64(text.encode(errors="replace"))
    )


def _check_encoding_in(scope: StackScope, encoded: dict[str, ParameterInput]) -> None:
    report, document = scope.report, scope.template.document
    for expression in scope.expressions.all:
        if "Base64" not in document.text[expression.node.start : expression.node.end]:
            continue
        for variables, _ in iterations(expression.context, scope):
            scope.encoded, before = [], scope.parameters_with_references
            # Then both sides of a condition that is not known are tried.
            scope.parameters_with_references = set(expression.parameters)
            try:
                for branch in (0, 1):
                    with scope.recording(lambda _, count, branch=branch: branch % count):  # type: ignore[misc]
                        scope.evaluate(expression.node, variables)
            finally:
                taken, scope.encoded, scope.parameters_with_references = scope.encoded, None, before
            # Inside a longer script, base64 may be just what is meant.
            for text, node in taken:
                if (given := encoded.get(texts.flat(text).strip())) is None:
                    continue
                message = f"Fn::Base64 takes {given.origin}, which is base64 already, so it would be encoded twice"
                if given.field == "base64":
                    report.refuse(document.at(node), message, "drop Fn::Base64, and give the parameter as it is")
                elif expression.context.destination.property[-1:] == ("UserData",):
                    report.refuse(document.at(node), message, "drop Fn::Base64, or give its key `decode: true`")
