"""A root's `variables`, `tfvars --check`, and roots that get nothing."""

import json
import shlex
import stat
from dataclasses import replace

import pytest

from bridge.manifest import load
from bridge.manifest.model import Binding
from bridge.resolve import run_in_rounds
from bridge.run.session import Session
from bridge.run.settings import RunSettings
from bridge.terraform.tfvars import bind_variables
from bridge.terraform.variables import read_variables
from tests.support.manifests import write_manifest
from tests.support.pages import blocks

FILE = "build/dev/us-east-1/net.tfvars.json"


def write_root(project, keys, settings, *variables):
    """With one key, `settings` starts on line 10."""
    lines = "".join(f"    {line}\n" for line in settings)
    write_manifest(project, keys, f"terraform:\n  net:\n    dir: net\n{lines}")
    project.write("net/main.tf", "".join(f"variable {each}{'' if '{' in each else ' {}'}\n" for each in variables))


def test_the_pages_example(project, aws):
    aws.put("/shop/prod/db/host", "db.internal")
    project.write("params.yaml", blocks("docs/reference/tfvars.md", "yaml")[0])
    project.write("web/variables.tf", blocks("docs/reference/tfvars.md", "hcl")[0])
    for line in blocks("docs/reference/tfvars.md", "console")[0].splitlines():
        assert "warning" not in project.run(*shlex.split(line.removeprefix("$ parambridge "))).stderr
    assert project.read("build/prod/us-east-1/web.tfvars.json") == blocks("docs/reference/tfvars.md", "json")[0]


def test_bindings_outrank_names(project, aws):
    aws.put("/engine", "mysql", "postgres")
    arn = aws.client("secretsmanager").create_secret(Name="db", SecretString="hidden")["ARN"]
    given = {"engine": "Other", "engine_version": "{value: 015}", "meant_version": "Meant.version", "db": "Db.arn"}
    given |= {"none": "{value: []}", "empty": '{value: ""}', "ref": "Engine.ref"}
    keys = "Engine: /engine\nMeant: /engine\nOther: {value: other}\nDb: {secret: db}"
    declared = ["engine_version { default = 1 }", "meant_version { default = 1 }", "none { type = list(string) }"]
    settings = ["variables:", *(f"  {name}: {binding}" for name, binding in given.items())]
    write_root(project, keys, settings, *declared, "engine", "db", "empty", "ref")
    assert project.run("tfvars", "--env", "dev").stderr == f"wrote {FILE}: 7 variables\n"
    assert json.loads(project.read(FILE)) == {
        "engine": "other",
        "engine_version": "015",
        "meant_version": "2",
        "db": arn,
        "none": [],
        "empty": "",
        "ref": "{{resolve:ssm:/engine:2}}",
    }


def test_each_wrong_binding_is_an_error_at_its_line(project, aws):
    aws.put("/token", "hidden", type="SecureString")
    settings = ["variables:", "  hots: {value: a}", "  token: Token", "  port: {value: ten}", "  boot: Token.base64"]
    write_root(project, "Token: /token", settings, "host", "token", "port { type = number }", "boot")
    before = project.files()
    assert sorted(project.run("tfvars", "--env", "dev", expect=2).stderr.splitlines()[::2]) == [
        "error: params.yaml:11: root net binds hots, but declares no such variable",
        "error: params.yaml:12: token cannot take Token: it is a secret, and its value is never read",
        "error: params.yaml:13: variable port is declared number, but its value is not a number",
        "error: params.yaml:14: boot asks for the base64 of Token, which is not user data",
    ]
    assert project.files() == before


