"""Show on a terminal that a long run is under way. A pipe gets nothing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.status import Status

    from bridge.run.session import Session


@contextmanager
def spinner(text: str) -> Iterator["Status | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status(text) as status:
        yield status


@contextmanager
def target_progress(session: "Session") -> Iterator[None]:
    with spinner("reading") as status:
        if status:
            session.aws.while_asking = lambda: _paused(status)
            session.on_progress = lambda done, total: status.update(f"{done} of {total} targets done")
        yield


@contextmanager
def _paused(status: "Status") -> Iterator[None]:
    status.stop()
    yield
    status.start()
