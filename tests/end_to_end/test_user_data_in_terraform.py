"""Real Terraform, with the AWS and cloudinit providers, on moto."""

import base64
import hashlib
import re
import shutil

import pytest

from tests.support.terraform import AWS_PROVIDER, MODULES, Terraform

SCRIPT = "#!/bin/sh\n" + "".join(f"echo step {number}\n" for number in range(12))
CLOUDINIT = """
data "cloudinit_config" "boot" {
  part {
    content_type = "text/cloud-config"
    content      = "#cloud-config\\npackages: [nginx]\\n"
  }
  part {
    content_type = "text/x-shellscript"
    filename     = "boot.sh"
    content      = file("boot.sh")
  }
}
module "shown" {
  source    = "./user-data"
  user_data = data.cloudinit_config.boot.rendered
}
module "secret" {
  source    = "./user-data"
  user_data = sensitive(replace(file("boot.sh"), "echo", "hunter2"))
}
module "web" {
  source    = "./web"
  for_each  = toset(["a.b"])
  user_data = data.cloudinit_config.boot.rendered
}
resource "aws_launch_template" "secret" {
  user_data = sensitive(base64encode(replace(file("boot.sh"), "echo", "hunter2")))
}
resource "terraform_data" "late" {
  input = file("boot.sh")
}
resource "aws_launch_template" "late" {
  user_data = base64encode(terraform_data.late.output)
}
resource "aws_launch_configuration" "hashed" {
  image_id      = "IMAGE"
  instance_type = "t3.micro"
  user_data     = file("boot.sh")
}
"""
WEB = """
variable "user_data" {}
resource "aws_launch_template" "this" {
  user_data = var.user_data
}
resource "aws_launch_configuration" "this" {
  image_id         = "IMAGE"
  instance_type    = "t3.micro"
  user_data_base64 = var.user_data
}
"""
INSTANCE = """
resource "aws_instance" "web" {
  ami                         = "IMAGE"
  instance_type               = "t3.micro"
  user_data                   = file("boot.sh")
  user_data_replace_on_change = true
}
"""
DIFF = [" echo step 3", " echo step 4", " echo step 5", "-echo step 6", "+echo step six"]
DIFF += [" echo step 7", " echo step 8", " echo step 9"]


@pytest.fixture
def image(aws):
    return aws.client("ec2").describe_images(Owners=["amazon"])["Images"][0]["ImageId"]


def planned(project, terraform, *arguments, expect):
    shown = terraform.plan("-out=tfplan", *arguments).stdout
    plan = terraform.run("show", "-json", "tfplan").stdout
    report = project.run("userdata", "diff", "--plan", "-", "--format", "json", stdin=plan, expect=expect)
    return shown, {change["name"]: change for change in report.json["changes"]}


def test_one_changed_line_of_a_gzipped_multipart_script_shows_in_the_plan_and_the_diff(project, image):
    shutil.copytree(MODULES / "user-data", project.folder / "user-data")
    project.write("main.tf", AWS_PROVIDER + CLOUDINIT.replace("IMAGE", image))
    project.write("web/main.tf", WEB.replace("IMAGE", image))
    project.write("boot.sh", SCRIPT)
    terraform = Terraform(project.folder).init()
    terraform.apply()
    project.replace("boot.sh", "step 6", "step six")

    shown, changes = planned(project, terraform, expect=1)

    (block,) = (part for part in shown.split("\n  # ") if part.startswith("module.shown."))
    assert re.findall(r"(?m)^ +([-+] echo .*)", block) == ["- echo step 6", "+ echo step six"]
    assert shown.count("packages: [nginx]") == 1
    assert "hunter2" not in shown and "hunter2" not in str(changes)
    assert {name: (each["status"], each["replaces"], each["hidden"]) for name, each in changes.items()} == {
        "aws_launch_configuration.hashed": ("new-hashed", True, False),
        "aws_launch_template.late": ("unknown", False, False),
        "aws_launch_template.secret": ("changed", False, True),
        'module.web["a.b"].aws_launch_configuration.this': ("changed", True, False),
        'module.web["a.b"].aws_launch_template.this': ("changed", False, False),
    }
    for kind in ("template", "configuration"):
        change = changes[f'module.web["a.b"].aws_launch_{kind}.this']
        assert (change["diff"][1:], change["new_encoding"]) == (DIFF, "base64+gzip+mime")


