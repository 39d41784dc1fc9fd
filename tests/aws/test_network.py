"""AWS misbehaves: the right result, or exit 2 without waiting for ever."""

import itertools
import json
import re
import signal
import sys
import threading
from collections import Counter

import pytest

from bridge.aws.client import Aws, Connection
from bridge.aws.deadline import Deadline
from bridge.commands.external import answer
from bridge.model.problems import BridgeError
from bridge.terraform.external import Query
from tests.support.environment import NOWHERE
from tests.support.manifests import write_manifest
from tests.support.store import finish, start, write_keys
from tests.support.wire import CUT, DROP, STALL, TRICKLE, failure

HERE = Connection("us-east-1")
THROTTLE, CRASH = failure("ThrottlingException"), failure("InternalServerError", status=500)
GATEWAY = (502, "<html>Bad Gateway</html>")
CHECK = "  fix: check the network, the proxy, the region and AWS_ENDPOINT_URL"


def read(aws, name="/a"):
    return aws.call(HERE, "ssm:GetParameters", resource=name, Names=[name])["Parameters"][0]["Value"]


def without_targets(result):
    """Which target is the first to run out of time varies."""
    return re.sub(r" \[.*\]", "", result.stderr)


def at_first(*answers):
    waiting = iter(answers)
    return lambda call: next(waiting, None)


@pytest.mark.parametrize("fault", [THROTTLE, CRASH, GATEWAY, (429, ""), DROP, CUT], ids=str)
def test_a_passing_fault_only_delays(store, fault):
    store.fault = at_first(fault, fault)
    aws = Aws()
    assert read(aws) == "/a in us-east-1 at 1"
    assert aws.calls == {"ssm:GetParameters": 3}


def test_a_stalled_call_is_made_again(store, monkeypatch):
    monkeypatch.setenv("PARAMBRIDGE_TIMEOUT", "6")
    store.fault = at_first(STALL)
    assert read(Aws()) == "/a in us-east-1 at 1"


def test_a_long_run_does_not_use_up_its_retries(store, monkeypatch):
    monkeypatch.setattr(Deadline, "backoff", lambda *_: 0)
    count = itertools.count(1)
    store.fault = lambda call: CRASH if next(count) % 10 else None
    aws = Aws(max_rate=100_000)
    assert [read(aws, f"/{n}") for n in range(15)] == [f"/{n} in us-east-1 at 1" for n in range(15)]
    assert aws.calls == {"ssm:GetParameters": 150}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            THROTTLE,
            "AWS went on throttling ssm:GetParameters in us-east-1 through every retry\n"
            "  fix: try again later, or with a lower --max-rate",
        ),
        (
            CRASH,
            "AWS answered ssm:GetParameters in us-east-1 with a server error through every retry\n"
            "  fix: try again later",
        ),
        (DROP, f"ssm:GetParameters lost its connection to HOST through every retry\n{CHECK}"),
        (CUT, f"ssm:GetParameters lost its connection to HOST through every retry\n{CHECK}"),
        (STALL, f"ssm:GetParameters got no answer in time from HOST\n{CHECK}"),
        (TRICKLE, f"ssm:GetParameters got no answer in time from HOST\n{CHECK}"),
    ],
    ids=["throttle", "500", "drop", "cut", "stall", "trickle"],
)
def test_a_lasting_fault_is_named_and_no_call_follows_it(store, monkeypatch, fault, message):
    monkeypatch.setenv("PARAMBRIDGE_TIMEOUT", "1.5")
    store.fault = lambda call: fault
    aws = Aws()
    with pytest.raises(BridgeError) as raised:
        read(aws)
    assert str(raised.value) == message.replace("HOST", store.wire.url)
    with pytest.raises(BridgeError) as again:
        aws.account(Connection("eu-west-1"))
    assert (again.value, list(aws.calls)) == (raised.value, ["ssm:GetParameters"])


