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
    encoded = {
        parameter_input.text: parameter_input
        for parameter_input in root.inputs.bound.values()
        if parameter_input.text and _is_encoded(parameter_input)
    }
    for frame in root.build.frames if encoded else ():
        if "Base64" in frame.template.document.text:
            with suppress(Unresolved):
                _check_frame(frame, encoded)


def _is_encoded(parameter_input: ParameterInput) -> bool:
    text = parameter_input.text or ""
    return parameter_input.field == "base64" or (
        parameter_input.field == "value" and len(text) >= _SHORTEST and looks_like_base64(text.encode(errors="replace"))
    )


def _check_frame(frame: StackScope, encoded: dict[str, ParameterInput]) -> None:
    report, document = frame.report, frame.template.document
    for expression in frame.expressions.all:
        if "Base64" not in document.text[expression.node.start : expression.node.end]:
            continue
        for variables, _ in iterations(expression.context, frame):
            frame.encoded, carriers = [], frame.carriers
            frame.carriers = set(expression.parameters)  # so that a condition which is not known has its branches tried
            try:
                for branch in (0, 1):
                    with frame.watching(lambda _, count, branch=branch: branch % count):  # type: ignore[misc]
                        frame.evaluate(expression.node, variables)
            finally:
                taken, frame.encoded, frame.carriers = frame.encoded, None, carriers
            # Inside a longer script, base64 may be just what is meant.
            for text, node in taken:
                if (parameter_input := encoded.get(texts.flat(text).strip())) is None:
                    continue
                message = (
                    f"Fn::Base64 takes {parameter_input.origin}, which is base64 already, so it would be encoded twice"
                )
                if parameter_input.field == "base64":
                    report.refuse(document.at(node), message, "drop Fn::Base64, and give the parameter as it is")
                elif expression.context.place.property[-1:] == ("UserData",):
                    report.warn(document.at(node), message, "drop Fn::Base64, or give its key `decode: true`")
