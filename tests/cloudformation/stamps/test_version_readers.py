"""A stamp changes no export, and deletes no version that may be in use."""

import json
import re
from functools import partial

import pytest

from bridge.manifest import load
from bridge.run import building
from bridge.run.session import Session
from tests.cdk.test_several_places import configure, copied
from tests.cloudformation.stamps.test_functions import (
    BY_REF,
    HOST_MOVED,
    KEYS,
    PARAMETERS,
    floating,
    plain,
    resources,
    sam,
    with_extensions,
)
from tests.support.building import ENTRIES, build, copy_of
from tests.support.cdk import synthesize
from tests.support.deploying import deploy_stack
from tests.support.fake_source import FakeSource, parameter, resolve, secret
from tests.support.sam import published, sam_translator
from tests.support.status import report, states

EXPORTS = "exports its ARN, and an export that is in use cannot change"
MAY_KEEP = "the published version of F may keep the old value when Host moves"
BY_REFERENCE = "Environment: {Variables: {HOST: !Ref Host, PORT: '{{resolve:ssm:/app/port}}'}}"
ROTATED = [secret("app/db", version, rotates=True) for version in "AB"]
ALIAS = "A: {Type: 'AWS::Lambda::Alias', Properties: {FunctionName: !Ref F, FunctionVersion: !GetAtt V.Version}}"


@pytest.fixture(scope="module")
def translate():
    with sam_translator() as translator:
        yield translator


def output(value, more=", Export: {Name: arn}"):
    return f"Outputs:\n  Arn: {{Value: {value}{more}}}\n"


@pytest.mark.parametrize("value", ["!Ref V", "!GetAtt V.FunctionArn", "!Sub '${F.Arn}:${V.Version}'"])
def test_an_exported_version_is_left_as_it_is_and_floats(project, value):
    built = build(project, plain() + output(value), keys=KEYS)
    assert not built.copy_differs and floating(built) == [f"{MAY_KEEP}: the output Arn {EXPORTS}"]


@pytest.mark.parametrize(
    "template",
    [
        plain(more=ALIAS) + output("!Ref A"),
        plain() + output("!GetAtt F.Arn"),
        "Conditions: {Never: !Equals [a, b]}\n" + plain() + output("!Ref V", ", Condition: Never, Export: {Name: a}"),
        sam(BY_REF) + output("!Ref F.Alias"),
    ],
    ids=["an alias", "the function", "switched off", "SAM's alias"],
)
def test_another_export_keeps_the_stamp(project, template):
    built = build(project, template, keys=KEYS)
    assert built.stamped and not floating(built) and "Retain" not in copy_of(built)


@pytest.mark.parametrize("is_exported", [True, False])
def test_an_export_is_followed_into_a_nested_stack(project, is_exported):
    project.write("child.yaml", plain() + output("!Ref V", ""))
    child = "{TemplateURL: child.yaml, Parameters: {Host: '{{resolve:ssm:/app/host}}', Port: x}}"
    parent = f"Resources:\n  C: {{Type: 'AWS::CloudFormation::Stack', Properties: {child}}}\n"
    built = build(project, parent + (output("!GetAtt C.Outputs.Arn") if is_exported else ""))
    copy = copy_of(built, "nested/C/template.yaml")
    assert ("parambridge v" in copy, bool(floating(built)), "Retain" in copy) == (not is_exported, is_exported, False)


@pytest.mark.parametrize(
    ("template", "why"),
    [
        (sam(BY_REFERENCE) + output("!Ref F.Version"), EXPORTS),
        (sam("Timeout: 3", shared=BY_REFERENCE) + output("!Sub '${F.Version}'"), EXPORTS),
        (
            sam(f"{BY_REF}\nAutoPublishAliasAllProperties: true\nTags: {{A: '{{{{resolve:ssm:/app/port}}}}'}}")
            + output("!Ref F.Version"),
            EXPORTS,
        ),
        (sam(f"{BY_REFERENCE}\nVersionDeletionPolicy: Delete") + output("!Ref F.Version", ""), "SAM would delete"),
    ],
    ids=["exported", "from Globals", "all properties", "deleted"],
)
def test_neither_a_stamp_nor_a_pin_replaces_a_version_of_sams_that_must_stay(project, translate, template, why):
    built = build(project, template, keys=KEYS, entries=HOST_MOVED)
    original, copy = (published(translate(text, built.parameters), "F") for text in (template, copy_of(built)))
    assert original == copy and why in floating(built)[0] and why in built.skipped[0].reason


