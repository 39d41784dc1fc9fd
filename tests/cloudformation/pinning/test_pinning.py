import json
import re

import pytest

from bridge.cloudformation.build import build_stack
from bridge.cloudformation.parsing.template import Templates
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.lock import Lock
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError
from bridge.resolve import Values
from bridge.resolve.resolver import FrozenResolver
from tests.support.building import ENTRIES, asked, build, copy_of, declaring, holding, reasons, said
from tests.support.fake_source import ACCOUNT, FakeSource, parameter, resolver_for, secret

BEFORE = """
    Parameters:
      App: {Type: String, Default: app}
      Name: {Type: String, Default: /app/host}
      Apps: {Type: CommaDelimitedList, Default: "other, app"}
      Label: {Type: String, Default: stable}
    Mappings:
      M: {us-east-1: {App: app, Lookup: "ssm:/app/host"}}
    Conditions:
      IsApp: !And [!Equals [!Ref App, app], !Not [!Condition Never]]
      Never: !Or [!Equals [a, b], {Fn::Equals: [!Ref "AWS::Region", eu-west-1]}]
    """
ARN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:app/db"
MORE = {
    "export:app-name": Entry(type="String", value="app"),
    "ssm:/aws/123456789012/us-east-1/app-dev": parameter(version=6),
}
DB = "Db: {secret: app/db}"
AT_DEPLOY = "its name is known only at deploy time: it comes from"


# <old|new> marks the only difference between the template and its copy.
@pytest.mark.parametrize(
    "marked",
    [
        "'{{resolve:ssm:/app/host<|:3>}}'",
        "'{{resolve:ssm:/app/host:<|3>}}'",
        "'{{resolve:ssm:/app/host:<latest|3>}}'",
        "'{{resolve:ssm:/app/host:<stable|2>}}'",
        "!Sub '{{resolve:ssm:/app/host:<${Label}|2>}}'",
        "db://{{resolve:ssm:/app/host<|:3>}}:{{resolve:ssm:/app/port<|:7>}} # {{resolve:ssm:/missing}}",
        "!Sub '{{resolve:ssm:/${App}/host<|:3>}}'",
        "!Sub '{{resolve:ssm:${Name}<|:3>}}'",
        "!Sub '${!App} {{resolve:ssm:/app/host<|:3>}} ${R.Arn}'",
        "!Sub '{{resolve:ssm:/${AWS::Partition}/${AWS::AccountId}/${AWS::Region}/${AWS::StackName}<|:6>}}'",
        "!Sub ['{{resolve:ssm:/${A}/host<|:3>}}', {A: !FindInMap [M, !Ref 'AWS::Region', App]}]",
        "!Sub ['{{resolve:ssm:/${A}/host<|:3>}}', {A: !FindInMap [M, x, y, {DefaultValue: app}]}]",
        "!Sub ['{{resolve:${Lookup}<|:3>}}', {Lookup: !FindInMap [M, us-east-1, Lookup]}]",
        "!Sub ['{{resolve:ssm:/${A}/host<|:3>}}', {A: !If [IsApp, app, other]}]",
        "!Sub ['{{resolve:ssm:/${A}/host<|:3>}}', {A: !Select [1, !Ref Apps]}]",
        "!Select [1, [!Ref 'AWS::NoValue', a, '{{resolve:ssm:/app/host<|:3>}}']]",
        "!Sub ['{{resolve:ssm:/${A}/host<|:3>}}', {A: !Select [1, !Split [/, !Ref Name]]}]",
        "!Sub ['{{resolve:ssm:/${A}/host<|:3>}}', {A: {Fn::ImportValue: !Sub '${App}-name'}}]",
        "!Sub ['${A}', {A: '{{resolve:ssm:/app/host<|:3>}}'}]",
        '{"Fn::Join": ["", ["{{resolve:ssm:/", {"Ref": "App"}, "/host<|:3>}}"]]}',
        "!Join [':', ['{{resolve', ssm, !Ref 'AWS::NoValue', '/app/host<|:3>}}']]",
        "!Join ['', ['{{resolve:ssm:', !Ref Name, '<|:3>}}']]",
        "!If [IsApp, [{Key: '{{resolve:ssm:/app/host<|:3>}}'}], []]",
        "{Fn::ToJsonString: {a: ['{{resolve:ssm:/app/host<|:3>}}']}}",
        "'{{resolve:secretsmanager:app/db<|:SecretString:::V>}}'",
        "'{{resolve:secretsmanager:app/db:SecretString:pw:<AWSCURRENT|:V>}}'",
        "'{{resolve:secretsmanager:app/db:SecretString:pw:<AWSPREVIOUS|:P>}}'",
        f"'{{{{resolve:secretsmanager:{ARN}:SecretString:pw<|::V>}}}}'",
        f"'{{{{resolve:secretsmanager:{ARN}-AbCdEf:SecretString:pw::<|V>}}}}'",
        "!Split [',', '<{{resolve:ssm:/app/ips}}|10.0.0.1,10.0.0.2>']",
        "!Split [',', '<{{resolve:ssm:/app/host:1}}|first.example>']",
        "!Select [0, !Split [',', !Sub '${App},<{{resolve:ssm:/${App}/ips}}|10.0.0.1,10.0.0.2>']]",
        "!Split [',', <!Join ['', ['{{resolve:ssm:/', !Ref App, '/ips}}']]|\"10.0.0.1,10.0.0.2\">]",
    ],
)
def test_pinned(project, marked):
    old, new = (holding(re.sub(r"<(.*?)\|(.*?)>", side, marked), before=BEFORE) for side in (r"\1", r"\2"))
    built = build(project, old, keys=DB, entries=MORE)
    assert (copy_of(built), built.skipped, built.warnings, built.copy_differs) == (new, (), (), True)


