"""A samconfig, read and written, against SAM CLI's own reader."""

import json
import random
import time

import tomlkit

from tests.parameter_files.test_formats import C_LOCALE, HARD
from tests.parameter_files.test_reading import read, rendered, texts
from tests.support.environment import tool
from tests.support.manifests import write_manifest, write_template
from tests.support.project import execute

# Only parses the options of `sam deploy`, in each folder in turn. A refusal gives null.
SAM_OPTIONS = """
import json, os, pathlib, sys, click
from samcli.commands.deploy.command import cli
def options(folder):
    os.chdir(folder)
    if not os.path.exists("template.yaml"):
        pathlib.Path("template.yaml").write_text("Resources: {}")
    try:
        context = cli.make_context("deploy", ["--config-env", "dev"])
    except click.BadParameter:
        return None
    return context.params | {"region": context.default_map.get("region")}
print(json.dumps([options(folder) for folder in sys.argv[1:]], default=str))
"""
HEAD = 'version = 0.1\n[dev.deploy.parameters]\nstack_name = "app"\n'
FOLDER = "build/dev/us-east-1/app"
STACK = "stacks:\n  app: {template: api/api.yaml, parameter_file: api/samconfig.toml}"
FUNCTION = """
Transform: AWS::Serverless-2016-10-31
Parameters:
  Size: {Type: String}
  Host: {Type: String}
Resources:
  Code:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties: {CodeUri: src, Handler: app.main, Runtime: python3.11, Description: "{{resolve:ssm:/app/host}}"}
"""


def sam_environment(project):
    """Telemetry is off, and the version check is not due."""
    project.write("home/.aws-sam/metadata.json", json.dumps({"lastVersionCheck": time.time() + 10**6}))
    return C_LOCALE | {"HOME": str(project.folder / "home"), "SAM_CLI_TELEMETRY": "0", "__SAM_CLI_APP_DIR": None}


def sam_options(project, *folders):
    command = [tool("sam/bin/python"), "-c", SAM_OPTIONS, *(project.folder / folder for folder in folders)]
    return execute(command, cwd=project.folder, env=sam_environment(project)).json


def test_a_value_is_read_as_sam_reads_it_or_refused(project):
    accepted = [
        r"""'A="x \"y\"" B=a\ b C="" D=1,2 A2=x=y'""",
        "\"ParameterKey=A,ParameterValue='x y' ParameterKey=B,ParameterValue=z\"",
        "['A=1', ['A=2', 'B=3'], {C = [' a ', '', 1], D = 1.5, E = '\"q\"', F = 2024-01-01}]",
        "['A=1', 'file://more/common.yaml', 'B=last']",
        "[]",
        "''",
    ]
    # The pieces are short, since SAM CLI's pattern takes exponential time on the text after an open quote.
    starts, pieces = ["A=", "ParameterKey=C,ParameterValue="], [" B=", "=", '"', '"', "'", "\\", " ", "x", ",", "\n"]
    chance = random.Random(12)
    drawn = [json.dumps(chance.choice(starts) + "".join(chance.choices(pieces, k=1 + n % 4))) for n in range(200)]
    bare = "true True no 012 0o7 0x1F 1_000 +1 -0 1.10 1.5 .5 1. 1e3 1.0e+3 -.inf .nan 1:30 1.2.3 2024-01-01T01:02:03Z"
    configs = [("samconfig.toml", f"{HEAD}parameter_overrides = {each}\n") for each in (*accepted, *drawn)]
    yaml_head = "version: 0.1\ndev:\n  global:\n    parameters:\n      stack_name: app\n      parameter_overrides:\n"
    configs += [("samconfig.yaml", f"{yaml_head}        A: {each}\n") for each in bare.split()]
    configs += [
        ("samconfig.toml", f"{HEAD}parameter_overrides = 'A=1'\n[dev.global.parameters]\nparameter_overrides='B=2'")
    ]
    for number, (name, text) in enumerate(configs):
        project.write(f"{number}/{name}", text.encode())
    project.write("3/more/common.yaml", '$include: file://base.toml\nB: b\nC: "\'\\"c\\"\'"\nD:\n')
    project.write("3/more/base.toml", "A = 'base'\nE = ['x', 'y']\n")
    agreed = set()
    for number, theirs in enumerate(sam_options(project, *map(str, range(len(configs))))):
        ours = read(project.folder / str(number), configs[number][0])
        if not (ours.problems or any(each.fault for each in ours.settings.values())):
            assert (texts(ours), ours.stack_name) == (theirs["parameter_overrides"], "app"), configs[number]
            agreed.add(number)
    assert agreed >= {*range(len(accepted)), len(configs) - 1} and len(agreed) > 40


def test_hard_values_arrive_through_a_written_samconfig(project):
    pieces = ["", '"', "'", "\\", " ", "x", "\r\n", "\x85\u2028\x7f\t", "ParameterKey=A,ParameterValue=b"]
    values = sorted({a + b + c + d for a in pieces for b in pieces[:6] for c in pieces[:6] for d in pieces[:7]})
    samples = [HARD, {}, {f"P{number}": text for number, text in enumerate(values)}]
    for number, sample in enumerate(samples):
        project.write(f"{number}/samconfig.toml", rendered(sample, "samconfig", project.folder))
    assert [each["parameter_overrides"] for each in sam_options(project, "0", "1", "2")] == samples


