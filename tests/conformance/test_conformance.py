"""`make conformance`, against MiniStack."""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from tests.conformance.checks import CHECKS
from tests.conformance.report import table
from tests.conformance.verdicts import Refuted, Rejected, Result, refuted_by
from tests.support.environment import REPOSITORY
from tests.support.project import execute
from tests.support.replies import described_stack
from tests.support.wire import Wire, failure

pytestmark = pytest.mark.extended

ACCOUNT = "000000000000"
MAKE = ["make", "--no-print-directory", "-o", ".venv/.ready", "conformance"]
COMMAND = [sys.executable, "-m", "tests.conformance", "--account", ACCOUNT, "--region", "us-east-1"]
PAGE = (REPOSITORY / "docs/assumptions.md").read_text()
ROWS = [
    line.split("|")[1].strip(" `")
    for line in PAGE.partition("## Assumptions")[2].partition("\n## ")[0].splitlines()
    if line.startswith("|")
][2:]
# Another run's, so nearly ours.
OTHER = "parambridge-conformance-0123456789ab"


@pytest.fixture
def wire(ministack, monkeypatch):
    with Wire(ministack.url) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


def conformance(*options, **settings):
    return execute([*COMMAND, *options], cwd=REPOSITORY, **settings)


def started(*options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, "--yes", *options], cwd=REPOSITORY, text=True, **pipes)


def results(text):
    return {id: (verdict, why) for id, verdict, why in re.findall(r"(?m)^\| `(.+?)` \| (.+?) \| (.+) \|$", text)}


def everything(aws):
    stacks = aws.client("cloudformation").describe_stacks()["Stacks"]
    return [
        *(each["StackName"] for each in stacks if each["StackStatus"] != "DELETE_COMPLETE"),
        *(each["Name"] for each in aws.client("ssm").describe_parameters()["Parameters"]),
        *(
            each["Name"]
            for each in aws.client("secretsmanager").list_secrets(IncludePlannedDeletion=True)["SecretList"]
        ),
        *(each["Name"] for each in aws.client("s3").list_buckets()["Buckets"]),
        *(each["FunctionName"] for each in aws.client("lambda").list_functions()["Functions"]),
        *(each["name"] for each in aws.client("apigateway").get_rest_apis()["items"]),
        *(each["RoleName"] for each in aws.client("iam").list_roles()["Roles"]),
    ]


def with_bystanders(aws):
    aws.put(f"/{OTHER}/new-version/source", "theirs")
    aws.put_secret(f"{OTHER}-passed-secret/secret", "theirs")
    aws.client("s3").create_bucket(Bucket=f"{OTHER}-nested-pin")
    template = "Resources: {Topic: {Type: 'AWS::SNS::Topic'}}"
    aws.client("cloudformation").create_stack(StackName=f"{OTHER}-new-version", TemplateBody=template)
    return everything(aws)


def cloudformation_error(code, message):
    return 400, f"<ErrorResponse><Error><Code>{code}</Code><Message>{message}</Message></Error></ErrorResponse>"


def test_each_row_of_the_page_has_one_check():
    assert [each.id for each in CHECKS] == ROWS and len(set(ROWS)) == len(ROWS)
    assert all(bool(each.run and each.creates) != bool(each.why_not) for each in CHECKS)
    assert [each.id for each in CHECKS if not each.run] == ROWS[-9:] and "The last nine rows" in PAGE


