"""A project folder and a moto server on loopback. This is the only code that writes to an endpoint."""

import json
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
from typing import Any

from bridge.model.problems import error

_START_SECONDS = 120


@dataclass(frozen=True, kw_only=True, slots=True)
class Sandbox:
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

    def put_parameter(self, name: str, value: str) -> None:
        self._client("ssm").put_parameter(Name=name, Value=value, Type="String", Overwrite=True)

    def seed(self) -> None:
        self.put_parameter("/shop/db/host", "db-1.internal")
        self.put_parameter("/shop/release", "1.4.2")
        self._client("secretsmanager").create_secret(Name="shop/db", SecretString='{"password": "never read"}')

    def deploy(self, *, is_new: bool) -> None:
        cloudformation, built = self._client("cloudformation"), self.folder / "build/prod/us-east-1/app"
        (cloudformation.create_stack if is_new else cloudformation.update_stack)(
            StackName="app-prod",
            TemplateBody=(built / "template.yaml").read_text("utf-8"),
            Parameters=json.loads((built / "params.json").read_bytes()),
        )

    def _client(self, service: Any) -> Any:
        import boto3

        return boto3.client(service, endpoint_url=self.variables["AWS_ENDPOINT_URL"])


@contextmanager
def sandbox(*, keep: bool) -> Iterator[Sandbox]:
    """Replaces this process's AWS settings, so that nothing can reach the user's own account."""
    if not (find_spec("moto") and find_spec("flask")):
        raise error("the demo needs the moto emulator", fix='in the checkout, run `pip install ".[demo]"`')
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
    folder = Path(tempfile.mkdtemp(prefix="parambridge-demo-"))
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    server = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=keep)
    is_kept = False
    try:
        shutil.copytree(Path(__file__).with_name("project"), folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        _wait_for(server, port)
        yield Sandbox(folder=folder, variables=variables, server_pid=server.pid)
        is_kept = keep
    finally:
        if not is_kept:
            server.kill()
            server.wait()
            shutil.rmtree(folder, ignore_errors=True)


def users_settings() -> list[str]:
    """The environment variables that could point a command away from the emulator."""
    return sorted(name for name in os.environ if name.startswith(("AWS_", "PARAMBRIDGE_")))


def _wait_for(server: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise error("the emulator did not start", fix="run `python -m moto.server` to see why")