def test_a_pin_says_where_it_is_and_what_it_holds(project):
    (pin,) = build(project, holding("!Sub 'a {{resolve:ssm:/${App}/host:stable}}'", before=BEFORE)).pins
    assert (pin.at.line, pin.at.column, pin.reference) == (15, 28, "{{resolve:ssm:/app/host:stable}}")
    assert (str(pin.address), pin.version, pin.path) == ("ssm:/app/host?label=stable", "2", ())


def test_a_versioned_reference_and_prose_are_never_looked_up(project):
    source = FakeSource()
    template = holding("'{{resolve:ssm:/app/host:2}}'", before="Description: use {{resolve:ssm:/a}}\n")
    built = build(project, template, source=source)
    assert (copy_of(built), built.pins, built.skipped, built.copy_differs) == (template, (), (), False)
    assert source.rounds == []


@pytest.mark.parametrize(
    ("value", "options", "reference", "reason"),
    [
        ("!Sub '{{resolve:ssm:/${R.Arn}}}'", {}, "{{resolve:ssm:/${R.Arn}}}", f"{AT_DEPLOY} the resource R"),
        (
            "!Sub '{{resolve:ssm:/${AWS::StackId}}}'",
            {},
            "{{resolve:ssm:/${AWS::StackId}}}",
            f"{AT_DEPLOY} AWS::StackId",
        ),
        ("'{{resolve:secretsmanager:else}}'", {}, "{{resolve:secretsmanager:else}}", str(Skip(SkipReason.NO_ENTRY))),
        ("'{{resolve:ssm:/app/banner}}'", {}, "{{resolve:ssm:/app/banner}}", str(Skip(SkipReason.UNPINNED))),
        ("!If [Never, '{{resolve:ssm:/a}}', b]", {}, "{{resolve:ssm:/a}}", str(Skip(SkipReason.UNUSED))),
        ("!Join ['', [!If [IsApp, b, '{{resolve:ssm:/a}}']]]", {}, "{{resolve:ssm:/a}}", str(Skip(SkipReason.UNUSED))),
        ("!Select [0, [b, '{{resolve:ssm:/a}}']]", {}, "{{resolve:ssm:/a}}", str(Skip(SkipReason.UNUSED))),
        ("'{{resolve:ssm:/a}}'\n    Condition: Never", {}, "{{resolve:ssm:/a}}", str(Skip(SkipReason.UNUSED))),
        (
            "'{{resolve:secretsmanager:app/db:SecretString:user}}'",
            {"type": "AWS::RDS::DBInstance", "property": "MasterUsername"},
            "{{resolve:secretsmanager:app/db:SecretString:user}}",
            "a new text in R.MasterUsername can replace the resource; to pin it, list it under `pinned`",
        ),
        (
            "[{Ebs: {KmsKeyId: '{{resolve:ssm:/a}}'}}]",
            {"type": "AWS::EC2::Instance", "property": "BlockDeviceMappings"},
            "{{resolve:ssm:/a}}",
            "a new text in R.BlockDeviceMappings.Ebs.KmsKeyId can replace the resource; "
            "to pin it, list it under `pinned`",
        ),
        (
            "'{{resolve:ssm:/app/made}}'\n  P: {Type: AWS::SSM::Parameter, Properties: {Name: !Sub '/${App}/made'}}",
            {},
            "{{resolve:ssm:/app/made}}",
            "the stack itself creates it, as P",
        ),
        (
            "'{{resolve:secretsmanager:app/db}}'\n  S: {Type: AWS::SecretsManager::Secret, Properties: {Name: app/db}}",
            {},
            "{{resolve:secretsmanager:app/db}}",
            "the stack itself creates it, as S",
        ),
        (
            "'Value: {{resolve:ssm:/a}}'",
            {"type": "AWS::CloudFormation::StackSet", "property": "TemplateBody"},
            "{{resolve:ssm:/a}}",
            "it is in a StackSet's template, which is deployed in other accounts and regions",
        ),
    ],
)
def test_left_alone_and_not_looked_up(project, value, options, reference, reason):
    source, template = FakeSource(), holding(value, before=BEFORE, **options)
    built = build(project, template, keys=DB, stack="unpinned: ['/*/banner']\npin_secrets: false", source=source)
    assert (copy_of(built), reasons(built), source.rounds) == (template, [(reference, reason)], [])


