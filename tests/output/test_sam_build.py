"""`sam deploy` takes what `sam build` left, so that must follow the copy."""

import json
import os
import zipfile
from io import BytesIO

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bridge.output.sam_build import rebuilt
from tests.support.manifests import write_manifest
from tests.support.sam import run_sam, shell_with_sam

FOLDER = "build/prod/us-east-1/app"
GENERATE = ("generate-params", "--env", "prod", "--format", "samconfig")
TEMPLATE = """
Transform: AWS::Serverless-2016-10-31
Resources:
  Api:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: api
      CodeUri: src
      Handler: index.handler
      Runtime: nodejs22.x
      AutoPublishAlias: live
      Environment:
        Variables:
          HOST: !Sub "{{resolve:ssm:/${AWS::Region}/host}}"
"""
BUILT = """
Resources:
  Api:
    Type: AWS::Serverless::Function
    Metadata: {SamResourceId: Api}
    Properties: {CodeUri: Api, Timeout: 3, Role: {Fn::GetAtt: [Role, Arn]}, Description: old}
"""
COPY = """
Resources:
  Api:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: ../src, Timeout: 3, Role: !GetAtt Role.Arn, Description: old}
"""


@pytest.fixture
def built(project, ministack):
    ministack.put("/us-east-1/host", "old")
    write_manifest(project, "A: {value: a}", "stacks:\n  app: {template: template.yaml}")
    project.write("template.yaml", TEMPLATE)
    project.write("src/index.js", "")
    project.run("lock", "--env", "prod")
    return project


def test_a_deploy_with_no_new_build_has_the_new_pins_and_the_built_code(built, ministack):
    deploy = f"cd {FOLDER} && sam deploy --config-env prod"
    built.run(*GENERATE)
    run_sam(built.folder / FOLDER, "build")
    built.write(f"{FOLDER}/.aws-sam/build/Api/dependency.js", "")
    for host in ("new", "newer"):
        ministack.put("/us-east-1/host", host)
        built.run("update", "--env", "prod")
        built.run(*GENERATE)
    built.run(*GENERATE)
    shell_with_sam(built, deploy)
    live = ministack.client("lambda").get_function_configuration(FunctionName="api", Qualifier="live")
    assert live["Environment"]["Variables"]["HOST"] == "newer"
    built.run("status", "--env", "prod", "--strict")
    s3 = ministack.client("s3")
    (bucket,) = (each["Name"] for each in s3.list_buckets()["Buckets"])
    (key,) = (each["Key"] for each in s3.list_objects_v2(Bucket=bucket)["Contents"] if ".template" not in each["Key"])
    assert "dependency.js" in zipfile.ZipFile(BytesIO(s3.get_object(Bucket=bucket, Key=key)["Body"].read())).namelist()

    built.replace("template.yaml", "nodejs22.x", "nodejs20.x")
    built.run(*GENERATE)
    assert "run-sam-build-again" in shell_with_sam(built, f"! ({deploy}) 2>&1").stdout


def test_a_nested_stacks_build_follows_too(built, ministack):
    built.write("child.yaml", TEMPLATE)
    child = "Resources:\n  Child: {Type: AWS::Serverless::Application, Properties: {Location: child.yaml}}\n"
    built.write("template.yaml", f"Transform: AWS::Serverless-2016-10-31\n{child}")
    built.run(*GENERATE)
    run_sam(built.folder / FOLDER, "build")
    ministack.put("/us-east-1/host", "new")
    built.run("update", "--env", "prod")
    built.run(*GENERATE)
    top, below = (yaml.safe_load(built.read(f"{FOLDER}/.aws-sam/build/{each}template.yaml")) for each in ("", "Child/"))
    properties = below["Resources"]["Api"]["Properties"]
    assert top["Resources"]["Child"]["Properties"]["Location"] == "Child/template.yaml"
    assert (properties["CodeUri"], "/host:2}}" in json.dumps(properties)) == ("Api", True)


def test_a_build_that_is_older_than_the_copy_cannot_be_deployed(project):
    write_manifest(project, "A: {value: a}", "stacks:\n  app: {template: template.yaml}")
    project.write("template.yaml", COPY)
    project.run("generate-params", "--env", "dev")
    stale = project.write("build/dev/us-east-1/app/.aws-sam/build/template.yaml", BUILT)
    os.utime(stale, (0, 0))
    project.run("generate-params", "--env", "dev")
    with pytest.raises(yaml.YAMLError, match="run-sam-build-again"):
        yaml.safe_load(stale.read_text())


@given(st.text(st.characters(codec="utf-8")) | st.sampled_from(["012", "1e3", "no", "null", ""]) | st.integers())
def test_a_new_value_arrives_as_it_is_and_nothing_else_changes(value):
    expected = yaml.safe_load(BUILT)
    expected["Resources"]["Api"]["Properties"]["Description"] = value
    written = yaml.safe_dump(
        [value], default_style='"' if isinstance(value, str) else None, default_flow_style=True, width=10**6
    )
    assert yaml.safe_load(rebuilt(COPY, COPY.replace("old", written.strip()[1:-1]), BUILT)) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("../src", "../lib"),
        ("Timeout: 3", "Runtime: python3.12"),
        ("Resources:", "Resources:\n  Other: {Type: AWS::Serverless::Function}"),
        ("Resources:", "Globals: {Function: {Runtime: python3.12}}\nResources:"),
    ],
)
def test_a_change_to_what_is_built_needs_a_build(old, new):
    assert rebuilt(COPY, COPY.replace(old, new), BUILT) is None
