"""What a copy adds so that it fits one target, read by other parsers than ours."""

import json
import re
from dataclasses import replace

import pytest
import yaml
from cfnlint.decode.cfn_yaml import loads
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bridge.cloudformation.parameters.restrictions import allowing_only
from bridge.cloudformation.parsing.scalars import loses_quotes, safe_parts
from tests.support.building import build, copy_of, declaring, holding, said
from tests.support.fake_source import ACCOUNT, FakeSource, parameter

HOST = "!Sub '{{resolve:ssm:/${Env}/host}}'"
REGION = {"Fn::Equals": [{"Ref": "AWS::Region"}, "us-east-1"]}
ANY = {"source": FakeSource(otherwise=lambda address: parameter("7"))}


def read(built):
    assert built.problems == ()
    return loads(built.files[built.template_name].decode("utf-8-sig"))


def asserted(built, rule="ParambridgeTarget"):
    return [each["Assert"] for each in read(built)["Rules"][rule]["Assertions"]]


def declared(built, name="Env"):
    return {key: value for key, value in read(built)["Parameters"][name].items() if key != "ConstraintDescription"}


@pytest.mark.parametrize(
    ("declaration", "text", "expected"),
    [
        ("{Type: String}", "app", {"AllowedPattern": "app"}),
        ("{Type: String, Default: app}", "app", {"AllowedPattern": "app", "Default": "app"}),
        (
            "{Type: String, Default: dev, AllowedValues: [app]}",
            "app",
            {"AllowedPattern": "app", "AllowedValues": ["app"]},
        ),
        ("{Type: String, MaxLength: 5, ConstraintDescription: x}", "app", {"AllowedPattern": "app", "MaxLength": 5}),
        ("{Type: String, AllowedPattern: '.*'}", "1234e56", {"AllowedPattern": "(1234e56)"}),
        ("{Type: String, Default: '1234e56'}", "1234e56", {"AllowedPattern": "(1234e56)"}),
        ("{Type: String, Default: 007}", "007", {"AllowedPattern": "007"}),
        ("{Type: Number, Default: 1}", "20", {"AllowedValues": ["20"]}),
        ("{Type: Number}", "09", {"MinValue": "9", "MaxValue": "9"}),
    ],
)
def test_a_parameter_in_a_pinned_name_allows_only_its_value(project, declaration, text, expected):
    built = build(project, declaring("Env", declaration, HOST), Env=text, **ANY)
    assert declared(built) == {"Type": loads(declaration)["Type"], **expected}
    assert (built.parameters, built.needs_copy, asserted(built)) == ({"Env": text}, False, [REGION])


@pytest.mark.parametrize(
    ("value", "is_fixed"),
    [
        ("!FindInMap [Hosts, !Ref Env, Host]", True),
        ("!If [IsApp, '{{resolve:ssm:/app/host}}', '{{resolve:ssm:/other/host}}']", True),
        ("!Split [',', !Sub '{{resolve:ssm:/${Env}/ips}}']", True),
        ("!If [IsApp, '{{resolve:ssm:/app/host}}', none]", False),
        ("!Sub '${Env} {{resolve:ssm:/app/host}}'", False),
        ("!Sub '{{resolve:ssm:/${Env}/host:1}}'", False),
    ],
)
def test_only_what_a_pin_depends_on_is_fixed(project, value, is_fixed):
    before = "Conditions: {IsApp: !Equals [!Ref Env, app]}\n"
    if "FindInMap" in value:
        before += "Mappings: {Hosts: {app: {Host: '{{resolve:ssm:/app/host}}'}}}\n"
    built = build(project, before + declaring("Env", "{Type: String}", value), Env="app")
    assert declared(built).get("AllowedPattern") == ("app" if is_fixed else None)


def test_a_list_allows_only_its_items(project):
    value = "!Sub ['{{resolve:ssm:/${First}/host}}', {First: !Select [0, !Ref Env]}]"
    built = build(project, declaring("Env", "{Type: CommaDelimitedList}", value), Env="app,a.b")
    assert declared(built)["AllowedPattern"] == r"app|a\.b|app,a\.b"


