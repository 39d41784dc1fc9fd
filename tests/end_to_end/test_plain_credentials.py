"""A credential that is stored as a plain String reaches no lock, snapshot or report."""

import base64
import json

import pytest

from tests.support.canary import holds
from tests.support.manifests import write_manifest, write_template

MARK = "planted-credential"
LOCK = "locks/prod.us-east-1.json"
STACK = "stacks:\n  app: {template: app.yaml}"
HIDDEN = "Header: {Type: String, NoEcho: true}"
TYPED = "{Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/header"
FIX = "give Header `sensitive: true` to pass it as a reference, or `sensitive: false` if its text may be committed"


def entry(project, address):
    return json.loads(project.read(LOCK))["entries"][address]


def silent(project, command, expect=0):
    result = project.run(*command.split(), expect=expect)
    assert not holds(result.stdout + result.stderr, MARK), result
    return result


def with_text_in_the_lock(project, address, text):
    """As an earlier release wrote it."""
    lock = json.loads(project.read(LOCK))
    lock["entries"][address].pop("withheld", None)
    lock["entries"][address]["value"] = text
    project.write(LOCK, json.dumps(lock))


@pytest.mark.parametrize(
    ("source", "text", "parameter", "reason"),
    [
        ("/app/API_KEY", MARK, "Header", "the name /app/API_KEY says so"),
        ("/app/header", f"postgres://app:{MARK}@db/x", "Header", "it holds a URL with a password"),
        ("/app/header", MARK, HIDDEN, "it feeds Header, whose value is hidden"),
    ],
)
def test_a_key_stops_the_lock_until_it_says_which_it_is(project, aws, source, text, parameter, reason):
    aws.put(source, text)
    write_template(project, "app.yaml", parameter)
    write_manifest(project, f"Header: {{ssm: {source}}}", STACK)
    before = project.files()
    for command in ("lock --env prod", "update --env prod", "lock --env prod --stack app"):
        assert silent(project, command, expect=2).stderr == (
            f"error: params.yaml:6: Header may be a credential, so no lock takes its text: {reason}\n  fix: {FIX}\n"
        )
    assert project.files() == before

    write_manifest(project, f"Header: {{ssm: {source}, sensitive: true}}", STACK)
    silent(project, "lock --env prod")
    silent(project, "generate-params --env prod")
    assert project.parameters("app", "prod") == {"Header": f"{{{{resolve:ssm:{source}:1}}}}"}
    assert MARK not in project.read(LOCK)

    write_manifest(project, f"Header: {{ssm: {source}, sensitive: false}}", STACK)
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    assert project.parameters("app", "prod") == {"Header": text}


def test_a_value_that_gains_a_password_stops_the_update(project, aws):
    aws.put("/app/url", "postgres://db/x")
    write_manifest(project, "Url: /app/url")
    project.run("lock", "--env", "prod")
    aws.put("/app/url", f"postgres://app:{MARK}@db/x")
    for command in ("update --env prod", "update Url --env prod --dry-run --format json"):
        assert "Url may be a credential" in silent(project, command, expect=2).stderr
    assert "behind" in silent(project, "status --env prod --pins-only --format json").stdout
    assert entry(project, "ssm:/app/url")["value"] == "postgres://db/x"


def test_a_key_that_is_switched_to_a_credential_is_not_quoted(project, aws):
    aws.put("/app/a", "one")
    aws.put("/app/DB_PASSWORD", MARK)
    write_manifest(project, "Setting: /app/a")
    project.run("lock", "--env", "prod")
    write_manifest(project, "Setting: /app/DB_PASSWORD")
    assert "Setting may be a credential" in silent(project, "lock --env prod", expect=2).stderr


def test_an_encoded_value_is_judged_by_what_it_decodes_to(project, aws):
    aws.put("/app/packed", base64.b64encode(f"-----BEGIN PRIVATE KEY-----\n{MARK}\n".encode()).decode())
    write_manifest(project, "Packed: {ssm: /app/packed, decode: true}")
    assert "it holds a private key" in silent(project, "lock --env prod", expect=2).stderr


def test_a_paths_key_or_a_further_key_settles_what_is_below_it(project, aws):
    aws.put("/app/host", "db")
    aws.put("/app/token", MARK)
    write_manifest(project, "App: {ssm_path: /app}")
    said = silent(project, "lock --env prod", expect=2).stderr
    assert "params.yaml:6: AppToken may be a credential" in said and "AppHost" not in said
    advised = said.split("`")[1]

    write_manifest(project, f"App: {{ssm_path: /app}}\n{advised}")
    silent(project, "lock --env prod")
    result = project.external(env="prod")
    assert (result["AppHost"], result["AppToken.ref"]) == ("db", "{{resolve:ssm:/app/token:1}}")
    assert MARK not in project.read(LOCK) + json.dumps(result)

    write_manifest(project, "App: {ssm_path: /app, sensitive: false}")
    project.run("lock", "--env", "prod")
    assert project.external(env="prod")["AppToken"] == MARK


