"""Find user data that Fn::Base64 would encode a second time."""

from contextlib import suppress

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parameters.binding import ParameterInput
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope
from bridge.cloudformation.references.uses import iterations
from bridge.resolve import Unresolved
from bridge.userdata.layers import looks_like_base64

_SHORTEST = 16  # a shorter word is base64 too often by chance


def check_encoding(root: TopStackScope) -> None:
    encoded = {given.text: given for given in root.inputs.bound.values() if given.text and _is_encoded(given)}
    for scope in root.build.scopes if encoded else ():
        if "Base64" in scope.template.document.text:
            with suppress(Unresolved):
                _check_scope(scope, encoded)


def _is_encoded(given: ParameterInput) -> bool:
    text = given.text or ""
    return given.field == "base64" or (
        given.field == "value" and len(text) >= _SHORTEST and looks_like_base64(text.encode(errors="replace"))
    )


def _check_scope(scope: StackScope, encoded: dict[str, ParameterInput]) -> None:
    report, document = scope.report, scope.template.document
    for expression in scope.expressions.all:
        if "Base64" not in document.text[expression.node.start : expression.node.end]:
            continue
        for variables, _ in iterations(expression.context, scope):
            scope.encoded, carriers = [], scope.carriers
            scope.carriers = set(expression.parameters)  # so that a condition which is not known has its branches tried
            try:
                for branch in (0, 1):
                    with scope.recording(lambda _, count, branch=branch: branch % count):  # type: ignore[misc]
                        scope.evaluate(expression.node, variables)
            finally:
                taken, scope.encoded, scope.carriers = scope.encoded, None, carriers
            # Inside a longer script, base64 may be just what is meant.
            for text, node in taken:
                if (given := encoded.get(texts.flat(text).strip())) is None:
                    continue
                message = f"Fn::Base64 takes {given.origin}, which is base64 already, so it would be encoded twice"
                if given.field == "base64":
                    report.refuse(document.at(node), message, "drop Fn::Base64, and give the parameter as it is")
                elif expression.context.destination.property[-1:] == ("UserData",):
                    report.refuse(document.at(node), message, "drop Fn::Base64, or give its key `decode: true`")
