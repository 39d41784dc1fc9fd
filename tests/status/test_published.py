"""`status` on values that the manifest's own stacks and roots publish."""

import json

import pytest

from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.status import STACK, release, report, states, store_results, template

STACKS = "stacks:\n  net: {template: net.yaml}\n  app: {template: app.yaml}\n"
KEYS = "Vpc: {stack_output: 'net-${env}.Vpc'}\nQueue: /queue"
QUEUE = "  Q: {Type: AWS::SSM::Parameter, Properties: {Name: /queue, Type: String, Value: jobs-1}}\n"
NET = template(more=QUEUE + "Outputs:\n  Vpc: {Value: vpc-1, Export: {Name: vpc}}\n")
OK, DIFFERS = ("ok", "app ok"), ("differs", "app differs")


def deploy(aws, project, env, *keys):
    for key in keys:
        project.run("generate-params", "--env", env, "--stack", key)
        deploy_stack(aws, project, key, env)


def estate(project, env):
    project.write("net.yaml", NET)
    project.write("app.yaml", template("'{{resolve:ssm:/queue}}'", parameters=["Vpc: {Type: String}"]))
    write_manifest(project, KEYS, STACKS)
    if env == "prod":
        project.run("lock", "--env", env)


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_values_wait_and_then_their_readers_follow_them(project, ministack, env):
    estate(project, env)
    found = report(project, "--pins-only", "--strict", env=env, expect=0)
    assert [(row["state"], row["waits_for"]) for row in found["values"]] == [("waiting", "stack net")] * 2
    found = report(project, env=env, expect=1)
    assert states(found) == dict.fromkeys(("Queue", "Vpc"), ("waiting", "app waiting"))
    assert found["values"][0]["fix"] == f"parambridge generate-params --env {env} --stack net  # then deploy it"

    deploy(ministack, project, env, "net", "app")
    assert states(report(project, "--strict", env=env, expect=0)) == {"Queue": OK, "Vpc": OK}

    project.replace("net.yaml", "-1", "-2")
    deploy(ministack, project, env, "net")
    project.run("status", "--env", env, "--pins-only", "--strict")
    found = report(project, env=env, expect=1)
    assert states(found) == {"Queue": DIFFERS, "Vpc": DIFFERS}
    (user,) = found["values"][1]["users"]
    assert (user["value"], user["note"]) == ("vpc-1", "stack net has published another value" * (env == "prod"))
    project.paste(user["fix"])
    deploy_stack(ministack, project, "app", env)
    project.run("status", "--env", env, "--strict")


def test_a_frozen_run_compares_with_the_lock(project, ministack):
    estate(project, "prod")
    deploy(ministack, project, "prod", "net", "app")
    assert states(report(project, "--frozen", "--pins-only", expect=1)) == {"Queue": ("broken",), "Vpc": ("broken",)}
    project.run("lock", "--env", "prod")
    project.replace("net.yaml", "-1", "-2")
    deploy(ministack, project, "prod", "net")
    assert states(report(project, "--frozen", expect=0)) == dict.fromkeys(("Queue", "Vpc"), ("behind", "app ok"))


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_a_missing_value_fails_only_while_a_deployed_reader_needs_it(project, ministack, env):
    estate(project, env)
    deploy(ministack, project, env, "net", "app")
    ministack.client("ssm").delete_parameter(Name="/queue")
    project.run("status", "--env", env, "--pins-only")
    assert states(report(project, "--stack", "app", env=env, expect=1))["Queue"] == ("broken", "app broken")
    project.write("app.yaml", template(parameters=["Vpc: {Type: String}"]))
    deploy(ministack, project, env, "app")
    (row,) = report(project, "Queue", env=env, expect=0)["values"]
    assert (row["state"], row["note"], row["users"]) == ("waiting", "stack net has yet to make it", [])


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_what_cloudformation_reads_for_itself_waits_only_if_the_manifest_makes_it(project, aws, env):
    project.write(
        "net.yaml", NET.replace(QUEUE, QUEUE + "  S: {Type: AWS::SecretsManager::Secret, Properties: {Name: db}}\n")
    )
    output = f"{{'Fn::GetStackOutput': {{StackName: net-{env}, OutputName: Vpc}}}}"
    texts = ("'{{resolve:ssm:/queue}}'", "'{{resolve:secretsmanager:db}}'", "!ImportValue vpc", output)
    project.write("app.yaml", template(*texts))
    app = "  app: {template: app.yaml, unpinned: [/queue, db]}\n"
    write_manifest(project, "", "stacks:\n  net: {template: net.yaml}\n" + app)
    project.run("lock", "--env", "prod")
    sources = ("ssm:/queue", "secret:db", "export:vpc", f"stack_output:net-{env}.Vpc")
    assert states(report(project, "--pins-only", env=env, expect=0)) == dict.fromkeys(
        sources, ("waiting", "app waiting")
    )
    project.run("status", "--env", env, "--pins-only", "--strict", expect=1)  # the output floats

    write_manifest(project, "", "stacks:\n" + app)
    assert states(report(project, "--pins-only", env=env, expect=1)) == dict.fromkeys(sources, ("broken", "app broken"))
    aws.client("cloudformation").create_stack(StackName=f"net-{env}", TemplateBody=NET)
    aws.put_secret("db", "hush")
    floating = dict.fromkeys({*sources} - {"export:vpc"}, ("floating", "app floating"))
    assert states(report(project, "--pins-only", env=env, expect=0)) == floating


