"""The installed command, its formats, its page and its hook."""

import json
import re
import runpy
import shlex

import pytest
import yaml

from tests.lint.samples import LABELLED, UNVERSIONED, create_only, holding, manifest
from tests.support.environment import REPOSITORY
from tests.support.project import execute

PAGE = (REPOSITORY / "docs/reference/lint.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"(?ms)^```\w+\n(.*?)^```$", PAGE)
MALFORMED = "is malformed: it would be deployed as plain text"


def test_the_rules_on_the_page_are_current():
    assert runpy.run_path(str(REPOSITORY / "scripts/lint_rules_page.py"))["render"](PAGE) == PAGE


def test_the_pages_examples(project):
    template, text, commented, with_metadata, report = BLOCKS[:5]
    project.write("app.yaml", template)
    result = project.run("lint", "app.yaml", expect=1)
    assert (result.stdout, result.stderr) == (text, "1 finding in 1 template\n")
    assert project.run("lint", "app.yaml", "--format", "json", expect=1).json == json.loads(report)
    project.write("a.yaml", commented)
    project.write("b.json", with_metadata)
    result = project.run("lint", "a.yaml", "b.json")
    assert (result.stdout, result.stderr) == ("", "0 findings in 2 templates; 4 silenced\n")


def test_the_hook_takes_every_file_and_shows_findings_beside_a_broken_template(project):
    hook, _ = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_bytes())
    files = {"a.yml": holding(LABELLED), "b.template": holding("[a"), "package.json": "{}", "README.md": "x"}
    for name, content in files.items():
        project.write(name, content)
    passed = [name for name in files if re.search(hook["files"], name)]
    result = execute([*shlex.split(hook["entry"]), *passed], cwd=project.folder, expect=2)
    assert result.stdout.startswith("a.yml:5:21: error [label] ")
    summary, broken, _ = result.stderr.splitlines()
    assert summary == "1 finding in 1 template; 1 file skipped as generated or no template"
    assert broken.startswith("error: b.template:6: not valid YAML")


def test_ignore(project):
    project.write("t.yaml", holding("'{{resolve:ssm:/a}} {{resolve:ssm:/a:b}}'"))
    report = project.run("lint", ".", "--ignore", "label,unversioned", "--format", "json").json
    assert [each["rule"] for each in report["silenced"]] == ["unversioned", "label"]
    result = project.run("lint", ".", "--ignore", "lable", expect=2)
    assert result.stderr == "error: there is no lint rule named lable\n  fix: did you mean label?\n"


def test_annotations_keep_names_and_text_as_data(project):
    project.write("infra/a,b:100%\n.yaml", holding('"{{ resolve:5%0A\\r::stop\\e##[x]}}"'))
    project.write("infra/z.yaml", holding("x", before="Parameters:\n  P: {}\n"))
    result = execute(
        ["parambridge", "lint", ".", "--format", "github"],
        cwd=project.folder / "infra",
        env={"GITHUB_WORKSPACE": str(project.folder)},
        expect=2,
    )
    assert result.stdout.splitlines() == [
        "::error file=infra/a%2Cb%3A100%25%0A.yaml,line=5,col=21,title=parambridge malformed::"
        f"{{{{ resolve:5%250A%0D::stop\\x1b#\\#[x]}}}} {MALFORMED}%0Afix: start it with exactly {{{{resolve:",
        "::error file=infra/z.yaml,line=2,col=3,title=parambridge::"
        "the parameter P has no Type%0Afix: add `Type: String`, or the type that it takes",
    ]


def test_markdown_keeps_text_as_text(project):
    project.write("t.yaml", holding("'{{ resolve:<b>|@x}}'"))
    assert project.run("lint", "t.yaml", "no.yaml", "--format", "markdown", expect=2).stdout == (
        "## parambridge lint\n\n1 finding in 1 template.\n\n"
        "| Where | Level | Rule | Finding | Fix |\n| --- | --- | --- | --- | --- |\n"
        f"| `t.yaml:5:21` | error | malformed | {{{{ resolve:\\<b\\>\\|\\@x}}}} {MALFORMED} | "
        "start it with exactly {{resolve: |\n\n"
        "Not everything could be checked:\n\n| Where | Error | Fix |\n| --- | --- | --- |\n"
        "|  | cannot read no.yaml: No such file or directory | check the path |\n"
    )


def test_list_rules(project):
    first = project.run("lint", "--list-rules", "--format", "json").json[0]
    assert first == {"rule": "unversioned", "level": "warning", "summary": "A reference has no version"}


def test_with_a_manifest_it_loads_no_aws_library_and_writes_nothing(project):
    project.write("params.yaml", manifest(keys="App: /app/name"))
    project.write("t.yaml", holding(LABELLED, before="Parameters:\n  App: {Type: String}\n"))
    before = project.files()
    result = project.run("lint", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "bridge.lint.pinned_templates" in result.stderr
    assert not re.search("boto3|botocore", result.stderr)
    assert project.files() == before


def test_it_agrees_with_generate_params_and_skips_the_copy(project, aws):
    aws.client("ssm").put_parameter(Name="/app/host", Value="db", Type="String")
    project.write("params.yaml", manifest())
    project.write("t.yaml", create_only(UNVERSIONED) + "      DisplayName: '{{resolve:ssm:/app/host:latest}}'\n")
    project.run("generate-params", "--env", "dev", "--out", "out")
    copy = "out/dev/us-east-1/app/template.yaml"
    assert re.findall("{{.*}}", project.read(copy)) == ["{{resolve:ssm:/app/host}}", "{{resolve:ssm:/app/host:1}}"]
    report = project.run("lint", copy, ".", "--format", "json").json
    assert (report["templates"], report["skipped"]) == (["t.yaml"], [copy])
    reason = "a new text in R.TopicName can replace the resource; to pin it, list it under `pinned`"
    targets = [{"env": env, "region": "us-east-1"} for env in ("dev", "prod")]
    assert report["floating"] == [
        {
            "file": "t.yaml",
            "line": 5,
            "column": 19,
            "reference": "{{resolve:ssm:/app/host}}",
            "reason": reason,
            "targets": targets,
        }
    ]


@pytest.mark.parametrize("format", ["text", "json", "markdown", "github", "sarif"])
def test_no_finding_shows_what_may_be_a_credential(project, format):
    lines = (
        "A: 'postgres://{{resolve:ssm:/app/user:hunter2@db/shop'",
        'B: "{{resolve:ssm:/app/host\\nexport DB_PASSWORD=hunter2\\necho {{x}}"',
        "C: !Sub '{{resolve:ssm:/app/${Url}}}'",
        "D: {resolve:ssm:postgres://app:hunter2@db}",
        "TopicName: !Sub '{{resolve:ssm:/app/${Pw}:stable}}'",
    )
    before = "Parameters:\n  Url: {Type: String}\n  Pw: {Type: String, NoEcho: true, Default: hunter2}\n"
    project.write("t.yaml", holding("\n      ".join(("x", *lines)), before=before))
    project.write("params.yaml", manifest(keys="Url: {value: 'postgres://app:hunter2@db/shop'}"))
    result = project.run("lint", "--format", format, expect=1)
    assert result.stdout.count("is malformed: ") == 3
    assert "hunter2" not in result.stdout + result.stderr
