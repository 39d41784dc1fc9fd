"""A project folder and a MiniStack emulator on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from bridge.model.problems import error

_START_SECONDS = 120
# MiniStack takes many settings from the environment, so it inherits only what Python needs in order to start.
_INHERITED = ("PATH", "PYTHON", "LD_LIBRARY_PATH", "SYSTEMROOT", "HOME", "USERPROFILE", "APPDATA")


@dataclass(frozen=True, kw_only=True, slots=True)
class Sandbox:
    """The demo's project folder, and the settings that lead to its emulator."""

    folder: Path
    variables: dict[str, str]
    server_pid: int

    def run(self, *arguments: str, query: str = "", expect: int = 0) -> str:
        """A parambridge command's output and messages."""
        done = subprocess.run(
            [sys.executable, "-m", "bridge", *arguments],
            cwd=self.folder,
            input=query,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if done.returncode != expect:
            raise error(f"the demo's `{' '.join(arguments)}` went wrong: {done.stdout}", fix="please report this")
        return done.stdout


@contextmanager
def sandbox(*, keep: bool) -> Iterator[Sandbox]:
    """Start the emulator, and replace this process's AWS settings so that nothing can reach the user's own account."""
    if not find_spec("ministack"):
        fix = 'install parambridge with its `demo` extra: in a clone, run `uv tool install ".[demo]"` or `make demo`'
        raise error("the demo needs the MiniStack emulator", fix=fix)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "demo",
        "AWS_SECRET_ACCESS_KEY": "demo",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name in users_settings():
        del os.environ[name]
    os.environ.update(variables, no_proxy="127.0.0.1")
    scratch = Path(tempfile.mkdtemp(prefix="parambridge-demo-"))
    server = _start_emulator(scratch, port, variables, outlives=keep)
    is_kept = False
    try:
        folder = scratch / "shop"
        shutil.copytree(Path(__file__).with_name("project"), folder, copy_function=shutil.copyfile)
        _wait_for(server, port)
        yield Sandbox(folder=folder, variables=variables, server_pid=server.pid)
        is_kept = keep
    finally:
        if not is_kept:
            server.kill()
            server.wait()
            shutil.rmtree(scratch, ignore_errors=True)


def users_settings() -> list[str]:
    """The environment variables that could point a command away from the emulator."""
    return sorted(name for name in os.environ if name.startswith(("AWS_", "PARAMBRIDGE_")))


def _start_emulator(scratch: Path, port: int, aws: dict[str, str], *, outlives: bool) -> "subprocess.Popen[bytes]":
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    settings = {
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        # MiniStack removes its containers when it starts, so it must not find the user's Docker.
        "DOCKER_HOST": f"unix://{scratch}/none.sock",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "TMPDIR": str(scratch),
    }
    return subprocess.Popen(
        [sys.executable, "-m", "ministack"],
        cwd=scratch,
        env=inherited | aws | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=outlives,
    )


def _wait_for(server: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise error("the emulator did not start", fix=f"run `{sys.executable} -m ministack --help` to see if it loads")