@pytest.mark.extended
@pytest.mark.long
def test_a_state_of_provider_5_planned_with_6_has_no_change(project, image):
    project.write("main.tf", AWS_PROVIDER + INSTANCE.replace("IMAGE", image))
    project.write("boot.sh", SCRIPT)
    terraform = Terraform(project.folder).init(providers="terraform-aws5")
    terraform.apply()
    assert hashlib.sha1(SCRIPT.encode()).hexdigest() in project.read("terraform.tfstate")
    terraform.init("-upgrade")
    assert 'version = "6.' in project.read(".terraform.lock.hcl")

    for arguments in ([], ["-refresh=false"]):
        assert planned(project, terraform, *arguments, expect=0)[1]["aws_instance.web"]["status"] == "same"

    project.replace("boot.sh", "step 6", "step six")
    change = planned(project, terraform, "-refresh=false", expect=1)[1]["aws_instance.web"]
    assert (change["status"], change["replaces"]) == ("old-hashed", True)
    assert change["diff"][1:] == ["+" + line for line in project.read("boot.sh").splitlines()]


def test_one_entry_gives_both_tools_the_same_bytes_from_lf_and_crlf_checkouts(project, aws):
    aws.put("/app/host", "db.internal")
    manifest = """
        version: 1
        environments:
          dev: {regions: [us-east-1]}
        parameters:
          Host: /app/host
          Boot:
            user_data: [cloud.yaml, boot.sh]
            gzip: true
        stacks:
          app: {template: app.yaml}
    """
    template = """
        Parameters:
          BootBase64: {Type: String}
          Name: {Type: String, Default: unset}
        Resources:
          Template:
            Type: AWS::EC2::LaunchTemplate
            Properties:
              LaunchTemplateName: !Ref Name
              LaunchTemplateData: {UserData: !Ref BootBase64}
    """
    root = """
        module "values" {
          source = "./parameters"
          env    = "dev"
        }
        resource "aws_launch_template" "web" {
          name      = "terraform"
          user_data = module.values.user_data_base64["Boot"]
        }
    """
    project.write("params.yaml", manifest)
    project.write("app.yaml", template)
    project.write("main.tf", root)
    project.write("provider.tf", AWS_PROVIDER)
    shutil.copytree(MODULES / "parameters", project.folder / "parameters")
    terraform = Terraform(project.folder).init()
    script = "#!/bin/sh\necho café {{ bridge.Host }} ${HOME}\n"

    held = []
    for name, start, end in (("unix", "", "\n"), ("windows", "\ufeff", "\r\n")):
        project.write("boot.sh", (start + script.replace("\n", end)).encode())
        project.write("cloud.yaml", f"{start}#cloud-config{end}packages: [nginx]{end}".encode())
        terraform.apply()
        project.run("generate-params", "--env", "dev", "--set", f"Name={name}")
        aws.client("cloudformation").create_stack(
            StackName=name,
            TemplateBody=project.read("build/dev/us-east-1/app/template.yaml"),
            Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in project.parameters("app", "dev").items()],
        )
        for each in ("terraform", name):
            reply = aws.client("ec2").describe_launch_template_versions(LaunchTemplateName=each)
            held += [version["LaunchTemplateData"]["UserData"] for version in reply["LaunchTemplateVersions"]]

    assert held == [held[0]] * 4
    assert base64.b64decode(held[0]).startswith(b"\x1f\x8b\x08\0\0\0\0\0\x02\xff")
    assert project.run("userdata", "decode", "--launch-template", "windows").stdout == (
        "=== part: text/cloud-config ===\n#cloud-config\npackages: [nginx]\n\n"
        "=== part: text/x-shellscript ===\n#!/bin/sh\necho café db.internal ${HOME}\n"
    )
