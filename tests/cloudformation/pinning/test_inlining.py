"""Where the copy holds a value in place of its reference: under Fn::Split, and for public parameters."""

import re

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bridge.cloudformation.references.skip_reasons import SkipReason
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
CUT = "in the copy, and in the template only its text"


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
    ],
)
def test_a_split_keeps_its_result(project, written, copied, warning):
    built = build(project, holding(f"!Split [{written}]"), entries=ENTRIES, keys="Db: {secret: app/db}")
    assert copy_of(built) == holding(f"!Split [{copied}]")
    assert [each.message[-len(warning or "") :] for each in built.warnings] == ([warning] if warning else [])


@pytest.mark.parametrize(
    ("written", "copied", "note"),
    [
        ("'-', '{{resolve:ssm:/a/h}}'", "'-', 'a-v2'", CUT),
        ("',', '{{resolve:ssm:/a/csv}}'", "',', 'a,b'", CUT),
        ("'/', 'x/{{resolve:ssm:/a/h}}'", "'/', 'x/a-v2'", CUT),
        ("',', '{{resolve:ssm:/app/ips}}'", "',', '10.0.0.1,10.0.0.2'", "2 items in the copy, and one in the template"),
    ],
)
def test_a_split_that_cannot_be_meant_as_written_is_repaired(project, written, copied, note):
    built = build(project, holding(f"!Split [{written}]"), entries=ENTRIES)
    assert (copy_of(built), built.warnings) == (holding(f"!Split [{copied}]"), ())
    assert [each.message.endswith(note) for each in built.notes] == [True]


@pytest.mark.parametrize(
    "template",
    [
        holding("!Select [1, !Split [',', '@,last']]"),
        holding("!Select [0, !Split [',', '@,last']]"),
        holding("!Split [',', 'run,--hosts,@']"),
        holding("!Join [' ', !Split [',', 'x,@']]"),
        holding("!Split [',', !Join [',', !Split [',', 'x,@']]]"),
        declaring("L", "{Type: CommaDelimitedList, Default: '@,last'}", "!Select [1, !Ref L]"),
    ],
)
def test_items_that_change_a_working_template_need_pinned(project, template):
    written = template.replace("@", "{{resolve:ssm:/app/ips}}")
    (problem,) = build(project, written).problems
    assert (problem.message, problem.fix) == (
        "{{resolve:ssm:/app/ips}} gives 2 items in the copy, and one in the template",
        "to accept that, list /app/ips under `pinned` in stack app; if one item is meant, write the list out with no "
        "Fn::Split",
    )
    accepted = build(project, stack="pinned: [/app/ips]")
    assert copy_of(accepted) == template.replace("@", "10.0.0.1,10.0.0.2")
    assert [each.message for each in accepted.notes] == [problem.message]


@pytest.mark.parametrize(
    "template",
    [
        holding("!Select [0, !Split [',', 'first,@']]"),
        holding("!Join [',', !Split [',', 'x,@,y']]"),
        declaring("L", "{Type: CommaDelimitedList, Default: 'first,@'}", "!Select [0, !Ref L]"),
    ],
)
def test_items_that_change_nothing_need_no_consent(project, template):
    built = build(project, template.replace("@", "{{resolve:ssm:/app/ips}}"))
    assert (copy_of(built), built.notes) == (template.replace("@", "10.0.0.1,10.0.0.2"), ())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(["x", "y", "A", "B", "xA"]), min_size=2, max_size=4),
    st.lists(
        st.sampled_from([("v", "String"), ("v,w", "String"), ("v", "StringList"), ("v,w", "StringList")]),
        min_size=2,
        max_size=2,
    ),
    st.integers(0, 1),
)
def test_a_select_from_a_list_gives_what_the_template_does_or_stops(project, items, values, index):
    stored = dict(zip("AB", values, strict=True))

    def selected(template):
        """As CloudFormation does it: split, select, and only then resolve."""
        split = yaml.safe_load(template)["Resources"]["R"]["Properties"]["DisplayName"]["Fn::Select"][1]["Fn::Split"]
        return re.sub(r"\{\{resolve:ssm:/(.)(:3)?\}\}", lambda match: stored[match[1]][0], split[1].split(",")[index])

    source = re.sub("[AB]", r"{{resolve:ssm:/\g<0>}}", ",".join(items))
    template = holding(f"{{Fn::Select: [{index}, {{Fn::Split: [',', '{source}']}}]}}")
    entries = {f"ssm:/{name}": parameter(text, 3, kind) for name, (text, kind) in stored.items()}
    built = build(project, template, entries=entries)
    lists = [name for name in items if stored.get(name) == ("v,w", "StringList")]
    moves = any(name in item for name in lists for item in items[: index + 1])
    assert bool(built.problems) == moves
    assert moves or selected(copy_of(built)) == selected(template)


