"""A forked command cannot be told from one that was really started."""

import os

import pytest

from tests.support.forking.client import run_forked
from tests.support.manifests import write_manifest


@pytest.mark.parametrize(
    ("arguments", "options", "status"),
    [
        (["targets"], {}, 0),
        (["targets", "--help"], {"env": {"COLUMNS": "50"}}, 0),
        (["no-such-command"], {"stdin": "never read" * 100_000}, 2),
        (["external"], {"stdin": '{"env": "dev"}' + " " * 100_000}, 0),
        (["external"], {"stdin": '{"env": "none"}'}, 2),
    ],
)
def test_a_fork_gives_what_a_real_start_gives(project, arguments, options, status):
    write_manifest(project, "A: {value: café}")
    forked, started = (project.run(*arguments, fork=fork, expect=status, **options) for fork in (True, False))
    assert forked == started


@pytest.mark.parametrize(
    ("name", "is_forked"),
    [("AWS_PROFILE", True), ("PYTHONPATH", False), ("LC_ALL", False), ("TZ", False), ("HOME", False)],
)
def test_a_variable_that_is_read_at_start_or_at_import_takes_a_real_start(project, name, is_forked):
    options = {"cwd": project.folder, "input": b"", "env": os.environ | {name: "other"}, "timeout": 600}
    assert (run_forked(["parambridge", "--version"], **options) is not None) == is_forked
