"""A manifest and a lock of the first release, read frozen, against the files that the release wrote from them."""

import difflib
import json
import re
import shutil

from tests.support.building import untied
from tests.support.environment import REPOSITORY

COPY = "build/prod/us-east-1/app/template.yaml"
PUBLIC = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"


def sample(project):
    shutil.copytree(REPOSITORY / "tests" / "formats" / "1-stack", project.folder, dirs_exist_ok=True)


def test_each_value_that_would_change_stops_the_run(project):
    sample(project)
    before, refused = project.files(), project.run("generate-params", "--env", "prod", "--frozen", expect=2).stderr
    assert {int(line) for line in re.findall(r"error: app\.yaml:(\d+)", refused)} == {8, 16, 20, 22, 23}
    assert project.files() == before


def test_once_that_is_settled_the_rest_is_as_the_release_wrote_it(project, aws):
    sample(project)
    for name in ("old", "quiet"):
        aws.put(f"/app/{name}", name)
    public = aws.client("ssm").get_parameter(Name=PUBLIC)["Parameter"]
    lock = json.loads(project.read("locks/prod.us-east-1.json"))
    del lock["entries"][f"ssm:{PUBLIC}"]  # the emulator's public parameters have no history
    project.write("locks/prod.us-east-1.json", json.dumps(lock))
    project.replace("app.yaml", "{n: 007}", "{n: '007'}")
    project.replace("params.yaml", "template: app.yaml", "template: app.yaml, pinned: [/app/queue]")
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod", "--frozen")
    copy = untied(project.read(COPY))
    assert all(text in copy for text in ("/app/old:1}}", "/app/quiet:1}}", f'IMAGE: "{public["Value"]}"'))
    old, new = project.read("released/template.yaml").splitlines(), copy.splitlines()
    changed = [line[2:].split(":")[0].strip() for line in difflib.ndiff(old, new) if line[0] == "+"]
    assert changed == ["Debug", "Typed", "IMAGE", "RUNTIME", "LEVEL", "SHARD"]
    released = {row["ParameterKey"]: row["ParameterValue"] for row in json.loads(project.read("released/params.json"))}
    assert project.parameters("app", "prod") == released | {"Debug": "true"}
