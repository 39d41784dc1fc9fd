from base64 import b64decode
from pathlib import Path

import pytest

from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.parsing.template import template_of
from bridge.cloudformation.references.uses import active_references
from bridge.document import parse_document
from bridge.model.dynamic_references import SsmReference
from bridge.model.problems import BridgeError
from tests.support.building import holding

BEFORE = """
    Parameters:
      Env: {Type: String, Default: not-assumed}
      Zones: {Type: CommaDelimitedList}
      Hidden: {Type: String}
      HostRef: {Type: String}
    Conditions:
      Prod: !Equals [!Ref Env, prod]
      Unknown: !Equals [!Ref Hidden, a]
      Either: !Or [!Condition Unknown, {Condition: Prod}]
      Circle: !Not [!Condition Circle]
      Boolean: !Equals [True, "true"]
    Mappings:
      M: {prod: {List: [a, b], Loop: !FindInMap [M, prod, Loop]}}
    """
GIVEN = {"Env": "prod", "Zones": "a, b", "HostRef": "{{resolve:ssm:/app/host:3}}"}


def evaluator(value, region="cn-north-1"):
    template = template_of(parse_document(holding(value, before=BEFORE), Path("t.yaml")))
    return Evaluator(template, GIVEN, region=region, account="1", stack_name="app", exports={"e-prod": "x"})


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("!Sub '${AWS::Partition} ${AWS::URLSuffix} ${AWS::AccountId}'", "aws-cn amazonaws.com.cn 1"),
        ("!Sub '${Env} ${!Env} ${Hidden} ${R} ${R.Arn} $Env ${'", "prod ${Env} ${Hidden} ${R} ${R.Arn} $Env ${"),
        ("!Join [-, [!GetAtt R.Arn, {Fn::GetAtt: [R, Name]}, !Ref 'AWS::NoValue', 007]]", "${R.Arn}-${R.Name}-007"),
        ("!Join [+, !Ref Zones]", "a+b"),
        ("!Split [., a..b]", ["a", "", "b"]),
        ("!Select [1, !FindInMap [M, !Ref Env, List]]", "b"),
        ("!Select [2, [a]]", "${Select}"),
        ("!FindInMap [M, prod, Loop]", "${FindInMap M.prod.Loop}"),
        ("!ImportValue {Fn::Sub: 'e-${Env}'}", "x"),
        ("!ImportValue other", "${ImportValue other}"),
        ("!If [Either, {A: [!Ref 'AWS::NoValue', b]}, c]", {"A": ["b"]}),
        ("!If [Unknown, a, b]", "${If Unknown}"),
        ("!If [Circle, a, b]", "${If Circle}"),
        ("!If [Boolean, a, b]", "${If Boolean}"),
        ("!Ref AWS::NoValue", None),
        ("!Join broken", "${Join broken}"),
    ],
)
def test_value(written, value):
    assert evaluator(written).property("R", "DisplayName") == value


def test_user_data_keeps_its_unknown_parts_readable():
    value = evaluator("!If [Prod, {Data: {Fn::Base64: !Sub 'echo ${Env} ${R.Arn}'}}, x]").property(
        "R", "DisplayName", "Data"
    )
    assert b64decode(value) == b"echo prod ${R.Arn}"


def test_what_is_not_there():
    assert evaluator("a").property("R", "Other") is None
    assert evaluator("a").property("Other", "DisplayName") is None


def test_the_references_of_a_deployed_template():
    value = "[!Ref HostRef, !Sub '{{resolve:ssm:/${Env}/a:2}}', !If [Prod, a, '{{resolve:ssm:/off}}']]"
    assert [use.parsed for use in active_references(evaluator(value))] == [
        SsmReference(name="/app/host", version="3"),
        SsmReference(name="/prod/a", version="2"),
    ]


def test_an_expression_that_explodes_is_refused():
    value = "x"
    for _ in range(20):
        value = f"!Sub ['${{A}}${{A}}${{A}}', {{A: {value}}}]"
    with pytest.raises(BridgeError, match="this expression grows past 100,000 pieces of text"):
        evaluator(value).property("R", "DisplayName")
