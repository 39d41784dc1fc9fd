"""Stack outputs, exports, Terraform outputs, layers and images."""

import io
import json
import zipfile

import pytest

from tests.support.manifests import write_manifest
from tests.support.replies import described_stack
from tests.support.terraform import Terraform

OUTPUTS = """
output "ids" { value = ["a", "b,c"] }
output "name" { value = "café" }
output "big" { value = 12345678901234567890.5 }
output "on" { value = true }
output "tags" { value = { b = [1], a = "x" } }
output "password" {
  value     = "marked-secret"
  sensitive = true
}
"""


def deploy_outputs(aws, name, **outputs):
    template = {
        "Resources": {"Topic": {"Type": "AWS::SNS::Topic"}},
        "Outputs": {key: {"Value": text, "Export": {"Name": f"{name}-{key}"}} for key, text in outputs.items()},
    }
    aws.client("cloudformation").create_stack(StackName=name, TemplateBody=json.dumps(template))


def test_a_stack_and_the_exports_are_read_once_and_to_the_last_page(project, aws, wire):
    deploy_outputs(aws, "net-dev", Vpc="vpc-1", Zone="z")
    deploy_outputs(aws, "many", **{f"O{n}": str(n) for n in range(120)})
    write_manifest(
        project,
        """
        Vpc: {stack_output: "net-${env}.Vpc"}
        Zone: {stack_output: "net-${env}.Zone"}
        First: {export: net-dev-Vpc}
        Last: {export: many-O119}
        """,
    )
    assert "Vpc" not in project.external(env="dev")
    result = project.external(env="dev", keys="*")
    assert [result[key] for key in ("Vpc", "Zone", "First", "Last")] == ["vpc-1", "z", "vpc-1", "119"]
    assert sorted(call.action for call in wire.calls) == ["DescribeStacks", "ListExports", "ListExports"]


@pytest.mark.parametrize(
    ("status", "message"),
    [
        ("UPDATE_ROLLBACK_COMPLETE", None),
        ("UPDATE_IN_PROGRESS", "is UPDATE_IN_PROGRESS, so its outputs cannot be trusted"),
        ("UPDATE_ROLLBACK_FAILED", "is UPDATE_ROLLBACK_FAILED, so its outputs cannot be trusted"),
        ("ROLLBACK_COMPLETE", "has no outputs: it is ROLLBACK_COMPLETE"),
    ],
)
def test_a_stack_gives_outputs_only_when_it_has_settled(project, wire, status, message):
    wire.intercept = lambda call: described_stack("net", status, outputs={"Vpc": "vpc-1"})
    write_manifest(project, "Vpc: {stack_output: net.Vpc}")
    if message is None:
        assert project.external(env="dev", keys="Vpc")["Vpc"] == "vpc-1"
    else:
        first = project.external(env="dev", keys="Vpc", expect=2).stderr.split("\n")[0]
        assert first == f"error: params.yaml:6: Vpc: the stack net in us-east-1 {message}"


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_outputs_of_a_real_state_from_a_file_and_from_s3(project, aws, wire, program):
    project.write("net/main.tf", OUTPUTS)
    Terraform(project.folder / "net", program).init().apply()
    aws.client("s3").create_bucket(Bucket="states")
    aws.client("s3").put_object(Bucket="states", Key="net.tfstate", Body=project.read("net/terraform.tfstate"))
    keys = "".join(
        f"{name}{place}: {{terraform_output: {name}, state: '{state}'}}\n"
        for name in ("ids", "name", "big", "on", "tags")
        for place, state in (("Local", "./net/terraform.tfstate"), ("Remote", "s3://states/net.tfstate"))
    )
    write_manifest(project, keys)
    project.run("lock", "--env", "prod")
    assert len(wire.named("GetObject")) == 1
    result = project.external(env="prod", keys="*")
    for place in ("Local", "Remote"):
        assert json.loads(result[f"ids{place}.json"]) == ["a", "b,c"]
        assert [result[name + place] for name in ("name", "big", "on", "tags")] == [
            "café",
            "12345678901234567890.5",
            "true",
            '{"a":"x","b":[1]}',
        ]
    assert len(wire.named("GetObject")) == 2  # the query checked all five outputs with one more
    assert "marked-secret" not in project.read("locks/prod.us-east-1.json")
    write_manifest(project, "P: {terraform_output: password, state: net/terraform.tfstate}")
    assert project.external(env="dev", keys="P", expect=2).stderr == (
        "error: params.yaml:6: P: the output password of net/terraform.tfstate is sensitive\n"
        "  fix: keep a secret in Secrets Manager or a SecureString, and name that\n"
    )


def test_a_state_that_opentofu_encrypted_is_named(project):
    encryption = """
    terraform {
      encryption {
        key_provider "pbkdf2" "k" { passphrase = "only-for-this-test" }
        method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
        state { method = method.aes_gcm.m }
      }
    }
    """
    project.write("main.tf", encryption + OUTPUTS)
    Terraform(project.folder, "tofu").init().apply()
    write_manifest(project, "N: {terraform_output: name, state: terraform.tfstate}")
    assert project.external(env="dev", keys="N", expect=2).stderr.startswith(
        "error: the state terraform.tfstate is encrypted\n"
    )


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ('{"version": 3, "modules": []}', "has format 3, and only format 4 is read"),
        ('{"password": "marked-secret"', "is not a Terraform state"),
        ("[" * 100_000, "is not a Terraform state"),
    ],
    ids=["old", "cut off", "deep"],
)
def test_a_state_that_cannot_be_read(project, state, message):
    project.write("s.tfstate", state)
    write_manifest(project, "N: {terraform_output: name, state: s.tfstate}")
    assert (
        project.external(env="dev", keys="N", expect=2).stderr.split("\n")[0] == f"error: the state s.tfstate {message}"
    )


