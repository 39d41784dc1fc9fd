"""What reaches a terminal, a CI log or a pull request."""

import os
import pty
import re
from contextlib import suppress

import pytest
from markdown_it import MarkdownIt

from tests.support.manifests import write_manifest, write_template
from tests.support.store import finish, start, write_keys

VALUES = [
    "\x1b[2J\x1b]0;title\x07\x9b31m",
    "[red]x[/] [/no] :smile:",
    "a | b \\| c",
    "`a` ``` b",
    "::error::stop",
    "a\r::error::stop",
    "##[error]x ##vso[task.x]",
    "<img src=x> [a](b) **c** \u202e",
]
LINES = "a\n::error::stop\n```\n# heading\n\x1b[2J"
DANGEROUS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|^\s*::|##(vso)?\[", re.MULTILINE)
SHOWN = [
    r"\x1b[2J\x1b]0;title\x07\x9b31m",
    "[red]x[/] [/no] :smile:",
    "a | b \\| c",
    "`a` ``` b",
    "::error::stop",
    r"a\r::error::stop",
    r"#\#[error]x #\#vso[task.x]",
    r"<img src=x> [a](b) **c** \u202e",
]


def on_a_terminal(project, *arguments):
    ours, theirs = pty.openpty()
    process = start(project, *arguments, stdout=theirs, stderr=theirs, env={"TERM": "xterm", "COLUMNS": "100"})
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 65536):
            shown += chunk
    os.close(ours)
    assert finish(process)[0] == 0
    return shown.decode()


@pytest.fixture
def moved(project, store):
    """Locked at plain values, which have since become awkward ones."""
    write_keys(project, len(VALUES) + 1)
    project.run("lock", "--all")
    store.version, store.value = 2, lambda name, region: [*VALUES, LINES][int(name.rpartition("/")[2])]
    return project


@pytest.mark.parametrize("command", ["lock", "update", "status"])
def test_values_stay_text_in_every_format(moved, command):
    if command == "lock":
        (moved.folder / "locks/dev.us-east-1.json").unlink()
    arguments = ["status", "K*", "--all", "--pins-only"] if command == "status" else [command, "--all", "--check"]
    text, markdown, data = (
        moved.run(*arguments, "--format", each, expect=int(command != "status"))
        for each in ("text", "markdown", "json")
    )
    for result in (text, markdown, data):
        assert not DANGEROUS.search(result.stdout + result.stderr)
    assert [value for value in SHOWN if value not in text.stdout] == []

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown.stdout)
    spans = [span for token in tokens for span in token.children or ()]
    assert {span.type for span in spans} <= {"text", "code_inline"}
    assert sum(token.type == "heading_open" for token in tokens) == 1
    for value in SHOWN:
        assert any(value in span.content for span in spans), value

    assert {*VALUES, LINES} <= set(strings(data.json))


def strings(data):
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from strings(each)
    else:
        yield data


def test_on_a_terminal_values_stay_text_too(moved):
    shown = on_a_terminal(moved, "update", "--all")
    assert [value for value in SHOWN if value not in shown] == []
    assert "\x1b[2J" not in shown and "\x07" not in shown


@pytest.mark.parametrize("command", ["generate-params", "tfvars"])
def test_a_message_that_quotes_a_value_or_a_path_keeps_it_text(project, store, command):
    store.value = lambda name, region: "\x1b[2J\n::error::[/x] ##[error]"
    write_manifest(project, "Size: /size", "stacks: {app: {template: t.yaml}}\nterraform: {net: {dir: .}}")
    write_template(project, "t.yaml", "Size: {Type: Number}")
    project.write("main.tf", 'variable "size" { type = number }\n')
    refused = project.run(command, "--env", "dev", expect=2)
    assert refused.stderr.startswith("error: ") and refused.stderr.count("\n") == 2
    store.value = lambda name, region: "1"
    written = project.run(command, "--env", "dev", "--out", "\x1b[2J\n::error::[bold]")
    assert written.stderr.startswith(r"wrote \x1b[2J\n::error::[bold]/dev/us-east-1/")
    assert not DANGEROUS.search(refused.stderr + written.stderr)


def test_progress_shows_on_a_terminal_and_not_in_a_pipe(project, store):
    write_keys(project, 1, regions=["us-east-1", "eu-west-1"])
    assert "2 of 2 targets done" in on_a_terminal(project, "lock", "--all")
    assert "2 of 2 targets done" in on_a_terminal(project, "update", "--all", "--jobs", "2")
    project.write("main.tf", "locals {}")
    assert "reading the repository" in on_a_terminal(project, "init", "--stdout")
    piped = project.run("update", "--all", env={"FORCE_COLOR": "1", "TERM": "xterm"})
    assert (piped.stdout, piped.stderr) == ("dev/us-east-1: up to date\ndev/eu-west-1: up to date\n", "")


def test_verbose_counts_the_calls_that_aws_saw_and_says_where_the_time_went(project, store):
    faults = iter([(500, {})])
    store.fault = lambda call: next(faults, None) if call.service == "ssm" else None
    write_keys(project, 25)
    result = project.run("lock", "--all", "-v", "--format", "json")
    assert result.json["written"] and len(store.wire.calls) == 5
    assert re.sub(r" +[0-9]+\.[0-9]{2}", " T", result.stderr).splitlines() == [
        "AWS calls: 5",
        "       4  ssm:GetParameters",
        "       1  sts:GetCallerIdentity",
        "time: T s (below, work done side by side is added up)",
        " T  reading the manifest",
        " T  reading locks",
        " T  waiting for sts",
        " T  waiting for ssm",
    ]
