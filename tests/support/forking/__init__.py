"""Runs parambridge in a fork of a process that has already imported it, which saves most of a start."""

import itertools
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

HERE = Path(__file__).parent
SCRIPTS = {name: str(Path(sys.executable).with_name(name)) for name in ("parambridge", "generate-params")}
CALLERS = ("sh", "bash", "terraform", "tofu", "terragrunt")

_servers = None


class Server:
    """One server.py, started when it is first needed. Its folder has a stand-in for each installed command."""

    def __init__(self, folder, cleanup):
        self._folder, self._cleanup, self._variables = folder, cleanup, dict(os.environ)
        self._starting = threading.Lock()

    def stand_in(self, name):
        return [sys.executable, "-I", "-S", str(HERE / "client.py"), str(self._folder / "socket"), SCRIPTS[name]]

    def started(self):
        """Gives the folder. A client that comes before the imports are done waits on the socket."""
        with self._starting:
            if not self._folder.exists():
                self._start()
        return self._folder

    def _start(self):
        self._folder.mkdir()
        for name in SCRIPTS:
            (self._folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(self.stand_in(name))} "$@"\n')
            (self._folder / name).chmod(0o755)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self._folder / "socket"))
            listener.listen(64)
            # A fork keeps Python's objects for the three streams, so they are pipes here as they are in most tests.
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            command = [sys.executable, HERE / "server.py", str(listener.fileno())]
            options = {"cwd": self._folder, "env": self._variables, "pass_fds": [listener.fileno()]}
            self._cleanup.callback(_stop, subprocess.Popen(command, **options, **pipes))


def _stop(process):
    _, errors = process.communicate()
    assert process.returncode == 0, errors.decode()


@contextmanager
def forking():
    """Turns `forked` on. Two servers take turns, so that two runs in a row differ in their hash seeds."""
    global _servers
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        if sys.platform == "linux":  # a fork is unsafe on macOS, and Windows has none
            _servers = itertools.cycle([Server(Path(folder, name), cleanup) for name in "ab"])
        try:
            yield
        finally:
            _servers = None


def forked(command, variables):
    """Changes a command and its variables so that parambridge forks, also under a shell or Terraform."""
    program, path = command[0], variables.get("PATH", "")
    if not _servers or shutil.which("parambridge", path=path) != SCRIPTS["parambridge"]:
        return command, variables
    if program in SCRIPTS:
        (server := next(_servers)).started()
        return [*server.stand_in(program), *command[1:]], variables
    if Path(program).name in CALLERS:
        return command, variables | {"PATH": f"{next(_servers).started()}{os.pathsep}{path}"}
    return command, variables
