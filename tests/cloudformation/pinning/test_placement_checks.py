"""What `lint` calls an error stops generating, unless pinning cures it or the template silences it."""

import json
import re

import pytest

from bridge.cloudformation.references.faults import CURED_BY_PINNING
from bridge.commands.lint import lint
from bridge.lint.rules import RULES
from tests.support.building import build, copy_of, declaring, holding, said
from tests.support.fake_source import FakeSource, parameter, secret

SCRIPT = "!Base64 |\n        #!/bin/sh\n        echo {{resolve:ssm:/app/host:3}}"
INSTANCE = holding(SCRIPT, type="AWS::EC2::Instance", property="UserData")
MANIFEST = "version: 1\nenvironments: {dev: {regions: [us-east-1]}}\nstacks: {app: {template: t.yaml}}\n"


def anything():
    def entry(address):
        if address.kind == "secret":
            return secret(address.name)
        return parameter(type="SecureString" if re.search("token|password", address.name) else "String")

    return FakeSource(otherwise=entry)


def errors_of_lint(project):
    linted = lint([project.folder / "t.yaml"], manifest=project.folder / "params.yaml")
    assert linted.problems == []
    return [each.at.order for each in linted.findings if each.rule.level == "error"]


@pytest.mark.parametrize("stack", ["pinned: ['*']", "unpinned: ['*']"])
@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_both_commands_agree_on_each_rule_and_the_printed_comment_silences_both(project, rule, stack):
    options = {"stack": stack, "source": anything()} | ({"Name": "/a"} if rule.id == "default-not-text" else {})
    problems = build(project, rule.example, **options).problems
    stops = rule.level == "error" and ("unpinned" in stack or rule.kind not in CURED_BY_PINNING)
    assert [each.at.order for each in problems] == errors_of_lint(project)
    assert len(problems) == stops
    for problem in problems:
        comment, line = re.search(r"put `(.*)` above line (\d+)$", problem.fix).groups()
        lines = rule.example.splitlines(keepends=True)
        lines.insert(int(line) - 1, f"{comment}\n")
        assert (build(project, "".join(lines), **options).problems, errors_of_lint(project)) == ((), [])


@pytest.mark.parametrize(
    ("template", "error"),
    [
        (
            holding("'{{ resolve:ssm:/app/host }}'"),
            "t.yaml:5: {{ resolve:ssm:/app/host }} is malformed: it would be deployed as plain text\n"
            "  fix: start it with exactly {{resolve:; or, if it is meant, put `# parambridge: ignore malformed` above "
            "line 5",
        ),
        (
            INSTANCE,
            "t.yaml:7: {{resolve:ssm:/app/host:3}} is in user data (R.UserData), where CloudFormation does not resolve "
            "references\n  fix: build the script with a `user_data` entry in the manifest, or have the instance read "
            "the value; or, if it is meant, put `# parambridge: ignore user-data` above line 5",
        ),
    ],
    ids=["space", "user-data"],
)
def test_generate_params_and_external_stop_and_write_nothing(project, aws, template, error):
    project.write("params.yaml", MANIFEST)
    project.write("t.yaml", template)
    assert error in project.run("generate-params", "--env", "dev", expect=2).stderr
    assert error in project.external(env="dev", stack="app", expect=2).stderr
    assert not (project.folder / "build").exists()


def test_a_silenced_script_is_copied_as_it_is_with_no_warning(project):
    template = INSTANCE.replace("      UserData", "      # parambridge: ignore user-data\n      UserData")
    built = build(project, template)
    assert (copy_of(built), built.warnings) == (template, ())


def test_json_is_silenced_by_the_metadata_that_the_fix_names(project):
    resource = {"Type": "AWS::SNS::Topic", "Properties": {"DisplayName": "{{ resolve:ssm:/app/host }}"}}
    (problem,) = build(project, json.dumps({"Resources": {"R": resource}}), file="t.json").problems
    resource["Metadata"] = json.loads("{" + re.search(r"add (.*) to the Metadata", problem.fix)[1] + "}")
    assert build(project, json.dumps({"Resources": {"R": resource}}), file="t.json").problems == ()


