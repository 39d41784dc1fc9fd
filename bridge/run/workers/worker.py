"""What runs in a worker process."""

import gc
import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Generic, NamedTuple, TypeVar

from bridge.aws.client import Aws
from bridge.manifest import Manifest, Target
from bridge.model.problems import BridgeError
from bridge.run.accounts import Learned
from bridge.run.session import Session
from bridge.run.settings import RunSettings
from bridge.run.workers.channel import Channel

R = TypeVar("R")
READY = b"parambridge worker ready\n"


class Start(NamedTuple):
    """The main process's own reading, so that a file that changes meanwhile cannot give two."""

    manifest: Manifest
    settings: RunSettings
    always_identify: bool
    gc_threshold: int


@dataclass(frozen=True, slots=True)
class Done(Generic[R]):
    result: R | BridgeError
    learned: Learned
    seconds: dict[str, float]


def main() -> None:
    start: Start = pickle.loads(pickle.load(sys.stdin.buffer))
    gc.set_threshold(start.gc_threshold)
    channel = Channel(sys.stdin.buffer, _own_output())
    session = Session(start.manifest, start.settings, Aws(main=channel.call))
    session.accounts.always_identify = start.always_identify
    channel.serve(session)
    os._exit(0)  # the main process has ended, perhaps by a kill, so nobody waits for the work in hand


def _own_output() -> IO[bytes]:
    """Standard output, for the channel alone. A `sitecustomize` may have printed to it, and may print again."""
    sys.stdout.flush()
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    output.write(READY)
    return output


def work_on(session: Session, work: Callable[[Session, Target], R], target: Target) -> Done[R]:
    result: R | BridgeError
    try:
        result = work(session, target)
    except BridgeError as cause:
        result = cause
    return Done(result, session.accounts.learned(target), session.take_seconds())
