"""Where CloudFormation resolves a pinned dynamic reference."""

from tests.conformance.verdicts import NotTried, Refuted, check, claim, control, is_rejected, refuted_by

PUBLIC = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
# Parameter Store refuses a value that still holds {{...}}, which is how a reference that was not resolved shows.
UNRESOLVED = r"nest another parameter"
GIVEN = {"Ref": "Given"}


def reference(name, version=None):
    return "{{resolve:ssm:" + name + (f":{version}" if version else "") + "}}"


def taking(box, **declaration):
    """A template whose result is its parameter `Given`."""
    return box.template(GIVEN, Parameters={"Given": {"Type": "String", **declaration}})


@check("new-version", creates="a stack and 2 parameters")
def new_version(box):
    source = box.put("one")
    box.stack.create(box.template(reference(source, 1)))
    control("the first pin", box.value(), "one")
    box.put("two", "three")
    control("a change set with the same pin", box.stack.plan(box.template(reference(source, 1))), {})
    box.stack.update(box.template(reference(source, 2)))
    claim("a pin of version 2", box.value(expecting="two"), "two")
    return "the same pin changed nothing, and a new one updated the resource"


def _pass_each(box, first, second):
    box.stack.create(taking(box), Given="plain")
    control("plain text", box.value(), "plain")
    for passed, expected in ((first, "one"), (second, "two")):
        with refuted_by(UNRESOLVED):
            box.stack.update(taking(box), Given=passed)
        claim("a passed reference", box.value(expecting=expected), expected)
    return "an older version and then the latest each reached the resource"


@check("passed-reference", creates="a stack and 2 parameters")
def passed_reference(box):
    source = box.put("one", "two")
    return _pass_each(box, reference(source, 1), reference(source, 2))


@check("passed-secret", creates="a stack, a parameter and a secret", is_paid=True)
def passed_secret(box):
    name, ids = box.put_secret(*(f'{{"key": "{text}"}}' for text in ("one", "two")))
    return _pass_each(box, *(f"{{{{resolve:secretsmanager:{name}:SecretString:key::{id}}}}}" for id in ids))


@check("default-reference", creates="a stack and 2 parameters")
def default_reference(box):
    source = box.put("one", "two")
    box.stack.create(taking(box, Default="plain"))
    control("a plain Default", box.value(), "plain")
    with refuted_by(rf"{UNRESOLVED}|dynamic reference"):
        box.stack.update(taking(box, Default=reference(source, 1)))
    claim("a pin as the Default", box.value(expecting="one"), "one")
    return "a pin in a Default gave the older version"


@check("wrong-service", creates="a stack and 2 parameters", not_on_emulator="an emulator does not check the type")
def wrong_service(box):
    source = box.put("made up", type="SecureString")
    box.stack.create(box.template("plain"))
    control("plain text", box.value(), "plain")
    if is_rejected(r"secure", lambda: box.stack.update(box.template(reference(source, 1)))):
        return "an ssm reference to a SecureString was refused"
    raise Refuted("an ssm reference to a SecureString deployed")


@check("constraint", creates="a stack and 2 parameters")
def constraint(box):
    source, violation = box.put("/path"), r"pattern|constraint"
    template = taking(box, AllowedPattern=r"(?!/)[\s\S]*")
    box.stack.create(template, Given="plain")
    if not is_rejected(violation, lambda: box.stack.plan(template, Given="/path")):
        raise NotTried("the control failed: the pattern let the value itself through")
    with refuted_by(violation):
        box.stack.update(template, Given=reference(source, 1))
    control("the reference", box.value(expecting="/path"), "/path")
    return "a pattern refused the value, and took a reference to it"


@check(
    "public-reference",
    creates="a stack and a parameter",
    not_on_emulator="an emulator treats a public parameter like any other",
)
def public_reference(box):
    if not (public := box.get(PUBLIC)):
        raise NotTried(f"the region has no {PUBLIC}")
    box.stack.create(box.template(f"latest {reference(PUBLIC)}"))
    control("a reference with no version", box.value(), f"latest {public['Value']}")
    pinned = box.template(reference(PUBLIC, public["Version"]))
    if is_rejected(r"version|public|/aws/service", lambda: box.stack.update(pinned)):
        return "the reference deployed with no version, and was refused with one"
    control("the pin", box.value(expecting=public["Value"]), public["Value"])
    raise Refuted("a reference with a version deployed")


@check("loop-mapping", creates="a stack and 3 parameters")
def loop_mapping(box):
    source = box.put("one", "two", "three")
    ending = {"Fn::FindInMap": ["Versions", {"Ref": "Item"}, "Version"]}

    def looping(value):
        body = {"Result${Item}": box.resource(value, Name={"Fn::Sub": box.path("${Item}")})}
        return {
            "Transform": "AWS::LanguageExtensions",
            "Mappings": {"Versions": {"A": {"Version": ":1"}, "B": {"Version": ":2"}}},
            "Resources": {"Fn::ForEach::Items": ["Item", ["A", "B"], body]},
        }

    box.stack.create(looping({"Fn::Sub": ["text${Ending}", {"Ending": ending}]}))
    control("a look-up outside a reference", [box.value("A"), box.value("B")], ["text:1", "text:2"])
    with refuted_by(rf"{UNRESOLVED}|dynamic reference|resolve:|Ending"):
        box.stack.update(looping({"Fn::Sub": [reference(source + "${Ending}"), {"Ending": ending}]}))
    claim("the loop", [box.value("A", expecting="one"), box.value("B", expecting="two")], ["one", "two"])
    return "each of two rounds got its own version"
