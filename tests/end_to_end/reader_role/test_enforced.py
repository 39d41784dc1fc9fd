"""The role on moto, with IAM enforced.

moto checks every action, but a resource only for S3 and `sts:AssumeRole`. For other services it compares a pattern
with `*`, and so refuses them all. Those patterns are widened here, and compared apart with the ARNs that moto gives.
It also refuses the signature of a valid `lambda:ListLayerVersions`, so `lambda_layer` is left out.
"""

import base64
import json
import re
import urllib.request
from contextlib import contextmanager
from fnmatch import fnmatchcase

import boto3
import pytest
from botocore.exceptions import ClientError

from bridge.aws.client import ACTIONS
from bridge.cli.group import COMMANDS
from tests.end_to_end.reader_role.roles import ACCOUNT, EVERYTHING, OIDC, OTHER, listed, template_role
from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest, write_template
from tests.support.pages import page, shell
from tests.support.pipeline import CLI_STEPS, GIT, JOBS, MANIFEST
from tests.support.terraform import Terraform, provider_mirror
from tests.support.workflows import run_job

READER, SECOND = (f"arn:aws:iam::{ACCOUNT}:role/{name}" for name in ("reader", "second"))
STATE = json.dumps({"version": 4, "outputs": {"id": {"value": "vpc-1", "type": "string"}}})


def make_role(aws, arn, given, *, widen=True):
    def document(statements):
        return json.dumps({"Version": "2012-10-17", "Statement": statements})

    iam, name, (trust, statements) = aws.client("iam"), arn.rpartition("/")[2], template_role(given)
    for statement in statements:
        if widen and not statement["Action"][0].startswith(("s3:", "sts:", "kms:")):
            statement["Resource"] = "*"
    iam.create_role(RoleName=name, AssumeRolePolicyDocument=document(trust))
    iam.put_role_policy(RoleName=name, PolicyName="read", PolicyDocument=document(statements))


@contextmanager
def signed_in(aws):
    """As the reader and nothing else, for commands and for the clients that this gives."""

    def enforce_after(calls):
        url, headers = f"{aws.url}/moto-api/reset-auth", {"Content-Type": "text/plain"}
        urllib.request.urlopen(urllib.request.Request(url, calls, headers)).close()

    reply = aws.client("sts").assume_role_with_web_identity(
        RoleArn=READER, RoleSessionName="ci", WebIdentityToken="none"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", reply["Credentials"]["AccessKeyId"])
        patch.setenv("AWS_SECRET_ACCESS_KEY", reply["Credentials"]["SecretAccessKey"])
        patch.setenv("AWS_SESSION_TOKEN", reply["Credentials"]["SessionToken"])
        enforce_after(b"0")
        try:
            yield boto3.Session().client
        finally:
            enforce_after(b"inf")


def is_denied(call, **arguments):
    try:
        call(**arguments)
    except ClientError as cause:
        assert cause.response["ResponseMetadata"]["HTTPStatusCode"] == 403, cause
        return True
    return False


def put_state(aws, bucket):
    aws.client("s3").create_bucket(Bucket=bucket)
    aws.client("s3").put_object(Bucket=bucket, Key="net", Body=STATE)


def test_every_command_passes_with_the_role_alone(project, aws, wire):
    make_role(aws, READER, EVERYTHING | {"AssumableRoles": SECOND})
    # moto matches a trust against the session's ARN, where AWS takes the role's too.
    session = f"arn:aws:sts::{ACCOUNT}:assumed-role/reader/ci"
    make_role(aws, SECOND, {"TrustedPrincipal": session, "StateBucket": "far-states"})
    for bucket in ("shop-states", "far-states"):
        put_state(aws, bucket)
    for env in ("dev", "prod"):
        aws.put(f"/shop/{env}/host", "one")
    aws.put("/shop/flags/a", "on")
    aws.put_secret("shop/db", "one")
    outputs = "Outputs: {Id: {Value: x, Export: {Name: shop-id}}}"
    topic = "Resources:\n  Topic: {Type: AWS::SNS::Topic}\n"
    aws.client("cloudformation").create_stack(StackName="shop-base", TemplateBody=topic + outputs)
    ec2, script = aws.client("ec2"), "#!/bin/sh\necho hello\n"
    image = ec2.register_image(Name="shop-1")["ImageId"]
    instance = ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, UserData=script)["Instances"][0]["InstanceId"]
    data = {"UserData": base64.b64encode(script.encode()).decode()}
    ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData=data)
    write_manifest(
        project,
        f"""
        Host: /shop/${{env}}/host
        Flags: {{ssm_path: /shop/flags}}
        Db: {{secret: shop/db}}
        Output: {{stack_output: shop-base.Id}}
        Export: {{export: shop-id}}
        Image: {{ami: shop-*, owners: [self]}}
        Vpc: {{terraform_output: id, state: "s3://shop-states/net"}}
        FarVpc: {{terraform_output: id, root: far}}
        FarFlag: {{ssm: /shop/flags/a, role_arn: "{SECOND}"}}
        """,
        f"""
        stacks:
          app: {{template: app.yaml, name: "shop-${{env}}"}}
        terraform:
          far: {{dir: far, keys: [Host], state: {{path: "s3://far-states/net", role_arn: "{SECOND}"}}}}
          new:
            dir: new
            keys: [Host]
            state: s3://shop-states/new
            snapshot: new/prod.json
            environments: [prod]
        """,
    )
    write_template(project, "app.yaml", "Host")
    for root in ("far", "new"):
        project.write(f"{root}/main.tf", 'variable "host" {}\n')
    ran = set()

    def run(line, **options):
        ran.add(line.split()[0])
        result = project.run(*line.split(), **options)
        assert "access denied" not in result.stdout + result.stderr
        return result.stdout

    with signed_in(aws):
        run("lock --all")
        run("generate-params --all")
    child = "  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}\n"
    aws.client("s3").put_object(Bucket="shop-states", Key="child.yaml", Body=topic)
    packaged = child.replace("child.yaml", "'https://shop-states.s3.amazonaws.com/child.yaml'")
    deploy_stack(aws, project, "app", "prod", name="shop-prod", template=project.read("app.yaml") + packaged)
    project.write("app.yaml", project.read("app.yaml") + child)
    project.write(
        "child.yaml", topic.replace("Topic}", "Topic, Properties: {DisplayName: '{{resolve:ssm:/shop/flags/a}}'}}")
    )
    for env in ("dev", "prod"):
        aws.put(f"/shop/{env}/host", "two")
    aws.put_secret("shop/db", "two")

    with signed_in(aws):
        run("update --env dev --values")
        run("update Db --env prod")
        run("lock --env prod")
        run("update --env prod --from dev")
        assert json.loads(run("external", stdin='{"env": "prod"}'))["Host"] == "two"
        assert json.loads(run("external", stdin='{"env": "dev", "keys": "FarVpc"}'))["FarVpc"] == "vpc-1"
        run("update Host --env prod --to previous --hold")
        run("update Db --env prod --to previous --hold")
        run("lock --all --check")
        run("status --all --pins-only")
        assert "not deployed" in run("status --env prod", expect=1)
        run("tfvars --all")
        run("userdata diff --stack app --env prod")
        assert run(f"userdata decode --instance {instance}") == run("userdata decode --launch-template web") == script
        run("diff --env dev --env prod --values", expect=1)
        assert "two" in run("history Host --env prod")
        assert "AWSPREVIOUS" in run("history Db --env prod")
        for line in ("uses", "graph --env prod", "lint", "init --stdout", "modules modules", "targets", "schema"):
            run(line)
    assert ran == {*COMMANDS} - {"demo"}
    assert {f"{call.service}:{call.action}" for call in wire.calls} == ACTIONS - {"lambda:ListLayerVersions"}


