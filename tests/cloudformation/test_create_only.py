import json
import runpy
import sys

import pytest

from bridge.cloudformation.create_only import replaces_resource
from tests.support.environment import REPOSITORY


def test_the_table_is_what_the_script_makes():
    script = runpy.run_path(str(REPOSITORY / "scripts" / "create_only_table.py"))
    kept, made = script["TABLE"].read_text(), script["render"]()
    if sys.version_info < (3, 11):  # the newest cfn-lint for it has older schemas
        kept, made = (json.loads(text)["AWS::RDS::DBInstance"] for text in (kept, made))
    assert kept == made


@pytest.mark.parametrize(
    ("resource_type", "path", "replaces"),
    [
        ("AWS::RDS::DBInstance", "MasterUsername", True),
        ("AWS::RDS::DBInstance", "MasterUserPassword", False),
        ("AWS::RDS::DBCluster", "MasterUsername", True),
        ("AWS::EC2::Instance", "NetworkInterfaces.SubnetId", True),
        ("AWS::ECS::TaskDefinition", "ContainerDefinitions.Image", False),
        ("AWS::Serverless::Function", "FunctionName", True),
        ("AWS::Serverless::Function", "Environment.Variables.FunctionName", False),
        ("Custom::Unknown", "Name", False),
    ],
)
def test_replaces_resource(resource_type, path, replaces):
    assert replaces_resource(resource_type, tuple(path.split("."))) is replaces
