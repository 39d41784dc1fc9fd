from pathlib import Path

import pytest

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.makes import made_names, written_names
from bridge.cloudformation.parsing.template import template_of
from bridge.cloudformation.passes import passed_text, received_value, receivers_of
from bridge.document import parse_document

HEAD = """
Parameters: {Env: {Type: String}, Open: {Type: String}}
Conditions: {IsProd: !Equals [!Ref Env, prod], IsDev: !Not [!Condition IsProd], IsOpen: !Equals [!Ref Open, a]}
"""
MAKERS = """
Resources:
  Host: {Type: AWS::SSM::Parameter, Properties: {Name: !Sub '/${Env}/host'}}
  Dev: {Type: AWS::SSM::Parameter, Condition: IsDev, Properties: {Name: /dev}}
  Unnamed: {Type: AWS::SecretsManager::Secret, Properties: {Description: a}}
  Either: {Type: AWS::SecretsManager::Secret, Properties: !If [IsOpen, {Name: one}, {Name: two}]}
Outputs:
  Fn::ForEach::Zones: [Zone, [a, b], {'Subnet${Zone}': {Value: x, Export: {Name: !Sub 'subnet-${Zone}'}}}]
"""
CHILD = "Parameters: {P: {Type: String, Default: own}}\nResources: {}"


def parsed(text):
    return template_of(parse_document(text, Path("t.yaml")))


def parent_passing(parameters):
    nested = f"{{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: c.yaml, Parameters: {parameters}}}}}"
    return parsed(f"{HEAD}Resources:\n  Child: {nested}\n")


def test_a_deploy_makes_each_round_and_each_side_that_is_not_ruled_out():
    made = made_names(Evaluator(parsed(HEAD + MAKERS), {"Env": "prod"}))
    assert [(name.kind, texts.readable(name.text), name.logical_id, name.undecided) for name in made] == [
        ("ssm", "/prod/host", "Host", None),
        ("secret", "one", "Either", "IsOpen"),
        ("secret", "two", "Either", "IsOpen"),
        ("export", "subnet-a", "Subnet${Zone}", None),
        ("export", "subnet-b", "Subnet${Zone}", None),
    ]


def test_with_no_values_every_written_name_counts():
    written = written_names(parsed(HEAD + MAKERS), region="us-east-1", stack_name="app")
    assert [texts.readable(text) for _, text in written] == ["/${Env}/host", "/dev", "one", "two", "subnet-${Zone}"]


@pytest.mark.parametrize(
    ("parameters", "passed", "received"),
    [
        ("{P: !Ref Env}", "prod", "prod"),
        ("{}", None, "own"),
        ("{P: !If [IsDev, a, !Ref 'AWS::NoValue']}", None, "own"),
        ("!If [IsProd, {P: a}, {P: b}]", "a", "a"),
        ("!If [IsOpen, {P: a}, {}]", "${If IsOpen}", None),
        ("{P: [a, !Ref 'AWS::NoValue', b]}", "a,b", "a,b"),
        ("{P: !Ref Open}", "${Open}", None),
        ("{P: '{{resolve:ssm:/a}}'}", "{{resolve:ssm:/a}}", None),
    ],
)
def test_what_a_child_is_passed_and_what_it_then_holds(parameters, passed, received):
    template = parent_passing(parameters)
    parent, child = Evaluator(template, {"Env": "prod"}), template.resources["Child"]
    text = passed_text(parent, child, "P")
    assert (text and texts.readable(text)) == passed
    assert received_value(parent, child, parsed(CHILD).parameters["P"]) == received


def test_a_parameter_is_followed_to_any_depth_under_any_condition():
    children = {
        ("Child",): parent_passing("{P: !Sub 'a${Open}'}"),
        ("Child", "Child"): parsed(CHILD.replace("Default: own", "NoEcho: true")),
    }
    top = parent_passing("!If [IsDev, {Open: !Ref Env}, {}]")
    followed, other = (receivers_of(top, name, lambda _, path: children.get(path)) for name in ("Env", "Open"))
    assert (followed.names, followed.hidden_in) == (["Env", "Open", "P"], "P")
    assert (other.names, other.hidden_in) == (["Open"], None)
