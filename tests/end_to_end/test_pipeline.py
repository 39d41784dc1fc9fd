"""Stacks and roots that publish values for each other, deployed by the pipeline guide's own steps.

network --state output--> data --stack output--> workers --parameter--> api --export--> web
                            +--------secret---------+--------------------+
"""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.support.environment import tool
from tests.support.pages import shell
from tests.support.pipeline import GIT, JOBS, MANIFEST
from tests.support.status import report, states
from tests.support.terraform import AWS_PROVIDER, provider_mirror
from tests.support.workflows import run_job

MORE = """
parameters:
  Stage: {value: "${env}"}
  Release: {ssm: /shop/release, sensitive: false}
  Password: {secret: shop/password}
  Link: {secret: "shop/${env}/link"}
  Queue: {stack_output: "data-${env}.Queue"}
  Pool: /shop/${env}/pool
  ApiUrl: {export: "api-${env}-url"}
stacks:
  web: {template: web.yaml}
  data: {template: data.yaml}
terraform:
  workers:
    dir: terraform/workers
    state: s3://shop-states/workers
    workspace: ${env}
    keys: [Queue, Link, Password, Release]
"""
BACKEND = """
terraform {
  backend "s3" {
    bucket         = "shop-states"
    key            = "KEY"
    region         = "us-east-1"
    use_path_style = true
  }
}
"""
FILES = {
    "terraform/network/main.tf": 'output "network_id" { value = "net-1" }',
    "data.yaml": """
        Parameters:
          Stage: {Type: String}
          NetworkId: {Type: String}
        Resources:
          Link:
            Type: AWS::SecretsManager::Secret
            Properties: {Name: !Sub "shop/${Stage}/link", SecretString: !Sub "hidden-in-${NetworkId}"}
        Outputs:
          Queue: {Value: !Sub "queue-in-${NetworkId}"}
        """,
    "terraform/workers/provider.tf": AWS_PROVIDER,
    "terraform/workers/main.tf": """
        module "params" {
          source = "../../modules/parameters"
          env    = terraform.workspace
          root   = "workers"
        }

        module "secret" {
          source   = "../../modules/secret"
          for_each = module.params.secrets
          secret   = each.value
        }

        resource "aws_ssm_parameter" "pool" {
          name           = "/shop/${terraform.workspace}/pool"
          type           = "String"
          insecure_value = "pool-of-${module.params.values["Queue"]}"
        }

        locals {
          release = module.params.values["Release"]
        }

        resource "aws_ssm_parameter" "running" {
          name             = "/running/workers"
          type             = "SecureString"
          value_wo         = "${local.release} ${module.secret["Password"].value} ${module.secret["Link"].value}"
          value_wo_version = parseint(substr(sha1(jsonencode([local.release, module.params.wo_versions])), 0, 7), 16)
        }
        """,
    "api.yaml": """
        Parameters:
          Stage: {Type: String}
          Pool: {Type: String}
        Resources:
          Running:
            Type: AWS::SSM::Parameter
            Properties:
              Name: /running/api
              Type: String
              Value: !Join
                - " "
                - - "{{resolve:ssm:/shop/release}}"
                  - "{{resolve:secretsmanager:shop/password}}"
                  - !Sub "{{resolve:secretsmanager:shop/${Stage}/link}}"
                  - !Sub "{{resolve:ssm:/shop/${Stage}/pool}}"
        Outputs:
          Url:
            Value: !Sub "url-of-${Pool}"
            Export: {Name: !Sub "api-${Stage}-url"}
        """,
    "web.yaml": """
        Parameters:
          ApiUrl: {Type: String}
        Resources:
          Running:
            Type: AWS::SSM::Parameter
            Properties: {Name: /running/web, Type: String, Value: !Ref ApiUrl}
        """,
}
WAVES = ["root:network", "stack:data", "root:workers", "stack:api", "stack:web"]
NO_PROFILE = {"PARAMBRIDGE_NO_PROFILE": "1"}


