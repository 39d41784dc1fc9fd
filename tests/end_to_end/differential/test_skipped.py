"""`lint`, `generate-params` and `status` name the same skipped references."""

import random
import re

import pytest

from tests.support.manifests import write_manifest

TOP = """\
Transform: AWS::LanguageExtensions
Parameters:
  Env: {Type: String}
  Tier: {Type: String}
  Apps: {Type: CommaDelimitedList, Default: "a,b"}
  Typed: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /floats/typed}
Mappings:
  M: {dev: {App: a}, prod: {App: b}}
Conditions:
  IsProd: !Equals [!Ref Env, prod]
  IsGold: !Equals [!Ref Tier, gold]
Resources:
  Made: {Type: AWS::SSM::Parameter, Properties: {Name: !Sub '/${Env}/made', Type: String, Value: x}}
  Remote: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://b.s3.amazonaws.com/t'}}
  Local: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml, Parameters: {Env: !Ref Env}}}
  Fn::ForEach::Topics:
    - App
    - !Ref Apps
    - Topic${App}: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Sub '{{resolve:ssm:/${App}/host}}'}}
"""
IN_ANY_TEMPLATE = [
    "'{{resolve:ssm:/a/host}}'",
    "'{{resolve:ssm:/a/host:1}}'",
    "!Sub '{{resolve:ssm:/${Env}/host}}'",
    "!Sub '{{resolve:ssm:/${Env}/banner}}'",
    "!Sub '{{resolve:ssm:/${Env}/made}}'",
    "!Sub '{{resolve:ssm:/${AWS::StackId}/host}}'",
    "!Sub ['{{resolve:ssm:/${n}/host}}', {n: a}]",
    "'{{resolve:secretsmanager:named}}'",
    "'{{resolve:secretsmanager:unnamed}}'",
    "'{{resolve:secretsmanager:never}}'",
    "!Select [0, !Split [',', '{{resolve:ssm:/floats/list}}']]  # parambridge: ignore split",
]
AT_THE_TOP = [
    "!Sub ['{{resolve:ssm:/${A}/host}}', {A: !FindInMap [M, !Ref Env, App]}]",
    "!Sub '{{resolve:ssm:${Made}}}'",
    "!If [IsProd, '{{resolve:ssm:/floats/a}}', '{{resolve:ssm:/b/host}}']",
    "!If [IsGold, '{{resolve:ssm:/floats/a}}', '{{resolve:ssm:/b/host}}']",
    "!Sub '{{resolve:ssm:/${Tier}/host}}'",
]
KEYS = """
    Env: {value: "${env}"}
    Tier: /tier
    Named: {secret: named}
    Never: {secret: never, pin: false}
    """
STACK = "stacks:\n  app: {template: app.yaml, unpinned: ['/*/banner', '/floats/*'], pinned: [/b/*]}\n"


def topics(chance, values):
    return "".join(
        f"  R{number}:\n    Type: AWS::SNS::Topic\n    Properties:\n"
        f"      {chance.choice(['DisplayName', 'DisplayName', 'TopicName'])}: {value}\n"
        for number, value in enumerate(chance.sample(values, len(values) * 3 // 4))
    )


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_all_three_agree(project, aws, seed):
    chance = random.Random(seed)
    for folder in ("a", "b", "dev", "prod", "gold", "floats"):
        for name in ("host", "banner", "list", "a", "typed"):
            aws.put(f"/{folder}/{name}", "x")
    aws.put("/tier", "gold")
    for name in ("named", "unnamed", "never"):
        aws.put_secret(name, "x")
    project.write("app.yaml", (TOP + topics(chance, IN_ANY_TEMPLATE + AT_THE_TOP)).encode())
    project.write("child.yaml", f"Parameters:\n  Env: {{Type: String}}\nResources:\n{topics(chance, IN_ANY_TEMPLATE)}")
    write_manifest(project, KEYS, STACK)
    project.run("lock", "--env", "prod")
    linted = project.run("lint", "--format", "json", expect=None).json["floating"]
    for env in ("prod", "dev"):
        listed = project.run("generate-params", "--env", env).stderr.partition("skipped:\n")[2]
        generated = set(re.findall(r"(?m)^  (\S+):(\d+): (.+)$", listed))
        assert len(generated) > 8
        from_lint = {
            (each["file"], str(each["line"]), f"{each['reference']}: {each['reason']}")
            for each in linted
            if {"env": env, "region": "us-east-1"} in each["targets"]
        }
        (target,) = project.run("status", "--env", env, "--format", "json", expect=None).json["targets"]
        from_status = {
            (each["file"], str(each["line"]), f"{each['reference']}: {each['reason']}")
            for value in target["values"]
            for each in value["skipped"]
        }
        assert from_status == generated
        if env == "prod":
            assert from_lint == generated
        else:
            # Without a lock, lint cannot know the tier. It takes both sides of a test of it, and cannot spell a name.
            source = project.read("app.yaml").splitlines()
            assert all(re.search("Tier|IsGold", source[int(line) - 1]) for _, line, _ in from_lint ^ generated)
