import json
import re
from dataclasses import replace
from textwrap import dedent, indent

import pytest
from cfnlint.decode.cfn_yaml import loads

from tests.support.building import build, copy_of
from tests.support.deploying import deploy_stack
from tests.support.fake_source import parameter, secret
from tests.support.project import execute
from tests.support.sam import sam_translator

KEYS = "Host: /app/host\nPort: /app/port"
PARAMETERS = "Parameters:\n  Host: {Type: String}\n  Port: {Type: String}\n"
HOST_MOVED = {"ssm:/app/host": parameter("new.example", 4)}
PORT_MOVED = {"ssm:/app/port": parameter("6543", 8)}
STAMP = re.compile(r"v[0-9a-f]{12}")
IS_X = "Conditions:\n  IsX: !Equals [!Ref Host, x]\n  NotX: !Not [!Condition IsX]\n"
LOOPS = "Transform: AWS::LanguageExtensions\n"
STAGE = """
Stage:
  Type: AWS::ApiGateway::Stage
  Properties: {RestApiId: !Ref Api, DeploymentId: !Ref Deploy, StageName: live, Variables: {port: !Ref Port}}
"""


def part(name, kind, properties, attributes=""):
    return (
        f"{name}: {{Type: 'AWS::ApiGateway::{kind}', {attributes}Properties: {{RestApiId: !Ref Api, {properties}}}}}\n"
    )


def method(name="Get", uri="!Sub 'https://${Host}/'", attributes="", verb="GET"):
    integration = f"{{Type: HTTP_PROXY, IntegrationHttpMethod: GET, Uri: {uri}}}"
    fields = f"ResourceId: !GetAtt Api.RootResourceId, HttpMethod: {verb}, AuthorizationType: NONE"
    return part(name, "Method", f"{fields}, Integration: {integration}", attributes)


GET = method()


def plain(parts=GET, *, api="", deploy="", attributes="", stage=STAGE, before="", after=""):
    return dedent(
        f"{PARAMETERS}{before}Resources:\n  Api:\n    Type: AWS::ApiGateway::RestApi\n"
        f"    Properties:\n      Name: !Ref Port\n      {api}\n{indent(dedent(parts), '  ')}"
        f"  Deploy:  # the one\n    Type: AWS::ApiGateway::Deployment\n{indent(attributes, '    ')}\n"
        f"    Properties:\n      RestApiId: !Ref Api\n      {deploy}\n{indent(stage, '  ')}{after}"
    )


def parsed(built, name=None):
    return json.loads(json.dumps(loads(copy_of(built, name))))


def deployment(template):
    (found,) = (pair for pair in template["Resources"].items() if "Deploy" in pair[0])
    return found


V2 = """
Api: {Type: 'AWS::ApiGatewayV2::Api', Properties: {Name: a, ProtocolType: HTTP}}
Get:
  Type: AWS::ApiGatewayV2::Integration
  Properties: {ApiId: !Ref Api, IntegrationType: HTTP_PROXY, IntegrationUri: !Sub 'https://${Host}/'}
Deploy: {Type: 'AWS::ApiGatewayV2::Deployment', Properties: {ApiId: !Ref Api, Description: !Ref Port}}
Stage: {Type: 'AWS::ApiGatewayV2::Stage', Properties: {ApiId: !Ref Api, StageName: a, DeploymentId: !Ref Deploy}}
"""
V2 = f"{PARAMETERS}Resources:{indent(V2, '  ')}"
LOOPED = "Fn::ForEach::Verbs:\n- Verb\n- [GET, PUT]\n- " + method("'On${Verb}'", verb="!Ref Verb")
PLAIN = {
    "in an integration": plain(),
    "by a reference": plain(method(uri="'https://{{resolve:ssm:/app/host}}/'")),
    "in the Body": plain("", api="Body: {swagger: '2.0', host: !Ref Host}"),
    "in the Policy": plain("", api="Policy: {Statement: [{Effect: Allow, Action: '*', Resource: !Ref Host}]}"),
    "in a path": plain(part("Path", "Resource", "ParentId: !GetAtt Api.RootResourceId, PathPart: !Ref Host")),
    "in a model": plain(part("Model", "Model", "Schema: {title: !Ref Host}")),
    "in a validator": plain(part("Check", "RequestValidator", "Name: !Ref Host")),
    "in an authorizer": plain(part("Auth", "Authorizer", "Name: a, Type: TOKEN, IdentitySource: !Ref Host")),
    "in a response": plain(part("No", "GatewayResponse", "ResponseType: THROTTLED, ResponseTemplates: {a: !Ref Host}")),
    "in a condition": plain(method(uri="'https://a/'", attributes="Condition: NotX, "), before=IS_X),
    "in a loop": plain(LOOPED, before=LOOPS),
    "through a queue's name": plain(
        method(uri="!Ref Q") + "Q: {Type: 'AWS::SQS::Queue', Properties: {QueueName: !Ref Host}}\n"
    ),
    "with its own stage": plain(deploy="StageName: !Ref Port", stage=""),
    "of an HTTP API": V2,
}


