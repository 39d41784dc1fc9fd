"""The process is stopped, or the disk refuses, while files are being written."""

import errno
import itertools
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from bridge.model.problems import BridgeError
from bridge.output.writer import writing
from tests.support.manifests import write_manifest, write_template
from tests.support.project import Project, execute
from tests.support.store import finish, start, write_keys

UNCHANGED = "  fix: check the folder's permissions and free space; no file was changed\n"
ONE_TARGET = "version: 1\nenvironments: {dev: {regions: [us-east-1]}}\n"
# Root obeys modes too, once it is without the capability to override them.
BOUND_BY_MODES = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []


def tree(project):
    """Files, and folders too."""
    return {path.relative_to(project.folder).as_posix(): None for path in project.folder.rglob("*")} | project.files()


def copy_of(project, name):
    return Project(shutil.copytree(project.folder, project.folder.with_name(name)))


def stacks(project, value, *keys):
    listed = "".join(f"  {key}: {{template: t.yaml}}\n" for key in keys)
    write_manifest(project, f"A: {{value: {value}}}", f"stacks:\n{listed}", environments=ONE_TARGET)


@pytest.fixture
def stale_outputs(project):
    """The next run changes one stack's files, removes another's and adds a third's."""
    write_template(project, "t.yaml", "A")
    stacks(project, "old", "kept", "removed")
    project.run("generate-params", "--all")
    stacks(project, "new", "kept", "added")
    return ["generate-params", "--all"]


@pytest.fixture
def stale_locks(project, store):
    write_keys(project, 1, regions=["us-east-1", "eu-west-1"])
    project.run("lock", "--all")
    store.version = 2
    return ["update", "--all"]


def signalled(project, name, moment, arguments):
    script = Path(__file__).parents[1] / "support" / "signalled.py"
    return execute([sys.executable, script, name, moment, *arguments], cwd=project.folder, expect=None)


def at_every_moment(project, name, arguments):
    for moment in itertools.count():
        trial = copy_of(project, f"moment-{moment}")
        result = signalled(trial, name, moment, arguments)
        if not result.stdout.startswith("signalled"):
            return
        yield trial, result


def old_and_new(project, arguments):
    done = copy_of(project, "done")
    done.run(*arguments)
    return tree(project), tree(done)


@pytest.mark.parametrize("stale", ["stale_outputs", "stale_locks"])
def test_after_a_kill_at_any_moment_each_file_is_whole_and_the_next_run_recovers(project, request, stale):
    arguments = request.getfixturevalue(stale)
    old, new = old_and_new(project, arguments)
    mixed = 0
    for trial, result in at_every_moment(project, "SIGKILL", arguments):
        assert result.code == -signal.SIGKILL
        left = {name: data for name, data in tree(trial).items() if not name.endswith(".parambridge-tmp")}
        for name in {*old, *new, *left}:
            assert left.get(name) in (old.get(name), new.get(name)), name
        mixed += left not in (old, new)
        trial.run(*arguments)
        assert tree(trial) == new
    assert mixed


def test_ctrl_c_at_any_moment_leaves_all_old_or_all_new(project, stale_outputs):
    old, new = old_and_new(project, stale_outputs)
    codes = set()
    for trial, result in at_every_moment(project, "SIGINT", stale_outputs):
        assert (result.code, tree(trial)) in ((2, old), (0, new))
        codes.add(result.code)
    assert codes == {0, 2}


def test_a_killed_runs_leftovers_go_even_if_nothing_is_written_there_again(project, stale_locks, stale_outputs):
    stacks(project, "old", "kept", "removed", "added")
    trials = (trial for trial, _ in at_every_moment(project, "SIGKILL", stale_outputs))
    project = next(each for each in trials if any(each.folder.glob("build/*/*/added/.*.parambridge-tmp")))
    stacks(project, "old", "kept", "removed")
    project.run(*stale_outputs)
    assert not (project.folder / "build/dev/us-east-1/added").exists()
    write_keys(project, 1, regions=["us-east-1", "eu-west-1"])
    signalled(project, "SIGKILL", 2, stale_locks)
    assert any(project.folder.glob("locks/.*.parambridge-tmp"))
    project.run("lock", "--all")
    assert not any(project.folder.rglob("*.parambridge-tmp"))


def test_a_disk_that_fills_leaves_every_file_as_it_was(project, stale_outputs):
    project.write("t.yaml", project.read("t.yaml") + "#" * 20_000)
    before = tree(project)
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", "parambridge"]
    result = execute([*limited, *stale_outputs], cwd=project.folder, expect=2)
    assert result.stderr == f"error: cannot write build/dev/us-east-1/kept/template.yaml: File too large\n{UNCHANGED}"
    assert tree(project) == before


@pytest.mark.parametrize(
    ("stale", "folder", "files"),
    [
        ("stale_locks", "locks", ["dev.us-east-1.json", "dev.eu-west-1.json"]),
        ("stale_outputs", "build/dev/us-east-1/kept", ["params.json"]),
        ("stale_outputs", "build/dev/us-east-1/removed", ["params.json"]),
    ],
)
def test_a_read_only_folder_leaves_every_file_as_it_was(project, request, stale, folder, files):
    arguments, before = request.getfixturevalue(stale), tree(project)
    (project.folder / folder).chmod(0o555)
    result = execute([*BOUND_BY_MODES, "parambridge", *arguments], cwd=project.folder, expect=2)
    printed = re.sub(r" \[dev in .*\]", "", result.stderr)
    assert printed == "".join(f"error: cannot write {folder}/{file}: Permission denied\n{UNCHANGED}" for file in files)
    assert tree(project) == before


def test_a_full_disk_behind_stdout_is_exit_2(project, stale_outputs):
    with Path("/dev/full").open("w") as full:
        arguments = [*stale_outputs, "--stack", "kept", "--stdout"]
        code, _, stderr = finish(start(project, *arguments, stdout=full, env={"PYTHONUNBUFFERED": ""}))
    assert (code, stderr) == (2, "error: [Errno 28] No space left on device\n")


def test_a_closed_pipe_is_not_taken_for_a_difference(project, stale_locks):
    reader, writer = os.pipe()
    os.close(reader)
    code, _, stderr = finish(start(project, "lock", "--all", "--check", stdout=writer))
    os.close(writer)
    assert (code, stderr) == (2, "")


@pytest.mark.parametrize(
    ("refused", "first", "fix"),
    [
        ({2}, b"old", "check the folder's permissions and free space; no file was changed"),
        ({2, 3}, b"new", "mend that and run again: a had changed, and could not be put back"),
    ],
)
def test_a_failure_between_two_replacements_is_undone_or_owned_up_to(project, monkeypatch, refused, first, fix):
    paths, count, rename = [project.write(name, "old") for name in "ab"], itertools.count(1), Path.replace

    def flaky(source, target):
        if next(count) in refused:
            raise OSError(errno.EIO, "Input/output error")
        rename(source, target)

    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(BridgeError) as raised, writing(project.folder) as writer:
        for path in paths:
            writer.write(path, b"new")
    assert str(raised.value) == f"cannot write b: Input/output error\n  fix: {fix}"
    assert project.files() == {"a": first, "b": b"old"}


def test_a_replaced_file_keeps_its_mode(project):
    path = project.write("a", "old")
    path.chmod(0o600)
    with writing(project.folder) as writer:
        writer.write(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