def test_an_empty_list_needs_pinned(project):
    template = holding("!Split [',', '{{resolve:ssm:/a/none}}']")
    assert said(build(project, template, entries=ENTRIES).problems) == [
        "5: {{resolve:ssm:/a/none}} is an empty list, so Fn::Split gives one empty item where Terraform gets none"
    ]
    assert copy_of(build(project, entries=ENTRIES, stack="pinned: [/a/none]")) == holding("!Split [',', \"\"]")


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize(
    ("name", "entry", "template"),
    [
        ("/a/API_KEY", parameter("hunter2,b"), holding("!Split [',', '@']")),
        ("/a/urls", parameter("postgres://app:hunter2@db/x,b", type="StringList"), holding("!Split [',', 'x,@']")),
        ("/a/x", parameter("hunter2,b"), declaring("L", "{Type: CommaDelimitedList, NoEcho: true, Default: '@'}")),
        ("/a/x", parameter("hunter2,b"), holding("!Select [0, !Split [',', '@']]", property="Password")),
    ],
)
def test_what_may_be_a_credential_makes_no_list_until_the_manifest_says(project, name, entry, template, locked):
    options = {"entries": {f"ssm:{name}": entry}, "locked": locked}
    built = build(project, template.replace("@", f"{{{{resolve:ssm:{name}}}}}"), **options)
    assert "hunter2" not in repr(built)
    assert built.problems and all("may be a credential" in each.message for each in built.problems)
    assert "sensitive: false" in built.problems[0].fix
    keys = f"Plain: {{ssm: {name}, sensitive: false}}"
    assert "hunter2" in copy_of(build(project, keys=keys, stack=f"pinned: [{name}]", **options))


def test_as_one_item_of_a_list_it_gets_a_version(project):
    template = holding("!Split [',', 'x,{{resolve:ssm:/a/API_KEY}}']")
    built = build(project, template, entries={"ssm:/a/API_KEY": parameter("hunter2")})
    assert copy_of(built) == template.replace("KEY}", "KEY:3}")


@pytest.mark.parametrize(("name", "text"), [("Url", "postgres://app:hunter2@db/x"), ("DbPassword", "hunter2")])
def test_nor_is_it_inlined_beside_a_reference_that_is_written_in_parts(project, name, text):
    value = f"!Split [',', !Join ['', [!Ref {name}, ',{{{{resolve:ssm:/a', '/h}}}}']]]"
    template, entries = declaring(name, "{Type: String}", value), ENTRIES | {"ssm:/a/x": parameter(text)}
    built = build(project, template, entries=entries, keys=f"{name}: /a/x")
    assert "hunter2" not in repr((built.files, built.problems, built.skipped, built.pins))
    assert [each.cause for each in built.skipped] == [SkipReason.SPLIT_SOURCE_UNKNOWN]


def test_a_version_that_the_split_would_cut_is_not_written(project):
    template = holding("!Split ['6', 'x6{{resolve:ssm:/a/h}}']")
    built = build(project, template, entries={"ssm:/a/h": parameter("a6b", 6)})
    assert ([each.cause for each in built.skipped], len(built.problems)) == ([SkipReason.SPLIT_CUTS_VERSION], 1)
    assert built.files["template.yaml"].decode().startswith(template)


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
    ("source", "copied", "notes"),
    [("x-{{resolve:ssm:/a/h}},y", "x-{{resolve:ssm:/a/h:6}},y", 0), ("{{resolve:ssm:/a/h}}", "a-v2", 1)],
)
def test_a_second_split_does_not_cut_the_value_in_silence(project, source, copied, notes):
    template = holding(f"!Select [1, !Split ['-', !Select [0, !Split [',', '{source}']]]]")
    built = build(project, template, entries=ENTRIES)
    assert (copy_of(built), len(built.notes)) == (template.replace(source, copied), notes)


def test_nor_does_one_of_a_list_parameters_item(project):
    declaration = "{Type: CommaDelimitedList, Default: 'x-{{resolve:ssm:/a/h}},y'}"
    built = build(project, declaring("L", declaration, "!Split ['-', !Select [0, !Ref L]]"), entries=ENTRIES)
    assert built.parameters == {"L": "x-{{resolve:ssm:/a/h:6}},y"}
