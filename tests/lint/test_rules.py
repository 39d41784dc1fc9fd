"""Templates that no manifest pins."""

from collections import Counter

import pytest

from bridge.cloudformation.references.advice import LIST_IT
from bridge.cloudformation.references.faults import FaultKind
from bridge.lint.rules import RULE_OF_KIND, RULES
from tests.lint.samples import LABELLED, OWN_PARAMETER, UNVERSIONED, create_only, holding, ids

APP = "Parameters:\n  App: {Type: String}\n"
SECRET = "{{resolve:secretsmanager:app/db"


def test_every_kind_of_fault_has_a_rule_and_ids_are_stable():
    assert set(RULE_OF_KIND) == set(FaultKind)
    assert set(RULES) >= {
        *("unversioned", "label", "malformed", "stage-and-version", "split", "user-data", "secure-property"),
        *("custom-resource", "not-resolved", "backslash", "too-many", "default-not-text"),
    }


@pytest.mark.parametrize("rule", RULES)
def test_each_example_breaks_its_own_rule_alone(findings, rule):
    assert ids(findings(RULES[rule].example)) == [rule]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("!Sub '{{resolve:ssm:/${App}/host}}'", ["unversioned"]),
        ("!Sub '{{resolve:ssm:${App}}}'", ["unversioned"]),
        ('{"Fn::Join": ["", ["{{resolve:ssm:/", {"Ref": "App"}, "/host}}"]]}', ["unversioned"]),
        ("'{{resolve:ssm:/app/host:latest}}'", ["label"]),
        ("'{{resolve:ssm:/app/host:stable}}'", ["label"]),
        ("'{{resolve:ssm:/app/host:2}}'", []),
        ("!Sub '{{resolve:ssm:/app/host:${App}}}'", []),
        ("'{{ resolve:ssm:/app/host }}'", ["malformed"]),
        ("'{{resolve:ssm:/${App}/host:1}}'", ["malformed"]),
        ("!Split [',', '{{resolve:ssm:/app/ips}}']", ["unversioned", "split"]),
        ("!Select [0, !Split [',', '{{resolve:ssm:/app/ips:1}}']]", ["split"]),
        (f"'{SECRET}}}}}'", ["unversioned"]),
        (f"'{SECRET}:SecretString:pw::}}}}'", ["unversioned"]),
        (f"'{SECRET}:SecretString:pw:AWSCURRENT}}}}'", ["unversioned"]),
        (f"'{SECRET}:SecretString:pw::V}}}}'", []),
        (f"'{SECRET}:SecretString:pw:AWSCURRENT:V}}}}'", ["stage-and-version"]),
        ("!Sub '{{resolve:${App}}}'", []),
        ("'{{resolve:ssm:/app/host:}}'", ["empty-version"]),
        ("plain  # {{resolve:ssm:/app/host}}", []),
        ("!Base64 'echo {{resolve:ssm:/app/host}}'", ["user-data"]),
    ],
)
def test_which_rules_a_value_breaks(findings, value, expected):
    assert ids(findings(holding(value, before=APP))) == expected


@pytest.mark.parametrize(
    ("template", "message", "fix"),
    [
        (
            holding(UNVERSIONED),
            "{{resolve:ssm:/app/host}} has no version, so a new value alone does not update the stack",
            LIST_IT,
        ),
        (
            holding("'{{resolve:ssm:/app/host:latest}}'"),
            "{{resolve:ssm:/app/host:latest}} has no version number, and CloudFormation takes neither :latest nor a "
            "label",
            f"write a version number, or pass one in through a parameter and Fn::Sub; or {LIST_IT}",
        ),
        (
            holding("'{{ resolve:ssm:/app/host }}'"),
            "{{ resolve:ssm:/app/host }} is malformed: it would be deployed as plain text",
            "start it with exactly {{resolve:",
        ),
        (
            holding(
                "{Variables: {T: '{{resolve:ssm-secure:/app/token:1}}'}}",
                type="AWS::Lambda::Function",
                property="Environment",
            ),
            "{{resolve:ssm-secure:/app/token:1}} is in R.Environment.Variables.T, and ssm-secure works only in the "
            "password properties of RDS, Redshift, Directory Service, ElastiCache, IAM users, Firehose and OpsWorks",
            "keep the value in Secrets Manager, or pass its name and read it at run time",
        ),
        (
            holding("{Fn::Base64: 'echo {{resolve:ssm:/a}}'}", type="AWS::EC2::Instance", property="UserData"),
            "{{resolve:ssm:/a}} is in user data (R.UserData), where CloudFormation does not resolve references",
            "build the script with a `user_data` entry in the manifest, or have the instance read the value",
        ),
        (
            holding(
                "x", before="Parameters:\n  P: {Type: 'AWS::SSM::Parameter::Value<String>', Default: !ImportValue x}\n"
            ),
            "the Default of P is a function, and CloudFormation takes only text there",
            "bind the parameter in the manifest (`export:` reads an export), or use a reference where it is used",
        ),
        (
            holding(UNVERSIONED) + OWN_PARAMETER,
            "{{resolve:ssm:/app/host}} has no version, so a new value alone does not update the stack; it cannot be "
            "pinned, because the stack itself creates it, as Made",
            "use `!GetAtt Made.Value` where the value is needed",
        ),
    ],
)
def test_message_and_fix(findings, template, message, fix):
    assert [(each.message, each.fix) for each in findings(template)] == [(message, fix)]


