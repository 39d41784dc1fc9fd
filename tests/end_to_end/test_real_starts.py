"""Each command in a new process. Other tests fork with every module imported, which hides a cycle or a lost import."""

import json
import re
from base64 import b64encode

from tests.support.deploying import deploy_stack
from tests.support.example import copy_example, seed_example

PROD = ("--env", "prod")


def test_each_command_works_from_a_real_start(project, aws):
    started = set()

    def start(command, *arguments, **options):
        started.add(command)
        return project.run(command, *arguments, fork=False, **options)

    copy_example(project)
    seed_example(aws, "prod")
    seed_example(aws, "dev")
    assert "added" in start("lock", "--all").stdout
    start("generate-params", *PROD)
    assert deploy_stack(aws, project, "app", "prod", name="shop-prod-app")["DbHost"] == "old.internal"
    assert start("external", stdin=json.dumps({"env": "prod", "keys": "DbHost"})).json["DbHost"] == "old.internal"
    project.write("terraform/examples/workers/more.tf", 'variable "DbHost" {}\n')
    start("tfvars", *PROD)
    assert [json.loads(path.read_text())["DbHost"] for path in project.folder.rglob("*.tfvars.json")] == [
        "old.internal"
    ]
    aws.put("/shop/prod/db/host", "new.internal")
    assert "2 moved" in start("update", *PROD).stdout
    assert "DbHost" in start("diff", "--env", "dev", *PROD, expect=1).stdout
    assert "old.internal" in start("history", "DbHost", *PROD).stdout
    assert "DbHost" in start("status", *PROD, expect=1).stdout
    assert "workers" in start("uses", "DbHost").stdout
    assert "workers" in start("graph", *PROD).stdout
    assert "echo hi" in start("userdata", "decode", "-", stdin=b64encode(b"#!/bin/sh\necho hi\n")).stdout
    start("lint")
    assert len(start("targets").json) == 2
    assert "parameters" in start("schema").json["properties"]
    start("modules", "copied")
    assert (project.folder / "copied/parameters/main.tf").is_file()
    assert "with its `demo` extra" in start("demo", expect=2).stderr
    (project.folder / "params.yaml").unlink()
    start("init")
    assert "cfn/app.yaml" in project.read("params.yaml")

    listed = project.run("--help").stdout.partition("Commands:")[2]
    assert started == set(re.findall(r"(?m)^  (\S+)", listed))
