"""A typed SSM parameter that has no key and may be a credential, and secrets on their way into nested stacks."""

import pytest
from cfnlint.decode.cfn_yaml import loads

from bridge.model.problems import BridgeError
from tests.support.building import build, copy_of, declaring, holding, reasons, said
from tests.support.fake_source import FakeSource, parameter

TEXT, NAME = "hunter2", "/x/DB_PASSWORD"
REFERENCE = "{{resolve:ssm:/x/DB_PASSWORD:3}}"
SOURCE = FakeSource(otherwise=lambda address: parameter(TEXT))
LOCKED = {"source": SOURCE, "locked": True}
CHILD = {"type": "AWS::CloudFormation::Stack", "property": "TemplateURL"}
FLOATS = "it may be a credential, so its value cannot stand in the copy, and "


def typed(default=NAME, inner="String", more=""):
    return f"{{Type: 'AWS::SSM::Parameter::Value<{inner}>', Default: '{default}'{more}}}"


def passing(declaration, child="child.yaml"):
    return declaring("P", declaration, f"{child}\n      Parameters: {{P: !Ref P}}", **CHILD)


@pytest.mark.parametrize(
    ("name", "declaration", "text"),
    [
        ("P", typed(), TEXT),
        ("ApiKey", typed("/x/a"), TEXT),
        ("P", typed("/x/a", more=", NoEcho: true"), TEXT),
        ("P", typed("/x/a"), f"postgres://app:{TEXT}@db/x"),
    ],
)
def test_the_stack_gets_a_pinned_reference_and_the_text_is_nowhere(project, name, declaration, text):
    source = FakeSource(otherwise=lambda address: parameter(text))
    built = build(project, declaring(name, declaration), source=source, locked=True)
    assert built.parameters == {name: f"{{{{resolve:ssm:{loads(declaration)['Default']}:3}}}}"}
    assert loads(copy_of(built))["Parameters"][name]["Type"] == "String"
    assert (built.skipped, built.warnings) == ((), ()) and TEXT not in repr(built)


@pytest.mark.parametrize(
    ("template", "why"),
    [
        (
            declaring("P", typed(), "!Base64 {Ref: P}", type="AWS::EC2::Instance", property="UserData"),
            "a reference would not work in R.UserData",
        ),
        (
            declaring("P", typed()) + "Conditions: {C: !Equals [!Ref P, none]}\n",
            "a reference would not work in Conditions.C",
        ),
        (
            declaring("P", typed()) + "Rules: {A: {Assertions: [{Assert: !Equals [!Ref P, a]}]}}\n",
            "a reference would not work in a rule",
        ),
        (declaring("P", typed()) + "Outputs: {O: {Value: !Ref P}}\n", "a reference would not work in Outputs.O.Value"),
        (declaring("P", typed(), "!Split [':', !Ref P]"), "a reference would not work in R.DisplayName"),
        (declaring("P", typed(), "{Fn::ToJsonString: [!Ref P]}"), "a reference would not work in R.DisplayName"),
        (declaring("P", typed(), "!Sub '{{resolve:ssm:/${P}:1}}'"), "a reference would not work in R.DisplayName"),
        (declaring("P", typed(inner="List<String>")), "a reference is no List<String>"),
        (
            declaring("P", typed(f"arn:aws:ssm:us-east-1:111122223333:parameter{NAME}")),
            "a shared or public parameter has no pinned reference",
        ),
        (
            declaring("P", typed(), property="TopicName"),
            "a new text in R.TopicName can replace the resource; to pin it, list it under `pinned`",
        ),
    ],
)
def test_where_no_reference_will_do_it_stays_as_declared_and_floats(project, template, why):
    built = build(project, template, **LOCKED)
    assert (copy_of(built), reasons(built)) == (template, [("the parameter P", FLOATS + why)])
    assert built.skipped[0].floats and not built.pins and TEXT not in repr(built)


@pytest.mark.parametrize(
    ("template", "options", "text"),
    [
        (declaring("P", typed(), property="TopicName"), {"stack": f"pinned: [{NAME}]"}, REFERENCE),
        (declaring("P", typed()) + "Conditions: {C: !Equals [!Ref P, '']}\n", {}, REFERENCE),
        (declaring("P", typed()), {"keys": f"Any: {{ssm: {NAME}, sensitive: false}}"}, TEXT),
    ],
)
def test_the_ways_to_pin_it(project, template, options, text):
    built = build(project, template, **LOCKED, **options)
    assert (built.problems, built.parameters) == ((), {"P": text})


