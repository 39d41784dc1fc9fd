import pytest

from bridge.model.problems import shown
from tests.lint.samples import UNVERSIONED, holding, places

TEMPLATE = holding(UNVERSIONED)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x89PNG\xff\x00",
        b'[{"ParameterKey": "Resources", "ParameterValue": "x"}]',
        b'{\n  // a comment\n  "compilerOptions": {}\n}',
        b"kind: A\n---\nkind: B\nspec:\n  body: |\n    Resources:\n      R: {Type: AWS::SNS::Topic}\n",
        b"{{- if .Values.Resources }}\nkind: A\n{{- end }}\n",
        b"service: x\nresources:\n  Resources:\n    R: {Type: AWS::SNS::Topic}\n",
        b"version: 0.0\nResources:\n  - Service: {Type: AWS::ECS::Service}\n",
        b"Resources: {Title: caf\xe9}\n",
    ],
)
def test_a_named_file_that_is_no_template_is_skipped(project, lint, content):
    path = project.write("x.yaml", content)
    linted = lint("x.yaml")
    assert (linted.skipped, linted.templates, linted.problems) == ([path], [], [])


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (holding("[a").encode(), "x.yaml:6: not valid YAML"),
        (b'{"Resources": {\n"R": {"Type": "AWS::SNS::Topic",}}}', "x.yaml:2: not valid JSON"),
        (b'// v2\n{\n  "Resources": {"R": {"Type": "AWS::SNS::Topic"}}\n}', "x.yaml:3: not valid"),
        (TEMPLATE.encode("utf-16"), "x.yaml:1: the file is not UTF-8 text"),
        (holding("caf\xe9").encode("cp1252"), "x.yaml:5: the file is not UTF-8 text"),
        (b"AWSTemplateFormatVersion: 2010-09-09\nResource: {}\n", "x.yaml:1: this is not a CloudFormation template"),
        (holding("x", before="Parameters:\n  P: {}\n").encode(), "x.yaml:2: the parameter P has no Type"),
    ],
)
def test_a_broken_template_is_an_error_beside_the_others_findings(project, lint, content, start):
    project.write("x.yaml", content)
    project.write("y.yaml", TEMPLATE)
    for linted in (lint("x.yaml", "y.yaml"), lint(".")):
        assert [each.summary[: len(start)] for each in linted.problems] == [start]
        assert places(linted.findings) == [("y.yaml", 5, "unversioned")]


def test_a_missing_file_is_an_error(lint):
    assert [each.message for each in lint("no.yaml").problems] == ["cannot read no.yaml: No such file or directory"]


def test_a_folder_gives_each_of_its_own_templates_once(project, lint):
    own = ["a.YML", "b.template", "deep/er/c.yaml"]
    others = [".git/t.yaml", ".terraform/t.yaml", "x/node_modules/t.yaml", "build/t.yaml", "tmp/t.yaml", "notes.md"]
    for name in own + others:
        project.write(name, TEMPLATE)
    project.write(".gitignore", "tmp/\n")
    (project.folder / "link.yaml").symlink_to("a.YML")
    assert [shown(path) for path in lint(".", "deep", "a.YML").templates] == own
    assert [shown(path) for path in lint("build", "notes.md").templates] == ["build/t.yaml", "notes.md"]


def test_a_template_as_windows_saves_it(project, lint):
    project.write("my infra (é)/t.yaml", ("\ufeff" + holding("'é {{resolve:ssm:/a}}'").replace("\n", "\r\n")).encode())
    assert [(each.at.line, each.at.column) for each in lint(".").findings] == [(5, 23)]


def test_a_folder_with_no_template_is_an_error(project, lint):
    project.write("cfn/t.yaml", TEMPLATE)
    project.write("config/settings.yaml", "debug: true")
    linted = lint("cfn", "config", ".")
    assert [each.message for each in linted.problems] == ["there is no template to lint in config"]
    assert places(linted.findings) == [("t.yaml", 5, "unversioned")]
    project.run("lint", "config", expect=2)
    project.run("lint", "config/settings.yaml")


def test_a_manifest_of_roots_alone_has_no_template_to_miss(project):
    head = "version: 1\nenvironments: {prod: {regions: [us-east-1]}}\n"
    project.write("params.yaml", head)
    assert "nothing to lint" in project.run("lint", expect=2).stderr
    project.write("params.yaml", head + "terraform: {r: {dir: .}}")
    assert project.run("lint").stderr == "0 findings in 0 templates\n"
