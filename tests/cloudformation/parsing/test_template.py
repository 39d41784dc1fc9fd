import pytest

from bridge.cloudformation.parsing.template import Constraints, Templates, is_template, read_template
from bridge.document import read_document
from bridge.model.problems import BridgeError
from tests.support.building import said


def test_parameters_are_read_as_typed(project):
    text = """
        Parameters:
          Code: {Type: Number, Default: 007, AllowedValues: [007, 1.10], MaxValue: 010}
          Ids: {Type: "AWS::SSM::Parameter::Value<List<String>>", NoEcho: "True"}
        Resources:
          Local: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: ../db.yaml}}
          Remote: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://example.com/db.yaml"}}
        """
    template = read_template(project.write("cfn/t.yaml", text))
    code, ids = template.parameters.values()
    assert (code.default, code.at.line) == ("007", 2)
    assert code.constraints == Constraints(allowed_values=("007", "1.10"), max_value="010")
    assert (ids.ssm_value_type, ids.is_list, ids.no_echo, ids.default) == ("List<String>", True, True, None)
    assert {name: child.path for name, child in template.children.items()} == {"Local": project.folder / "db.yaml"}


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        ("", ["1: this is not a CloudFormation template: it has no Resources"]),
        (
            "Parameters:\n  A: {Default: x}\n  B: text\nResources: [a]\n",
            ["4: Resources must be a mapping", "2: the parameter A has no Type", "3: the parameter B has no Type"],
        ),
    ],
)
def test_a_broken_template(project, text, problems):
    with pytest.raises(BridgeError) as caught:
        read_template(project.write("t.yaml", text))
    assert said(caught.value.problems) == problems


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Resources: {A: {Type: AWS::SNS::Topic}}", True),
        ("AWSTemplateFormatVersion: 2010-09-09\nResources: []", True),
        ("Resources: {cpu: 2}", False),
        ("- a", False),
    ],
)
def test_is_template(project, text, expected):
    assert is_template(read_document(project.write("t.yaml", text))) is expected


def test_a_run_reads_and_analyses_a_file_once(project):
    path, templates, calls = project.write("t.yaml", "Resources: {}"), Templates(), []
    for _ in range(2):
        templates.read(path).derived(calls.append)
    assert calls == [templates.read(path)]
