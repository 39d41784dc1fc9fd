"""`userdata diff --stack`."""

import pytest

from bridge.cloudformation.deployed.stack import DeployedStack, StackIdentity
from bridge.cloudformation.deployed.user_data import user_data_pairs
from bridge.userdata.compare import compare
from tests.support.building import build
from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.replies import described_stack

STACK = "stacks:\n  app: {template: app.yaml}"
DIFF = ("userdata", "diff", "--stack", "app", "--env", "dev")


def template(user_data, parameters):
    return (
        f"Parameters: {{{parameters}}}\nResources:\n  Topic: {{Type: AWS::SNS::Topic}}\n"
        "  Web:\n    Type: AWS::EC2::LaunchTemplate\n    Properties:\n      LaunchTemplateName: web\n"
        f"      LaunchTemplateData:\n        UserData: {user_data}\n"
    )


def deployed(aws, project):
    project.run("generate-params", "--env", "dev")
    deploy_stack(aws, project, "app", "dev")


def changed_lines(result):
    return [line for change in result.json["changes"] for line in change["diff"] if line[0] in "+-"]


def test_a_gzipped_script_that_arrives_as_a_parameter(project, aws):
    aws.put("/host", "one")
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Host }}\n")
    project.write("app.yaml", template("!Ref BootBase64", "BootBase64: {Type: String}"))
    write_manifest(project, "Host: /host\nBoot: {user_data: boot.sh, gzip: true}", STACK)
    before = project.run(*DIFF, expect=1)
    assert before.stderr == "warning: the stack app-dev is not deployed in us-east-1\n"
    assert before.stdout.startswith("app-dev Web: user data is added\n")
    deployed(aws, project)
    assert project.run(*DIFF).stdout == "No change in the text of user data (1 compared).\n"
    aws.put("/host", "two")
    by_deployed_name = project.run(
        "userdata", "diff", "--stack", "app-dev", "--env", "dev", "--format", "json", expect=1
    )
    assert changed_lines(by_deployed_name) == ["-echo one", "+echo two"]


def test_a_script_in_the_template_with_a_typed_parameter_and_a_resource(project, aws, wire):
    aws.put("/host", "one")
    script = '{"Fn::Base64": !Sub "#!/bin/sh\\necho ${Topic}\\necho ${Host}\\n"}'
    project.write("app.yaml", template(script, "Host: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /host}"))
    write_manifest(project, "", STACK)
    deployed(aws, project)
    reply = described_stack("app-dev", "CREATE_COMPLETE", parameters={"Host": "/host"}, resolved={"Host": "one"})
    wire.intercept = lambda call: reply if call.action == "DescribeStacks" else None
    project.run(*DIFF)
    aws.put("/host", "two")
    assert changed_lines(project.run(*DIFF, "--format", "json", expect=1)) == ["-echo one", "+echo two"]


def test_a_no_echo_value_is_neither_shown_nor_passed_as_unchanged(project, aws):
    project.write(
        "app.yaml", template('{"Fn::Base64": !Sub "#!/bin/sh\\necho ${Key}\\n"}', "Key: {Type: String, NoEcho: true}")
    )
    write_manifest(project, "Key: {value: first}", STACK)
    deployed(aws, project)
    assert project.run(*DIFF, "--set", "Key=second", expect=1).stdout == (
        "app-dev Web (it depends on the value of Key): the new user data is unknown until apply\n\n"
        "User data differs or may differ in 1 of 1.\n"
    )


REFERENCE = "'{{resolve:secretsmanager:tok}}'"


@pytest.mark.parametrize(
    ("parameters", "rest", "is_shown"),
    [
        ("", f"  Named: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: {REFERENCE}}}}}", True),
        ("", "", False),
        ("", f"Conditions: {{Unresolved: !Equals [{REFERENCE}, x]}}", False),
        (f"Old: {{Type: String, NoEcho: true, Default: {REFERENCE}}}", "", False),
    ],
    ids=["resolved", "absent", "in a condition", "in a NoEcho default"],
)
def test_a_removed_line_shows_only_if_the_stack_resolves_a_younger_secret(project, aws, parameters, rest, is_shown):
    """Any other stack may have had that secret's text in clear."""
    before = template('{"Fn::Base64": "#!/bin/sh\\necho old\\n"}', parameters)
    write_manifest(project, "Tok: {secret: tok}", STACK)
    aws.client("cloudformation").create_stack(StackName="app-dev", TemplateBody=before + rest)
    aws.put_secret("tok", "another")
    project.write("app.yaml", template('{"Fn::Base64": "#!/bin/sh\\necho new\\n"}', ""))
    result = project.run(*DIFF, "--format", "json", expect=1)
    assert result.json["changes"][0]["hidden"] is not is_shown
    assert changed_lines(result) == (["-echo old", "+echo new"] if is_shown else [])


