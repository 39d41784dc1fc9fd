"""A lock that is made while a stack's values wait has all that its later deploy reads."""

import json

import pytest

from tests.support.manifests import write_manifest

PROD = ("--env", "prod")
BUILD = "build/prod/us-east-1/app"
NET = """
Resources:
  Mode: {Type: AWS::SSM::Parameter, Properties: {Name: /net/mode, Type: String, Value: x}}
  Host: {Type: AWS::SSM::Parameter, Properties: {Name: /net/host, Type: String, Value: x}}
  Secret: {Type: AWS::SecretsManager::Secret, Properties: {Name: net/db, GenerateSecretString: {}}}
Outputs:
  Mode: {Value: x, Export: {Name: mode}}
"""
APP = """
Parameters:
  PARAMETER
Mappings:
  By: {blue: {Pin: '{{resolve:ssm:/blue/mapped}}'}, green: {Pin: '{{resolve:ssm:/green/mapped}}'}}
Conditions:
  Blue: !Equals [MODE, blue]
  Green: !Not [!Condition Blue]
  Red: !Equals [MODE, red]
Resources:
  Chosen:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !If [Blue, '{{resolve:ssm:/blue/if}}', '{{resolve:ssm:/green/if}}']
  Mapped:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !FindInMap [By, MODE, Pin]
  Never:
    Type: AWS::SNS::Topic
    Condition: Red
    Properties:
      DisplayName: '{{resolve:ssm:/red/missing}}'
  Child:
    Type: AWS::CloudFormation::Stack
    Condition: Green
    Properties: {TemplateURL: child.yaml, Parameters: {Mode: MODE}}
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Name: app
          Secrets:
            - {Name: A, ValueFrom: !If [Blue, /blue/task, /green/task]}
            - !If [Red, {Name: B, ValueFrom: /red/task}, !Ref AWS::NoValue]
"""
CHILD = """
Parameters:
  Mode: {Type: String}
  Typed: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /green/typed}
Conditions:
  Green: !Equals [!Ref Mode, green]
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Condition: Green
    Properties:
      DisplayName: !Sub '${Typed} {{resolve:ssm:/green/child}}'
"""
SOURCES = {
    "blue": {"/blue/if", "/blue/mapped", "/blue/task"},
    "green": {"/green/if", "/green/mapped", "/green/task", "/green/typed", "/green/child"},
}
TYPED = "{Type: 'AWS::SSM::Parameter::Value<String>', Default: /net/mode}"


def write(project, app, keys="Mode: /net/mode", stack=""):
    write_manifest(project, keys, f"stacks:\n  net: {{template: net.yaml}}\n  app: {{template: app.yaml, {stack}}}")
    project.write("net.yaml", NET)
    project.write("app.yaml", app)


def generate(project, env="prod", **options):
    return project.run("generate-params", "--env", env, "--stack", "app", **options)


def entries(project):
    found = json.loads(project.read("locks/prod.us-east-1.json"))["entries"]
    return {address.partition(":")[2]: entry["type"] for address, entry in found.items()}


