"""`status` and `lint` on a CDK app's stacks."""

import json

from tests.cdk.conftest import App
from tests.support.deploying import deploy_stack


def test_status_compares_our_values_and_leaves_the_cdks_own_alone(project, synthesized, ministack):
    def drop_nested_stacks(template):
        template["Resources"] = {name: each for name, each in template["Resources"].items() if "Nested" not in name}
        properties = {"DisplayName": "{{resolve:ssm:/app/floating}}"}
        template["Resources"]["Floating"] = {"Type": "AWS::SNS::Topic", "Properties": properties}

    def states(expect):
        report = project.run("status", "--env", "dev", "--stack", "web", "--format", "json", expect=expect)
        assert "/cdk" not in report.stdout and "Theirs" not in report.stdout
        return {row["address"]: row["state"] for row in report.json["targets"][0]["values"]}

    app = App(project, synthesized)
    app.edit("Web.template.json", drop_nested_stacks)
    app.configure(select="Web", parameters={"Link": "Host.ref"})
    for name in ("/app/host", "/app/floating", "/cdk/exports/Web/x", "/cdk-bootstrap/hnb659fds/version"):
        ministack.put(name, "30")
    app.generate()
    theirs = [{"ParameterKey": "Theirs", "ParameterValue": "given to the CLI"}]
    template = json.dumps(app.read("Web.template.json"))
    deploy_stack(ministack, project, "web", "dev", name="Web", template=template, parameters=theirs)
    assert states(0) == {"ssm:/app/host": "ok", "ssm:/app/floating": "floating"}
    ministack.put("/app/host", "31")
    assert states(1) == {"ssm:/app/host": "differs", "ssm:/app/floating": "floating"}
    assert project.run("userdata", "diff", "--env", "dev", "--stack", "Web").stdout == "No user data was found.\n"


def test_lint_reads_the_selected_stacks_and_their_nested_templates(app):
    app.configure(select="Web")
    expected = "0 findings in 5 templates; pinning leaves 1 reference unversioned (see --format json)\n"
    assert app.project.run("lint").stderr == expected
