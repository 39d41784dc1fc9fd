"""Start worker processes, give them targets, and end them."""

import gc
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import IO, TypeVar

from bridge.manifest import Target
from bridge.model.problems import BridgeError, error
from bridge.output.signals import uninterrupted
from bridge.run.session import Session
from bridge.run.workers import worker
from bridge.run.workers.channel import Channel, ChannelClosed

R = TypeVar("R")
# The path is replaced before any import, or a `types.py` in the user's folder would be run.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {worker.__name__} import main; main()"
_OWN_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # Windows has no sessions


class Pool:
    def __init__(self, session: Session, channels: list[Channel], targets_each: int) -> None:
        self._session = session
        self._free: SimpleQueue[Channel] = SimpleQueue()
        for channel in channels * targets_each:
            self._free.put(channel)

    def run(self, work: Callable[[Session, Target], R], target: Target) -> R:
        """`work` and its result cross between processes, so they must be plain data."""
        channel = self._free.get()
        try:
            done: worker.Done[R] = channel.call(worker.work_on, work, target)
        except ChannelClosed:
            fix = "if memory is short, give the run more, or use `--jobs 1`"
            raise error("a worker process ended before its work was done", fix=fix) from None
        finally:
            self._free.put(channel)
        self._session.accounts.learn(target, done.learned)
        self._session.add_seconds(done.seconds)
        if isinstance(done.result, BridgeError):
            raise done.result
        return done.result


@contextmanager
def running_workers(session: Session, count: int, *, targets_each: int) -> Iterator[Pool]:
    settings = session.manifest, session.settings, session.accounts.always_identify, gc.get_threshold()[0]
    with ExitStack() as stack:
        channels, inputs = [], []
        for _ in range(count):
            # In a session of its own, a worker does not get Ctrl-C: this process does, and ends it.
            process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                creationflags=_OWN_GROUP,
            )
            assert process.stdin and process.stdout
            channels.append(channel := Channel(process.stdout, process.stdin))
            inputs.append(process.stdin)
            serving = threading.Thread(target=_serve, args=(channel, process.stdout, session), daemon=True)
            serving.start()
            stack.callback(_end, process, serving)
        start = pickle.dumps(worker.Start(*settings))
        for each in inputs:
            with suppress(OSError):  # it has ended, which its first call reports
                pickle.dump(start, each)
                each.flush()
        yield Pool(session, channels, targets_each)


def _serve(channel: Channel, output: IO[bytes], session: Session) -> None:
    for line in output:
        if line.endswith(worker.READY):
            break
    channel.serve(session.aws)


def _end(process: "subprocess.Popen[bytes]", serving: threading.Thread) -> None:
    """A worker holds nothing that needs tidying."""
    with uninterrupted(), suppress(OSError), process:
        process.kill()
        serving.join()
