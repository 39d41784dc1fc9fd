"""`history`."""

import io
import json
import re
import zipfile
from base64 import b64encode

import pytest

from tests.support.canary import holds
from tests.support.manifests import write_manifest, write_template
from tests.support.pages import page
from tests.support.wire import failure

MARK = "planted-canary"
PROD = ("--env", "prod")
STACK = "stacks:\n  app: {template: app.yaml}\n"
THREE = """
version: 1
environments:
  staging: {regions: [us-east-1], locked: true, account: "123456789012"}
  prod: {regions: [us-east-1, eu-west-1], locked: true, account: "123456789012"}
"""


def history(project, key, *where):
    """The JSON of the one value. The docs must name each of its fields."""
    result = project.run("history", key, *(where or PROD), "--format", "json")
    documented = page("docs/reference/diff-and-uses.md")
    assert {name for name in re.findall(r'(?m)^ *"(\w+)":', result.stdout) if f"`{name}`" not in documented} == set()
    (value,) = result.json["values"]
    return value


def texts(value):
    return [version["value"] for version in value["versions"]]


def marks(value):
    return {f"{lock['env']}/{lock['region']}": (lock["version"], lock["listed"]) for lock in value["locks"]}


def pinning(project, name, property="DBName", file="app.yaml"):
    resource = f"{{Type: AWS::RDS::DBInstance, Properties: {{{property}: '{{{{resolve:ssm:{name}}}}}'}}}}"
    project.write(file, f"Resources:\n  Db: {resource}\n")


def test_it_lists_time_author_text_labels_and_locks(project, ministack):
    write_manifest(project, "Host: /host")
    ministack.put("/host", "one", "two")
    project.run("lock", "--all")
    project.run("update", "Host", *PROD, "--to", "1")
    ministack.put("/host", "a|b `c` \x1b[31m\n::error::d")
    ministack.label("/host", 2, "stable")
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\dZ", "TIME", project.run("history", "Host", *PROD).stdout)
    assert [re.split(r"  +", line.strip()) for line in text.splitlines()[:5]] == [
        ["Host in prod/us-east-1: 3 versions of ssm:/host"],
        ["version", "time", "author", "value", "labels", "locks"],
        ["v3", "TIME", "root", "a|b `c` \\x1b[31m\\n::error::d"],
        ["v2", "TIME", "root", "two", "stable", "dev/us-east-1 (only for --frozen)"],
        ["v1", "TIME", "root", "one", "prod/us-east-1 (held)"],
    ]
    assert "\x1b" not in text and "changed in v3" in text and "-two\n" in text
    markdown = project.run("history", "Host", *PROD, "--format", "markdown").stdout
    assert "| `root` | `` a\\|b `c` \\x1b[31m\\n::error::d `` |" in markdown
    assert history(project, "/host")["versions"][0]["author"] == f"arn:aws:iam::{ministack.account}:root"


def test_it_reads_every_page_and_never_decrypts(project, aws, wire):
    write_manifest(project, "Host: /host")
    aws.put("/host", *map(str, range(1, 53)))
    assert texts(history(project, "host")) == [str(number) for number in range(52, 0, -1)]
    assert [call.body.get("WithDecryption") for call in wire.named("GetParameterHistory")] == [None, None]


def test_only_a_lock_of_the_very_same_source_and_version_is_marked(project, aws):
    write_manifest(project, "Shared: /shared\nOwn: /${env}/own", environments=THREE)
    for region in ("us-east-1", "eu-west-1"):
        for name in ("/shared", "/staging/own", "/prod/own"):
            aws.put(name, f"one in {region}", region=region)
    project.run("lock", "--all")
    east = (*PROD, "--region", "us-east-1")
    assert marks(history(project, "Own", *east)) == {"prod/us-east-1": ("1", True)}
    assert marks(history(project, "Shared", *east)) == {"staging/us-east-1": ("1", True), "prod/us-east-1": ("1", True)}
    both = project.run("history", "Shared", *PROD, "--format", "json").json["values"]
    assert [texts(value) for value in both] == [["one in us-east-1"], ["one in eu-west-1"]]

    aws.client("ssm").delete_parameter(Name="/shared")
    assert "prod/us-east-1: it has v1, which AWS no longer has" in project.run("history", "Shared", *east).stdout
    aws.put("/shared", "again")
    project.run("update", "--env", "staging")
    assert marks(history(project, "Shared", *east)) == {
        "staging/us-east-1": ("1", True),
        "prod/us-east-1": ("1", False),
    }
    assert "it has v1, from before the parameter was deleted" in project.run("history", "Shared", *east).stdout


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_a_key_a_paths_child_and_a_pins_name_all_name_a_value(project, aws, env):
    keys = "Flags: {ssm_path: /flags}\nStable: {ssm: /host, label: stable}\nFar: {ssm: /far, region: eu-west-1}"
    write_manifest(project, keys, "stacks:\n  app: {template: app.yaml, pinned: ['*']}")
    pinning(project, "/pin")
    for name in ("/flags/dark", "/host", "/pin"):
        aws.put(name, f"old {name}", f"new {name}")
    aws.put("/far", "old /far", "new /far", region="eu-west-1")
    aws.label("/host", 1, "stable")
    project.run("lock", *PROD)
    for key, name in {"FlagsDark": "/flags/dark", "Stable": "/host", "/pin": "/pin", "Far": "/far"}.items():
        value = history(project, key, "--env", env)
        assert texts(value) == [f"new {name}", f"old {name}"]
        assert marks(value) == {"prod/us-east-1": ("1" if key == "Stable" else "2", True)}


