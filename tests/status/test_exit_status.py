"""`status` exits 0 only if it compared everything, and each fix that it gives leads there."""

import json
import re
import unicodedata

import pytest

from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.replies import described_stack
from tests.support.status import STACK, release, report, states, store_results, template
from tests.support.terraform import MODULES, Terraform, put_programs_on_path

QUERY = 'data "external" "p" {\n  program = ["parambridge", "external"]\n  query = { env = "prod" }\n}\n'
ROOT = "terraform:\n  net: {dir: net, state: net/terraform.tfstate}\n"


def test_a_manifest_with_nothing_to_compare_fails(project, aws):
    aws.put("/host", "one")
    write_manifest(project, "Host: /host")
    found = report(project, env="dev", expect=1)
    assert found["note"] == "the manifest names no stack or root here, so nothing that is deployed was compared"
    assert found["fix"] in project.run("status", "--env", "dev", expect=1).stdout
    project.run("status", "--env", "dev", "--pins-only")


@pytest.mark.parametrize("stacks", ["", STACK], ids=["alone", "beside a stack"])
def test_a_root_that_the_manifest_does_not_name_fails_until_it_is_named_and_applied(project, aws, monkeypatch, stacks):
    put_programs_on_path(monkeypatch)
    monkeypatch.setenv("TF_CLI_ARGS_apply", "-auto-approve")
    aws.put("/name", unicodedata.normalize("NFD", "café"))
    project.write("app.yaml", template())
    project.write("main.tf", QUERY)
    write_manifest(project, "Name: /name", stacks)
    project.run("lock", "--env", "prod")
    Terraform(project.folder).init().apply()
    aws.put("/name", unicodedata.normalize("NFD", "crème"))
    release(aws, project) if stacks else project.run("update", "--env", "prod")

    *_, root = report(project, expect=1)["consumers"]
    assert (root["state"], root["note"]) == (
        "unknown",
        "main.tf:1 reads values, and the manifest does not name its root",
    )
    write_manifest(project, "Name: /name", f"{stacks}terraform:\n  {root['fix'].split('`')[1]}\n")
    ((user,),) = (row["users"] for row in report(project, expect=1)["values"])
    assert (user["state"], user["value"]) == ("differs", "café")
    project.paste(user["fix"])
    assert states(report(project, "--strict", expect=0)) == {"Name": ("ok", "main ok")}


def test_only_a_folder_with_a_state_that_reads_this_target_of_this_manifest_is_such_a_root(project, aws):
    backend = 'terraform {\n  backend "s3" {}\n}\n'
    module = f'module "p" {{\n  source = "{MODULES / "parameters"}"\n  env = var.env\n}}\n'
    project.write("example/main.tf", QUERY)
    project.write("dev/main.tf", backend + QUERY.replace("prod", "dev"))
    project.write("plain/main.tf", backend)
    project.write("other/main.tf", backend + QUERY)
    project.write("other/params.yaml", "")
    project.write("elsewhere/main.tf", backend + QUERY.replace("{ env", '{ manifest = "../other/params.yaml", env'))
    project.write("live/web/main.tf", backend + 'module "inner" { source = "../../shared" }\n')
    project.write("shared/main.tf", module)
    project.write("app.yaml", template())
    write_manifest(project, "", STACK)
    release(aws, project)
    assert [(each["key"], each["fix"]) for each in report(project, expect=1)["consumers"]] == [
        ("app", ""),
        ("live/web", 'add `live-web: {dir: "live/web", cli: "terraform"}` under the manifest\'s `terraform`'),
    ]
    project.run("status", "--env", "prod", "--stack", "app")


