"""A Parameter Store in which every name exists, with a fault of the test's choosing in front of it."""

import os
import subprocess

from tests.support.manifests import write_manifest

IDENTITY = (
    "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>123456789012</Account>"
    "</GetCallerIdentityResult></GetCallerIdentityResponse>"
)


class Store:
    def __init__(self, wire):
        self.wire = wire
        self.version = 1
        self.value = lambda name, region: f"{name} in {region} at {self.version}"
        self.fault = lambda call: None
        wire.intercept = lambda call: self.fault(call) or self._answer(call)

    def _answer(self, call):
        if call.action == "GetCallerIdentity":
            return 200, IDENTITY
        found = [self._parameter(name, call.region) for name in call.body["Names"]]
        return 200, {"Parameters": found, "InvalidParameters": []}

    def _parameter(self, asked, region):
        name, _, version = asked.partition(":")
        is_older = bool(version) and int(version) < self.version  # it keeps the value that it had
        value = f"{name} in {region} at {version}" if is_older else self.value(name, region)
        found = {"Name": name, "Type": "String", "Version": int(version or self.version), "Value": value}
        return found | ({"Selector": f":{version}"} if version else {})


def write_keys(project, count, rest="", *, envs=("dev",), regions=("us-east-1",), settings=""):
    """K0 is /<env>/0, and so on."""
    environments = "".join(f"  {env}: {{regions: [{', '.join(regions)}]}}\n" for env in envs)
    keys = "".join(f"K{n}: /${{env}}/{n}\n" for n in range(count))
    write_manifest(project, keys, rest, environments=f"version: 1\n{settings}\nenvironments:\n{environments}")


def start(project, *arguments, env=None, **streams):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(
        ["parambridge", *arguments], cwd=project.folder, env=os.environ | (env or {}), text=True, **streams
    )


def finish(process):
    """The exit status, stdout and stderr."""
    try:
        stdout, stderr = process.communicate(timeout=300)
    finally:
        process.kill()
    return process.returncode, stdout, stderr
