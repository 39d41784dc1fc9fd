"""Parameters that nothing binds, or that the pipeline passes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cloudformation.built_stack import BuildReport
from bridge.cloudformation.parameters.binding import bind
from bridge.cloudformation.parsing.template import read_template
from bridge.resolve.matching import is_a_slip
from tests.support.building import ENTRIES, asked, build, copy_of, declaring, holding, reasons, said
from tests.support.fake_source import FakeSource, resolve

TYPED = "'AWS::SSM::Parameter::Value<String>'"
SWITCHED = """
    Parameters:
      Stage: {Type: String, Default: dev}
      Count: {Type: Number, Default: 1}
    Mappings: {Hosts: {dev: {Name: localhost}, prod: {Name: '{{resolve:ssm:/app/host}}'}}}
    Conditions: {IsProd: !Equals [!Ref Stage, prod]}
    """


def relied_on(built):
    return [name for name, bound in built.bound.items() if bound.is_relied_on]


@pytest.mark.parametrize(
    "declaration",
    [
        "{Type: Number, Default: 007}",
        "{Type: String, Default: Yes}",
        "{Type: String, Default: ''}",
        "{Type: String, Default: changeme, NoEcho: true}",
        "{Type: String, Default: '{{resolve:ssm:/app/host:2}}'}",
        f"{{Type: {TYPED}, Default: /app/host}}",
    ],
)
def test_a_default_is_left_out_of_the_file(project, declaration):
    built = build(project, declaring("P", declaration))
    assert (built.parameters, relied_on(built), built.problems, built.warnings) == ({}, [], (), ())


@pytest.mark.parametrize(
    ("declaration", "value", "text"),
    [
        ("{Type: String, Default: app}", "!Sub '{{resolve:ssm:/${P}/host}}'", "app"),
        ("{Type: String, Default: '{{resolve:ssm:/app/host}}'}", None, "{{resolve:ssm:/app/host:3}}"),
        (f"{{Type: {TYPED}, Default: '/app/host:1'}}", None, "first.example"),
    ],
)
def test_a_default_is_written_if_a_pin_depends_on_it_or_it_holds_a_value_of_ours(project, declaration, value, text):
    built = build(project, declaring("P", declaration, value))
    assert (built.parameters, relied_on(built), built.problems) == ({"P": text}, ["P"], ())


@pytest.mark.parametrize(
    "value",
    [
        "!If [IsProd, '{{resolve:ssm:/app/host}}', localhost]",
        "!Join ['', [!Ref Count, !If [IsProd, '{{resolve:ssm:/app/host}}', localhost]]]",
        "!FindInMap [Hosts, !Ref Stage, Name]",
    ],
)
def test_a_default_that_switches_a_reference_off_is_relied_on(project, value):
    built = build(project, holding(value, before=SWITCHED))
    assert (built.parameters, relied_on(built), built.pins) == ({}, ["Stage"], ())


def test_a_default_that_is_written_must_meet_its_constraints(project):
    template = declaring("P", "{Type: String, Default: app, MinLength: 4}", "!Sub '{{resolve:ssm:/${P}/host}}'")
    assert said(build(project, template).problems) == [
        '2: the value "app" for P, from its Default, is shorter than its MinLength, 4'
    ]


def test_supplied_parameters_need_no_value_and_are_not_written(project):
    names = ["Boundary", "TestRoleArn", "TestRoleName", "TestRolePath", "TestRoleTag"]
    before = "Parameters:\n" + "".join(f"  {name}: {{Type: String}}\n" for name in names)
    source = FakeSource(ENTRIES)
    built = build(
        project,
        holding("x", before=before),
        keys="TestRoleName: /app/name",
        stack="supplied: [Boundary, 'TestRole*', 'Other*']\nparameters: {TestRolePath: {value: /}}",
        source=source,
        TestRoleTag="given",
    )
    assert (built.parameters, built.supplied) == ({"TestRolePath": "/", "TestRoleTag": "given"}, names[:3])
    assert (built.problems, asked(source)) == ((), [])


@pytest.mark.parametrize(
    ("stack", "message"),
    [
        ("supplied: Bondary", "stack app lists Bondary under `supplied`, but its template has no such parameter"),
        (
            "supplied: Boundary\nparameters: {Boundary: {value: b}}",
            "stack app binds Boundary, and lists it under `supplied`",
        ),
    ],
)
def test_a_supplied_name_that_cannot_be_meant(project, stack, message):
    built = build(project, declaring("Boundary", "{Type: String, Default: d}"), stack=stack)
    assert said(built.problems) == [f"7: {message}"]


def test_a_name_made_from_a_supplied_parameter_is_never_guessed(project):
    template = declaring("P", "{Type: String, Default: app}", "!Sub '{{resolve:ssm:/${P}/host}}'")
    built = build(project, template, stack="supplied: P")
    assert (built.parameters, built.pins, copy_of(built)) == ({}, (), template)
    assert reasons(built) == [
        ("{{resolve:ssm:/${P}/host}}", "its name is known only at deploy time: it comes from the parameter P")
    ]


def test_a_supplied_typed_parameter_floats(project):
    built = build(project, declaring("P", f"{{Type: {TYPED}, Default: /app/host}}"), stack="supplied: P", locked=True)
    assert (built.parameters, reasons(built)) == ({}, [("the parameter P", "its name is known only at deploy time")])


def test_both_sides_of_a_condition_on_a_supplied_parameter_are_pinned(project):
    value = "!If [IsProd, '{{resolve:ssm:/app/port}}', '{{resolve:ssm:/other/host}}']"
    built = build(project, holding(value, before=SWITCHED), stack="supplied: Stage")
    assert "[IsProd, '{{resolve:ssm:/app/port:7}}', '{{resolve:ssm:/other/host:8}}']" in copy_of(built)
    assert (built.parameters, relied_on(built)) == ({}, [])


def test_a_key_that_nobody_reads_beside_a_default_stops(project):
    (problem,) = build(project, declaring("DbHost", "{Type: String, Default: d}"), keys="DbHots: /app/host").problems
    assert problem.at.line == 2 and problem.message.endswith("params.yaml:9), which is spelled nearly the same")
    assert problem.message.startswith("DbHost would take its default, though nothing reads the key DbHots (")
    assert problem.fix == (
        "rename the key to DbHost; if the default is meant, remove the key, "
        "or write `DbHost: {value: ...}` under the stack's `parameters`"
    )


@pytest.mark.parametrize(
    ("others", "file", "text"),
    [
        ("  other: {template: o.yaml}", "o.yaml", "Parameters: {DbHosts: {Type: String}}"),
        ("  other: {template: o.yaml, parameters: {All: DbHosts}}", "o.yaml", ""),
        ("terraform: {net: {dir: net, keys: ['Db*']}}", "net/main.tf", ""),
        ("terraform: {net: {dir: net}}", "net/main.tf", 'variable "db_hosts" {}'),
    ],
)
def test_a_like_key_that_another_consumer_names_is_no_slip(project, others, file, text):
    project.write(file, text)
    template = read_template(project.write("t.yaml", declaring("DbHost", "{Type: String, Default: d}")))
    top = "version: 1\nenvironments: {dev: {regions: [us-east-1]}}\nparameters: {DbHosts: /app/ips}\n"

    def problems(rest):
        def job(values):
            bind(values.scope.stack("app"), template, values, {}, report := BuildReport())
            return report

        manifest = project.write("params.yaml", f"{top}stacks:\n  app: {{template: t.yaml}}\n{rest}\n")
        return len(resolve(manifest, FakeSource(ENTRIES), job).problems)

    assert (problems(""), problems(others)) == (1, 0)


@pytest.mark.parametrize(
    ("name", "key"),
    [("SubnetA", "SubnetB"), ("Subnet1", "Subnet2"), ("AlbArn", "NlbArn"), ("MinSize", "MaxSize"), ("Az", "AzB")],
)
def test_names_that_differ_on_purpose(name, key):
    assert not is_a_slip(name, key)


@given(st.text("aAbs1_", min_size=1, max_size=6), st.text("aAbs1_", min_size=1, max_size=6))
def test_a_slip_is_between_two_names_of_nearly_one_length(name, key):
    one, other = (each.replace("_", "").lower() for each in (name, key))
    assert not is_a_slip(name, key) or (one != other and abs(len(one) - len(other)) <= 1)
