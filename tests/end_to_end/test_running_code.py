"""A moved value reaches what runs, through the installed command.

`running_code/` has one app three times: as a plain template, for SAM, and for the CDK. Each is deployed to MiniStack by
change sets. MiniStack runs SAM's own translator, and the CDK's template is synthesized by aws-cdk-lib.

MiniStack falls short in one place: it replaces a REST API whose `Body` changes, where AWS updates it. So for SAM, a new
deployment is shown by the logical id that the translator gives it.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.cdk import bootstrap, synthesize
from tests.support.deploying import deploy_change_set, deploy_stack
from tests.support.environment import REPOSITORY
from tests.support.project import Project
from tests.support.sam import published, run_sam, sam_translator
from tests.support.status import report, states

APPS = Path(__file__).with_name("running_code")
ENVIRONMENTS = "version: 1\nenvironments: {prod: {regions: [us-east-1], locked: true}}\n"
LOCK = "locks/prod.us-east-1.json"
EXPORTS = ("queue", "alias", "api", "version")
FUNCTIONS = ("Orders", "Banner", "Payments")
API = "build/prod/us-east-1/api"


class App:
    """One form of the app, and what AWS holds of it."""

    def __init__(self, project, aws, entry, original, copy):
        self.project, self.aws, self.original, self.copy = project, aws, original, f"build/prod/us-east-1/app/{copy}"
        project.write("params.yaml", f"{ENVIRONMENTS}stacks:\n  app:\n    {entry}\n")

    def deploy(self):
        self.project.run("generate-params", "--env", "prod")
        parameters = (self.project.folder / self.copy).with_name("params.json")
        given = json.loads(parameters.read_text()) if parameters.exists() else []
        return deploy_change_set(self.aws, "app-prod", self.project.read(self.copy), given)

    def release(self):
        self.project.run("update", "--env", "prod")
        return self.deploy()

    def exports(self):
        return {each["Name"]: each["Value"] for each in self.aws.client("cloudformation").list_exports()["Exports"]}

    def running(self):
        """The ids of what serves requests."""
        stage = self.aws.client("apigateway").get_stage(restApiId=self.exports()["api"], stageName="live")
        resources = self.aws.client("cloudformation").describe_stack_resources(StackName="app-prod")["StackResources"]
        logical_ids = {each["PhysicalResourceId"]: each["LogicalResourceId"] for each in resources}
        return {
            "version": self.aws.client("lambda").get_alias(FunctionName="orders", Name="live")["FunctionVersion"],
            "task": self.aws.client("ecs").describe_task_definition(taskDefinition="web")["taskDefinition"]["revision"],
            "deployment": logical_ids[stage["deploymentId"]],
        }

    def renewed_by(self, deploy):
        before = self.running()
        deploy()
        return {name for name, id in self.running().items() if id != before[name]}

    def served(self):
        """The values behind the alias."""
        live = self.aws.client("lambda").get_function_configuration(FunctionName="orders", Qualifier="live")
        return [live["Environment"]["Variables"][name] for name in ("HOST", "TOKEN", "PASSWORD")]

    def integration(self):
        gateway, api = self.aws.client("apigateway"), self.exports()["api"]
        (root,) = gateway.get_resources(restApiId=api)["items"]
        return gateway.get_integration(restApiId=api, resourceId=root["id"], httpMethod="GET")["uri"]


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cdk"))
    shutil.copy(APPS / "app.js", project.folder)
    synthesize(project)
    return project.folder / "cdk.out"


@pytest.fixture(params=["plain", "sam", "cdk"])
def app(request, project, ministack):
    for name, value in {"host": "host1", "queue": "orders", "timeout": "30"}.items():
        ministack.put(f"/app/{name}", value)
    for name, value in {"token": "token1", "password": "password1", "store": '{"table": "orders"}'}.items():
        ministack.put_secret(f"app/{name}", value)
    secrets = ministack.client("secretsmanager")
    secrets.rotate_secret(SecretId="app/password", RotationRules={"AutomaticallyAfterDays": 30})
    if request.param == "cdk":
        bootstrap(ministack)
        shutil.copytree(request.getfixturevalue("assembly"), project.folder / "cdk.out")
        return App(project, ministack, "cdk: cdk.out", *["cdk.out/app-prod.template.json"] * 2)
    shutil.copy(APPS / f"{request.param}.yaml", project.folder / "t.yaml")
    return App(project, ministack, "template: t.yaml", "t.yaml", "template.yaml")


def test_each_change_reaches_running_code_with_nothing_switched_on_and_can_be_rolled_back(app, project, ministack):
    everything = {"version", "task", "deployment"}
    app.release()
    first_lock = project.read(LOCK)
    assert app.served() == ["host1", "token1", "password1"]
    assert app.release() == {}

    ministack.put("/app/host", "host2")
    assert app.deploy() == {}  # the lock decides when
    assert app.renewed_by(app.release) == everything
    assert (app.served(), app.integration()) == (["host2", "token1", "password1"], "https://host2/token1")

    ministack.put_secret("app/token", "token2")
    assert app.renewed_by(app.release) == everything
    assert (app.served(), app.integration()) == (["host2", "token2", "password1"], "https://host2/token2")

    ministack.put_secret("app/password", "password2")
    project.run("status", "--env", "prod", expect=1)
    assert app.renewed_by(app.deploy) == {"version", "task"}  # a rotation needs no `update`
    assert app.served() == ["host2", "token2", "password2"]
    assert app.release() == {}
    project.run("status", "--env", "prod")

    # The earlier lock has a secret that is no longer current, which only a hold lets through.
    project.write(LOCK, first_lock)
    stop = project.run("generate-params", "--env", "prod", expect=2).stderr
    for hold in dict.fromkeys(re.findall(r"`(parambridge update [^`]*--hold[^`]*)`", stop)):
        project.paste(hold)
    assert app.renewed_by(app.deploy) == everything
    assert (app.served(), app.integration()) == (["host1", "token1", "password2"], "https://host1/token1")
    assert app.deploy() == {}


def test_the_first_deploy_of_a_copy_keeps_the_data_and_the_exports_in_use(app, project, ministack):
    """MiniStack lets an update change an export that is in use, where AWS refuses. So this compares them."""
    deploy_change_set(ministack, "app-prod", project.read(app.original))
    imports = {"Fn::Join": [" ", [{"Fn::ImportValue": name} for name in EXPORTS]]}
    reader = {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": imports}}
    deploy_change_set(ministack, "reader", json.dumps({"Resources": {"Reader": reader}}))
    exports, tables = app.exports(), ministack.client("dynamodb")
    tables.put_item(TableName="orders", Item={"id": {"S": "kept"}})

    # A new revision would undo an image that was deployed by other means, so the manifest has to allow it.
    stop = project.run("lock", "--env", "prod", expect=2).stderr
    project.write("params.yaml", project.read("params.yaml") + "    " + re.search("`(restart: .+?)`", stop)[1])
    changes = app.release()

    stateful = [
        each for each in changes.values() if each["ResourceType"] in ("AWS::SQS::Queue", "AWS::DynamoDB::Table")
    ]
    assert [(each["LogicalResourceId"], each["Action"], each["Replacement"]) for each in stateful] == [
        ("Queue", "Modify", "False")
    ]
    assert tables.scan(TableName="orders")["Items"] == [{"id": {"S": "kept"}}]
    if "Transform" in project.read(app.original):  # AWS keeps the id of an API of which only the Body changes
        assert {each["Target"]["Name"] for each in changes["Api"]["Details"]} == {"Body"}
        exports["api"] = app.exports()["api"]
    assert app.exports() == exports and set(exports) == set(EXPORTS)
    assert ministack.client("lambda").get_function_configuration(FunctionName=exports["version"])["Version"] == "1"
    assert app.served() == ["host1", "token1", "password1"]
    assert app.deploy() == {}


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