GET_ATT = "use `!GetAtt Made.Value` where the value is needed"
BY_HAND = "write the version in the reference, or pass it in through a parameter and Fn::Sub"


@pytest.mark.parametrize(
    ("template", "fix"),
    [
        (holding(LABELLED) + OWN_PARAMETER, GET_ATT),
        (holding("!Sub '{{resolve:ssm:${Made}}}'") + OWN_PARAMETER, GET_ATT),
        (holding("!Split [',', '{{resolve:ssm:/app/host:1}}']") + OWN_PARAMETER, GET_ATT),
        (
            holding("!Sub '{{resolve:ssm:/${App}/host}}'", before=APP)
            + OWN_PARAMETER.replace("/app/host", "!Join ['/', ['', !Ref App, host]]"),
            GET_ATT,
        ),
        (
            holding(UNVERSIONED) + OWN_PARAMETER.replace("Value: x", "Value: !Ref R"),
            "take the value from elsewhere: Made needs R, so it cannot exist first",
        ),
        (holding("!Sub '{{resolve:ssm:/${Queue.QueueName}}}'") + "  Queue: {Type: AWS::SQS::Queue}\n", BY_HAND),
        (holding(UNVERSIONED, type="AWS::CloudFormation::StackSet", property="TemplateBody"), BY_HAND),
        (
            create_only(UNVERSIONED),
            f"{LIST_IT}, with the name under the stack's `pinned`; mind that a new text in R.TopicName can replace "
            "the resource",
        ),
        (holding(f"'{SECRET}}}}}'"), LIST_IT),
        (
            holding(f"!Split [',', '{SECRET}:SecretString:::V}}}}']"),
            "use the secret whole, or store each item as a key of its own",
        ),
    ],
)
def test_the_fix_is_one_that_works(findings, template, fix):
    assert [each.fix for each in findings(template)] == [fix]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("${S}", []),
        ("app/db", []),
        ("arn:aws:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:app/db", []),
        ("app/other", ["unversioned"]),
    ],
)
def test_a_secret_that_the_stack_makes_needs_no_version(findings, name, expected):
    made = "  S:\n    Type: AWS::SecretsManager::Secret\n    Properties: {Name: app/db}\n"
    assert ids(findings(holding(f"!Sub '{{{{resolve:secretsmanager:{name}::pw}}}}'") + made)) == expected


def test_public_templates_that_deploy_get_no_false_error(lint, corpus):
    linted = lint(corpus / "cfn")
    assert linted.problems == []
    assert len(linted.templates) == 32
    others = Counter((each.at.file.name, each.rule.id) for each in linted.findings if each.rule.id != "unversioned")
    assert others == {
        ("cfnlint-split.yaml", "split"): 1,
        ("govuk-ticf.yaml", "too-many"): 1,
        ("govuk-data-analysis.yaml", "empty-version"): 1,
        ("sdlf-stage-lambda.yaml", "default-version"): 5,
    }
    for each in linted.findings:
        line = each.at.file.read_text(encoding="utf-8-sig").splitlines()[each.at.line - 1]
        assert line[each.at.column - 1 :].startswith("{{resolve:"), each


@pytest.mark.parametrize(
    ("template", "is_found"),
    [
        (holding("@\n      CodeUri: src/", type="AWS::Serverless::Function", property="Runtime"), True),
        (holding("@", type="AWS::Serverless::Function", property="Runtime"), True),
        (holding("x", before="Globals: {Function: {Runtime: @}}\n"), True),
        (holding("@\n      Code: src/", type="AWS::Lambda::Function", property="Runtime"), True),
        (holding("@\n      Code: {S3Bucket: a, S3Key: b}", type="AWS::Lambda::Function", property="Runtime"), False),
        (holding("@\n      CodeUri: s3://a/b", type="AWS::Serverless::Function", property="Runtime"), False),
        (holding("@\n      InlineCode: pass", type="AWS::Serverless::Function", property="Runtime"), False),
        (holding("{Variables: {Runtime: @}}", type="AWS::Serverless::Function", property="Environment"), False),
    ],
)
def test_a_reference_in_the_runtime_that_sam_builds(findings, template, is_found):
    assert ids(findings(template.replace("@", "'{{resolve:ssm:/app/runtime:1}}'"))) == ["runtime"] * is_found