def test_a_whole_run_holds_only_what_the_emulator_shows_and_removes_only_its_own(ministack, wire):
    before = with_bystanders(ministack)
    done = execute([*MAKE, f"ACCOUNT={ACCOUNT}", "REGION=us-east-1", "OPTIONS=--paid"], cwd=REPOSITORY, stdin="y\n")
    found = results(done.stdout)
    assert list(found) == ROWS
    assert "on an emulator, not on AWS" in done.stdout and ACCOUNT not in done.stdout
    unshown = {
        "public-reference": "an emulator treats a public parameter like any other (here, ",
        "nested-pin": "the control failed: a reference with no version gave '{{resolve:ssm:",
        "yaml-scalars": "an emulator has a YAML parser of its own (here, a bare Yes gave 'True'",
        "typed-version": "moto takes the version and MiniStack does not (here, the bare name deployed",
        "wrong-service": "an emulator does not check the type (here, an ssm reference to a SecureString deployed",
        "number-like-text": "an emulator has a YAML parser of its own (here, a bare 1234e56 stayed",
        "drift-aware": "inconclusive: a drift-aware change set missed even a resource that had drifted",
        "typed-read-back": "emulators show only the value (here, ",
        "not-ascii": "emulators keep the text (here, Zürich came back as Zürich",
        "public-versions": "the public parameter that it reads has no older version here",
        "reader-role": "the control failed: a read outside the prefix gave 'an answer'",
        "no-decryption": "the control failed: a read outside the prefix gave 'an answer'",
    } | {each.id: each.why_not for each in CHECKS if each.why_not}
    for id, (verdict, why) in found.items():
        assert verdict == ("not tried" if id in unshown else "held") and why.startswith(unshown.get(id, "")), (id, why)
    assert everything(ministack) == before
    (prefix,) = set(re.findall(r"parambridge-conformance-\w+", done.stderr))
    writes = [call for call in wire.calls if call.action.startswith(("Put", "Create", "Delete", "PUT", "DELETE"))]
    assert writes and all(prefix in f"{call.body}{call.path}" for call in writes)
    assert {call.body["Tier"] for call in wire.named("PutParameter")} == {"Standard"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (["REGION=us-east-1"], "name the account by its 12 digits"),
        ([f"ACCOUNT={ACCOUNT}"], "name the region"),
        (["ACCOUNT=111122223333", "REGION=us-east-1", "OPTIONS=--yes"], f"for the account {ACCOUNT}, not 111122223333"),
        ([f"ACCOUNT={ACCOUNT}", "REGION=us-east-1", "OPTIONS=--yes --remove parambridge"], "takes the whole prefix"),
    ],
)
def test_it_refuses_to_start(wire, variables, message):
    exported = {"ACCOUNT": ACCOUNT, "REGION": "us-east-1", "OPTIONS": "--yes"}
    done = execute([*MAKE, *variables], cwd=REPOSITORY, env=exported, stdin="y\n", expect=2)
    assert message in done.stderr and not done.stdout
    assert {call.action for call in wire.calls} <= {"GetCallerIdentity"}


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_it_says_what_it_will_create_and_waits_for_a_yes(wire, answer):
    done = conformance(stdin=answer, expect=2)
    assert re.search(r"new-version +a stack and 2 parameters", done.stderr) and "bucket" not in done.stderr
    assert done.stderr.endswith("Not started: the answer was not yes\n")
    assert [call.action for call in wire.calls] == ["GetCallerIdentity"]


def test_what_costs_is_not_tried_unless_asked_for(wire):
    paid = ["passed-secret", "nested-parameters", "nested-pin"]
    found = results(conformance("--yes", *(f"--only={id}" for id in paid)).stdout)
    assert found == dict.fromkeys(paid, ("not tried", "it needs something that is not free; add --paid"))
    assert [call.action for call in wire.calls] == ["GetCallerIdentity"]


