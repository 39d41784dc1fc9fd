"""The real Terragrunt, with states in S3: reading a unit's state creates none."""

import json

import pytest

from bridge.aws.client import Aws
from bridge.manifest.root import Cli
from bridge.model.problems import BridgeError
from bridge.sources.terraform_states import pull_state
from tests.support.terraform import put_programs_on_path

ROOT = """
    remote_state {
      backend  = "s3"
      generate = { path = "backend.tf", if_exists = "overwrite" }
      config   = { bucket = "states", key = path_relative_to_include(), region = "us-east-1", use_path_style = true }
    }
    """
READS_VPC = 'dependency "vpc" { config_path = "../vpc" }\ninputs = merge({}, dependency.vpc.outputs)\n'


def sets(workspace, commands='concat(get_terraform_commands_that_need_vars(), ["state", "output"])'):
    arguments = f'commands = {commands}\nenv_vars = {{ TF_WORKSPACE = get_env("UNSET", "{workspace}") }}'
    return f'terraform {{\nextra_arguments "workspace" {{\n{arguments}\n}}\n}}\n'


@pytest.fixture
def units(project, aws, monkeypatch):
    put_programs_on_path(monkeypatch)
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("AWS_ENDPOINT_URL", aws.url)
    monkeypatch.setenv("TG_TF_PATH", "terraform")
    monkeypatch.setenv("TF_CLI_ARGS_init", f"-plugin-dir={project.folder}")
    project.write("root.hcl", ROOT)
    return Units(project, aws.client("s3"))


class Units:
    def __init__(self, project, s3):
        self._project, self._s3 = project, s3
        s3.create_bucket(Bucket="states")

    def add(self, name, *workspaces, text=""):
        self.write(name, "")
        self._project.write(f"{name}/main.tf", "")
        self._project.paste(f"terragrunt run --non-interactive --working-dir {name} -- init")
        self.write(name, text)
        for workspace in workspaces:
            self.apply(name, workspace)

    def write(self, name, text):
        include = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'
        self._project.write(f"{name}/terragrunt.hcl", include + text)

    def apply(self, name, workspace):
        outputs = {"place": {"value": f"{name} {workspace}", "type": "string"}}
        state = {"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "l", "outputs": outputs}
        key = name if workspace == "default" else f"env:/{workspace}/{name}"
        self._s3.put_object(Bucket="states", Key=key, Body=json.dumps(state))

    def read(self, workspace=None):
        """The output of the unit `app`, or why it is not read."""
        before = self._s3.list_objects_v2(Bucket="states").get("Contents")
        try:
            state = pull_state(
                Aws(), Cli(program="terragrunt", folder=self._project.folder / "app", workspace=workspace)
            )
            return state and state.outputs["place"]
        except BridgeError as cause:
            return cause.problems[0].message
        finally:
            assert self._s3.list_objects_v2(Bucket="states").get("Contents") == before


def test_a_dependency_that_lacks_the_workspace(project, units):
    units.add("vpc", "default")
    units.add("app", "default", text=READS_VPC)
    assert (units.read(), units.read("prod")) == ("app default", None)
    units.apply("app", "prod")
    assert units.read("prod") == (
        "Terragrunt would create the workspace prod in the dependency vpc, so this root's state is not read"
    )
    project.paste("terragrunt run --working-dir app -- workspace select prod")
    assert units.read("prod") == "app prod"


def test_a_dependency_that_has_only_the_workspace(units):
    units.add("vpc", "prod")
    units.add("app", text=READS_VPC)
    assert units.read("prod") is None
    units.apply("app", "prod")
    assert units.read("prod") == "app prod"


def test_a_unit_that_sets_the_workspace_itself(units):
    units.add("vpc", "default")
    units.add("app", "default", text=READS_VPC + sets("blue"))
    assert units.read() is None
    units.apply("app", "blue")
    assert units.read() == units.read("blue") == "app blue"
    assert units.read("default") == "the unit app sets TF_WORKSPACE to blue, and its root has default"
    units.write("app", sets("blue", "get_terraform_commands_that_need_vars()"))
    assert units.read() == "app blue"


def test_a_dependency_that_sets_a_workspace_that_it_lacks(units):
    units.add("vpc", "default", text=sets("blue"))
    units.add("app", "default", text=READS_VPC)
    assert units.read().startswith("Terragrunt would create the workspace blue in the dependency vpc")
