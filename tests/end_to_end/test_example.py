"""The worked example in the repository, deployed with both tools."""

import base64
import gzip

import pytest

from tests.support.deploying import deploy_stack
from tests.support.example import copy_example, seed_example
from tests.support.terraform import Terraform


@pytest.fixture
def example(project):
    copy_example(project)
    return project


@pytest.mark.parametrize(("program", "env"), [("terraform", "prod"), ("tofu", "dev")])
@pytest.mark.long
def test_both_tools_hold_the_same_versions(example, aws, program, env):
    terraform = Terraform(example.folder / "terraform/examples/workers", program).init()
    deploys = iter(range(9))

    def deploy_both():
        example.run("generate-params", "--env", env)
        outputs = deploy_stack(aws, example, "app", env, name=f"app{next(deploys)}")
        terraform.apply(f"-var=env={env}")
        return outputs["DbHost"], terraform.outputs()["versions"]["DbHost"], terraform.outputs()["db_host"]

    seed_example(aws, env)
    example.run("lock", "--env", env)
    assert deploy_both() == ("old.internal", "1", "old.internal")
    aws.put(f"/shop/{env}/db/host", "new.internal")
    if env == "prod":
        assert deploy_both() == ("old.internal", "1", "old.internal")
        example.run("update", "--env", env)
    assert deploy_both() == ("new.internal", "2", "new.internal")

    ec2, name = aws.client("ec2"), f"shop-{env}-workers"
    (group,) = ec2.describe_security_groups(Filters=[{"Name": "group-name", "Values": [name]}])["SecurityGroups"]
    assert sorted(each["CidrIp"] for each in group["IpPermissions"][0]["IpRanges"]) == ["10.0.0.0/24", "10.0.1.0/24"]
    latest = ec2.describe_launch_template_versions(LaunchTemplateName=name)["LaunchTemplateVersions"][-1]
    assert b"DB_HOST=new.internal" in gzip.decompress(base64.b64decode(latest["LaunchTemplateData"]["UserData"]))


def test_the_stack_gets_real_values_where_references_are_resolved(example, ministack):
    seed_example(ministack, "prod")
    example.run("lock", "--env", "prod")
    ministack.put("/shop/release", "not locked")
    example.run("generate-params", "--env", "prod")
    name = deploy_stack(ministack, example, "app", "prod")["Consumer"]
    assert ministack.client("lambda").get_function_configuration(FunctionName=name)["Environment"]["Variables"] == {
        "DB_HOST": "old.internal",
        "DB_PASSWORD": "from-the-secret",
        "ALLOWED_IPS": "10.0.0.0/24 10.0.1.0/24",
        "RELEASE": "1.0",
    }
