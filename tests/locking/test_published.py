"""What `lock` and `update` record of the values that the manifest's own stacks and roots publish."""

from tests.support.status import template

PROD = ("--env", "prod")


def pin(name):
    return f"!Sub '{{{{resolve:ssm:{name}}}}}'"


def maker(*names, parameters=""):
    """A template that publishes these parameters."""
    resources = "".join(
        f"  P{n}: {{Type: AWS::SSM::Parameter, Properties: {{Name: !Sub '{name}', Type: String, Value: x}}}}\n"
        for n, name in enumerate(names)
    )
    return f"{parameters}\nResources:\n  Topic: {{Type: AWS::SNS::Topic}}\n{resources}"


def write(project, keys="{Vpc: /net/vpc}", *texts, makes=("/net/vpc",), rest=""):
    project.write(
        "params.yaml",
        "version: 1\nenvironments: {prod: {regions: [us-east-1], locked: true}}\n"
        f"parameters: {keys}\nstacks: {{net: {{template: net.yaml}}, app: {{template: app.yaml}}}}\n{rest}",
    )
    project.write("net.yaml", maker(*makes))
    project.write("app.yaml", template(*texts))


def test_the_lock_of_an_empty_account_serves_every_later_deploy(project, aws, wire, in_lock):
    pins = pin("/net/subnet"), pin("/other")
    write(project, "{Vpc: /net/vpc}", *pins, makes=("/net/vpc", "/net/subnet"))
    aws.put("/other", "x")
    project.run("lock", *PROD)
    assert in_lock("type") == {"/net/vpc": "Absent", "/net/subnet": "Absent", "/other": "String"}
    assert in_lock("publisher") == {"/net/vpc": "stack net", "/net/subnet": "stack net", "/other": None}
    assert not project.run("lock", *PROD, "--format", "json").json["changed"]

    for name in ("/net/vpc", "/net/subnet"):
        aws.put(name, "old", "new")
        wire.calls.clear()
        project.run("lock", *PROD, "--check")
        assert wire.calls == []
    project.run("generate-params", *PROD, "--stack", "app")
    assert "{{resolve:ssm:/net/subnet:2}}" in project.read("build/prod/us-east-1/app/template.yaml")
    assert project.external(env="prod")["Vpc"] == "new"

    project.run("lock", *PROD)
    assert project.external(env="prod", frozen="true")["Vpc"] == "new"


def test_hold_keeps_what_the_lock_has_until_an_update_names_it(project, aws, in_lock):
    write(project, "{Vpc: /net/vpc, Password: {secret: db}}")
    aws.put("/net/vpc", "old")
    first = aws.put_secret("db", "first")
    project.run("lock", *PROD)
    aws.put("/net/vpc", "new")
    aws.put_secret("db", "second")
    project.run("update", "Vpc", "Password", "--all", "--hold")
    project.run("update", *PROD, "--check")
    result = project.external(env="prod")
    assert (result["Vpc"], result["Password.version"]) == ("old", first)
    project.run("update", "Vpc", *PROD)
    aws.put("/net/vpc", "newer")
    assert (project.external(env="prod")["Vpc"], in_lock("held")) == ("newer", {"/net/vpc": None, "db": True})