def test_a_parameter_that_a_switched_off_resource_would_create_is_pinned(project):
    made = "\n  P: {Type: AWS::SSM::Parameter, Condition: Never, Properties: {Name: /app/host}}"
    assert "/app/host:3" in copy_of(build(project, holding("'{{resolve:ssm:/app/host}}'" + made, before=BEFORE)))


@pytest.mark.parametrize(
    ("properties", "is_made"),
    [
        ("!If [Never, {Name: /a}, {Name: /app/host}]", True),
        ("!If [Never, {Name: /app/host}, {Name: /a}]", False),
        ("!If [Undecided, {Name: /a}, {Name: /app/host}]", True),
        ("{Name: !If [Undecided, /app/host, /a]}", True),
        ("{Name: !If [Never, /app/host, /a]}", False),
    ],
)
def test_a_parameter_is_the_stacks_own_on_each_side_of_an_if_that_may_be_taken(project, properties, is_made):
    made = f"\n  P: {{Type: AWS::SSM::Parameter, Properties: {properties}}}"
    built = build(project, holding("'{{resolve:ssm:/app/host}}'" + made, before=BEFORE))
    assert [skipped.reason for skipped in built.skipped] == ["the stack itself creates it, as P"] * is_made
    assert ("/app/host:3" in copy_of(built)) is not is_made


@pytest.mark.parametrize(
    ("place", "suffix", "is_made"),
    [
        ("us-east-1:123456789012", "", True),
        ("us-east-1:123456789012", "-config", False),
        ("eu-west-1:123456789012", "", False),
        ("us-east-1:111122223333", "", False),
    ],
)
def test_a_secrets_arn_names_the_stacks_own_only_by_its_name_region_and_account(project, place, suffix, is_made):
    arn = f"arn:aws:secretsmanager:{place}:secret:app/db{suffix}"
    made = "\n  S: {Type: AWS::SecretsManager::Secret, Properties: {Name: app/db}}"
    template = holding(f"'{{{{resolve:secretsmanager:{arn}}}}}'{made}")
    built = build(project, template, entries={f"secret:{arn}": secret("app/db")})
    assert [skipped.reason for skipped in built.skipped] == ["the stack itself creates it, as S"] * is_made
    assert [pin.version for pin in built.pins] == ["V"] * (not is_made)


def test_a_secret_that_rotates_is_left_alone(project):
    project.write("t.yaml", holding("'{{resolve:secretsmanager:app/db}}'"))
    entries = {"secret:app/db": secret("app/db", rotates=True)}
    assert reasons(build(project, keys=DB, entries=entries)) == [
        ("{{resolve:secretsmanager:app/db}}", str(Skip(SkipReason.ROTATES)))
    ]


@pytest.mark.parametrize(
    ("type", "property", "stack"),
    [("AWS::EC2::Instance", "ImageId", "pinned: ['/app/*']"), ("AWS::ECS::TaskDefinition", "ContainerDefinitions", "")],
)
def test_create_only_is_pinned_when_opted_in_or_a_new_revision(project, type, property, stack):
    value = "!Sub ['{{resolve:ssm:/${A}/host}}', {A: !ImportValue app-name}]"
    template = holding(value, type=type, property=property)
    assert copy_of(build(project, template, stack=stack, entries=MORE)) == template.replace("host}", "host:3}")


