"""The example in cfn/cdk/, synthesized and deployed to MiniStack by the CDK's own CLI."""

import re
import shutil
import tarfile

import pytest

from tests.support.cdk import bootstrap, cdk_environment, deploy
from tests.support.environment import REPOSITORY
from tests.support.pages import blocks

COPY = "build/prod/us-east-1/web/cdk.out"
GUIDE = "docs/how-to/deploy-with-the-cdk.md"


@pytest.mark.long
def test_a_value_reaches_the_resources_only_through_a_new_copy(project, ministack):
    def put(text):
        for name in ("/shop/prod/db/host", "/shop/prod/banner", "/shop/prod/queue", "/shop/release"):
            ministack.put(name, f"{text} {name.rpartition('/')[2]}")

    def paste(command):
        flags = " --require-approval never" if command.startswith("cdk deploy") else ""
        flags += " --no-notices --no-lookups" if command.startswith("cdk") else ""
        project.paste(command + flags, env=cdk_environment(project.folder))

    def held():
        function = ministack.client("lambda").get_function_configuration(FunctionName="web-prod")
        banner = ministack.client("ssm").get_parameter(Name="/web/prod/banner")["Parameter"]["Value"]
        return function["Environment"]["Variables"] | {"banner": banner}

    shutil.copytree(
        REPOSITORY / "cfn/cdk", project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("cdk.out")
    )
    bootstrap(ministack)
    put("old")
    assert blocks(GUIDE, "js")[0].strip() in project.read("app.js")
    project.write("params.yaml", blocks(GUIDE, "yaml")[0])
    steps = ([command.strip() for command in block.split("&&")] for block in blocks(GUIDE, "sh"))
    (synth, lock), first_deploy, release = steps
    update, generate, second_deploy, status = release
    paste(synth)
    ministack.put("/shop/prod/queue", "first queue")
    deploy(project, "cdk.out", "Prod/*")
    ministack.put("/shop/prod/queue", "old queue")
    deploy(project, "cdk.out", "Prod/*")
    assert held()["QUEUE"] == "first queue"  # the original assembly does not see the change

    for command in (lock, *first_deploy):
        paste(command)
    old = {"DB_HOST": "old host", "QUEUE": "old queue", "RELEASE": "old release", "banner": "old banner"}
    assert held() == old
    assert "cdk-bootstrap" not in project.run("status", "--env", "prod", "--strict", "--format", "json").stdout
    assert "cdk-bootstrap" not in project.read("locks/prod.us-east-1.json")

    put("new")
    assert project.run("generate-params", "--env", "prod").stderr.startswith("unchanged")
    deploy(project, COPY, "**", "--force")
    assert held() == old

    paste(update)
    report = project.run("status", "--env", "prod", expect=1).stdout
    project.paste(re.search(r"parambridge generate-params .*--stack web .*", report)[0])
    assert project.paste(generate).stderr.startswith("unchanged")
    with tarfile.open(project.folder / "artifact.tar", "w") as artifact:
        artifact.add(project.folder / "build", "moved")
    shutil.rmtree(project.folder / "build")
    (project.folder / "cdk.out").rename(project.folder / "original")
    project.paste("tar xf artifact.tar")
    paste(second_deploy.replace("build/", "moved/"))
    assert held() == {"DB_HOST": "new host", "QUEUE": "new queue", "RELEASE": "new release", "banner": "new banner"}
    (project.folder / "original").rename(project.folder / "cdk.out")
    paste(f"{status} --strict")
