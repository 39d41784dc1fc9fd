"""No Lambda package and no CDK asset takes in the output, with the real SAM CLI and the real CDK."""

import json
import zipfile
from io import BytesIO

import pytest

from tests.support.cdk import synthesize
from tests.support.manifests import write_manifest
from tests.support.pages import shell
from tests.support.project import Project
from tests.support.sam import run_sam

FOLDER = "build/dev/us-east-1/app"
TEMPLATE = """
Transform: AWS::Serverless-2016-10-31
Parameters:
  Password: {Type: String, NoEcho: true}
Resources:
  Api:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: ., Handler: index.handler, Runtime: nodejs22.x}
"""


@pytest.fixture
def code_at_the_root(project, aws):
    write_manifest(project, "A: {value: a}", "stacks:\n  app: {template: template.yaml}")
    project.write("template.yaml", TEMPLATE)
    for name in ("index.js", "lib/db.js", "build/compiled.js"):
        project.write(name, f"// {name}")
    project.run("lock", "--env", "prod", "--set", "Password=x")
    return project


def generate_both(project, *flags):
    for env in ("prod", "dev"):
        project.run("generate-params", "--env", env, "--set", f"Password=hunter2-{env}", *flags)


@pytest.mark.parametrize("package", [None, '{"name": "api", "version": "1.0.0"}'], ids=["copied", "npm pack"])
def test_sam_builds_from_the_copy_what_it_builds_from_the_original(code_at_the_root, tmp_path, package):
    project = code_at_the_root
    if package:
        project.write("package.json", package)
        project.write(".npmrc", "offline=true\naudit=false")
    run_sam(project.folder, "build")
    expected = Project(project.folder / ".aws-sam/build/Api").files()
    assert {"index.js", "lib/db.js", "build/compiled.js"} <= set(expected)
    generate_both(project, "--format", "samconfig")
    run_sam(project.folder / FOLDER, "build")
    assert Project(project.folder / FOLDER / ".aws-sam/build/Api").files() == expected


def test_package_zips_the_users_files_and_no_output(code_at_the_root, aws):
    project, s3 = code_at_the_root, aws.client("s3")
    expected = set(project.files())
    s3.create_bucket(Bucket="code")
    generate_both(project, "--out", "elsewhere")
    generate_both(project)
    shell(
        project,
        f"aws cloudformation package --region us-east-1 --template-file {FOLDER}/template.yaml --s3-bucket code",
    )
    (listed,) = s3.list_objects_v2(Bucket="code")["Contents"]
    assert (
        set(zipfile.ZipFile(BytesIO(s3.get_object(Bucket="code", Key=listed["Key"])["Body"].read())).namelist())
        == expected
    )


def test_the_copy_follows_the_code_and_stays_out_of_git(code_at_the_root):
    project, generate = code_at_the_root, ("generate-params", "--all", "--set", "Password=x", "--out", "out")
    project.paste("git init -q")
    project.run(*generate)
    assert "wrote" not in project.run(*generate).stderr
    (project.folder / "lib/db.js").rename(project.folder / "lib/store.js")
    project.run(*generate)
    assert set(Project(project.folder / "out/dev/us-east-1/app/code/lib").files()) == {"store.js"}
    assert "code" not in project.paste("git add . && git ls-files").stdout
    project.replace("template.yaml", "CodeUri: .", "CodeUri: lib")
    project.run(*generate)
    assert not (project.folder / "out/dev/us-east-1/app/code").exists()
    assert project.read("lib/store.js") == "// lib/db.js"


def test_an_image_at_the_projects_root_keeps_one_tag(project):
    write_manifest(project, "A: {value: a}", "stacks:\n  web: {cdk: cdk.out, environments: [dev]}")
    project.write("Dockerfile", "FROM scratch\nCOPY . /app\n")
    project.write(
        "app.js",
        """
        const cdk = require("aws-cdk-lib");
        const stack = new cdk.Stack(new cdk.App(), "Web");
        const image = new cdk.aws_ecr_assets.DockerImageAsset(stack, "Image", { directory: __dirname });
        new cdk.aws_ssm.StringParameter(stack, "Uri", { stringValue: image.imageUri });
        """,
    )

    def cycle(expect=0):
        synthesize(project)
        return project.run("generate-params", "--env", "dev", expect=expect).stderr

    def images():
        assets = json.loads(project.read("build/dev/us-east-1/web/cdk.out/Web.assets.json"))
        return tuple(assets["dockerImages"])

    cycle()
    first = images()
    assert cycle(expect=2).splitlines() == [
        "error: params.yaml:8: an image of this app has taken in the generated files under build, "
        "so it changes with each run",
        "  fix: add `build` to the .dockerignore beside its Dockerfile, and synthesize again",
    ]
    assert images() == first
    project.write(".dockerignore", "build\n")
    assert len({(cycle() and images()) for _ in range(4)}) == 1
    assert len(list(project.folder.glob("build/**/app.js"))) == 1
