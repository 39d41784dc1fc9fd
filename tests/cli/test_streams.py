"""Standard streams that are closed or full."""

import pytest

from tests.support.manifests import write_manifest

BUFFERED = {"PYTHONUNBUFFERED": ""}


@pytest.mark.parametrize("command", ["external", "external --"])
def test_external_with_its_input_closed_asks_for_a_query(project, command):
    refusal = project.paste(f"parambridge {command} <&-", expect=2).stderr
    assert refusal.startswith("error: `external` reads a query, one JSON object, from standard input\n")


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
@pytest.mark.parametrize("command", ["lock --env prod", "lock --nonsense", "external"])
def test_an_error_that_cannot_be_printed_is_still_exit_2(project, command, redirection):
    assert project.paste(f"parambridge {command} {redirection}", env=BUFFERED, expect=2).stdout == ""


def test_a_run_needs_none_of_its_streams(project):
    write_manifest(project, "A: {value: a}")
    project.paste("parambridge generate-params --env dev <&- >&- 2>&-")
    assert project.parameters(".", "dev") == {"A": "a"}