def test_a_rotation_updates_the_function_of_an_exported_version_and_not_the_version(project):
    template = plain("Environment: {Variables: {P: '{{resolve:secretsmanager:app/db}}'}}") + output("!Ref V")
    sources = (
        FakeSource(ENTRIES | {"secret:app/db": entry}, otherwise=lambda _, entry=entry: entry) for entry in ROTATED
    )
    first, rotated = (resources(build(project, template, keys=KEYS, source=source)) for source in sources)
    assert first["F"] != rotated["F"] and first["V"] == rotated["V"] and "Description" not in first["V"]["Properties"]


DISTRIBUTION = "{DistributionConfig: {DefaultCacheBehavior: {LambdaFunctionAssociations: [LambdaFunctionARN: !Ref V]}}}"
HELD = {
    "an output": plain() + output("!Ref V", ""),
    "over Delete": plain(attributes="UpdateReplacePolicy: Delete") + output("!Ref V", ""),
    "a parameter": plain(more="P: {Type: 'AWS::SSM::Parameter', Properties: {Name: /arn, Value: !Ref V}}"),
    "a distribution": plain(more=f"D: {{Type: 'AWS::CloudFront::Distribution', Properties: {DISTRIBUTION}}}"),
}


@pytest.mark.parametrize("template", HELD.values(), ids=HELD)
def test_a_version_that_may_be_in_use_is_retained(project, template):
    version = resources(build(project, template, keys=KEYS))["V"]
    assert version["UpdateReplacePolicy"] == "Retain" and "parambridge v" in version["Properties"]["Description"]


MANIFEST = """
version: 1
environments: {prod: {regions: [us-east-1]}}
parameters: {Host: /app/host, Port: /app/port}
stacks: {app: {template: t.yaml}}
"""
RUNS = f"""
FunctionName: f
Runtime: python3.12
Handler: index.handler
Role: arn:aws:iam::000000000000:role/f
{BY_REF}
"""
COPY = "build/prod/us-east-1/app/template.yaml"


def start(project, emulator, template):
    emulator.put("/app/host", "old")
    emulator.put("/app/port", "1")
    project.write("params.yaml", MANIFEST)
    project.write("t.yaml", template)
    project.run("generate-params", "--env", "prod")


def test_a_version_that_was_exported_with_a_stamp_keeps_its_arn_by_the_fix(project, ministack):
    start(project, ministack, plain(RUNS))
    exported = deploy_stack(ministack, project, "app", "prod", template=project.read(COPY) + output("!Ref V"))
    project.write("t.yaml", plain(RUNS) + output("!Ref V"))
    stop = project.run("generate-params", "--env", "prod", expect=2).stderr
    assert EXPORTS in stop and "--no-verify" in stop
    project.run("generate-params", "--env", "prod", "--no-verify")
    (line,) = re.findall("give V `(.*?)`", stop)
    project.write("t.yaml", plain(RUNS, line) + output("!Ref V"))
    for host in ("old", "new"):
        ministack.put("/app/host", host)
        project.run("generate-params", "--env", "prod")
        assert deploy_stack(ministack, project, "app", "prod") == exported
    assert states(report(project, "--strict", expect=1))["Host"] == ("floating", "app floating")
    assert EXPORTS in project.run("status", "--env", "prod").stdout


