"""A name that matches a key only with a suffix binds where the template shows that this is meant."""

import pytest

from tests.support.building import build, declaring, holding, said

KEYS = "{Engine: /app/host, App: /app/name, Password: {secret: app/db}}"


@pytest.mark.parametrize(
    ("name", "declaration", "what", "choices"),
    [
        ("EngineVersion", "{Type: String, Default: '8.0'}", "the version of the key Engine", "Engine.version` or "),
        ("AppVersion", "{Type: String}", "the version of the key App", "App.version` or "),
        ("AppBase64", "{Type: String}", "the encoded user data of the key App", ""),
        ("AppRef", "{Type: String}", "a reference to the key App", "App.ref` or "),
        ("AppRef", "{Type: String, Default: main}", "a reference to the key App", "App.ref` or "),
    ],
)
def test_a_match_that_may_be_chance_stops_and_asks(project, name, declaration, what, choices):
    built = build(project, declaring(name, declaration), keys=KEYS)
    assert said(built.problems) == [f"2: by its name {name} would get {what}, and nothing shows that this is meant"]
    choices = f"{choices and f'`{name}: {choices}'}`{name}: {{value: ...}}`"
    assert built.problems[0].fix == f"say what is meant under the stack's `parameters`: {choices}"


@pytest.mark.parametrize(
    ("stack", "parameters"),
    [
        ("parameters: {AppVersion: App.version}", {"AppVersion": "9"}),
        ("parameters: {AppVersion: {value: '8.0'}}", {"AppVersion": "8.0"}),
        ("supplied: AppVersion", {}),
    ],
)
def test_each_answer_settles_it(project, stack, parameters):
    built = build(project, declaring("AppVersion", "{Type: String}"), keys=KEYS, stack=stack)
    assert (built.parameters, built.problems) == (parameters, ())


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("AppVersion", "!Sub '{{resolve:ssm:/app/name:${AppVersion}}}'", "9"),
        ("AppVersion", "!Join ['', ['{{resolve:ssm:/app/name:', !Ref AppVersion, '}}']]", "9"),
        ("AppVersion", "!Sub ['{{resolve:ssm:/app/name:${V}}}', {V: !Ref AppVersion}]", "9"),
        ("PasswordVersion", "!Sub '{{resolve:secretsmanager:app/db:SecretString:::${PasswordVersion}}}'", "V"),
        ("AppVersion", "!Sub '{{resolve:ssm:/app/${AppVersion}/host:1}}'", None),
        ("AppVersion", "!Sub '{{resolve:ssm:/app/name}}:${AppVersion}'", None),
    ],
)
def test_a_version_binds_where_a_reference_takes_it_as_its_version(project, name, value, text):
    built = build(project, declaring(name, "{Type: String}", value), keys=KEYS)
    assert (built.parameters.get(name), len(built.problems)) == (text, text is None)


@pytest.mark.parametrize(("hidden", "stack"), [("Password", ""), ("Master", "parameters: {Master: Password}")])
def test_a_version_binds_beside_the_no_echo_parameter_that_gets_its_key(project, hidden, stack):
    before = f"Parameters:\n  {hidden}: {{Type: String, NoEcho: true}}\n  PasswordVersion: {{Type: String}}\n"
    built = build(project, holding("x", before=before), keys=KEYS, stack=stack)
    assert (built.parameters["PasswordVersion"], built.problems) == ("V", ())


def test_a_version_binds_where_a_child_takes_it_as_one(project):
    project.write("child.yaml", declaring("V", "{Type: String}", "!Sub '{{resolve:ssm:/app/name:${V}}}'"))
    child = "child.yaml\n      Parameters: {V: !Ref AppVersion}"
    parent = declaring("AppVersion", "{Type: String}", child, type="AWS::CloudFormation::Stack", property="TemplateURL")
    built = build(project, parent, keys=KEYS)
    assert (built.parameters, built.problems) == ({"AppVersion": "9"}, ())