def test_a_name_is_silenced_as_lint_shows_it(project):
    before = "Metadata: {parambridge: {ignore: [{rule: user-data, name: '/${App}/host'}]}}\n"
    before += "Parameters: {App: {Type: String}}\n"
    script = "{Fn::Base64: !Sub '{{resolve:ssm:/${App}/host}} {{resolve:ssm:/${App}/port}}'}"
    (problem,) = build(project, holding(script, before=before), App="app").problems
    assert problem.message.startswith("{{resolve:ssm:/app/port}} is in Fn::Base64")


def test_a_mistyped_rule_is_named_beside_the_fault(project):
    built = build(project, holding("'{{ resolve:ssm:/a }}'  # parambridge: ignore malfromed"))
    assert (built.problems[1].message, built.problems[1].fix) == (
        "there is no lint rule named malfromed",
        "did you mean malformed?",
    )


def test_a_child_is_judged_and_silenced_in_its_own_file(project):
    parent = holding("child.yaml", type="AWS::CloudFormation::Stack", property="TemplateURL")
    project.write("child.yaml", INSTANCE)
    assert [(each.at.file.name, each.at.line) for each in build(project, parent).problems] == [("child.yaml", 7)]
    project.write("child.yaml", INSTANCE + "Metadata: {parambridge: {ignore: [user-data]}}\n")
    assert build(project).problems == ()


@pytest.mark.parametrize(
    "template",
    [
        INSTANCE + "    Condition: Never\nConditions: {Never: !Equals [a, b]}\n",
        holding("!Split [',', 'user,{{resolve:secretsmanager:app/db:SecretString:::V}}']"),
        holding("'A: {{resolve:ssm-secure:/a:1}}'", type="AWS::CloudFormation::StackSet", property="TemplateBody"),
        holding("x", before="Parameters: {P: {Type: String, Default: !Rain::Env HOME}}\n"),
    ],
    ids=["switched-off", "secret-as-one-item", "stack-set", "rain"],
)
def test_what_deploys_as_it_is_meant_does_not_stop(project, template):
    built = build(project, template, keys="P: {value: x}" if "Rain" in template else "")
    assert (copy_of(built), built.warnings) == (template, ())


def test_a_malformed_reference_that_is_passed_stops_too(project):
    built = build(project, declaring("P", "{Type: String}"), P="{{ resolve:ssm:/a }}")
    assert {each.message for each in built.problems} == {
        "{{ resolve:ssm:/a }} is malformed: it would be deployed as plain text"
    }


def test_a_missing_parameter_is_not_also_called_unpinned(project, aws):
    project.write("params.yaml", MANIFEST)
    project.write("t.yaml", holding("'{{resolve:ssm:/none:stable}}'"))
    error = project.run("generate-params", "--env", "dev", expect=2).stderr
    assert "/none" in error and "has no version number" not in error


def test_a_version_of_another_parameter_is_an_error(project):
    template = declaring("HostVersion", "{Type: String}", "!Sub '{{resolve:ssm:/other/host:${HostVersion}}}'")
    assert said(build(project, template, keys="Host: /app/host").problems) == [
        "7: {{resolve:ssm:/other/host:3}} takes its version from Host, which is /app/host"
    ]


def test_a_file_with_a_bom_and_crlf_names_the_same_line(project):
    def saved(text):
        return b"\xef\xbb\xbf" + f"Description: é😀\n{text}".replace("\n", "\r\n").encode()

    (problem,) = build(project, saved(INSTANCE)).problems
    assert (problem.at.line, problem.fix[-6:]) == (8, "line 6")
    silenced = INSTANCE.replace("      UserData", "      # parambridge: ignore user-data\n      UserData")
    assert build(project, saved(silenced)).problems == ()
