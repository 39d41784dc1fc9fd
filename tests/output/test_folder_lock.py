"""Runs that write one folder take turns, and leave nothing of that behind."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from bridge.model.problems import BridgeError
from bridge.output import folder_lock
from bridge.output.folder_lock import locked
from tests.support.manifests import write_manifest
from tests.support.store import finish, start

HOLD = """if True:
    import os, pathlib, sys
    from bridge.output.folder_lock import locked

    os.setuid(int(sys.argv[2]))
    with locked(pathlib.Path(sys.argv[1])):
        print("holding", flush=True)
        sys.stdin.read()
"""


@contextmanager
def locked_by_another(folder, user):
    command = [sys.executable, "-c", HOLD, folder, str(user)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "holding\n"
        yield process


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr(folder_lock, "_WAIT_SECONDS", 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a process as another user")
def test_two_users_take_turns(no_waiting):
    with tempfile.TemporaryDirectory(dir="/tmp") as shared:
        Path(shared).chmod(0o777)
        folder = Path(shared, "locks")
        with locked_by_another(folder, 65534), pytest.raises(BridgeError, match="another parambridge"), locked(folder):
            pass
        with locked(folder):
            pass
        assert not folder.exists()


def test_a_link_leads_to_the_same_turn_and_a_kill_ends_it(tmp_path, no_waiting):
    (tmp_path / "link").symlink_to("locks")
    with locked_by_another(tmp_path / "locks", os.getuid()) as process:
        with pytest.raises(BridgeError, match="another parambridge"), locked(tmp_path / "link"):
            pass
        with locked(tmp_path / "build"):
            pass
        process.kill()
    with locked(tmp_path / "locks"):
        assert list((tmp_path / "locks").iterdir()) == []


def test_runs_that_make_and_remove_the_folder_never_overlap(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_lock, "_RETRY_SECONDS", 0)
    folder = tmp_path / "a/b/locks"

    def run(_):
        with locked(folder):
            (folder / "mine").touch(exist_ok=False)
            (folder / "mine").unlink()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(600)))


def test_a_failed_run_leaves_no_folder(project):
    write_manifest(project, "A: /a")
    project.run("generate-params", "--env", "prod", "--out", "new/deep/out", expect=2)
    assert [path.name for path in project.folder.iterdir()] == ["params.yaml"]


@pytest.mark.parametrize(
    ("out", "reason"),
    [("broken", "No such file or directory"), ("broken/a", "No such file or directory"), ("file", "Not a directory")],
)
def test_what_cannot_be_a_folder_is_refused(project, out, reason):
    write_manifest(project, "A: {value: a}")
    project.write("file", "")
    (project.folder / "broken").symlink_to("nowhere")
    result = project.run("generate-params", "--env", "dev", "--out", out, expect=2)
    assert result.stderr.startswith(f"error: cannot write {out}: {reason}\n")


def test_a_run_that_waits_says_so_once(project):
    write_manifest(project, "A: {value: a}")
    with locked(project.folder / "build"):
        process = start(project, "generate-params", "--env", "dev")
        assert process.stderr.readline() == "waiting for another parambridge, which is writing build\n"
    assert finish(process) == (0, "", "wrote build/dev/us-east-1: 1 parameter\n")
