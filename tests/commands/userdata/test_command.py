import pytest

from tests.support.wrappings import SCRIPT, b64, gz
from tests.terraform.test_plan import OTHER, plan, resource, text


def test_decode_says_what_it_took_off(project):
    result = project.run("userdata", "decode", "-", stdin=b64(b64(SCRIPT)))
    assert result.stdout == SCRIPT
    assert result.stderr == (
        "warning: standard input: the user data is base64-encoded twice: "
        "EC2 would not run it, as the instance would get base64 text\nencoding: base64+base64\n"
    )


@pytest.mark.parametrize("report", ["text", "markdown", "json"])
def test_controls_cannot_drive_the_terminal(project, report):
    project.write("old", SCRIPT)
    project.write("new", gz("#!/bin/sh\necho \x1b[2J\x9b\rhidden\n```\n"))
    for arguments, status in ((["decode", "new"], 0), (["diff", "old", "new"], 1)):
        printed = project.run("userdata", *arguments, "--format", report, expect=status).stdout
        assert "hidden" in printed and not set(printed) & set("\x1b\x9b\r")


def test_decode_reads_an_instance(project, aws):
    ec2 = aws.client("ec2")
    image = ec2.describe_images(Owners=["amazon"])["Images"][0]["ImageId"]
    instance = ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, UserData=gz(SCRIPT))["Instances"][0]
    result = project.run("userdata", "decode", "--instance", instance["InstanceId"])
    assert (result.stdout, result.stderr) == (SCRIPT, "encoding: base64+gzip\n")
    assert "InvalidInstanceID.NotFound" in project.run("userdata", "decode", "--instance", "i-0", expect=2).stderr


def test_decode_reads_a_launch_template(project, aws):
    ec2 = aws.client("ec2")
    ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData={"UserData": b64(SCRIPT)})
    for data in ({"InstanceType": "t3.micro"}, {"UserData": b64(OTHER)}):
        ec2.create_launch_template_version(LaunchTemplateName="web", LaunchTemplateData=data)
    expected = {"web": SCRIPT, "web:2": "", "web:latest": OTHER}
    assert {name: project.run("userdata", "decode", "--launch-template", name).stdout for name in expected} == expected
    refusal = project.run("userdata", "decode", "--launch-template", "web:", expect=2).stderr
    assert refusal.startswith("error: web: does not name a launch template's version\n")


def test_wrapping_alone_passes_and_line_ends_do_not(project):
    project.write("old", SCRIPT)
    assert project.run("userdata", "diff", "old", "-", stdin=b64(gz(SCRIPT))).stdout == (
        "old -> standard input: only the wrapping changes, the text is the same\n"
        "  wrapping: plain -> base64+gzip\n\nNo change in the text of user data (1 compared).\n"
    )
    assert project.run("userdata", "diff", "old", "-", stdin=SCRIPT.replace("\n", "\r\n"), expect=1).stdout == (
        "old -> standard input: only the line ends change\n  line ends: LF -> CRLF\n\nUser data differs in 1 of 1.\n"
    )


def test_both_files_faults_are_reported(project):
    project.write("old", gz(SCRIPT)[:-2])
    assert project.run("userdata", "diff", "old", "new", expect=2).stderr == (
        "error: old: the gzip is cut off\n  fix: copy or export the whole of it again\n"
        "error: cannot read new: No such file or directory\n  fix: check the path\n"
    )


@pytest.mark.parametrize("report", ["text", "markdown", "json"])
def test_sensitive_text_is_printed_only_on_request(project, report):
    project.write("plan.json", plan(resource(text(SCRIPT), text(OTHER), before_sensitive={"user_data": True})))
    arguments = ["userdata", "diff", "--plan", "plan.json", "--format", report]
    assert "reboot" not in project.run(*arguments, expect=1).stdout
    assert "+reboot" in project.run(*arguments, "--show-sensitive", expect=1).stdout


def test_an_unreadable_resource_does_not_hide_the_others(project):
    broken = resource(text(b64(SCRIPT)), text(SCRIPT), type="aws_launch_template")
    data = plan(broken, resource(text(SCRIPT), text(OTHER), actions=["delete", "create"]))
    result = project.run("userdata", "diff", "--plan", "-", "--format", "markdown", stdin=data, expect=2)
    assert result.stdout == (
        "### `aws_launch_template.web`: the user data cannot be read\n\n"
        "### `aws_instance.web`: the text changes\n\n- this replaces the resource\n\n"
        "```diff\n@@ -1,2 +1,3 @@\n #!/bin/sh\n echo café\n+reboot\n```\n\n"
        "User data differs or may differ in 2 of 2.\n"
    )
    assert result.stderr.startswith("error: aws_launch_template.web, new: the base64 holds characters that are not")