def test_the_fix_for_sam_gives_the_version_that_is_deployed(project, aws, translate):
    properties = "Environment:\n  Variables:\n    HOST: !Ref Host\n    PORT: '{{resolve:ssm:/app/port}}'\n"
    start(project, aws, sam(properties))
    deployed = project.read(COPY)
    # The emulator would make SAM's resources, which this is not about. Under a false condition it only stores them.
    off = deployed.replace("::Function\n", "::Function\n    Condition: Never\n") + "Conditions: {Never: !Equals [a, b]}"
    deploy_stack(aws, project, "app", "prod", template=off)
    project.write("t.yaml", sam(properties) + output("!Ref F.Version"))
    stop = project.run("generate-params", "--env", "prod", expect=2).stderr
    (variable,), (reference,) = re.findall("add `(.*?)`", stop), re.findall("write `(.*?)`", stop)
    fixed = properties.replace("{{resolve:ssm:/app/port}}", reference) + f"    {variable}"
    project.write("t.yaml", sam(fixed) + output("!Ref F.Version"))
    project.run("generate-params", "--env", "prod")
    parameters = project.parameters("app", "prod")
    assert published(translate(project.read(COPY), parameters), "F") == published(translate(deployed, parameters), "F")


def test_with_no_stamp_status_says_floating_and_strict_accepts_it(project, ministack):
    start(project, ministack, plain(RUNS))
    project.replace("params.yaml", "t.yaml", "t.yaml, stamp: false")
    assert "warning" not in project.run("generate-params", "--env", "prod").stderr
    deploy_stack(ministack, project, "app", "prod")
    assert states(report(project, "--strict", expect=0))["Host"] == ("floating", "app floating")


APP = """
const cdk = require("aws-cdk-lib");
const lambda = cdk.aws_lambda;
const properties = {
  runtime: lambda.Runtime.NODEJS_22_X, handler: "index.handler", code: lambda.Code.fromInline("x"),
  description: "{{resolve:ssm:/host}}",
};
for (const strength of ["strong", "weak"]) {
  const context = {"@aws-cdk/core:defaultCrossStackReferences": strength};
  const app = new cdk.App({context, outdir: strength});
  const stack = (name, region) => new cdk.Stack(app, name, {env: {region}});
  const version = new lambda.Function(stack("Maker", "us-east-1"), "Fn", properties).currentVersion;
  new cdk.aws_sns.Topic(stack("Reader", "us-east-1"), "Topic", {displayName: version.functionArn});
  const site = stack("Site", "eu-west-1");
  new cdk.aws_cloudfront.experimental.EdgeFunction(site, "Edge", {...properties, stackId: "Edge"});
  app.synth();
}
new cdk.Stack(new cdk.App(), "Empty");
"""


def test_the_versions_that_the_stacks_of_a_cdk_app_share(project, aws):
    aws.put("/host", "db")
    project.write("app.js", APP)
    synthesize(project)

    def version(template):
        (found,) = (each for each in template["Resources"].values() if each["Type"] == "AWS::Lambda::Version")
        return found

    configure(project, cdk="strong", select=["Maker", "Edge"])
    strong = copied(project)
    assert version(strong["us-east-1/Maker"]) == version(json.loads(project.read("strong/Maker.template.json")))
    configure(project, cdk="weak", select=["Maker", "Edge"])
    weak = copied(project)
    for name in ("Maker", "Edge"):
        stamped = version(weak[f"us-east-1/{name}"])
        assert stamped["UpdateReplacePolicy"] == "Retain" and "parambridge v" in stamped["Properties"]["Description"]
    manifest = load(project.folder / "params.yaml")
    session = Session(manifest)

    def reason(key):
        job = partial(building.build, session, key, overrides={})
        (found,) = floating(resolve(manifest.path, FakeSource({"ssm:/host": parameter()}), job))
        return found

    assert "the CDK skips Reader" in reason("web/Maker") and "EdgeFunction" in reason("web/Edge")


def test_workers_leave_the_deployed_stack_to_the_main_process(project, ministack):
    start(project, ministack, plain(RUNS))
    deploy_stack(ministack, project, "app", "prod")
    locked = "{regions: [us-east-1, eu-west-1], locked: true}"
    project.replace("params.yaml", "{regions: [us-east-1]}", locked)
    project.replace("params.yaml", "{Host: /app/host, Port: /app/port}", "{Host: {value: a}, Port: {value: b}}")
    project.write("t.yaml", plain(RUNS) + output("!Ref V"))
    project.run("lock", "--all")
    assert EXPORTS in project.run("generate-params", "--all", "--jobs", "2", expect=2).stderr
    project.run("generate-params", "--all", "--frozen")


