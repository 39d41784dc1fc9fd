"""Credentials of every kind are planted, every command is run in every format, and then `git add .`."""

import json

import click

from bridge.cli.group import parambridge
from tests.support.canary import holds
from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.project import execute

MARK = "planted-credential"
PARAMETERS = {
    "/app/API_KEY": f"{MARK}-name",
    "/app/url": f"postgres://app:{MARK}-url@db/x",
    "/app/pem": f"-----BEGIN PRIVATE KEY-----\n{MARK}-pem\n-----END PRIVATE KEY-----",
    "/app/header": f"{MARK}-noecho",
    "/app/salt": f"{MARK}-variable",
    "/tree/token": f"{MARK}-path",
    "/typed/DB_PASSWORD": f"{MARK}-typed",
    "/typed/hidden": f"{MARK}-typed-noecho",
    "/pin/CLIENT_SECRET": f"{MARK}-pin",
    "/app/host": "db.internal",
}
UNSETTLED = """
Maps: {ssm: /app/API_KEY}
Url: {ssm: /app/url}
Pem: {ssm: /app/pem}
Header: {ssm: /app/header}
Salt: {ssm: /app/salt}
Tree: {ssm_path: /tree}
"""
CONSUMERS = """
stacks:
  app: {template: app.yaml, parameter_file: private.json}
terraform:
  net: {dir: net, snapshot: "net/${env}.json", environments: [prod]}
  live: {dir: net, environments: [dev]}
"""
PLAIN = ("Maps", "Url", "Pem", "TreeToken", "Host", "GithubToken")
HIDDEN = ("Header", "FromFile", "FromSet")
TYPED = "Type: 'AWS::SSM::Parameter::Value<String>'"
TEMPLATE = (
    "Parameters:\n"
    + "".join(f"  {name}: {{Type: String}}\n" for name in PLAIN)
    + "".join(f"  {name}: {{Type: String, NoEcho: true}}\n" for name in HIDDEN)
    + f"  Typed: {{{TYPED}, Default: /typed/DB_PASSWORD}}\n"
    + f"  TypedHidden: {{{TYPED}, Default: /typed/hidden, NoEcho: true}}\n"
    + "Resources:\n"
    + "".join(
        f"  {name}Topic: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: !Ref {name}}}}}\n"
        for name in (*PLAIN, *HIDDEN, "Typed", "TypedHidden")
    )
    + "  Pin: {Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:ssm:/pin/CLIENT_SECRET}}'}}\n"
)
SET = f"--set FromSet={MARK}-set --set GithubToken={MARK}-set-name"
LIVE = [f"generate-params --env dev {SET}", f"generate-params --env dev {SET} --out out", f"status * --env dev {SET}"]
COMMANDS = [
    f"lock --env prod {SET}",
    f"lock --env prod {SET} --check",
    f"update --env prod {SET} --values --dry-run",
    f"update --env prod {SET} --values",
    f"generate-params --env prod {SET} -v",
    f"generate-params --env prod {SET} --stdout",
    f"status * --env prod {SET}",
    f"status --env prod {SET} --pins-only",
    "tfvars --all",
    "tfvars --env dev --out vars",
    "diff --env prod --since HEAD",
    "diff --env prod --since HEAD --values",
    "history * --all",
    "uses --env prod",
    "graph --env prod",
    "lint",
    "targets",
    "init --stdout",
    "userdata diff --stack app --env prod",
]


def formats_of(command):
    found = parambridge
    for word in command.split():
        if isinstance(found, click.Group):
            found = found.get_command(click.Context(found), word)
    choices = [each.type.choices for each in found.params if "--format" in each.opts]
    return [["--format", name] for name in choices[0]] if choices and command != "init --stdout" else [[]]


def git(project, *arguments):
    return execute(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], cwd=project.folder)


def run_all(project, commands):
    """After each run, git is given all that it will take."""
    for command in commands:
        for flags in formats_of(command):
            result = project.run(*command.split(), *flags, expect=None)
            assert "Usage:" not in result.stderr, result.stderr
            assert not holds(result.stdout + result.stderr, MARK), f"{command} {flags}\n{result.stdout}{result.stderr}"
            git(project, "add", ".")
            assert not holds(git(project, "diff", "--cached", "--text").stdout, MARK), f"{command} {flags}"


def test_no_credential_is_printed_or_staged(project, ministack):
    for name, text in PARAMETERS.items():
        ministack.put(name, text)
    project.write("app.yaml", TEMPLATE)
    project.write("private.json", json.dumps({"FromFile": f"{MARK}-file"}))
    project.write(".gitignore", "/private.json\n")
    project.write("net/main.tf", 'variable "salt" {\n  sensitive = true\n}\nvariable "host" {}\n')
    write_manifest(project, UNSETTLED + "Host: /app/host", CONSUMERS)
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "start")

    stopped = project.run("lock", "--env", "prod", *SET.split(), expect=2).stderr
    keys = [line.split()[2] for line in stopped.splitlines() if "may be a credential" in line]
    assert sorted(keys) == ["Header", "Maps", "Pem", "Salt", "TreeToken", "Url"], stopped
    run_all(project, [*COMMANDS[:3], *LIVE, "tfvars --env dev", "tfvars --env dev --out vars"])
    project.run("generate-params", "--env", "dev", "--format", "cli", *SET.split())
    assert project.parameters("app", "dev")["Maps"] == f"{MARK}-name"

    write_manifest(project, UNSETTLED.replace("}", ", sensitive: true}") + "Host: /app/host", CONSUMERS)
    project.write("net/main.tf", 'variable "host" {}\n')
    project.run("lock", "--env", "prod", *SET.split())
    project.run("generate-params", "--env", "prod", *SET.split())
    deploy_stack(ministack, project, "app", "prod")
    for name, text in PARAMETERS.items():
        ministack.put(name, f"{text} ")
    run_all(project, COMMANDS)
    assert not holds(json.dumps(project.external(env="prod")), MARK)
    staged = git(project, "ls-files").stdout.split()
    assert {"locks/prod.us-east-1.json", "net/prod.json"} <= set(staged)