def test_a_nested_stack_gets_its_parents_values(project, ministack):
    aws = ministack
    project.write(
        "child.yaml",
        template('{"Fn::Base64": !Sub "#!/bin/sh\\necho ${A}\\necho ${B}\\n"}', "A: {Type: String}, B: {Type: String}"),
    )
    child = "{TemplateURL: child.yaml, Parameters: {A: !Ref Name, B: !Ref Topic}}"
    project.write(
        "app.yaml",
        "Parameters: {Name: {Type: String}}\nResources:\n  Topic: {Type: AWS::SNS::Topic}\n"
        f"  Child: {{Type: AWS::CloudFormation::Stack, Properties: {child}}}\n",
    )
    write_manifest(project, "Name: {value: one}", STACK)
    project.run("generate-params", "--env", "dev")
    aws.client("s3").create_bucket(Bucket="templates")
    aws.client("s3").put_object(Bucket="templates", Key="child", Body=project.read("child.yaml"))
    packaged = project.read("app.yaml").replace("child.yaml", f"'{aws.url}/templates/child'")
    deploy_stack(aws, project, "app", "dev", template=packaged)
    project.run(*DIFF)
    result = project.run(*DIFF, "--set", "Name=two", "--format", "json", expect=1)
    assert (result.json["changes"][0]["name"], changed_lines(result)) == (
        "app-dev Child/Web",
        ["-echo one", "+echo two"],
    )


def pairs(project, old, new, *, child=None, resolved=None, keys=""):
    """In-process, against a stack that is deployed from `old`, and whose every child is `child`."""

    def stack(text, children):
        return DeployedStack(
            identity=where,
            parameters={},
            resolved=resolved or {},
            read_template=lambda: text,
            read_child=lambda name: children,
        )

    project.write("child.yaml", child or "")
    where = StackIdentity(region="us-east-1", account="1", name="app-dev", exports={})
    built = build(project, new, keys=keys, locked=True)
    return compare(user_data_pairs(built, stack(old, child and stack(child, None)), where))


def parent(url, parameters="{}"):
    return (
        "Parameters: {Token: {Type: String, NoEcho: true, Default: x}}\nResources:\n"
        f"  C: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: '{url}', Parameters: {parameters}}}}}\n"
    )


ECHO = '{"Fn::Base64": !Sub "echo ${Tok}"}'
UNDECIDED = (
    "Parameters: {P: {Type: String, NoEcho: true, Default: x}}\nConditions: {C: !Equals [!Ref P, x]}\nResources:\n"
    "  Web: {Type: AWS::EC2::LaunchTemplate, Properties: {LaunchTemplateData: !If [C, {UserData: b2xk}, {}]}}\n"
)
CIDR = template('{"Fn::Base64": !Join [",", !Cidr [10.0.0.0/16, 2, 8]]}', "")
ITEM = template('{"Fn::Base64": !Select [0, !Split [":", !Ref Topic]]}', "")


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        (*[parent("child.yaml", "{Tok: !Ref Token}")] * 2, {"child": template(ECHO, "Tok: {Type: String}")}),
        (UNDECIDED, UNDECIDED.replace("b2xk", "bmV3"), {}),
        (parent("https://example.com/1.yaml"), parent("https://example.com/2.yaml"), {}),
        (CIDR, CIDR.replace("10.0", "10.1"), {}),
        (ITEM, ITEM.replace("[0,", "[1,"), {}),
        (
            *[parent("child.yaml")] * 2,
            {
                "child": template(ECHO, "Tok: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/host}"),
                "resolved": {"Tok": "hidden"},
                "keys": "Hook: {ssm: /app/host, sensitive: true}",
            },
        ),
    ],
    ids=["passed NoEcho", "undecided", "child in S3", "function", "item of an attribute", "sensitive"],
)
def test_what_could_change_unseen_is_unknown(project, old, new, options):
    assert [(change.status, change.lines) for change in pairs(project, old, new, **options)] == [("unknown", ())]


def test_a_child_in_s3_that_does_not_change_is_passed_over(project):
    assert pairs(project, *[parent("https://example.com/1.yaml")] * 2) == []


def test_a_placeholder_is_not_taken_for_broken_yaml(project):
    script = '{Fn::Base64: !Sub "#cloud-config\\nruncmd: [echo, ${Topic}]\\n"}'
    where = StackIdentity(region="us-east-1", account="1", name="app", exports={})
    (change,) = compare(user_data_pairs(build(project, template(script, "")), None, where))
    assert (change.status, change.warnings) == ("added", ())


@pytest.mark.parametrize(("status", "exit_status"), [("UPDATE_COMPLETE", 0), ("UPDATE_IN_PROGRESS", 1)])
def test_a_parameter_that_nothing_binds_keeps_its_deployed_value(project, aws, wire, status, exit_status):
    project.write("app.yaml", template(ECHO, "Tok: {Type: String, Default: one}"))
    write_manifest(project, "", STACK)
    deployed(aws, project)
    reply = described_stack("app-dev", status, parameters={"Tok": "two"})
    wire.intercept = lambda call: reply if call.action == "DescribeStacks" else None
    changes = project.run(*DIFF, "--format", "json", expect=exit_status).json["changes"]
    assert [each["status"] for each in changes] == ["same", *["unknown"] * exit_status]