@pytest.mark.parametrize(
    ("items", "value"),
    [("[V]", "{Ref: !Sub '${N}'}"), ("[V]", "{'Fn::GetAtt': [!Ref N, FunctionArn]}"), ("[F]", "{Ref: !Sub '${N}'}")],
)
def test_an_export_in_a_loop_is_followed(project, items, value):
    loop = f"[N, {items}, {{'${{N}}Arn': {{Value: {value}, Export: {{Name: !Ref N}}}}}}]"
    template = f"Transform: AWS::LanguageExtensions\n{plain()}Outputs:\n  Fn::ForEach::Arns: {loop}\n"
    built = build(project, template, keys=KEYS)
    assert (built.copy_differs, bool(floating(built))) == (items == "[F]", items == "[V]")


def test_where_sam_hashes_the_values_of_parameters_a_reference_stays_as_it_is_deployed(project, aws):
    template, reference = with_extensions(sam(BY_REF)) + output("!Ref F.Version"), "{{resolve:ssm:/app/host}}"
    start(project, aws, template)
    project.replace("params.yaml", "Host: /app/host", f"Host: {{value: '{reference}'}}")
    project.run("generate-params", "--env", "prod")
    assert project.parameters("app", "prod")["Host"] == reference
    off = f"{PARAMETERS}Conditions: {{Never: !Equals [a, b]}}\nResources:\n  F: {{Type: Custom::F, Condition: Never}}"
    deploy_stack(aws, project, "app", "prod", template=off)
    project.write("params.yaml", MANIFEST.replace("t.yaml", "t.yaml, parameters: {Host: Host.ref}"))
    (line,) = re.findall(
        "bind Host to a key with `(.*?)`", project.run("generate-params", "--env", "prod", expect=2).stderr
    )
    project.write("params.yaml", MANIFEST.replace("Host: /app/host", f"Host: {{{line}}}"))
    project.run("generate-params", "--env", "prod")
    assert project.parameters("app", "prod")["Host"] == reference


def test_a_rotating_secret_floats_in_a_version_that_no_stamp_replaces(project):
    template = plain("Environment: {Variables: {P: '{{resolve:secretsmanager:app/db}}'}}") + output("!Ref V")
    built = build(project, template, keys=KEYS, entries={"secret:app/db": ROTATED[0]})
    assert floating(built) == [f"{MAY_KEEP.replace('Host', 'Db')}: the output Arn {EXPORTS}"]
    assert built.kept_versions == ()


def calling(version):
    uri = f"!Sub 'arn:${{{version}}}/invocations'"
    return f"""
    Api: {{Type: 'AWS::ApiGateway::RestApi', Properties: {{Name: a}}}}
    Get: {{Type: 'AWS::ApiGateway::Method', Properties: {{RestApiId: !Ref Api, Integration: {{Uri: {uri}}}}}}}
    D: {{Type: 'AWS::ApiGateway::Deployment', Properties: {{RestApiId: !Ref Api, StageDescription: {{}}}}}}
    """


@pytest.mark.parametrize(
    ("template", "is_stamped"),
    [
        (plain(more=calling("V")), False),
        (sam(BY_REF, more=calling("F.Version")), False),
        (sam(BY_REFERENCE, more=calling("F.Version")), True),
    ],
    ids=["plain", "SAM", "SAM with a pin"],
)
def test_a_version_that_a_floating_stage_calls_stays_unless_a_pin_replaces_it(project, template, is_stamped):
    built = build(project, template, keys=KEYS)
    assert ("PARAMBRIDGE_STAMP" in copy_of(built)) == is_stamped
    assert any("calls it, and gets no new deployment" in reason for reason in floating(built)) != is_stamped