def publish(aws, mode):
    aws.put("/net/mode", mode)
    outputs = {"Mode": {"Value": mode, "Export": {"Name": "mode"}}}
    body = json.dumps({"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}, "Outputs": outputs})
    aws.client("cloudformation").delete_stack(StackName="net-prod")
    aws.client("cloudformation").create_stack(StackName="net-prod", TemplateBody=body)


@pytest.mark.parametrize(
    ("parameter", "mode"),
    [
        ("Mode: {Type: String}", "!Ref Mode"),
        (f"Mode: {TYPED}", "!Ref Mode"),
        (f"Keyless: {TYPED}", "!Ref Keyless"),
        ("Other: {Type: String, Default: x}", "!ImportValue mode"),
    ],
    ids=["a key", "a typed parameter with a key", "one with none", "an export"],
)
def test_both_sides_of_what_a_waiting_value_decides_are_locked(project, aws, parameter, mode):
    write(project, APP.replace("PARAMETER", parameter).replace("MODE", mode), stack="restart: [Task]")
    project.write("child.yaml", CHILD)
    for name in SOURCES["blue"] | SOURCES["green"]:
        aws.put(name, "locked")
    assert project.run("lock", *PROD).stderr == ""
    assert {name for name, type in entries(project).items() if type != "Absent"} == SOURCES["blue"] | SOURCES["green"]
    for env in ("dev", "prod"):
        stopped = generate(project, env, expect=2).stderr
        assert stopped.count("error:") == 1 and stopped.endswith("fix: deploy stack net first\n")

    for colour in ("blue", "green"):
        aws.put(f"/{colour}/if", "later")
        publish(aws, colour)
        generate(project)
        copy = project.read(f"{BUILD}/template.yaml")
        assert f"ssm:/{colour}/if:1" in copy and f"ssm:/{colour}/mapped:1" in copy and "PARAMBRIDGE_STAMP" in copy
    child = project.read(f"{BUILD}/nested/Child/template.yaml")
    assert "ssm:/green/child:1" in child and 'Default: "locked"' in child
    project.run("lock", *PROD, "--check")


def test_a_source_that_a_waiting_value_may_switch_off_must_exist_once_it_is_switched_on(project, aws):
    app = """
        Parameters: {Mode: {Type: String}}
        Conditions: {Red: !Equals [!Ref Mode, red]}
        Resources:
          Maybe: {Type: AWS::SNS::Topic, Condition: Red, Properties: {DisplayName: '{{resolve:ssm:/red}}'}}
    """
    write(project, app)
    project.run("lock", *PROD)
    aws.put("/net/mode", "red")
    aws.put("/red", "made since")
    stopped = generate(project, expect=2).stderr
    assert stopped == (
        "error: app.yaml:4: the parameter /red did not exist when it was locked\n"
        "  fix: run `parambridge update /red --env prod`\n"
    )
    project.paste(stopped.split("`")[1])
    generate(project)
    assert "ssm:/red:1" in project.read(f"{BUILD}/template.yaml")


def test_a_misspelt_name_that_no_waiting_value_switches_off_fails_the_lock(project, aws):
    topic = "{Type: AWS::SNS::Topic, Properties: {DisplayName: !Sub '${Mode} {{resolve:ssm:/typo}}'}}"
    write(project, f"Parameters: {{Mode: {{Type: String}}}}\nResources: {{Topic: {topic}}}")
    assert "the parameter /typo does not exist" in project.run("lock", *PROD, expect=2).stderr


def test_a_pin_whose_name_is_made_from_a_published_value_is_a_gap_until_the_next_lock(project, aws):
    topic = "{Type: AWS::SNS::Topic, Properties: {DisplayName: !Sub '{{resolve:ssm:/${Mode}/size}}'}}"
    write(project, f"Parameters: {{Mode: {{Type: String}}}}\nResources: {{Topic: {topic}}}")
    aws.put("/blue/size", "large")
    assert project.run("lock", *PROD).stderr == ""
    aws.put("/net/mode", "blue")
    stopped = generate(project, expect=2).stderr
    assert "has no entry for ssm:/blue/size" in stopped
    project.paste(stopped.split("`")[1])
    generate(project)
    assert "/size:1}}" in project.read(f"{BUILD}/template.yaml")


@pytest.mark.parametrize("rotates", [False, True])
def test_published_sources_with_no_key_are_locked_for_pins_and_stamps(project, aws, rotates):
    app = """
        Parameters: {Host: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /net/host}}
        Resources:
          Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:secretsmanager:net/db}}'}}
          Function: {Type: AWS::Lambda::Function, Properties: {Environment: {Variables: {HOST: !Ref Host}}}}
          Version: {Type: AWS::Lambda::Version, Properties: {FunctionName: !Ref Function}}
          Task:
            Type: AWS::ECS::TaskDefinition
            Properties:
              ContainerDefinitions:
                - Secrets:
                    - Name: A
                      ValueFrom: !Sub 'arn:aws:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:net/db'
    """
    write(project, app, stack="restart: [Task], pin_secrets: true")
    assert project.run("lock", *PROD).stderr == ""
    aws.put("/net/host", "db")
    stamps = set()
    for text in ("first", "second"):
        version = aws.put_secret("net/db", text)
        if rotates:
            aws.client("secretsmanager").rotate_secret(SecretId="net/db", RotationRules={"AutomaticallyAfterDays": 1})
        generate(project)
        copy = project.read(f"{BUILD}/template.yaml")
        assert (version in copy, copy.count("PARAMBRIDGE_STAMP")) == (not rotates, 2)
        stamps.add(copy.rpartition("PARAMBRIDGE_STAMP")[2][:40])
    assert len(stamps) == 2 and project.parameters("app", "prod") == {"Host": "db"}
