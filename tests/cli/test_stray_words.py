"""A word that belongs to no option."""

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cli.group import parambridge
from bridge.model.problems import BridgeError
from tests.support.manifests import write_manifest, write_template

WITH_SET = ["generate-params", "lock", "update", "status", "graph", "userdata diff --stack app"]
WITH_ENV = ["generate-params", "lock", "update", "status", "graph", "diff", "uses", "tfvars", "targets"]


@pytest.fixture
def shop(project, monkeypatch):
    write_template(project, "t.yaml", "Token")
    write_manifest(project, "Host: /${env}/host\nFlags: {ssm_path: /flags}", "stacks:\n  app: {template: t.yaml}\n")
    monkeypatch.chdir(project.folder)
    return project


def refusal(*arguments):
    with pytest.raises((click.UsageError, BridgeError)) as raised:
        parambridge.main(arguments, standalone_mode=False)
    return raised.value.format_message() if isinstance(raised.value, click.UsageError) else str(raised.value)


@pytest.mark.parametrize("command", WITH_SET)
@pytest.mark.parametrize(
    "words",
    [
        "--set Token=a hunter2",
        "--set=Token=a hunter2",
        "--set Token= hunter2",
        "--set Token hunter2",
        "--set Token = hunter2",
        "--set Token=a --hunter2",
        "--set Token=a -hunter2",
        "--set Token=a -- hunter2",
        "--set Token=a Other=hunter2",
        "--set hunter2",
        "--set postgres://app:hunter2@db/shop?ssl=true",
    ],
)
def test_the_rest_of_a_set_is_not_printed(shop, command, words):
    message = refusal(*command.split(), "--env", "prod", *words.split())
    assert "--set" in message
    assert "hunter2" not in message


@given(st.lists(st.text("hunter2-=/", min_size=1).map(lambda text: text + "hunter2"), min_size=1, max_size=3))
def test_no_words_after_a_set_are_printed(words):
    assert "hunter2" not in refusal("lock", "--set", "Token=a", *words, "--env", "prod")


@pytest.mark.parametrize("command", WITH_ENV)
def test_a_pair_with_no_set_is_not_printed(shop, command):
    message = refusal(command, "--env", "prod", "Token=hunter2")
    assert message.startswith("Got a NAME=VALUE with no --set.")
    assert "hunter2" not in message


def test_a_mistyped_option_after_a_set_is_still_guessed(shop):
    assert refusal("lock", "--set", "Token=a", "--evn", "prod").endswith("Did you mean --env?")


@pytest.mark.parametrize("words", ["Host", "'H*'", "FlagsNew", "-vj2 /prod/host", "--env prod /prod/host"])
def test_a_key_may_follow_a_set(shop, words):
    arguments = ["status", "--env", "prod", "--set", "Token=a", *words.replace("'", "").split(), "--stack", "none"]
    assert "there is no stack named none" in refusal(*arguments)


@pytest.mark.parametrize("command", WITH_ENV)
def test_an_environment_with_no_flag_suggests_env(shop, command):
    assert "write `--env prod`" in refusal(command, "prod")


def test_the_command_exits_2_and_shows_its_usage(shop):
    assert shop.run("lock", "prod", expect=2).stderr == (
        "Usage: parambridge lock [OPTIONS]\n"
        "Try 'parambridge lock --help' for help.\n\n"
        "Error: Got unexpected extra argument (prod). For an environment, write `--env prod`.\n"
    )