@pytest.mark.parametrize("template", PLAIN.values(), ids=PLAIN)
def test_the_deployment_is_new_exactly_when_a_value_of_the_api_moves(project, template):
    def after(entries):
        built = build(project, template, keys=KEYS, entries=entries)
        assert built.floating_resources == built.warnings == () and built.copy_differs
        copy = parsed(built)
        name, _ = deployment(copy)
        assert name == f"Deploy{built.stamped_resources[0].stamp}"
        if stage := copy["Resources"].get("Stage"):
            assert stage["Properties"]["DeploymentId"] == {"Ref": name}
        return name

    assert after({}) == after(PORT_MOVED) != after(HOST_MOVED)


def test_a_new_secret_makes_a_deployment(project):
    template = plain(method(uri="'https://a/{{resolve:secretsmanager:app/db}}'"))
    moved = {"secret:app/db": secret("app/db", "N")}
    old, new = (deployment(parsed(build(project, template, keys=KEYS, entries=each))) for each in ({}, moved))
    assert old[0] != new[0]


PUBLISHED = """
F: {Type: 'AWS::Lambda::Function', Properties: {Environment: {Variables: {A: '{{resolve:ssm:/app/host}}'}}}}
V: {Type: 'AWS::Lambda::Version', Properties: {FunctionName: !Ref F}}
"""


def test_the_stamp_of_a_function_does_not_pass_for_that_of_the_api(project):
    built = build(project, plain(method(uri="!Ref V") + PUBLISHED), keys=KEYS)
    assert len({each.stamp for each in built.stamped_resources}) == 2


def test_a_method_in_a_loop_follows_the_version_of_its_round(project):
    parts = (
        "Fn::ForEach::Versions:\n- N\n- [a]\n- "
        + method("'Get${N}'", "{'Fn::GetAtt': ['V${N}', FunctionArn]}")
        + PUBLISHED.replace("V:", "Va:")
    )
    built = (build(project, plain(parts, before=LOOPS), keys=KEYS, entries=each) for each in ({}, HOST_MOVED))
    assert len({deployment(parsed(each))[0] for each in built}) == 2


def test_a_definition_that_cannot_be_read_may_name_any_version(project):
    body = "Body: !Transform {Name: 'AWS::Include', Parameters: {Location: 's3://bucket/api.yaml'}}"
    template = plain(PUBLISHED, api=body)
    built = (build(project, template, keys="Port: /app/port", entries=each, Host="a") for each in ({}, HOST_MOVED))
    assert len({deployment(parsed(each))[0] for each in built}) == 2


REMOVED = {
    "by a condition": plain(method(attributes="Condition: IsX, "), before=IS_X),
    "from a loop": plain(LOOPED.replace("[GET, PUT]", "[GET, !Ref Host]").replace("${Verb}", "&{Verb}"), before=LOOPS),
}


