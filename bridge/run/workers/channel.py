"""Calls in both directions between two processes, from any number of threads, over one pair of pipes."""

import itertools
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from bridge.model.bugs import BugInAnotherProcess, bug_summary
from bridge.model.problems import BridgeError

R = TypeVar("R")


class ChannelClosed(Exception):
    """The other process has ended."""


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[bytes]] = {}
        self._is_closed = False
        self._lock, self._sending = threading.Lock(), threading.Lock()

    def call(self, function: Callable[..., R], /, *arguments: Any, **keywords: Any) -> R:
        """Run the function in the other process, with the subject of its `serve` as the first argument."""
        request, reply = pickle.dumps((function, arguments, keywords)), Future[bytes]()
        with self._lock:
            if self._is_closed:
                raise ChannelClosed
            self._waiting[number := next(self._numbers)] = reply
        self._send(number, request, is_request=True)
        result, failure = pickle.loads(reply.result())
        if failure is not None:
            raise failure
        return cast(R, result)

    def serve(self, subject: object) -> None:
        """Answer calls, and deliver replies, until the other process ends."""
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    number, is_request, data = pickle.load(self._incoming)
                    if is_request:
                        threading.Thread(target=self._answer, args=(subject, number, data), daemon=True).start()
                    else:
                        self._waiting.pop(number).set_result(data)
        finally:
            with self._lock:
                self._is_closed = True
            for reply in self._waiting.values():
                reply.set_exception(ChannelClosed())

    def _answer(self, subject: object, number: int, request: bytes) -> None:
        try:
            function, arguments, keywords = pickle.loads(request)
            reply = pickle.dumps((function(subject, *arguments, **keywords), None))
        except (BridgeError, OSError, MemoryError) as cause:
            reply = pickle.dumps((None, cause.with_traceback(None)))
        except Exception as cause:
            reply = pickle.dumps((None, BugInAnotherProcess(bug_summary(cause))))
        self._send(number, reply, is_request=False)

    def _send(self, number: int, data: bytes, *, is_request: bool) -> None:
        # If the other process has ended, `serve` finds that out and tells every caller.
        with self._sending, suppress(OSError, ValueError):
            pickle.dump((number, is_request, data), self._outgoing)
            self._outgoing.flush()