def test_locking_one_stack_takes_in_no_credential_of_the_same_path(project, aws):
    aws.put("/app/host", "db")
    aws.put("/app/token", MARK)
    write_template(project, "app.yaml", "AppHost")
    write_manifest(project, "App: {ssm_path: /app}", STACK)
    silent(project, "lock --env prod --stack app")
    assert MARK not in project.read(LOCK)
    assert "AppToken may be a credential" in project.external(env="prod", expect=2).stderr


def test_false_in_one_environment_does_not_settle_another(project, aws):
    aws.put("/token", MARK)
    aws.put("/prod/host", "db")
    write_manifest(project, "Token: {ssm: /token, environments: {dev: {sensitive: false}}}\nHost: /${env}/host")
    assert "Token may be a credential" in silent(project, "lock --env prod", expect=2).stderr


def test_an_output_can_only_be_declared_harmless(project, aws):
    state = {"version": 4, "outputs": {"token": {"value": MARK, "type": "string"}}}
    project.write("net.tfstate", json.dumps(state))
    key = "Token: {{terraform_output: token, state: '${{env}}/../net.tfstate'{}}}"
    write_manifest(project, key.format(""), environments="version: 1\nenvironments:\n  prod: {regions: [us-east-1]}\n")
    assert "keep the credential in Secrets Manager" in silent(project, "lock --env prod", expect=2).stderr
    project.replace("params.yaml", key.format(""), key.format(", sensitive: true"))
    assert "Token cannot be sensitive" in silent(project, "lock --env prod", expect=2).stderr
    project.replace("params.yaml", "true", "false")
    project.run("lock", "--env", "prod")
    assert MARK in project.read(LOCK)


def test_what_the_manifest_itself_holds_stops_nothing(project, aws):
    keys = "Password: {value: local}\nToken: {ssm: /none/token, default: none}"
    write_template(project, "app.yaml", "Password: {Type: String, NoEcho: true}", "Token")
    write_manifest(project, keys, STACK)
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    assert project.parameters("app", "prod") == {"Password": "local", "Token": "none"}


def test_a_script_with_a_credential_stops_the_lock(project, aws):
    project.write("rotate-password", f"#!/bin/sh\ngit clone https://ci:{MARK}@example.com/app\n")
    write_manifest(project, "Boot: {user_data: rotate-password}")
    assert "it holds a URL with a password" in silent(project, "lock --env prod", expect=2).stderr
    project.replace("rotate-password", MARK, "$TOKEN")
    project.run("lock", "--env", "prod")


@pytest.mark.parametrize("parameter", ["Header", HIDDEN])
def test_an_old_lock_opens_and_its_next_write_takes_a_keys_text_out(project, aws, parameter):
    name = "/app/header" if parameter == HIDDEN else "/app/token"
    aws.put(name, MARK)
    write_template(project, "app.yaml", parameter)
    write_manifest(project, f"Header: {{ssm: {name}, sensitive: false}}", STACK)
    project.run("lock", "--env", "prod")
    project.replace("params.yaml", ", sensitive: false", "")

    silent(project, "generate-params --env prod")
    assert project.parameters("app", "prod") == {"Header": MARK}
    silent(project, "status * --env prod --format json", expect=1)
    assert silent(project, "lock --env prod", expect=2).stderr.count("error:") == 1

    write_manifest(project, f"Header: {{ssm: {name}, sensitive: true}}", STACK)
    said = silent(project, "lock --env prod").stderr
    assert f"the lock held the text of {name}" in said and "fix: change the credential" in said
    assert MARK not in project.read(LOCK)
    assert silent(project, "lock --env prod").stderr == ""


@pytest.mark.parametrize("flags", ["", " --stack other"])
def test_an_old_locks_next_write_takes_out_what_no_key_names(project, aws, flags):
    aws.put("/app/header", MARK)
    aws.put("/app/host", "db")
    write_template(project, "app.yaml", f"DbPassword: {TYPED}}}")
    write_template(project, "other.yaml", "Host")
    write_manifest(project, "Host: /app/host", f"{STACK}\n  other: {{template: other.yaml}}")
    project.run("lock", "--env", "prod")
    with_text_in_the_lock(project, "ssm:/app/header", MARK)

    aws.put("/app/host", "db2")
    assert "fix: change the credential" in silent(project, f"update Host --env prod{flags}").stderr
    assert MARK not in project.read(LOCK)
    silent(project, "generate-params --env prod")
    assert project.parameters("app", "prod") == {"DbPassword": "{{resolve:ssm:/app/header:1}}"}


def test_what_one_template_hides_no_other_puts_in_the_lock(project, aws):
    aws.put("/app/header", MARK)
    aws.put("/app/host", "db")
    write_template(project, "app.yaml", f"Header: {TYPED}, NoEcho: true}}")
    write_template(project, "other.yaml", f"Header: {TYPED}}}")
    write_manifest(project, "Host: /app/host", f"{STACK}\n  other: {{template: other.yaml}}")
    silent(project, "lock --env prod")
    silent(project, "generate-params --env prod")
    assert not any(MARK.encode() in content for content in project.files().values())
    assert project.parameters("other", "prod") == {"Header": "{{resolve:ssm:/app/header:1}}"}


