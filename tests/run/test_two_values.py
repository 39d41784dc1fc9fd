"""One name has one value in a stack, where it is pinned in one place and floats in another."""

import re

import pytest

from tests.support.building import build
from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.status import STACK, TYPED, child, deploy_with_child, report, template
from tests.support.wire import failure

PROD = ("--env", "prod")
REFERENCE = "'{{resolve:ssm:/queue}}'"


def queue(name="Q", value=REFERENCE, more=""):
    return f"  {name}: {{Type: AWS::SQS::Queue, {more}Properties: {{QueueName: {value}}}}}\n"


def lock(project, aws, more=None, *, by_key=False):
    """A topic is told the name of a queue, by a pin or by a key."""
    aws.put("/queue", "old")
    told, parameters = ("!Ref Queue", ["Queue: {Type: String}"]) if by_key else (REFERENCE, [])
    project.write("app.yaml", template(told, parameters=parameters, more=queue() if more is None else more))
    write_manifest(project, "Queue: /queue", STACK)
    project.run("lock", *PROD)


def deployed(aws):
    """The name of the queue, and what the topic was told."""
    (url,), (topic,) = aws.client("sqs").list_queues()["QueueUrls"], aws.client("sns").list_topics()["Topics"]
    return url.rpartition("/")[2], aws.client("sns").get_topic_attributes(**topic)["Attributes"]["DisplayName"]


def release(project, aws):
    project.run("generate-params", *PROD)
    deploy_stack(aws, project, "app", "prod")


@pytest.mark.parametrize("by_key", [False, True], ids=["a pin", "a key"])
def test_a_new_stack_stops_until_the_lock_is_updated(project, ministack, by_key):
    lock(project, ministack, by_key=by_key)
    ministack.put("/queue", "new")
    before = project.files()
    stopped = project.run("generate-params", *PROD, expect=2).stderr
    assert (
        "Queue would have two values: AWS has moved on from the lock, and stack app-prod reads the latest "
        "in Q.QueueName, which this deploy creates"
    ) in " ".join(stopped.split())
    assert project.files() == before
    project.paste(re.findall(r"`(parambridge [^`]+)`", stopped)[0])
    release(project, ministack)
    assert deployed(ministack) == ("new", "new")


def test_pinned_creates_it_with_the_locked_value(project, ministack):
    lock(project, ministack)
    ministack.put("/queue", "new")
    stopped = project.run("generate-params", *PROD, expect=2).stderr
    (name,) = re.findall(r"list (\S+) under the stack's `pinned`", stopped)
    project.replace("params.yaml", "app.yaml", f"app.yaml, pinned: [{name}]")
    release(project, ministack)
    assert deployed(ministack) == ("old", "old")


def test_a_stack_that_has_the_resource_goes_on_and_status_says_so(project, ministack):
    lock(project, ministack)
    release(project, ministack)
    assert "moved on" not in report(project, expect=0)["values"][0]["note"]
    ministack.put("/queue", "new")
    project.run("generate-params", *PROD)
    note = "AWS has moved on from the lock, and stack app-prod reads the latest in Q.QueueName"
    for flags in ([], ["--pins-only"]):
        (row,) = report(project, *flags, expect=0)["values"]
        assert (row["state"], row["note"], row["fix"]) == ("floating", note, "parambridge update Queue --env prod")
    assert note in " ".join(project.run("status", *PROD, expect=0).stdout.split())

    project.write("app.yaml", project.read("app.yaml") + queue("Dead", "'{{resolve:ssm:/queue}}-dead'"))
    stopped = project.run("generate-params", *PROD, expect=2).stderr
    assert "the latest in Dead.QueueName, which" in stopped
    assert "`pinned`" not in stopped  # it would replace Q


def test_a_resource_of_a_nested_stack_counts_until_it_is_deployed(project, ministack):
    project.write("child.yaml", "Resources:\n" + queue())
    lock(project, ministack, child("child.yaml"))
    project.run("generate-params", *PROD)
    ministack.put("/queue", "new")
    assert "the latest in Child/Q.QueueName" in project.run("generate-params", *PROD, expect=2).stderr
    deploy_with_child(ministack, project)
    project.run("generate-params", *PROD)


def test_it_calls_no_more_than_it_needs(project, aws, wire):
    def calls(*flags, expect=0):
        wire.calls.clear()
        project.run("generate-params", *PROD, *flags, expect=expect)
        return {call.action for call in wire.calls} - {"GetCallerIdentity"}

    lock(project, aws, "", by_key=True)
    assert calls() == set()
    project.write("app.yaml", project.read("app.yaml") + queue())
    assert calls() == {"GetParameters"}
    aws.put("/queue", "new")
    assert calls(expect=2) == {"GetParameters", "DescribeStacks"}
    assert calls("--no-verify") == calls("--frozen") == set()


def test_a_new_version_with_the_same_text_stops_nothing(project, aws):
    lock(project, aws)
    aws.put("/queue", "new")
    aws.put("/queue", "old")
    project.run("generate-params", *PROD)


def test_a_stack_that_cannot_be_read_stops_the_run(project, aws, wire):
    lock(project, aws)
    aws.put("/queue", "new")
    wire.intercept = lambda call: failure("AccessDenied") if call.action == "DescribeStacks" else None
    stopped = project.run("generate-params", *PROD, expect=2).stderr
    assert "could not be checked" in stopped and "to skip the check, add --no-verify" in stopped


