"""Values in YAML: each arrives as it is, or the run stops."""

import email
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.problems import BridgeError
from bridge.resolve.user_data import digest
from bridge.userdata.compose import Script, compose
from tests.support.manifests import write_manifest
from tests.support.wrappings import multipart, part

HEAD, V = "#cloud-config\n", "{{ bridge.V }}"
FILE = "write_files:\n  - path: /etc/motd\n    content: |\n      {{ bridge.V }}\nruncmd: [date]\n"
LINES = "one\ntwo: 2\nruncmd: [reboot]"
MISFIT = "the value of V would change the YAML around it, or be read as another value"


def filled(text, value, *, items=None, **others):
    script = Script(path=Path("init.yaml"), text=text, placeholders=())
    return compose([script], {"V": value, **others}, multipart=False, lists={} if items is None else {"V": items})


def refusal(*arguments, **options):
    with pytest.raises(BridgeError) as raised:
        filled(*arguments, **options)
    assert all(problem.fix for problem in raised.value.problems)
    return [problem.summary for problem in raised.value.problems]


def content_of(text):
    read = yaml.safe_load(text)
    assert list(read) == ["write_files", "runcmd"] and read["runcmd"] == ["date"]
    return read["write_files"][0]["content"]


def test_three_lines_under_a_block_are_indented_to_fit(project):
    project.write("init.yaml", HEAD + FILE)
    write_manifest(project, f"V: {{value: {json.dumps(LINES)}}}\nBoot: {{user_data: init.yaml}}")
    assert content_of(project.external(env="dev")["Boot"]) == LINES + "\n"


def test_a_lock_that_holds_the_lines_unindented_is_a_gap(project, store):
    project.write("init.yaml", HEAD + FILE)
    write_manifest(project, 'V: {value: "one\\ntwo: 2"}\nBoot: {user_data: init.yaml}')
    project.run("lock", "--env", "prod")
    lock, old = json.loads(project.read("locks/prod.us-east-1.json")), HEAD + FILE.replace(V, "one\ntwo: 2")
    lock["entries"]["user_data:init.yaml"].update(value=old, input=digest(old))
    project.write("locks/prod.us-east-1.json", json.dumps(lock))
    assert "run `parambridge lock --env prod`" in project.external(env="prod", expect=2).stderr
    assert "+      two: 2" in project.run("lock", "--env", "prod").stdout


@pytest.mark.parametrize(
    ("value", "content"),
    [
        ("a\n\n  b\nc\n", "a\n\n  b\nc\n"),
        ("a\r\nb\r\n", "a\nb\n"),
        ("", ""),
        ("# é\n\t- 'x\n---", "# é\n\t- 'x\n---\n"),
    ],
)
def test_a_block_takes_any_lines(value, content):
    assert content_of(filled(HEAD + FILE, value)) == content


def test_text_may_stand_around_the_lines():
    assert content_of(filled(HEAD + FILE.replace(V, f"a\n        b={V};"), "1\n2\n")) == "a\n  b=1\n2\n;\n"


def test_lines_that_were_indented_to_fit_are_not_silently_indented_again():
    value = "one\n      two"
    assert refusal(HEAD + FILE, value) == [
        "init.yaml:5: the later lines of V are indented like this block, perhaps to fit it"
    ]
    assert content_of(filled(HEAD + FILE.replace(V, f"  {V}"), value)) == value + "\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((f"a: {V}", each) for each in (LINES, "x: y", "x #y", "[x]", "{}", "'x'", "*x", "&x y", "!!str x", " x")),
        *((f"a: {V}", each) for each in ("1.10", "012345670123", "12:30", "=", "x\ty", "x\n y")),
        *((f'a: "{V}"', each) for each in ('x"y', "C:\\new", "x\ny")),
        (f"a: '{V}'", "x''y"),
        (f"runcmd: [echo, {V}]", "x,y"),
        (f"runcmd:\n- echo {V}", "x: y"),
        (f"a: >\n  {V}", "x\n  y"),
        (f"a: |\n  {V}", " x"),
        (f"a: |\n  {V}", "x\x00"),
        (f"a: 1 # {V}", "x\nb: 2"),
    ],
)
def test_a_value_that_yaml_would_misread_is_refused(text, value):
    assert refusal(HEAD + text, value) == [f"init.yaml:{text.count(chr(10)) + 2}: {MISFIT}"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((f"a: {V}", each) for each in ("8080", "true", "1.5", "", "ssh-rsa AAAA+/= me@host\n", "http://x/#y")),
        (f'a: "{V}"', "1.10: #x'"),
        (f"runcmd:\n- echo {V}", ""),
        (f"a: |\n  {V}\nb: 1", "x\n"),
        (f"a: 1 # {V}", "x: y"),
        (V, "runcmd:\n- date\n"),
    ],
)
def test_a_value_that_fits_is_put_in_as_it_is(text, value):
    assert filled(HEAD + text, value) == HEAD + text.replace(V, value)