def test_the_newest_layer_and_image_and_a_lock_holds_them(project, aws):
    def publish(name):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as file:
            file.writestr("name", name)
        layer = aws.client("lambda").publish_layer_version(LayerName="deps", Content={"ZipFile": archive.getvalue()})
        return layer["LayerVersionArn"], aws.client("ec2").register_image(Name=name)["ImageId"]

    publish("base-1")
    second = publish("base-2")
    write_manifest(project, "Layer: {lambda_layer: deps}\nImage: {ami: base-*, owners: [self]}")
    project.run("lock", "--env", "prod")
    third = publish("base-3")
    for env, expected in (("prod", second), ("dev", third)):
        result = project.external(env=env)
        assert (result["Layer"], result["Image"]) == expected


def test_an_images_filters_pass_over_a_newer_image(project, aws):
    ec2 = aws.client("ec2")
    tiers = ("web", "jobs", "db")
    images = [ec2.register_image(Name=f"base-{number}")["ImageId"] for number in range(3)]
    for image, tier in zip(images, tiers, strict=True):
        ec2.create_tags(Resources=[image], Tags=[{"Key": "Tier", "Value": tier}])
    write_manifest(project, 'Image: {ami: base-*, owners: [self], filters: {"tag:Tier": "web,jobs"}}')
    project.run("lock", "--env", "prod")
    assert [project.external(env=env)["Image"] for env in ("dev", "prod")] == [images[1]] * 2


def test_what_does_not_exist_says_who_should_make_it(project, aws):
    aws.client("s3").create_bucket(Bucket="states")
    write_manifest(
        project,
        """
        Vpc: {stack_output: net-dev.Vpc}
        Ids: {terraform_output: ids, state: a/s.tfstate}
        Far: {terraform_output: ids, state: "s3://states/s.tfstate"}
        Layer: {lambda_layer: deps}
        Image: {ami: none-*, owners: [self]}
        """,
        "stacks:\n  net: {template: t.yaml}\nterraform:\n  base: {dir: a, state: ./a/s.tfstate}",
    )
    project.write("t.yaml", "Resources: {T: {Type: AWS::SNS::Topic}}\nOutputs: {Vpc: {Value: x}}\n")
    project.write("a/main.tf", 'output "ids" { value = "x" }\n')
    assert project.external(env="dev", keys="*", expect=2).stderr.splitlines() == [
        "error: params.yaml:8: Far: the state s3://states/s.tfstate does not exist",
        "  fix: apply its root first",
        "error: params.yaml:9: Layer: the layer deps has no versions in us-east-1",
        "  fix: publish it, or correct the name",
        "error: params.yaml:10: Image: no available image of self in us-east-1 is named none-*",
        "  fix: check the pattern and the owners",
        "error: params.yaml:6: Vpc: the stack net-dev in us-east-1 does not exist",
        "  fix: deploy stack net first",
        "error: params.yaml:7: Ids: the state a/s.tfstate does not exist",
        "  fix: deploy root base first",
    ]


def test_a_mistyped_bucket_is_not_taken_for_a_first_deployment(project, aws):
    write_manifest(project, "", "terraform:\n  net: {dir: ., state: 's3://absent/s'}")
    assert project.run("status", "--env", "dev", expect=2).stderr == (
        "error: the bucket of the state s3://absent/s does not exist\n  fix: correct its name\n"
    )


def test_a_shared_parameter_is_read_by_its_arn_in_its_own_region(project, wire):
    arn = "arn:aws:ssm:eu-west-1:210987654321:parameter/shared/x"
    found = {"Name": arn, "ARN": arn, "Type": "String", "Value": "v", "Version": 2}
    wire.intercept = lambda call: (200, {"Parameters": [found]})
    write_manifest(project, f"X: {arn}")
    result = project.external(env="dev")
    assert (result["X"], result["X.version"], "X.ref" in result) == ("v", "2", False)
    assert [(call.region, call.body) for call in wire.calls] == [("eu-west-1", {"Names": [arn]})]


def test_a_missing_export_names_the_stack_whose_template_makes_it(project, aws):
    outputs = "Outputs:\n  Id: {Value: x, Export: {Name: !Sub '${AWS::StackName}-${Part}-Id'}}\n"
    project.write(
        "t.yaml",
        "Parameters: {Part: {Type: String, Default: zone}}\nResources: {T: {Type: AWS::SNS::Topic}}\n" + outputs,
    )
    stacks = "stacks:\n  dns: {template: t.yaml}\n  other: {template: t.yaml}"
    write_manifest(project, "Zone: {export: dns-dev-zone-Id}\nElse: {export: nobody}", stacks)
    assert project.external(env="dev", keys="*", expect=2).stderr.splitlines()[1::2] == [
        "  fix: deploy the stack that exports it first",
        "  fix: deploy stack dns first",
    ]
