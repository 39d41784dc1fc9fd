"""Runs parambridge in a fork of a process that has already imported it, which saves most of a start."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import quick

SCRIPTS = {str(Path(sys.executable).with_name(name)) for name in ("parambridge", "generate-params")}
# Python and the C library read these before any module is imported.
READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "OPENSSL_")

_servers = None


class Server:
    """One server.py, started when it is first needed."""

    def __init__(self, address, variables, cleanup):
        self._address, self._variables, self._cleanup = address, variables, cleanup
        self._starting = threading.Lock()
        self._read_at_import = None

    def can_run(self, variables):
        """Whether a fork with these variables behaves as a new process would."""
        changed = {name for name, _ in variables.items() ^ self._variables.items()}
        return not any(name.startswith(READ_AT_START) for name in changed) and not changed & self._start()

    def _start(self):
        with self._starting:
            if self._read_at_import is None:
                # A fork keeps Python's objects for the three streams, so they are pipes here as they are there.
                pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
                command = [sys.executable, Path(__file__).with_name("server.py"), self._address]
                process = subprocess.Popen(command, cwd=self._address.parent, env=self._variables, **pipes)
                self._cleanup.callback(process.communicate)
                names = process.stdout.readline()
                assert names, process.stderr.read().decode()
                self._read_at_import = set(json.loads(names))
            return self._read_at_import

    def run(self, argv, *, cwd, input, env, timeout):
        with ExitStack() as stack:
            threads = stack.enter_context(ThreadPoolExecutor(3))
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(timeout)
            connection.connect(str(self._address))
            (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = os.pipe(), os.pipe(), os.pipe()
            socket.send_fds(connection, [b"."], [stdin, stdout, stderr])
            for sent in (stdin, stdout, stderr):
                os.close(sent)
            connection.sendall(
                json.dumps({"argv": argv, "cwd": str(Path(cwd).absolute()), "env": env}).encode() + b"\n"
            )
            threads.submit(_write, to_stdin, input)  # it fails if the command ends without reading, which is no fault
            printed = [threads.submit(_read, stream) for stream in (from_stdout, from_stderr)]
            answers = stack.enter_context(connection.makefile("rb"))
            pid = int(answers.readline())
            try:
                status = int(answers.readline())
            except BaseException:
                os.kill(pid, signal.SIGKILL)
                raise
            return subprocess.CompletedProcess(argv, status, *(text.result(timeout) for text in printed))


def _write(descriptor, data):
    with os.fdopen(descriptor, "wb") as stream:
        stream.write(data)


def _read(descriptor):
    with os.fdopen(descriptor, "rb") as stream:
        return stream.read()


@contextmanager
def forking():
    """Lets `run_forked` fork. Two servers take turns, so that two runs in a row differ in their hash seeds."""
    global _servers
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        if sys.platform == "linux":  # a fork is unsafe on macOS, and Windows has none
            _servers = itertools.cycle([Server(Path(folder, name), dict(os.environ), cleanup) for name in "ab"])
        try:
            yield
        finally:
            _servers = None


def run_forked(command, *, cwd, input, env, timeout):
    """As `subprocess.run` with the output captured. Gives None if the command needs a real start."""
    if _servers is None or (script := shutil.which(command[0], path=env.get("PATH", ""))) not in SCRIPTS:
        return None
    quick.leave_out()
    if not (server := next(_servers)).can_run(env):
        return None
    return server.run([script, *command[1:]], cwd=cwd, input=input, env=env, timeout=timeout)