def test_a_secrets_fields_are_bound_but_never_matched(project, aws):
    aws.put("/token", "hidden", type="SecureString")
    aws.put("/plain", "text")
    write_root(project, "Token: /token\nPlain: /plain", [], "a", "b", "c", "d", "token_wo_version", "token_value_from")
    manifest = load(project.folder / "params.yaml")
    resolver = Session(manifest, RunSettings()).resolver(manifest.targets(["dev"])[0])
    root = resolver.scope.root("net")
    given = {"a": ("Token", "wo_version"), "b": ("Token", "value_from"), "c": ("Plain", "wo_version")}
    given["d"] = ("Plain", "text")
    root = replace(root, variables={n: Binding(key=k, field=field, at=root.at) for n, (k, field) in given.items()})
    declared = read_variables(root.folder, named_at=None)
    outcome = run_in_rounds(resolver, {0: lambda values: bind_variables(root, declared, values)})[0]
    result = project.external(env="dev")
    assert outcome.result.values == {"a": result["Token.wo_version"], "b": result["Token.value_from"]}
    assert [problem.message for problem in outcome.usage.problems] == [
        "c asks for the wo_version of Plain, which has none: only a secret with a pinned version has one",
        "d asks for Plain.text, which is not a field that it can take",
    ]


def test_a_bound_key_outside_the_roots_keys_is_locked_for_it_but_is_not_in_its_result(project, aws):
    for name in "abc":
        aws.put(f"/{name}", f"{name}1")
    settings = ["environments: [prod]", "keys: [A]", "snapshot: net/${env}.json", "variables: {bound: B}"]
    write_root(project, "A: /a\nB: /b\nC: /c", settings, "a", "b", "bound")
    project.run("lock", "--env", "prod", "--root", "net")
    aws.put("/b", "b2")
    written = "build/prod/us-east-1/net.tfvars.json"
    project.run("tfvars", "--env", "prod", env={"AWS_ENDPOINT_URL": "http://127.0.0.1:1"})
    assert json.loads(project.read(written)) == {"a": "a1", "bound": "b1"}
    [target] = project.run("update", "--env", "prod", "--root", "net", "--format", "json").json["targets"]
    assert [(change["keys"], change["roots"]) for change in target["changes"]] == [(["B"], ["net"])]
    project.run("tfvars", "--env", "prod")
    assert json.loads(project.read(written))["bound"] == "b2"
    result = project.external(env="prod", root="net")
    assert result == json.loads(project.read("net/prod.json"))
    assert {name.partition(".")[0] for name in result if not name.startswith("_")} == {"A"}


def test_check_says_what_would_change_and_writes_nothing(project):
    def check(expect):
        before = project.files(), sorted(project.folder.rglob("*"))
        result = project.run("tfvars", "--env", "dev", "--check", expect=expect)
        assert (project.files(), sorted(project.folder.rglob("*"))) == before
        return result.stderr.splitlines()

    write_root(project, "A: {value: one}", [], "a")
    assert check(1) == [f"would write {FILE}: 1 variable"]
    project.run("tfvars", "--env", "dev")
    project.replace("params.yaml", "  net:", "  web:")
    assert check(1) == [f"would write {FILE.replace('net', 'web')}: 1 variable", f"would delete {FILE}"]
    project.replace("params.yaml", "  web:", "  net:")
    (project.folder / "build/dev/us-east-1/.parambridge.json").unlink()  # as where only the files are committed
    assert check(0) == [f"unchanged {FILE}: 1 variable"]
    project.replace("params.yaml", "one", "two")
    assert check(1) == [f"would write {FILE}: 1 variable"]


def test_variables_are_matched_by_name_and_typed_as_declared(project, aws):
    aws.put("/host", "a", "b")
    aws.put("/ports", "80,443", type="StringList")
    aws.put("/token", "x", type="SecureString")
    keys = "DbHost: /host\nPorts: /ports\nToken: /token\nOn: {value: true}\nUnused: /absent\nVpc: {export: vpc}"
    typed = ["ports { type = list(number) }", "on { type = bool }", "token_version { type = number }"]
    write_root(
        project, keys, [], "token { sensitive = true }", "vpc", "db_host", "token_ref", *typed, "x { default = 1 }"
    )
    assert project.run("tfvars", "--env", "dev").stderr.splitlines()[::2] == [
        "warning: net/main.tf:1: token is left out: Token is a secret, and its value is never read",
        "warning: net/main.tf:2: vpc is left out: Vpc is another deployment's output, and must be named",
        f"wrote {FILE}: 5 variables",
    ]
    assert json.loads(project.read(FILE)) == {
        "db_host": "b",
        "on": True,
        "ports": [80, 443],
        "token_ref": "{{resolve:ssm-secure:/token:1}}",
        "token_version": 1,
    }


