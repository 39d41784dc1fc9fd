"""Run a program with limits on its time and output, and leave none of its processes behind."""

import errno
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

_MAX_STDERR_BYTES = 2**20
# Ends a process group once its own input closes. That also happens when we are killed, as Terraform does on Ctrl-C.
_WATCHDOG = ("/bin/sh", "-c", 'read group && { read _; kill -s KILL -- "-$group"; }')
# The program gives the watchdog its group before it starts, so there is no moment in which it could outlive us.
_WATCHED = ("/bin/sh", "-c", 'echo $$ >&0 && exec "$@" </dev/null', "sh")
_CANNOT_EXECUTE = 126  # the shell's exit status


class OutOfTime(Exception):
    """The program did not end in time."""


class TooMuchOutput(Exception):
    """The program printed more than is allowed."""


@dataclass(frozen=True, kw_only=True, slots=True)
class ProgramResult:
    code: int
    stdout: bytes = field(repr=False)
    stderr: bytes = field(repr=False)


def run_program(
    command: Sequence[str], *, folder: Path, variables: Mapping[str, str], seconds: float, max_bytes: int
) -> ProgramResult:
    """Run a program with no input and no terminal, so that it cannot wait for a person. Its output stays in memory."""
    end = time.monotonic() + seconds
    with _started(command, folder, variables) as process:
        stdout = _Reader(process.stdout, max_bytes, when_full=lambda: _end_tree(process))
        stderr = _Reader(process.stderr, _MAX_STDERR_BYTES)
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise OutOfTime from None
    if code == _CANNOT_EXECUTE:
        raise OSError(errno.ENOEXEC, os.strerror(errno.ENOEXEC))
    stdout.join(max(end - time.monotonic(), 1))
    stderr.join(1)  # a daemon that it started, such as ssh's, may keep this open
    if len(stdout.data) > max_bytes:
        raise TooMuchOutput
    if stdout.is_alive():
        raise OutOfTime
    return ProgramResult(code=code, stdout=bytes(stdout.data), stderr=bytes(stderr.data))


class _Reader(threading.Thread):
    """Reads a pipe to its end, and keeps little more than `limit` bytes."""

    def __init__(self, pipe: IO[bytes] | None, limit: int, when_full: Callable[[], None] = lambda: None) -> None:
        super().__init__(daemon=True)
        assert pipe is not None
        self._pipe, self._limit, self._when_full = pipe, limit, when_full
        self.data = bytearray()
        self.start()

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(2**16):
                if len(self.data) <= self._limit:
                    self.data += chunk
                if len(self.data) > self._limit:
                    self._when_full()


@contextmanager
def _started(command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    with _watchdog() as watchdog:
        process = subprocess.Popen(
            [*(_WATCHED if watchdog else ()), *command],
            cwd=folder,
            env=_as_spelled(variables),
            stdin=watchdog or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            if sys.platform == "win32":
                _end_tree(process)
            else:
                with suppress(ProcessLookupError, PermissionError):  # macOS denies a group that has ended
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _end_tree(process: "subprocess.Popen[bytes]") -> None:
    """Windows finds a program's children only while it runs. Elsewhere they end with its group."""
    if sys.platform == "win32" and process.poll() is None:
        with suppress(OSError):
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()


def _as_spelled(variables: Mapping[str, str]) -> Mapping[str, str]:
    """On Windows `os.environ` puts names in capitals, but Terraform reads TF_VAR_name in its own case."""
    if sys.platform == "win32":
        import nt

        spelled = {name.upper(): name for name in nt.environ}
        variables = {spelled.get(name, name): text for name, text in variables.items()}
    return variables


@contextmanager
def _watchdog() -> Iterator[IO[bytes] | None]:
    """Gives the pipe that takes the number of the group to end."""
    if sys.platform == "win32":  # it has no process groups, and Ctrl-C reaches every process of the console
        yield None
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        _WATCHDOG, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, bufsize=0, start_new_session=True
    ) as watchdog:
        try:
            yield watchdog.stdin
        finally:
            watchdog.kill()
