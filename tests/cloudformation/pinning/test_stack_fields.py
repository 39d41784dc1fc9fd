"""`nested`, secrets with no key, NoEcho values from a file, and Fn::GetStackOutput."""

import pytest

from bridge.cloudformation.references.skip_reasons import SkipReason
from tests.support.building import ENTRIES, asked, build, copy_of, holding, reasons, said
from tests.support.fake_source import ACCOUNT, FakeSource, secret
from tests.support.project import execute

ARN = f"arn:aws:secretsmanager:us-east-1:{ACCOUNT}:secret:app/api-AbCdEf"
HOST = holding("!Sub '{{resolve:ssm:/${App}/host}}'", before="Parameters: {App: {Type: String, Default: app}}\n")


def parent(url, name="Network", more=""):
    return f"  {name}:\n    Type: AWS::CloudFormation::Stack\n    Properties:\n      TemplateURL: {url}\n      {more}\n"


@pytest.mark.parametrize(
    "url",
    [
        "https://bucket.s3.amazonaws.com/network.yaml",
        "!Sub 'https://{{resolve:ssm:/bucket}}.s3.amazonaws.com/network.yaml'",
        "\n        Fn::Join:\n          - ''\n          - [https://, !Ref 'AWS::Region', /network.yaml]  # in S3",
    ],
)
def test_a_child_in_s3_is_followed_from_its_local_source(project, url):
    project.write("my cfn/réseau.yaml", HOST)
    source = FakeSource(ENTRIES)
    template = "Resources:\n" + parent(url, more="Parameters: {App: other}")
    built = build(project, template, stack="nested: {Network: my cfn/réseau.yaml}", source=source)
    assert "nested/Network/template.yaml" in copy_of(built)
    assert copy_of(built, "nested/Network/template.yaml") == HOST.replace("host}", "host:8}")
    assert (asked(source), [each for each in built.skipped if each.floats]) == (["ssm:/other/host"], [])


def test_cfn_lint_finds_nothing_new_in_a_parent_whose_url_is_replaced(project):
    project.write("network.yaml", HOST)
    url = "!Sub 'https://${Bucket}.s3.amazonaws.com/network.yaml'"
    template = "Parameters: {Bucket: {Type: String}}\nResources:\n" + parent(url)
    built = build(project, template, stack="nested: {Network: network.yaml}", Bucket="b")
    for name, data in built.files.items():
        project.write(f"copy/{name}", data)
    assert (
        execute(["cfn-lint", "--format", "json", "--", "t.yaml", "copy/template.yaml"], cwd=project.folder).json == []
    )


def test_a_path_of_logical_ids_wins_over_a_bare_one(project):
    project.write("middle.yaml", "Resources:\n" + parent("https://s3/leaf", "Leaf"))
    project.write("a.yaml", HOST)
    project.write("b.yaml", holding("b"))
    template = "Resources:\n" + parent("middle.yaml", "One") + parent("middle.yaml", "Two")
    built = build(project, template, stack="nested: {Leaf: a.yaml, Two/Leaf: b.yaml}")
    assert {path: each.source.name for path, each in built.templates.items() if len(path) == 2} == {
        ("One", "Leaf"): "a.yaml",
        ("Two", "Leaf"): "b.yaml",
    }
    assert built.problems == ()


def test_a_logical_id_that_no_template_has_is_an_error(project):
    built = build(project, "Resources:\n" + parent("https://s3/x"), stack="nested: {Netwerk: x.yaml}")
    assert said(built.problems) == ["7: `nested` names Netwerk, but the templates have no such nested stack"]
    assert built.problems[0].fix == "did you mean Network?"


@pytest.mark.parametrize(
    ("name", "keys", "address", "result"),
    [
        ("app/api", "", "secret:app/api", "A"),
        (ARN, "", f"secret:{ARN}", "A"),
        (ARN, "Api: {secret: app/api}", "secret:app/api", "A"),
        ("app/rotating", "", "secret:app/rotating", SkipReason.ROTATES),
        ("app/api", "Api: {secret: app/api, pin: false}", None, SkipReason.PIN_FALSE),
    ],
)
def test_a_secret_needs_no_key_and_heeds_one(project, name, keys, address, result):
    source = FakeSource(otherwise=lambda each: secret("app/api", "A", rotates="rotating" in each.name))
    template = holding(f"'{{{{resolve:secretsmanager:{name}:SecretString:key}}}}'")
    built = build(project, template, keys=keys, source=source)
    assert asked(source) == ([address] if address else [])
    assert [*(each.version for each in built.pins), *(each.cause for each in built.skipped)] == [result]
    assert copy_of(built) == (template.replace("key}", "key::A}") if result == "A" else template)


@pytest.mark.parametrize(
    "call",
    [
        "{'Fn::GetStackOutput': {StackName: !Sub 'net-${AWS::Region}', OutputName: VpcId}}",
        "!Join ['', [!GetStackOutput {StackName: net-us-east-1, OutputName: VpcId}]]",
        "!If [Off, !GetStackOutput {StackName: a, OutputName: b},"
        " !GetStackOutput {StackName: net-us-east-1, OutputName: VpcId}]",
    ],
)
def test_another_stacks_output_is_listed_as_floating(project, call):
    template = holding(call, before="Conditions: {'Off': !Equals [a, b]}\n")
    built = build(project, template, locked=True)
    assert reasons(built) == [("Fn::GetStackOutput net-us-east-1.VpcId", SkipReason.STACK_OUTPUT.value)]
    assert built.skipped[0].floats and copy_of(built) == template
    assert build(project, stack="unpinned: ['net-*.VpcId']").skipped[0].cause is SkipReason.UNPINNED


def test_a_no_echo_value_from_a_file_is_in_no_name_that_is_read(project):
    declared = "Parameters:\n  App: {Type: String, NoEcho: true}\n  Db: {Type: String, NoEcho: true}\n"
    project.write("values.yaml", "App: hunter2\nDb: '{{resolve:ssm:/app/host}}'\n")
    source = FakeSource(ENTRIES)
    template = holding("!Sub '{{resolve:ssm:/${App}/host}} ${Db}'", before=declared)
    built = build(project, template, stack="parameter_file: values.yaml", source=source)
    assert reasons(built) == [("{{resolve:ssm:/${App}/host}}", SkipReason.PRIVATE_NAME.value)]
    assert (asked(source), built.parameters["Db"]) == (["ssm:/app/host"], "{{resolve:ssm:/app/host:3}}")
