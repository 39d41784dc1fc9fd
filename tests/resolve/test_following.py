"""What a run gives for a value that a stack or a root of the manifest publishes."""

import base64
import gzip
import json

import pytest

from tests.support.canary import holds
from tests.support.environment import NOWHERE
from tests.support.manifests import write_manifest
from tests.support.status import template
from tests.support.wire import failure

PROD = ("--env", "prod")
BOTH = pytest.mark.parametrize("env", ["dev", "prod"])
OFFLINE = {"AWS_ENDPOINT_URL": NOWHERE}
STACKS = "stacks:\n  net: {template: net.yaml}\n  db: {template: db.yaml}\n  app: {template: app.yaml}\n"
ROOT = "terraform:\n  infra: {dir: infra, state: infra.tfstate}\n"


def making(*names):
    return "".join(
        f"  P{n}: {{Type: AWS::SSM::Parameter, Properties: {{Name: {name}, Type: String, Value: x}}}}\n"
        for n, name in enumerate(names)
    )


def write(project, keys, *texts, parameters=(), rest="", **options):
    """The stack net publishes /net/vpc and /net/subnet, and db publishes /db/host and the secret db."""
    write_manifest(project, keys, STACKS + rest, **options)
    project.write("net.yaml", template(more=making("/net/vpc", "/net/subnet")))
    secret = "  S: {Type: AWS::SecretsManager::Secret, Properties: {Name: db, GenerateSecretString: {}}}\n"
    project.write("db.yaml", template(more=making("/db/host") + secret))
    project.write("app.yaml", template(*texts, parameters=parameters))


def write_state(project, **outputs):
    project.write("infra.tfstate", json.dumps({"version": 4, "outputs": outputs}))


def generate(project, name="prod", *flags, **options):
    return project.run("generate-params", "--env", name, "--stack", "app", *flags, **options)


def copy(project, env="prod"):
    return project.read(f"build/{env}/us-east-1/app/template.yaml")


def given(result):
    return {key: text for key, text in result.items() if "." not in key and key[0] != "_"}


def test_a_locked_run_gives_the_present_value_and_a_frozen_one_the_last_seen(project, aws):
    keys = "Vpc: /net/vpc\nSize: /size\nPassword: {secret: db}"
    write(project, keys, "'{{resolve:ssm:/db/host}}'", parameters=["Vpc: {Type: String}", "Size: {Type: String}"])
    for name in ("/net/vpc", "/db/host", "/size"):
        aws.put(name, "old")
    first = aws.put_secret("db", "first")
    project.run("lock", *PROD)
    for name in ("/net/vpc", "/db/host", "/size"):
        aws.put(name, "new")

    generate(project)
    assert project.parameters("app", "prod") == {"Vpc": "new", "Size": "old"}
    assert "{{resolve:ssm:/db/host:2}}" in copy(project)

    generate(project, "prod", "--frozen", env=OFFLINE)
    assert project.parameters("app", "prod") == {"Vpc": "old", "Size": "old"}
    assert "{{resolve:ssm:/db/host:1}}" in copy(project)

    second = aws.put_secret("db", "second")
    assert project.external(env="prod", keys="Password")["Password.version"] == second
    assert project.external(env="prod", keys="Password", frozen="true")["Password.version"] == first


def test_a_held_value_does_not_follow_and_a_failed_read_never_falls_back_on_the_lock(project, aws, wire):
    write(project, "Vpc: /net/vpc\nSubnet: /net/subnet")
    aws.put("/net/vpc", "old")
    aws.put("/net/subnet", "old")
    project.run("lock", *PROD)
    project.run("update", "Vpc", *PROD, "--hold")
    aws.put("/net/vpc", "new")
    wire.calls.clear()
    assert project.external(env="prod", keys="Vpc")["Vpc"] == "old"
    assert wire.calls == []
    wire.intercept = lambda call: failure("AccessDeniedException") if call.action == "GetParameters" else None
    assert "ssm:GetParameters" in project.external(env="prod", keys="Subnet", expect=2).stderr