@pytest.mark.parametrize("template", REMOVED.values(), ids=REMOVED)
def test_a_value_that_may_have_removed_a_method_floats(project, template):
    built = build(project, template, keys=KEYS)
    (floating,) = built.floating_resources
    assert "when Host moves: CloudFormation deletes" in floating.reason and len(built.stamped_resources) == 1


def test_a_method_that_an_environment_never_has_does_not_float(project):
    built = build(project, REMOVED["by a condition"], keys="Host: {value: prod}\nPort: /app/port")
    assert built.floating_resources == ()


@pytest.mark.parametrize(("uri", "count"), [("!Ref V", 2), ("!GetAtt F.Arn", 1)])
def test_a_rotation_makes_a_deployment_only_if_the_api_names_the_version_that_it_replaces(project, uri, count):
    function = """
    F:
      Type: AWS::Lambda::Function
      Properties: {Environment: {Variables: {A: '{{resolve:secretsmanager:app/db}}'}}}
    V: {Type: 'AWS::Lambda::Version', Properties: {FunctionName: !Ref F}}
    """
    template = plain(method(uri=uri) + dedent(function))
    rotated = ({"secret:app/db": replace(secret("app/db", version), rotates=True)} for version in "AB")
    assert len({deployment(parsed(build(project, template, keys=KEYS, entries=each)))[0] for each in rotated}) == count


READERS = plain(
    attributes="DependsOn: Get  # first",
    after=indent(
        dedent("""
        Topic:
          Type: AWS::SNS::Topic
          DependsOn: [Api, Deploy]
          Properties:
            DisplayName: Deploy
        Other: {Type: 'AWS::SNS::Topic', DependsOn: "Deploy"}
        """),
        "  ",
    )
    + dedent("""
    Outputs:
      A: {Value: !GetAtt Deploy.DeploymentId}
      B: {Value: {'Fn::GetAtt': [Deploy, DeploymentId]}}
      C: {Value: !Base64 {Ref: 'Deploy'}}
      D:
        Value: !Sub |
          Deploy ${!Deploy} ${Deploy}
          ${Deploy.DeploymentId}
      E: {Value: !Sub ['${Deploy}', {Deploy: !Ref Deploy}]}
    """),
)


@pytest.mark.parametrize("as_json", [False, True])
def test_each_reader_follows_and_every_other_byte_is_kept(project, as_json):
    template = json.dumps(loads(READERS), indent=1) if as_json else READERS
    built = build(project, template, keys=KEYS)
    copy, new = parsed(built), f"Deploy{built.stamped_resources[0].stamp}"
    assert STAMP.sub("", copy_of(built)) == template
    assert [output["Value"] for output in copy["Outputs"].values()] == [
        {"Fn::GetAtt": [new, "DeploymentId"]},
        {"Fn::GetAtt": [new, "DeploymentId"]},
        {"Fn::Base64": {"Ref": new}},
        {"Fn::Sub": f"Deploy ${{!Deploy}} ${{{new}}}\n${{{new}.DeploymentId}}\n"},
        {"Fn::Sub": ["${Deploy}", {"Deploy": {"Ref": new}}]},
    ]
    topic, other = copy["Resources"]["Topic"], copy["Resources"]["Other"]
    assert (topic["DependsOn"], topic["Properties"], other["DependsOn"]) == (
        ["Api", new],
        {"DisplayName": "Deploy"},
        new,
    )