def test_an_opt_in_covers_only_its_names(project):
    value = "!Sub ['{{resolve:ssm:/${A}/host}}', {A: !ImportValue app-name}]"
    template = holding(value, type="AWS::EC2::Instance", property="ImageId")
    assert copy_of(build(project, template, stack="pinned: ['/other/*']", entries=MORE)) == template


def test_only_an_export_in_a_name_is_read_and_its_name_takes_a_second_round(project):
    source = FakeSource(ENTRIES | MORE)
    value = "!Sub ['{{resolve:ssm:/${A}/host}}${B}{{resolve:secretsmanager:${B}}}', "
    value += "{A: !ImportValue app-name, B: !ImportValue b}]"
    build(
        project,
        holding(value + "\n      Other: '{{resolve:ssm:/app/port}}'"),
        stack="pin_secrets: false",
        source=source,
    )
    assert source.rounds == [["export:app-name", "ssm:/app/port"], ["ssm:/app/host"]]


def test_a_name_from_a_bound_parameter(project):
    template = declaring("App", "{Type: String}", "!Sub '{{resolve:ssm:/${App}/host}}'")
    built = build(project, template, keys="App: /app/name")
    assert (copy_of(built), built.parameters) == (template.replace("host}", "host:3}"), {"App": "app"})
    assert copy_of(build(project, keys="App: /app/name", App="other")) == template.replace("host}", "host:8}")


def test_a_no_echo_default_is_written_only_if_a_pin_depends_on_it_and_is_never_shown(project):
    before = "Parameters:\n" + "".join(f"  {name}: {{Type: String, NoEcho: true, Default: app}}\n" for name in "AB")
    built = build(project, holding("!Sub '${B}@{{resolve:ssm:/${A}/host}}'", before=before))
    assert (built.parameters, built.pins[0].reference) == ({"A": "app"}, "{{resolve:ssm:/${A}/host}}")


def test_every_missing_name_is_reported_with_its_line(project):
    with pytest.raises(BridgeError) as caught:
        build(project, holding("'{{resolve:ssm:/a}}'\n      Other: '{{resolve:ssm:/b}}'"))
    assert said(caught.value.problems) == ["5: ssm:/a does not exist", "6: ssm:/b does not exist"]


def test_a_default_is_pinned_in_the_copy_and_written_out(project):
    template = declaring("P", "{Type: String, Default: '{{resolve:ssm:/app/host}}'}")
    template += "Conditions: {C: !Equals [!Ref P, a]}\nMetadata: {parambridge: {ignore: [not-resolved]}}\n"
    built = build(project, template)
    assert copy_of(built) == template.replace("host}", "host:3}")
    assert (built.parameters, len(built.pins)) == ({"P": "{{resolve:ssm:/app/host:3}}"}, 1)
    assert reasons(build(project, P="given")) == [("{{resolve:ssm:/app/host}}", str(Skip(SkipReason.UNUSED)))]


@pytest.mark.parametrize(
    ("constraint", "property", "reason"),
    [
        ("", "TopicName", "a new text in R.TopicName can replace the resource; to pin it, list it under `pinned`"),
        ("MaxLength: 25", "DisplayName", "with a version, the default would break its parameter's constraints"),
    ],
)
def test_a_default_that_cannot_take_a_version(project, constraint, property, reason):
    reference = "{{resolve:ssm:/app/host}}"
    built = build(project, declaring("P", f"{{Type: String, Default: '{reference}', {constraint}}}", property=property))
    assert (built.parameters, reasons(built)) == ({}, [(reference, reason)])


def test_mappings_and_globals(project):
    template = """
        Mappings:
          M:
            us-east-1: {Host: "{{resolve:ssm:/app/host}}"}
            eu-west-1: {Host: "{{resolve:ssm:/eu/only}}"}
        Globals:
          Function:
            Environment: {Variables: {HOST: !FindInMap [M, !Ref "AWS::Region", Host]}}
        Resources: {}
        """
    built = build(project, template)
    assert copy_of(built) == project.read("t.yaml").replace("host}", "host:3}")
    assert reasons(built) == [("{{resolve:ssm:/eu/only}}", str(Skip(SkipReason.UNUSED)))]


