"""What CloudFormation shows of a deployed stack."""

import re

from tests.conformance.account import items
from tests.conformance.checks.references import GIVEN, reference, taking
from tests.conformance.checks.templates import TYPED
from tests.conformance.verdicts import NotTried, Refuted, check, claim, control


@check("pins-read-back", creates="a stack and 2 parameters")
def pins_read_back(box):
    source = box.put("one", "two")
    passed, written = reference(source, 1), reference(source, 2)
    box.stack.create(
        box.template({"Fn::Join": [" ", [GIVEN, written]]}, Parameters={"Given": {"Type": "String"}}), Given=passed
    )
    control("the resource", box.value(), "one two")
    claim("DescribeStacks", box.stack.describe()["Parameters"][0]["ParameterValue"], passed)
    reply = box.account.client("cloudformation").get_template(StackName=box.name, TemplateStage="Original")
    if written not in str(reply["TemplateBody"]):
        raise Refuted("GetTemplate does not show the pin")
    return "the resource got the values, and both calls showed the references"


@check("not-ascii", creates="a stack with 2 exports, and a parameter", not_on_emulator="emulators keep the text")
def not_ascii(box):
    texts = {"Plain": "Zurich", "Accented": "Zürich"}
    outputs = {key: {"Value": text, "Export": {"Name": f"{box.name}-{key}"}} for key, text in texts.items()}
    box.stack.create(box.template("unused", Outputs=outputs))

    def read_exports():
        listed = items(box.account.client("cloudformation"), "list_exports", "Exports")
        return {key: each["Value"] for each in listed for key in texts if each["Name"] == f"{box.name}-{key}"}

    exports = box.account.poll(read_exports, lambda found: len(found) == len(texts), box.account.lag)
    if len(exports) < len(texts):
        raise NotTried("the exports were not listed")
    shown = box.stack.outputs()
    control("ASCII text", [shown["Plain"], exports["Plain"]], ["Zurich", "Zurich"])
    seen = f"Zürich came back as {shown['Accented']} in the output, and as {exports['Accented']} in the export"
    if not all(re.fullmatch(r"Z\?+rich", each["Accented"]) for each in (shown, exports)):
        raise Refuted(seen)
    return seen


@check("typed-read-back", creates="a stack and 2 parameters", not_on_emulator="emulators show only the value")
def typed_read_back(box):
    source = box.put("one")
    box.stack.create(taking(box, Type=TYPED), Given=source)
    control("the resource", box.value(), "one")
    (shown,) = box.stack.describe()["Parameters"]
    claim("DescribeStacks", [shown["ParameterValue"] == source, shown.get("ResolvedValue")], [True, "one"])
    return "DescribeStacks showed the name, and the value beside it"
