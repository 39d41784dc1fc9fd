"""Apps whose stacks belong to several environments or regions, or depend on each other."""

import json

import pytest

from bridge.commands.generate import GenerateRequest, generate
from bridge.manifest import load
from bridge.model.problems import BridgeError
from bridge.run.session import Session

TOPIC = {"Topic": {"Type": "AWS::SNS::Topic"}}
BOTH = {"regions": ["us-east-1", "eu-west-1"]}


def write_assembly(project, stacks, folder="cdk.out"):
    """Each stack is its template, and may have the `environment` and the `properties` of its artifact."""
    artifacts = {}
    for name, fields in stacks.items():
        template = {"Resources": TOPIC, **fields}
        artifacts[name] = {
            "type": "aws:cloudformation:stack",
            "environment": template.pop("environment", "aws://unknown-account/unknown-region"),
            "properties": {"templateFile": f"{name}.template.json", **template.pop("properties", {})},
        }
        project.write(f"{folder}/{name}.template.json", json.dumps(template))
    project.write(f"{folder}/manifest.json", json.dumps({"version": "48.0.0", "artifacts": artifacts}))


def configure(project, *, envs=None, keys=None, **entry):
    environments = {name: {"regions": ["us-east-1"], **fields} for name, fields in (envs or {"dev": {}}).items()}
    manifest = {"version": 1, "environments": environments, "stacks": {"web": {"cdk": "cdk.out", **entry}}}
    project.write("params.yaml", json.dumps(manifest | ({"parameters": keys} if keys else {}), indent=1))


def copied(project, env="dev"):
    """The templates of the copy, by region and stack."""
    manifest = load(project.folder / "params.yaml")
    generate(Session(manifest), manifest.targets([env]), GenerateRequest(), is_all=False)
    paths = project.folder.glob(f"build/{env}/*/web/cdk.out/*.template.json")
    return {f"{path.parts[-4]}/{path.name.split('.')[0]}": json.loads(path.read_bytes()) for path in paths}


@pytest.mark.parametrize(
    ("names", "envs", "why"),
    [
        ("api-dev api-prod", "dev prod", "api-dev and api-prod look like one stack in two environments"),
        ("api-dev api-prod", "dev", "api-dev and api-prod look like one stack in two environments"),
        ("DevApi ProductionApi", "dev", "DevApi and ProductionApi look like one stack in two environments"),
        ("api api-staging", "dev", "api and api-staging look like one stack in two environments"),
        ("api-blue api-green", "blue green", "api-blue and api-green look like one stack in two environments"),
        ("network api-prod", "dev production", "api-prod looks like a stack of production"),
        ("api-prod-eu", "prod prod-eu", "api-prod-eu looks like a stack of prod-eu"),
    ],
)
def test_stacks_of_another_environment_need_select(project, store, names, envs, why):
    write_assembly(project, {name: {} for name in names.split()})
    env = envs.split()[0]
    configure(project, envs={name: {} for name in envs.split()})
    before = project.files()
    with pytest.raises(BridgeError) as raised:
        copied(project, env)
    (problem,) = raised.value.problems
    assert problem.message == f"web has no `select`, so {env} would take every stack, but {why}"
    assert problem.at.line and "`select: " in problem.fix and project.files() == before
    configure(project, envs={name: {} for name in envs.split()}, select=["*"])
    assert len(copied(project, env)) == len(names.split())


@pytest.mark.parametrize(("dev", "prod"), [("api-dev", "api-prod"), ("ApiDevStack", "ApiProdStack")])
def test_the_suggested_select_gives_each_environment_its_own(project, store, dev, prod):
    write_assembly(project, {dev: {}, prod: {}})
    envs = {"dev": {"vars": {"stage": "Dev"}}, "prod": {"vars": {"stage": "Prod"}}}
    configure(project, envs=envs)
    with pytest.raises(BridgeError) as raised:
        copied(project)
    configure(project, envs=envs, select=[raised.value.problems[0].fix.split('"')[1]])
    assert (list(copied(project)), list(copied(project, "prod"))) == ([f"us-east-1/{dev}"], [f"us-east-1/{prod}"])


@pytest.mark.parametrize("names", ["Api Network", "api-dev network", "Products Devices LoadTest", "dev-to-prod-sync"])
def test_other_names_need_no_select(project, store, names):
    write_assembly(project, {name: {} for name in names.split()})
    configure(project, envs={"dev": {}, "prod": {}})
    assert len(copied(project)) == len(names.split())


def test_stacks_that_name_their_accounts_need_no_select(project, store):
    stacks = {"api-dev": "123456789012", "api-prod": "210987654321"}
    write_assembly(project, {name: {"environment": f"aws://{account}/us-east-1"} for name, account in stacks.items()})
    configure(project, envs={"dev": {}, "prod": {}})
    assert list(copied(project)) == ["us-east-1/api-dev"]
    project.run("lint")


