"""`--jobs`: several processes give what one gives, and share its limits."""

import errno
import multiprocessing
import os
import re
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection as Pipe
from pathlib import Path

import pytest

from bridge.aws.client import Connection
from bridge.manifest import load
from bridge.model.bugs import BugInAnotherProcess
from bridge.model.problems import BridgeError
from bridge.run.session import Session
from bridge.run.settings import RunSettings
from bridge.run.workers import worker_count, worker_processes
from tests.support.example import copy_example, seed_example
from tests.support.manifests import write_manifest
from tests.support.project import Project
from tests.support.status import release
from tests.support.store import finish, start, write_keys
from tests.support.wire import STALL, failure

ENVS = ("a", "b", "c", "d")
TWO = ("--all", "--jobs", "2")


def children(process):
    """The main thread starts them all."""
    return list(map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()))


def is_worker(pid):
    """The other child is multiprocessing's own resource tracker."""
    return b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.fixture
def stalled(project, store):
    """A `lock` that waits for AWS, and the ids of its two workers."""
    write_keys(project, 1, envs=ENVS)
    waiting = threading.Event()
    store.fault = lambda call: (waiting.set() or STALL) if call.action == "GetParameters" else None
    process = start(project, "lock", *TWO, env={"PARAMBRIDGE_TIMEOUT": "200"})
    assert waiting.wait(120)
    workers = list(filter(is_worker, children(process)))
    assert len(workers) == 2
    yield process, workers
    process.kill()


def test_files_and_reports_are_the_same_with_one_job_and_with_several(project, ministack):
    copy_example(project)
    for env in ("dev", "prod"):
        seed_example(ministack, env)
    for name in ("types.py", "multiprocessing.py", "pickle.py"):
        project.write(name, "raise SystemExit('a file of the user was run')")
    twin = Project(shutil.copytree(project.folder, project.folder.with_name("twin")))

    def both(*arguments, expect=0):
        one = project.run(*arguments, "--all", "--jobs", "1", expect=expect)
        assert twin.run(*arguments, *TWO, expect=expect) == one
        assert twin.files() == project.files()
        return one.stdout + one.stderr

    both("lock")
    assert "pinned" in both("generate-params")
    ministack.put("/shop/release", "2.0")
    assert '"version": "2"' in both("status", "--format", "json", expect=1)
    assert "/shop/release" in both("update", "--format", "json")
    both("generate-params", "--format", "sam")


def test_status_of_deployed_stacks_is_the_same(project, ministack):
    write_manifest(project, "Host: /host", "stacks:\n  app: {template: t.yaml}")
    topic = "{Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:ssm:/host}}'}}"
    project.write("t.yaml", f"Resources:\n  Topic: {topic}\n")
    ministack.put("/host", "one")
    project.run("lock", "--all")
    release(ministack, project)
    ministack.put("/host", "two")
    project.run("update", "--all")
    one = project.run("status", "--all", "--jobs", "1", expect=1)
    assert "differs" in one.stdout
    assert project.run("status", *TWO, expect=1) == one


def test_a_source_that_several_targets_read_is_asked_for_once(project, wire, aws):
    write_keys(project, 1, envs=ENVS)
    project.replace("params.yaml", "/${env}/0", "{secret: shared}")
    aws.put_secret("shared", "x")
    report = project.run("lock", *TWO, "--verbose").stderr
    assert [call.action for call in wire.calls] == ["GetCallerIdentity", "DescribeSecret", "ListSecretVersionIds"]
    assert "AWS calls: 3" in report and "reading locks" in report


@pytest.mark.parametrize("printing", ["print('Xray tracing on', flush=True)", "print('coverage started', end='')"])
def test_what_python_prints_as_it_starts_does_not_disturb_a_worker(project, store, printing):
    write_keys(project, 1, envs=ENVS)
    project.write("site/sitecustomize.py", printing)
    output = project.run("lock", *TWO, env={"PYTHONPATH": str(project.folder / "site")}).stdout
    assert output.count("1 added") == 4
    assert output.count(printing.split("'")[1]) == 1


