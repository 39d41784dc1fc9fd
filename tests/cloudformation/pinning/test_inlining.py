"""Where the copy holds a value in place of its reference: under Fn::Split, and for public parameters."""

import pytest

from bridge.cloudformation.references.skip_reasons import Reason
from tests.support.building import build, copy_of, declaring, holding, said
from tests.support.fake_source import parameter

ENTRIES = {
    "ssm:/a/h": parameter("a-v2", 6),
    "ssm:/a/csv": parameter("a,b", 2),
    "ssm:/a/none": parameter("[]", 2, "StringList"),
    "ssm:/aws/service/app/ami": parameter("ami-1", 90),
}
PUBLIC = "{{resolve:ssm:/aws/service/app/ami}}"
APP = "Parameters:\n  App: {Type: String, Default: app}\n"
STAYS = "is only part of what Fn::Split takes, so its value stays one item, as in the template"
CUT = "in the copy, and in the template only the reference's text"


@pytest.mark.parametrize(
    ("written", "copied", "warning"),
    [
        ("'-', 'x-{{resolve:ssm:/a/h}}'", "'-', 'x-{{resolve:ssm:/a/h:6}}'", STAYS),
        ("',', 'x,{{resolve:ssm:/a/csv}}'", "',', 'x,{{resolve:ssm:/a/csv:2}}'", STAYS),
        ("',', 'x{{resolve:ssm:/app/ips}}'", "',', 'x{{resolve:ssm:/app/ips:4}}'", STAYS),
        ("'-', !Join ['', ['x-{{resolve:ssm:', /a/h, '}}']]", "'-', \"x-{{resolve:ssm:/a/h:6}}\"", STAYS),
        ("',', 'x,{{resolve:ssm:/a/h}}'", "',', 'x,a-v2'", None),
        (
            "',', 'x,{{resolve:secretsmanager:app/db}}'",
            "',', 'x,{{resolve:secretsmanager:app/db:SecretString:::V}}'",
            None,
        ),
        ("'-', '{{resolve:ssm:/a/h}}'", "'-', 'a-v2'", CUT),
        ("',', '{{resolve:ssm:/a/csv}}'", "',', 'a,b'", CUT),
        ("'/', 'x/{{resolve:ssm:/a/h}}'", "'/', 'x/a-v2'", CUT),
        ("',', '{{resolve:ssm:/a/none}}'", "',', \"\"", "so Fn::Split gives one empty item where Terraform gets none"),
    ],
)
def test_a_split_keeps_its_result_or_says_what_changes(project, written, copied, warning):
    built = build(project, holding(f"!Split [{written}]"), entries=ENTRIES, keys="Db: {secret: app/db}")
    assert copy_of(built) == holding(f"!Split [{copied}]")
    assert [each.message[-len(warning or "") :] for each in built.warnings] == ([warning] if warning else [])


def test_a_string_list_that_becomes_its_items_is_noted(project):
    built = build(project, holding("!Split [',', 'x,{{resolve:ssm:/app/ips}}']"))
    assert (built.warnings, said(built.notes)) == (
        (),
        ["5: {{resolve:ssm:/app/ips}} gives 2 items in the copy, and one in the template"],
    )


def test_a_version_that_the_split_would_cut_is_not_written(project):
    template = holding("!Split ['6', 'x6{{resolve:ssm:/a/h}}']")
    built = build(project, template, entries={"ssm:/a/h": parameter("a6b", 6)})
    assert (copy_of(built), [each.cause for each in built.skipped]) == (template, [Reason.SPLIT_CUTS_VERSION])


@pytest.mark.parametrize(
    ("written", "copied"),
    [
        (f"'{PUBLIC}'", "'ami-1'"),
        (f"!Sub '${{App}} {PUBLIC}'", "!Sub '${App} ami-1'"),
        ("!Sub '{{resolve:ssm:/aws/service/${App}/ami}}'", '"ami-1"'),
        ("!Sub '${R.Arn} {{resolve:ssm:/aws/service/${App}/ami}}'", "!Sub '${R.Arn} ami-1'"),
        ("!Join ['', ['{{resolve:ssm:/aws/service/', !Ref App, '/ami}}']]", '"ami-1"'),
        ("'{{resolve:ssm:/aws/service/app/ami:7}}'", "'{{resolve:ssm:/aws/service/app/ami:7}}'"),
    ],
)
def test_a_public_parameter_gives_its_value(project, written, copied):
    built = build(project, holding(written, before=APP), entries=ENTRIES)
    assert (copy_of(built), built.warnings) == (holding(copied, before=APP), ())


def test_in_a_default_the_value_is_passed_too(project):
    built = build(project, declaring("P", f"{{Type: String, Default: '{PUBLIC}'}}"), entries=ENTRIES)
    assert (built.parameters, copy_of(built)) == ({"P": "ami-1"}, declaring("P", "{Type: String, Default: 'ami-1'}"))


def test_where_the_value_has_no_place_the_version_comes_with_a_warning(project):
    template = holding("!Join ['', [!Ref R, '{{resolve:ssm:/aws/service/', app, '/ami}}']]")
    built = build(project, template, entries=ENTRIES)
    assert (copy_of(built), said(built.warnings)) == (
        template.replace("ami}", "ami:90}"),
        [f"5: {PUBLIC} gets a version, which AWS may refuse for a public parameter"],
    )


def test_in_a_create_only_property_it_needs_the_opt_in(project):
    template = holding(f"'{PUBLIC}'", type="AWS::EC2::Instance", property="ImageId")
    assert copy_of(build(project, template, entries=ENTRIES)) == template
    assert "ImageId: 'ami-1'" in copy_of(build(project, entries=ENTRIES, stack="pinned: [/aws/*]"))


@pytest.mark.parametrize(
    ("source", "copied", "warnings"),
    [("x-{{resolve:ssm:/a/h}},y", "x-{{resolve:ssm:/a/h:6}},y", 0), ("{{resolve:ssm:/a/h}}", "a-v2", 1)],
)
def test_a_second_split_does_not_cut_the_value_in_silence(project, source, copied, warnings):
    template = holding(f"!Select [1, !Split ['-', !Select [0, !Split [',', '{source}']]]]")
    built = build(project, template, entries=ENTRIES)
    assert (copy_of(built), len(built.warnings)) == (template.replace(source, copied), warnings)


def test_nor_does_one_of_a_list_parameters_item(project):
    declaration = "{Type: CommaDelimitedList, Default: 'x-{{resolve:ssm:/a/h}},y'}"
    built = build(project, declaring("L", declaration, "!Split ['-', !Select [0, !Ref L]]"), entries=ENTRIES)
    assert built.parameters == {"L": "x-{{resolve:ssm:/a/h:6}},y"}
