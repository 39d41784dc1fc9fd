"""The README's shortest path for each tool, and its picture."""

import re
import shutil

import tomlkit

from tests.support.cdk import bootstrap, cdk_environment
from tests.support.environment import REPOSITORY, tool
from tests.support.example import seed_example
from tests.support.pages import blocks, page, shell
from tests.support.project import execute
from tests.support.sam import run_sam
from tests.support.terraform import Terraform, provider_mirror


def follow(project, heading):
    """Write the manifest for one tool's section, and return that section's commands."""
    section = page("README.md").partition(f"\n### {heading}\n")[2].partition("\n##")[0]
    found = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", section))
    project.write("params.yaml", blocks("README.md", "yaml")[0] + found.get("yaml", ""))
    if "hcl" in found:
        project.write("main.tf", found["hcl"])
    return found["sh"]


def copy_app(project, folder):
    ignored = shutil.ignore_patterns("cdk.out", "params.yaml")
    shutil.copytree(REPOSITORY / folder, project.folder, dirs_exist_ok=True, ignore=ignored)


def function_variables(ministack):
    (function,) = ministack.client("lambda").list_functions()["Functions"]
    return function["Environment"]["Variables"]


def test_cloudformation_gets_the_values_and_then_a_changed_one(project, ministack):
    seed_example(ministack, "prod")
    project.write("cfn/app.yaml", page("cfn/app.yaml"))
    commands = follow(project, "CloudFormation")
    shell(project, commands)
    assert function_variables(ministack).items() >= {"DB_HOST": "old.internal", "RELEASE": "1.0"}.items()
    ministack.put("/shop/release", "1.1")
    shell(project, re.search(r"When a value changes, run `(.+?)`", page("README.md"))[1] + "\n" + commands)
    assert function_variables(ministack)["RELEASE"] == "1.1"
    project.run("status", "--env", "prod")


def test_sam_builds_the_pinned_copy_and_its_settings_have_the_values(project, ministack):
    """It reads what `sam deploy` would be given. The guide's test runs that command."""
    seed_example(ministack, "prod")
    ministack.put("/shop/prod/banner", "hello")
    ministack.put_secret("shop/prod/payments", '{"token": "t"}')
    copy_app(project, "cfn/sam")
    *ours, last = follow(project, "SAM").splitlines()
    shell(project, "\n".join(ours).removesuffix("&&"))
    folder, build, env = re.fullmatch(
        r"\(cd (\S+) && sam (.+) && sam deploy --config-env (\w+)\)", last.strip()
    ).groups()
    run_sam(project.folder / folder, *build.split())
    assert "/banner:1}}" in project.read(f"{folder}/.aws-sam/build/template.yaml")
    settings = tomlkit.parse(project.read(f"{folder}/samconfig.toml"))[env]["deploy"]["parameters"]
    assert settings["stack_name"] == "shop-prod-api"
    assert {*settings["parameter_overrides"]} == {'DbHost="old.internal"', 'LogLevel="INFO"', 'Stage="prod"'}


def test_the_cdk_deploys_the_locked_version(project, ministack):
    seed_example(ministack, "prod")
    ministack.put("/shop/prod/banner", "hello")
    ministack.put("/shop/prod/queue", "locked")
    bootstrap(ministack)
    copy_app(project, "cfn/cdk")
    *before, deploy = follow(project, "CDK").replace("cdk synth", "cdk synth --no-notices --no-lookups").splitlines()
    project.paste("\n".join(before).removesuffix("&&"), env=cdk_environment(project.folder))
    ministack.put("/shop/prod/queue", "newer")
    project.paste(f"{deploy} --no-notices --no-lookups --require-approval never", env=cdk_environment(project.folder))
    assert function_variables(ministack).items() >= {"DB_HOST": "old.internal", "QUEUE": "locked"}.items()


def test_terraform_gets_the_value(project, ministack, tmp_path):
    seed_example(ministack, "prod")
    mirror = provider_mirror(tmp_path / "mirror")
    commands = follow(project, "Terraform")
    shell(project, commands, TF_CLI_ARGS_init=f"-plugin-dir={mirror}", TF_CLI_ARGS_apply="-auto-approve")
    assert Terraform(project.folder).outputs() == {"db_host": "old.internal"}


def test_the_picture_is_todays_output(project):
    execute([tool("demo/bin/python"), REPOSITORY / "scripts/readme_picture.py", "drawn.svg"], cwd=project.folder)
    drawn, kept = (re.findall(r">([^<>]+)</text>", svg) for svg in (project.read("drawn.svg"), page("docs/demo.svg")))
    assert drawn == kept != []
