"""The installed command: its page in the docs, cycles, --since and Mermaid."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cli.formatters.graph import mermaid_text
from bridge.cli.printing import one_line
from bridge.lock import Lock
from bridge.lock.storage import render_lock
from bridge.model.address import Address, Entry
from tests.support.project import execute

PAGE = (Path(__file__).parents[2] / "docs/reference/graph.md").read_text()
TEMPLATE = "Parameters:\n  VpcId: {Type: String}\nResources:\n  T:\n    Type: AWS::SNS::Topic\n"
LOCK = "locks/prod.us-east-1.json"


@pytest.fixture
def shop(project):
    project.write("params.yaml", re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    project.write("network/main.tf", 'output "vpc_id" { value = "vpc-1" }')
    project.write("queue.yaml", TEMPLATE + "Outputs: {Url: {Value: x, Export: {Name: queue-url}}}")
    project.write("api.yaml", TEMPLATE + "    Properties: {DisplayName: !ImportValue queue-url}\n")
    return project


def git(project, *arguments):
    execute(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments], cwd=project.folder)


def write_lock(project, *, size, pin):
    keys = {"VpcId": Address.of("terraform_output", "vpc_id", root="network"), "Size": Address("ssm", "/size")}
    entries = {
        keys["VpcId"]: Entry(type="String", value="vpc-1"),
        keys["Size"]: Entry(type="String", value="x", version=size),
        Address("ssm", "/pin"): Entry(type="String", version=pin),
    }
    project.write(LOCK, render_lock(Lock(account="123456789012", region="us-east-1", entries=entries, keys=keys)))


def test_the_docs_example_and_json_keys(shop):
    command, output = re.search(r"```console\n\$ (.*?)\n(.*?)```", PAGE, re.DOTALL).groups()
    before, result = shop.files(), shop.paste(command)
    assert (result.stdout, result.stderr, shop.files()) == (output, "", before)
    report = shop.paste(f"{command} --format json").json
    (target,) = report["targets"]
    assert target["waves"][:2] == [[{"kind": "root", "key": "network"}], [{"kind": "stack", "key": "queue"}]]
    assert [key for key in (*report, *target, *target["edges"][0]) if f"`{key}`" not in PAGE] == []


def test_a_cycle_names_its_edges(shop):
    shop.write("network/main.tf", 'data "aws_cloudformation_export" "q" { name = "queue-url" }')
    result = shop.run("graph", "--env", "prod", "--format", "json", expect=1)
    assert (result.json["ok"], result.json["targets"][0]["waves"]) == (False, [])
    assert result.stderr.splitlines()[0] == (
        "error: prod/us-east-1 has a cycle: "
        "stack queue needs terraform_output vpc_id from root network (queue.yaml:2); "
        "root network needs export queue-url from stack queue (network/main.tf:1)"
    )


def test_since_keeps_what_changed_and_all_that_is_downstream(shop):
    def waves():
        result = shop.run("graph", "--env", "prod", "--since", "HEAD", "--format", "json")
        assert result.stderr == ""
        return [[each["key"] for each in wave] for wave in result.json["targets"][0]["waves"]]

    shop.replace("params.yaml", "parameters:\n", "parameters:\n  Size: /size\n")
    shop.replace("api.yaml", "Parameters:\n  VpcId: {Type: String}\n", "")
    shop.replace("api.yaml", "DisplayName", "KmsMasterKeyId: '{{resolve:ssm:/pin}}', DisplayName")
    git(shop, "init", "-q")
    git(shop, "commit", "-q", "--allow-empty", "-m", "start")
    write_lock(shop, size="1", pin="1")
    assert waves() == [["network"], ["queue"], ["api"]]
    git(shop, "add", ".")
    git(shop, "commit", "-qm", "lock")
    assert waves() == []
    write_lock(shop, size="1", pin="2")
    assert waves() == [["api"]]
    write_lock(shop, size="2", pin="1")
    assert waves() == [["network"], ["queue"], ["api"]]


def test_since_names_what_stops_it(shop):
    def failure(revision):
        return shop.run("graph", "--env", "prod", "--since", revision, expect=2).stderr

    assert "git repository" in failure("HEAD")
    git(shop, "init", "-q")
    git(shop, "commit", "-q", "--allow-empty", "-m", "start")
    assert "nowhere" in failure("nowhere")
    assert f"{LOCK} does not exist" in failure("HEAD")
    shop.replace("params.yaml", ", locked: true", "")
    assert "prod has no lock in use" in failure("HEAD")


def test_names_in_mermaid_stay_text(shop):
    for name in ("queue.yaml", "api.yaml"):
        shop.replace(name, "queue-url", "'a\"| <b>`'")
    assert shop.run("graph", "--env", "prod", "--format", "mermaid").stdout.splitlines()[-2:] == [
        '    t0n0 -->|"export a#34;#124; #60;b#62;#96;"| t0n1',
        "  end",
    ]


@given(st.text())
def test_a_mermaid_label_is_plain_and_loses_nothing(text):
    label = mermaid_text(text)
    assert re.fullmatch(r"([A-Za-z0-9 ./_-]|#[0-9]+;)*", label)
    assert re.sub(r"#([0-9]+);", lambda match: chr(int(match[1])), label) == one_line(text)


def test_since_keeps_everything_where_there_was_no_lock(shop):
    shop.replace("queue.yaml", "Parameters:\n  VpcId: {Type: String}\n", "")
    git(shop, "init", "-q")
    git(shop, "commit", "-q", "--allow-empty", "-m", "start")
    write_lock(shop, size="1", pin="1")
    (target,) = shop.run("graph", "--env", "prod", "--since", "HEAD", "--format", "json").json["targets"]
    assert [[each["key"] for each in wave] for wave in target["waves"]] == [["queue", "network"], ["api"]]
