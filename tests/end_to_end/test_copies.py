"""Copies on their way to a stack: through the real packaging tools, and into an emulator that enforces rules."""

import json
import re

import boto3
import pytest
import yaml
from botocore.exceptions import ClientError

from tests.support.cdk import bootstrap, synthesize
from tests.support.deploying import deploy_stack
from tests.support.pages import shell
from tests.support.sam import run_sam

MANIFEST = """
    version: 1
    environments:
      staging: {regions: [us-east-1], locked: LOCKED}
    parameters:
      Env: {value: '${env}'}
    stacks:
      app: {template: t.yaml}
    """
BUILD = "build/staging/us-east-1/app"
TYPED = "{Type: 'AWS::SSM::Parameter::Value<String>', Default: NAME}"


def template(value, **parameters):
    declared = "".join(f"  {name}: {fields}\n" for name, fields in parameters.items())
    out = f"{{Type: AWS::SSM::Parameter, Properties: {{Name: /out, Type: String, Value: {value}}}}}"
    return f"Parameters:\n{declared}Resources:\n  Out: {out}\n"


def generate(project, text, *, locked=True):
    project.write("params.yaml", MANIFEST.replace("LOCKED", str(locked).lower()))
    project.write("t.yaml", text)
    runs = [project.run(command, "--env", "staging") for command in ("lock", "generate-params")[not locked :]]
    return "".join(run.stdout + run.stderr for run in runs)


def out(aws, name="/out"):
    return aws.client("ssm").get_parameter(Name=name)["Parameter"]["Value"]


def client(aws, *, region="us-east-1", account="000000000000"):
    """MiniStack takes a 12-digit key for the account's id."""
    return boto3.Session(account, "testing", region_name=region).client("cloudformation", endpoint_url=aws.url)


@pytest.mark.parametrize("locked", [True, False])
def test_stagings_copy_is_refused_for_prod_and_in_another_region_or_account(project, ministack, locked):
    ministack.put("/staging/cert", "staging's")
    ministack.put("/prod/cert", "expired", "current")
    env = "{Type: String, Default: dev, AllowedValues: [dev, staging, prod]}"
    generate(project, template("!Sub '{{resolve:ssm:/${Env}/cert}}'", Env=env), locked=locked)
    for env, place, message in [
        ("prod", {}, "this copy was generated for another value of Env"),
        ("staging", {"region": "eu-west-1"}, "this copy was generated for us-east-1"),
        ("staging", {"account": "111122223333"}, "this copy was generated for account 000000000000"),
    ]:
        cloudformation = client(ministack, **place)
        request = {
            "StackName": "app",
            "TemplateBody": project.read(f"{BUILD}/template.yaml"),
            "Parameters": [{"ParameterKey": "Env", "ParameterValue": env}],
        }
        with pytest.raises(ClientError, match=message):
            cloudformation.create_stack(**request)
        with pytest.raises(ClientError, match=message):
            cloudformation.create_change_set(**request, ChangeSetName="first", ChangeSetType="CREATE")
    deploy_stack(ministack, project, "app", "staging")
    assert out(ministack) == "staging's"
    project.run("status", "--env", "staging", "--strict")


def test_the_same_versions_give_the_same_bytes_live_and_from_the_lock(project, ministack):
    ministack.put("/staging/cert", "one")
    text, copies = template("!Sub '{{resolve:ssm:/${Env}/cert}}'", Env="{Type: String}"), set()
    for locked in (False, True):
        generate(project, text, locked=locked)
        copies.add(project.read(f"{BUILD}/template.yaml"))
    assert len(copies) == 1


def test_stdout_still_serves_a_template_with_nothing_to_pin(project, ministack):
    generate(project, template("!Ref Env", Env="{Type: String}"), locked=False)
    printed = project.run("generate-params", "--env", "staging", "--stdout")
    assert (printed.json, printed.stderr) == ([{"ParameterKey": "Env", "ParameterValue": "staging"}], "")


def test_a_typed_password_reaches_its_resource_and_no_file_or_message(project, ministack):
    ministack.put("/x/DB_PASSWORD", "hunter2")
    printed = generate(project, template("!Ref P", P=TYPED.replace("NAME", "/x/DB_PASSWORD"), Env="{Type: String}"))
    assert project.parameters("app", "staging")["P"] == "{{resolve:ssm:/x/DB_PASSWORD:1}}"
    ministack.put("/x/DB_PASSWORD", "hunter3")
    deploy_stack(ministack, project, "app", "staging")
    assert out(ministack) == "hunter2"
    for command in (["status"], ["update", "--values"], ["generate-params"]):
        done = project.run(*command, "--env", "staging")
        printed += done.stdout + done.stderr
    assert project.parameters("app", "staging")["P"] == "{{resolve:ssm:/x/DB_PASSWORD:2}}"
    assert "hunter" not in printed + repr(project.files())


def bare_numbers(text):
    """The scalars with no quotes that CloudFormation would take for numbers, and write in another way."""
    scalars = (each for each in yaml.scan(text) if isinstance(each, yaml.ScalarToken) and each.plain)
    return [each.value for each in scalars if re.fullmatch(r"0\d+|\d+e\d+", each.value)]


