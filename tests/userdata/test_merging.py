"""Several cloud-config parts that have the same setting."""

import email
from pathlib import Path

import pytest

from bridge.model.problems import BridgeError
from bridge.userdata.compose import Script, compose
from tests.support.manifests import write_manifest
from tests.support.wrappings import multipart, part

HEAD, PROD = "#cloud-config\n", ("--env", "prod")
APPEND = "list(append)+dict(no_replace,recurse_list)+str()"


def problems(*texts, merge=None):
    scripts = [Script(path=Path(f"{n}.yaml"), text=text, placeholders=()) for n, text in enumerate(texts, 1)]
    try:
        compose(scripts, {}, multipart=len(texts) > 1, merge=merge)
    except BridgeError as cause:
        return [problem.message for problem in cause.problems]
    return []


def headers(text):
    return [each["Merge-Type"] for each in email.message_from_string(text).get_payload()]


def test_two_parts_with_runcmd_stop_until_the_key_says_merge(project, store):
    project.write("a.yaml", HEAD + "runcmd: [first]\n")
    project.write("b.sh", "#!/bin/sh\n")
    project.write("c.yaml", HEAD + "runcmd: [second]\n")
    write_manifest(project, "Boot: {user_data: [a.yaml, b.sh, c.yaml]}")
    assert project.run("lock", *PROD, expect=2).stderr == (
        "error: params.yaml:6: a.yaml and c.yaml both set runcmd, and cloud-init would drop the first\n"
        "  fix: to join them, give the key `merge: true`; if the last is to replace the others, write `merge: false`\n"
    )
    project.replace("params.yaml", "c.yaml]", "c.yaml], merge: false")
    project.run("lock", *PROD)
    assert headers(project.external(env="prod")["Boot"]) == [None] * 3
    project.replace("params.yaml", "merge: false", "merge: true")
    assert "parambridge lock" in project.external(env="prod", expect=2).stderr
    project.run("lock", *PROD)
    assert headers(project.external(env="prod")["Boot"]) == [APPEND, None, APPEND]


@pytest.mark.parametrize(
    ("first", "second", "unsaid", "joined"),
    [
        ("a: [1]", "b: [1]", None, None),
        ("a: x", "a: x", None, None),
        ("a: [1]", "a: [1]", "a", None),
        ("a: {b: [1]}", "a: {b: [2], c: 3}", "a", None),
        ("a: [1]", "a:", "a", None),
        ("a: []", "a: [1]", None, None),
        ("a:", "a: [1]", None, "a"),
        ("a: x", "a: y", "a", "a"),
        ("a: {b: true}", "a: {b: false}", "a", "a.b"),
        ("a: [1]", "a: x", "a", "a"),
        ("a: [1]", "a: [2]\nmerge_how: list(append)+dict(recurse_list)", None, None),
    ],
)
def test_it_stops_only_where_a_setting_would_be_lost(first, second, unsaid, joined):
    for merge, name in ((None, unsaid), (True, joined), (False, None)):
        found = [each.partition(",")[0] for each in problems(HEAD + first, HEAD + second, merge=merge)]
        assert found == ([f"1.yaml and 2.yaml both set {name}"] if name else [])


def test_a_jinja_template_counts_and_gets_the_header():
    template = "## template: jinja\n#cloud-config\n{% if a %}\nruncmd:\n- echo {{ v1.id }}\n{% endif %}\n"
    assert "both set runcmd" in problems(HEAD + "runcmd: [a]", template)[0]
    scripts = [Script(path=Path("a"), text=text, placeholders=()) for text in (HEAD + "runcmd: [a]", template)]
    assert headers(compose(scripts, {}, multipart=True, merge=True)) == [APPEND, APPEND]


def test_a_file_that_is_mime_needs_a_header_of_its_own():
    def message(*header):
        return multipart(*(part("runcmd: [a]", "text/cloud-config", *each) for each in ((), header))).decode()

    lost = ["two parts of 1.yaml both set runcmd, and cloud-init would drop the first"]
    assert problems(message()) == problems(message(), merge=True) == lost
    assert problems(message(f"X-Merge-Type: {APPEND}")) == problems(message(), merge=False) == []
