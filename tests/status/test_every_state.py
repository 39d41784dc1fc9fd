"""`status` and `root:` outputs, on states that the real programs wrote."""

import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.environment import REPOSITORY
from tests.support.status import report, states
from tests.support.terraform import MODULES, Terraform, provider_mirror, put_programs_on_path

PAGE = (REPOSITORY / "docs/reference/terraform-state.md").read_text()
OK, DIFFERS = ("ok", "net ok"), ("differs", "net differs")
ENCRYPTION = """
    encryption {
      key_provider "pbkdf2" "k" {
        passphrase = var.passphrase
        iterations = 200000
      }
      method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
      state { method = method.aes_gcm.m }
    }
    """


@pytest.fixture(autouse=True)
def _programs(monkeypatch, aws):
    put_programs_on_path(monkeypatch)
    monkeypatch.setenv("TF_CLI_ARGS_apply", "-auto-approve")


@pytest.fixture
def http_backend():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if server.state else 404)
            self.end_headers()
            self.wfile.write(server.state)

        def do_POST(self):
            server.state = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.state = b""
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/state"
        server.shutdown()


def locked_root(project, aws, fields, settings="", more="", program="terraform"):
    """A root `net` that reads a snapshot, and so needs no provider."""
    aws.put("/host", "old.internal")
    project.write(
        "params.yaml",
        f"""
        version: 1
        environments:
          prod: {{regions: [us-east-1], locked: true}}
        parameters:
          Host: /host
        terraform:
          net: {{dir: net, snapshot: net/values.json, {fields}}}
        """,
    )
    shutil.copytree(MODULES / "snapshot", project.folder / "snapshot")
    project.write(
        "net/main.tf",
        f"""
        terraform {{
          {settings}
        }}
        module "params" {{
          source = "../snapshot"
          file   = "values.json"
        }}
        output "host" {{ value = module.params.values["Host"] }}
        {more}
        """,
    )
    project.run("lock", "--env", "prod")
    return Terraform(project.folder / "net", program)


def consumer(project):
    (found,) = report(project, expect=1)["consumers"]
    return found


def failure(project, **options):
    return project.run("status", "--env", "prod", expect=2, **options).stderr.splitlines()


def lock_its_output(project):
    project.replace("params.yaml", "parameters:\n", "parameters:\n  Out: {terraform_output: host, root: net}\n")
    project.run("lock", "--env", "prod")
    return project.external(env="prod", keys="Out")["Out"]


def test_an_s3_workspace_with_a_region_and_a_role_of_its_own(project, aws, wire):
    location = {"LocationConstraint": "eu-west-1"}
    aws.client("s3", "eu-west-1").create_bucket(Bucket="states", CreateBucketConfiguration=location)
    state = "{path: 's3://states/net', region: eu-west-1, role_arn: 'arn:aws:iam::123456789012:role/state'}"
    backend = 'backend "s3" {\nbucket = "states"\nkey = "net"\nregion = "eu-west-1"\nuse_path_style = true\n}'
    terraform = locked_root(project, aws, f"workspace: '${{env}}', state: {state}", backend)
    direct = {"AWS_ENDPOINT_URL": aws.url}
    terraform.run("init", "-input=false", f"-plugin-dir={terraform.folder}", env=direct)
    project.paste(consumer(project)["fix"], env=direct)
    wire.calls.clear()
    assert states(report(project, expect=0)) == {"Host": OK}
    used = {call.action: (call.region, call.access_key == "testing") for call in wire.calls}
    assert (used["GetObject"], used["GetParameters"]) == (("eu-west-1", False), ("us-east-1", True))
    assert lock_its_output(project) == "old.internal"

    project.replace("params.yaml", "states/net", "states/nett")
    printed = " ".join(project.run("status", "--env", "prod", "--root", "net", expect=1).stdout.split())
    assert "not deployed: the state s3://states/env:/prod/nett does not exist" in printed


def test_the_http_backend(project, aws, http_backend):
    terraform = locked_root(project, aws, "cli: terraform", f'backend "http" {{ address = "{http_backend}" }}')
    assert failure(project) == [
        "error: params.yaml:7: `terraform state pull` in net failed: the folder is not initialised",
        "  fix: run `terraform -chdir=net init`",
    ]
    terraform.init()
    project.paste(consumer(project)["fix"])
    assert states(report(project, expect=0)) == {"Host": OK}
    aws.put("/host", "new.internal")
    project.run("update", "--env", "prod")
    assert states(report(project, expect=1)) == {"Host": DIFFERS}
    project.replace("params.yaml", "cli: terraform", "cli: terraform, workspace: prod")
    assert (
        failure(project)[0]
        == "error: params.yaml:7: `terraform workspace list` in net failed: its backend has no workspaces"
    )