LOOP = """
    Transform: AWS::LanguageExtensions
    Parameters: {Apps: {Type: CommaDelimitedList}}
    Resources:
      Fn::ForEach::Topics:
        - App
        - !Ref Apps
        - Topic${App}:
            Type: AWS::SNS::Topic
            Properties:
              DisplayName: !Sub "{{resolve:ssm:/${App}/host}} {{resolve:ssm:/app/port}}"
    """


def test_a_loop_of_one_round_needs_no_mapping(project):
    assert "Mappings" in copy_of(build(project, LOOP, Apps="app,other"))
    assert "Mappings" not in copy_of(build(project, Apps="other"))
    assert "/${App}/host:8}}" in copy_of(build(project, Apps="other"))


def test_an_alias_is_pinned_only_if_all_its_uses_agree(project):
    template = """
        Resources:
          R:
            Type: AWS::SNS::Topic
            Properties:
              A: &same "{{resolve:ssm:/app/port}}"
              B: *same
              C: !Sub [&two "{{resolve:ssm:/${X}/host}}", {X: app}]
              D: !Sub [*two, {X: other}]
              E: &name "{{resolve:ssm:/app/name}}"
              TopicName: *name
        """
    source = FakeSource(ENTRIES)
    built = build(project, template, source=source)
    assert copy_of(built) == project.read("t.yaml").replace("port}", "port:7}")
    assert [reason[:14] for _, reason in reasons(built)] == ["one piece of t", "one piece of t", "a new text in "]
    assert asked(source) == ["ssm:/app/port"]


def test_a_label_from_another_piece_is_an_error(project):
    built = build(project, holding("!Join [':', ['{{resolve:ssm:/app/host', 'stable}}']]"))
    assert said(built.problems) == [
        "5: {{resolve:ssm:/app/host:stable}} has no version number, and CloudFormation takes neither :latest nor a "
        "label; it is not pinned, because its end is not written where a version could be put"
    ]


def test_split_over_a_default_takes_the_value_and_the_default_its_version(project):
    template = declaring("P", "{Type: String, Default: '{{resolve:ssm:/app/ips}}'}", "!Split [',', !Ref P]")
    expected = template.replace("ips}", "ips:4}").replace("!Ref P", '"10.0.0.1,10.0.0.2"')
    assert copy_of(build(project, template)) == expected


def test_split_over_a_block_join_keeps_the_comments_around_it(project):
    join = "Fn::Join:\n            - ''\n            - - '{{resolve:ssm:/app'\n              - /ips}}"
    template = holding(f"\n        Fn::Split:\n          - ','\n          - {join} # why\n      # next\n      B: b")
    assert copy_of(build(project, template)) == template.replace(join, '"10.0.0.1,10.0.0.2"')


@pytest.mark.parametrize(
    "reference", ["secretsmanager:app/db", "ssm-secure:/app/token", "ssm:/app/token", "ssm:/app/name"]
)
def test_a_secret_under_split_is_an_error(project, reference):
    text = "{{resolve:" + reference + "}}"
    built = build(project, holding(f"!Split [',', '{text}']"), keys="Hook: {ssm: /app/name, sensitive: true}")
    assert said(built.problems)[0] == (
        f"5: {text} is under Fn::Split, which runs before references are resolved and so yields one item; "
        "it is not pinned, because it is secret, so its value cannot stand in the copy"
    )
    assert built.files["template.yaml"].decode() == project.read("t.yaml")


def test_a_value_under_sub_stays_text(project):
    entries = {"ssm:/app/ips": parameter("${a},it's")}
    built = build(project, holding("!Split [',', !Sub '{{resolve:ssm:/app/ips}}']"), entries=entries)
    assert copy_of(built) == holding("!Split [',', !Sub '${!a},it''s']")


def test_the_templates_own_faults_are_errors(project):
    value = "{Fn::Base64: 'echo {{resolve:ssm:/a}}'}\n      Other: '{{resolve:ssm:/app/token}} {{ resolve:ssm:/b }}'"
    built = build(project, holding(value, type="AWS::EC2::Instance", property="UserData"))
    assert sorted(said(built.problems)) == [
        "5: {{resolve:ssm:/a}} is in user data (R.UserData), where CloudFormation does not resolve references",
        "6: {{ resolve:ssm:/b }} is malformed: it would be deployed as plain text",
        "6: {{resolve:ssm:/app/token}} names a SecureString, so CloudFormation would refuse it",
    ]