def test_those_past_the_limit_of_references_float(project):
    declared = "".join(f"  P{n}: {typed(f'/{n}/password')}\n" for n in range(62))
    used = ", ".join(["'{{resolve:ssm:/own}}'", *(f"!Ref P{n}" for n in range(62))])
    built = build(project, holding(f"[{used}]", before=f"Parameters:\n{declared}"), **LOCKED)
    assert (built.problems, len(built.pins)) == ((), 60) and TEXT not in repr(built)
    why = FLOATS + "the template already has the 60 references that CloudFormation takes"
    assert reasons(built) == [(f"the parameter P{n}", why) for n in (59, 60, 61)]


def test_in_a_nested_stack_the_reference_is_the_default(project):
    project.write("child.yaml", declaring("P", typed()))
    built = build(project, holding("child.yaml", **CHILD), **LOCKED)
    assert loads(copy_of(built, "nested/R/template.yaml"))["Parameters"]["P"] == {
        "Type": "String",
        "Default": REFERENCE,
    }
    project.write("child.yaml", child := declaring("P", typed(), "!Base64 {Ref: P}"))
    floating = build(project, **LOCKED)
    assert (copy_of(floating, "nested/R/template.yaml"), len(floating.skipped)) == (child, 1)
    assert TEXT not in repr(built) + repr(floating)


def test_it_is_followed_into_nested_stacks(project):
    project.write("child.yaml", declaring("P", "{Type: String, NoEcho: true}"))
    built = build(project, passing(typed("/x/a")), **LOCKED)
    assert built.parameters == {"P": "{{resolve:ssm:/x/a:3}}"} and TEXT not in repr(built)
    project.write("child.yaml", declaring("P", "{Type: String, NoEcho: true}", property="TopicName"))
    assert "a new text in R.TopicName can replace" in reasons(build(project, **LOCKED))[0][1]


def test_a_live_run_leaves_a_name_that_it_cannot_read_to_cloudformation(project):
    built = build(project, template := declaring("P", typed("/made/later")))
    assert (copy_of(built), built.parameters, built.warnings) == (template, {}, ())


@pytest.mark.parametrize("locked", [True, False])
def test_a_secure_string_is_an_error(project, locked):
    (problem,) = build(project, declaring("P", typed("/app/token")), locked=locked).problems
    assert (problem.at.line, problem.message, problem.fix) == (
        2,
        "P is of type AWS::SSM::Parameter::Value<String>, which cannot read a SecureString",
        "remove it, and write {{resolve:ssm-secure:/app/token}} where the value is needed",
    )


@pytest.mark.parametrize("declaration", ["{Type: String}", "{NoEcho: false, Type: String}", "\n    Type: String"])
def test_each_child_that_a_secret_key_reaches_gets_no_echo(project, declaration):
    project.write("child.yaml", passing(declaration, "leaf.yaml"))
    project.write("leaf.yaml", declaring("P", declaration))
    built = build(project, passing("{Type: String}"), keys="P: {secret: app/db}")
    for name in ("nested/R/template.yaml", "nested/R/nested/R/template.yaml"):
        assert loads(copy_of(built, name))["Parameters"]["P"] == {"Type": "String", "NoEcho": True}
    assert built.warnings == ()
    assert "NoEcho: true" not in copy_of(build(project, keys="P: /app/host"), "nested/R/template.yaml")


def test_a_childs_declaration_that_an_alias_shares_must_have_no_echo_itself(project):
    project.write("child.yaml", declaring("P", "&text {Type: String, Default: x}\n  Q: *text"))
    built = build(project, passing("{Type: String}"), keys="P: {secret: app/db}")
    assert said(built.problems) == ["2: P receives a secret from its parent, and an alias shares its declaration"]


def test_a_plain_key_that_reaches_a_childs_no_echo_parameter_stops_the_lock(project, aws):
    aws.put("/app/host", TEXT)
    project.write("child.yaml", passing("{Type: String}", "leaf.yaml"))
    project.write("leaf.yaml", declaring("P", "{Type: String, NoEcho: true}"))
    assert build(project, passing("{Type: String}"), keys="P: /app/host").bound["P"].is_private
    before, refused = project.files(), project.run("lock", "--all", expect=2)
    assert "P may be a credential" in refused.stderr and TEXT not in refused.stdout + refused.stderr
    assert project.files() == before
    project.replace("params.yaml", "P: /app/host", "P: {ssm: /app/host, sensitive: false}")
    project.run("lock", "--all")
    assert TEXT in project.read("locks/dev.us-east-1.json")


def test_a_child_that_cannot_be_read_is_still_reported_once(project):
    with pytest.raises(BridgeError, match="cannot read") as caught:
        build(project, passing(typed(), "none.yaml"), **LOCKED)
    assert len(caught.value.problems) == 1
