"""Several runs at once, and one run cut into shards."""

import json
import shutil
import threading
import time

from benchmarks.store import Bucket
from tests.support.project import Project
from tests.support.store import finish, start, write_keys
from tests.support.wire import failure

TEMPLATE = """
    Parameters:
      K0: {Type: String}
      Env: {Type: String}
    Resources:
      Topic:
        Type: AWS::SNS::Topic
        Properties:
          DisplayName: !Sub '{{resolve:ssm:/${Env}/${AWS::Region}/name}}'
"""


def test_several_updates_at_once_lose_nothing_whatever_their_temporary_folders(project, store, tmp_path_factory):
    write_keys(project, 5)
    project.run("lock", "--all")
    store.version = 2
    store.fault = lambda call: time.sleep(0.3)  # holds each run between reading the lock and writing it
    folders = [str(tmp_path_factory.mktemp("tmp")) for _ in range(4)]
    processes = [start(project, "update", f"K{n}", "--all", env={"TMPDIR": folders[n]}) for n in range(4)]
    assert [finish(process)[0] for process in processes] == [0] * 4
    result = project.external(env="dev", frozen="true")
    assert [result[f"K{n}.version"] for n in range(5)] == ["2", "2", "2", "2", "1"]


def test_ten_externals_at_once_all_succeed_on_what_production_leaves_of_the_quota(project, store):
    bucket, everyone, throttled = Bucket(rate=25, burst=10), threading.Event(), []

    def quota(call):
        # Each run sends eight calls before it waits, so this lets none get ahead of the rest.
        if len(store.wire.calls) >= 80:
            everyone.set()
        everyone.wait(60)
        if bucket.take(time.monotonic()):
            return None
        throttled.append(call)
        return failure("ThrottlingException")

    store.fault = quota
    write_keys(project, 100)
    query, processes = project.write("query.json", '{"env": "dev"}'), []
    for _ in range(10):
        with query.open() as stdin:
            processes.append(start(project, "external", stdin=stdin, env={"PARAMBRIDGE_TIMEOUT": "200"}))
    for code, stdout, stderr in [finish(process) for process in processes]:
        assert (code, stderr) == (0, "")
        result = json.loads(stdout)
        assert [result[f"K{n}"] for n in range(100)] == [f"/dev/{n} in us-east-1 at 1" for n in range(100)]
    assert throttled


def test_shards_over_targets_give_the_same_bytes_as_all(project, store):
    stacks = "stacks:\n  app: {template: t.yaml, parameters: {Env: {value: '${env}'}}}\nterraform:\n  net: {dir: net}"
    write_keys(project, 3, stacks, envs=["dev", "prod"], regions=["us-east-1", "eu-west-1"])
    project.write("t.yaml", TEMPLATE)
    project.write("net/main.tf", 'variable "k1" {}\n')
    commands, gathered = (["lock"], ["generate-params", "--frozen"], ["tfvars", "--frozen"]), {}
    for target in project.run("targets").json:
        shard = Project(shutil.copytree(project.folder, project.folder.with_name("{env}.{region}".format(**target))))
        for command in commands:
            shard.run(*command, "--env", target["env"], "--region", target["region"])
        gathered |= shard.files()
    for command in commands:
        project.run(*command, "--all")
    assert gathered == project.files()
    assert b"/name:1}}" in gathered["build/prod/eu-west-1/app/template.yaml"]
