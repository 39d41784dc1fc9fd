"""Worker processes, which compute on what the main process has fetched.

A worker gets a function and its arguments, and returns the result. It never calls AWS and writes no file, so a run has
one sign-in, one rate limit and one deadline, however many workers it has.
"""

import copyreg
import gc
import io
import multiprocessing
import os
import pickle
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

from bridge.aws.client import Aws
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope
from bridge.manifest.secrecy import Secrecy
from bridge.model.bugs import BugInAnotherProcess, bug_summary
from bridge.model.problems import BridgeError, error
from bridge.output.signals import uninterrupted
from bridge.run.accounts import GuardedFetcher
from bridge.run.session import Session

R = TypeVar("R")
_MAX_BY_DEFAULT = 8  # a container may see many more cores than it may use
_KEYS_LIKE_A_STACK = 50
_STACKS_IN_A_CDK_APP = 10  # a guess, since counting them means reading its assembly
_STACKS_FOR_A_WORKER = 250  # about a second's work, which pays for starting it


class CallInWorker(AssertionError):
    """The work needs AWS, so the main process has to do it."""


def worker_count(session: Session, targets: Sequence[Target]) -> int:
    """Return how many processes the run is worth. 1 means that the main process does the work itself."""
    if session.settings.jobs:
        return min(session.settings.jobs, len(targets))
    manifest = session.manifest
    stacks = sum(_STACKS_IN_A_CDK_APP if stack.spec.cdk else 1 for stack in manifest.stacks.values())
    size = sum(stacks + len(manifest.keys[target.env]) // _KEYS_LIKE_A_STACK for target in targets)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min(cores, _MAX_BY_DEFAULT, len(targets), size // _STACKS_FOR_A_WORKER), 1)


@contextmanager
def worker_processes(session: Session, targets: Sequence[Target]) -> Iterator[None]:
    """Within this block `session.compute` uses worker processes, if the run is large enough to gain from them.

    Enter it before any other thread works, since it changes the current folder for a moment.
    """
    with ExitStack() as stack:
        if (count := worker_count(session, targets)) > 1:
            # Some containers have no shared memory for an executor's queues. The main process then does the work.
            with suppress(OSError, NotImplementedError):
                session.workers = _WorkerPool(session, _started_executors(session, count, stack))
                stack.callback(setattr, session, "workers", None)
        yield


class _WorkerPool:
    """The main process's side of a run's workers. Safe to share between threads."""

    def __init__(self, session: Session, executors: Sequence[ProcessPoolExecutor]) -> None:
        self.count = len(executors)
        self._session = session
        self._tasks = Counter(dict.fromkeys(executors, 0))
        self._lock = threading.Lock()

    def compute(self, function: Callable[..., R], *arguments: object) -> R:
        """Run the function in the least busy worker, and wait for its result."""
        task = _pickled(partial(function, *arguments))
        with self._lock:
            executor = min(self._tasks, key=self._tasks.__getitem__)
            self._tasks[executor] += 1
        try:
            reply = executor.submit(_run_task, task).result()
        except BrokenExecutor:
            fix = "if memory is short, give the run more, or use `--jobs 1`"
            raise error("a worker process ended before its work was done", fix=fix) from None
        finally:
            with self._lock:
                self._tasks[executor] -= 1
        self._session.accounts.add_known(reply.accounts)
        self._session.add_seconds(reply.seconds)
        if reply.failure:
            raise reply.failure
        return cast(R, reply.result)


def _started_executors(session: Session, count: int, stack: ExitStack) -> list[ProcessPoolExecutor]:
    """Start the workers, which `stack` ends. Each has an executor of its own, so that none is started later."""
    # A forked worker would share the lock on the output folder, and could inherit a mutex that a thread holds.
    context = multiprocessing.get_context("spawn")
    start = Path.cwd(), gc.get_threshold()[0]
    # A worker gets this process's reading of the manifest, so a file that changes meanwhile cannot give two.
    # An executor would pickle it on a thread of its own, while the targets' threads fill its caches.
    run = pickle.dumps((session.manifest, session.settings))
    executors: list[ProcessPoolExecutor] = []
    stack.callback(_end, executors)
    with _apart_from_user():
        for _ in range(count):
            executors.append(executor := ProcessPoolExecutor(1, context, _set_up_worker, start))
            executor.submit(_open_session, run)
            _close_ends_of_worker(executor)
    return executors


def _close_ends_of_worker(executor: Any) -> None:
    """Close this process's copies of the worker's pipe ends, so that the pipes break when the worker dies.

    Otherwise the executor waits for ever for a reply that was cut short or, before Python 3.11.5, to send a large task.
    It has no public way to do this, and only with one worker to an executor does a death close the pipes.
    """
    with suppress(AttributeError):
        executor._result_queue._writer.close()
        executor._call_queue._reader.close()


@contextmanager
def _apart_from_user() -> Iterator[None]:
    """A process that starts in this block gets no Ctrl-C, cannot print, and imports nothing from the user's folder."""
    with uninterrupted(), ExitStack() as stack, Path(os.devnull).open("wb") as nowhere:
        # Python starts with its current folder first on its path, where the user may have a `types.py`.
        stack.callback(os.chdir, Path.cwd())
        os.chdir(Path(os.__file__).parent)
        for stream in (1, 2):
            stack.callback(os.close, saved := os.dup(stream))
            stack.callback(os.dup2, saved, stream)
            os.dup2(nowhere.fileno(), stream)
        yield


def _end(executors: Sequence[ProcessPoolExecutor]) -> None:
    """Kill the workers, which hold nothing that needs tidying."""
    with uninterrupted():
        for process in multiprocessing.active_children():
            process.kill()
        for executor in executors:
            executor.shutdown()


def _pickled(task: Callable[[], object]) -> bytes:
    """Pickle a task. What the whole run shares is left out, and the worker puts in its own, with its caches."""
    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.dispatch_table = {
        **copyreg.dispatch_table,
        Session: lambda session: (_own_session, (session.accounts.all_known(),)),
        Manifest: lambda _: (_of_own_session, ("manifest",)),
        Secrecy: lambda _: (_of_own_session, ("secrecy",)),
        Scope: lambda scope: (Scope, (scope.manifest, scope.target, _settled_account(scope))),
        GuardedFetcher: lambda _: (type(None), ()),
    }
    pickler.dump(task)
    return file.getvalue()


def _settled_account(scope: Scope) -> str | Callable[[], str] | None:
    """Ask for the account now, since a worker cannot. A failure waits until the worker needs the account."""
    try:
        return None if (account := scope.account()) == UNKNOWN_ACCOUNT else account
    except BridgeError as cause:
        return partial(_raise, cause)


def _raise(cause: BridgeError) -> NoReturn:
    raise cause


# The rest runs in a worker.

_session: Session


class _Reply(NamedTuple):
    result: object
    failure: Exception | None
    accounts: Mapping[Target, str]  # those that locks have given, for the messages that name a target
    seconds: Mapping[str, float]


class _NoAws(Aws):
    def call(self, *_: Any, **__: Any) -> NoReturn:
        raise CallInWorker("a worker makes no call to AWS")


def _set_up_worker(folder: Path, gc_threshold: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows this is not inherited
    threading.Thread(target=_end_with_main_process, daemon=True).start()
    os.chdir(folder)
    gc.set_threshold(gc_threshold)


def _end_with_main_process() -> None:
    """The main process may be killed, and an executor's worker would then wait for ever."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)


def _open_session(run: bytes) -> None:
    global _session
    manifest, settings = pickle.loads(run)
    _session = Session(manifest, settings, _NoAws())


def _own_session(accounts: Mapping[Target, str]) -> Session:
    _session.accounts.add_known(accounts)
    return _session


def _of_own_session(name: str) -> object:
    return getattr(_session, name)


def _run_task(task: bytes) -> _Reply:
    result, failure = None, cast(Exception | None, None)
    _session.seconds.clear()
    try:
        result = pickle.loads(task)()
    except (BridgeError, OSError, MemoryError) as cause:
        failure = cause.with_traceback(None)
    except Exception as cause:
        failure = BugInAnotherProcess(bug_summary(cause))
    return _Reply(result, failure, _session.accounts.all_known(), _session.seconds)
