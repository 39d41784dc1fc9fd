"""How CloudFormation reads a template and its parameters."""

import json

from tests.conformance.checks.references import taking
from tests.conformance.verdicts import Refuted, check, claim, control, is_rejected

TYPED = "AWS::SSM::Parameter::Value<String>"


@check("yaml-scalars", creates="a stack and a parameter", not_on_emulator="an emulator has a YAML parser of its own")
def yaml_scalars(box):
    defaults = {"QuotedWord": "'Yes'", "QuotedNumber": "'007'", "Word": "Yes", "Number": "007"}
    declared = "".join(f"  {name}:\n    Type: String\n    Default: {text}\n" for name, text in defaults.items())
    result = box.resource({"Fn::Join": [" ", [{"Ref": name} for name in defaults]]})
    box.stack.create(f"Parameters:\n{declared}Resources:\n  Result: {json.dumps(result)}\n")
    *quoted, word, number = box.value().split(" ")
    control("quoted text", quoted, ["Yes", "007"])
    if number == "007":
        raise Refuted("a bare 007 stayed 007")
    claim("a bare Yes", word, "true")
    return f"a bare Yes gave true and a bare 007 gave {number}; in quotes both stayed"


@check(
    "typed-version",
    creates="a stack and 2 parameters",
    not_on_emulator="moto takes the version and MiniStack does not",
)
def typed_version(box):
    source, template = box.put("one", "two"), taking(box, Type=TYPED)
    box.stack.create(template, Given=source)
    control("the bare name", box.value(), "two")
    if is_rejected(r"NAME:1|\bGiven\b", lambda: box.stack.update(template, Given=f"{source}:1")):
        return "the bare name deployed, and the name with a version was refused"
    raise Refuted(f"the name with version 1 was taken, and gave {box.value(expecting='one')!r}")


@check("select-no-value", creates="a stack and a parameter")
def select_no_value(box):
    box.stack.create(box.template({"Fn::Select": [1, ["first", "second", "third"]]}))
    control("a list of texts", box.value(), "second")
    box.stack.update(box.template({"Fn::Select": [1, [{"Ref": "AWS::NoValue"}, "second", "third"]]}))
    claim("a list that starts with AWS::NoValue", box.value(expecting="third"), "third")
    return "AWS::NoValue was dropped before the items were counted"


@check(
    "number-like-text", creates="a stack and a parameter", not_on_emulator="an emulator has a YAML parser of its own"
)
def number_like_text(box):
    def template(value):
        return f"Resources:\n  Result: {json.dumps(box.resource('VALUE'))}\n".replace('"VALUE"', value)

    box.stack.create(template("!Join ['', [1234e, '56']]"))
    claim("the text in parts", box.value(), "1234e56")
    box.stack.update(template("1234e56"))
    if (found := box.value(expecting="1.234E59")) == "1234e56":
        raise Refuted("a bare 1234e56 stayed as it was")
    return f"in parts it stayed 1234e56, and bare it gave {found}"
