"""Resources that keep a snapshot of settings, and that no stamp renews."""

import pytest

from bridge.cloudformation.stamps.snapshots import KINDS
from tests.support.building import build, copy_of
from tests.support.manifests import write_manifest
from tests.support.sam import sam_translator
from tests.support.status import STACK, release, report

HOST = "'{{resolve:ssm:/app/host}}'"


def resource(name, type, properties, more=""):
    return f"  {name}: {{Type: 'AWS::{type}', {more}Properties: {{{properties}}}}}\n"


def floating(project, *resources, **options):
    built = build(project, "Resources:\n" + "".join(resources), **options)
    assert built.problems == () and built.stamped == ()
    return [
        each.reason.replace(" may keep the old value when /app/host moves", "") for each in built.floating_resources
    ]


MACHINE = resource("O", "StepFunctions::StateMachine", f"DefinitionSubstitutions: {{A: {HOST}}}")
GUARDRAIL = resource("O", "Bedrock::Guardrail", f"BlockedInputMessaging: {HOST}")
LAUNCH = resource("O", "EC2::LaunchTemplate", f"LaunchTemplateData: {{ImageId: {HOST}}}")
CONFIGURATION = resource("O", "AutoScaling::LaunchConfiguration", f"ImageId: {HOST}")
ROLLING = "UpdatePolicy: {AutoScalingRollingUpdate: {}}, "
NO_POLICY = "R: it has no UpdatePolicy that replaces its running instances"


def group(version="!GetAtt O.LatestVersionNumber", policy=""):
    launch = f"LaunchTemplate: {{LaunchTemplateId: !Ref O, Version: {version}}}"
    return resource("R", "AutoScaling::AutoScalingGroup", launch, policy)


def replacing(value):
    policy = f"UpdatePolicy: {{AutoScalingReplacingUpdate: {{WillReplace: {value}}}}}, "
    return resource("R", "AutoScaling::AutoScalingGroup", "LaunchConfigurationName: !Ref O", policy)


def version(more=""):
    return resource("R", "StepFunctions::StateMachineVersion", f"StateMachineArn: !Ref O{more}")


def guarded(more=""):
    return resource("R", "Bedrock::GuardrailVersion", f"GuardrailIdentifier: !GetAtt O.GuardrailId{more}")


@pytest.mark.parametrize(
    ("origin", "keeps", "follows", "reason"),
    [
        (
            MACHINE,
            version(),
            version(", StateMachineRevisionId: !GetAtt O.StateMachineRevisionId"),
            "R: it does not read the StateMachineRevisionId of what it publishes",
        ),
        (
            LAUNCH,
            group("1", ROLLING),
            group(policy=ROLLING),
            "R: it does not read the LatestVersionNumber of its LaunchTemplate",
        ),
        (LAUNCH, group(), group("!Sub '${O.LatestVersionNumber}'", ROLLING), NO_POLICY),
        (CONFIGURATION, replacing("false"), replacing("true"), NO_POLICY),
        (
            "",
            resource("R", "CloudFront::Function", f"FunctionCode: {HOST}, AutoPublish: false"),
            resource("R", "CloudFront::Function", f"FunctionCode: {HOST}, AutoPublish: 'true'"),
            "R: it has no AutoPublish",
        ),
    ],
    ids=["state machine", "fixed version", "no policy", "launch configuration", "CloudFront"],
)
def test_a_snapshot_floats_unless_the_template_renews_it(project, origin, keeps, follows, reason):
    assert floating(project, origin, keeps) == [reason]
    assert floating(project, origin, follows) == []


def test_a_version_follows_a_value_that_its_description_has_too(project):
    def reasons(*resources):
        text = "Parameters: {Host: {Type: String}}\nResources:\n" + "".join(resources).replace(HOST, "!Ref Host")
        return [each.reason for each in build(project, text, keys="Host: /app/host").floating_resources]

    assert reasons(GUARDRAIL, guarded()) == [
        "R may keep the old value when Host moves: only a new Description publishes it"
    ]
    assert reasons(GUARDRAIL, guarded(", Description: !Ref Host")) == []
    hosted = resource("H", "AppConfig::HostedConfigurationVersion", f"Content: {HOST}")
    assert len(reasons(hosted, resource("D", "AppConfig::Deployment", "ConfigurationVersion: '1'"))) == 1
    assert reasons(hosted, resource("D", "AppConfig::Deployment", "ConfigurationVersion: !Ref H")) == []


