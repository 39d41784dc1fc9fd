import pytest

from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.model.problems import BridgeError
from tests.support.building import ENTRIES, build, copy_of, declaring, holding, reasons, said
from tests.support.fake_source import FakeSource, parameter

CHILD = declaring("App", "{Type: String, Default: app}", "!Sub '{{resolve:ssm:/${App}/host}}'")


def nesting(before="", **children):
    lines = (
        f"  {name}: {{Type: AWS::CloudFormation::Stack, Properties: {{{fields}}}}}\n"
        for name, fields in children.items()
    )
    return f"{before}Resources:\n{''.join(lines)}"


def test_one_file_used_twice_to_any_depth_and_only_what_moved_changes(project):
    project.write("parts/leaf.yml", CHILD)
    middle = nesting("Parameters: {X: {Type: String}}\n", Leaf="TemplateURL: leaf.yml, Parameters: {App: !Ref X}")
    project.write("parts/middle.yaml", middle)
    parent = nesting(
        "Parameters: {Which: {Type: String, NoEcho: true, Default: other}}\n",
        A="TemplateURL: ./parts/leaf.yml",
        B="TemplateURL: parts/middle.yaml, Parameters: {X: !Ref Which}",
    )
    built = build(project, parent)
    assert {name: copy_of(built, name) for name in built.files} == {
        "template.yaml": parent.replace("./parts/leaf.yml", "nested/A/template.yml").replace(
            "parts/middle.yaml", "nested/B/template.yaml"
        ),
        "nested/A/template.yml": CHILD.replace("host}", "host:3}"),
        "nested/B/template.yaml": middle.replace("leaf.yml", "nested/Leaf/template.yml"),
        "nested/B/nested/Leaf/template.yml": CHILD.replace("host}", "host:8}"),
    }
    assert [(pin.path, pin.version) for pin in built.pins] == [(("A",), "3"), (("B", "Leaf"), "8")]
    assert built.parameters == {"Which": "other"}
    moved = build(project, entries={"ssm:/other/host": parameter(version=9)})
    assert [name for name in built.files if built.files[name] != moved.files[name]] == [
        "nested/B/nested/Leaf/template.yml"
    ]


@pytest.mark.parametrize(
    ("passed", "version"),
    [
        ("{App: !Ref 'AWS::NoValue'}", "3"),
        ("{App: !If [Never, other, !Ref 'AWS::NoValue']}", "3"),
        ("!If [Never, {App: app}, {App: other}]", "8"),
        ("{App: !GetAtt Other.Name}", None),
        ("{App: '{{resolve:ssm:/app/name:1}}'}", None),
        ("{Fn::Transform: {Name: Macro}}", None),
    ],
)
def test_what_the_parent_passes(project, passed, version):
    project.write("child.yaml", CHILD)
    built = build(
        project, nesting("Conditions: {Never: !Equals [a, b]}\n", A=f"TemplateURL: child.yaml, Parameters: {passed}")
    )
    assert ([pin.version for pin in built.pins], len(built.skipped)) == (([version], 0) if version else ([], 1))


def test_both_sides_of_a_condition_that_is_not_yet_known_are_pinned(project):
    value = "!Join ['', [!If [C, '{{resolve:ssm:/app/host}}', '{{resolve:ssm:/app/port}}']]]"
    project.write("child.yaml", declaring("Id", "{Type: String}", value) + "Conditions: {C: !Equals [!Ref Id, a]}\n")
    built = build(project, nesting(A="TemplateURL: child.yaml, Parameters: {Id: !Ref Other}"))
    assert [pin.version for pin in built.pins] == ["3", "7"]


def test_a_cycle_and_a_missing_child_are_errors(project):
    project.write("child.yaml", nesting(Back="TemplateURL: ./t.yaml"))
    with pytest.raises(BridgeError) as caught:
        build(project, nesting(A="TemplateURL: child.yaml"))
    assert said(caught.value.problems) == ["2: nested stacks go in a circle: t.yaml > child.yaml > t.yaml"]
    with pytest.raises(BridgeError, match=r"t\.yaml:2: cannot read .*none\.yaml: No such file"):
        build(project, nesting(A="TemplateURL: none.yaml"))


def test_a_child_that_is_switched_off_or_in_s3_is_not_followed(project):
    project.write("child.yaml", CHILD)
    parent = nesting("Conditions: {Never: !Equals [a, b]}\n", Far="TemplateURL: 'https://example.com/a.yaml'")
    parent += "  Off: {Type: AWS::Serverless::Application, Condition: Never, Properties: {Location: child.yaml}}\n"
    built = build(project, parent, source=FakeSource())
    assert built.files == {"template.yaml": parent.replace("child.yaml", "../../../../child.yaml").encode()}
    assert reasons(built) == [("the nested stack Far", "its template is not given as a local path")]


def test_children_that_share_their_path_through_an_alias_share_a_copy(project):
    project.write("child.yaml", CHILD)
    built = build(project, nesting(A="TemplateURL: &url child.yaml", B="TemplateURL: *url, Parameters: {App: other}"))
    assert (copy_of(built, "nested/A/template.yaml"), len(built.files)) == (CHILD, 2)
    assert [reason for _, reason in reasons(built)] == [str(Skip(SkipReason.SEVERAL_NAMES))] * 2


def test_a_reference_is_followed_into_a_childs_create_only_property(project):
    project.write("child.yaml", declaring("Name", "{Type: String}", property="TopicName"))
    parent = nesting(
        "Parameters: {P: {Type: String}}\n",
        A="TemplateURL: child.yaml, Parameters: {Name: !Sub '${P}{{resolve:ssm:/a}}'}",
    )
    built = build(project, parent, keys="P: {secret: app/db}")
    assert reasons(built) == [
        ("{{resolve:ssm:/a}}", "a new text in R.TopicName can replace the resource; to pin it, list it under `pinned`")
    ]
    assert said(built.problems) == [
        "3: the reference passed as P has a version and lands in R.TopicName, "
        "where each new version can replace the resource"
    ]


def test_a_parameter_that_a_sibling_creates_is_left_alone(project):
    project.write("child.yaml", CHILD)
    project.write("maker.yaml", holding("/app/host", type="AWS::SSM::Parameter", property="Name"))
    built = build(project, nesting(A="TemplateURL: child.yaml", B="TemplateURL: maker.yaml"), source=FakeSource())
    assert reasons(built) == [("{{resolve:ssm:/app/host}}", "the stack itself creates it, as R")]


def test_a_childs_typed_parameter_holds_its_value_as_its_default(project):
    declaration = "\n    Type: AWS::SSM::Parameter::Value<String>\n    Default: /app/port"
    project.write("child.yaml", declaring("P", declaration))
    parent = nesting(A="TemplateURL: child.yaml", B="TemplateURL: child.yaml, Parameters: {P: /app/host}")
    built = build(project, parent, locked=True, source=FakeSource(ENTRIES))
    assert copy_of(built, "nested/A/template.yaml") == declaring("P", '\n    Type: String\n    Default: "5432"')
    assert copy_of(built, "nested/B/template.yaml") == declaring("P", declaration)
    assert (reasons(built), built.needs_copy) == ([("the parameter P", "its parent passes its name")], False)
    hidden = build(project, locked=True, keys="Port: {ssm: /app/port, sensitive: true}")
    reference = '\n    Type: String\n    Default: "{{resolve:ssm:/app/port:7}}"'
    assert copy_of(hidden, "nested/A/template.yaml") == declaring("P", reference)