def test_a_row_is_refuted_where_aws_does_otherwise_and_not_tried_where_it_denies(ministack, wire):
    denial = f"arn:aws:sts::{ACCOUNT}:assumed-role/dev/alice is not authorized in {ACCOUNT}"

    def intercept(call):
        if call.action == "LabelParameterVersion":
            return failure("AccessDeniedException", denial)
        if call.action == "CreateChangeSet" and "{{resolve" in call.body.get("Parameters.member.1.ParameterValue", ""):
            return cloudformation_error("ValidationError", "Parameter 'Given' must match pattern")
        return None

    wire.intercept = intercept
    done = conformance("--yes", "--only=constraint", "--only=passed-reference", "--only=last-modified", expect=1)
    found = results(done.stdout)
    assert found["constraint"] == ("refuted", "Parameter 'Given' must match pattern")
    assert found["passed-reference"] == ("not tried", "Parameter 'Given' must match pattern")
    assert found["last-modified"][0] == "not tried"
    assert found["last-modified"][1].endswith(": ARN is not authorized in ACCOUNT")
    assert "0 held, 1 refuted, 2 not tried" in done.stdout and everything(ministack) == []


@pytest.mark.parametrize(("is_as_assumed", "verdict"), [(True, "held"), (False, "refuted")])
def test_the_reader_roles_rows_where_a_stand_in_enforces_iam(ministack, wire, is_as_assumed, verdict):
    def intercept(call):
        is_outside = "/outside" in str(call.body)
        is_denied = call.body.get("WithDecryption") if is_as_assumed else call.action == "GetParametersByPath"
        is_role = call.action in ("GetParameters", "GetParametersByPath")  # the run's own reads are GetParameter
        return failure("AccessDeniedException") if is_role and (is_outside or is_denied) else None

    wire.intercept = intercept
    found = results(conformance("--yes", "--only=reader-role", "--only=no-decryption", expect=None).stdout)
    assert [each[0] for each in found.values()] == [verdict] * 2, found
    assert wire.named("GetParameters")[0].access_key != wire.named("PutParameter")[0].access_key
    assert everything(ministack) == []


@pytest.mark.parametrize(
    ("action", "answer", "verdict"),
    [
        (
            "GetParameters",
            failure("AccessDeniedException", "denied by a service control policy"),
            "not tried",
        ),
        ("ListExports", cloudformation_error("AccessDenied", "not yet"), "not tried"),
        ("CreateStack", cloudformation_error("ValidationError", "AssumeRolePolicyDocument: expected type"), "refuted"),
    ],
)
def test_the_reader_role_is_judged_only_by_what_it_causes(wire, action, answer, verdict):
    def intercept(call):
        is_outside = call.action == "GetParameters" and "/outside" in str(call.body)
        return answer if call.action == action else failure("AccessDeniedException") if is_outside else None

    wire.intercept = intercept
    assert results(conformance("--yes", "--only=reader-role", expect=None).stdout)["reader-role"][0] == verdict


@pytest.mark.parametrize(("sees_from", "verdict"), [("two", "refuted"), ("drifted", "held")])
def test_the_drift_aware_row_where_a_stand_in_sees_drift(ministack, wire, sees_from, verdict):
    """From that value on, the stand-in lists a change for each drift-aware change set."""
    change = "<member><ResourceChange><LogicalResourceId>Result</LogicalResourceId></ResourceChange></member>"
    result = f"<Status>CREATE_COMPLETE</Status><Changes>{change}</Changes>"

    def intercept(call):
        is_written = any(each.body["Value"] == sees_from for each in wire.named("PutParameter"))
        is_asked = is_written and call.action == "DescribeChangeSet"
        if is_asked and wire.named("CreateChangeSet")[-1].body.get("DeploymentMode") == "REVERT_DRIFT":
            return 200, f"<Response><DescribeChangeSetResult>{result}</DescribeChangeSetResult></Response>"
        return None

    wire.intercept = intercept
    assert results(conformance("--yes", "--only=drift-aware", expect=None).stdout)["drift-aware"][0] == verdict
    assert everything(ministack) == []


def test_a_token_that_cannot_be_sent_is_not_shown(wire):
    refused = conformance("--yes", env={"AWS_SESSION_TOKEN": "planted\r"}, expect=2).stderr
    assert "hold a line break" in refused and "planted" not in refused and wire.calls == []


