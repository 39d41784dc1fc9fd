import json
from pathlib import Path

import pytest

from bridge.model.problems import BridgeError, Position
from bridge.terraform.plan import user_data_pairs
from bridge.userdata.compare import compare
from tests.support.wrappings import SCRIPT, b64, gz, sha1

AT = Position(Path("plan.json"))
OTHER = SCRIPT + "reboot\n"


def resource(before, after, *, type="aws_instance", actions=("update",), **marks):
    change = {"actions": actions, "before": before, "after": after, **marks}
    return {"address": f"{type}.web", "mode": "managed", "type": type, "name": "web", "change": change}


def plan(*resources, **more):
    return json.dumps({"format_version": "1.2", "resource_changes": resources, **more}).encode()


def statuses(data):
    return [(change.status, change.replaces, change.hidden) for change in compare(user_data_pairs(data, AT))]


def text(script):
    return {"user_data": script}


def fleet(*scripts):
    return {"launch_specification": [text(sha1(script)) for script in scripts]}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (resource(text(SCRIPT), text(OTHER), actions=["create", "delete"]), [("changed", True, False)]),
        (resource(text(SCRIPT), text(OTHER), type="aws_spot_instance_request"), [("changed", False, False)]),
        (resource(text(SCRIPT), {"user_data_base64": b64(gz(SCRIPT))}), [("wrapping", False, False)]),
        (
            resource(text(sha1(SCRIPT)), text(sha1(SCRIPT)) | {"user_data_base64": b64(OTHER)}),
            [("old-hashed", False, False)],
        ),
        (
            resource(None, text(SCRIPT), actions=["create"], after_unknown={"user_data_base64": True}),
            [("added", False, False)],
        ),
        (resource(text(SCRIPT), None, actions=["delete"], before_sensitive=True), [("removed", False, True)]),
        (resource(text(SCRIPT), text(OTHER), after_sensitive={"user_data": True}), [("changed", False, True)]),
        (resource(text(SCRIPT), text(OTHER), after_sensitive={"ami": True}), [("changed", False, False)]),
        (resource(text(SCRIPT), {}, after_unknown={"user_data": True}), [("unknown", False, False)]),
        (resource(text(SCRIPT), None, actions=["forget"]), []),
        (resource(text(SCRIPT), text(OTHER), type="aws_s3_bucket"), []),
        (resource(text(None), text("")), []),
        (
            resource(fleet("a", "b"), fleet("c", "a"), type="aws_spot_fleet_request"),
            [("same", False, False), ("new-hashed", False, False)],
        ),
    ],
    ids=lambda each: "",
)
def test_resources(change, expected):
    assert statuses(plan(change)) == expected


@pytest.mark.parametrize(("argument", "expected"), [("ami", []), ("user_data", [("unknown", False, False)])])
def test_an_attribute_that_is_only_computed_is_not_unknown_user_data(argument, expected):
    change = resource(None, {}, actions=["create"], after_unknown={"user_data": True, "user_data_base64": True})
    module = {"resources": [{"address": "aws_instance.web", "expressions": {argument: {}}}]}
    configuration = {"root_module": {"module_calls": {"app": {"module": module}}}}
    assert statuses(plan(change | {"module_address": 'module.app["a.b"]'}, configuration=configuration)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_as_powershell_saves_it(encoding):
    assert statuses(plan(resource(text(SCRIPT), text(OTHER))).decode().encode(encoding)) == [("changed", False, False)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PK\x03\x04", "plan.json: this is a saved plan, not its JSON"),
        (b"", "plan.json:1: the plan is not JSON: Expecting value"),
        (b"[" * 100_000, "plan.json: the plan is not JSON"),
        (b'{"format_version": "1.0", "values": {}}', "plan.json: this JSON is not a plan"),
        (plan(format_version="2.0"), "plan.json: the plan has format 2.0, not 1"),
        (plan(errored=True), "plan.json: planning failed, so the plan may lack changes"),
        (plan(resource(text(3), None)), "plan.json: the plan's resource_changes are not as Terraform writes them"),
    ],
    ids=lambda each: "",
)
def test_what_is_not_a_whole_plan_is_refused(data, message):
    with pytest.raises(BridgeError) as caught:
        user_data_pairs(data, AT)
    assert [problem.summary for problem in caught.value.problems] == [message]