def test_a_childs_pin_fixes_the_parameter_of_the_top_stack(project):
    child = declaring("Env", "{Type: String}", HOST)
    project.write("child.yaml", child)
    passing = "child.yaml\n      Parameters: {Env: !Ref Stage}"
    parent = declaring("Stage", "{Type: String}", passing, type="AWS::CloudFormation::Stack", property="TemplateURL")
    built = build(project, parent, Stage="app")
    assert (declared(built, "Stage")["AllowedPattern"], asserted(built)) == ("app", [REGION])
    assert built.files["nested/R/template.yaml"].decode() == child.replace("host}", "host:3}")


def test_hidden_text_is_not_spelled_out(project):
    built = build(project, declaring("Env", "{Type: String, NoEcho: true}", HOST), Env="hush", **ANY)
    assert len(built.pins) == 1 and b"hush" not in built.files["template.yaml"]
    choice = "!If [C, '{{resolve:ssm:/a}}', '{{resolve:ssm:/b}}']"
    template = declaring("Password", "{Type: String}", choice) + "Conditions: {C: !Equals [!Ref Password, '']}\n"
    built = build(project, template, Password="hush", **ANY)
    assert len(built.pins) == 1 and b"hush" not in built.files["template.yaml"]


def test_the_name_of_a_credential_is_no_credential(project):
    template = declaring("DbSecret", "{Type: String}", "!Sub '{{resolve:secretsmanager:${DbSecret}}}'")
    built = build(project, template, DbSecret="app/db")
    assert declared(built, "DbSecret")["AllowedPattern"] == "app/db"
    assert [pin.reference for pin in built.pins] == ["{{resolve:secretsmanager:app/db}}"]


def test_a_declaration_that_an_alias_shares_gets_a_rule(project):
    before = "Parameters:\n  Env: &text {Type: String}\n  Other: *text\n"
    built = build(project, holding(HOST, before=before), Env="app", Other="x")
    assert asserted(built) == [REGION, {"Fn::Equals": [{"Ref": "Env"}, "app"]}]
    assert copy_of(built) == holding(HOST.replace("host}", "host:3}"), before=before)


def test_a_stack_that_gets_nothing_of_ours_keeps_its_bytes(project):
    template = declaring("Env", "{Type: String, Default: dev}")
    assert build(project, template).files == {"template.yaml": template.encode()}
    built = build(project, keys="Env: /app/host")
    assert (asserted(built), built.copy_differs, built.needs_copy) == ([REGION], False, False)


@pytest.mark.parametrize(
    ("rules", "others"),
    [
        ("Rules:\n", []),
        ("Rules: {}\n", []),
        ("Rules:\n  Own:\n    Assertions: [{Assert: !Equals [a, a]}]\n", ["Own"]),
        ("Rules:\n  Fn::Transform: {Name: AWS::Include, Parameters: {Location: 's3://a/b'}}\n", ["Fn::Transform"]),
    ],
)
def test_the_templates_own_rules_stay(project, rules, others):
    built = build(project, holding("'{{resolve:ssm:/app/host}}'", before=rules))
    assert (list(read(built)["Rules"]), asserted(built)) == (["ParambridgeTarget", *others], [REGION])


def test_a_copy_that_is_used_as_a_template_keeps_its_rule(project):
    first = build(project, declaring("Env", "{Type: String}", HOST), Env="app")
    second = build(project, first.files["template.yaml"], Env="app")
    assert asserted(second) == asserted(second, "ParambridgeTarget2") == [REGION]


def test_rules_that_take_no_other_stop_the_run(project):
    built = build(project, holding("'{{resolve:ssm:/app/host}}'", before="Rules: !Rain::Include 's3://a/b'\n"))
    assert said(built.problems) == ["1: the copy must assert its region under Rules, and no rule can be added here"]


@pytest.mark.parametrize(
    ("name", "owner", "is_known"),
    [
        ("/app/host", "111122223333", True),
        ("/aws/service/x", "", False),
        ("arn:aws:ssm:us-east-1:999999999999:parameter/x", "999999999999", False),
    ],
)
def test_a_live_run_knows_the_account_from_what_it_read(project, name, owner, is_known):
    entry = replace(parameter(), arn=f"arn:aws:ssm:us-east-1:{owner}:parameter/x")
    source = FakeSource(otherwise=lambda address: entry)
    built = build(project, declaring("P", "{Type: String}"), keys=f"P: '{name}'", source=source)
    assert asserted(built) == [REGION, *[{"Fn::Equals": [{"Ref": "AWS::AccountId"}, owner]}] * is_known]