def task(value_from):
    containers = [{"Name": "app", "Secrets": [{"Name": "A", "ValueFrom": value_from}]}]
    return {"Type": "AWS::ECS::TaskDefinition", "Properties": {"ContainerDefinitions": containers}}


@pytest.mark.parametrize("folder", ["cdk.out", "cdk.out/${region}"])
def test_parameters_and_restart_may_fit_one_regions_stacks(project, store, folder):
    east = {"environment": "aws://unknown-account/us-east-1", "Parameters": {"Link": {"Type": "String"}}}
    west = {"environment": "aws://unknown-account/eu-west-1", "Resources": {"Task": task("/app/level")}}
    for region in BOTH["regions"]:
        stacks = {
            name: each
            for name, each in {"East": east, "West": west}.items()
            if "$" not in folder or region in each["environment"]
        }
        write_assembly(project, stacks, folder.replace("${region}", region))
    configure(project, envs={"dev": BOTH}, cdk=folder, parameters={"Link": {"value": "x"}}, restart=["Task"])
    found = copied(project)
    assert [each["Default"] for each in found["us-east-1/East"]["Parameters"].values()] == ["x"]
    assert "PARAMBRIDGE_STAMP" in json.dumps(found["eu-west-1/West"]["Resources"]["Task"])
    configure(project, envs={"dev": BOTH}, cdk=folder, parameters={"Lnk": {"value": "x"}}, restart=["Tsk"])
    with pytest.raises(BridgeError) as raised:
        copied(project)
    assert {problem.fix for problem in raised.value.problems} == {"did you mean Link?", "did you mean Task?"}


def test_a_bootstrap_parameter_of_another_name_is_left_to_the_cdk(project, store):
    version = {"BootstrapVersion": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/team/toolkit"}}
    properties = {"bootstrapStackVersionSsmParameter": "/team/toolkit"}
    write_assembly(project, {"Api": {"Parameters": version, "properties": properties}})
    configure(project)
    assert copied(project)["us-east-1/Api"]["Parameters"] == version
    assert "GetParameters" not in [call.action for call in store.wire.calls]


EXPORT = "Data:ExportsOutputRefSecretA720EF05"
PROD = ("--env", "prod")


def write_siblings(project, export=EXPORT):
    """As the CDK writes an app in which Api uses a secret of Data."""
    imported = {"Fn::ImportValue": EXPORT}
    reference = {"Fn::Join": ["", ["{{resolve:secretsmanager:", imported, ":SecretString:password::}}"]]}
    data = {
        "Resources": {"Secret": {"Type": "AWS::SecretsManager::Secret", "Properties": {"GenerateSecretString": {}}}},
        "Outputs": {"Arn": {"Value": {"Ref": "Secret"}, "Export": {"Name": export}}},
    }
    topic = {"Type": "AWS::SNS::Topic", "Properties": {"DisplayName": reference}}
    api = {"Resources": {"Topic": topic, "Task": task(imported)}}
    write_assembly(project, {"Data": data, "Api": api})
    return api


@pytest.mark.parametrize("entry", [{}, {"pin_secrets": True}, {"restart": ["Task"]}], ids=str)
def test_a_secret_that_a_sibling_makes_need_not_exist_before_the_first_deploy(project, aws, entry):
    api = write_siblings(project)
    aws.client("secretsmanager").create_secret(Name="other", SecretString="x")
    configure(project, envs={"prod": {"locked": True}}, keys={"Other": {"secret": "other"}}, **entry)
    project.run("lock", *PROD)
    project.run("lock", *PROD, "--check")
    assert copied(project, "prod")["us-east-1/Api"] == api


def test_a_siblings_secret_is_pinned_once_it_is_deployed(project, aws):
    write_siblings(project)
    configure(project, envs={"prod": {"locked": True}}, pin_secrets=True)
    project.run("lock", *PROD)
    project.run("status", *PROD, "--pins-only")
    secret = aws.client("secretsmanager").create_secret(Name="Secret-hX3kPqzW1aBc", SecretString="x")
    outputs = {"Arn": {"Value": secret["ARN"], "Export": {"Name": EXPORT}}}
    body = json.dumps({"Resources": TOPIC, "Outputs": outputs})
    aws.client("cloudformation").create_stack(StackName="Data", TemplateBody=body)
    project.run("lock", *PROD, "--check")
    pin = f":password::{secret['VersionId']}}}}}"
    assert pin in json.dumps(copied(project, "prod")["us-east-1/Api"])
    project.run("update", *PROD)
    assert pin in json.dumps(copied(project, "prod")["us-east-1/Api"])


def test_an_export_that_no_stack_of_the_app_makes_must_exist(project, aws):
    write_siblings(project, export="another")
    configure(project, envs={"prod": {"locked": True}}, pin_secrets=True)
    assert EXPORT in project.run("lock", *PROD, expect=2).stderr