@pytest.mark.parametrize(
    ("name", "text", "property"),
    [
        ("/app/token", MARK, "DBName"),
        ("/app/a", f"https://a:{MARK}@b", "DBName"),
        ("/app/a", MARK, "MasterUserPassword"),
    ],
)
def test_no_report_shows_the_text_of_a_pin(project, aws, name, text, property):
    aws.put(name, text)
    aws.put("/app/host", "db")
    resource = f"{{Type: AWS::RDS::DBInstance, Properties: {{{property}: '{{{{resolve:ssm:{name}}}}}'}}}}"
    project.write("app.yaml", f"Resources:\n  Db: {resource}\n")
    write_manifest(project, "Host: /app/host", "stacks:\n  app: {template: app.yaml, pinned: ['*']}")
    silent(project, "lock --env prod")
    aws.put(name, text)
    silent(project, "status * --env prod --format json", expect=1)
    assert name in silent(project, "update --env prod --values --format json").stdout
    assert entry(project, f"ssm:{name}")["version"] == "2"


def test_a_key_stops_the_lock_where_a_template_reads_its_source_as_a_password(project, aws):
    aws.put("/app/a", MARK)
    resource = "{Type: AWS::RDS::DBInstance, Properties: {MasterUserPassword: '{{resolve:ssm:/app/a}}'}}"
    project.write("app.yaml", f"Resources:\n  Db: {resource}\n")
    write_manifest(project, "Setting: /app/a", STACK)
    said = silent(project, "lock --env prod", expect=2).stderr
    assert "Setting may be a credential, so no lock takes its text: a template reads it as one" in said


def test_user_data_that_takes_in_a_credential_is_one(project, aws):
    aws.put("/app/DB_PASSWORD", MARK)
    project.write("boot.sh", "#!/bin/sh\n{{ bridge.Inner }}\n")
    project.write("inner.sh", "mysql -p{{ bridge.Db }}\n")
    project.write("net/main.tf", 'variable "boot" {}\n')
    write_template(project, "app.yaml", "BootBase64")
    keys = "Db: /app/DB_PASSWORD\nBoot: {user_data: boot.sh}\nInner: {user_data: inner.sh}"
    write_manifest(project, keys, f"{STACK}\nterraform:\n  net: {{dir: net, keys: [Boot]}}")
    project.paste("git init -q")
    for flags in ("--stdout", "--format gitsync"):
        said = silent(project, f"generate-params --env dev {flags}", expect=2).stderr
        assert "BootBase64 of stack app may be a credential" in said
    silent(project, "generate-params --env dev --out out")
    silent(project, "tfvars --env dev --out out")
    assert holds(project.read("out/dev/us-east-1/app/params.json"), MARK)
    assert not holds(project.paste("git add . && git diff --cached").stdout, MARK)
    assert silent(project, "lock --env prod", expect=2).stderr.count("error:") == 1


def test_set_does_not_let_in_the_key_of_a_no_echo_parameter(project, aws):
    aws.put("/app/header", MARK)
    write_template(project, "app.yaml", HIDDEN)
    write_manifest(project, "Header: /app/header", STACK)
    silent(project, "lock --env prod --set Header=other")
    assert MARK not in project.read(LOCK)
    assert FIX in silent(project, "lock --env prod", expect=2).stderr


def test_locking_one_stack_takes_in_nothing_that_a_root_hides(project, aws):
    aws.put("/app/header", MARK)
    aws.put("/app/host", "db")
    project.write("net/main.tf", 'variable "header" {\n  sensitive = true\n}\n')
    write_template(project, "app.yaml", "Header")
    write_manifest(project, "Header: /app/header\nHost: /app/host", f"{STACK}\nterraform:\n  net: {{dir: net}}")
    silent(project, "lock --env prod --stack app")
    assert MARK not in project.read(LOCK)
    assert FIX in silent(project, "lock --env prod", expect=2).stderr


@pytest.mark.parametrize(
    ("value", "expect"), [("!Ref Login", 2), ("!Sub '{{resolve:secretsmanager:${Login}:SecretString:pw}}'", 0)]
)
def test_a_key_stops_the_lock_where_a_password_property_takes_it_as_it_is(project, aws, value, expect):
    aws.put("/app/login", "shop-db")
    aws.put_secret("shop-db", "{}")
    resource = f"Db:\n    Type: AWS::RDS::DBInstance\n    Properties:\n      MasterUserPassword: {value}"
    project.write("app.yaml", f"Parameters:\n  Login: {{Type: String}}\nResources:\n  {resource}\n")
    write_manifest(project, "Login: /app/login", STACK)
    said = project.run("lock", "--env", "prod", expect=expect).stderr
    assert ("the name MasterUserPassword says so" in said) == bool(expect)
