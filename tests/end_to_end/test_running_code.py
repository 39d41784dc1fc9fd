"""A moved value reaches what runs: through the installed command, `sam build`, SAM's translator and an emulator."""

import json
import shutil

import pytest

from tests.support.deploying import deploy_stack
from tests.support.environment import REPOSITORY
from tests.support.sam import published, run_sam, sam_translator
from tests.support.status import report, states

FUNCTIONS = ("Orders", "Banner", "Payments")
API = "build/prod/us-east-1/api"


def test_the_sam_example_publishes_the_function_whose_value_moved_and_no_other(project, aws):
    shutil.copytree(REPOSITORY / "cfn/sam", project.folder, dirs_exist_ok=True)
    moves = {
        "Orders": lambda: aws.put("/shop/prod/db/host", "db.internal"),
        "Banner": lambda: aws.put("/shop/prod/banner", "Welcome"),
        "Payments": lambda: aws.put_secret("shop/prod/payments", '{"token": "same"}'),
    }
    for move in moves.values():
        move()
    with sam_translator() as translate:

        def functions(path):
            template = translate(project.read(path), project.parameters("api", "prod"))
            return {name: published(template, name) for name in FUNCTIONS}

        def released():
            project.run("update", "--env", "prod")
            said = project.run("generate-params", "--env", "prod", "--format", "cli").stderr
            return said, functions(f"{API}/template.yaml")

        def differing(old, new):
            versions, properties = ({name for name in FUNCTIONS if old[name][i] != new[name][i]} for i in (0, 1))
            assert versions == properties
            return versions

        said, before = released()
        assert "Orders, in PARAMBRIDGE_STAMP: a move of DbHost, LogLevel publishes a version" in said
        assert differing(functions("template.yaml"), before) == set(FUNCTIONS)
        for name, move in moves.items():
            move()  # to the same text
            after = released()[1]
            assert differing(before, after) == {name}
            before = after
        assert released()[1] == before

        project.run("generate-params", "--env", "prod", "--format", "samconfig")
        run_sam(project.folder / API, "build", "--config-env", "prod")
        built = translate(
            project.read(f"{API}/.aws-sam/build/template.yaml"), dict.fromkeys(["Stage", "LogLevel", "DbHost"], "x")
        )
        assert {name: published(built, name)[1]["Environment"] for name in FUNCTIONS} == {
            name: before[name][1]["Environment"] for name in FUNCTIONS
        }


ALIASED = """
    Parameters:
      DbHost: {Type: String}
    Resources:
      Function:
        Type: AWS::Lambda::Function
        Properties:
          FunctionName: orders
          Runtime: python3.12
          Handler: index.handler
          Role: arn:aws:iam::000000000000:role/orders
          Code: {ZipFile: "def handler(event, context): pass"}
          Environment:
            Variables:
              DB_HOST: !Ref DbHost
      Version:
        Type: AWS::Lambda::Version
        Properties:
          FunctionName: !Ref Function
      Live:
        Type: AWS::Lambda::Alias
        Properties:
          Name: live
          FunctionName: !Ref Function
          FunctionVersion: !GetAtt Version.Version
    """


def manifest(fields, keys="{}"):
    environments = "environments: {prod: {regions: [us-east-1], locked: true}}"
    return f"version: 1\n{environments}\nparameters: {keys}\nstacks:\n  app: {{template: t.yaml, {fields}}}\n"


