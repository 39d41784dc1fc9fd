import pytest

from tests.support.building import build, copy_of, holding, reasons, said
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
        "5: this path is also used, through an alias, where it is no path, so the copy cannot adjust it"
    ]


def looping(value, *, items="[a, b]", property="CodeUri", before=""):
    loop = f"Resources:\n  Fn::ForEach::Jobs:\n    - Job\n    - {items}\n    - F${{Job}}:\n"
    function = f"        Type: AWS::Serverless::Function\n        Properties:\n          {property}: {value}\n"
    return before + loop + function


def assert_rebased(project, template):
    """`@` marks where the way back to the template's folder belongs, and `@./` where it takes the place of `./`."""
    built = build(project, template.replace("@", ""), file="cfn/t.yaml")
    assert copy_of(built) == template.replace("@./", "@").replace("@", f"{UP}cfn/")


@pytest.mark.parametrize(
    "value",
    [
        "@./${Job}",
        "@${Job}",
        "@${Job}/src",
        "'@jobs/${Job}/src/'",
        "@job-${Job}.zip",
        "'@./&{Job}'",
        '"@&{Job}/src"',
        "!Sub @./${Job}",
        "!Sub @${Job}/src",
        "{Fn::Sub: '@${Job}/${AWS::Region}'}",
        "!Sub ['@${Folder}/src', {Folder: !Ref Job}]",
        "!Sub ['@${Folder}/${Job}', {Folder: jobs}]",
        "!If [C, '@${Job}', '@old/${Job}']",
        "s3://bucket/${Job}.zip",
        "/opt/${Job}",
        "!Sub ['${Uri}/${Job}', {Uri: 's3://bucket'}]",
    ],
)
def test_a_path_in_a_loop_is_rebased(project, value):
    assert_rebased(project, looping(value))


@pytest.mark.parametrize(
    ("items", "default", "value"),
    [
        ("!Ref Jobs", "a,b", "@${Job}/src"),
        ("!Ref Jobs", "s3://b/a,s3://b/b", "${Job}/code.zip"),
        ("[/opt/a, /opt/b]", "a", "${Job}/src"),
        ("!FindInMap [a, b, c]", "a", "@${Job}/src"),
    ],
)
def test_a_loops_items_say_whether_a_path_that_starts_with_one_is_relative(project, items, default, value):
    before = f"Parameters:\n  Jobs: {{Type: CommaDelimitedList, Default: '{default}'}}\n"
    assert_rebased(project, looping(value, items=items, before=before))


def test_paths_in_loops_inside_properties_and_inside_loops(project):
    assert_rebased(
        project,
        """\
Resources:
  Graph:
    Type: AWS::Serverless::GraphQLApi
    Properties:
      Functions:
        Fn::ForEach::Steps: [Step, [a, b], {"${Step}": {CodeUri: "@${Step}.js"}}]
  Function:
    Type: AWS::Serverless::Function
    Properties:
      Fn::ForEach::Code: [Name, [a], {CodeUri: "@./${Name}"}]
  Fn::ForEach::Teams:
    - Team
    - [a, b]
    - Fn::ForEach::Jobs:
        - Job
        - [c, d]
        - F${Team}${Job}:
            Type: AWS::Serverless::Function
            Metadata: {DockerContext: "@${Team}/${Job}"}
            Properties:
              PackageType: Image
              Fn::Transform: {Name: AWS::Include, Parameters: {Location: "@${Job}.yaml"}}
""",
    )


@pytest.mark.parametrize(
    "value",
    [
        "@./image",
        "@dist/app.tar.gz",
        "@app.tar",
        "@saved/image",
        "!Sub @dist/${AWS::Region}.tgz",
        "team/app",
        "app:latest",
        "team/app:v1.tar",
        "123456789012.dkr.ecr.us-east-1.amazonaws.com/app",
        "!Sub 123456789012.dkr.ecr.${AWS::Region}.amazonaws.com/app",
        "!Sub public.ecr.aws/team/${Name}",
    ],
)
def test_an_image_is_rebased_only_if_it_is_an_archive(project, value):
    project.write("cfn/saved/image", "")
    project.write("cfn/team/app/Dockerfile", "")
    assert_rebased(project, holding(value, type="AWS::Serverless::Function", property="ImageUri"))
    assert_rebased(project, holding(f"\n        ImageUri: {value}", type="AWS::Lambda::Function", property="Code"))
    assert_rebased(project, looping(value, property="ImageUri"))