def test_a_secret_has_ids_and_stages_and_a_layer_its_arns(project, ministack):
    write_manifest(project, "Db: {secret: db}\nLoose: {secret: loose, pin: false}\nTools: {lambda_layer: tools}")
    first = ministack.put_secret("db", MARK)
    ministack.put_secret("loose", MARK)
    publish = ministack.client("lambda").publish_layer_version
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("a", "")
    layers = [publish(LayerName="tools", Content={"ZipFile": archive.getvalue()})["LayerVersionArn"] for _ in range(2)]
    project.run("lock", *PROD)
    second = ministack.put_secret("db", MARK)
    value = history(project, "Db")
    assert [(each["version"], each["labels"], each["value"], each["author"]) for each in value["versions"]] == [
        (second, ["AWSCURRENT"], None, None),
        (first, ["AWSPREVIOUS"], None, None),
    ]
    assert marks(value) == {"prod/us-east-1": (first, True)}
    assert "prod/us-east-1: the secret is not pinned" in project.run("history", "Loose", *PROD).stdout
    value = history(project, "Tools")
    assert (texts(value), marks(value)) == (layers[::-1], {"prod/us-east-1": ("2", True)})


def test_a_published_value_waits_and_then_follows(project, aws):
    write_manifest(project, "Vpc: /vpc", "stacks:\n  net: {template: net.yaml}\n  app: {template: app.yaml}")
    made = "{Type: AWS::SSM::Parameter, Properties: {Name: /vpc, Type: String, Value: x}}"
    project.write("net.yaml", f"Resources:\n  Vpc: {made}\n")
    write_template(project, "app.yaml", "Vpc: {Type: String}")
    project.run("lock", *PROD)
    assert "prod/us-east-1: it waits for stack net" in project.run("history", "Vpc", *PROD).stdout
    aws.put("/vpc", "vpc-1")
    said = project.run("history", "Vpc", *PROD).stdout
    assert "vpc-1" in said and "it follows stack net, and was locked before the first version" in said
    project.run("lock", *PROD)
    aws.put("/vpc", "vpc-2")
    assert re.search(
        r"vpc-1 +prod/us-east-1 \(last seen; follows stack net\)", project.run("history", "Vpc", *PROD).stdout
    )


def test_what_has_no_versions_is_refused(project, aws, wire):
    project.write("boot.sh", "#!/bin/sh\n")
    write_manifest(project, "Host: /host\nSize: {value: small}\nVpc: {export: vpc}\nBoot: {user_data: boot.sh}")
    aws.put("/host", "one")
    for key, message in {
        "Size": "Size is a `value:`",
        "Vpc": "Vpc reads export:vpc, of which AWS lists no versions",
        "Boot": "Boot reads user_data:boot.sh, of which AWS lists no versions",
        "Hots": "did you mean Host?",
    }.items():
        assert message in project.run("history", key, "--env", "dev", expect=2).stderr
    wire.intercept = lambda call: failure("AccessDeniedException") if call.action == "GetParameterHistory" else None
    assert "fix: allow ssm:GetParameterHistory" in project.run("history", "Host", "--env", "dev", expect=2).stderr