def test_a_refused_connection_is_tried_again_though_aws_has_never_answered(monkeypatch):
    """As while a runner's proxy or DNS comes up. Only the deadline, or the user's own limit, ends the attempts."""
    aws = Aws()

    def backoff(deadline, failures):
        if failures == 20:
            deadline.give_up()
        return 0

    monkeypatch.setattr(Deadline, "backoff", backoff)
    with pytest.raises(BridgeError, match=f"ssm:GetParameters cannot reach {NOWHERE}"):
        read(aws)
    assert aws.calls == {"ssm:GetParameters": 20}


def test_a_refusal_is_not_retried(store):
    store.fault = lambda call: failure("AccessDeniedException")
    with pytest.raises(BridgeError, match="access denied"):
        read(Aws())
    assert len(store.wire.calls) == 1


def test_the_clock_runs_from_the_later_of_the_call_and_the_last_answer(monkeypatch):
    deadline = Deadline()
    assert deadline.left(since=100, now=110) == 20
    monkeypatch.setattr("time.monotonic", lambda: 108)
    deadline.answered()
    assert (deadline.left(since=100, now=110), deadline.left(since=109, now=110)) == (28, 29)


@pytest.mark.parametrize("name", ["PARAMBRIDGE_TIMEOUT", "AWS_MAX_ATTEMPTS"])
@pytest.mark.parametrize("text", ["soon", "0", "inf", "-3"])
def test_a_mistyped_setting_is_refused(store, monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    with pytest.raises(BridgeError, match=f"^{name} must be a number of .* from 1, not '{text}'"):
        read(Aws())


def test_eighty_batches_come_right_through_a_mix_of_faults(project, store):
    faults = itertools.cycle([None] * 6 + [THROTTLE, None, CRASH, None, DROP, None, CUT])
    store.fault = lambda call: next(faults)
    write_keys(project, 800)
    result = project.external(env="dev")
    assert [result[f"K{n}"] for n in range(800)] == [f"/dev/{n} in us-east-1 at 1" for n in range(800)]


def test_thirty_targets_of_eighty_batches_wait_once_not_once_each(project, store):
    store.fault = lambda call: TRICKLE if call.service == "ssm" else None
    write_keys(project, 800, envs=[f"e{n}" for n in range(10)], regions=["us-east-1", "us-west-2", "eu-west-1"])
    result = project.run("lock", "--all", env={"PARAMBRIDGE_TIMEOUT": "3"}, expect=2)
    assert without_targets(result) == f"error: ssm:GetParameters got no answer in time from {store.wire.url}\n{CHECK}\n"
    assert len(store.wire.named("GetParameters")) <= 14 * 8  # the targets at once, and the calls at once of each
    assert [path.name for path in project.folder.iterdir()] == ["params.yaml"]


def test_a_region_that_is_down_changes_no_lock_in_another(project, store):
    write_keys(project, 1, regions=["us-east-1", "eu-west-1"])
    project.run("lock", "--all")
    before, store.version = project.files(), 2
    store.fault = lambda call: CRASH if (call.region, call.service) == ("eu-west-1", "ssm") else None
    result = project.run("update", "--all", env={"PARAMBRIDGE_TIMEOUT": "2"}, expect=2)
    assert result.stderr.startswith("error: AWS answered ssm:GetParameters in eu-west-1 with a server error")
    assert "[dev in eu-west-1, account 123456789012]\n" in result.stderr
    assert Counter(call.region for call in store.wire.named("GetParameters"))["us-east-1"] == 2
    assert project.files() == before


def test_a_download_is_retried_if_it_breaks_off_and_given_up_if_it_trickles(project, store):
    state = (200, {"version": 4, "outputs": {"id": {"value": "vpc-1"}}})
    write_manifest(project, "Id: {terraform_output: id, state: 's3://states/net'}")
    store.fault = at_first(CUT, state)
    assert project.external(env="dev", keys="Id")["Id"] == "vpc-1"
    store.fault = lambda call: TRICKLE
    query = json.dumps({"env": "dev", "keys": "Id"})
    result = project.run("external", stdin=query, env={"PARAMBRIDGE_TIMEOUT": "1"}, expect=2)
    assert result.stderr == f"error: s3:GetObject got no answer in time from {store.wire.url}\n{CHECK}\n"


@pytest.mark.parametrize("body", ["", "{}", "<html>Sign in to the network</html>", "<html><p>"], ids=range(4))
@pytest.mark.parametrize(
    "entry",
    [
        "{ssm: /a, default: x}",
        "{ssm_path: /a}",
        "{secret: a}",
        "{stack_output: a.B}",
        "{export: a}",
        "{lambda_layer: a}",
        "{ami: a, owners: [self]}",
        "{value: '${account}'}",
        "{ssm: /a, role_arn: 'arn:aws:iam::123456789012:role/reader'}",
    ],
)
def test_a_reply_that_is_not_from_aws_is_an_error(project, store, entry, body):
    store.fault = lambda call: (200, body)
    manifest = write_manifest(project, f"A: {entry}")
    with pytest.raises(BridgeError):
        answer(Query(env="dev", keys="A", manifest=str(manifest)))


def test_pages_that_go_in_a_circle_are_refused(store):
    tokens = itertools.cycle("ab")
    store.fault = lambda call: (200, {"Parameters": [], "NextToken": next(tokens)})
    with pytest.raises(BridgeError, match="on /p gives the same page again and again"):
        list(Aws().pages(HERE, "ssm:GetParametersByPath", resource="/p", Path="/p"))


def test_signing_in_may_take_longer_than_a_call_may(project, store):
    keys = json.dumps({"Version": 1, "AccessKeyId": "slow-key", "SecretAccessKey": "x"})
    helper = project.write("sign_in.py", f"import time; time.sleep(3); print({keys!r})")
    config = project.write("config", f"[profile slow]\ncredential_process = '{sys.executable}' '{helper}'\n")
    write_keys(project, 1)
    variables = {"AWS_CONFIG_FILE": str(config), "PARAMBRIDGE_TIMEOUT": "2"}
    project.run("lock", "--all", "--profile", "slow", env=variables)
    assert {call.access_key for call in store.wire.calls} == {"slow-key"}


def test_a_profile_whose_role_gets_no_answer_is_tried_by_one_target_only(project, store):
    role = "role_arn = arn:aws:iam::123456789012:role/reader\nsource_profile = base\n"
    profiles = "".join(f"[profile {env}]\n{role}" for env in "abc")
    config = project.write("config", f"[profile base]\naws_access_key_id = k\naws_secret_access_key = x\n{profiles}")
    write_keys(project, 1, envs="abc", regions=["eu-west-1"])
    project.replace("params.yaml", "{regions", "{profile: '${env}', regions")
    store.fault = lambda call: STALL
    result = project.run("lock", "--all", env={"AWS_CONFIG_FILE": str(config), "PARAMBRIDGE_TIMEOUT": "1"}, expect=2)
    message = f"error: sts:GetCallerIdentity got no answer in time from {store.wire.url}\n{CHECK}\n"
    assert without_targets(result) == message
    assert [(call.action, call.region) for call in store.wire.calls] == [("AssumeRole", "eu-west-1")] * 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_ends_a_wait_for_aws_and_drops_what_was_staged(project, store, number):
    waiting = threading.Event()

    def stall_one_region(call):
        if (call.region, call.service) == ("eu-west-1", "ssm"):
            if any(project.folder.rglob("*.parambridge-tmp")):
                waiting.set()
                return STALL
            return CRASH
        return None

    store.fault = stall_one_region
    write_keys(project, 1, regions=["us-east-1", "eu-west-1"])
    process = start(project, "generate-params", "--all", env={"PARAMBRIDGE_TIMEOUT": "3000"})
    reached = waiting.wait(120)
    process.send_signal(number)
    assert (finish(process), reached) == ((2, "", "\nerror: interrupted\n"), True)
    assert [path.name for path in project.folder.iterdir()] == ["params.yaml"]
