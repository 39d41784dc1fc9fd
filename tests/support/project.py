"""A user's folder, and the installed commands run in it."""

import json
import os
import subprocess
from dataclasses import dataclass
from textwrap import dedent

from tests.support.forking import forked


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def execute(command, *, cwd, stdin="", env=None, expect=0, fork=True):
    """`expect=None` takes any exit status. A None in `env` removes that variable.

    parambridge runs in a fork that has every module imported. `fork=False` starts it as a user does.
    """
    variables = {name: value for name, value in (os.environ | (env or {})).items() if value is not None}
    data = stdin.encode() if isinstance(stdin, str) else stdin
    command = list(map(str, command))
    if fork:
        command, variables = forked(command, variables)
    done = subprocess.run(command, cwd=cwd, input=data, env=variables, capture_output=True, timeout=600)
    result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in result.stderr and "failed unexpectedly" not in result.stderr, result.stderr
    assert expect in (None, result.code), f"exit {result.code}\n{result.stdout}\n{result.stderr}"
    return result


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """Text is dedented, less a first line break; bytes go as they are."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode())
        return path

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new).encode())

    def run(self, *arguments, **options):
        return execute(["parambridge", *arguments], cwd=self.folder, **options)

    def paste(self, command, **options):
        """Run a printed command as a user does: in a shell."""
        return execute(["sh", "-c", command], cwd=self.folder, **options)

    def external(self, *, expect=0, **query):
        result = self.run("external", stdin=json.dumps(query), expect=expect)
        return result.json if expect == 0 else result

    def parameters(self, stack, env, region="us-east-1"):
        """A generated parameter file in the default format, as a dict."""
        rows = json.loads(self.read(f"build/{env}/{region}/{stack}/params.json"))
        return {row["ParameterKey"]: row["ParameterValue"] for row in rows}

    def files(self):
        """Every file's bytes, to show that a run changed nothing."""
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}
