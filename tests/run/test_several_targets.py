"""An error in a run over several targets says which of them it stopped."""

import pytest

from tests.support.manifests import ENVIRONMENTS, write_manifest, write_template
from tests.support.store import write_keys
from tests.support.wire import failure

REGIONS = ["us-east-1", "eu-west-1", "us-west-2"]


@pytest.mark.parametrize("command", ["lock", "update", "generate-params", "status"])
def test_a_denied_read_names_its_environment_region_and_account(project, store, command):
    write_keys(project, 1, envs=["dev", "prod"], regions=REGIONS[:2])
    store.fault = lambda call: (
        failure("AccessDeniedException")
        if (call.region, call.body.get("Names")) == ("eu-west-1", ["/prod/0"])
        else None
    )
    if command == "status":  # which may show a denied read as a row
        store.fault = lambda call: (403, "<a><Error><Code>ExpiredToken</Code></Error></a>")
        expected = "the AWS credentials have expired [dev in us-east-1, eu-west-1; prod in us-east-1, eu-west-1]"
    else:
        expected = "access denied: ssm:GetParameters on /prod/0 in eu-west-1 [prod in eu-west-1, account 123456789012]"
    assert project.run(command, "--all", expect=2).stderr.splitlines()[:-1] == [f"error: {expected}"]


def test_a_frozen_run_takes_the_account_from_the_lock(project, store):
    write_keys(project, 1, regions=REGIONS[:2])
    project.run("lock", "--all")
    write_keys(project, 2, regions=REGIONS[:2])
    store.wire.calls.clear()
    errors = project.run("generate-params", "--all", "--frozen", expect=2).stderr.splitlines()[::2]
    assert [line[line.index(" [") :] for line in errors] == [
        f" [dev in {r}, account 123456789012]" for r in REGIONS[:2]
    ]
    assert not store.wire.calls


def test_a_fault_of_75_targets_is_one_message(project):
    write_keys(project, 0, "stacks:\n  app: {template: t.yaml}", envs=[f"e{n}" for n in range(25)], regions=REGIONS)
    error, _ = project.run("generate-params", "--all", expect=2).stderr.splitlines()
    named = "; ".join(f"e{n} in {', '.join(REGIONS)}" for n in range(3))
    assert error.endswith(f" [{named}; and 66 more targets]")


@pytest.mark.parametrize("arguments", [["generate-params", "--stack", "app"], ["lock", "--set", "A=1"]])
def test_the_one_target_that_has_the_stack_is_named(project, arguments):
    environments = ENVIRONMENTS.replace("[us-east-1], locked: true", "[eu-west-1], account: '012345678901'")
    write_manifest(project, "", "stacks:\n  app: {template: t.yaml, environments: [prod]}", environments=environments)
    assert " [prod in eu-west-1, account 012345678901]\n" in project.run(*arguments, "--all", expect=2).stderr


def test_a_run_of_one_target_does_not_name_it(project):
    write_template(project, "t.yaml", "Unfed")
    write_manifest(project, "", "stacks:\n  app: {template: t.yaml}")
    assert "[dev" not in project.run("generate-params", "--env", "dev", expect=2).stderr


def test_a_run_that_a_stack_narrows_to_one_target_does_not_ask_for_the_account(project, aws, wire):
    aws.put("/host", "one")
    write_template(project, "app.yaml", "Host")
    write_manifest(project, "Host: /host", "stacks:\n  only: {template: app.yaml, environments: [dev]}")
    wire.calls.clear()
    project.run("generate-params", "--all", "--stack", "only")
    assert [call.action for call in wire.calls] == ["GetParameters"]
