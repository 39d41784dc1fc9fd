"""The template and the module make the same role, which allows what parambridge calls."""

import json
import re

import pytest
import yaml
from botocore.exceptions import ClientError

from bridge.aws.client import ACTIONS
from tests.end_to_end.reader_role.roles import EVERYTHING, GITHUB, OIDC, REQUIRED, TEMPLATE, listed, template_role
from tests.support.deploying import deploy_stack
from tests.support.pages import blocks, page, shell
from tests.support.project import execute
from tests.support.terraform import AWS_PROVIDER, Terraform

PRINCIPAL = {"TrustedPrincipal": EVERYTHING["TrustedPrincipal"]}
LISTS = ("OidcSubjects", "SharedParameters", "SharedSecrets", "AssumableRoles")


def module_inputs(given):
    inputs = {}
    for name, text in (REQUIRED | given).items():
        words = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
        into = inputs.setdefault("oidc", {}) if name.startswith("Oidc") else inputs
        into[words.removeprefix("oidc_")] = text.split(",") if name in LISTS else text
    return inputs


def comparable(statements):
    """IAM ignores the order of statements, and takes a text for a list of one."""

    def lists(value):
        return {key: lists(each) for key, each in value.items()} if isinstance(value, dict) else sorted(listed(value))

    return sorted(json.dumps(lists(statement), sort_keys=True) for statement in statements)


def deployed_role(aws, name):
    iam = aws.client("iam")
    names = iam.list_role_policies(RoleName=name)["PolicyNames"]
    policies = [iam.get_role_policy(RoleName=name, PolicyName=each)["PolicyDocument"] for each in names]
    trust = iam.get_role(RoleName=name)["Role"]["AssumeRolePolicyDocument"]["Statement"]
    return comparable(trust), comparable(statement for policy in policies for statement in policy["Statement"])


def deploy(aws, project, given):
    parameters = [{"ParameterKey": key, "ParameterValue": text} for key, text in (REQUIRED | given).items()]
    return deploy_stack(aws, project, "reader", "ci", template=TEMPLATE.read_text(), parameters=parameters)


def test_the_module_makes_the_templates_role(project, aws):
    assert {*EVERYTHING, *REQUIRED} == {*yaml.load(TEMPLATE.read_text(), yaml.BaseLoader)["Parameters"]}
    cases = {"least": PRINCIPAL, "most": EVERYTHING}
    source = {"source": "./modules/reader-role"}
    calls = {name: source | {"name": name} | module_inputs(given) for name, given in cases.items()}
    project.run("modules", "modules")
    project.write("cases.tf.json", json.dumps({"module": calls}))
    project.write("main.tf", AWS_PROVIDER + blocks("terraform/modules/reader-role/README.md", "hcl")[0])
    terraform = Terraform(project.folder).init()
    terraform.apply()
    assert terraform.outputs() == {"reader_role": f"arn:aws:iam::{aws.account}:role/parambridge-reader"}
    for name, given in (cases | {"parambridge-reader": OIDC | {"StateBucket": "shop-states"}}).items():
        assert deployed_role(aws, name) == tuple(map(comparable, template_role(given)))


def test_it_allows_every_call_and_only_what_states_need_besides():
    statements = template_role(EVERYTHING)[1]
    allowed = {action for each in statements if each["Effect"] == "Allow" for action in each["Action"]}
    assert allowed == ACTIONS - {"sts:GetCallerIdentity"} | {"s3:ListBucket", "kms:Decrypt", "dynamodb:GetItem"}
    decrypting = [(each["Effect"], each["Condition"]) for each in statements if "kms:Decrypt" in each["Action"]]
    assert decrypting == [
        ("Deny", {"StringLike": {"kms:ViaService": "ssm.*"}}),
        ("Allow", {"StringLike": {"kms:ViaService": "s3.*"}}),
    ]


def test_the_manual_names_every_parameter_and_its_command_deploys_a_trust_for_one_repository(project, ministack):
    assert [name for name in EVERYTHING | REQUIRED if f"`{name}`" not in page("docs/reference/iam.md")] == []
    project.write("cfn/reader-role.yaml", TEMPLATE.read_bytes())
    shell(project, blocks("docs/reference/iam.md", "sh")[0])
    (role,) = ministack.client("iam").list_roles()["Roles"]
    claims = {f"{GITHUB}:aud": "sts.amazonaws.com", f"{GITHUB}:sub": OIDC["OidcSubjects"].split(",")}
    assert role["AssumeRolePolicyDocument"]["Statement"] == [
        {
            "Effect": "Allow",
            "Principal": {"Federated": OIDC["OidcProviderArn"]},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {"StringEquals": claims},
        }
    ]


@pytest.mark.parametrize("given", [PRINCIPAL, EVERYTHING | {"StateBucket": "", "ReadUserData": "false"}], ids=len)
def test_an_emulator_deploys_what_the_other_tests_evaluate(project, ministack, given):
    name = deploy(ministack, project, given)["RoleArn"].rpartition("/")[2]
    deployed = json.dumps(deployed_role(ministack, name)).replace(ministack.account, "123456789012")
    assert json.loads(deployed) == list(map(comparable, template_role(given)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give TrustedPrincipal, OidcProviderArn or both"),
        (OIDC | {"OidcSubjects": ""}, "Give OidcSubjects"),
        (PRINCIPAL | OIDC | {"OidcProviderArn": ""}, "Give OidcProviderArn"),
        *(
            (OIDC | {"OidcSubjects": text}, "must be whole subjects")
            for text in ("*", "repo:a/b:pull_request,repo:*", "repo:a/?", "a, b", "a,", 'a"', f"${{{GITHUB}:sub}}")
        ),
        (OIDC | {"OidcAudience": ""}, "must be one audience"),
        *(({"TrustedPrincipal": text}, "must be the ARNs of roles") for text in ("*", "123456789012,*")),
        (OIDC | {"AssumableRoles": "arn:aws:iam::123456789012:role/*"}, "must be whole ARNs"),
        (OIDC | {"SharedParameters": "*"}, "must be arn:aws:ssm:"),
        (OIDC | {"SharedSecrets": EVERYTHING["SharedSecrets"] + ","}, "must be arn:aws:secretsmanager:"),
    ],
)
def test_the_template_refuses_a_wide_or_incomplete_trust(project, ministack, given, message):
    with pytest.raises(ClientError, match=message):
        deploy(ministack, project, given)


def test_cfn_lint_finds_nothing():
    assert execute(["cfn-lint", "--format", "json", "--", TEMPLATE], cwd=TEMPLATE.parent, expect=None).json == []


def test_a_comma_in_a_roles_name_does_not_part_two_principals():
    (trust,) = template_role(PRINCIPAL)[0]
    assert [arn.rpartition("/")[2] for arn in trust["Principal"]["AWS"]] == ["ci,eu", "deploy"]
