from pathlib import Path

import pytest

from bridge.cloudformation.parsing.template import template_of
from bridge.cloudformation.references.faults import template_faults
from bridge.cloudformation.references.uses import written_references
from bridge.document import parse_document
from tests.support.building import declaring, holding

PINNED = "'{{resolve:ssm:/a:1}}'"
SECURE = "'{{resolve:ssm-secure:/a:1}}'"
SECRET = "'{{resolve:secretsmanager:a:SecretString:::V}}'"


def rule(test):
    assertion = f"{{Assert: {test}, AssertDescription: 'not {{{{resolve:ssm:/prose}}}}'}}"
    return f"Parameters: {{P: {{Type: String, Default: {PINNED}}}}}\nRules: {{R: {{Assertions: [{assertion}]}}}}\n"


def read(text):
    return template_of(parse_document(text, Path("t.yaml")))


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (holding(PINNED), []),
        (holding("!Sub '{{resolve:ssm:/a:${Version}}}'"), []),
        (holding("!Sub '{{resolve:${Lookup}}}'"), []),
        (holding("'{{resolve:ssm:/a:}}'"), ["empty-version"]),
        (declaring("P", "{Type: String, Default: '{{resolve:ssm:/a}}'}"), ["default-version"]),
        (declaring("P", "{Type: String, Default: '{{resolve:secretsmanager:a}}'}"), ["unversioned"]),
        (holding("'{resolve:ssm:/a}'"), ["malformed"]),
        (holding("'x ${resolve:secretsmanager:a}}'"), ["malformed"]),
        (holding("{resolve:ssm:/a}"), ["malformed"]),
        (holding("'{resolve: true}'"), []),
        (holding("resolve:ssm:/aws/service/ami"), []),
        (holding("x", before=rule(f"!Equals [!Ref P, {PINNED}]")), ["not-resolved"]),
        (holding("x", before=rule(f"!Contains [[a, {SECRET}], !Ref P]")), ["not-resolved"]),
        (holding("x", before=rule("!Equals [!Ref P, a]")), []),
        (holding("!Join ['', ['{{resolve:secretsmanager:', !Ref S, '::pw}}']]"), ["unversioned"]),
        (holding("'{{resolve:ssm:/a:latest}} {{resolve:ssm:/a:stable}}'"), ["label", "label"]),
        (holding("'{{ resolve:ssm:/a }}'"), ["malformed"]),
        (holding("'{{resolve:secretsmanager:a:SecretString:k:AWSCURRENT:V}}'"), ["stage-and-version"]),
        (holding(r"'{{resolve:secretsmanager:a:SecretString:k\}}'"), ["unversioned", "backslash"]),
        (holding(f"!Select [0, !Split [',', {PINNED}]]"), ["split"]),
        (declaring("P", f"{{Type: String, Default: {PINNED}}}", "!Split [',', !Ref P]"), ["split"]),
        (holding(f"{{Fn::Base64: {PINNED}}}"), ["user-data"]),
        (
            holding(f"{{UserData: {PINNED}}}", type="AWS::EC2::LaunchTemplate", property="LaunchTemplateData"),
            ["user-data"],
        ),
        (holding(f"{{Variables: {{UserData: {PINNED}}}}}", type="AWS::Lambda::Function", property="Environment"), []),
        (holding(f"a\n    Metadata: {{AWS::CloudFormation::Init: {{a: {PINNED}}}}}"), ["user-data"]),
        (holding(f"a\n    Metadata: {{A: {PINNED}, B: {SECRET}}}"), ["not-resolved"]),
        (holding(f"a\nOutputs: {{O: {{Value: {PINNED}, Export: {{Name: {PINNED}}}}}}}"), ["not-resolved"]),
        (holding(f"!Transform {{Name: M, Parameters: {{A: {PINNED}}}}}"), ["not-resolved"]),
        (holding(SECURE), ["secure-property"]),
        (holding(f"[{{DbPassword: {SECURE}}}]", type="AWS::OpsWorks::Stack", property="RdsDbInstances"), []),
        (holding(f"[{PINNED}, {SECRET}]", type="Custom::X"), ["custom-resource"]),
        (declaring("P", "{Type: 'AWS::SSM::Parameter::Value<String>', Default: !ImportValue x}"), ["default-not-text"]),
        (holding("x", before="Mappings: {M: {a: {b: '{{resolve:ssm:/a}}'}}}\n"), ["unversioned"]),
        (holding("x", before="Description: like {{resolve:ssm:/a}}\n"), []),
    ],
)
def test_faults(text, kinds):
    assert [fault.kind for fault in template_faults(read(text))] == kinds


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ('text = "{{resolve:ssm:" + name + "}}"', []),
        ('text = f"{{{{resolve:ssm:{name}}}}}"', []),
        ('text = "{{resolve:ssm:%s}}" % name', []),
        ("text = `{{resolve:ssm:${name}}}`", []),
        ("text = '{{resolve:secretsmanager:db:SecretString:' + key + '}}'", []),
        ('if text.startswith("{{resolve:"):', []),
        ('host = "{{resolve:ssm:/a}}"', ["unversioned"]),
        ('host = "{{ resolve:ssm:/a }}"', ["malformed"]),
    ],
)
@pytest.mark.parametrize(
    ("type", "property"),
    [("AWS::Lambda::Function", "Code:\n        ZipFile"), ("AWS::Serverless::Function", "InlineCode")],
)
def test_code_that_only_builds_a_reference_holds_none(line, kinds, type, property):
    text = holding(f"|\n          {line}", type=type, property=property)
    assert [fault.kind for fault in template_faults(read(text))] == kinds


def test_every_branch_is_seen_however_many_there_are():
    pieces = ", ".join(f"!If [C{n}, '{{{{resolve:ssm:/a{n}}}}}', '{{{{resolve:ssm:/b{n}}}}}']" for n in range(70))
    uses = written_references(read(holding(f"!Join ['', [{pieces}]]")))
    assert len({use.parsed.name for use in uses}) == 140


def test_a_mappings_value_is_followed_to_where_it_is_used():
    before = f"Mappings:\n  M:\n    a: {{K: x}}\n    b: {{K: {SECURE}}}\n"
    (fault,) = template_faults(read(holding("!FindInMap [M, !Ref 'AWS::Region', K]", before=before)))
    assert (fault.kind, fault.at.line, fault.at.column) == ("secure-property", 4, 13)