def test_the_rate_limit_holds_across_workers(project, store):
    write_keys(project, 30, envs=ENVS)
    times = []
    store.fault = lambda call: times.append(time.monotonic()) if call.action == "GetParameters" else None
    project.run("lock", "--all", "--jobs", "4", "--max-rate", "5")
    assert len(times) == 12
    assert times[-1] - times[0] > 1  # 2.2 s are booked; a limit for each worker would book 0.4


def test_a_failure_in_one_target_leaves_every_file_and_is_reported_alike(project, store):
    write_keys(project, 2, envs=ENVS)
    project.run("generate-params", *TWO)
    before, store.version = project.files(), 2
    store.fault = lambda call: failure("AccessDeniedException") if "/c/0" in call.body.get("Names", ()) else None
    for command in ("generate-params", "lock"):
        one = project.run(command, "--all", "--jobs", "1", expect=2)
        assert "[c in us-east-1, account 123456789012]" in one.stderr
        assert project.run(command, *TWO, expect=2) == one
        assert project.files() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_child_and_no_file(project, stalled, number):
    process, workers = stalled
    process.send_signal(number)
    code, _, stderr = finish(process)
    assert (code, stderr.strip()) == (2, "error: interrupted")
    assert all(map(has_ended, workers))
    assert list(project.files()) == ["params.yaml"]


def test_workers_end_when_the_main_process_is_killed(stalled):
    process, _ = stalled
    workers = children(process)
    process.kill()
    assert finish(process)[2] == ""
    for _ in range(1200):
        if all(map(has_ended, workers)):
            return
        time.sleep(0.05)
    pytest.fail("a worker is still running")


def test_a_worker_that_is_killed_gives_a_message(project, store):
    write_keys(project, 1, envs=ENVS)
    waiting, killed = threading.Event(), threading.Event()

    def wait_for_the_kill(call):
        if call.action == "GetParameters":
            waiting.set()
            killed.wait(120)

    store.fault = wait_for_the_kill
    process = start(project, "lock", *TWO, env={"PARAMBRIDGE_TIMEOUT": "200"})
    assert waiting.wait(120)
    for pid in filter(is_worker, children(process)):
        os.kill(pid, signal.SIGKILL)
    killed.set()
    code, _, stderr = finish(process)
    assert "Traceback" not in stderr
    assert code == 2 and "a worker process ended before its work was done" in stderr
    assert list(project.files()) == ["params.yaml"]


@pytest.fixture
def session(project, store):
    """A session with two workers."""
    write_keys(project, 1, envs=ENVS)
    session = Session(load(project.folder / "params.yaml"), RunSettings(jobs=2))
    with worker_processes(session, session.manifest.targets()):
        yield session
    assert session.workers is None and not multiprocessing.active_children()


def quoting_a_value():
    raise KeyError("a value")


def asking_for_the_account(session):
    return session.aws.account(Connection("us-east-1"))


def test_a_worker_is_another_process_in_the_same_folder(session):
    assert session.compute(os.getpid) != os.getpid()
    assert session.compute(Path.cwd) == Path.cwd()


def test_a_bug_in_a_worker_names_its_place_and_not_its_text(session):
    with pytest.raises(BugInAnotherProcess) as raised:
        session.compute(quoting_a_value)
    assert re.fullmatch(rf"KeyError in {__name__}, line \d+", str(raised.value))


def test_a_worker_cannot_call_aws(session):
    with pytest.raises(BugInAnotherProcess, match=r"CallInWorker in bridge\.run\.workers"):
        session.compute(asking_for_the_account, session)


def test_a_worker_that_dies_at_work_gives_a_message(session):
    with pytest.raises(BridgeError, match="a worker process ended before its work was done"):
        session.compute(os._exit, 1)


