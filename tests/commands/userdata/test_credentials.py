"""What may be a credential is printed only with --show-sensitive."""

import pytest

from bridge.terraform.plan import user_data_pairs
from bridge.userdata.compare import compare
from bridge.userdata.credential_lines import mask
from tests.commands.userdata.test_stack_diff import DIFF, STACK, changed_lines, deployed, template
from tests.support.manifests import write_manifest
from tests.support.wrappings import b64, gz
from tests.terraform.test_plan import AT, plan, resource, text

JSON, SHOW = ("--format", "json"), "--show-sensitive"
KEY = "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("export DB_PASSWORD='hunter2 x'", "export DB_PASSWORD='<hidden>"),
        ("  api_key: hunter2", "  api_key: <hidden>"),
        ("mysql --password hunter2", "mysql --password <hidden>"),
        ('$AdminPassword = "hunter2"', '$AdminPassword = "<hidden>'),
        ("git clone https://me:hunter2@example.com/a b", "git clone <hidden> b"),
        ("AWS_SECRET_ACCESS_KEY=/hunter2", "AWS_SECRET_ACCESS_KEY=<hidden>"),
        ("aws configure set aws_secret_access_key hunter2", "aws configure set aws_secret_access_key <hidden>"),
        ("TOKEN=-hunter2", "TOKEN=<hidden>"),
        ("DB_PASSWORD=%hunter2", "DB_PASSWORD=<hidden>"),
        ("DB_PASSWORD='$hunter2'", "DB_PASSWORD='<hidden>"),
        ("<password>hunter2</password>", "<password><hidden>"),
        ("- password: |\n    hunter2\n  user: app", "- password: |\n    <hidden>\n  user: app"),
        (KEY, "<hidden>\n<hidden>\n<hidden>"),
        (KEY.replace("\n", "\\n"), "<hidden>"),
    ],
)
def test_a_credential_in_a_line_is_masked(line, shown):
    for end in ("\n", "\r\n"):
        assert mask(f"a\n{line}\nb\n".replace("\n", end)) == f"a\n{shown}\nb\n".replace("\n", end)


def test_lines_that_fetch_or_only_name_one_stay():
    script = (
        'TOKEN=$(curl -H "X-aws-ec2-metadata-token-ttl-seconds: 60" "$URL")\nPASSWORD="${DB_PASSWORD}"\n'
        "SECRET_ARN=arn:aws:x\nlock_passwd: true\ndocker login --password-stdin registry\nTOKEN_FILE=/run/a\n"
        "set PASSWORD=%DB_PASSWORD%\nget token >/run/a\nget_token > a\ncontent: |\n  text\n"
    )
    assert mask(script) == script


@pytest.mark.parametrize("report", ["text", "markdown", "json"])
def test_a_launch_templates_password_is_masked(project, aws, report):
    data = {"UserData": b64(gz("#!/bin/sh\nDB_PASSWORD=hunter2\nreboot\n"))}
    aws.client("ec2").create_launch_template(LaunchTemplateName="web", LaunchTemplateData=data)
    command = ("userdata", "decode", "--launch-template", "web", "--format", report)
    result = project.run(*command)
    assert "hunter2" not in result.stdout + result.stderr and "reboot" in result.stdout and SHOW in result.stderr
    assert "hunter2" in project.run(*command, SHOW).stdout


def script(line):
    return text(f"#!/bin/sh\n{line}\n")


def test_a_diff_masks_both_sides(project):
    project.write("plan.json", plan(resource(script(KEY), script(KEY.replace("hunter2", "hunter3") + "\nreboot"))))
    command = ("userdata", "diff", "--plan", "plan.json", *JSON)
    result = project.run(*command, expect=1)
    assert changed_lines(result) == ["-<hidden>", "+<hidden>", "+reboot"] and result.json["changes"][0]["masked"]
    assert changed_lines(project.run(*command, SHOW, expect=1)) == ["-hunter2", "+hunter3", "+reboot"]


def read(type, marks=None, **values):
    resources = [{"mode": "data", "type": type, "values": values, "sensitive_values": marks or {}}]
    return {"prior_state": {"values": {"root_module": {"child_modules": [{"resources": resources}]}}}}


def variable(name, **declared):
    return {
        "variables": {name: {"value": "hunter3"}},
        "configuration": {"root_module": {"variables": {name: declared}}},
    }


@pytest.mark.parametrize(
    ("more", "is_hidden"),
    [
        (variable("db_password"), True),
        (variable("x", sensitive=True), True),
        (variable("host"), False),
        (read("external", result={"ApiKey": "hunter3"}), True),
        (read("external", result={"Host": "hunter3", "ApiKey.name": "login"}), False),
        (read("aws_ssm_parameter", {"value": True}, name="/db/password", value="hunter3"), True),
        (read("aws_ssm_parameter", {"value": True}, name="/db/host", value="hunter3"), False),
        (read("random_password", {"result": True}, result="hunter3"), True),
    ],
)
def test_a_plans_credential_hides_the_diff_that_holds_it(more, is_hidden):
    pairs = user_data_pairs(plan(resource(script("login hunter2"), script("login hunter3")), **more), AT)
    (change,) = compare(pairs)
    assert (change.hidden, "hunter" in str(change.lines)) == (is_hidden, not is_hidden)
    assert "+login hunter3" in compare(pairs, show_sensitive=True)[0].lines


def check_hidden(project, *more):
    result = project.run(*DIFF, *more, *JSON, expect=1)
    assert "hunter" not in result.stdout + result.stderr and result.json["changes"][0]["hidden"]
    assert changed_lines(project.run(*DIFF, *more, *JSON, SHOW, expect=1)) == ["-login hunter2", "+login hunter3"]


def test_a_stacks_parameter_with_a_credentials_name(project, aws):
    user_data = '{"Fn::Base64": !Sub "#!/bin/sh\\nlogin ${DbPassword}\\n"}'
    project.write("app.yaml", template(user_data, "DbPassword: {Type: String}"))
    write_manifest(project, "", "stacks:\n  app: {template: app.yaml, parameters: {DbPassword: {value: hunter2}}}")
    deployed(aws, project)
    check_hidden(project, "--set", "DbPassword=hunter3")


def test_a_key_in_a_stacks_script_until_the_manifest_calls_it_harmless(project, aws):
    aws.put("/a", "hunter2")
    project.write("boot.sh", "#!/bin/sh\nlogin {{ bridge.ApiKey }}\n")
    project.write("app.yaml", template("!Ref BootBase64", "BootBase64: {Type: String}"))
    write_manifest(project, "ApiKey: {ssm: /a}\nBoot: {user_data: boot.sh, gzip: true}", STACK)
    deployed(aws, project)
    aws.put("/a", "hunter3")
    check_hidden(project)
    project.replace("params.yaml", "ssm: /a", "ssm: /a, sensitive: false")
    assert changed_lines(project.run(*DIFF, *JSON, expect=1)) == ["-login hunter2", "+login hunter3"]