def test_what_cfn_init_reads_floats_unless_something_runs_it_again(project):
    def reasons(type, properties=""):
        init = "Metadata: {'AWS::CloudFormation::Init': {config: {files: {/a: {content: !Ref Host}}}}}, "
        text = "Parameters: {Host: {Type: String}}\nResources:\n" + resource("R", type, properties, init)
        return [each.reason for each in build(project, text, keys="Host: /app/host").floating_resources]

    why = "its AWS::CloudFormation::Init runs only at first boot, with no cfn-hup"
    assert (
        reasons("EC2::Instance")
        == reasons("EC2::LaunchTemplate")
        == [f"R may keep the old value when Host moves: {why}"]
    )
    assert reasons("EC2::Instance", "UserData: !Base64 systemctl start cfn-hup") == []
    assert reasons("EC2::LaunchTemplate", "LaunchTemplateData: {UserData: {Fn::Base64: !Ref Host}}") == []


def test_what_is_not_kept_or_not_deployed_does_not_float(project):
    assert (
        floating(project, resource("O", "StepFunctions::StateMachine", f"Tags: [{{Value: {HOST}}}]"), version()) == []
    )
    assert floating(project, LAUNCH, group(policy="Condition: C, "), "Conditions: {C: !Equals [a, b]}\n") == []


def test_a_launch_template_is_followed_out_of_a_nested_stack(project):
    project.write("child.yaml", f"Resources:\n{LAUNCH}Outputs: {{Id: {{Value: !Ref O}}}}\n")
    child = resource("Child", "CloudFormation::Stack", "TemplateURL: child.yaml")
    assert len(floating(project, child, group("1", ROLLING).replace("!Ref O", "!GetAtt Child.Outputs.Id"))) == 1


def test_the_version_of_a_sam_state_machine_follows_its_revision(project):
    definition = "Definition: {StartAt: A, States: {A: {Type: Pass, Result: '${A}', End: true}}}"
    properties = f"AutoPublishAlias: live, Role: r, {definition}, DefinitionSubstitutions: {{A: {HOST}}}"
    machine = resource("M", "Serverless::StateMachine", properties.replace("End:", "Comment: !Ref Port, End:"))
    top = "Transform: AWS::Serverless-2016-10-31\nParameters: {Port: {Type: String}}\nResources:\n"
    built = build(project, top + machine, keys="Port: /app/port")
    assert (built.warnings, built.floating_resources) == ((), ())
    with sam_translator() as translate:
        resources = translate(copy_of(built), built.parameters)["Resources"]
    made = {name: each["Properties"] for name, each in resources.items()}
    assert made["M"]["DefinitionSubstitutions"] == {
        "A": "{{resolve:ssm:/app/host:3}}",
        "definition_substitution_1": {"Ref": "Port"},
    }
    assert made["MVersion"]["StateMachineRevisionId"] == {"Fn::GetAtt": ["M", "StateMachineRevisionId"]}
    assert made["MAliaslive"]["DeploymentPreference"]["StateMachineVersionArn"] == {"Ref": "MVersion"}


def test_status_gives_the_reason(project, ministack):
    ministack.put("/app/host", "one")
    config = f"FunctionConfig: {{Comment: {HOST}, Runtime: cloudfront-js-2.0}}"
    project.write(
        "app.yaml", "Resources:\n" + resource("R", "CloudFront::Function", f"Name: a, FunctionCode: a, {config}")
    )
    write_manifest(project, "Host: /app/host", STACK)
    release(ministack, project)
    ((user,),) = (row["users"] for row in report(project, "--strict", expect=1)["values"])
    note = "app.yaml:2: R may keep the old value when /app/host moves: it has no AutoPublish"
    assert (user["state"], user["note"]) == ("floating", note)


@pytest.mark.extended
def test_the_table_names_only_what_the_schemas_have():
    from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

    def properties(*types):
        own = (type for type in types if "::Serverless::" not in type)
        schemas = (PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", type).schema for type in own)
        return {name for schema in schemas for name in schema["properties"]}

    for kind in KINDS:
        switches = (each.split(".")[1] for each in kind.switches if each.startswith("Properties."))
        assert {*kind.link, *kind.renewed_by, *switches} <= properties(kind.type), kind
        assert {*kind.settings, kind.follows.partition(".")[0]} - {"", "AWS::CloudFormation::Init"} <= properties(
            *kind.origins or [kind.type]
        ), kind
