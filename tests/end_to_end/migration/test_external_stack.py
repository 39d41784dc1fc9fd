import json

import pytest

from bridge.commands.external import answer
from bridge.model.problems import BridgeError
from bridge.terraform.external import parse_query
from tests.support.manifests import write_manifest
from tests.support.project import Project

TOPIC = "Resources:\n  Topic: {Type: AWS::SNS::Topic}\n"
PINNED = """\
Parameters:
  Size: {Type: String}
  Colour: {Type: String, Default: blue}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !Sub "{{resolve:ssm:/app/${Colour}}}"
"""
PACKAGE = "  fix: run `aws cloudformation package` or `sam package` first, and name its output as the stack's template"


@pytest.fixture
def ask(project, monkeypatch):
    monkeypatch.chdir(project.folder)

    def ask(template, entries="Size: {value: 010}", **query):
        write_manifest(project, entries, "stacks:\n  app: {template: app.yaml}")
        project.write("app.yaml", template.encode())
        return answer(parse_query(json.dumps({"env": "dev", "stack": "app"} | query).encode()))[0]

    return ask


def refusal(ask, *arguments, **query):
    with pytest.raises(BridgeError) as caught:
        ask(*arguments, **query)
    return str(caught.value)


def test_the_result_is_what_generate_params_writes_from_any_checkout(tmp_path, aws):
    aws.put("/app/blue", "one", "two")
    clean, windows = Project(tmp_path / "clean"), Project(tmp_path / "my infra (é)" / "deep")
    bodies = []
    for project, data in ((clean, PINNED.encode()), (windows, PINNED.replace("\n", "\r\n").encode("utf-8-sig"))):
        write_manifest(project, "Size: {value: 010}", "stacks:\n  app:\n    template: app.yaml\n    name: a-${env}")
        project.write("app.yaml", data)
        result = project.external(env="dev", stack="app")
        bodies.append(result.pop("template_body"))
        assert result == {
            "name": "a-dev",
            "parameters": '{"Colour": "blue", "Size": "010"}',
            "_env": "dev",
            "_region": "us-east-1",
            "_warnings": "",
        }
    clean.run("generate-params", "--env", "dev")
    assert bodies == [clean.read("build/dev/us-east-1/app/template.yaml")] * 2
    assert "{{resolve:ssm:/app/${Colour}:2}}" in bodies[0]
    assert clean.parameters("app", "dev") == {"Colour": "blue", "Size": "010"}


def test_a_locked_pin_never_meets_the_name_that_an_override_makes(project, ask, aws):
    aws.put("/app/blue", "one", "two")
    aws.put("/app/green", "one")
    green = json.dumps({"Colour": "green"})
    assert "${Colour}:1}}" in ask(PINNED, set=green)["template_body"]
    project.run("lock", "--env", "prod")
    assert "has no entry for ssm:/app/green" in refusal(ask, PINNED, env="prod", set=green)
    project.run("lock", "--env", "prod", "--set", "Colour=green")
    assert "${Colour}:1}}" in ask(PINNED, env="prod", set=green)["template_body"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"set": '{"Color": "red"}'}, "the template of stack app has no parameter Color\n  fix: did you mean Colour?"),
        ({"set": "Colour=red"}, "the query's `set` must be a JSON object of strings"),
        ({"set": '{"Size": 1}'}, "the query's `set` must be a JSON object of strings"),
        ({"set": "{}", "stack": None}, "the query's `set` overrides a stack's parameters, so it needs `stack`"),
        ({"keys": "Size"}, "a query with `stack` takes neither `keys` nor `root`"),
    ],
)
def test_a_bad_query_is_refused(ask, query, message):
    assert refusal(ask, PINNED, **query).startswith(message)