def test_a_denial_refutes_nothing_even_if_its_words_match():
    with pytest.raises(Rejected), refuted_by("pattern"):
        raise Rejected("not authorized to use this pattern")
    with pytest.raises(Refuted), refuted_by("pattern"):
        raise Rejected("must match pattern")


def test_a_reason_stays_text_in_one_cell():
    account = SimpleNamespace(id=ACCOUNT, region="us-east-1", is_emulator=False)
    row = table(account, [Result("a", "refuted", "x | <b>\n\x1b*y*")]).splitlines()[-1]
    assert row == r"| `a` | refuted | x \| \<b\> \*y\* |"


@pytest.mark.parametrize(
    ("number", "during"),
    [(signal.SIGINT, "CreateStack"), (signal.SIGTERM, "ExecuteChangeSet"), (signal.SIGHUP, "CreateSecret")],
)
def test_a_run_that_is_interrupted_again_and_again_leaves_nothing(ministack, wire, number, during):
    """The first signal comes before a write has reached AWS, and another with each call of the removal."""
    before, busy = with_bystanders(ministack), []

    def intercept(call):
        if call.action == during:
            busy.append(3)
        if busy:
            os.kill(process.pid, number)
        if call.action == "DeleteStack" and busy[0]:
            return cloudformation_error("ValidationError", "it is in UPDATE_IN_PROGRESS state")
        if call.action == "DescribeStacks" and busy and busy[0]:
            busy[0] -= 1
            return described_stack(call.body["StackName"], "UPDATE_IN_PROGRESS")
        return None

    wire.intercept = intercept
    process = started("--paid", "--only=passed-secret")
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, everything(ministack)) == (130, before), stderr
    assert results(stdout) == {"passed-secret": ("not tried", "the run was interrupted")}
    assert stderr.count("Stopping.") > 1 and "Nothing is left." in stderr
    assert len(wire.named("DeleteStack")) == (during != "CreateSecret")


def test_a_run_whose_terminal_has_gone_still_removes_everything(ministack, wire):
    creating, closed = threading.Event(), threading.Event()

    def intercept(call):
        if call.action == "CreateStack":
            creating.set()
            closed.wait(60)

    wire.intercept = intercept
    with started("--only=retype") as process:
        assert creating.wait(60)
        process.stdout.close()
        process.stderr.close()
        process.send_signal(signal.SIGINT)
        closed.set()
    assert wire.named("DeleteStack") and everything(ministack) == []


def test_what_cannot_be_removed_is_named_and_the_printed_command_finishes(ministack, wire):
    before = with_bystanders(ministack)

    def intercept(call):
        is_denied = call.action in ("DeleteStack", "DELETE")
        return cloudformation_error("AccessDenied", "no deleting") if is_denied else None

    wire.intercept = intercept
    done = conformance("--yes", "--paid", "--only=passed-secret", "--only=nested-pin", expect=3)
    left = done.stderr.partition("These were not removed:\n")[2]
    assert re.search(r"stack \S+-nested-pin: .*no deleting", left) and re.search(r"bucket \S+-nested-pin: ", left)
    assert re.search(r"parameter \S+/source: its stack needs it", left)
    assert re.search(r"secret \S+/secret: its stack needs it", left)

    wire.intercept = lambda call: None
    finish = [*MAKE, *shlex.split(left.splitlines()[-1])[2:]]
    execute(finish, cwd=REPOSITORY, stdin="n\n", expect=2)
    assert everything(ministack) != before
    assert "Nothing is left." in execute(finish, cwd=REPOSITORY, stdin="y\n").stderr
    assert everything(ministack) == before


def test_a_stack_that_was_never_made_is_not_reported_as_left(ministack, wire):
    wire.intercept = lambda call: (
        cloudformation_error("AccessDenied", "no") if call.service == "cloudformation" else None
    )
    done = conformance("--yes", "--only=retype")
    assert results(done.stdout)["retype"][0] == "not tried" and "Nothing is left." in done.stderr
    assert everything(ministack) == []