@pytest.mark.parametrize("items", [(), ("git",), ("git", "jq")])
def test_a_list_in_brackets_gives_its_items(items):
    assert yaml.safe_load(filled(f"{HEAD}packages: [{V}]", ",".join(items), items=items)) == {"packages": list(items)}


def test_every_misfit_is_named_and_no_other():
    text = HEAD + "a: {{ bridge.V }}\nb: {{ bridge.Fine }}\nc: {{ bridge.V }}\n"
    assert refusal(text, "x: y", Fine="z") == [f"init.yaml:2: {MISFIT}", f"init.yaml:4: {MISFIT}"]


def test_a_placeholder_cannot_stand_for_settings_among_others():
    (found,) = refusal(f"{HEAD}a: 1\n{V}\nc: 3\n", "b: 2")
    assert found.startswith("init.yaml:4: with text for each placeholder, line 4 of init.yaml is not valid YAML")


def test_a_value_cannot_replace_a_setting_by_naming_it():
    assert "have the same key" in refusal(f"{HEAD}a: 1\n{V}: 2\n", "a")[0]


def test_a_shell_script_gets_the_lines_as_they_are():
    assert filled(f"#!/bin/sh\na: |\n  {V}\n", LINES) == f"#!/bin/sh\na: |\n  {LINES}\n"


@pytest.mark.parametrize(
    "head",
    [
        "## template: jinja\n#cloud-config\n{% if v1.x %}\nhostname: {{ v1.id }}\n{% endif %}\n",
        "apiVersion: node.eks.aws/v1alpha1\n",
        "version: 1.0\ntasks: []\n",
    ],
)
def test_other_yaml_is_fitted_too(head):
    assert content_of(filled(head + FILE, LINES).removeprefix(head)) == LINES + "\n"
    assert MISFIT in refusal(f"{head}a: {V}\n", LINES)[0]


def test_a_part_of_a_mime_file_is_fitted_too():
    text = multipart(part(f"#!/bin/sh\n{V}"), part(FILE, "text/cloud-config")).decode().replace("\r", "")
    script, config = (each.get_payload() for each in email.message_from_string(filled(text, LINES)).get_payload())
    assert (script, content_of(config)) == (f"#!/bin/sh\n{LINES}", LINES + "\n")


PLACES = [
    *("a: @", "a: x@y", 'a: "@"', "a: '@'", "@: a", "a: [x, @]", "a: {b: @}", "a:\n- @\n- x", "a:\n  b: @ @"),
    *("a: |\n  @", "a: |-\n    x\n      y@z", "a:\n- b: |2\n    @\n  c: d", "a: >\n  x\n  @", "a: x # @", "# @"),
]
PIECES = [*"\n\r\t :#-'\"\\,[]{}&*!|>%?`x0\x85\u2028é", ": ", "\n  ", "\n---\n", "\nlast: y", "\r\n", "1.10"]
VALUES = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join)


def with_value(node, value):
    if isinstance(node, dict):
        return [(with_value(key, value), with_value(each, value)) for key, each in node.items()]
    if isinstance(node, list):
        return [with_value(each, value) for each in node]
    text = node.replace("WORD", value).replace("\r\n", "\n").rstrip("\r\n")
    return text.strip(" ") if not value else text


@given(st.sampled_from(PLACES), VALUES)
def test_any_value_in_any_place_arrives_as_it_is_or_is_refused(place, value):
    text = f"{HEAD}first: x\n{place}\nlast: x\n"
    try:
        result = filled(text.replace("@", V), value)
    except BridgeError as cause:
        assert all(problem.at.file.name == "init.yaml" and problem.fix for problem in cause.problems)
        return
    yaml.safe_load(result)
    meant, read = (yaml.load(each, yaml.BaseLoader) for each in (text.replace("@", "WORD"), result))
    assert with_value(read, "WORD") == with_value(meant, value)


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.just(" "), max_size=8), max_size=5))
def test_printable_lines_always_fit_a_block(lines):
    value = "\n".join(["first", *lines, "last"])
    assert content_of(filled(HEAD + FILE, value)) == value + "\n"
