"""`external` starts without click, and does all that it would do through it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.manifests import write_manifest

# With any further word, click reads the command line.
DIRECT, THROUGH_CLICK = ["external"], ["external", "--"]
UNUSED = (
    *("boto3", "botocore", "click", "rich", "difflib", "multiprocessing", "traceback"),
    *(
        "bridge.cloudformation",
        "bridge.manifest.json_schema",
        "bridge.output",
        "bridge.parameter_files",
        "bridge.sources.fetchers",
        "bridge.terraform_state",
    ),
)


@pytest.fixture
def locked(project, aws):
    aws.put("/a", "é")
    write_manifest(project, "A: /a\nB: {ssm: /b, default: b}")
    project.run("lock", "--env", "prod")
    return project


def imported(project, arguments):
    result = project.run(*arguments, stdin='{"env": "prod", "keys": "A"}', env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.json["A"] == "é"
    return set(re.findall(r"\| +(\S+)$", result.stderr, re.MULTILINE))


def test_a_query_of_a_lock_imports_nothing_that_it_does_not_use(locked):
    assert imported(locked, DIRECT).intersection(UNUSED) == set()
    assert "click" in imported(locked, THROUGH_CLICK)


def test_answers_warnings_and_errors_are_those_that_click_gives(locked):
    def outcome(query):
        direct, other = (locked.run(*each, stdin=query, expect=None) for each in (DIRECT, THROUGH_CLICK))
        assert direct == other
        return direct.code, direct.stderr.partition(":")[0]

    assert outcome('{"env": "prod", "keys": "A"}') == (0, "")
    assert outcome('{"env": "dev"}') == (0, "warning")
    assert outcome("not a query") == (2, "error")
    locked.replace("params.yaml", "default", "defualt")
    assert outcome('{"env": "prod"}') == (2, "error")


@pytest.mark.parametrize("arguments", [DIRECT, THROUGH_CLICK])
@pytest.mark.parametrize(("is_full", "message"), [(True, "error: [Errno 28] No space left on device\n"), (False, "")])
def test_an_answer_that_meets_a_full_disk_or_a_closed_pipe_is_exit_2(project, arguments, is_full, message):
    write_manifest(project, "A: {value: a}")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed, Path("/dev/full").open("w") as full:
        done = subprocess.run(
            ["parambridge", *arguments],
            cwd=project.folder,
            env=os.environ | {"PYTHONUNBUFFERED": ""},
            input=json.dumps({"env": "dev"}),
            stdout=full if is_full else closed,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert (done.returncode, done.stderr) == (2, message)