@BOTH
def test_each_publisher_gets_one_error_that_says_what_to_deploy(project, aws, env):
    pins = "'{{resolve:ssm:/net/subnet}}'", "'{{resolve:ssm:/db/host}}'", "'{{resolve:ssm:/net/subnet}}'"
    write(project, "Vpc: /net/vpc", *pins, parameters=["Vpc: {Type: String}"])
    project.run("lock", *PROD)
    assert generate(project, env, expect=2).stderr == (
        "error: params.yaml:6: Vpc and /net/subnet wait for stack net, and do not exist yet\n"
        "  fix: deploy stack net first\n"
        "error: app.yaml:5: the parameter /db/host does not exist in us-east-1\n  fix: deploy stack db first\n"
    )
    for name in ("/net/vpc", "/net/subnet", "/db/host"):
        aws.put(name, "made")
    generate(project, env)
    assert project.parameters("app", env) == {"Vpc": "made"}


def test_a_frozen_run_stops_for_a_value_that_waited_until_it_is_locked(project, aws):
    write(project, "Vpc: /net/vpc", parameters=["Vpc: {Type: String}"])
    project.run("lock", *PROD)
    aws.put("/net/vpc", "made")
    stopped = generate(project, "prod", "--frozen", env=OFFLINE, expect=2).stderr
    assert stopped == (
        "error: params.yaml:6: Vpc: /net/vpc did not exist when it was locked\n"
        "  fix: deploy stack net first, and run `parambridge lock --env prod --stack app`\n"
    )
    project.paste(stopped.split("`")[1])
    generate(project, "prod", "--frozen", env=OFFLINE)
    assert project.parameters("app", "prod") == {"Vpc": "made"}


def test_code_that_cannot_be_read_does_not_hide_that_a_value_is_missing(project, aws):
    write(project, "Vpc: /net/vpc")
    project.write("net.yaml", "Resources: [")
    project.write("locks/dev.us-east-1.json", "damaged")
    assert project.external(env="dev", keys="Vpc", expect=2).stderr == (
        "error: params.yaml:6: Vpc: the parameter /net/vpc does not exist in us-east-1\n"
        "  fix: create it, or correct the name\n"
    )


@BOTH
def test_only_a_query_with_no_keys_leaves_out_what_waits(project, aws, env):
    write(project, "Size: /size\nHost: /db/host\nNet: {ssm_path: /net}\nBoot: {user_data: boot.sh}")
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Host }}\n")
    aws.put("/size", "large")
    project.run("lock", *PROD)
    found = project.external(env=env)
    assert given(found) == {"Size": "large"}
    assert found["_warnings"].splitlines() == [
        f"{key} is left out: it waits for stack {publisher}"
        for key, publisher in {"Host": "db", "NetSubnet": "net", "NetVpc": "net", "Boot": "db"}.items()
    ]
    for keys, publisher in {"Host": "db", "H*": "db", "Boot": "db", "Net": "net", "NetV*": "net"}.items():
        assert f"fix: deploy stack {publisher} first" in project.external(env=env, keys=keys, expect=2).stderr
    aws.put("/net/vpc", "vpc-1")
    aws.put("/db/host", "db")
    assert given(project.external(env=env)).keys() == {"Size", "Host", "NetVpc", "Boot"}


@BOTH
def test_no_default_of_a_template_stands_in_for_a_value_that_waits_under_a_path(project, aws, env):
    write(project, "Net: {ssm_path: /net}", parameters=["NetSubnet: {Type: String, Default: none}"])
    aws.put("/net/vpc", "vpc-1")
    project.run("lock", *PROD)
    assert generate(project, env, expect=2).stderr.endswith("fix: deploy stack net first\n")
    aws.put("/net/subnet", "subnet-1")
    generate(project, env)
    assert project.parameters("app", env) == {"NetSubnet": "subnet-1"}


@BOTH
def test_a_glob_waits_for_all_that_is_published_under_its_path(project, aws, env):
    write(project, "Net: {ssm_path: /net}")
    aws.put("/net/vpc", "vpc-1")
    project.run("lock", *PROD)
    refused = project.run("external", stdin=json.dumps({"env": env, "keys": "Net*"}), expect=2).stderr
    assert "fix: deploy stack net first; if that cannot make it" in refused
    aws.put("/net/subnet", "subnet-1")
    assert given(project.external(env=env, keys="Net*")) == {"NetVpc": "vpc-1", "NetSubnet": "subnet-1"}


