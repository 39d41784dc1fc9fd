"""Scalars without quotes, which CloudFormation reads as YAML 1.1 does."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bridge.cloudformation.parsing.scalars import is_coerced_by_yaml
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.document import Scalar
from tests.support.building import asked, build, copy_of, declaring, holding, said
from tests.support.fake_source import FakeSource, parameter

NAME = "!Sub ['{{{{resolve:ssm:/x/${{n}}}}}}', {{n: {}}}]".format
V = "Parameters:\n  V: {Type: String}\n"
BY_CONDITION = NAME("!If [C, a, b]")


def anything():
    return FakeSource(otherwise=lambda address: parameter())


def bare(text):
    return Scalar(text=text, start=0, end=0, line=1, column=1)


@pytest.mark.parametrize(
    "text", ["007", "08", "3.10", "1.", ".5", "+1", "1_000", "0x1f", "1e3", "1:30", "0.0001", "Yes", "off", "TRUE", "~"]
)
def test_what_yaml_respells(text):
    assert is_coerced_by_yaml(bare(text))


@pytest.mark.parametrize("text", ["0", "7", "-7", "123456789012", "3.1", "1.0", "true", "1.2.3", "2024-01-01", "N"])
def test_what_it_does_not(text):
    assert not is_coerced_by_yaml(bare(text))


@given(st.from_regex(r"[-+]?[0-9][0-9_.xeb:]{0,6}|(?i:yes|no|on|off|true|false|null)", fullmatch=True))
def test_whatever_a_yaml_reader_writes_back_differently_counts(text):
    try:
        read = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return
    written = str(read).lower() if isinstance(read, bool) else str(read)
    assert isinstance(read, dict) or written == text or is_coerced_by_yaml(bare(text))


@pytest.mark.parametrize(
    ("value", "before", "line", "shown"),
    [
        (NAME("007"), "", 5, "007"),
        (NAME("Yes"), "", 5, "Yes"),
        (NAME("!!int 007"), "", 5, "007"),
        ("!FindInMap [M, '1.1', b]", "Mappings: {M: {1.10: {b: '{{resolve:ssm:/a}}'}}}\n", 1, "1.10"),
        ("!Join ['', ['{{resolve:ssm:/x/', 1.10, '}}']]", "", 5, "1.10"),
        (NAME("!FindInMap [M, a, b]"), "Mappings: {M: {a: {b: 007}}}\n", 1, "007"),
        (NAME("!FindInMap [M, 1.10, b]"), "Mappings: {M: {'1.10': {b: x}, '1.1': {b: y}}}\n", 6, "1.10"),
        (NAME("!FindInMap [M, '1.1', b, {DefaultValue: z}]"), "Mappings: {M: {1.10: {b: x}}}\n", 1, "1.10"),
        (NAME("!Select [0, !Split [., 01.10]]"), "", 5, "01.10"),
        (BY_CONDITION, V + "Conditions: {C: !Equals [!Ref V, 3.10]}\n", 3, "3.10"),
        (BY_CONDITION, V + "Conditions: {C: !Not [!Or [!Equals [a, b], !Equals [3.10, !Ref V]]]}\n", 3, "3.10"),
    ],
)
def test_a_name_that_depends_on_it_is_an_error(project, value, before, line, shown):
    source, template = anything(), holding(value, before=before)
    built = build(project, template, source=source, keys="V: {value: '3.10'}")
    assert (asked(source), {each.cause for each in built.skipped}) == ([], {SkipReason.BARE_SCALAR})
    problems = {(each.at.line, each.message.partition(" has no quotes")[0], each.fix) for each in built.problems}
    assert problems == {(line, shown, "put it in quotes")}


@pytest.mark.parametrize(("passed", "default"), [("{N: 007}", ""), ("{}", ", Default: 007")])
def test_also_in_a_nested_stack(project, passed, default):
    project.write("child.yaml", declaring("N", f"{{Type: String{default}}}", "!Sub '{{resolve:ssm:/x/${N}}}'"))
    parent = holding(
        f"child.yaml\n      Parameters: {passed}", type="AWS::CloudFormation::Stack", property="TemplateURL"
    )
    built = build(project, parent, source=anything())
    assert (built.pins, [each.cause for each in built.skipped]) == ((), [SkipReason.BARE_SCALAR])
    assert [each.fix for each in built.problems] == ["put it in quotes"]


@pytest.mark.parametrize(
    ("value", "before", "name"),
    [
        (NAME("'007'"), "", "/x/007"),
        (NAME("7"), "", "/x/7"),
        (NAME("!Ref V"), "Parameters: {V: {Type: String, Default: 007}}\n", "/x/007"),
        (NAME("!Ref V"), "Parameters: {V: {Type: String, Default: Yes}}\n", "/x/true"),
        (
            "!FindInMap [M, !Ref B, k]",
            "Parameters: {B: {Type: String, Default: True}}\nMappings: {M: {True: {k: '{{resolve:ssm:/on}}'}}}\n",
            "/on",
        ),
        (BY_CONDITION, "Conditions: {C: !Equals [prod, 3.10]}\n", "/x/b"),
        (
            BY_CONDITION,
            "Parameters: {V: {Type: String, Default: True}}\nConditions: {C: !Equals [!Ref V, True]}\n",
            "/x/a",
        ),
        (
            BY_CONDITION,
            "Parameters: {V: {Type: String, Default: Yes}}\nConditions: {C: !Equals [!Ref V, 'Yes']}\n",
            "/x/b",
        ),
    ],
)
def test_what_is_certain_is_pinned(project, value, before, name):
    built = build(project, holding(value, before=before), source=anything())
    assert ([pin.address.name for pin in built.pins], built.skipped) == ([name], ())


def test_both_sides_of_a_condition_that_it_keeps_open_are_pinned(project):
    value = "!If [C, '{{resolve:ssm:/app/host}}', '{{resolve:ssm:/app/port}}']"
    template = holding(value, before=V + "Conditions: {C: !Equals [!Ref V, 3.10]}\n")
    built = build(project, template, V="3.10")
    assert copy_of(built) == template.replace("host}", "host:3}").replace("port}", "port:7}")
    start = "3: 3.10 has no quotes and CloudFormation may read it as another text"
    assert said(built.warnings) == [f"{start}, so it decides no condition"]
    missing = template.replace("/app/port", "/none")
    problems = build(project, missing, V="3.10").problems
    assert said(problems) == [f"{start}, so the stack may read ssm:/none, which does not exist"]
    assert "host:3}" in copy_of(build(project, missing.replace("3.10", "'3.10'"), V="3.10"))


@pytest.mark.parametrize(
    ("declaration", "text"),
    [
        ("AllowedValues: [True, False]", "true"),
        ("AllowedValues: [Yes, No]", "false"),
        ("AllowedValues: ['Yes', 'No']", "No"),
    ],
)
def test_allowed_values_are_read_as_yaml_reads_them(project, declaration, text):
    built = build(project, declaring("P", f"{{Type: String, {declaration}}}"), P=text)
    assert (built.parameters, built.problems, built.warnings) == ({"P": text}, (), ())


def test_a_boolean_as_typed_is_not_one_of_its_allowed_values(project):
    (problem,) = build(project, declaring("P", "{Type: String, AllowedValues: [True, False]}"), P="True").problems
    assert problem.message == 'the value "True" for P, from --set, is not one of its AllowedValues (true, false)'


def test_a_missing_stage_behind_such_a_condition_asks_for_the_quotes(project):
    value = "!If [C, '{{resolve:secretsmanager:app/db:SecretString:pw:OLD}}', x]"
    template = holding(value, before=V + "Conditions: {C: !Equals [!Ref V, 3.10]}\n")
    built = build(project, template, keys="Db: {secret: app/db}", V="3.9")
    assert [(each.at.line, each.fix) for each in built.problems] == [(3, "put it in quotes")]
