"""Which stacks an entry stands for, and what is said of an assembly that cannot be used."""

import re
import shutil

import pytest


def test_by_default_a_target_takes_the_stacks_that_fit(app):
    app.generate()
    assert [name[:9] for name in app.stacks()] == ["Base", "Here", "ProdMyapi", "Web"]
    assert app.refusal(stacks=["web/Foreign"]).startswith("the stack Foreign is for account 210987654321, but")
    assert app.refusal(stacks=["web/Wbe"]) == "stack web/Wbe is not in dev/us-east-1"


def test_each_region_takes_its_own_of_the_selected_stacks(app):
    app.configure(select=["Here", "West"], environment={"regions": ["us-east-1", "eu-west-1"]})
    app.generate()
    found = [path.parts[-4::3] for path in sorted(app.project.folder.glob("build/dev/*/web/cdk.out/*.template.json"))]
    assert found == [("eu-west-1", "West.template.json"), ("us-east-1", "Here.template.json")]


def test_the_account_is_asked_for_only_if_a_stack_names_one(app, store):
    app.configure(select="Base")
    app.generate()
    assert app.stacks() == ["Base"] and not store.wire.calls


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"select": "Foreign"}, "the stack Foreign is for account 210987654321, but dev is account 123456789012"),
        ({"select": "We*"}, "the stack West is for eu-west-1, but dev is in us-east-1"),
        ({"select": ["Web", "Dev/*"]}, "no stack of the assembly matches Dev/*"),
        (
            {"select": "West", "environment": {"regions": ["us-east-1", "eu-west-1"]}},
            "no stack of web fits dev/us-east-1",
        ),
        ({"parameters": {"Lnik": "Host"}}, "stack web binds Lnik, but none of its stacks has such a parameter"),
        (
            {"supplied": ["Lnik", "X*"]},
            "stack web lists Lnik under `supplied`, but none of its stacks has such a parameter",
        ),
        ({"parameters": {"Token": "Host"}}, "Token is NoEcho, and the copy of a CDK app would hold its value in clear"),
        (
            {"parameters": {"Token": {"value": "secret{{resolve:ssm:/a:1}}"}}},
            "Token is NoEcho, and the copy of a CDK app would hold its value in clear",
        ),
    ],
)
def test_an_entry_that_does_not_fit_the_assembly(app, entry, message):
    app.configure(**entry)
    assert app.refusal() == message


def properties(artifact, **fields):
    return lambda data: data["artifacts"][artifact]["properties"].update(fields)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.update(version="56.0.0"), "has schema version 56.0.0, and this parambridge knows those up"),
        (lambda data: data.pop("version"), "it names no schema version"),
        (lambda data: data.update(missing=[{"key": "vpc-provider:x"}]), "lacks the context vpc-provider:x"),
        (lambda data: data.update(artifacts=[]), "artifacts is missing or not valid"),
        (lambda data: data["artifacts"].pop("Base"), "Web depends on Base, which is not there"),
        (properties("Web", templateFile="../t.json"), "the template of Web is not inside the assembly"),
        (properties("Web", templateFile="a\0"), "artifacts.Web.properties.templateFile is missing or not valid"),
        (properties("Web.assets", file="../../x"), "the file of Web.assets is not inside the assembly"),
        (properties("assembly-Prod", directoryName="."), "the folder of assembly-Prod is not inside the assembly"),
        (properties("Web", stackTemplateAssetObjectUrl="s3://a/b"), "no asset uploads the template of Web to its URL"),
        (
            lambda data: data["artifacts"]["Web"].update(metadata={"/Web": [{"type": "aws:cdk:asset"}]}),
            "Web has assets of the legacy synthesizer",
        ),
    ],
)
def test_an_assembly_that_cannot_be_used(app, change, message):
    app.edit("manifest.json", change)
    assert message in app.refusal()


def test_several_stages_need_select(app):
    shutil.copytree(app.source / "assembly-Prod", app.source / "assembly-Dev")
    app.project.replace("cdk.out/assembly-Dev/manifest.json", '"Prod/My api"', '"Dev/My api"')
    stage = {"type": "cdk:cloud-assembly", "properties": {"directoryName": "assembly-Dev"}}
    app.edit("manifest.json", lambda data: data["artifacts"].update(dev=stage))
    assert app.refusal() == "the assembly of web has several stages: Prod, Dev"


def test_only_the_commands_that_need_a_missing_assembly_fail(app):
    app.generate()
    shutil.rmtree(app.source)
    assert app.project.external(env="dev", root="net")["Host"] == "/app/host in us-east-1 at 1"
    app.project.run("lock", "--env", "dev", "--root", "net")
    for command in (["lock", "--env", "dev"], ["lint"]):
        assert "there is no cloud assembly in cdk.out" in app.project.run(*command, expect=None).stderr
    assert "Web" in app.stacks()


def test_tfvars_leaves_the_copy_alone(app):
    app.generate()
    app.project.write("main.tf", 'variable "host" {}')
    app.project.run("tfvars", "--env", "dev")
    assert "Web" in app.stacks()


def test_a_fix_that_names_one_stack_works_when_pasted(app):
    app.configure(environment={"locked": True, "account": "123456789012"})
    command = ["generate-params", "--env", "dev", "--stack", "web/Prod/My api"]
    app.project.paste(re.search("`(.*)`", app.project.run(*command, expect=2).stderr)[1])
    app.project.run(*command)
    assert len(app.stacks()) == 1


def test_stdout_refuses_a_cdk_app(app):
    assert "stack web is a CDK app" in app.project.run("generate-params", "--env", "dev", "--stdout", expect=2).stderr
