"""`diff` and `uses`, over locks written by hand. No AWS is there to answer."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from bridge.lock import Lock, render_lock
from bridge.model.address import Address, Entry
from bridge.resolve.user_data import digest
from tests.support.environment import REPOSITORY
from tests.support.project import execute

MANIFEST = """
version: 1
environments:
  staging: {regions: [us-east-1], locked: true}
  prod: {regions: [us-east-1], locked: true}
parameters:
  Host: /${env}/host
  Tint: /tint
  Db: {secret: db}
  Boot: {user_data: boot.sh}
  Spare: {value: x}
stacks:
  app: {template: app.yaml}
terraform:
  net: {dir: net, keys: [Host, Tint]}
"""
TEMPLATE = """
Parameters:
  Boot: {Type: String}
  Size: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /size}
Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: '{{resolve:ssm:/name}}'
      DelaySeconds: '{{resolve:ssm:/delay}}'
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Secrets:
            - Name: DB
              ValueFrom: !Sub arn:${AWS::Partition}:secretsmanager:us-east-1:${AWS::AccountId}:secret:db-AbCdEf
"""


def lock(project, env, *, account="111111111111", host="a", tint="hunter2", delay="1", held=()):
    """A `tint` of None is a SecureString."""

    def parameter(name, version, value):
        arn = f"arn:aws:ssm:us-east-1:{account}:parameter{name}"
        return Entry(type="String", version=version, modified=f"2026-01-0{version}", value=value, arn=arn)

    script = project.read("boot.sh").replace("{{ bridge.Host }}", host).replace("{{ bridge.Tint }}", tint or "")
    secret = f"arn:aws:secretsmanager:us-east-1:{account}:secret:db-AbCdEf"
    entries = {
        f"ssm:/{env}/host": parameter(f"/{env}/host", str(len(host)), host),
        "ssm:/tint": parameter("/tint", "1", tint)
        if tint
        else replace(parameter("/tint", "2", None), type="SecureString"),
        "ssm:/delay": parameter("/delay", delay, None),
        "ssm:/size": parameter("/size", "1", "small"),
        "secret:db": Entry(type="Secret", version="abcdef012345", arn=secret),
        "user_data:boot.sh": Entry(type="UserData", value=script, input=digest(script)),
    }
    keys = {"Host": f"ssm:/{env}/host", "Tint": "ssm:/tint", "Db": "secret:db", "Boot": "user_data:boot.sh"}
    content = Lock(
        account=account,
        region="us-east-1",
        entries={Address.parse(address): entry for address, entry in entries.items()},
        keys={key: Address.parse(address) for key, address in keys.items()},
        held=frozenset(map(Address.parse, held)),
    )
    project.write(f"locks/{env}.us-east-1.json", render_lock(content))


def commit(project):
    """The manifest is in a subfolder of the repository."""
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "locks"]):
        execute(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], cwd=project.folder.parent)


@pytest.fixture
def shop(project):
    project.write("params.yaml", MANIFEST)
    project.write("app.yaml", TEMPLATE)
    project.write("boot.sh", "#!/bin/sh\nhost={{ bridge.Host }}\ntint={{ bridge.Tint }}\n")
    project.write("net/main.tf", '# values["Tint"]\noutput "host" { value = module.p.values["Host"] }\n')
    lock(project, "staging")
    lock(project, "prod")
    return project


def report(project, *arguments, expect=0):
    """The JSON report. The docs must name each of its fields."""
    result = project.run(*arguments, "--format", "json", expect=expect)
    page = (REPOSITORY / "docs/reference/diff-and-uses.md").read_text(encoding="utf-8")
    assert {name for name in re.findall(r'(?m)^ *"(\w+)":', result.stdout) if f"`{name}`" not in page} == set()
    return result.json


CALL = 'module "p" {\n source = "../modules/parameters"\n env = "prod"\n %s\n}\n'
BOTH = ("diff", "--env", "staging", "--env", "prod")
SINCE = ("diff", "--env", "prod", "--since", "HEAD")


def states(project, expect):
    (pair,) = report(project, *BOTH, expect=expect)["pairs"]
    return {each["key"] or each["left"]["address"]: each["state"] for each in pair["entries"]}


def test_versions_compare_only_within_one_source(shop):
    assert set(states(shop, 0).values()) == {"same"}
    lock(shop, "prod", delay="2")
    assert states(shop, 1)["ssm:/delay"] == "differs"
    lock(shop, "prod", account="222222222222")
    assert {name: state for name, state in states(shop, 0).items() if state != "same"} == {
        "Db": "unknown",
        "ssm:/delay": "unknown",
    }
    assert "0 different, 4 the same, 2 not comparable" in shop.run(*BOTH, "--strict", expect=1).stdout


def test_since_shows_values_scripts_users_and_holds(shop):
    commit(shop)
    assert shop.run(*SINCE).stdout == "prod/us-east-1, since HEAD: no changes\n"
    lock(shop, "prod", host="b|<i>", held=["ssm:/prod/host"])
    text = shop.run(*SINCE, "--format", "markdown", expect=1).stdout
    assert "| `Host` | moved | `v1 a` | `v5 b\\|<i>` | stack app, root net |" in text
    assert "-host=a\n+host=b|<i>\n" in text
    assert report(shop, *SINCE, expect=1)["targets"][0]["held"][0]["keys"] == ["Host"]
    assert "(held)" in shop.run(*BOTH, expect=1).stdout
    assert report(shop, "uses", "Host", "--env", "prod")["targets"][0]["values"][0]["held"]


@pytest.mark.parametrize("how", ["secure", "sensitive", "switched", "secure in the other lock"])
def test_text_that_is_now_secret_is_never_shown(shop, how):
    commit(shop)
    shop.replace("boot.sh", "tint={{ bridge.Tint }}", "fetch-tint")
    lock(shop, "prod", host="bb", tint=None if how == "secure" else "hunter2", delay="2")
    if how == "sensitive":
        shop.replace("params.yaml", "Tint: /tint", "Tint: {ssm: /tint, sensitive: true}")
    elif how == "switched":
        shop.replace("params.yaml", "Tint: /tint", "Tint: {secret: tint}")
    elif how != "secure":
        lock(shop, "staging", tint=None)
    for command in (SINCE, BOTH):
        result = shop.run(*command, "--format", "json", expect=1)
        assert '"bb"' in result.stdout
        assert "hunter2" not in result.stdout + result.stderr
    changes = report(shop, *SINCE, expect=1)["targets"][0]["changes"]
    assert [(each["action"], each["secret"]) for each in changes if each["keys"] == ["Boot"]] == [("moved", True)]


def test_each_cause_has_its_message(shop):
    assert "not in a git repository" in shop.run(*SINCE, expect=2).stderr
    good = shop.read("locks/prod.us-east-1.json")
    shop.write("locks/prod.us-east-1.json", "{")
    (shop.folder / "locks/staging.us-east-1.json").unlink()
    commit(shop)
    shop.write("locks/prod.us-east-1.json", good)
    assert "at HEAD: the lock is damaged" in shop.run(*SINCE, expect=2).stderr
    assert "shallow clone" in shop.run(*SINCE[:-1], "nope", expect=2).stderr
    assert "starts with a dash" in shop.run(*SINCE[:-2], "--since=--output=x", expect=2).stderr
    assert "staging/us-east-1 has no lock" in shop.run(*BOTH, expect=2).stderr
    lock(shop, "staging")
    assert "did not exist then" in shop.run("diff", "--env", "staging", "--since", "HEAD", expect=1).stdout


@pytest.mark.parametrize("has_lock", [True, False])
def test_uses_gives_every_reader_with_its_line(shop, has_lock):
    if not has_lock:
        (shop.folder / "locks/prod.us-east-1.json").unlink()
    (target,) = report(shop, "uses", "--env", "prod")["targets"]
    values = {each["key"] or each["address"]: each["uses"] for each in target["values"]}
    assert {name: [f"{u['file']}:{u['line']}" for u in uses] for name, uses in values.items()} == {
        "Boot": ["app.yaml:2"],
        "Db": ["app.yaml:16"],
        "Host": ["net/main.tf:2", "boot.sh:2", "app.yaml:2"],
        "Spare": [],
        "Tint": ["params.yaml:14", "boot.sh:3", "app.yaml:2"],
        "ssm:/delay": ["app.yaml:9"],
        "ssm:/name": ["app.yaml:8"],
        "ssm:/size": ["app.yaml:3"],
    }
    assert values["Host"][-1]["through"] == ["Boot"]
    assert values["ssm:/delay"][0]["pinned"] is (True if has_lock else None)
    assert "can replace the resource" in values["ssm:/name"][0]["reason"]


def test_a_key_that_might_be_read_is_not_unused(shop):
    assert [each["key"] for each in report(shop, "uses", "--unused", expect=1)["unused"]] == ["Spare"]
    shop.replace("params.yaml", "{value: x}", "/spare/x")
    shop.replace("app.yaml", "'{{resolve:ssm:/delay}}'", "!Sub '{{resolve:ssm:/spare/${Task}}}'")
    assert [each["key"] for each in report(shop, "uses", "--unused")["unknown"]] == ["Spare"]
    shop.write("app.yaml", "[")
    result = shop.run("uses", "--unused")
    assert "0 unused keys, and 3 that might be read" in result.stdout
    assert "stack app could not be read" in result.stderr
    assert "did you mean Host?" in shop.run("uses", "Hots", expect=2).stderr


def test_nested_stacks_imports_paths_and_previews_without_a_lock(project):
    project.write(
        "params.yaml",
        """
        version: 1
        environments: {dev: {regions: [us-east-1]}, "pr-*": {extends: dev}}
        parameters:
          Flags: {ssm_path: /flags}
          Child: /${env}/child
          Vpc: {export: dev-vpc}
          Subnet: {export: subnet}
          Preview: /preview
          Off: /off
          Old: /${env}/old
        stacks:
          app: {template: app.yaml, parameters: {Env: {value: "${env}"}}}
          preview: {template: preview.yaml, environments: ["pr-*"]}
        """,
    )
    project.write("preview.yaml", "Parameters: {Preview: {Type: String}}\nResources: {}\n")
    project.write(
        "app.yaml",
        """
        Parameters: {Env: {Type: String}, FlagsOne: {Type: String}}
        Conditions: {IsProd: !Equals [!Ref Env, prod]}
        Resources:
          Inner: {Type: 'AWS::CloudFormation::Stack', Properties: {TemplateURL: child.yaml, Parameters: {E: !Ref Env}}}
          Queue: {Type: 'AWS::SQS::Queue', Condition: IsProd, Properties: {DelaySeconds: '{{resolve:ssm:/off}}'}}
        Outputs:
          A: {Value: !ImportValue subnet}
          B: {Value: {'Fn::ImportValue': !Sub '${Env}-vpc'}}
        """,
    )
    child = "Parameters: {E: {Type: String}}\nResources: {}\nOutputs: {A: {Value: !Sub '{{resolve:ssm:/${E}/child}}'}}"
    project.write("child.yaml", child)
    (target,) = report(project, "uses", "FlagsOne", "/dev/child", "Vpc", "Sub*")["targets"]
    assert {v["key"]: [(u["nested"], u["file"], u["line"]) for u in v["uses"]] for v in target["values"]} == {
        "Child": [(["Inner"], "child.yaml", 3)],
        "Flags": [([], "app.yaml", 1)],
        "Subnet": [([], "app.yaml", 7)],
        "Vpc": [([], "app.yaml", 8)],
    }
    assert "no lock of dev/us-east-1 lists the parameters under Flags" in target["unknown"][0]["message"]
    found = report(project, "uses", "--unused", expect=1)
    assert [[each["key"] for each in found[state]] for state in ("unused", "unknown")] == [["Old"], ["Off"]]


def test_the_docs_commands_on_real_locks_whose_pins_pair_by_place(project, aws):
    project.write(
        "params.yaml",
        """
        version: 1
        environments: {staging: {regions: [us-east-1], locked: true}, prod: {regions: [us-east-1], locked: true}}
        parameters: {DbHost: /shop/host}
        stacks: {app: {template: app.yaml, parameters: {Env: {value: "${env}"}}}}
        """,
    )
    parameters = "Parameters: {Env: {Type: String}, DbHost: {Type: String}}"
    project.write("app.yaml", parameters + "\nResources: {}\nOutputs: {A: {Value: !Sub '{{resolve:ssm:/${Env}/a}}'}}")
    for name in ("/shop/host", "/staging/a", "/prod/a"):
        aws.put(name, "one")
    project.run("lock", "--all")
    commit(project)
    execute(["git", "update-ref", "refs/remotes/origin/main", "HEAD"], cwd=project.folder)
    aws.put("/shop/host", "two")
    project.run("update", "--env", "prod")
    page = (REPOSITORY / "docs/reference/diff-and-uses.md").read_text(encoding="utf-8")
    for command in re.findall(r"(?m)^parambridge .*", page):
        calls_aws = " history " in command or "--values" in command
        env = {} if calls_aws else {"AWS_ACCESS_KEY_ID": None}
        result = project.paste(f"{command} -v", expect=int(" diff " in command), env=env)
        assert ("AWS calls: 0" not in result.stderr) == calls_aws
    key, pin = report(project, *BOTH, expect=1)["pairs"][0]["entries"]
    assert (key["left"]["value"], key["right"]["value"], key["state"]) == ("one", "two", "differs")
    assert (pin["left"]["address"], pin["right"]["address"]) == ("ssm:/staging/a", "ssm:/prod/a")
    assert pin["state"] == "unknown"


def test_a_root_reads_through_variables_local_modules_and_computed_keys(shop):
    shop.write("net/main.tf", 'variable "tint" {}\nmodule "m" { source = "../shared" }\nlocals { a = var.tint }\n')
    shop.write("shared/main.tf", 'variable "host" {}\nmodule "p" {\n  keys = ["Spa*"]\n}\n')
    (target,) = report(shop, "uses", "Host", "Spare", "Tint", "--env", "prod")["targets"]
    lines = {v["key"]: [f"{u['file']}:{u['line']}" for u in v["uses"] if u["kind"] == "root"] for v in target["values"]}
    assert lines == {
        "Host": ["params.yaml:14"],
        "Spare": ["shared/main.tf:3"],
        "Tint": ["net/main.tf:1", "net/main.tf:3"],
    }
    shop.write("net/main.tf", CALL % "keys = local.wanted")
    assert "net/main.tf:1: the query of module.p is not read" in shop.run("uses", "--unused").stderr
    shop.write("net/main.tf", CALL % 'keys = ["Host", "Tint"]')
    shop.run("uses", "--unused", expect=1)


def with_tint(project, env, **fields):
    path = project.folder / f"locks/{env}.us-east-1.json"
    content = json.loads(path.read_text(encoding="utf-8"))
    content["entries"]["ssm:/tint"] |= fields
    path.write_text(json.dumps(content), encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("HUNTER2PASSWORD", {"value": "SFVOVEVSMlBBU1NXT1JE"}),
        ("HUNTER2,PASSWORD", {"type": "StringList", "value": '["HUNTER2", "PASSWORD"]'}),
    ],
)
def test_a_value_that_left_a_script_is_hidden_however_it_was_spelled(shop, text, stored):
    lock(shop, "prod", tint=text)
    with_tint(shop, "prod", **stored)
    commit(shop)
    shop.replace("boot.sh", "tint={{ bridge.Tint }}", "fetch-tint")
    shop.replace("params.yaml", "  Tint: /tint\n", "")
    shop.replace("params.yaml", "Host, Tint", "Host")
    lock(shop, "prod")
    content = json.loads(shop.read("locks/prod.us-east-1.json"))
    del content["entries"]["ssm:/tint"], content["keys"]["Tint"]
    shop.write("locks/prod.us-east-1.json", json.dumps(content))
    for form in ("json", "markdown"):
        printed = shop.run(*SINCE, "--format", form, expect=1).stdout
        assert "-tint={{ bridge.Tint }}" in printed
        assert "HUNTER2" not in printed


def test_one_entry_that_is_read_in_two_ways_differs(shop):
    shop.replace("params.yaml", "{secret: db}", '{secret: db, key: "${env}"}')
    shop.replace("params.yaml", "Tint: /tint", "Tint: {ssm: /tint, environments: {prod: {decode: true}}}")
    assert [key for key, state in states(shop, 1).items() if state != "same"] == ["Db"]
    for env in ("staging", "prod"):
        with_tint(shop, env, value="SFVOVEVSMlBBU1NXT1JE")
    assert states(shop, 1)["Tint"] == "differs"
    assert "only one has" in shop.run(*BOTH, expect=1).stdout


EXTERNAL = 'data "external" "p" {\n program = ["parambridge", "external"]\n query = {env = "prod", %s}\n}\n'
ROOTS = {
    "keys": CALL % 'keys = ["Host"]',
    "neither": CALL % "",
    "root": CALL % 'root = "net"',
    "computed": CALL % "keys = local.wanted",
    "stack": CALL.replace("parameters", "stack") % 'stack = "app"',
    "snapshot": 'module "p" {\n source = "../modules/snapshot"\n file = "${path.module}/../net/prod.json"\n}',
    "external": EXTERNAL % 'keys = "Db, Host"',
    "child": 'module "c" { source = "../keys" }',
    "unit": None,
    "other": CALL % 'keys = ["Db"]' + EXTERNAL % 'root = "other"',
    "remote": 'module "c" { source = "some/vpc/aws" }',
}


def test_graph_uses_and_diff_agree_on_what_a_roots_code_asks_for(shop):
    shutil.copytree(REPOSITORY / "terraform/modules", shop.folder / "modules")
    for name, code in ROOTS.items():
        shop.write(f"{name}/{'main.tf' if code else 'terragrunt.hcl'}", code or 'terraform { source = "../keys" }')
    entries = "".join(f"  {name}: {{dir: {name}, keys: [Db]}}\n" for name in ROOTS)
    shop.replace("params.yaml", "Tint]}\n", 'Tint], snapshot: "net/${env}.json"}\n' + entries)
    commit(shop)
    lock(shop, "prod", host="bb")
    readers = {"net", *ROOTS} - {"other", "remote"}

    graph = shop.run("graph", *SINCE[1:], "--format", "json")
    assert {each["key"] for each in graph.json["targets"][0]["unchanged"]} == {"other"}
    assert "--since keeps root remote" in graph.stderr
    diff = shop.run(*SINCE, "--format", "json", expect=1)
    assert [set(c["roots"]) for c in diff.json["targets"][0]["changes"] if c["keys"] == ["Host"]] == [readers]
    assert "more may affect root remote" in diff.stderr
    uses = shop.run("uses", "Host", "--env", "prod", "--format", "json")
    (host,) = uses.json["targets"][0]["values"]
    assert {use["key"] for use in host["uses"] if use["kind"] == "root"} == readers - {"computed"}
    assert "root computed might read any key" in uses.stderr
    assert "root remote might read more" in uses.stderr


@pytest.mark.parametrize("call", [CALL % "", CALL % "keys = local.k" + 'locals { k = ["Spare"] }'])
def test_a_key_that_only_a_child_module_asks_for_is_used(shop, call):
    shop.write("net/main.tf", 'module "c" { source = "../child" }')
    shop.write("child/main.tf", call)
    found = report(shop, "uses", "--unused")
    assert found["unused"] == found["unknown"] == []


@pytest.mark.parametrize("sign", ["text", "NoEcho"])
def test_an_old_locks_credential_is_in_no_diff(shop, sign):
    old, new = (f"https://app:hunter{n}@db" if sign == "text" else f"hunter{n}" for n in (2, 3))
    if sign == "NoEcho":
        shop.replace("app.yaml", "Parameters:\n", "Parameters:\n  Tint: {Type: String, NoEcho: true}\n")
    lock(shop, "prod", tint=old)
    commit(shop)
    lock(shop, "prod", host="bb", tint=new)
    for command in (SINCE, BOTH):
        printed = shop.run(*command, "--format", "json", expect=1).stdout
        assert '"bb"' in printed and "hunter" not in printed