class Repository:
    """The guide's manifest with more in it, in git, and the guide's jobs."""

    def __init__(self, project, aws, temporary):
        self.project, self.aws, self.temporary = project, aws, temporary
        mirror = provider_mirror(temporary / "mirror")
        self.env = {"PATH": shell(project, "printenv PATH").stdout.strip(), "REGION": "us-east-1"}
        self.env |= {"TF_CLI_ARGS_init": f"-plugin-dir={mirror}", "TF_CLI_ARGS_apply": "-no-color"}

    def start(self, more, files, *, expect=0):
        """Write the repository, and lock it."""
        manifest = yaml.safe_load(MANIFEST.replace("123456789012", self.aws.account))
        for section, entries in yaml.safe_load(more).items():
            manifest[section] |= entries
        for environment in manifest["environments"].values():
            environment["profile"] = "only-on-laptops"
        self.project.write("params.yaml", yaml.safe_dump(manifest))
        for root in manifest["terraform"]:
            self.project.write(f"terraform/{root}/backend.tf", BACKEND.replace("KEY", root))
        for name, text in files.items():
            self.project.write(name, text)
        self.project.write(".gitignore", ".terraform*\n")
        self.aws.client("s3").create_bucket(Bucket="shop-states")
        shell(self.project, "git init -q; parambridge modules modules")
        return self.project.run("lock", "--all", "--no-profile", expect=expect)

    def commit(self):
        shell(self.project, f"git add . && {GIT} commit -qm Change")

    def job(self, name, stage="prod", *, expect=0, **env):
        env = self.env | {"STAGE": stage} | env
        return run_job(JOBS[name], self.project.folder, self.temporary, env=env, expect=expect)

    def propose(self, stage):
        """The pull request's body. It may change only locks."""
        body = Path(self.job("propose", stage)["diff"].outputs["report"]).read_text()
        assert all(line.startswith(" M locks/") for line in shell(self.project, "git status -s").stdout.splitlines())
        return body

    def merge(self, stage="prod"):
        """Commit, pass the gate, and deploy one row of its matrix. The run may change no file that git sees."""
        self.commit()
        matrix = json.loads(self.job("gate")["list"].outputs["targets"])
        regions = {row["env"]: row["region"] for row in matrix}
        assert regions == {"staging": "us-east-1", "prod": "us-east-1"}
        order = visited(self.job("deploy", stage))
        assert shell(self.project, "git status --porcelain").stdout == ""
        return order

    def state(self, key, env="prod", *, expect=0):
        return states(report(self.project, key, "--no-profile", env=env, expect=expect))[key]

    def running(self):
        found = self.aws.client("ssm").get_parameters_by_path(Path="/running", WithDecryption=True)["Parameters"]
        return {each["Name"].removeprefix("/running/"): each["Value"] for each in found}


@pytest.fixture
def repository(project, ministack, tmp_path):
    ministack.put("/shop/release", "one")
    return Repository(project, ministack, tmp_path)


def visited(steps):
    return re.findall(r"(?m)^deploying (\S+)$", steps["waves"].stdout)


def printed(steps):
    """What the last step printed, without Terraform's line breaks."""
    *_, last = steps.values()
    return " ".join((last.stdout + last.stderr).split())


def offered(steps, state):
    """The whole fix of each line in the last step's table that has this state."""
    return re.findall(rf"{state} \| `([^`]+)` \|", printed(steps))


def holding(release, password, network):
    return {
        "workers": f"{release} {password} hidden-in-{network}",
        "api": f"{release} {password} hidden-in-{network} pool-of-queue-in-{network}",
        "web": f"url-of-pool-of-queue-in-{network}",
    }


@pytest.mark.long
def test_an_estate_is_deployed_changed_and_rolled_back(repository):
    """Each stage starts from what the one before it has deployed."""
    one_run_deploys_an_empty_account(repository)
    one_run_carries_a_publishers_change_to_every_reader(repository)
    status_names_the_readers_that_a_stopped_run_left(repository)
    a_secret_that_changed_stops_both_tools(repository)
    a_proposal_passes_the_gate_once_prod_has_the_secret_too(repository)
    a_promotion_shows_values_and_finishes_the_stopped_run(repository)
    a_reverted_lock_stops_with_the_line_that_holds_the_old_secret(repository)
    only_a_hold_outlasts_the_next_proposal(repository)


def one_run_deploys_an_empty_account(repository):
    repository.aws.put_secret("shop/password", "hidden-old")
    repository.start(MORE, FILES)
    assert repository.merge() == WAVES
    assert repository.running() == holding("one", "hidden-old", "net-1")


def one_run_carries_a_publishers_change_to_every_reader(repository):
    repository.project.replace("terraform/network/main.tf", "net-1", "net-2")
    repository.merge()
    assert repository.running() == holding("one", "hidden-old", "net-2")


def status_names_the_readers_that_a_stopped_run_left(repository):
    repository.project.replace("terraform/network/main.tf", "net-2", "net-3")
    repository.commit()
    stopper = repository.temporary / "stopper" / "terraform"  # ends the run when it comes to the second root
    stopper.parent.mkdir()
    real = tool("terraform/bin/terraform")
    stopper.write_text(f'#!/bin/sh\ncase "$1" in *workers) exit 143 ;; esac\nexec "{real}" "$@"\n')
    stopper.chmod(0o755)
    assert visited(repository.job("deploy", expect=143, PATH=f"{stopper.parent}:{repository.env['PATH']}")) == WAVES[:3]
    assert repository.running() == holding("one", "hidden-old", "net-2")
    rows = report(repository.project, "--no-profile", expect=1)["values"]
    lagging = {(*row["keys"], user["key"]) for row in rows for user in row["users"] if user["state"] != "ok"}
    assert lagging == {("Queue", "workers"), ("Link", "workers"), ("Link", "api")}


