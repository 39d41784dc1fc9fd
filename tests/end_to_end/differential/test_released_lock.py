"""A manifest and a lock of the first release, read frozen, against the files that the release wrote from them."""

import difflib
import json
import re
import shutil

from tests.support.environment import REPOSITORY

COPY = "build/prod/us-east-1/app/template.yaml"
PUBLIC = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"


def sample(project):
    shutil.copytree(REPOSITORY / "tests" / "formats" / "1-stack", project.folder, dirs_exist_ok=True)


def test_there_is_no_gap_and_each_line_that_changes_has_its_warning(project):
    sample(project)
    warnings = project.run("generate-params", "--env", "prod").stderr
    released = {row["ParameterKey"]: row["ParameterValue"] for row in json.loads(project.read("released/params.json"))}
    assert project.parameters("app", "prod") == released | {"Debug": "true"}
    old, new = (project.read(name).splitlines() for name in ("released/template.yaml", COPY))
    assert [line[2:].split(":")[0].strip() for line in difflib.ndiff(old, new) if line[0] == "+"] == [
        "Typed",  # the constraint that refuses a name
        "Jobs",
        "LEVEL",
        "SHARD",
    ]
    assert {int(line) for line in re.findall(r"warning: app\.yaml:(\d+)", warnings)} == {5, 8, 16, 20, 22, 23}
    assert f"{PUBLIC}:208}}}}" in project.read(COPY)


def test_lock_then_takes_in_what_is_new(project, aws):
    sample(project)
    for name in ("old", "quiet"):
        aws.put(f"/app/{name}", name)
    public = aws.client("ssm").get_parameter(Name=PUBLIC)["Parameter"]
    lock = json.loads(project.read("locks/prod.us-east-1.json"))
    del lock["entries"][f"ssm:{PUBLIC}"]  # the emulator's public parameters have no history
    project.write("locks/prod.us-east-1.json", json.dumps(lock))
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    copy = project.read(COPY)
    assert all(text in copy for text in ("/app/old:1}}", "/app/quiet:1}}", f'IMAGE: "{public["Value"]}"'))