def test_another_accounts_history_is_never_shown_as_this_ones(project, aws):
    write_manifest(project, "Host: /host")
    aws.put("/host", "one")
    project.run("lock", *PROD)
    for name in ("params.yaml", "locks/prod.us-east-1.json"):
        project.replace(name, aws.account, "111111111111")
    assert (
        f"but the credentials are for account {aws.account}" in project.run("history", "Host", *PROD, expect=2).stderr
    )


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_no_text_that_may_be_a_credential_is_shown(project, aws, env):
    names = ["secure", "turned", "was", "marked", "url", "packed", "script", "hidden", "variable", "idle", "pin", "far"]
    keys = "\n".join(f"{name.title()}: /{name}" for name in names[:-2])
    keys = keys.replace("/marked", "{ssm: /marked, sensitive: true}")
    rest = "stacks:\n  app: {template: app.yaml, parameters: {DbPassword: Idle}}\n"
    rest += "  db: {template: db.yaml, pinned: ['*']}\n  far: {template: far.yaml, pinned: ['*'], environments: [%s]}\n"
    rest += "  near: {template: near.yaml, pinned: ['*']}\nterraform:\n  net: {dir: net}\n"
    write_manifest(project, keys, rest % ("prod" if env == "dev" else "dev"))
    write_template(project, "app.yaml", "DbPassword")
    pinning(project, "/pin", "MasterUserPassword", "db.yaml")
    pinning(project, "/far", "MasterUserPassword", "far.yaml")
    pinning(project, "/far", "DBName", "near.yaml")
    project.write("net/main.tf", "")
    url = f"postgres://app:{MARK}@db"
    older = {"url": url, "packed": b64encode(url.encode()).decode(), "script": f"#!/bin/sh\nDB_PASSWORD={MARK}\n"}
    for name in names:
        aws.put(f"/{name}", older.get(name, MARK), type="SecureString" if name == "secure" else "String")
    aws.put("/was", MARK, type="SecureString")
    for name in (*older, "was", "idle", "turned", "hidden", "variable"):
        aws.put(f"/{name}", "none")
    project.run("lock", "--all")
    # What no lock knows yet.
    aws.put("/turned", MARK, type="SecureString")
    write_template(project, "app.yaml", "DbPassword", "Hidden: {Type: String, NoEcho: true}")
    project.write("net/main.tf", 'variable "variable" {\n  sensitive = true\n}\n')
    for report in ("text", "markdown", "json"):
        result = project.run("history", "*", "--env", env, "--format", report)
        assert not holds(result.stdout + result.stderr, MARK), result.stdout
    shown = {value["address"]: list(filter(None, texts(value))) for value in json.loads(result.stdout)["values"]}
    assert shown == {f"ssm:/{name}": ["none"] * (name in older) for name in names}


def test_texts_are_left_out_while_a_stack_cannot_be_read(project, aws):
    write_manifest(project, "Host: /host", STACK)
    write_template(project, "app.yaml", "Host")
    aws.put("/host", "one")
    project.run("lock", *PROD)
    project.write("app.yaml", "[")
    result = project.run("history", "Host", *PROD)
    assert "(not shown)" in result.stdout and "texts are left out, since stack app may read them" in result.stderr


def test_a_password_is_hidden_under_another_label_too(project, aws):
    write_manifest(project, "Old: {ssm: /a, label: old}", "stacks:\n  app: {template: app.yaml, pinned: ['*']}")
    pinning(project, "/a", "MasterUserPassword")
    aws.put("/a", MARK, MARK)
    aws.label("/a", 1, "old")
    assert texts(history(project, "Old", "--env", "dev")) == [None, None]


@pytest.mark.parametrize("reader", ["pin", "key", "broken template", "broken root"])
def test_an_environment_with_no_lock_or_with_broken_code_may_hide_a_text(project, aws, reader):
    rest = "stacks:\n  db: {template: db.yaml, pinned: ['*'], environments: [dev]}\nterraform:\n  net: {dir: net}\n"
    write_manifest(project, "Host: /host", rest)
    project.write("net/main.tf", 'variable "host" {}\n')
    pinning(project, "/host", file="db.yaml")
    aws.put("/host", MARK, "none")
    project.run("lock", *PROD)
    assert texts(history(project, "Host")) == ["none", MARK]
    if reader == "pin":
        pinning(project, "/host", "MasterUserPassword", "db.yaml")
    elif reader == "key":
        write_template(project, "db.yaml", "Host: {Type: String, NoEcho: true}")
    elif reader == "broken template":
        project.write("db.yaml", "[")
    else:
        project.write("net/main.tf", 'variable "host" {\n  sensitive = true\n')
    assert texts(history(project, "Host")) == [None, None]


def test_a_long_text_is_cut_around_its_change_and_cannot_leave_its_markdown_block(project, aws):
    write_manifest(project, "Host: /host")
    old, new = (f"{'a' * 2000}{word}{'b' * 2000}\n```\n<img src=x>" for word in ("OLD", "NEW"))
    aws.put("/host", old, new)
    markdown = project.run("history", "Host", "--env", "dev", "--format", "markdown").stdout
    table, block, rest = markdown.split("````")
    assert f"`...{'a' * 20}NEW{'b' * 37}...`" in table and "<img" in block and "<img" not in table + rest
    assert texts(history(project, "Host", "--env", "dev")) == [new, old]
