"""One change from staging to prod and back, through the pipeline's own steps, real Terraform and MiniStack."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.pages import blocks, shell
from tests.support.status import report, states
from tests.support.terraform import MODULES, Terraform
from tests.support.workflows import run_job

MANIFEST, *WORKFLOWS, _ = blocks("docs/how-to/build-a-pipeline.md", "yaml")
JOBS = {name: job for text in WORKFLOWS for name, job in yaml.safe_load(text)["jobs"].items()}
API = """
    Parameters:
      NetworkId: {Type: String}
    Resources:
      Running:
        Type: AWS::SSM::Parameter
        Properties:
          Name: !Sub /running/${NetworkId}
          Type: String
          Value: "{{resolve:ssm:/shop/release}}"
    """
NETWORK = """
    module "params" {
      source = "./parameters"
      env    = terraform.workspace
      root   = "network"
    }

    output "network_id" {
      value = "net-${terraform.workspace}"
    }

    output "release" {
      value = module.params.values["Release"]
    }
    """
GIT = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"


@pytest.mark.long
def test_a_change_is_promoted_deployed_in_order_and_rolled_back(project, ministack, tmp_path):
    def run(job, stage):
        """The job's steps, but for `terraform init`, which is done."""
        path = shell(project, "printenv PATH").stdout.strip()
        env = {"PATH": path, "STAGE": stage, "REGION": "us-east-1", "BEFORE": "HEAD~1"}
        return run_job(JOBS[job], project.folder, tmp_path, env=env, leave_out="terraform")

    def commit():
        shell(project, f"git add . && {GIT} commit -qm Change")

    def deployed(stage):
        return re.findall(r"(?m)^deploying (\S+)$", "".join(each.stdout for each in run("deploy", stage).values()))

    def running(env):
        in_stack = ministack.client("ssm").get_parameter(Name=f"/running/net-{env}")["Parameter"]["Value"]
        assert terraform.outputs(f"terraform.tfstate.d/{env}/terraform.tfstate")["release"] == in_stack
        return in_stack

    def release_state(env, expect):
        return states(report(project, "Release", env=env, expect=expect))["Release"]

    manifest = MANIFEST.replace("123456789012", ministack.account)
    for name, text in (("params.yaml", manifest), ("api.yaml", API), ("network/main.tf", NETWORK)):
        project.write(name, text)
    project.write(".gitignore", "build/\n.terraform*\nterraform.tfstate*\n")
    shutil.copytree(
        MODULES / "parameters", project.folder / "network/parameters", ignore=shutil.ignore_patterns("tests")
    )
    ministack.put("/shop/release", "one")
    terraform = Terraform(project.folder / "network").init()
    shell(project, "git init -q")
    commit()
    for env in ("staging", "prod"):
        project.run("lock", "--env", env, "--root", "network")
        terraform.apply(env={"TF_WORKSPACE": env})
        project.run("lock", "--env", env)
    project.write("README", "More than locks changed.")
    commit()
    in_order = ["root:network", "stack:api"]
    assert deployed("staging") == deployed("prod") == in_order
    ok, differs = ("api ok", "network ok"), ("differs", "api differs", "network differs")

    ministack.put("/shop/release", "two")
    run("propose", "staging")
    commit()
    ministack.put("/shop/release", "three")
    assert release_state("staging", 1) == differs
    assert (deployed("staging"), deployed("prod")) == (in_order, [])
    assert (running("staging"), running("prod"), release_state("prod", 0)) == ("two", "one", ("behind", *ok))

    body = Path(run("propose", "prod")["diff"].outputs["report"]).read_text()
    assert re.search(r"Release.*moved.*v1 one.*v2 two", body)
    commit()
    assert json.loads(run("gate", "prod")["list"].outputs["targets"]) == project.run("targets").json
    assert release_state("prod", 1) == differs
    assert (deployed("prod"), running("prod"), release_state("prod", 0)) == (in_order, "two", ("behind", *ok))

    project.run("update", "Release", "--env", "prod", "--to", "previous")
    commit()
    assert release_state("prod", 1) == differs
    assert (deployed("prod"), running("prod")) == (in_order, "one")
    project.run("update", "--env", "prod", "--check")
    project.run("update", "--env", "prod", "--from", "staging", "--check")
    (row,) = report(project, "Release", expect=0)["values"]
    assert (row["state"], row["held"], row["lock"]["version"], row["aws"]["version"]) == ("behind", True, "1", "3")
