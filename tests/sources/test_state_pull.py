"""A root's program that misbehaves, and when it is started. Scripts stand in for it, to do so at will."""

import json
import os
import select
import signal
import subprocess

import pytest

from bridge.aws.client import Aws
from bridge.manifest.root import Cli
from bridge.model.problems import BridgeError
from bridge.sources import root_programs, terraform_states

STATE = json.dumps({"version": 4, "outputs": {"a": {"value": "1"}, "b": {"value": "2"}}})
MANIFEST = """
    version: 1
    environments:
      prod: {regions: [us-east-1], locked: true}
    parameters:
      A: {terraform_output: a, root: net}
      B: {terraform_output: b, root: net}
      Host: /host
    terraform:
      net: {dir: ., cli: tofu, keys: [Host]}
      app: {dir: ., keys: [A, B, Host]}
    """
# The child holds the pipe open for as long as it lives.
HANGS = "(echo started; exec sleep 600) > alive & wait"


@pytest.fixture
def tofu(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("PATH", f"{project.folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda script: project.write("bin/tofu", f"#!/bin/sh\n{script}\n").chmod(0o755)


@pytest.fixture
def alive(project):
    """Gives what the program's child says next: b"" once it has ended."""
    os.mkfifo(project.folder / "alive")
    pipe = os.open(project.folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: os.read(pipe, 100) if select.select([pipe], [], [], 120)[0] else None
    os.close(pipe)


def pull(project, workspace=None, folder="."):
    return terraform_states.pull_state(Aws(), Cli(program="tofu", folder=project.folder / folder, workspace=workspace))


def refusal(project, **options):
    with pytest.raises(BridgeError) as caught:
        pull(project, **options)
    assert "planted" not in str(caught.value)
    return caught.value.problems[0].message.removeprefix("`tofu state pull` in . ")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f"echo planted; echo '{STATE}'", "printed something other than the state"),
        (f"echo '{{\"msg\": \"planted\"}}'; echo '{STATE}'", "printed something other than the state"),
        (f"echo planted >&2; echo '{STATE}'; exit 3", "failed with exit status 3"),
        ("read answer || exit 4", "failed with exit status 4"),
        ("yes planted", "printed more than 1 MiB"),
    ],
)
def test_what_it_printed_is_never_quoted(project, tofu, monkeypatch, script, message):
    monkeypatch.setattr(root_programs, "MAX_STATE_BYTES", 2**20)
    tofu(script)
    assert refusal(project) == message


def test_noise_is_not_taken_for_a_list_without_the_workspace(project, tofu):
    tofu("echo 'INFO planted: prod'")
    assert refusal(project, workspace="prod").endswith("printed something other than a list of workspaces")


def test_what_stops_it_from_starting(project, tofu, monkeypatch):
    monkeypatch.setenv("PATH", str(project.folder / "bin"))
    assert refusal(project) == "cannot run: tofu is not on PATH"
    assert refusal(project, folder="gone").endswith("in gone cannot run: there is no such folder")
    project.write("bin/tofu", b"\0").chmod(0o755)
    assert refusal(project) == "cannot run: Exec format error"
    monkeypatch.setenv("TF_DATA_DIR", str(project.folder))
    assert refusal(project) == "could read another root's backend, since TF_DATA_DIR is one folder for all"


def test_it_gets_the_shells_credentials_and_nothing_that_redirects_or_logs(project, tofu, monkeypatch):
    dropped = {"TF_LOG_PATH", "TF_CLI_ARGS", "TF_CLI_ARGS_state", "TG_WORKING_DIR", "TG_ALL", "TG_BACKEND_BOOTSTRAP"}
    kept = {"TF_VAR_passphrase", "TF_ENCRYPTION", "TF_HTTP_PASSWORD", "AWS_PROFILE", "TG_TF_PATH"}
    for name in (*dropped, *kept, "TF_WORKSPACE"):
        monkeypatch.setenv(name, "mine")
    tofu(f"env > given; head -c 3000000 /dev/zero >&2; echo '{STATE}'")
    assert pull(project).outputs == {"a": "1", "b": "2"}
    given = project.read("given").splitlines()
    assert {line.removesuffix("=mine") for line in given if line.endswith("=mine")} == kept
    assert "TF_WORKSPACE=default" in given


def test_one_that_hangs_is_ended_with_its_children(project, tofu, alive, monkeypatch):
    monkeypatch.setenv("PARAMBRIDGE_STATE_TIMEOUT", "2")
    tofu(HANGS)
    assert refusal(project) == "did not end within 2 seconds"
    assert (alive(), alive()) == (b"started\n", b"")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_it_does_not_outlive_parambridge(project, aws, tofu, alive, stop):
    project.write("params.yaml", MANIFEST)
    aws.put("/host", "h")
    tofu(HANGS)
    with subprocess.Popen(["parambridge", "lock", "--env", "prod"], stderr=subprocess.DEVNULL) as run:
        assert alive() == b"started\n"
        run.send_signal(stop)
    assert alive() == b""


def test_only_a_run_that_needs_the_state_starts_it_and_once(project, aws, tofu):
    def starts(*command, expect=0):
        project.write("starts", "")
        project.run(*command, "--env", "prod", expect=expect)
        return project.read("starts").splitlines()

    project.write("params.yaml", MANIFEST)
    aws.put("/host", "h")
    tofu(f"echo \"$*\" >> starts; echo '{STATE}'")
    assert starts("lock") == starts("status", expect=1) == starts("update") == ["state pull"]
    aws.put("/host", "moved")
    assert starts("update", "Host") == starts("status", "--pins-only") == ["state pull"]
    assert starts("lock", "--check") == []
    assert project.external(env="prod", root="app", frozen="true")["B"] == "2" and project.read("starts") == ""

    # The lock holds when the state is reached in another way, and when its root has gone.
    project.write("s.tfstate", STATE)
    project.replace("params.yaml", "cli: tofu", "state: s.tfstate")
    assert starts("lock", "--check") == starts("update", "--check") == []
    project.replace("params.yaml", "net", "base")
    assert starts("update") == []
    assert "terraform_output:a?root=base" in project.read("locks/prod.us-east-1.json")