PUT = method("Put", "'https://a/'", verb="PUT")
ORDERS = {
    "no DependsOn": (plain(GET + PUT), {"DependsOn": ["Get", "Put"]}),
    "one name": (plain(GET + PUT, attributes="DependsOn: Put"), {"DependsOn": ["Put", "Get"]}),
    "a block list": (plain(GET + PUT, attributes="DependsOn:\n- Put"), {"DependsOn": ["Put", "Get"]}),
    "a loop": (plain(LOOPED, before=LOOPS), {"DependsOn": ["OnGET", "OnPUT"]}),
    "a part that comes later": (
        plain(GET + method("Put", "'https://a/'", "DependsOn: Stage, ", "PUT")),
        {"DependsOn": ["Get"]},
    ),
    "a part that comes later by SAM's Globals": (
        plain(
            GET + method("Put", "!GetAtt F.Arn", verb="PUT") + "F: {Type: 'AWS::Serverless::Function'}\n",
            before="Globals: {Function: {Environment: {Variables: {STAGE: !Ref Stage}}}}\n",
        ),
        {"DependsOn": ["Get"]},
    ),
    "a part that comes later by what SAM makes": (
        plain(
            GET + method("Put", "!Ref FUrl", verb="PUT") + "F: {Type: 'AWS::Serverless::Function', DependsOn: Stage}\n"
        ),
        {"DependsOn": ["Get"]},
    ),
    "a condition": (
        plain(method(attributes="Condition: NotX, ") + PUT, before=IS_X),
        {"DependsOn": ["Put"], "Metadata": {"ParambridgeAfter": [{"Fn::If": ["NotX", {"Ref": "Get"}, ""]}]}},
    ),
    "a shared list": (
        plain(GET + PUT + "T: {Type: 'AWS::SNS::Topic', DependsOn: &all [Put]}\n", attributes="DependsOn: *all"),
        {"DependsOn": ["Put"], "Metadata": {"ParambridgeAfter": [{"Ref": "Get"}]}},
    ),
    "kept when replaced": (
        plain(attributes="UpdateReplacePolicy: Retain"),
        {"DependsOn": ["Get"], "UpdateReplacePolicy": "Retain", "DeletionPolicy": "Retain"},
    ),
}


@pytest.mark.parametrize(("template", "attributes"), ORDERS.values(), ids=ORDERS)
def test_the_deployment_waits_for_the_parts(project, template, attributes):
    _, resource = deployment(parsed(build(project, template, keys=KEYS)))
    assert {key: value for key, value in resource.items() if key not in ("Type", "Properties")} == attributes


def test_a_deployment_that_waits_for_that_of_another_api_follows_it(project):
    first = plain(stage="", deploy="StageName: a").partition("Resources:\n")[2]
    first = re.sub(r"\b(Api|Get|Deploy)\b", r"First\1", first)
    resources = parsed(build(project, plain(attributes="DependsOn: FirstDeploy", after=first), keys=KEYS))["Resources"]
    second, first = (name for name in resources if "Deploy" in name)
    assert STAMP.search(first) and resources[second]["DependsOn"] == [first, "Get"]


def sam(api=None, *, shared="", event="", more="", function="", before=""):
    named = "RestApiId: !Ref Api, " if api is not None else ""
    return dedent(
        f"Transform: AWS::Serverless-2016-10-31\n{PARAMETERS}{before}"
        + (f"Globals:\n  Api:\n{indent(shared, '    ')}\n" if shared else "")
        + f"Resources:\n  F:\n    Type: AWS::Serverless::Function\n    {function}\n    Properties:\n"
        "      Runtime: nodejs22.x\n      Handler: i.h\n      InlineCode: x\n      Description: !Ref Port\n"
        f"      Events: {{E: {{Type: Api, Properties: {{{named}{event}Path: /, Method: get}}}}}}\n"
        + (
            "  Api:\n    Type: AWS::Serverless::Api\n    Properties:\n      StageName: live\n"
            f"      Variables: {{port: !Ref Port}}\n{indent(api or '', ' ' * 6)}\n"
        )
        * (api is not None)
        + more
    )


