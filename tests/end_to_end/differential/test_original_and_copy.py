"""On MiniStack, a template and its copy give their resources the same values."""

import json
import random

import pytest
import yaml
from botocore.exceptions import ClientError

from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest

STACK = "stacks:\n  app: {template: app.yaml}\n"
COPY = "build/prod/us-east-1/app/template.yaml"
STORED = {
    "/app/host": "db.internal",
    "/app/dashed": "a-v2",
    "/app/name": "app",
    "/app/odd": 'it\'s ${x} "q" \\d',
    "/x/007": "as typed",
    "/x/7": "as a number",
    "/x/true": "as a boolean",
}
TOP = """\
Parameters:
  App: {Type: String, Default: app}
  Flag: {Type: String, Default: 'Yes'}
  Typed: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/name}
  Host: {Type: String, Default: '{{resolve:ssm:/app/host}}'}
Mappings:
  M: {us-east-1: {App: app, Number: '007', Whole: '{{resolve:ssm:/app/dashed}}'}}
Conditions:
  IsApp: !Equals [!Ref App, app]
  IsOn: !Equals [!Ref Flag, 'Yes']
"""
VALUES = [
    "'{{resolve:ssm:/app/host}}'",
    "'{{resolve:ssm:/app/host:1}}'",
    "'{{resolve:ssm:/app/odd}}'",
    "'{{resolve:secretsmanager:app/db:SecretString:pw}}'",
    "'{{resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64}}'",
    "!Ref Typed",
    "!Ref Host",
    "!Sub '{{resolve:ssm:/${App}/host}}'",
    "!Sub '{{resolve:ssm:/${Typed}/dashed}}'",
    "!Sub ['{{resolve:ssm:/x/${n}}}', {n: '007'}]",
    "!Sub ['{{resolve:ssm:/x/${n}}}', {n: !FindInMap [M, us-east-1, Number]}]",
    "!Join ['', ['{{resolve:ssm:/', !FindInMap [M, !Ref 'AWS::Region', App], '/host}}']]",
    "!FindInMap [M, us-east-1, Whole]",
    "!Join ['|', !Split ['-', 'x-{{resolve:ssm:/app/dashed}}']]",
    "!Select [1, !Split ['-', 'x-{{resolve:ssm:/app/dashed}}-y']]",
    "!Join ['|', !Split [',', 'x,{{resolve:ssm:/app/odd}}']]",
    "!Join ['|', !Split [',', !Sub '${App},{{resolve:ssm:/app/odd}}']]",
]
WRAPPINGS = [
    "@",
    "!If [IsApp, @, other]",
    "!If [IsOn, @, '{{resolve:ssm:/missing}}']",
    "!Join ['+', [a, @]]",
    "!Select [1, [a, @]]",
    "!Sub ['<${v}>', {v: @}]",
]


def held(aws, prefix):
    ssm = aws.client("ssm")
    pages = ssm.get_paginator("get_parameters_by_path").paginate(Path=f"/{prefix}")
    return {each["Name"].rpartition("/")[2]: each["Value"] for page in pages for each in page["Parameters"]}


@pytest.mark.parametrize("seed", [1, 2])
def test_the_copy_deploys_what_the_template_does(project, ministack, seed):
    chance = random.Random(seed)
    for name, value in STORED.items():
        ministack.put(name, *["old"] * chance.randint(1, 3), value)
    ministack.put_secret("app/db", '{"pw": "hidden"}')
    resources = "".join(
        f"  R{number}:\n    Type: AWS::SSM::Parameter\n    Properties:\n      Type: String\n"
        f"      Name: !Sub '/${{AWS::StackName}}/{number}'\n"
        f"      Value: {chance.choice(WRAPPINGS).replace('@', value)}\n"
        for number, value in enumerate(VALUES)
    )
    project.write("app.yaml", f"{TOP}Resources:\n{resources}".encode())
    write_manifest(project, "Db: {secret: app/db}", STACK)
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    deploy_stack(ministack, project, "app", "prod", name="original", template=project.read("app.yaml"), parameters=[])
    deploy_stack(ministack, project, "app", "prod", name="copy")
    original = held(ministack, "original")
    assert held(ministack, "copy") == original and len(original) == len(VALUES)

    # What is pinned stays put when AWS moves on.
    for name in STORED.keys() - {"/x/7"}:
        ministack.put(name, "moved")
    deploy_stack(ministack, project, "app", "prod", name="later")
    assert held(ministack, "later") == original


@pytest.mark.parametrize(
    ("declaration", "stored", "keys"),
    [
        ("<String>'", "db.internal", ""),
        ("<String>'", "/a/path (1.0) [x]+", ""),
        ("<String>'", "café\n" + "x" * 300, ""),
        ("<List<String>>'", "a.b,c", ""),
        ("<AWS::EC2::Image::Id>'", "ami-0123456789abcdef0", ""),
        ("<String>', NoEcho: true", "hush-hush", "P: {ssm: /app/value, sensitive: false}"),
        ("<String>'", "hush-hush", "P: {ssm: /app/value, sensitive: true}"),
    ],
    ids=["text", "a path", "long", "list", "id", "NoEcho", "sensitive"],
)
def test_a_retyped_copy_refuses_the_old_parameter_file(project, ministack, declaration, stored, keys):
    ministack.put("/app/value", stored)
    value = "!Join [',', !Ref P]" if "List" in declaration else "!Ref P"
    project.write(
        "app.yaml",
        f"Parameters:\n  P: {{Default: /app/value, Type: 'AWS::SSM::Parameter::Value{declaration}}}\nResources:\n"
        f"  R: {{Type: AWS::SSM::Parameter, Properties: {{Type: String, Name: /out/r, Value: {value}}}}}\n",
    )
    write_manifest(project, keys, STACK)
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    assert "hush" not in json.dumps(yaml.load(project.read(COPY), yaml.BaseLoader))
    for name in ("/app/value", "/another/name"):
        with pytest.raises(ClientError, match=r"Parameter 'P' (must come from the parameter file|.* AllowedValues)"):
            deploy_stack(ministack, project, "app", "prod", parameters=[{"ParameterKey": "P", "ParameterValue": name}])
    deploy_stack(ministack, project, "app", "prod")
    assert held(ministack, "out") == {"r": stored}
