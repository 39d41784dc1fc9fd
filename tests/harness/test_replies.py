"""The emulators answer as AWS does."""

import pytest


@pytest.mark.parametrize("name", ["aws", "ministack"])
def test_a_reply_says_by_which_version_or_label_a_parameter_was_asked_for(request, name):
    emulator = request.getfixturevalue(name)
    emulator.put("/app/host", "one", "two", "three")
    emulator.label("/app/host", 2, "stable")
    reply = emulator.client("ssm").get_parameters(Names=["/app/host", "/app/host:1", "/app/host:stable"])
    found = {parameter.get("Selector"): parameter["Value"] for parameter in reply["Parameters"]}
    assert found == {None: "three", ":1": "one", ":stable": "two"}