CORS = "Cors: !Sub \"'https://${Host}'\""
POLICY = "Policy: {Statement: [{Effect: Allow, Action: '*', Resource: !Ref Host}]}"
BODY = "DefinitionBody: {swagger: '2.0', host: !Ref Host, paths: {}}"
INCLUDE = "{Name: 'AWS::Include', Parameters: {Location: api.yaml}}"
HIDES = "a loop, an alias or a transform keeps the copy from giving Deploy"
EXPORTED = "an export holds the id of its deployment"
FLOATS = {
    "StageDescription": (plain(deploy="StageDescription: {TracingEnabled: true}"), "Deploy has a StageDescription"),
    "a canary": (plain(deploy="DeploymentCanarySettings: {PercentTraffic: 5}"), "Deploy is a canary"),
    "an export": (plain(after="Outputs: {A: {Value: !Sub 'id ${Deploy}', Export: {Name: a}}}\n"), EXPORTED),
    "an export, through a parameter": (
        plain(
            after="  P: {Type: 'AWS::SSM::Parameter', Properties: {Value: !Ref Deploy}}\n"
            "Outputs: {A: {Value: !GetAtt P.Value, Export: {Name: a}}}\n"
        ),
        EXPORTED,
    ),
    "a name made of the id": (
        plain(after="  Logs: {Type: 'AWS::Logs::LogGroup', Properties: {LogGroupName: !Sub 'api-${Deploy}'}}\n"),
        "a new deployment would replace Logs",
    ),
    "a stage that is held": (
        plain(stage=STAGE.replace("!Ref Deploy", "!If [NotX, abc123, !Ref Deploy]"), before=IS_X),
        "no stage of this stack is seen to point at Deploy",
    ),
    "no stage": (plain(stage=""), "no stage of this stack is seen to point at Deploy"),
    "two deployments": (plain(GET + part("Old", "Deployment", "StageName: v1")), "it has several deployments"),
    "another stack's API": (
        f"{PARAMETERS}Resources:\n  {GET.replace('!Ref Api', '!ImportValue api')}",
        "this template has no Deployment of its API",
    ),
    "a late method": (plain(method(attributes="DependsOn: Stage, ")), "Get depends on Deploy"),
    "an alias": (
        plain(after="  T: {Type: 'AWS::SNS::Topic', DependsOn: &d Deploy, Properties: {DisplayName: *d}}\n"),
        HIDES,
    ),
    "included resources": (plain(after=f"  Fn::Transform: {INCLUDE}\n"), HIDES),
    "a name from a loop": (
        plain(
            before=LOOPS,
            after="  Fn::ForEach::T: [X, [De], {'T${X}': {Type: 'AWS::SNS::Topic', DependsOn: '${X}ploy'}}]\n",
        ),
        HIDES,
    ),
    "a deployment in a loop": (
        plain(
            GET + "Fn::ForEach::D:\n- X\n- [a]\n- " + part("'Deploy${X}'", "Deployment", "StageName: !Ref X"),
            attributes="Condition: IsX",
            stage="",
            before=LOOPS + IS_X,
        ),
        HIDES,
    ),
    "SAM, an export": (sam(BODY, more="Outputs: {A: {Value: !Ref Api.Deployment, Export: {Name: a}}}\n"), EXPORTED),
    "SAM, its hash written out": (
        sam(BODY, more="  T: {Type: 'AWS::SNS::Topic', DependsOn: ApiDeployment47fc2d5f9d}\n"),
        "the template names ApiDeployment47fc2d5f9d",
    ),
    "SAM, a strict import": (
        sam(f"{CORS}\nFailOnWarnings: true", shared="OpenApiVersion: 3.0.1"),
        "FailOnWarnings may refuse",
    ),
    "SAM, a local file": (sam(f"DefinitionUri: api.yaml\n{POLICY}"), "its DefinitionUri has no place for a stamp"),
    "SAM, a plain method": (sam("", more=f"  {GET}"), "Get is outside the definition that SAM deploys"),
}


@pytest.mark.parametrize(("template", "why"), FLOATS.values(), ids=FLOATS)
def test_what_cannot_be_replaced_floats(project, template, why):
    built = build(project, template, keys=KEYS, entries={"export:api": parameter("a1", 1)})
    (floating,) = built.floating_resources
    assert f"may keep the old value when Host moves: {why}" in floating.reason and not floating.is_intended
    assert built.stamped_resources == () and not STAMP.search(copy_of(built))


@pytest.mark.parametrize("template", [plain(), sam(BODY)], ids=["plain", "SAM"])
def test_stamp_false_floats_on_purpose(project, template):
    built = build(project, template, keys=KEYS, stack="stamp: false")
    assert [floating.is_intended for floating in built.floating_resources] == [True] and copy_of(built) == template