def test_a_name_that_cannot_be_read_stops_only_a_new_reader(project, aws, wire):
    lock(project, aws, by_key=True)
    aws.client("cloudformation").create_stack(StackName="app-prod", TemplateBody="Resources:\n" + queue(value="old"))
    wire.intercept = lambda call: failure("AccessDenied") if call.action == "GetParameters" else None
    project.run("generate-params", *PROD)
    project.write("app.yaml", project.read("app.yaml") + queue("Dead"))
    assert "could not be checked" in project.run("generate-params", *PROD, expect=2).stderr


HOST = "'{{resolve:ssm:/app/host}}'"
LOOP = "  Fn::ForEach::L:\n  - N\n  - [host, port]\n  - " + queue("Q&{N}", "!Sub '{{resolve:ssm:/app/${N}}}'").strip()
EVENT = f"{{E: {{Type: SQS, Properties: {{Queue: {HOST}}}}}}}"
TASK = "{ContainerDefinitions: [{Name: a, Secrets: [{Name: A, ValueFrom: /app/host}]}]}"
GLOBAL = f"  F: {{Type: AWS::Serverless::Function}}\nGlobals: {{Function: {{DurableConfig: {{A: {HOST}}}}}}}\n"
SUPPLIED = "Conditions: {C: !Equals [!Ref On, a]}\n"


@pytest.mark.parametrize(
    ("more", "parameters", "stack", "found"),
    [
        (LOOP + "\n", [], "", [("Qhost", True)]),
        (queue(value="!Ref P"), [f"P: {{Type: String, Default: {HOST}}}"], "", [("Q", True)]),
        (queue(value="!Ref P"), ["P: {Type: String}"], f"parameters: {{P: {{value: {HOST}}}}}", [("Q", True)]),
        (queue(value="!Ref P"), [f"P: {{Type: {TYPED}, Default: /app/host}}"], "unpinned: [/app/*]", [("Q", True)]),
        (f"  F: {{Type: AWS::Serverless::Function, Properties: {{Events: {EVENT}}}}}\n", [], "", [("FE*", True)]),
        (
            queue(value=HOST, more="Condition: C, ") + SUPPLIED,
            ["On: {Type: String}"],
            "supplied: ['On']",
            [("Q", False)],
        ),
        (queue(value=HOST, more="Condition: C, ") + "Conditions: {C: !Equals [a, b]}\n", [], "", []),
        (queue(value="'{{resolve:ssm:/app/port}}'"), [], "", []),
        (f"  Task: {{Type: AWS::ECS::TaskDefinition, Properties: {TASK}}}\n", [], "restart: [Task]", [("Task", True)]),
        (GLOBAL, [], "", [("F", True)]),
    ],
    ids=[
        "a loop",
        "a default",
        "passed",
        "typed",
        "an event",
        "undecided",
        "switched off",
        "another name",
        "task",
        "Globals",
    ],
)
def test_which_resources_read_the_floating_one(project, more, parameters, stack, found):
    text = template("!Ref Host", parameters=["Host: {Type: String}", *parameters], more=more)
    built = build(project, text, keys="Host: /app/host", stack=stack, locked=True)
    assert built.problems == ()
    assert [(re.sub(r"\W", "*", read.logical_id), read.is_certain) for read in built.floating_reads] == found


def test_a_reference_is_followed_into_the_nested_stack_that_gets_it(project):
    project.write("child.yaml", "Parameters: {P: {Type: String}}\nResources:\n" + queue(value="!Ref P"))
    nested = child("child.yaml").replace("TemplateURL", f"Parameters: {{P: {HOST}}}, TemplateURL")
    (read,) = build(project, template(HOST, more=nested), locked=True).floating_reads
    assert (read.path, read.logical_id, read.is_certain) == (("Child",), "Q", True)


def test_a_value_in_user_data_counts_as_locked(project):
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Host }}\n")
    text = template("!Ref Boot", parameters=["Boot: {Type: String}"], more=queue(value=HOST))
    built = build(project, text, keys="Host: /app/host\nBoot: {user_data: boot.sh}", locked=True)
    assert [read.logical_id for read in built.floating_reads] == ["Q"]


def test_a_held_secret_stops_only_a_new_reader(project, aws):
    aws.put_secret("db", "old")
    reference = "'{{resolve:secretsmanager:db}}'"
    project.write("app.yaml", template(reference, more=queue(value=reference)))
    write_manifest(project, "Db: {secret: db}", STACK)
    project.run("lock", *PROD)
    project.run("generate-params", *PROD)
    aws.put_secret("db", "new")
    project.run("update", "Db", *PROD, "--hold")
    stopped = project.run("generate-params", *PROD, expect=2).stderr
    assert "Db would have two values" in stopped and "which ends its hold" in stopped
    (row,) = report(project, "--pins-only", expect=0)["values"]
    assert (row["state"], row["fix"]) == ("floating", "") and "reads the latest in Q.QueueName" in row["note"]
    project.paste(re.findall(r"`(parambridge [^`]+)`", stopped)[0])
    project.run("generate-params", *PROD)