def test_every_local_file_is_refused_at_once(project, ask):
    project.write("child.yaml", TOPIC)
    template = """\
Resources:
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}
  Code: {Type: AWS::Lambda::Function, Properties: {Code: src/}}
  Packaged: {Type: AWS::Serverless::Function, Properties: {CodeUri: "s3://code/1.zip"}}
"""
    assert refusal(ask, template).splitlines() == [
        "app.yaml:2: stack app needs a local file (TemplateURL: child.yaml), which Terraform does not upload",
        PACKAGE,
        "app.yaml:3: stack app needs a local file (Code: src/), which Terraform does not upload",
        PACKAGE,
    ]


def test_the_limit_is_on_what_the_provider_sends(ask):
    fits = TOPIC.ljust(51_200, "#")
    assert ask(fits)["template_body"] == fits
    assert refusal(ask, fits + "#") == (
        "app.yaml: the template of stack app would be sent as 51,201 bytes, and CloudFormation takes 51,200 inline\n"
        "  fix: shorten it, or deploy the files of `generate-params` through S3"
    )
    assert len(ask('{"Resources": {}' + " " * 60_000 + "}")["template_body"]) > 51_200
    assert "sent as 60,033 bytes" in refusal(ask, json.dumps({"Resources": {}, "Description": "&" * 10_000}))


def test_a_json_number_that_would_arrive_changed_is_refused(ask):
    template = '{"Resources": {},\n"Metadata": {"Version": 5.10, "Text": "5.10", "Port": 80}}'
    assert refusal(ask, template) == (
        "app.yaml:2: the AWS provider would rewrite the number 5.10\n"
        '  fix: write "5.10", or the number in its shortest form'
    )
    assert "5.10" in ask(TOPIC + "Metadata: {Version: 5.10}")["template_body"]


def test_a_no_echo_default_must_be_asked_for(ask):
    template = 'Parameters:\n  Password: {Type: String, NoEcho: true, Default: ""}\n' + TOPIC
    assert refusal(ask, template) == (
        "app.yaml:2: no value is bound to the NoEcho parameter Password of stack app, "
        "and Terraform would reset a deployed value to the default\n"
        "  fix: bind it in the manifest; if the default is meant, pass that in the module's `parameters`"
    )
    assert ask(template, set='{"Password": ""}')["parameters"] == '{"Password": ""}'


def test_a_secret_is_a_reference(ask, aws):
    version = aws.put_secret("app/db", "canary")
    result = ask("Parameters:\n  Password: {Type: String}\n" + TOPIC, "Password: {secret: app/db}")
    reference = "{{resolve:secretsmanager:app/db:SecretString:::" + version + "}}"
    assert json.loads(result["parameters"]) == {"Password": reference}
    assert "canary" not in str(result)


@pytest.mark.parametrize(
    ("declared", "key", "warnings"),
    [
        (
            "{Type: String} # café",
            "{value: a}",
            ["the template of stack app holds U+00E9, which CloudFormation reads back as ?, so every plan will"],
        ),
        ("{Type: String}", "{value: café}", ["Host of stack app holds a character that CloudFormation reads back"]),
        (
            "{Type: String, NoEcho: true}",
            "{value: cafe\u0301}",
            ["Host of stack app is NoEcho and reads back as ****", "Host of stack app is not in Unicode's composed"],
        ),
        (
            "{Type: AWS::SSM::Parameter::Value<String>}",
            "/app/host",
            ["Host of stack app gets a parameter's name, so no plan will show a change of its value"],
        ),
        ("{Type: AWS::SSM::Parameter::Value<String>}", "{ssm: /app/host, version: 1}", []),
    ],
)
def test_a_plan_that_would_mislead_gets_a_warning(ask, aws, declared, key, warnings):
    aws.put("/app/host", "db")
    lines = ask(f"Parameters:\n  Host: {declared}\n{TOPIC}", f"Host: {key}")["_warnings"].splitlines()
    assert [line[: len(start)] for line, start in zip(lines, warnings, strict=True)] == warnings


def test_a_value_that_terraform_would_recompose_gets_a_warning_in_any_query(ask):
    assert ask(TOPIC, "Plain: {value: café}\nSplit: {value: cafe\u0301}", stack=None)["_warnings"] == (
        "Split is not in Unicode's composed form (NFC), so Terraform will change its bytes (save it as NFC)"
    )