def test_sam_builds_the_copy_and_would_deploy_it_with_no_other_flag(project, aws):
    aws.put("/app/host", "db.example")
    write_manifest(project, "Host: /app/host", STACK)
    project.write("api/api.yaml", FUNCTION)
    project.write("api/src/app.py", "")
    project.write(
        "api/samconfig.toml",
        """
        version = 0.1
        [default.build.parameters]
        template_file = "api.yaml"
        build_dir = "out"
        base_dir = "."
        cache_dir = "../cache"
        [dev.global.parameters]
        stack_name = "shop-api"
        region = "us-east-1"
        [dev.deploy.parameters]
        template = "out/template.yaml"
        s3_bucket = "artifacts"
        capabilities = ["CAPABILITY_NAMED_IAM"]
        tags = 'Team="a b"'
        confirm_changeset = true
        parameter_overrides = "Size=large"
        """,
    )
    project.run("generate-params", "--env", "dev")
    execute([tool("sam/bin/sam"), "build"], cwd=project.folder / FOLDER, env=sam_environment(project))
    (options,) = sam_options(project, FOLDER)
    assert "{{resolve:ssm:/app/host:1}}" in project.read(options["template_file"])
    expected = {
        "template_file": str(project.folder / FOLDER / ".aws-sam/build/template.yaml"),
        "stack_name": "shop-api",
        "region": "us-east-1",
        "s3_bucket": "artifacts",
        "resolve_s3": False,
        "capabilities": ["CAPABILITY_NAMED_IAM"],
        "tags": {"Team": "a b"},
        "confirm_changeset": True,
        "parameter_overrides": {"Size": "large", "Host": "db.example"},
    }
    assert {name: options[name] for name in expected} == expected
    build = tomlkit.parse(project.read(f"{FOLDER}/samconfig.toml"))["default"]["build"]["parameters"]
    assert (build["cache_dir"], "base_dir" in build) == ("../../../../cache", False)

    project.replace("api/samconfig.toml", 'base_dir = "."', 'base_dir = ".."')
    flags = ("generate-params", "--env", "dev", "--format", "samconfig")
    assert "has a base_dir, which the paths in the copy cannot follow" in project.run(*flags, expect=2).stderr
    project.replace("api/api.yaml", "{{resolve:ssm:/app/host}}", "nothing to pin")
    build = tomlkit.parse(project.run(*flags, "--stdout").stdout)["default"]["build"]["parameters"]
    assert (build["template"], build["base_dir"]) == ("api.yaml", "..")


def test_without_a_samconfig_the_output_has_a_bucket_and_the_capabilities_that_the_template_needs(project):
    needs = {
        "{Type: AWS::SNS::Topic}": {},
        "{Type: AWS::IAM::Role}": {"capabilities": "CAPABILITY_IAM"},
        "{Type: AWS::IAM::Role, Properties: {RoleName: a}}": {"capabilities": "CAPABILITY_IAM CAPABILITY_NAMED_IAM"},
        "{Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://b.example/t'}}": {
            "capabilities": "CAPABILITY_IAM CAPABILITY_NAMED_IAM CAPABILITY_AUTO_EXPAND"
        },
        "{Type: AWS::Serverless::Function, Properties: {PackageType: Image}, Metadata: {Dockerfile: D}}": {
            "capabilities": "CAPABILITY_IAM",
            "resolve_image_repos": True,
        },
    }
    write_manifest(
        project, "A: {value: a}", "stacks:\n" + "".join(f"  s{n}: {{template: {n}.yaml}}\n" for n in range(5))
    )
    for number, resource in enumerate(needs):
        write_template(project, f"{number}.yaml", "A")
        project.replace(f"{number}.yaml", "{Type: AWS::SNS::Topic}", resource)
    project.run("generate-params", "--env", "dev", "--format", "samconfig")
    for number, more in enumerate(needs.values()):
        written = tomlkit.parse(project.read(f"build/dev/us-east-1/s{number}/samconfig.toml"))
        always = {"region": "us-east-1", "resolve_s3": True, "parameter_overrides": ['A="a"']}
        assert written["dev"]["deploy"]["parameters"] == {"stack_name": f"s{number}-dev", **always, **more}


def test_a_file_item_starts_at_sams_working_folder(project):
    write_manifest(
        project, "A: {value: a}", "stacks:\n  app: {template: template.yaml, parameter_file: config/dev.toml}"
    )
    write_template(project, "template.yaml", "A", "Size")
    project.write("config/dev.toml", f"{HEAD}parameter_overrides = ['file://values.yaml']\n")
    project.write("values.yaml", "Size: large")
    project.write("config/values.yaml", "Size: small")
    script = SAM_OPTIONS.replace('"dev"]', '"dev", "--config-file", "config/dev.toml"]')
    command = [tool("sam/bin/python"), "-c", script, project.folder]
    (theirs,) = execute(command, cwd=project.folder, env=sam_environment(project)).json
    project.run("generate-params", "--env", "dev", "--format", "cli")
    assert project.parameters("app", "dev")["Size"] == theirs["parameter_overrides"]["Size"] == "large"

    write_template(project, "api/template.yaml", "A", "Size")
    project.replace("params.yaml", "template.yaml", "api/template.yaml")
    project.write("api/values.yaml", "Size: medium")
    said = project.run("generate-params", "--env", "dev", expect=2).stderr
    assert "config/dev.toml:4: values.yaml is api/values.yaml or values.yaml, depending on the folder" in said