def test_no_module_example_or_destroyed_root_is_such_a_root_but_a_terragrunt_unit_is(project, aws):
    code = 'terraform {\n  backend "s3" {}\n}\n' + QUERY
    for folder in ("modules/app", "examples/full", f"accounts/{'1' * 12}", "envs/prod"):
        project.write(f"{folder}/main.tf", code)
    for folder in ("named", "unit"):
        project.write(f"{folder}/terragrunt.hcl", 'terraform { source = "../modules/app" }')
    project.write("destroyed/main.tf", QUERY)
    project.write("destroyed/terraform.tfstate", '{"version": 4, "resources": []}')
    roots = {"unit": "named", "account": "accounts/${account}", "env": "envs/${env}"}
    entries = "".join(f"  {key}: {{dir: '{folder}', environments: [dev]}}\n" for key, folder in roots.items())
    write_manifest(project, "", f"terraform:\n{entries}")
    assert {each["key"]: each["fix"].split("`")[1] for each in report(project, expect=1)["consumers"]} == {
        "envs/prod": 'envs-prod: {dir: "envs/prod", cli: "terraform", environments: [prod]}',
        "unit": 'unit-2: {dir: "unit", cli: "terragrunt", environments: [prod]}',
    }
    project.write("second.yaml", project.read("params.yaml").partition("terraform:")[0])
    assert report(project, "--manifest", "second.yaml", expect=1)["consumers"] == []


def test_what_a_root_reads_of_another_target_is_compared(project, aws):
    aws.put("/host", "one")
    write_manifest(project, "Host: /host", ROOT.replace("dir:", "environments: [prod], dir:"))
    project.run("lock", "--env", "prod")
    store_results(project, "net", {"env": "prod"}, {"env": "dev"})
    assert states(report(project, "--strict", expect=0))["values of dev/us-east-1"] == ("ok", "net ok")
    aws.put("/host", "two")
    assert states(report(project, expect=1))["values of dev/us-east-1"] == ("differs", "net differs")

    store_results(project, "net", {"env": "dev"})
    (root,) = report(project, expect=1)["consumers"]
    project.replace("params.yaml", "dir:", f"{root['fix'].split('`')[-2]}, dir:")
    project.run("status", "--env", "prod", "--strict")
    aws.put("/host", "three")
    assert states(report(project, expect=1))["values of dev/us-east-1"] == ("differs", "net differs")


def test_a_root_with_no_keys_answers_for_what_its_code_asks(project, aws):
    def verdict(code, expect):
        project.write("net/main.tf", code)
        return report(project, env="dev", expect=expect)["consumers"][0]["state"]

    named = QUERY.replace('"prod"', '"dev", keys = "A"')
    own = QUERY.replace('"p"', '"own"').replace('"prod"', '"dev", root = "net"')
    write_manifest(project, "A: {value: a}\nB: {value: b}", ROOT)
    project.write("net/terraform.tfstate", json.dumps({"version": 4, "outputs": {"o": {"value": "x"}}}))
    assert [verdict("", 0), verdict('variable "b" {}', 1)] == ["ok", "unknown"]
    assert [verdict(named, 1), verdict(own, 1)] == ["differs", "differs"]
    store_results(project, "net", {"env": "dev", "keys": "A"})
    assert verdict(named, 0) == "ok"
    assert [verdict(named + more, 1) for more in ('variable "b" {}', own)] == ["unknown", "unknown"]


def test_a_stack_that_is_missing_or_never_came_up_fails_and_its_name_is_questioned(project, aws, wire):
    project.write("app.yaml", template())
    write_manifest(project, "", STACK)
    project.run("generate-params", "--env", "dev")
    deploy_stack(aws, project, "app", "dev", name="shop")
    (stack,) = report(project, env="dev", expect=1)["consumers"]
    assert stack["note"] == "there is no stack app-dev; is its `name` in the manifest right?"
    project.replace("params.yaml", "app.yaml", "app.yaml, name: shop, environments: [dev]")
    project.run("status", "--env", "dev", "--strict")

    wire.intercept = lambda call: (
        described_stack("shop", "ROLLBACK_COMPLETE") if call.action == "DescribeStacks" else None
    )
    (stack,) = report(project, env="dev", expect=1)["consumers"]
    assert stack["note"] == "shop is ROLLBACK_COMPLETE; is its `name` in the manifest right?"
    assert stack["fix"].endswith("--stack-name shop --region us-east-1  # then delete it, and deploy it again")


