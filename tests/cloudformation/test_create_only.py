import runpy

import pytest

from bridge.cloudformation.create_only import replaces_resource
from tests.support.environment import REPOSITORY


def test_the_table_is_what_the_script_makes():
    script = runpy.run_path(str(REPOSITORY / "scripts" / "create_only_table.py"))
    assert script["TABLE"].read_text() == script["render"]()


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
