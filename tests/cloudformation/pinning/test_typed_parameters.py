import json
import re

import pytest

from bridge.model.address import Entry
from tests.support.building import ENTRIES, build, copy_of, declaring, holding, reasons, said
from tests.support.fake_source import FakeSource, parameter

TYPED = "AWS::SSM::Parameter::Value<String>"


def typed(name="P", default="/app/host", inner="String", value=None):
    return declaring(name, f"{{Type: 'AWS::SSM::Parameter::Value<{inner}>', Default: '{default}'}}", value)


def without_guard(copy):
    """The constraint has tests of its own."""
    flow, block = (
        r'"Allowed\w+": .*? "ConstraintDescription": "[^"]*", ',
        r"Allowed\w+: [^\r\n]*\s*Constraint[^\r\n]*\s*",
    )
    return re.sub(f"{flow}|{block}", "", copy)


def test_live_it_stays_as_declared_and_only_its_type_is_looked_up(project):
    source = FakeSource()
    built = build(project, typed(), source=source)
    assert (built.parameters, copy_of(built), built.needs_copy, source.rounds) == (
        {},
        typed(),
        False,
        [["ssm:/app/host"]],
    )


@pytest.mark.parametrize(
    ("template", "options", "declared", "text"),
    [
        (typed(), {"locked": True}, "String", "db.example"),
        (typed(), {"locked": True, "P": "/app/port"}, "String", "5432"),
        (typed(), {"locked": True, "keys": "P: /app/port"}, "String", "5432"),
        (typed(), {"locked": True, "keys": "P: {value: /app/port}"}, "String", "5432"),
        (typed(), {"keys": "P: {ssm: /app/host, label: stable}"}, "String", "old.example"),
        (typed(), {"keys": "P: {ssm: /app/host, version: 1}"}, "String", "first.example"),
        (typed(), {"keys": "P: {ssm: /none, default: fallback}"}, "String", "fallback"),
        (
            typed(),
            {"locked": True, "keys": "P: {ssm: /app/host, sensitive: true}"},
            "String",
            "{{resolve:ssm:/app/host:3}}",
        ),
        (typed(), {"keys": "P: {ssm: /script, decode: true}"}, "String", "#!/bin/sh\n"),
        (typed(inner="List<String>"), {"keys": "P: /json"}, "CommaDelimitedList", "a,b"),
        (typed(default="/app/host:1"), {}, "String", "first.example"),
        (typed(default="/app/ips", inner="List<String>"), {"locked": True}, "CommaDelimitedList", "10.0.0.1,10.0.0.2"),
        (typed(default="/ami", inner="AWS::EC2::Image::Id"), {"locked": True}, "AWS::EC2::Image::Id", "ami-1"),
    ],
)
def test_where_a_version_must_hold_it_gets_the_value(project, template, options, declared, text):
    entries = {
        "ssm:/json": parameter('["a","b"]', type="StringList"),
        "ssm:/ami": parameter("ami-1"),
        "ssm:/script": parameter("IyEvYmluL3NoCg=="),
    }
    built = build(project, template, entries=entries, **options)
    assert (built.parameters, built.needs_copy, built.bound["P"].retyped) == ({"P": text}, True, True)
    assert (without_guard(copy_of(built)), built.warnings) == (declaring("P", f"{{Type: '{declared}'}}"), ())


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_what_is_about_the_name_leaves_the_copy(project, line_end):
    lines = [
        ("Parameters:", True),
        ("  P:", True),
        ("    Default: >-", False),
        ("      /app/host", False),
        ("    # which one", True),
        (f"    Type: {TYPED} # typed", True),
        ("    AllowedValues:", False),
        ("    - /app/host", False),
        ("", False),
        ("    - /other/host", False),
        ("    Description: kept", True),
        ("    AllowedPattern: /.*", False),
        ("", True),
        ("Resources: {}", True),
    ]
    built = build(project, line_end.join(line for line, _ in lines).encode(), locked=True)
    assert without_guard(copy_of(built)) == line_end.join(line for line, kept in lines if kept).replace(TYPED, "String")


@pytest.mark.parametrize(
    "order", [("Default", "Type", "MinLength"), ("Type", "Default", "Description"), ("Default", "MinLength", "Type")]
)
def test_json_stays_json(project, order):
    fields = {"Type": TYPED, "Default": "/app/host", "MinLength": 1, "Description": "a, b"}
    template = json.dumps({"Parameters": {"P": {key: fields[key] for key in order}}, "Resources": {}}, indent=1)
    declared = json.loads(copy_of(build(project, template, file="t.json", locked=True)))["Parameters"]["P"]
    assert declared.pop("ConstraintDescription").startswith("must come from the parameter file")
    assert declared == {"Type": "String", "AllowedPattern": r"db\.example"} | (
        {"Description": "a, b"} if "Description" in order else {}
    )


def test_one_that_a_pinned_name_is_made_from_is_pinned_even_live(project):
    built = build(project, typed(default="/app/name", value="!Sub '{{resolve:ssm:/${P}/host}}'"))
    assert without_guard(copy_of(built)) == declaring("P", "{Type: 'String'}", "!Sub '{{resolve:ssm:/${P}/host:3}}'")
    assert (built.parameters, [pin.kind for pin in built.pins]) == ({"P": "app"}, ["parameter", "version"])


def test_one_that_only_switches_a_reference_on_is_read_but_not_pinned(project):
    template = typed(default="/app/name", value="!If [C, '{{resolve:ssm:/app/host}}', '{{resolve:ssm:/none}}']")
    built = build(project, template + "Conditions: {C: !Equals [!Ref P, app]}\n", source=FakeSource(ENTRIES))
    assert (built.parameters, [pin.version for pin in built.pins]) == ({"P": "/app/name"}, ["3"])


def test_what_cannot_be_pinned_is_reported(project):
    before = f"""
        Parameters:
          A: &shared {{Type: '{TYPED}', Default: /app/host}}
          B: {{<<: *shared, Default: /app/port}}
          C: {{Type: '{TYPED}', Default: /floating}}
        """
    built = build(project, holding("x", before=before), stack="unpinned: [/floating]", locked=True)
    shared = "an alias shares its declaration, so the copy cannot change it alone"
    assert reasons(built) == [
        ("the parameter A", shared),
        ("the parameter B", shared),
        ("the parameter C", "it is listed under the stack's `unpinned`"),
    ]
    assert built.parameters == {"C": "/floating"}
    assert said(build(project, keys="A: {ssm: /app/host, version: 1}").problems) == [
        "2: A must be retyped to take A, but an alias shares its declaration"
    ]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("/app/token", "which cannot read the secret P"),
        ("{export: zone}", "which takes a parameter's name, but P is not an SSM parameter"),
    ],
)
def test_what_it_cannot_take(project, key, message):
    built = build(project, typed(), keys=f"P: {key}", entries={"export:zone": Entry(type="String", value="z")})
    assert said(built.problems) == [f"2: P is of type {TYPED}, {message}"]


def test_a_list_in_json_needs_a_key_or_each_environment_would_read_it_otherwise(project):
    options = {"entries": {"ssm:/json": parameter('["a","b"]')}, "locked": True}
    built = build(project, typed(default="/json", inner="List<String>"), **options)
    assert said(built.problems) == ["2: P reads JSON from /json, which CloudFormation would split at its commas"]
    assert build(project, keys="P: /json", **options).parameters == {"P": "a,b"}
