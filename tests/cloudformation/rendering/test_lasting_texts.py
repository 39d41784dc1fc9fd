"""A value that looks like a number must reach CloudFormation as text, also through `package` and `sam build`."""

import pytest
from cfnlint.decode.cfn_yaml import loads

from tests.support.building import build, copy_of, declaring, holding, said
from tests.support.fake_source import FakeSource, parameter

SOURCE = FakeSource(otherwise=lambda address: parameter("1234e56"))
JOINED = {"Fn::Join": ["", ["1234e", "56"]]}
PUBLIC = "'{{resolve:ssm:/aws/service/x}}'"
CHILD = {"type": "AWS::CloudFormation::Stack", "property": "TemplateURL"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (PUBLIC, JOINED),
        (f"!Sub {PUBLIC}", JOINED),
        (f"{{'Fn::Sub': {PUBLIC}}}", JOINED),
        (f"!Sub [{PUBLIC}, {{}}]", JOINED),
        ("!Join ['', ['{{resolve:ssm:/aws/service/', 'x}}']]", JOINED),
        ("!Split [',', '{{resolve:ssm:/list}}']", {"Fn::Split": [",", JOINED]}),
        ("'a{{resolve:ssm:/aws/service/x}}'", "a1234e56"),
    ],
)
def test_an_inlined_value(project, written, expected):
    copy = loads(copy_of(build(project, holding(written), source=SOURCE)))
    assert copy["Resources"]["R"]["Properties"]["DisplayName"] == expected


@pytest.mark.parametrize(("passed", "others"), [("", {}), ("\n      Parameters: {Q: q}", {"Q": "q"})])
def test_a_parent_passes_what_its_childs_default_cannot_hold(project, passed, others):
    project.write("child.yaml", declaring("P", "{Type: 'AWS::SSM::Parameter::Value<String>', Default: /a}"))
    copy = loads(copy_of(build(project, holding(f"child.yaml{passed}", **CHILD), source=SOURCE, locked=True)))
    assert copy["Resources"]["R"]["Properties"]["Parameters"] == {"P": JOINED, **others}


def test_a_mapping_takes_no_function(project):
    template = holding("!FindInMap [M, a, b]", before=f"Mappings: {{M: {{a: {{b: {PUBLIC}}}}}}}\n")
    assert said(build(project, template, source=SOURCE).problems) == [
        "1: the value that the copy would hold here looks like a number, and packaging would take its quotes off"
    ]
    assert copy_of(build(project, source=SOURCE, stack="unpinned: [/aws/service/x]")) == template