def release(emulator, project):
    project.run("update", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    deploy_stack(emulator, project, "app", "prod")


@pytest.mark.parametrize(("stamp", "served"), [("true", "new"), ("false", "old")])
def test_an_alias_serves_the_new_value_only_with_the_stamp(project, ministack, stamp, served):
    project.write("params.yaml", manifest(f"stamp: {stamp}", "{DbHost: /db/host}"))
    project.write("t.yaml", ALIASED)
    for value in ("old", "new"):
        ministack.put("/db/host", value)
        release(ministack, project)
    functions = ministack.client("lambda")
    version = functions.get_alias(FunctionName="orders", Name="live")["FunctionVersion"]
    configuration = functions.get_function_configuration(FunctionName="orders", Qualifier=version)
    assert configuration["Environment"]["Variables"]["DB_HOST"] == served


def test_status_sees_a_new_value_that_was_deployed_with_an_old_stamp(project, ministack):
    project.write("params.yaml", manifest("stamp: true", "{DbHost: /db/host}"))
    project.write("t.yaml", ALIASED)
    ministack.put("/db/host", "old")
    release(ministack, project)
    assert states(report(project, "--strict", expect=0)) == {"DbHost": ("ok", "app ok")}
    old_copy = project.read("build/prod/us-east-1/app/template.yaml")
    ministack.put("/db/host", "new")
    project.run("update", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    deploy_stack(ministack, project, "app", "prod", template=old_copy)
    assert states(report(project, expect=1)) == {"DbHost": ("differs", "app differs")}


def task(name, value_from):
    container = {"Name": "app", "Image": "app", "Memory": 128, "Secrets": [{"Name": "A", "ValueFrom": value_from}]}
    properties = {"Family": name.lower(), "ContainerDefinitions": [container]}
    return f"  {name}: {json.dumps({'Type': 'AWS::ECS::TaskDefinition', 'Properties': properties})}\n"


def test_a_moved_secret_gives_a_task_definition_under_restart_a_new_revision(project, ministack):
    ministack.put_secret("app/db", '{"password": "one"}')
    ministack.put("/app/token", "t", type="SecureString")
    arn = ministack.client("secretsmanager").describe_secret(SecretId="app/db")["ARN"]
    tasks = task("Web", f"{arn}:password::") + task("Website", "/app/token") + task("Worker", f"{arn}:password::")
    project.write("params.yaml", manifest("restart: ['Web*']"))
    project.write("t.yaml", f"Resources:\n{tasks}")

    def revisions():
        describe = ministack.client("ecs").describe_task_definition
        return [describe(taskDefinition=name)["taskDefinition"]["revision"] for name in ("web", "website", "worker")]

    release(ministack, project)
    first = project.read("build/prod/us-east-1/app/template.yaml")
    floating = {"secret:app/db": ("floating", "app floating"), "ssm:/app/token": ("floating", "app floating")}
    assert states(report(project, expect=0)) == floating
    ministack.put_secret("app/db", '{"password": "two"}')
    project.run("update", "app/db", "--env", "prod")
    assert states(report(project, expect=1)) == floating | {"secret:app/db": ("differs", "app differs")}
    release(ministack, project)
    assert revisions() == [2, 1, 1]
    second = project.read("build/prod/us-east-1/app/template.yaml")
    assert first.partition("  Website")[2] == second.partition("  Website")[2] and second.endswith(
        tasks.splitlines(True)[2]
    )
    assert states(report(project, expect=0)) == floating


def test_a_secret_that_rotates_restarts_its_tasks_and_is_pinned_nowhere(project, aws):
    aws.put_secret("app/db", "one")
    secrets = aws.client("secretsmanager")
    secrets.rotate_secret(SecretId="app/db", RotationRules={"AutomaticallyAfterDays": 30}, RotateImmediately=False)
    topic = "  Topic: {Type: 'AWS::SNS::Topic', Properties: {DisplayName: '{{resolve:secretsmanager:app/db}}'}}\n"
    project.write("params.yaml", manifest("", "{Db: {secret: app/db}}"))
    project.write("t.yaml", f"Resources:\n{task('Web', secrets.describe_secret(SecretId='app/db')['ARN'])}{topic}")

    def copy(*command):
        project.run(*command, "--env", "prod")
        project.run("generate-params", "--env", "prod")
        return project.read("build/prod/us-east-1/app/template.yaml")

    first = copy("lock")
    aws.put_secret("app/db", "two")
    assert first != (moved := copy("lock"))
    assert moved.endswith(topic)