def test_a_hidden_value_fails_only_if_a_version_parameter_would_show_it(project, ministack):
    ministack.put_secret("db", "hush")
    parameters = [f"{name}: {{Type: String, NoEcho: true}}" for name in ("Password", "Colour")]
    project.write("app.yaml", template(parameters=parameters))
    keys, stack = "db_key: {secret: db}\nColour: {value: red}", STACK.replace("}", ", parameters: {Password: db_key}}")
    write_manifest(project, keys, stack)
    release(ministack, project, "dev")
    ((user,),) = (row["users"] for row in report(project, "db_key", env="dev", expect=1)["values"])
    name, line = re.match("declare a parameter (.+), write `(.+?)`", user["fix"]).groups()
    project.write("app.yaml", template(parameters=[*parameters, f"{name}: {{Type: String}}"]))
    write_manifest(project, keys, stack.replace("Password:", f"{line}, Password:"))
    release(ministack, project, "dev")
    found = report(project, env="dev", expect=0)
    assert (states(found), found["not_compared"]) == (
        {"db_key": ("ok", "app ok"), "Colour": ("unknown", "app unknown")},
        1,
    )
    project.run("status", "--env", "dev", "--strict", expect=1)


def test_a_stack_that_is_newer_than_the_lock_is_fixed_by_an_update(project, aws):
    aws.put("/pin", "1")
    aws.put("/plain", "1")
    project.write("app.yaml", template("'{{resolve:ssm:/pin}}'", parameters=["Plain: {Type: String}"]))
    write_manifest(project, "Plain: /plain", STACK)
    release(aws, project)
    before = project.read("locks/prod.us-east-1.json")
    aws.put("/pin", "2")
    aws.put("/plain", "2")
    release(aws, project)
    aws.put("/pin", "3")
    project.write("locks/prod.us-east-1.json", before)
    users = [row["users"][0] for row in report(project, expect=1)["values"]]
    assert {user["note"] for user in users} == {"it is newer than the lock, as after a hot fix"}
    for user in users:
        project.paste(user["fix"])
    assert states(report(project, expect=0)) == {"Plain": ("ok", "app ok"), "ssm:/pin": ("behind", "app ok")}

    project.run("update", "Plain", "--env", "prod", "--to", "1")
    ((user,),) = (row["users"] for row in report(project, "Plain", expect=1)["values"])
    assert user["fix"].startswith("parambridge generate-params")


def test_a_deployed_layer_version_that_is_gone_is_broken(project, aws):
    layers = aws.client("lambda")
    layers.publish_layer_version(LayerName="deps", Content={"ZipFile": b"1"})
    project.write("app.yaml", template(parameters=["Layer: {Type: String}"]))
    write_manifest(project, "Layer: {lambda_layer: deps}", STACK)
    release(aws, project, "dev")
    layers.publish_layer_version(LayerName="deps", Content={"ZipFile": b"2"})
    assert states(report(project, env="dev", expect=1)) == {"Layer": ("differs", "app differs")}
    layers.delete_layer_version(LayerName="deps", VersionNumber=1)
    ((user,),) = (row["users"] for row in report(project, env="dev", expect=1)["values"])
    assert (user["state"], user["note"]) == (
        "broken",
        "a rollback would fail: the layer deps has no version 1 in us-east-1",
    )


def test_pins_only_checks_a_live_target(project, aws):
    aws.put("/host", "one")
    project.write("app.yaml", template(parameters=["Host: {Type: String}"]))
    write_manifest(project, "Host: /host", STACK)
    assert states(report(project, "--pins-only", env="dev", expect=0)) == {"Host": ("ok",)}
    aws.client("ssm").delete_parameter(Name="/host")
    assert states(report(project, "--pins-only", env="dev", expect=1)) == {"Host": ("broken",)}
