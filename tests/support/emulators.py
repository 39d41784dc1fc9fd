"""moto and MiniStack as servers on loopback."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import boto3

from tests.support.environment import tool

SERVER = ("-I", Path(__file__).with_name("emulator_server.py"))  # -I keeps this folder's modules off its path


class Emulator:
    def __init__(self, url, *, account, reset_path):
        self.url, self.account = url, account
        self._reset_path = reset_path
        self._clients = {}

    def reset(self):
        urllib.request.urlopen(urllib.request.Request(self.url + self._reset_path, method="POST")).close()

    def client(self, service, region="us-east-1"):
        if (service, region) not in self._clients:
            self._clients[service, region] = boto3.client(service, region_name=region, endpoint_url=self.url)
        return self._clients[service, region]

    def put(self, name, *values, type="String", region="us-east-1"):
        """Write one version for each value, and return the last one's number."""
        ssm = self.client("ssm", region)
        return [ssm.put_parameter(Name=name, Value=value, Type=type, Overwrite=True) for value in values][-1]["Version"]

    def label(self, name, version, label):
        self.client("ssm").label_parameter_version(Name=name, ParameterVersion=version, Labels=[label])

    def put_secret(self, name, value, *, region="us-east-1"):
        """Create the secret or add a version, and return the version's id."""
        secrets = self.client("secretsmanager", region)
        try:
            return secrets.create_secret(Name=name, SecretString=value)["VersionId"]
        except secrets.exceptions.ResourceExistsException:
            return secrets.put_secret_value(SecretId=name, SecretString=value)["VersionId"]


@contextmanager
def running_moto():
    port = free_port()
    command = [sys.executable, *SERVER, "moto", "-H", "127.0.0.1", "-p", str(port)]
    with serving(command, port, {}):
        yield Emulator(f"http://127.0.0.1:{port}", account="123456789012", reset_path="/moto-api/reset")


@contextmanager
def running_ministack(folder):
    port = free_port()
    variables = {
        "DOCKER_HOST": f"unix://{folder}/none.sock",
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "TMPDIR": str(folder),
    }
    with serving([tool("ministack/bin/python"), *SERVER, "ministack"], port, variables):
        yield Emulator(f"http://127.0.0.1:{port}", account="000000000000", reset_path="/_ministack/reset")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, variables):
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=os.environ | variables, stdout=quiet, stderr=quiet)
    try:
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()
