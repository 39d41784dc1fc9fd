"""User data in a lock is used only while it is what its inputs give."""

import base64
import gzip
import json

import pytest

from tests.support.manifests import write_manifest

SCRIPT, OTHER = b"#!/bin/sh\necho right\n", b"#!/bin/sh\necho wrong\n"
LOCK = "locks/prod.us-east-1.json"


def encoded(data):
    return base64.b64encode(data).decode()


def lock_and_edit(project, is_gzipped, edit):
    project.write("boot.sh", SCRIPT)
    write_manifest(project, f"Boot: {{user_data: boot.sh, gzip: {json.dumps(is_gzipped)}}}")
    project.run("lock", "--env", "prod")
    before = project.read(LOCK)
    lock = json.loads(before)
    ((address, entry),) = lock["entries"].items()
    lock["entries"][address] = {name: value for name, value in (entry | edit).items() if value is not None}
    project.write(LOCK, json.dumps(lock).encode())
    return before


EDITS = {
    "text": (False, {"value": OTHER.decode()}),
    "text as a list": (False, {"value": [SCRIPT.decode()]}),
    "type": (False, {"type": "StringList"}),
    "bytes added": (False, {"base64": encoded(OTHER)}),
    "bytes": (True, {"base64": encoded(gzip.compress(OTHER))}),
    "text and bytes": (True, {"value": OTHER.decode(), "base64": encoded(gzip.compress(OTHER))}),
    "bytes removed": (True, {"base64": None}),
    "bytes cut short": (True, {"base64": encoded(gzip.compress(SCRIPT)[:-3])}),
    "second member": (True, {"base64": encoded(gzip.compress(SCRIPT) + gzip.compress(OTHER))}),
    "not base64": (True, {"base64": "!" + encoded(gzip.compress(SCRIPT))}),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_a_gap_that_lock_mends(project, store, name):
    before = lock_and_edit(project, *EDITS[name])
    assert project.external(env="prod", expect=2).stderr == (
        f"error: params.yaml:6: Boot: {LOCK} has user data that was edited after it was made from boot.sh\n"
        "  fix: run `parambridge lock --env prod` and commit the lock\n"
    )
    assert "broken" in project.run("status", "--env", "prod", "--pins-only", expect=1).stdout
    project.run("lock", "--env", "prod", "--check", expect=1)
    project.run("lock", "--env", "prod")
    assert project.read(LOCK) == before


def test_bytes_from_another_zlib_stay(project, store):
    theirs = encoded(gzip.compress(SCRIPT, compresslevel=0, mtime=7))
    lock_and_edit(project, True, {"base64": theirs})
    project.run("lock", "--env", "prod", "--check")
    assert project.external(env="prod")["Boot.base64"] == theirs
