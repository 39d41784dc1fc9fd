"""The emulators carry out a call once, though an SDK that lost the reply sends it again."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import boto3
import pytest


@pytest.fixture(params=["aws", "ministack"])
def emulator(request):
    return request.getfixturevalue(request.param)


def repeating_client(emulator):
    """All of this client's calls are attempts of one call."""
    ssm, invocation = boto3.client("ssm", endpoint_url=emulator.url), str(uuid4())
    ssm.meta.events.register(
        "before-send", lambda request, **_: request.headers.update({"amz-sdk-invocation-id": invocation})
    )
    return ssm


def create(ssm):
    return ssm.put_parameter(Name="/app/host", Value="db.example", Type="String")["Version"]


def test_a_create_that_is_sent_again_gets_the_first_reply(emulator):
    ssm = repeating_client(emulator)
    with ThreadPoolExecutor(4) as attempts:
        assert list(attempts.map(create, [ssm] * 8)) == [1] * 8


def test_another_create_of_the_same_name_is_refused(emulator):
    ssm = emulator.client("ssm")
    create(ssm)
    with pytest.raises(ssm.exceptions.ParameterAlreadyExists):
        create(ssm)


def test_an_attempt_after_a_failed_one_is_carried_out(emulator):
    ssm = repeating_client(emulator)
    with pytest.raises(ssm.exceptions.ParameterNotFound):
        ssm.get_parameter(Name="/app/host")
    emulator.put("/app/host", "db.example")
    assert ssm.get_parameter(Name="/app/host")["Parameter"]["Value"] == "db.example"


def test_a_spent_change_set_gives_up_its_name_and_a_waiting_one_does_not(ministack):
    cloudformation, names = ministack.client("cloudformation"), {"StackName": "app", "ChangeSetName": "one-second"}
    template = "Resources: {T: {Type: 'AWS::SNS::Topic', Properties: {DisplayName: %s}}}"
    cloudformation.create_change_set(**names, ChangeSetType="CREATE", TemplateBody=template % "old")
    cloudformation.execute_change_set(**names)
    cloudformation.get_waiter("stack_create_complete").wait(StackName="app", WaiterConfig={"Delay": 0.05})
    for text, status in (("old", "UNAVAILABLE"), ("new", "AVAILABLE")):
        cloudformation.create_change_set(**names, TemplateBody=template % text)
        assert cloudformation.describe_change_set(**names)["ExecutionStatus"] == status
    with pytest.raises(cloudformation.exceptions.AlreadyExistsException):
        cloudformation.create_change_set(**names, TemplateBody=template % "newer")