def test_a_template_may_have_both_services_where_only_the_deploy_chooses(project):
    before = "Conditions: {Plain: !Equals [!Ref 'AWS::StackId', a]}\n"
    value = "!If [Plain, '{{resolve:ssm:/app/token}}', '{{resolve:ssm-secure:/app/token}}']"
    template = holding(value, before=before, type="AWS::RDS::DBInstance", property="MasterUserPassword")
    built = build(project, template)
    assert (copy_of(built), len(built.warnings)) == (template.replace("token}", "token:5}"), 1)


@pytest.mark.parametrize("value", ["!Rain::Constant Host", "!Sub 'db://${Rain::Host}'", "{Rain::Constant: Host}"])
def test_a_reference_in_rains_constants_is_listed(project, value):
    constants = "Rain:\n  Constants:\n    Host: '{{resolve:ssm:/app/host}}'\n    Old: '{{resolve:ssm:/app/host:1}}'\n"
    template = holding(value, before=constants)
    built = build(project, template)
    (skipped,) = built.skipped
    assert (copy_of(built), skipped.at.line, str(skipped.address), skipped.floats) == (
        template,
        3,
        "ssm:/app/host",
        True,
    )
    assert skipped.reason == "it is in the section Rain, and only a preprocessor or a macro knows where it goes"


def test_an_anchor_in_such_a_section_is_pinned_for_its_aliases(project):
    template = holding("*host", before="Anchors: [&host '{{resolve:ssm:/app/host}}']\n")
    built = build(project, template)
    assert (copy_of(built), built.skipped) == (template.replace("host}", "host:3}"), ())


def test_a_lock_warns_of_what_still_floats(project):
    template = holding(
        "'{{resolve:ssm:/a}}'\n      B: !If [Never, '{{resolve:ssm:/b}}', b]", before=BEFORE, property="TopicName"
    )
    assert build(project, template).warnings == ()
    assert [warning.message for warning in build(project, locked=True).warnings] == [
        "the lock does not hold every reference of stack app: 1 is skipped, and has no version"
    ]


def test_a_copy_may_not_outgrow_a_limit_that_the_template_met(project):
    def of_size(size):
        return build(project, holding("'{{resolve:ssm:/app/host}}'").ljust(size, "#"))

    assert (of_size(51_198).problems, of_size(51_201).problems) == ((), ())
    assert [problem.message for problem in of_size(51_199).problems] == [
        "the copy would be 51,426 bytes, past a limit of 51,200 that the template meets"
    ]


def test_json_with_tabs_escapes_a_bom_and_crlf_in_an_odd_folder(project):
    data = {"Resources": {"R": {"Type": "AWS::SNS::Topic", "Properties": {"A": "é😀\n{{resolve:ssm:/app/host}}"}}}}
    saved = b"\xef\xbb\xbf" + json.dumps(data, indent="\t").replace("/", "\\/").replace("\n", "\r\n").encode()
    built = build(project, saved, file="my infra (é)/t.json")
    assert copy_of(built, "template.json").encode() == saved.replace(b"host}", b"host:3}")


@pytest.mark.parametrize(
    ("value", "before", "lacking"),
    [
        (
            "!If [Loud, '{{resolve:ssm:/app/loud}}', x]",
            "Parameters: {Debug: {Type: String, Default: Yes}}\nConditions: {Loud: !Equals [!Ref Debug, 'true']}\n",
            "no entry for ssm:/app/loud",
        ),
        ("'{{resolve:ssm:/aws/service/ami}}'", "", "no value for ssm:/aws/service/ami"),
    ],
)
def test_a_gap_in_the_lock_stops_the_run(project, value, before, lacking):
    build(project, holding("x"))
    project.write("t.yaml", holding(value, before=before))
    live = resolver_for(project.folder / "params.yaml", FakeSource())
    entries = {Address.parse("ssm:/aws/service/ami"): Entry(type="String", version="4")}
    frozen = FrozenResolver(live.scope, live.secrecy, Lock(account=ACCOUNT, region="us-east-1", entries=entries))
    values = Values(frozen)
    build_stack(frozen.scope.stack("app"), values, Templates(), out_dir=project.folder, overrides={})
    (problem,) = values.usage.problems
    assert problem.message.endswith(lacking)
    assert problem.fix.startswith("run `parambridge lock")