def test_a_credential_with_no_version_is_not_digested(project):
    template = plain().replace("Host: {Type: String}", "Host: {Type: String, NoEcho: true}")
    built = build(project, template, keys="Port: /app/port", Host="hunter2")
    assert "may be a credential" in built.floating_resources[0].reason and copy_of(built) == template


NEEDS_NOTHING = {
    "only the stage and the name read": plain(method(uri="'https://a/'")),
    "AutoDeploy": V2.replace("DeploymentId: !Ref Deploy", "AutoDeploy: true"),
    "a part of SAM's implicit HTTP API": f"{PARAMETERS}Resources:\n  Get:\n    Type: AWS::ApiGatewayV2::Integration\n"
    "    Properties: {ApiId: !Ref ServerlessHttpApi, IntegrationUri: !Ref Host}\n",
    "an HttpApi event": sam(shared=CORS).replace("Type: Api", "Type: HttpApi"),
    "AlwaysDeploy": sam(BODY, shared="AlwaysDeploy: true"),
    "only the function reads": sam(),
    "a usage plan": sam("Auth: {UsagePlan: {CreateUsagePlan: PER_API, Description: !Ref Host}}"),
}


@pytest.mark.parametrize("template", NEEDS_NOTHING.values(), ids=NEEDS_NOTHING)
def test_an_api_that_needs_nothing_is_left_alone(project, template):
    built = build(project, template, keys=KEYS)
    assert built.floating_resources == built.stamped_resources == () and copy_of(built) == template


@pytest.mark.parametrize("export", ["", ", Export: {Name: a}"])
def test_a_nested_api_is_stamped_unless_its_parent_exports_the_deployment(project, export):
    project.write("child.yaml", plain(after="Outputs: {Id: {Value: !Ref Deploy}}\n"))
    parent = (
        f"{PARAMETERS}Resources:\n  Child:\n    Type: AWS::CloudFormation::Stack\n"
        "    Properties: {TemplateURL: child.yaml, Parameters: {Host: !Ref Host, Port: !Ref Port}}\n"
        f"Outputs: {{A: {{Value: !GetAtt Child.Outputs.Id{export}}}}}\n"
    )
    built = build(project, parent, keys=KEYS)
    name, _ = deployment(parsed(built, "nested/Child/template.yaml"))
    assert (name == "Deploy", len(built.floating_resources)) == ((True, 1) if export else (False, 0))


@pytest.fixture(scope="module")
def translate():
    with sam_translator() as translator:
        yield translator


SAM = {
    "a body": sam(BODY),
    "a body, with OpenApiVersion": sam(
        BODY.replace("swagger: '2.0'", "openapi: 3.0.1"), shared="OpenApiVersion: 3.0.1"
    ),
    "an included body": sam(f"DefinitionBody:\n  Fn::Transform: {INCLUDE}"),
    "an included body, by tag": sam(f"DefinitionBody: !Transform {INCLUDE}"),
    "a key in S3": sam("DefinitionUri: {Bucket: bucket, Key: !Ref Host}"),
    "a URL": sam(f"{POLICY}\nDefinitionUri: s3://bucket/a/api.yaml?versionId=3"),
    "no definition": sam(CORS),
    "a setting outside the definition": sam(POLICY),
    "implicit": sam(shared=CORS),
    "implicit, with OpenApiVersion": sam(shared=f"{CORS}\nOpenApiVersion: 3.0.1"),
    "implicit, with parameters": sam(shared=CORS, event="RequestParameters: [method.request.header.A], "),
    "implicit, by a condition": sam(function="Condition: NotX", before=IS_X),
}