CHANCE = "by its name engine_version would get the version of the key Engine, and nothing shows that this is meant"


@pytest.mark.parametrize(
    ("keys", "variable", "message"),
    [
        ("Engine: /a", 'engine_version { default = "15" }', CHANCE),
        ("Engine: /a", "engine_version", CHANCE),
        ("Engine: /secure", "engine_version", CHANCE),
        ("Db: /secure", 'db { default = "changeme" }', "db would keep its default: Db is a secret"),
        ("Vpc: {export: vpc}", 'vpc { default = "x" }', "vpc would keep its default: Vpc is another deployment's"),
        ("DbHots: /a", 'db_host { default = "x" }', "db_host would take its default, though nothing reads the key"),
    ],
)
def test_a_variable_that_would_be_wrong_stops_it(project, aws, keys, variable, message):
    aws.put("/a", "postgres")
    aws.put("/secure", "hidden", type="SecureString")
    write_root(project, keys, [], variable)
    assert project.run("tfvars", "--env", "dev", expect=2).stderr.startswith(f"error: net/main.tf:1: {message}")
    assert not (project.folder / FILE).exists()
    write_root(project, keys, ["keys: []"], variable)
    assert project.run("tfvars", "--env", "dev").stderr == f"wrote {FILE}: 0 variables\n"


@pytest.mark.parametrize(
    ("settings", "variable", "reason"),
    [
        ([], "db-login { sensitive = true }", "it feeds db-login, whose value is hidden"),
        (["keys: []", "variables: {a: DbLogin}"], "a { sensitive = true }", "it feeds a, whose value is hidden"),
        ([], "db_login { ephemeral = true }", "it feeds db_login, whose value is hidden"),
        ([], 'db_login {}\nresource "a" "b" { password = var.db_login }', "the name password says so"),
        (["variables: {password: DbLogin}"], "password", "the name password says so"),
    ],
)
def test_what_a_variable_hides_enters_no_lock_and_no_commit(project, aws, settings, variable, reason):
    aws.put("/login", "planted")
    write_root(project, "DbLogin: /login", settings, variable)
    project.write("net/broken.tf", "variable {")
    printed = project.run("lock", "--env", "prod", expect=2).stderr
    assert f"params.yaml:6: DbLogin may be a credential, so no lock takes its text: {reason}" in printed
    assert "planted" not in printed and not (project.folder / "locks/prod.us-east-1.json").exists()

    project.write("net/broken.tf", "")
    project.run("tfvars", "--env", "dev", "--out", "vars")
    written = project.folder / "vars/dev/us-east-1/net.tfvars.json"
    assert list(json.loads(written.read_text()).values()) == ["planted"]
    assert stat.S_IMODE(written.stat().st_mode) == 0o600
    assert project.paste("git init -q . && git add . && git grep --cached planted", expect=1).stdout == ""

    project.replace("params.yaml", "/login", "{ssm: /login, sensitive: false}")
    project.run("lock", "--env", "prod")
    project.run("tfvars", "--env", "prod", "--out", "vars")
    assert "vars/prod/us-east-1/net.tfvars.json" in project.paste("git add . && git grep --cached planted").stdout


@pytest.mark.parametrize("keys", ["DbHots", '"Db*"'])
def test_a_misspelt_key_stops_it_though_the_roots_keys_list_it(project, keys):
    write_root(project, "DbHots: {value: db}", [f"keys: [{keys}]"], 'db_host { default = "x" }')
    assert "though nothing reads the key DbHots" in project.run("tfvars", "--env", "dev", expect=2).stderr
    project.write("net/more.tf", 'output "a" { value = module.params.values["DbHots"] }')
    assert project.run("tfvars", "--env", "dev").stderr.endswith(f"wrote {FILE}: 0 variables\n")


