"""What differs on macOS and Windows. These tests need no shell and no tool, so the workflow runs them there too."""

import json
import ntpath
import os
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import click
import pytest

from bridge.aws import rate_limit
from bridge.cli.group import run_parambridge
from bridge.model import paths
from bridge.model.problems import BridgeError
from bridge.output import writer as writer_module
from bridge.output.writer import writing
from bridge.sources.programs import OutOfTime, run_program
from tests.lint.samples import UNVERSIONED, holding
from tests.support.building import untied
from tests.support.manifests import write_manifest

CONSUMERS = "stacks:\n  app: {template: my é/t.yaml}\nterraform:\n  net: {dir: net}\n"


@pytest.fixture
def shop(project, store):
    write_manifest(project, "Host: /app/host\nBoot: {user_data: my é/boot.sh}", CONSUMERS)
    project.write("my é/t.yaml", holding(UNVERSIONED))
    project.write("my é/boot.sh", "#!/bin/sh\necho é {{ bridge.Host }}\n")
    project.write("net/main.tf", 'variable "host" {}\n')
    return project


def test_a_run_in_workers_writes_the_same_bytes_on_every_system(shop, store):
    shop.run("lock", "--all", "--jobs", "2")
    store.version = 2
    shop.run("update", "Ho*", "--env", "prod")
    shop.run("generate-params", "--env", "prod")
    lock = shop.read("locks/prod.us-east-1.json")
    assert "\r" not in lock and "my é/boot.sh" in json.loads(lock)["keys"]["Boot"]
    assert untied(shop.read("build/prod/us-east-1/app/template.yaml")) == holding("'{{resolve:ssm:/app/host:2}}'")
    assert [*json.loads(shop.read("build/prod/us-east-1/.parambridge.json"))] == ["../../../params.yaml"]
    assert shop.external(env="prod", keys="Boot")["Boot"] == "#!/bin/sh\necho é /app/host in us-east-1 at 2\n"


def test_a_checkout_with_crlf_is_no_difference(shop):
    shop.run("lock", "--env", "prod")
    shop.run("tfvars", "--env", "prod")
    for name, data in shop.files().items():
        shop.write(name, data.replace(b"\n", b"\r\n"))
    shop.run("lock", "--env", "prod", "--check")
    shop.run("tfvars", "--env", "prod", "--check")
    shop.replace("params.yaml", "  net:", "  renamed:")
    shop.run("tfvars", "--env", "prod")
    assert [each.name for each in shop.folder.glob("build/*/*/*.tfvars.json")] == ["renamed.tfvars.json"]


@pytest.mark.parametrize(("path", "expected"), [(r"C:\a\b\c.yaml", "../b/c.yaml"), (r"D:\a\c.yaml", "D:/a/c.yaml")])
def test_a_path_has_forward_slashes_and_may_be_on_another_drive(monkeypatch, path, expected):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath, fspath=os.fspath))
    assert paths.relative_path(PureWindowsPath(path), PureWindowsPath(r"C:\a\out")) == expected


def test_windows_expands_nothing_in_an_argument(project, monkeypatch):
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setenv("RULE", "label")
    monkeypatch.setattr(sys, "argv", ["parambridge", "lint", str(project.folder), "--ignore", "$RULE"])
    with pytest.raises(BridgeError, match=r"named \$RULE"):
        run_parambridge()


def test_windows_waits_for_a_reader_to_close_the_file_but_not_for_ever(tmp_path, monkeypatch):
    def write(data, *, refusals):
        def refusing(path, target):
            if next(left, False):
                raise PermissionError(13, "Access is denied")
            os.replace(path, target)  # noqa: PTH105

        left = iter([True] * refusals)
        monkeypatch.setattr(Path, "replace", refusing)
        with writing(tmp_path) as writer:
            writer.write(tmp_path / "lock", data)

    monkeypatch.setattr(writer_module, "_IS_WINDOWS", True)
    monkeypatch.setattr(writer_module, "_WAITS", (0, 0))
    write(b"one", refusals=2)
    with pytest.raises(BridgeError, match="Access is denied"):
        write(b"two", refusals=3)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"lock": b"one"}


def test_windows_gets_a_read_only_file_ready_to_delete(project, monkeypatch):
    monkeypatch.setattr(writer_module, "_IS_WINDOWS", True)
    (path := project.write("asset/a", "x")).chmod(0o444)
    writer_module.make_deletable(project.folder)
    assert path.stat().st_mode & 0o200


def test_processes_on_windows_share_a_rate_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(rate_limit, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert [rate_limit.SharedRateLimit(4, "a").delay(100, 4) for _ in range(3)] == [0, 0.25, 0.5]


def test_a_program_gives_its_bytes_and_is_ended_in_time(tmp_path):
    def run(code, seconds):
        command = [sys.executable, "-c", code]
        return run_program(command, folder=tmp_path, variables=os.environ, seconds=seconds, max_bytes=100)

    assert run("import sys; sys.stdout.buffer.write(b'a\\n')", 120).stdout == b"a\n"
    with pytest.raises(OutOfTime):
        run("import time; time.sleep(600)", 0.1)