@pytest.mark.parametrize(
    "value",
    [
        *(f"!Rain::{name} @a/b.txt" for name in ("Embed", "Include", "S3", "S3Http", "Module")),
        "{Rain::Embed: @./a.txt}",
        "!Rain::S3 {Path: @src, Run: @build.sh, Zip: true, BucketProperty: S3Bucket, KeyProperty: S3Key}",
        "{Rain::S3: {Path: '@src', Format: Http}}",
        "!Join ['', [a, !Rain::Embed '@a.sh']]",
        "!Rain::Env HOME",
        "!Rain::Constant a/b",
        "!Rain::Embed /etc/motd",
        "!Rain::Module https://example.com/m.yaml",
        "!Rain::S3 {Path: !Ref Folder}",
    ],
)
def test_a_path_for_rain_is_rebased(project, value):
    assert_rebased(project, holding(value))
    assert_rebased(project, holding(value, **FUNCTION))


def test_rains_modules_are_rebased_unless_a_package_holds_them(project):
    assert_rebased(
        project,
        """\
Rain:
  Packages: {old: {Location: @./modules}}
Packages:
  new: {Source: @./package.zip}
  far: {Source: "https://example.com/package.zip"}
Modules:
  A: {Source: @./a.yaml}
  B: {Source: $new/b.yaml}
Resources:
  C: {Type: !Rain::Module "@./c.yaml"}
  D: {Type: !Rain::Module old/d.yaml}
""",
    )


COMPUTED = """\
Parameters:
  Source: {Type: String, Default: src}
Mappings:
  Code: {us-east-1: {Path: ../lambdas/us}}
"""


@pytest.mark.parametrize(
    ("old", "given", "new"),
    [
        ("!Ref Source", {}, f"{UP}cfn/src"),
        ("!Ref Source", {"Source": "."}, f"{UP}cfn"),
        ("!Ref Source", {"Source": ".."}, "code"),
        ("!Sub ${Source}/api/", {"Source": "dist"}, f"{UP}cfn/dist/api/"),
        ("!Join [/, [!Ref Source, api]]", {}, f"{UP}cfn/src/api"),
        ("!FindInMap [Code, !Ref AWS::Region, Path]", {}, f"{UP}lambdas/us"),
    ],
)
def test_a_path_from_a_parameter_or_a_mapping_is_rebased(project, old, given, new):
    built = build(project, holding(old, before=COMPUTED, **FUNCTION), file="cfn/t.yaml", **given)
    assert (copy_of(built).splitlines()[-1], built.copy_differs) == (f'      CodeUri: "{new}"', False)
    assert ("AllowedPattern" in built.files["template.yaml"].decode()) == ("Source" in old)


@pytest.mark.parametrize("source", ["s3://bucket/key", "/opt/code"])
def test_a_parameter_that_gives_no_relative_path_stays(project, source):
    built = build(project, holding("!Ref Source", before=COMPUTED, **FUNCTION), Source=source)
    assert copy_of(built).endswith("CodeUri: !Ref Source\n")


def test_code_that_the_pipeline_names_is_refused_unless_it_is_in_s3(project):
    built = build(project, holding("!Ref Source", before=COMPUTED, **FUNCTION), stack="supplied: [Source]")
    assert said(built.problems) == [
        "9: CodeUri depends on the parameter Source, so the copy cannot adjust it, "
        "and a build could take the wrong folder"
    ]
    for value, options in (
        ("!Sub s3://${Source}/key", FUNCTION),
        ("!Ref Source", {"type": "AWS::Serverless::Function", "property": "ImageUri"}),
    ):
        built = build(project, holding(value, before=COMPUTED, **options), stack="supplied: [Source]")
        assert copy_of(built).endswith(f"{value}\n")


def test_past_a_symbolic_link_a_path_is_absolute(project, tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    (project.folder / "build").symlink_to(tmp_path / "far/away")
    built = build(project, holding("src", **FUNCTION))
    assert copy_of(built) == holding(f"{project.folder}/src", **FUNCTION)


@pytest.mark.parametrize("value", ["!Sub ${Source}/${Job}", "!FindInMap [Code, !Ref Job, Path]"])
def test_code_that_a_loop_works_out_is_refused(project, value):
    (problem,) = build(project, looping(value, before=COMPUTED)).problems
    assert problem.message.startswith("CodeUri depends on a loop, so the copy cannot adjust it")
