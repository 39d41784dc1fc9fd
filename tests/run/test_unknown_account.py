"""A scope with no account, as the commands that call no AWS use it."""

import pytest

from bridge.manifest import Target, load
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope, with_account_variable
from bridge.model.problems import BridgeError

MANIFEST = """\
version: 1
environments: {dev: {regions: [us-east-1]}}
parameters:
  Bucket: /shop/${account}/bucket
  Bad: /shop/${account}//bucket
"""


@pytest.fixture
def scope(project):
    return Scope(load(project.write("params.yaml", MANIFEST)), Target("dev", "us-east-1"))


def test_a_name_keeps_a_place_for_the_account(scope):
    assert scope.account() == UNKNOWN_ACCOUNT
    assert with_account_variable(scope.address("Bucket").name) == "/shop/${account}/bucket"


def test_the_rest_of_the_name_is_still_checked(scope):
    with pytest.raises(BridgeError) as raised:
        scope.address("Bad")
    message = "Bad: '/shop/${account}//bucket' is not a parameter name: it has an empty level"
    assert [problem.message for problem in raised.value.problems] == [message]


def test_a_profile_cannot_be_named_after_an_unknown_account(project):
    project.write("params.yaml", MANIFEST.replace("[us-east-1]", "[us-east-1], profile: 'p-${account}'"))
    refusal = project.run("lock", "--env", "dev", expect=2).stderr
    assert "${account} is needed here before there are credentials to ask" in refusal


def test_a_fix_hides_a_set_where_the_template_depends_on_the_unknown_account(project):
    project.write("params.yaml", MANIFEST + "stacks:\n  app: {template: '${account}.yaml'}\n")
    refusal = project.run("generate-params", "--env", "dev", "--frozen", "--set", "Size=large", expect=2).stderr
    assert "run `parambridge lock --env dev --set Size` and commit the lock" in refusal