QUERY = 'data "external" "p" {\n  program = ["parambridge", "external"]\n  query = { env = "prod" }\n}\n'
PUBLISHES = 'resource "aws_ssm_parameter" "Queue" {\n  name = "/queue"\n  type = "String"\n  value = "jobs"\n}\n'
ROOT = "terraform:\n  net: {dir: net, state: net/terraform.tfstate}\n"


def test_a_query_with_no_keys_answers_only_for_the_published_values_that_its_code_uses(project, aws):
    def check(code, expect):
        project.write("net/use.tf", code)
        return states(report(project, "Queue", "Boot", expect=expect))

    aws.put("/host", "one")
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Queue }}\n")
    project.write("net/main.tf", QUERY + PUBLISHES)
    project.write("net/child/main.tf", 'variable "all" {}\noutput "all" { value = var.all }\n')
    write_manifest(project, "Host: /host\nQueue: /queue\nBoot: {user_data: boot.sh}", ROOT)
    project.run("lock", "--env", "prod")
    assert states(report(project, "--pins-only", expect=0)) == {
        "Boot": ("waiting",),
        "Host": ("ok",),
        "Queue": ("waiting",),
    }
    store_results(project, "net", {"env": "prod"})
    aws.put("/queue", "jobs")
    project.run("status", "--env", "prod", "--strict")
    store_results(project, "net", {"env": "prod"})
    aws.put("/queue", "other")

    through = 'module "c" {\n  source = "./child"\n  all = local.p\n}\nlocals { p = data.external.p.result }\n'
    for unused in ('module.c.all["Host"]', 'lookup(local.p, "Host", "")', "aws_ssm_parameter.Queue.arn"):
        assert check(f'{through}output "o" {{ value = {unused} }}', 0) == {"Boot": ("ok",), "Queue": ("ok",)}
    for used in ('module.c.all["Queue.version"]', "data.external.p.result.Queue", 'lookup(local.p, "Queue")'):
        found = check(f'{through}output "o" {{ value = {used} }}', 1)
        assert found == {"Boot": ("ok",), "Queue": ("differs", "net differs")}
    for whole in (
        "[for text in local.p : text]",
        "local.p[terraform.workspace]",
        "module.c",
        "module.c[local.name]",
        "data.external.p",
    ):
        found = check(f'{through}output "o" {{ value = {whole} }}', 1)
        assert found == dict.fromkeys(("Boot", "Queue"), ("differs", "net differs"))

    aws.client("ssm").delete_parameter(Name="/queue")
    assert check('output "o" { value = data.external.p.result.Queue }', 1)["Queue"] == ("broken", "net broken")


def test_a_published_value_counts_where_the_code_that_takes_it_does_not_show(project, aws):
    def check(code, expect):
        project.write("web/main.tf", code)
        return states(report(project, "--root", "web", expect=expect))["Queue"]

    aws.put("/queue", "one")
    project.write("net/main.tf", PUBLISHES)
    project.write("web/main.tf", QUERY)
    write_manifest(project, "Queue: /queue", ROOT + "  web: {dir: web, state: web/terraform.tfstate}\n")
    project.run("lock", "--env", "prod")
    store_results(project, "web", {"env": "prod"})
    aws.put("/queue", "two")
    remote, stale = 'module "app" { source = "acme/app/aws" }\n', ("differs", "web differs")
    assert check(QUERY + remote, 0) == ("ok",)
    assert [check(QUERY + 'variable "queue" {}', 1), check("", 1)] == [stale, stale]
    project.write("web/terragrunt.hcl", 'terraform { source = "tfr:///acme/app/aws" }')
    assert check(QUERY, 1) == stale
    (project.folder / "web/terragrunt.hcl").unlink()
    project.replace("web/terraform.tfstate", '"mode"', '"module": "module.app[0]", "mode"')
    assert check(QUERY + remote, 1) == stale