LOGIN = 'module.params.values["Login"]'


def db(arguments):
    return f'resource "aws_db_instance" "db" {{\n{arguments}\n}}\n'


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (db(f"password = {LOGIN}"), "the name password says so"),
        (db("password_wo = data.external.params.result.Login"), "the name password_wo says so"),
        ("locals { all = module.params.values }\n" + db('password = local.all["Login"]'), "the name password says so"),
        (f'module "m" {{\nsource = "../m"\na = {LOGIN}\n}}', "it feeds a, whose value is hidden"),
        (db(f'username = {LOGIN}\npassword = module.params.values["Other"]'), None),
        (db(f'password = {LOGIN} == "x" ? var.a : var.b'), None),
        (db('password = lookup(var.all, module.params.names["Login"])'), None),
        (db(f"password = {LOGIN} +"), "the name password says so"),
        (db(f"username = {LOGIN} +"), None),
        (db(f"password = ({LOGIN}"), None),  # a file that cannot be read is passed over
    ],
)
def test_a_key_that_the_code_takes_for_a_credential_enters_no_lock(project, aws, code, reason):
    aws.put("/login", "planted")
    write_root(project, "Login: /login", [])
    project.write("net/main.tf", code)
    project.write("m/main.tf", "variable a { sensitive = true }")
    printed = project.run("lock", "--env", "prod", expect=2 if reason else 0).stderr
    if reason:
        assert f"Login may be a credential, so no lock takes its text: {reason}" in printed
        assert "planted" not in printed and not (project.folder / "locks").exists()
        project.replace("params.yaml", "/login", "{ssm: /login, sensitive: false}")
        project.run("lock", "--env", "prod")
    assert "planted" in project.read("locks/prod.us-east-1.json")


def test_lock_needs_no_code_and_passes_a_sensitive_variable_that_gets_no_text(project, aws):
    aws.put("/login", "plain")
    write_root(project, "Login: /login", ["keys: []", "variables: {a: Login.name}"], "a { sensitive = true }")
    project.write("net/more.tf", "variable login { sensitive = true }")
    project.run("lock", "--env", "prod")
    project.replace("params.yaml", "dir: net", "dir: gone")
    project.run("lock", "--env", "prod", "--check")


def test_a_variable_that_only_terraform_sees_gets_its_value(project):
    write_root(project, "A: {value: one}", [], "a { default = 0 }")
    project.write("net/main.tofu", "variable b {}")
    assert project.run("tfvars", "--env", "dev").stderr == f"wrote {FILE}: 1 variable\n"
    assert json.loads(project.read(FILE)) == {"a": "one"}


def test_a_root_that_gets_nothing_is_warned_of(project):
    write_root(project, "A: {value: one}", [], "b")
    assert project.run("tfvars", "--env", "dev").stderr.splitlines()[::2] == [
        "warning: params.yaml:8: no variable of root net gets a value from a key, so its file is empty",
        f"wrote {FILE}: 0 variables",
    ]


@pytest.mark.parametrize("chosen", [[], ["--root", "unit"]])
def test_a_terragrunt_unit_stops_no_other_root(project, chosen):
    write_manifest(project, "A: {value: one}", "terraform:\n  unit: {dir: live}\n  net: {dir: net}")
    project.write("net/main.tf", "variable a {}")
    project.write("live/terragrunt.hcl", 'terraform { source = "../net" }')
    assert project.run("tfvars", "--env", "dev", *chosen, expect=2 if chosen else 0).stderr.splitlines() == [
        f"{'error' if chosen else 'warning'}: params.yaml:8: "
        "root unit gets no file: live is a Terragrunt unit, and declares no variables",
        "  fix: give the root a `snapshot` and read that in the unit's `inputs`; --root chooses the other roots",
        *([] if chosen else [f"wrote {FILE}: 1 variable"]),
    ]
    assert (project.folder / "build").exists() != bool(chosen)