@pytest.mark.parametrize("tool", ["package", "sam build"])
def test_texts_that_look_like_numbers_arrive_as_they_are(project, ministack, monkeypatch, tool):
    account, values = "012345678909", {"/a": "1234e56", "/b": "012345678909", "/c": "1e3", "/1e3/d": "d"}
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", account)
    session = boto3.Session(account, "testing", region_name="us-east-1")
    ssm, s3 = (session.client(name, endpoint_url=ministack.url) for name in ("ssm", "s3"))
    for name, value in values.items():
        ssm.put_parameter(Name=name, Value=value, Type="String")
    s3.create_bucket(Bucket="code")
    a, b = (TYPED.replace("NAME", name) for name in ("/a", "/b"))
    project.write("child.yaml", template("!Sub '${A} ${B}'", A=a, B=b).replace("/out", "/child"))
    listed = "!Select [0, !Split [',', '{{resolve:ssm:/c}}']]"
    value = f"!Join [' ', [!Ref A, !Ref B, {listed}, !Sub '{{{{resolve:ssm:/${{N}}/d}}}}']]"
    text = template(value, A=a, B=b, N="{Type: String, Default: '1e3'}", Env="{Type: String}")
    generate(project, text + "  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}\n")

    source = f"{BUILD}/template.yaml"
    if tool == "sam build":
        run_sam(project.folder, "build", "--template", source)
        source = ".aws-sam/build/template.yaml"
        assert bare_numbers(project.read(source)) == []
    shell(project, f"aws cloudformation package --template-file {source} --s3-bucket code --output-template-file p.yml")
    body = project.read("p.yml")
    assert bare_numbers(body) == []
    request = {"TemplateBody": body, "Parameters": json.loads(project.read(f"{BUILD}/params.json"))}
    with pytest.raises(ClientError, match=f"generated for account {account}"):
        client(ministack).create_stack(StackName="app-staging", **request)
    cloudformation = client(ministack, account=account)
    cloudformation.create_stack(StackName="app-staging", **request)
    cloudformation.get_waiter("stack_create_complete").wait(StackName="app-staging", WaiterConfig={"Delay": 1})
    arrived = [ssm.get_parameter(Name=name)["Parameter"]["Value"] for name in ("/out", "/child")]
    assert arrived == ["1234e56 012345678909 1e3 d", "1234e56 012345678909"]
    project.run("status", "--env", "staging", "--strict")


def test_terraforms_stack_module_gets_the_same_copy(project, ministack):
    ministack.put("/staging/cert", "one")
    generate(project, template("!Sub '{{resolve:ssm:/${Env}/cert}}'", Env="{Type: String}"))
    body = project.external(env="staging", stack="app")["template_body"]
    assert body == project.read(f"{BUILD}/template.yaml") and "ParambridgeTarget" in body


def test_a_cdk_stack_keeps_its_own_rule_beside_ours(project, ministack):
    ministack.put("/staging/cert", "one")
    project.write(
        "app.js",
        """
        const cdk = require("aws-cdk-lib");
        const stack = new cdk.Stack(new cdk.App(), "Web");
        const env = new cdk.CfnParameter(stack, "Env", { default: "dev" }).valueAsString;
        const value = `{{resolve:ssm:/${env}/cert}}`;
        new cdk.aws_ssm.CfnParameter(stack, "Out", { name: "/out", type: "String", value });
        """,
    )
    synthesize(project)
    bootstrap(ministack)
    project.write("params.yaml", MANIFEST.replace("LOCKED", "false").replace("template: t.yaml", "cdk: cdk.out"))
    project.run("generate-params", "--env", "staging")
    body = project.read(f"{BUILD}/cdk.out/Web.template.json")
    assert set(json.loads(body)["Rules"]) == {"CheckBootstrapVersion", "ParambridgeTarget"}
    (name,) = (name for name in json.loads(body)["Parameters"] if name.startswith("Env"))
    with pytest.raises(ClientError, match="another value of Env"):
        given = [{"ParameterKey": name, "ParameterValue": "prod"}]
        client(ministack).create_stack(StackName="Web", TemplateBody=body, Parameters=given)
    deploy_stack(ministack, project, "app", "staging", name="Web", template=body, parameters=[])
    assert out(ministack) == "one"


def test_status_compares_a_credential_in_a_nested_stack_by_its_version(project, ministack):
    ministack.put("/x/DB_PASSWORD", "hunter2")
    ministack.client("s3").create_bucket(Bucket="code")
    project.write("child.yaml", template("!Ref P", P=TYPED.replace("NAME", "/x/DB_PASSWORD")))
    child = "{Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}"
    generate(project, f"Parameters:\n  Env: {{Type: String}}\nResources:\n  Child: {child}\n")
    source = f"{BUILD}/template.yaml"
    shell(project, f"aws cloudformation package --template-file {source} --s3-bucket code --output-template-file p.yml")
    deploy_stack(ministack, project, "app", "staging", template=project.read("p.yml"))
    project.run("status", "--env", "staging", "--strict")
    ministack.put("/x/DB_PASSWORD", "hunter3")
    project.run("update", "--env", "staging")
    shown = project.run("status", "--env", "staging", expect=1)
    assert "differs" in shown.stdout and "hunter" not in shown.stdout + shown.stderr + repr(project.files())