def test_encrypted_opentofu_state(project, aws, monkeypatch):
    monkeypatch.setenv("TF_VAR_passphrase", "planted-only-for-this-test")
    tofu = locked_root(project, aws, "cli: tofu", ENCRYPTION, 'variable "passphrase" {}', "tofu")
    tofu.init().apply()
    assert "old.internal" not in project.read("net/terraform.tfstate")
    assert states(report(project, expect=0)) == {"Host": OK}
    assert lock_its_output(project) == "old.internal"
    assert (
        failure(project, env={"TF_VAR_passphrase": None})[0]
        == "error: params.yaml:8: `tofu state pull` in net asks for input"
    )
    assert failure(project, env={"TF_VAR_passphrase": "planted-and-quite-wrong"}) == [
        "error: params.yaml:8: `tofu state pull` in net failed with exit status 1",
        "  fix: run `tofu -chdir=net state pull > /dev/null` to see why",
    ]
    project.replace("params.yaml", "cli: tofu", "state: net/terraform.tfstate")
    assert "`cli: tofu`" in failure(project)[1]


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_a_workspace_is_neither_selected_nor_created_nor_taken_for_another(project, aws, program):
    terraform = locked_root(project, aws, f"cli: {program}, workspace: prod", program=program).init()
    project.paste(f"{program} -chdir=net workspace new prod-2")
    terraform.apply()
    before = sorted(project.folder.rglob("*"))
    missing = consumer(project)
    assert missing["note"] == f"the state of net ({program}, workspace prod) does not exist"
    assert missing["fix"].startswith(f"TF_WORKSPACE=prod {program} -chdir=net apply ")
    assert sorted(project.folder.rglob("*")) == before
    project.paste(missing["fix"])
    assert states(report(project, expect=0)) == {"Host": OK}
    assert project.read("net/.terraform/environment") == "prod-2"
    project.replace("params.yaml", ", workspace: prod", "")
    unnamed = consumer(project)
    assert (unnamed["state"], unnamed["fix"]) == ("unknown", "give root net `workspace: ${env}` in the manifest")
    project.replace("params.yaml", f"cli: {program}", "state: net/terraform.tfstate, workspace: prod")
    assert states(report(project, expect=0)) == {"Host": OK}


@pytest.fixture
def example(project, aws, monkeypatch, tmp_path):
    ignored = shutil.ignore_patterns(".*", "locks", "values.json")
    shutil.copytree(REPOSITORY / "terraform", project.folder, ignore=ignored, dirs_exist_ok=True)
    project.folder /= "examples/terragrunt"
    monkeypatch.setenv("TF_CLI_ARGS_init", f"-plugin-dir={provider_mirror(tmp_path / 'mirror')}")
    aws.put("/shop/prod/db/host", "old.internal")
    return project


def test_the_terragrunt_example(example, aws):
    example.paste("set -e\n" + re.search(r"(?s)```sh\n(.*?)```", PAGE)[1])
    assert states(report(example, expect=0)) == {"DbHost": ("ok", "app ok")}
    aws.put("/shop/prod/db/host", "new.internal")
    example.run("update", "--env", "prod")
    ((user,),) = (row["users"] for row in report(example, expect=1)["values"])
    assert (user["state"], user["value"]) == ("differs", "old.internal")
    example.paste(user["fix"])
    assert states(report(example, expect=0)) == {"DbHost": ("ok", "app ok")}

    aws.put("/shop/dev/db/host", "dev.internal")
    example.run("lock", "--env", "dev")
    message, fix = example.run("status", "--env", "dev", expect=2).stderr.splitlines()
    assert (
        message
        == "error: params.yaml:10: `terragrunt state pull` in live/dev/app failed: the folder is not initialised"
    )
    example.paste(fix.split("`")[1])
    assert states(report(example, env="dev", expect=1)) == {"DbHost": ("not deployed", "app not deployed")}


def test_the_parameters_module_under_terragrunt_in_a_workspace(example, monkeypatch):
    inputs, module = re.findall(r"(?s)```hcl\n(.*?)```", PAGE)
    unit = "live/prod/app/terragrunt.hcl"
    example.write(unit, example.read(unit).partition("inputs =")[0] + inputs)
    shutil.rmtree(example.folder / "modules/app")
    example.write("modules/app/main.tf", module)
    example.replace("params.yaml", "snapshot: live/${env}/app/values.json", "workspace: blue")
    monkeypatch.setenv("TG_TF_PATH", "terraform")
    example.run("lock", "--env", "prod")
    example.paste("terragrunt run --working-dir live/prod/app -- init")
    example.paste(consumer(example)["fix"])
    assert states(report(example, expect=0)) == {"DbHost": ("ok", "app ok")}


def test_the_pages_manifest_loads(project):
    project.write("params.yaml", re.search(r"(?s)```yaml\n(.*?)```", PAGE)[1])
    assert len(project.run("targets").json) == 2