def test_a_live_glob_does_not_wait_for_what_a_condition_may_have_switched_off(project, aws):
    write(project, "Net: {ssm_path: /net}\nNat: /nat")
    optional = making("/net/vpc", "/net/nat").replace("P1: {", "P1: {Condition: HasNat, ")
    conditions = "Conditions:\n  HasNat: !Equals [!Ref Nat, wanted]\n"
    project.write("net.yaml", conditions + template(parameters=["Nat: {Type: String}"], more=optional))
    aws.put("/net/vpc", "vpc-1")
    assert given(project.external(env="dev", keys="Net*")) == {"NetVpc": "vpc-1"}


def test_the_parameter_file_of_a_manifest_with_no_stacks_never_lacks_a_value_that_waits(project, aws):
    write_manifest(project, "Vpc: {terraform_output: vpc, root: infra}", ROOT)
    project.write("infra/main.tf", 'output "vpc" { value = "x" }')
    assert project.run("generate-params", "--env", "dev", expect=2).stderr.endswith("fix: deploy root infra first\n")


def test_user_data_is_built_again_from_a_followed_value(project, aws):
    write(project, "Host: /db/host\nInner: {user_data: inner.sh}\nBoot: {user_data: boot.sh, gzip: true}")
    project.write("inner.sh", "#!/bin/sh\necho {{ bridge.Host }}")
    project.write("boot.sh", "{{ bridge.Inner }} again\n")
    project.run("lock", *PROD)
    for host in ("first", "second"):
        aws.put("/db/host", host)
        found = project.external(env="prod", keys="Boot")
        expected = f"#!/bin/sh\necho {host} again\n"
        assert found["Boot"] == gzip.decompress(base64.b64decode(found["Boot.base64"])).decode() == expected
        project.run("lock", *PROD)


@BOTH
def test_a_published_secret_waits_until_it_has_a_value(project, aws, env):
    write(project, "Password: {secret: db}", "'{{resolve:secretsmanager:db}}'")
    aws.client("secretsmanager").create_secret(Name="db")
    project.run("lock", *PROD)
    assert generate(project, env, expect=2).stderr.endswith("fix: deploy stack db first\n")
    version = aws.put_secret("db", "first")
    generate(project, env)
    assert f"{{{{resolve:secretsmanager:db:SecretString:::{version}}}}}" in copy(project, env)


def test_a_followed_value_that_has_become_secret_is_given_neither_as_it_was_nor_as_it_is(project, aws):
    keys = "Host: /db/host\nBoot: {user_data: boot.sh}\nOut: {terraform_output: out, root: infra}"
    write(project, keys, parameters=["Host: {Type: String}"], rest=ROOT)
    project.write("infra/main.tf", 'output "out" { value = "x" }')
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Host }}\n")
    aws.put("/db/host", "canary-old")
    write_state(project, out={"value": "canary-old"})
    project.replace("params.yaml", "infra.tfstate}", "infra.tfstate, keys: ['*']}")
    project.run("lock", *PROD)
    aws.put("/db/host", "canary-new", type="SecureString")
    write_state(project, out={"value": "canary-new", "sensitive": True})

    found = project.external(env="prod", keys="Host")
    assert (found["Host.ref"], given(found)) == ("{{resolve:ssm-secure:/db/host:2}}", {})
    refused = project.external(env="prod", keys="Boot,Out", expect=2).stderr
    assert "Host is a secret, and user data is not" in refused and "out of infra.tfstate is sensitive" in refused
    assert not holds(json.dumps(found) + refused, "canary")


def test_a_followed_value_that_may_be_a_credential_stays_out_of_the_copy_and_of_messages(project, aws):
    typed = "'AWS::SSM::Parameter::Value<String>'"
    parameters = [
        f"Url: {{Type: {typed}, Default: /db/host}}",
        f"Hidden: {{Type: {typed}, Default: /net/subnet}}",
        "Vpc: {Type: String, MaxLength: 40}",
    ]
    write(project, "Vpc: /net/vpc", "!Ref Url", "!Ref Hidden", parameters=parameters)
    hiding = f"Parameters:\n  Hidden: {{Type: {typed}, Default: /net/subnet, NoEcho: true}}\n"
    project.write("db.yaml", hiding + project.read("db.yaml"))
    for name in ("/db/host", "/net/vpc", "/net/subnet"):
        aws.put(name, "plain")
    project.run("lock", *PROD)
    aws.put("/db/host", "postgres://app:canary@db")
    aws.put("/net/subnet", "canary")
    aws.put("/net/vpc", "postgres://app:canary@db")

    printed = generate(project).stderr
    assert project.parameters("app", "prod") == {
        "Url": "{{resolve:ssm:/db/host:2}}",
        "Hidden": "{{resolve:ssm:/net/subnet:2}}",
        "Vpc": "postgres://app:canary@db",
    }
    assert (project.folder / "build/prod/us-east-1/app/params.json").stat().st_mode & 0o077 == 0
    aws.put("/net/vpc", f"postgres://app:canary@{'long' * 10}")
    printed += generate(project, expect=2).stderr
    assert "the value for Vpc" in printed and not holds(printed + copy(project), "canary")


