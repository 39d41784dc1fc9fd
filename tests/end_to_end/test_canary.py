"""Values that become secret after they were locked and deployed show in no command's output."""

import base64
import gzip
import json

from tests.support.canary import holds
from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.pages import shell
from tests.support.terraform import MODULES, Terraform

MARK = "planted-canary"
LOCK = "locks/prod.us-east-1.json"
FORMATS = ("text", "json", "markdown")
KEYS = """
Host: /host
Overwritten: /overwritten
Remade: /remade
Labelled: {ssm: /labelled, label: stable}
Fixed: {ssm: /fixed, version: 1}
Under: {ssm_path: /under}
Marked: {ssm: /marked}
Tree: {ssm_path: /tree}
Switched: /switched
Output: {terraform_output: tok, state: source/terraform.tfstate}
Packed: {ssm: /packed, decode: true}
Inner: {user_data: inner.sh}
Boot: {user_data: boot.sh, gzip: true}
Other: {user_data: other.sh, gzip: true}
"""
PLAIN = ("Overwritten", "Remade", "Labelled", "Fixed", "UnderA", "Marked", "TreeA", "Switched", "Output")
CONSUMERS = "stacks:\n  app: {template: app.yaml}\nterraform:\n  net: {dir: net, state: net/terraform.tfstate}"
TYPED = "{Type: 'AWS::SSM::Parameter::Value<String>', Default: /overwritten}"


def launch_template(name, user_data):
    properties = f"{{LaunchTemplateName: {name}, LaunchTemplateData: {{UserData: {user_data}}}}}"
    return f"  {name}: {{Type: AWS::EC2::LaunchTemplate, Properties: {properties}}}\n"


def write_code(project, names):
    project.write("inner.sh", "#!/bin/sh\n" + "".join(f"echo {{{{ bridge.{name} }}}}\n" for name in names[:2]))
    lines = "".join(f"echo {{{{ bridge.Host }}}} {{{{ bridge.{name} }}}}\n" for name in names)
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Host }}\n{{ bridge.Inner }}" + lines)
    plain = [name for name in names if name in PLAIN] + ["Typed"] * bool(names)
    declared = (f"  {name}: {TYPED if name == 'Typed' else '{Type: String}'}\n" for name in plain)
    script = json.dumps("#!/bin/sh\necho ${Host}\n" + "".join(f"echo ${{{name}}}\n" for name in plain))
    project.write(
        "app.yaml",
        "Parameters:\n  Host: {Type: String}\n  Boot: {Type: String}\n  BootBase64: {Type: String}\n"
        + "".join(declared)
        + "Resources:\n"
        + launch_template("Encoded", "!Ref BootBase64")
        + launch_template("Clear", '{"Fn::Base64": !Ref Boot}')
        + launch_template("Written", f'{{"Fn::Base64": !Sub {script}}}'),
    )


def write_output(project, *, sensitive):
    output = {"value": f"{MARK}-output", "type": "string", "sensitive": sensitive}
    project.write("source/terraform.tfstate", json.dumps({"version": 4, "outputs": {"tok": output}}))


def check(project, *commands, formats=FORMATS):
    for command in commands:
        for report in formats:
            flags = ["--format", report] if report else []
            result = project.run(*command.split(), *flags, expect=None)
            assert "Usage:" not in result.stderr, result.stderr
            assert not holds(result.stdout + result.stderr, MARK), f"{command}\n{result.stdout}\n{result.stderr}"


def test_the_search_finds_every_wrapping():
    text = f"echo {MARK}\n".encode()
    for data in (text, b"x" + text, b"xy" + text, gzip.compress(text), base64.b64encode(gzip.compress(text))):
        assert holds(f'"value": "{base64.b64encode(data).decode()}"', MARK)
    assert not holds(base64.b64encode(b"echo something else\n").decode(), MARK)


def test_a_value_that_becomes_secret_after_it_was_locked_and_deployed(project, ministack):
    aws, ssm = ministack, ministack.client("ssm")
    for name in ("overwritten", "remade", "labelled", "fixed", "under/a", "marked", "tree/a", "switched"):
        aws.put(f"/{name}", f"{MARK}-{name}")
    aws.label("/labelled", 1, "stable")
    aws.put("/packed", base64.b64encode(gzip.compress(f"{MARK}-packed\n".encode())).decode())
    aws.put("/host", "one")
    write_output(project, sensitive=False)
    write_code(project, (*PLAIN, "Packed"))
    project.write("other.sh", "#!/bin/sh\necho unrelated\n")
    write_manifest(project, KEYS, CONSUMERS)
    inputs = f'source = "{MODULES / "parameters"}"\n env = "prod"'
    project.write("net/main.tf", f'module "params" {{\n {inputs}\n}}\n')
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    deploy_stack(aws, project, "app", "prod")
    Terraform(project.folder / "net").init().apply()
    shell(project, "git init -q; git add locks; git -c user.name=t -c user.email=t@example.com commit -qm Lock")
    other = json.loads(project.read(LOCK))["entries"]["user_data:other.sh?gzip=true"]
    assert holds(project.read(LOCK), MARK) and holds(project.read("net/terraform.tfstate"), MARK)

    # The changes that only AWS and a state know of.
    ssm.delete_parameter(Name="/remade")
    for name in ("overwritten", "remade", "labelled", "fixed", "under/a", "packed"):
        aws.put(f"/{name}", f"{MARK}-{name}", type="SecureString")
    write_output(project, sensitive=True)
    aws.put("/host", "two")
    # The changes in the manifest.
    aws.put_secret("switched", f"{MARK}-switched")
    keys = KEYS.replace("/marked}", "/marked, sensitive: true}").replace("/tree}", "/tree, sensitive: true}")
    keys = keys.replace("Switched: /switched", "Switched: {secret: switched}")
    write_manifest(project, keys, CONSUMERS)
    check(project, "status * --env prod", "update Host --env prod --dry-run")
    check(
        project,
        "status --env prod --pins-only",
        "status Boot --env prod --root net",
        "update --env prod",
        "lock --env prod --check",
        "history * --all",
        "userdata diff --stack app --env prod",
        formats=["json"],
    )

    # The user takes the placeholders out, and then moves one other value.
    write_code(project, ())
    check(project, "update Host --env prod --dry-run", "update --stack app --env prod --dry-run")
    check(project, "status * --env prod", formats=["json"])
    check(project, "update Host --env prod", formats=["json"])
    assert not holds(project.read(LOCK), MARK)
    assert json.loads(project.read(LOCK))["entries"]["user_data:other.sh?gzip=true"] == other

    # The lock is made whole. The stack and the root still hold every value.
    gone = ("Output", "Packed", "Labelled", "Fixed")
    write_manifest(project, "\n".join(line for line in keys.splitlines() if not line.startswith(gone)), CONSUMERS)
    check(project, "update --env prod --dry-run")
    project.run("update", "--env", "prod")
    check(project, "diff --env prod --since HEAD --values", "history * --env prod", formats=["json"])
    check(project, "status * --env prod", "userdata diff --stack app --env prod --show-sensitive", "lint")
    check(project, "lock --env prod", formats=["json"])
    check(project, "generate-params --env prod --stdout -v", "tfvars --env prod", "init --stdout", formats=[None])
    assert not holds(json.dumps(project.external(env="prod")) + project.read(LOCK), MARK)
    changes = project.run("userdata", "diff", "--stack", "app", "--env", "prod", "--format", "json", expect=1).json
    assert [(each["status"], each["hidden"]) for each in changes["changes"]] == [("changed", True)] * 3
