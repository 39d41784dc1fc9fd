import pytest

from tests.cloudformation.building import build, copy_of, holding, reasons, said
from tests.support.project import Project

FUNCTION = {"type": "AWS::Serverless::Function", "property": "CodeUri"}
UP = "../../../../"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("src/", f"{UP}cfn/src/"),
        ("./src # code", f"{UP}cfn/src # code"),
        (".", f"{UP}cfn"),
        ("'../it''s here'", f"'{UP}it''s here'"),
        ("my café", f'"{UP}cfn/my café"'),
        ("!If [C, a, b]", f"!If [C, {UP}cfn/a, {UP}cfn/b]"),
        ("!Sub ./dist/${AWS::Region}.zip", f"!Sub {UP}cfn/dist/${{AWS::Region}}.zip"),
        *(
            (same, same)
            for same in ("s3://bucket/key", "/opt/code", "{Bucket: b, Key: k}", "!Sub s3://${B}/k", "!Ref P")
        ),
    ],
)
def test_a_path_is_rebased(project, old, new):
    built = build(project, holding(old, **FUNCTION), file="cfn/t.yaml")
    assert (copy_of(built), built.copy_differs, bool(built.rebased_or_nested)) == (
        holding(new, **FUNCTION),
        False,
        old != new,
    )


def test_every_kind_of_path_and_no_trace_of_the_checkout(project, tmp_path):
    template = """
        Metadata:
          AWS::ServerlessRepo::Application: {ReadmeUrl: @README.md}
        Globals:
          Function: {CodeUri: @src}
        Resources:
          Image: {Type: AWS::Serverless::Function, Metadata: {DockerContext: @img, Dockerfile: Dockerfile}}
          Job: {Type: AWS::Glue::Job, Properties: {Name: job.py, Command: {ScriptLocation: @job.py}}}
          Graph: {Type: AWS::Serverless::GraphQLApi, Properties: {Resolvers: {Query: {a: {CodeUri: @a.js}}}}}
          Api:
            Type: AWS::Serverless::Api
            Properties:
              DefinitionBody: {Fn::Transform: {Name: AWS::Include, Parameters: {Location: @api.yaml}}}
          Fn::ForEach::Each: [N, [a], {"F${N}": {Type: AWS::Lambda::Function, Properties: {Code: @code}}}]
        """
    expected = project.write("expected", template.replace("@", UP)).read_text()
    for checkout in (project, Project(tmp_path / "some" / "where else")):
        checkout.write("api.yaml", "host: '{{resolve:ssm:/app/host}}'")
        built = build(checkout, template.replace("@", ""))
        assert copy_of(built) == expected
    assert reasons(built) == [("the references in api.yaml", "what AWS::Include brings in is not copied")]


def test_a_function_with_no_code_uri_keeps_the_templates_folder_as_its_code(project):
    template = holding("app.handler", type="AWS::Serverless::Function", property="Handler")
    expected = template.replace("Handler", f'CodeUri: "{UP}cfn"\n      Handler')
    assert copy_of(build(project, template, file="cfn/t.yaml")) == expected


def test_a_path_that_an_alias_also_uses_as_text_is_refused(project):
    built = build(project, holding("&name orders\n      Description: *name", **FUNCTION))
    assert said(built.problems) == [
        "5: this path is also used, through an alias, where it is no path, so the copy cannot rebase it"
    ]