@BOTH
def test_tfvars_stops_for_anothers_value_and_lets_a_root_with_no_keys_make_its_own(project, aws, env):
    write(project, "Vpc: /net/vpc\nOwn: /own\nUnused: /db/host", rest=ROOT)
    project.write(
        "infra/main.tf",
        """
        variable "vpc" { default = "none" }
        variable "own" { default = "first" }
        resource "aws_ssm_parameter" "own" {
          name  = "/own"
          type  = "String"
          value = var.own
        }
        """,
    )
    project.run("lock", *PROD)
    assert project.run("tfvars", "--env", env, expect=2).stderr == (
        "error: params.yaml:6: Vpc: the parameter /net/vpc does not exist in us-east-1\n  fix: deploy stack net first\n"
    )
    aws.put("/net/vpc", "vpc-1")
    assert "own is left out: root infra has yet to make Own" in project.run("tfvars", "--env", env).stderr
    assert json.loads(project.read(f"build/{env}/us-east-1/infra.tfvars.json")) == {"vpc": "vpc-1"}


def test_a_value_that_waits_does_not_let_a_credential_of_the_same_root_into_the_lock(project, aws):
    write(project, "Vpc: /net/vpc\nLogin: /login", rest=ROOT.replace("}", ", keys: [Vpc, Login]}"))
    project.write("infra/main.tf", 'variable "login" { sensitive = true }')
    aws.put("/login", "canary")
    assert "Login may be a credential" in project.run("lock", *PROD, expect=2).stderr


@BOTH
def test_a_stack_does_not_wait_for_itself(project, aws, env):
    write(project, "Own: {ssm_path: /own}\nFirst: {ssm: /first, default: '1'}")
    parameters = ["OwnName: {Type: String, Default: start}", "First: {Type: String}"]
    own = template("'{{resolve:ssm:/own/name}}'", parameters=parameters, more=making("/own/name", "/first"))
    project.write("app.yaml", own)
    project.run("lock", *PROD)
    generate(project, env)
    assert project.parameters("app", env) == {"First": "1"}
    aws.put("/own/name", "made")
    generate(project, env)
    assert project.parameters("app", env) == {"First": "1", "OwnName": "made"}

    project.replace("params.yaml", ", default: '1'", "")
    refused = generate(project, env, expect=2).stderr
    assert refused == (
        "error: params.yaml:7: First: the parameter /first does not exist in us-east-1\n"
        "  fix: stack app makes it, so it cannot wait for it: take it from the resource that makes it, "
        "or read it through a key that has a `default`\n"
    )
    assert project.run("lock", *PROD, expect=2).stderr == refused


def test_worker_processes_follow_and_wait_as_one_process_does(project, aws):
    keys = "Host: /db/host\nBoot: {user_data: boot.sh}"
    write(project, keys, "'{{resolve:ssm:/net/vpc}}'", parameters=["Boot: {Type: String}"])
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Host }}\n")
    project.run("lock", *PROD)
    one, two = (("generate-params", "--all", "--jobs", jobs) for jobs in "12")
    waits = project.run(*two, expect=2).stderr
    assert "deploy stack db first" in waits and waits == project.run(*one, expect=2).stderr
    aws.put("/db/host", "db")
    aws.put("/net/vpc", "vpc-1")
    project.run(*two)
    assert project.parameters("app", "prod") == {"Boot": "#!/bin/sh\necho db\n"}
    files = project.files()
    project.run(*one)
    assert project.files() == files