def without_stamp(data):
    """What is left of a translated template once CloudFormation has joined the key, and the stamp is taken out."""
    match data:
        case {"Fn::Join": [str(delimiter), [item]]} if STAMP.fullmatch(delimiter):
            return item
        case dict():
            kept = {key: without_stamp(value) for key, value in data.items() if key != "x-parambridge-stamp"}
            return {key: value for key, value in kept.items() if (key, value) != ("parameters", [])}
        case list():
            optional = {"in": "header", "name": "parambridge-", "required": False, "type": "string"}
            return [without_stamp(item) for item in data if json.loads(STAMP.sub("", json.dumps(item))) != optional]
    return data


@pytest.mark.parametrize("template", SAM.values(), ids=SAM)
def test_sam_deploys_exactly_when_a_value_of_the_api_moves(project, translate, template):
    project.write("api.yaml", "swagger: '2.0'\nhost: {Ref: Host}\npaths: {}\n")

    def after(entries):
        built = build(project, template, keys=KEYS, entries=entries)
        assert built.floating_resources == () and built.stamped_resources[0].stamp in copy_of(built)
        # Packaging gives the included file one place, wherever the template is.
        return translate(copy_of(built).replace("../", ""), built.parameters), built.parameters

    def api(translated):
        return next(each for each in translated["Resources"].values() if each["Type"] == "AWS::ApiGateway::RestApi")

    (same, old), (other, _), (moved, new) = map(after, ({}, PORT_MOVED, HOST_MOVED))
    assert deployment(same)[0] == deployment(other)[0] != deployment(moved)[0]
    original = translate(template, old)
    assert deployment(original)[0] == deployment(translate(template, new))[0]
    assert without_stamp(api(same)) == api(original)


def test_a_definition_that_cannot_be_read_may_take_any_parameter(project):
    template = sam(f"DefinitionBody: !Transform {INCLUDE.replace('api.yaml', 's3://bucket/api.yaml')}")
    stamps = {
        build(project, template, keys=KEYS, entries=entries).stamped_resources[0].stamp
        for entries in ({}, PORT_MOVED, HOST_MOVED)
    }
    assert len(stamps) == 3


def test_cfn_lint_finds_nothing_new(project):
    project.write("api.yaml", "swagger: '2.0'\nhost: {Ref: Host}\npaths: {}\n")
    templates = [READERS, V2, *(ORDERS[name][0] for name in ("a loop", "a condition", "a shared list"))]
    templates += (SAM[name] for name in ("a body", "an included body", "a URL", "implicit"))
    files = []
    for number, template in enumerate(templates):
        files.append(project.write(f"old-{number}.yaml", template))
        files.append(project.write(f"new-{number}.yaml", copy_of(build(project, template, keys=KEYS))))
    found = {"old": set(), "new": set()}
    for each in execute(["cfn-lint", "--format", "json", "--", *files], cwd=project.folder, expect=None).json:
        side, number = re.search(r"(old|new)-(\d+)\.yaml", each["Filename"]).groups()
        found[side].add((number, each["Rule"]["Id"]))
    assert found["old"] and found["new"] <= found["old"]


def test_the_stage_gets_a_new_deployment_and_status_follows(project, ministack):
    def served():
        api = ministack.client("apigateway")
        (item,) = api.get_rest_apis()["items"]
        return api.get_stage(restApiId=item["id"], stageName="live")["deploymentId"]

    def release(**options):
        project.run("generate-params", "--env", "dev")
        deploy_stack(ministack, project, "app", "dev", **options)
        return served()

    ministack.put("/app/host", "old.example")
    ministack.put("/app/port", "1")
    project.write("t.yaml", plain())
    project.write(
        "params.yaml",
        "version: 1\nenvironments:\n  dev: {regions: [us-east-1]}\n"
        f"stacks:\n  app: {{template: t.yaml, name: app-dev}}\nparameters:\n{indent(KEYS, '  ')}\n",
    )
    unstamped = release(template=plain())
    assert "Deploy was deployed with an old stamp or none" in project.run("status", "--env", "dev", expect=1).stdout
    first = release()
    ministack.put("/app/port", "2")
    assert release() == first != unstamped
    ministack.put("/app/host", "new.example")
    assert release() not in (first, unstamped)
    project.run("status", "--env", "dev", "--strict")
