import json

import pytest
from cfnlint.decode.cfn_yaml import loads
from cfnlint.template import Template
from cfnlint.template.transforms._language_extensions import language_extension
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.model.problems import BridgeError
from tests.support.building import build, copy_of
from tests.support.fake_source import FakeSource, parameter, secret

HOST = "!Sub '{{resolve:ssm:/${App}/host}}'"
TWO = "{{resolve:ssm:/${App}/host}} {{resolve:ssm:/${App}/port:stable}}"
FORMS = [
    f"!Sub '{TWO}'",
    f"{{'Fn::Sub': '{TWO}'}}",
    f"!Sub ['{TWO.replace('App', 'Own')}', {{Own: !Ref App}}]",
    "!Join ['', ['{{resolve:ssm:/', !Ref App, '/host}} {{resolve:ssm:/', !Ref App, '/port:stable}}']]",
    f"!Sub >-\n            {TWO}",
]


def looping(value, items="[app, other]", *, before="", condition=""):
    return (
        f"Transform: AWS::LanguageExtensions\n{before}Resources:\n  Fn::ForEach::Topics:\n    - App\n    - {items}\n"
        f"    - T&{{App}}:\n        Type: AWS::SNS::Topic\n{condition}        Properties:\n"
        f"          DisplayName: {value}\n"
    )


def names(text):
    """Each topic's display name, once cfn-lint has run the loops."""
    errors, template = language_extension(Template("t.yaml", loads(text), ["us-east-1"]))
    assert errors == []

    def joined(value):
        ((function, argument),) = value.items() if isinstance(value, dict) else [(None, value)]
        if function == "Fn::Sub" and not isinstance(argument, str):
            text, variables = argument
            for name, each in variables.items():
                text = text.replace(f"${{{name}}}", each)
            return text
        return "".join(map(joined, argument[1])) if function == "Fn::Join" else argument

    return [joined(each["Properties"]["DisplayName"]) for each in template["Resources"].values()]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(
    form=st.sampled_from(FORMS),
    versions=st.dictionaries(st.sampled_from(["a", "b1", "c-d", "e.f", "7"]), st.integers(1, 3), min_size=2),
    before=st.sampled_from(["", "Mappings: {}\n", "Mappings:\n  M: {a: {b: c}}\n"]),
    as_json=st.booleans(),
)
def test_each_round_gets_the_version_of_its_own_name(project, form, versions, before, as_json):
    text = looping(form, json.dumps(list(versions)), before=before)
    source = FakeSource(
        otherwise=lambda each: parameter("x", versions[each.name.split("/")[1]] + 5 * ("port" in each.name))
    )
    built = build(project, json.dumps(loads(text)) if as_json else text, source=source)
    expected = [f"{{{{resolve:ssm:/{n}/host:{v}}}}} {{{{resolve:ssm:/{n}/port:{v + 5}}}}}" for n, v in versions.items()]
    assert names(copy_of(built)) == expected
    assert (len(built.pins), built.skipped, built.warnings) == (2 * len(versions), (), ())


def test_items_that_cannot_be_a_mappings_keys_lose_those_characters(project):
    source = FakeSource({"ssm:/a_b/host": parameter("x", 2), "ssm:/c/d/host": parameter("x", 5)})
    copy = copy_of(build(project, looping(HOST, "[a_b, c/d]"), source=source))
    assert loads(copy)["Mappings"] == {"ParambridgeVersions1": {"ab": {"Version": ":2"}, "cd": {"Version": ":5"}}}
    assert names(copy) == ["{{resolve:ssm:/a_b/host:2}}", "{{resolve:ssm:/c/d/host:5}}"]


def test_each_name_is_decided_by_itself(project):
    template = looping("!Sub '{{resolve:secretsmanager:${App}/db}}'", "[app, other, third]")
    built = build(
        project, template, stack="unpinned: [third/db]", entries={"secret:other/db": secret("other/db", rotates=True)}
    )
    assert names(copy_of(built)) == [
        "{{resolve:secretsmanager:app/db:SecretString:::V}}",
        "{{resolve:secretsmanager:other/db}}",
        "{{resolve:secretsmanager:third/db}}",
    ]
    assert [each.cause for each in built.skipped] == [SkipReason.ROTATES, SkipReason.UNPINNED]


def test_a_round_that_is_switched_off_has_a_key_and_is_not_read(project):
    conditions = "Conditions:\n" + "".join(
        f"  On{n}: !Equals [a, {v}]\n" for n, v in (("app", "a"), ("other", "a"), ("x", "b"))
    )
    built = build(
        project, looping(HOST, "[app, x, other]", before=conditions, condition="        Condition: On${App}\n")
    )
    assert names(copy_of(built)) == [
        "{{resolve:ssm:/app/host:3}}",
        "{{resolve:ssm:/x/host}}",
        "{{resolve:ssm:/other/host:8}}",
    ]
    assert built.skipped == ()


@pytest.mark.parametrize(
    "template",
    [
        looping(HOST, "[a_b, ab]"),
        looping(HOST, json.dumps([f"a{number}" for number in range(201)])),
        looping(f"&shared {HOST}\n          Other: *shared"),
        looping("!Sub '{{resolve:ssm:/aws/service/${App}}}'"),
    ],
    ids=["one key for two items", "more items than a mapping takes", "an alias", "public parameters"],
)
def test_what_the_copy_cannot_tell_apart_is_skipped(project, template):
    built = build(project, template, source=FakeSource())
    assert (copy_of(built), {each.cause for each in built.skipped}) == (template, {SkipReason.SEVERAL_NAMES})


def test_a_lock_that_lacks_the_loops_names_stops_until_it_is_locked_again(project, aws):
    aws.put("/app/host", "a", "b")
    aws.put("/other/host", "c")
    manifest = (
        "version: 1\nenvironments: {prod: {regions: [us-east-1], locked: true}}\nstacks: {app: {template: t.yaml}}"
    )
    project.write("params.yaml", manifest)
    project.write("t.yaml", looping("x"))
    project.run("lock", "--env", "prod")
    project.write("t.yaml", looping(HOST))
    refused = project.run("generate-params", "--env", "prod", expect=2).stderr
    assert "has no entry for ssm:/app/host" in refused and not (project.folder / "build/prod").exists()
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    copy = project.read("build/prod/us-east-1/app/template.yaml")
    assert names(copy) == ["{{resolve:ssm:/app/host:2}}", "{{resolve:ssm:/other/host:1}}"]
    assert project.run("lint", "--format", "json").json["floating"] == []


def test_a_name_that_does_not_exist_is_an_error(project):
    with pytest.raises(BridgeError, match=r"t\.yaml:9: ssm:/gone/host does not exist"):
        build(project, looping(HOST, "[app, gone]"))


def test_a_key_that_packaging_would_take_for_a_number_starts_with_a_letter(project):
    source = FakeSource({"ssm:/012345678909/host": parameter(version=1), "ssm:/b/host": parameter(version=2)})
    copy = copy_of(build(project, looping(HOST, "['012345678909', b]"), source=source))
    assert list(loads(copy)["Mappings"]["ParambridgeVersions1"]) == ["v012345678909", "vb"]
    assert names(copy) == ["{{resolve:ssm:/012345678909/host:1}}", "{{resolve:ssm:/b/host:2}}"]