def dying_in_mid_reply():
    def send_half(pipe, data):
        os.write(pipe.fileno(), data[: len(data) // 2])
        os._exit(1)

    Pipe._send = send_half


def test_a_worker_that_dies_in_mid_reply_gives_a_message(session):
    with pytest.raises(BridgeError, match="a worker process ended before its work was done"):
        session.compute(dying_in_mid_reply)


def working_for_ever(started, _):
    started.touch()
    threading.Event().wait()


def test_a_run_ends_while_large_tasks_wait_for_busy_workers(project):
    write_keys(project, 1, envs=ENVS)
    session = Session(load(project.folder / "params.yaml"), RunSettings(jobs=2))
    with ThreadPoolExecutor(4) as threads, worker_processes(session, session.manifest.targets()):
        marks = [project.folder / f"started-{number}" for number in range(4)]
        tasks = [threads.submit(session.workers.compute, working_for_ever, mark, bytes(2**20)) for mark in marks]
        while sum(mark.exists() for mark in marks) < 2:
            time.sleep(0.05)
    assert all(task.exception() for task in tasks)


def test_workers_get_the_manifest_as_it_was_when_they_started(project):
    write_keys(project, 1, envs=ENVS)
    session = Session(load(project.folder / "params.yaml"), RunSettings(jobs=2))
    with worker_processes(session, session.manifest.targets()):
        vars(session.manifest)["filled_later"] = True
        assert not session.compute(hasattr, session.manifest, "filled_later")


def test_the_account_is_filled_in_alike_with_workers(project, store):
    write_keys(project, 1, envs=ENVS)
    project.replace("params.yaml", "/${env}/0", "/${env}/${account}")
    for arguments, code in ((["--frozen"], 2), ([], 0)):  # there is no lock to give the account
        one = project.run("generate-params", "--all", "--jobs", "1", *arguments, expect=code)
        files = project.files()
        shutil.rmtree(project.folder / "build", ignore_errors=True)
        assert project.run("generate-params", *TWO, *arguments, expect=code) == one
        assert project.files() == files
    assert "/a/123456789012" in str(files)


@pytest.mark.parametrize(("stacks", "jobs", "count"), [(1, None, 1), (130, None, 2), (300, None, 3), (1, 9, 4)])
def test_workers_start_only_where_they_pay_unless_asked_for(project, monkeypatch, stacks, jobs, count):
    write_keys(project, 1, "stacks:\n" + "".join(f"  s{n}: {{template: t.yaml}}\n" for n in range(stacks)), envs=ENVS)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    manifest = load(project.folder / "params.yaml")
    assert worker_count(Session(manifest, RunSettings(jobs=jobs)), manifest.targets()) == count


def test_a_cdk_app_counts_as_several_stacks(project, monkeypatch):
    write_keys(project, 1, "stacks:\n  app: {cdk: cdk.out}\n", envs=[f"e{n}" for n in range(50)])
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    manifest = load(project.folder / "params.yaml")
    assert worker_count(Session(manifest), manifest.targets()) == 2


def test_a_worker_leaves_the_terminals_ctrl_c_to_the_main_process(session):
    assert session.compute(signal.getsignal, signal.SIGINT) == signal.SIG_IGN
    assert signal.getsignal(signal.SIGINT) != signal.SIG_IGN


def test_the_main_process_does_the_work_where_no_worker_can_start(project, monkeypatch):
    def no_shared_memory(*_, **__):
        raise OSError(errno.ENOSYS, "Function not implemented")

    write_keys(project, 1, envs=ENVS)
    monkeypatch.setattr("multiprocessing.synchronize.SemLock.__init__", no_shared_memory)
    session, folder = Session(load(project.folder / "params.yaml"), RunSettings(jobs=2)), Path.cwd()
    with worker_processes(session, session.manifest.targets()):
        assert (session.compute(os.getpid), Path.cwd()) == (os.getpid(), folder)