def test_the_role_may_read_the_stack_whose_default_a_pin_depends_on(project, aws, wire):
    make_role(aws, READER, OIDC)
    aws.put("/shop/blue", "one")
    write_manifest(project, "A: {value: a}", "stacks:\n  app: {template: app.yaml}\n")
    project.write(
        "app.yaml",
        """
        Parameters:
          Colour: {Type: String, Default: blue}
        Resources:
          Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Sub '{{resolve:ssm:/shop/${Colour}}}'}}
        """,
    )

    def actions(line):
        wire.calls.clear()
        project.run(*line.split())
        return {f"{call.service}:{call.action}" for call in wire.calls} - {"sts:GetCallerIdentity"}

    with signed_in(aws):
        for line in ("lock --env prod", "generate-params --env dev"):
            assert actions(line) == {"ssm:GetParameters", "cloudformation:DescribeStacks"}
        assert actions("generate-params --env prod") == {"ssm:GetParameters"}
    assert "nothing binds | `cloudformation:DescribeStacks` |" in page("docs/reference/iam.md")


def test_the_pipelines_reading_steps_pass_with_the_role_alone_and_a_root_with_cli(project, aws, tmp_path):
    make_role(aws, READER, OIDC | {"StateBucket": "shop-states", "StateLockTable": "locks"})
    aws.client("s3").create_bucket(Bucket="shop-states")
    aws.client("dynamodb").create_table(
        TableName="locks",
        KeySchema=[{"AttributeName": "LockID", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "LockID", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    aws.put("/shop/release", "one")
    project.write("params.yaml", re.sub(r"state: \S+", "cli: terraform", MANIFEST))
    write_template(project, "api.yaml", "NetworkId", "Release")
    project.write(
        "terraform/network/main.tf",
        """
        terraform {
          backend "s3" {
            bucket         = "shop-states"
            key            = "network"
            region         = "us-east-1"
            dynamodb_table = "locks"
            use_path_style = true
          }
        }
        output "network_id" { value = "net-${terraform.workspace}" }
        """,
    )
    project.write(".gitignore", ".terraform*\n")
    terraform = Terraform(project.folder / "terraform/network").init()
    for env in ("staging", "prod"):
        terraform.apply(env={"TF_WORKSPACE": env})
    shell(project, f"parambridge lock --all; git init -q; git add .; {GIT} commit -qm First; git clean -qfdx")
    aws.put("/shop/release", "two")

    mirror = f"-plugin-dir={provider_mirror(tmp_path / 'mirror')}"
    runner = {"PATH": shell(project, "printenv PATH").stdout.strip(), "TF_CLI_ARGS_init": mirror}
    with signed_in(aws):
        for job, stage in (("propose", "staging"), ("propose", "prod"), ("gate", "prod")):
            steps = [*CLI_STEPS, *JOBS[job]["steps"]]
            run_job(JOBS[job] | {"steps": steps}, project.folder, tmp_path, env=runner | {"STAGE": stage})
    result = project.external(env="prod", keys="Release,NetworkId")
    assert (result["Release"], result["NetworkId"]) == ("two", "net-prod")


def test_a_write_a_decryption_and_what_was_not_named_are_denied(project, aws):
    make_role(aws, READER, EVERYTHING)
    make_role(aws, SECOND, {"TrustedPrincipal": f"arn:aws:sts::{ACCOUNT}:assumed-role/reader/ci"})
    aws.put("/shop/a", "x")
    aws.put_secret("shop/db", "x")
    for bucket in ("shop-states", "far-states"):
        put_state(aws, bucket)
    key = aws.client("kms").create_key()["KeyMetadata"]["KeyId"]
    ciphertext = aws.client("kms").encrypt(KeyId=key, Plaintext=b"x")["CiphertextBlob"]
    with signed_in(aws) as client:
        ssm, secrets, s3 = client("ssm"), client("secretsmanager"), client("s3")
        assert not is_denied(ssm.get_parameters, Names=["/shop/a"])
        assert not is_denied(s3.get_object, Bucket="shop-states", Key="net")
        assert is_denied(ssm.put_parameter, Name="/shop/a", Value="y", Overwrite=True)
        assert is_denied(ssm.delete_parameter, Name="/shop/a")
        assert is_denied(secrets.put_secret_value, SecretId="shop/db", SecretString="y")
        assert is_denied(client("cloudformation").delete_stack, StackName="shop-app")
        assert is_denied(s3.put_object, Bucket="shop-states", Key="net", Body=b"")
        assert is_denied(secrets.get_secret_value, SecretId="shop/db")
        assert is_denied(client("kms").decrypt, CiphertextBlob=ciphertext)
        assert is_denied(s3.get_object, Bucket="far-states", Key="net")
        write_manifest(project, f"A: {{ssm: /shop/a, role_arn: '{SECOND}'}}")
        assert f"access denied: sts:AssumeRole on {SECOND}" in project.external(env="dev", expect=2).stderr


def test_what_the_manual_says_moto_does_not_enforce(aws):
    """Signing in shows it for the trust: the token is not even a JWT."""
    aws.put("/shop/a", "plain", type="SecureString")
    make_role(aws, READER, OIDC, widen=False)
    with signed_in(aws) as client:
        assert is_denied(client("ssm").get_parameters, Names=["/shop/a"])
    aws.client("iam").delete_role_policy(RoleName="reader", PolicyName="read")
    aws.client("iam").delete_role(RoleName="reader")
    make_role(aws, READER, OIDC)
    with signed_in(aws) as client:
        assert client("ssm").get_parameters(Names=["/shop/a"], WithDecryption=True)["Parameters"][0]["Value"] == "plain"
        with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
            client("lambda").list_layer_versions(LayerName="shop")


def test_the_patterns_match_the_arns_of_what_is_under_the_prefixes_or_shared(aws):
    def parameter(name):
        aws.put(name, "x")
        return aws.client("ssm").get_parameter(Name=name)["Parameter"]["ARN"]

    def secret(name):
        return aws.client("secretsmanager").create_secret(Name=name, SecretString="x")["ARN"]

    def stack(name):
        body = "Resources: {Topic: {Type: AWS::SNS::Topic}}"
        return aws.client("cloudformation").create_stack(StackName=name, TemplateBody=body)["StackId"]

    statements, far = template_role(EVERYTHING)[1], f"us-east-1:{OTHER}"
    for action, inside, outside in (
        ("ssm:GetParameters", parameter("/shop/db/host"), parameter("/shopping/host")),
        ("ssm:GetParameters", f"arn:aws:ssm:{far}:parameter/ami/web", f"arn:aws:ssm:{far}:parameter/shop/db/host"),
        ("secretsmanager:DescribeSecret", secret("shop/db"), secret("bank/db")),
        ("cloudformation:GetTemplate", stack("shop-app"), stack("bank-app")),
    ):
        patterns = [pattern for each in statements if action in each["Action"] for pattern in listed(each["Resource"])]
        assert [any(fnmatchcase(arn, pattern) for pattern in patterns) for arn in (inside, outside)] == [True, False]