@pytest.mark.parametrize(
    ("key", "is_known"),
    [
        ("{export: host}", True),
        ("{terraform_output: host, state: 's3://states/app.tfstate'}", True),
        ("{export: host, profile: other}", False),
        ("{terraform_output: host, state: app.tfstate}", False),
    ],
)
def test_a_live_run_asks_for_the_account_whose_credentials_it_used(project, key, is_known):
    built = build(project, declaring("P", "{Type: String}"), keys=f"P: {key}", **ANY)
    assert asserted(built) == [REGION, *[{"Fn::Equals": [{"Ref": "AWS::AccountId"}, ACCOUNT]}] * is_known]


def test_rules_alone_take_no_template_past_the_inline_limit_unnoticed(project):
    built = build(project, declaring("P", "{Type: String}").ljust(51_200, "#"), P="x")
    (warning,) = built.warnings
    assert built.problems == () and "past a limit of 51,200" in warning.message and "through S3" in warning.fix


texts = st.text(alphabet="019ex.:_-+aé \\(|'\"#", max_size=6)
fields = st.fixed_dictionaries(
    {"Type": st.just("String")},
    optional={
        "Default": st.sampled_from(["app", "dev"]),
        "AllowedValues": st.just(["dev", "app"]),
        "ConstraintDescription": st.sampled_from(["one", "two\nlines\n"]),
        "Description": st.sampled_from(["é: #", "a\n\nb"]),
    },
).flatmap(lambda each: st.permutations(list(each.items())).map(dict))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    fields,
    st.sampled_from([{}, {"Rules": {}}, {"Rules": {"Own": {"Assertions": [{"Assert": {"Fn::Equals": ["a", "a"]}}]}}}]),
    st.sampled_from(["json", "one line", True, False, None]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
    st.data(),
)
def test_in_any_layout_the_copy_means_the_same_and_keeps_the_rest(project, env, rules, style, line_end, bom, data):
    value = {"Fn::Sub": "{{resolve:ssm:/${Env}/host}}"}
    sections = {
        "Parameters": {"Env": env, "Other": {"Type": "String", "Default": "x"}},
        "Resources": {"R": {"Type": "AWS::SNS::Topic", "Properties": {"DisplayName": value}}},
        **rules,
    }
    sections = dict(data.draw(st.permutations(list(sections.items()))))
    if is_json := isinstance(style, str):
        text = json.dumps(sections, indent="\t" if style == "json" else None)
    else:
        text = "# a comment\n" + yaml.safe_dump(sections, default_flow_style=style, sort_keys=False, width=1000)
    original = bom + text.replace("\n", line_end)
    built = build(project, original.encode(), Env="app")
    copy = (json.loads if is_json else yaml.safe_load)(built.files["template.yaml"].decode("utf-8-sig"))

    assert [each["Assert"] for each in copy["Rules"].pop("ParambridgeTarget")["Assertions"]] == [REGION]
    assert copy["Parameters"]["Env"].pop("ConstraintDescription").startswith("does not fit")
    kept = {key: text for key, text in env.items() if key in ("Type", "Description", "AllowedValues") or text == "app"}
    expected = json.loads(json.dumps(sections).replace("host}", "host:3}"))
    expected["Parameters"]["Env"] = kept | {"AllowedPattern": "app"}
    assert copy == {"Rules": {}} | expected
    if kept == env and rules != {"Rules": {}}:
        assert copy_of(built) == original.replace("host}", "host:3}")
    assert build(project, Env="app").files == built.files


@given(texts, texts)
def test_a_constraint_takes_its_text_and_no_other(text, other):
    pattern = allowing_only("String", text)["AllowedPattern"]
    assert re.fullmatch(pattern, text) and bool(re.fullmatch(pattern, other)) == (other == text)
    assert pattern.isascii() and not loses_quotes(pattern)


@given(st.text(alphabet="0189eE.-_xo", min_size=1, max_size=14))
def test_safe_parts_make_the_text(text):
    parts = safe_parts(text)
    assert "".join(parts) == text and not any(map(loses_quotes, parts))