def test_a_key_selects_the_user_data_that_it_goes_into(project, aws):
    aws.put("/queue", "one")
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Queue }}\n")
    project.write("app.yaml", template(parameters=["Boot: {Type: String}"]))
    write_manifest(project, "Queue: /queue\nOther: {value: x}\nBoot: {user_data: boot.sh}", STACK)
    release(aws, project, "dev")
    aws.put("/queue", "two")
    assert states(report(project, "/queue", env="dev", expect=1)) == {"Boot": DIFFERS, "Queue": ("ok",)}
    assert states(report(project, "Other", env="dev", expect=0)) == {"Other": ("ok",)}


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_one_apply_is_enough_for_a_root_that_publishes_under_a_path_that_it_reads(project, aws, env):
    aws.put("/shared/host", "one")
    code = QUERY.replace('"prod"', f'"{env}", root = "net"') + PUBLISHES.replace("/queue", "/shared/queue")
    project.write("net/main.tf", code + 'variable "shared_queue" {}')
    write_manifest(project, "Shared: {ssm_path: /shared}", ROOT.replace("dir:", "keys: [Shared], dir:"))
    project.run("lock", "--env", "prod")
    store_results(project, "net", {"env": env, "root": "net"})
    project.run("status", "--env", env, "--strict")  # as where the resource's `count` is 0
    aws.put("/shared/queue", "jobs")
    project.run("status", "--env", env, "--strict")
    project.write("net/use.tf", 'output "o" { value = lookup(data.external.p.result, "SharedQueue", "") }')
    assert states(report(project, env=env, expect=1))["SharedQueue"] == ("differs", "net differs")


def test_a_snapshot_that_lags_differs(project, ministack):
    project.write("net.yaml", NET)
    root = "terraform:\n  web: {dir: web, state: web/terraform.tfstate, snapshot: web/values.json, keys: [Vpc],\n"
    root += "    environments: [prod]}\n"
    project.write("web/main.tf", "")
    write_manifest(project, KEYS, "stacks:\n  net: {template: net.yaml}\n" + root)
    project.run("lock", "--env", "prod")
    deploy(ministack, project, "prod", "net")
    project.run("lock", "--env", "prod")
    project.replace("net.yaml", "-1", "-2")
    deploy(ministack, project, "prod", "net")
    store_results(project, "web", {"env": "prod", "root": "web"})
    stale = report(project, expect=1)["consumers"][1]
    assert (stale["state"], stale["note"]) == ("differs", "web/values.json does not hold the present value of Vpc")
    project.paste(stale["fix"])
    assert json.loads(project.read("web/values.json"))["Vpc"] == "vpc-2"
    project.run("status", "--env", "prod", "--strict")


def test_another_teams_output_that_changed_is_broken_until_it_is_held(project, aws):
    stacks = aws.client("cloudformation")
    stacks.create_stack(
        StackName="theirs", TemplateBody=template(more="Outputs:\n  Vpc: {Value: one, Export: {Name: vpc}}\n")
    )
    project.write("app.yaml", template(parameters=["Vpc: {Type: String}", "Shared: {Type: String}"]))
    write_manifest(project, "Vpc: {stack_output: theirs.Vpc}\nShared: {export: vpc}", STACK)
    release(aws, project)
    stacks.delete_stack(StackName="theirs")
    stacks.create_stack(
        StackName="theirs", TemplateBody=template(more="Outputs:\n  Vpc: {Value: two, Export: {Name: vpc}}\n")
    )
    assert states(report(project, "--pins-only", expect=1)) == {"Shared": ("broken",), "Vpc": ("broken",)}
    for row in report(project, "--pins-only", expect=1)["values"]:
        project.paste(row["hold"])
    assert states(report(project, "--pins-only", expect=0)) == {"Shared": ("behind",), "Vpc": ("behind",)}


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_a_published_parameter_under_a_path_waits_and_is_followed(project, ministack, env):
    project.write("net.yaml", NET.replace("/queue", "/shared/queue"))
    project.write("app.yaml", template(parameters=["SharedQueue: {Type: String}"]))
    write_manifest(project, "Shared: {ssm_path: /shared}", STACKS)
    if env == "prod":
        project.run("lock", "--env", env)
    found = states(report(project, "--pins-only", env=env, expect=0))
    assert found == {"Shared": ("ok",), "SharedQueue": ("waiting",)}
    deploy(ministack, project, env, "net", "app")
    assert states(report(project, "--strict", env=env, expect=0)) == {"Shared": ("ok",), "SharedQueue": OK}
    project.replace("net.yaml", "-1", "-2")
    deploy(ministack, project, env, "net")
    assert states(report(project, env=env, expect=1))["SharedQueue"] == DIFFERS