def a_secret_that_changed_stops_both_tools(repository):
    repository.aws.put_secret("shop/password", "hidden-new")
    before, fix = repository.running(), "parambridge update Password --env prod"
    assert fix in printed(repository.job("gate", expect=1))
    steps = repository.job("deploy", expect=1)
    assert visited(steps)[-1] == "root:workers" and fix in printed(steps)
    stop = repository.project.run("generate-params", "--env", "prod", "--stack", "api", "--no-profile", expect=2)
    assert fix in stop.stderr
    assert repository.running() == before


def a_proposal_passes_the_gate_once_prod_has_the_secret_too(repository):
    repository.aws.put("/shop/release", "two")
    body = repository.propose("staging")
    assert "Password" in body and "hidden-" not in body
    (line,) = offered(repository.job("gate", expect=1), "no longer current")
    repository.project.paste(line, env=NO_PROFILE)
    repository.commit()
    repository.job("gate")


def a_promotion_shows_values_and_finishes_the_stopped_run(repository):
    repository.aws.put("/shop/release", "untested")
    assert re.search(r"Release.*moved.*v1 one.*v2 two", repository.propose("prod"))
    assert repository.state("Release", expect=1) == ("differs", "api differs", "workers differs")
    repository.merge()
    assert repository.running() == holding("two", "hidden-new", "net-3")
    assert repository.state("Release") == ("behind", "api ok", "workers ok")


def a_reverted_lock_stops_with_the_line_that_holds_the_old_secret(repository):
    shell(repository.project, f"{GIT} revert --no-edit HEAD~2..")
    lines = offered(repository.job("gate", expect=1), "to keep or roll back to what is locked")
    assert len(lines) == 2  # staging's lock, and prod's
    for line in lines:
        repository.project.paste(line, env=NO_PROFILE)
    repository.merge()
    assert repository.running() == holding("one", "hidden-old", "net-3")


def only_a_hold_outlasts_the_next_proposal(repository):
    project = repository.project
    project.run("update", "Release", "Password", "--env", "staging", "--no-profile")
    assert re.search(r"Release.*moved.*v1 one.*v3 untested", repository.propose("prod"))
    project.run("update", "Release", "--env", "prod", "--to", "previous", "--no-profile")
    for promotion in ((), ("--from", "staging")):
        project.run("update", "--env", "prod", *promotion, "--check", "--no-profile")
    for key in ("Release", "Password"):
        assert repository.state(key) == ("behind", "api ok", "workers ok")


def test_two_values_that_wait_for_each_other_fail_the_gate_with_the_cycle(repository):
    def passing_on(taken, given):
        return f"""
            Parameters:
              {taken}: {{Type: String}}
            Resources:
              Topic: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: !Ref {taken}}}}}
            Outputs:
              {given}: {{Value: x}}
            """

    more = """
        parameters:
          Hen: {stack_output: "api-${env}.Hen"}
          Egg: {stack_output: "web-${env}.Egg"}
        stacks:
          web: {template: web.yaml}
        """
    files = {"api.yaml": passing_on("Egg", "Hen"), "web.yaml": passing_on("Hen", "Egg")}
    files["terraform/network/main.tf"] = FILES["terraform/network/main.tf"]
    stop = repository.start(more, files, expect=2).stderr
    for text in (stop, printed(repository.job("gate", expect=2)), printed(repository.job("deploy", expect=1))):
        assert "stack api needs stack_output web-prod.Egg from stack web (api.yaml:2)" in text
        assert "stack web needs stack_output api-prod.Hen from stack api (web.yaml:2)" in text
    assert repository.aws.client("cloudformation").describe_stacks()["Stacks"] == []


def test_a_root_whose_query_names_no_keys_makes_its_own_first_value(repository):
    network = """
        module "params" {
          source = "../../modules/parameters"
          env    = terraform.workspace
        }

        resource "aws_ssm_parameter" "pool" {
          name           = "/shop/${terraform.workspace}/pool"
          type           = "String"
          insecure_value = "pool-for-${module.params.values["Release"]}"
        }

        output "network_id" { value = "net-1" }
        """
    files = {"terraform/network/main.tf": network, "terraform/network/provider.tf": AWS_PROVIDER}
    api = FILES["web.yaml"].replace("ApiUrl", "Pool").replace("web", "api")
    more = """
        parameters:
          Pool: /shop/${env}/pool
        terraform:
          network: {dir: terraform/network, state: "s3://shop-states/network", workspace: "${env}"}
        """
    repository.start(more, files | {"api.yaml": api})
    assert repository.merge("staging") == ["root:network", "stack:api"]
    assert repository.running() == {"api": "pool-for-one"}
    assert repository.state("Pool", "staging")[:2] == ("ok", "api ok")
