"""What an update to a deployed stack replaces."""

from tests.conformance.checks.references import reference, taking
from tests.conformance.checks.templates import TYPED
from tests.conformance.verdicts import NotTried, Refuted, check, claim, control, refuted_by

_REPLACING = ("True", "Conditional")


@check("retype", creates="a stack and 2 parameters")
def retype(box):
    box.stack.create(taking(box, Type=TYPED), Given=box.put("one"))
    control("the typed parameter", box.value(), "one")
    with refuted_by(r"\bGiven\b|parameter type|unable to fetch"):
        box.stack.update(taking(box), Given="plain")
    claim("the plain parameter", box.value(expecting="plain"), "plain")
    return "the parameter was read as a name before the update, and as a value after it"


@check("create-only", creates="a stack and 2 parameters")
def create_only(box):
    source = box.put(box.path("result"), box.path("result"))

    def template(name, value):
        return {"Resources": {"Result": box.resource(reference(source, value), Name=reference(source, name))}}

    def replacement(**versions):
        return box.stack.plan(template(**versions)).get("Result", {}).get("Replacement")

    box.stack.create(template(name=1, value=1))
    if replacement(name=1, value=2) in _REPLACING:
        raise NotTried("the control failed: a property that is not create-only was planned as a replacement")
    renamed = box.stack.plan({"Resources": {"Result": box.resource(reference(source, 1), leaf="other")}})
    control("a change set for another name", renamed.get("Result", {}).get("Replacement") in _REPLACING, True)
    if (planned := replacement(name=2, value=1)) not in _REPLACING:
        raise Refuted("a new pin of the same name planned no replacement")
    return f"a new pin of the same value planned Replacement: {planned} in the name, and none in the value"


@check("renamed-parameter", creates="a stack and 3 parameters")
def renamed_parameter(box):
    def template(parameter, leaf):
        # The marker shows that an update ran.
        resources = {
            "Result": box.resource("kept", Name={"Ref": parameter}),
            "Marker": box.resource(parameter, "marker"),
        }
        return {"Parameters": {parameter: {"Type": "String", "Default": box.path(leaf)}}, "Resources": resources}

    box.stack.create(template("First", "result"))
    # The resource has a name of its own, so replacing it under that name fails.
    with refuted_by(r"custom-named|already exists"):
        box.stack.update(template("Second", "result"))
    control("the marker", box.value("marker", expecting="Second"), "Second")
    control("the resource", box.value(), "kept")
    box.stack.update(template("Third", "other"))
    old = box.account.poll(lambda: box.get(box.path("result")), lambda found: not found, box.account.lag)
    control("a new value", (box.value("other"), old and "the old resource"), ("kept", None))
    return "a new name with the same value kept the resource, and a new value replaced it"


@check("lambda-version", creates="a stack, a role with no permissions, and a function that never runs")
def lambda_version(box):
    def published(deploy, *, variable, description, stamp):
        deploy(_function(box.name, variable, description, stamp))
        arn = box.stack.outputs()["Version"]
        found = box.account.client("lambda").get_function_configuration(FunctionName=arn)
        return found["Version"], found["Environment"]["Variables"]["VALUE"]

    first, _ = published(box.stack.create, variable="a", description="a", stamp="1")
    unstamped = published(box.stack.update, variable="b", description="a", stamp="1")
    control("a version whose Description stayed", unstamped, (first, "a"))
    with refuted_by(r"version for this Lambda function exists|not updatable|update.*not supported"):
        second, variable = published(box.stack.update, variable="c", description="a", stamp="2")
        claim("the version after a new variable", variable, "c")
        third, _ = published(box.stack.update, variable="c", description="b", stamp="3")
    if third == second:
        raise Refuted("a new description of the function published no version")
    return "a new variable and a new description each published a version, but only with a new Description on it"


@check("api-stage", creates="a stack, and a REST API that gets no request")
def api_stage(box):
    gateway = box.account.client("apigateway")

    def deployed(deploy, *, needs_key, suffix):
        """For each stage, whether its deployment's method needs a key."""
        deploy(_api(box.name, needs_key, suffix))
        api = {"restApiId": box.stack.outputs()["Api"]}
        ids = (gateway.get_stage(stageName=stage, **api)["deploymentId"] for stage in ("apart", "inline"))
        summaries = (gateway.get_deployment(deploymentId=id, embed=["apisummary"], **api)["apiSummary"] for id in ids)
        return [each["/"]["GET"]["apiKeyRequired"] for each in summaries]

    control("the first deployments", deployed(box.stack.create, needs_key=False, suffix="A"), [False, False])
    claim("a changed method alone", deployed(box.stack.update, needs_key=True, suffix="A"), [False, False])
    with refuted_by(r"\bstages?\b"):
        claim("new logical ids", deployed(box.stack.update, needs_key=True, suffix="B"), [True, True])
    return "a Stage and a Deployment's StageName each kept the old method until the Deployment had a new logical id"


@check("drift-aware", creates="a stack and 2 parameters")
def drift_aware(box):
    template = box.template(reference(box.put("one")))
    box.stack.create(template)
    box.put("two")
    control("an ordinary change set", box.stack.plan(template), {})
    if box.stack.plan_against_drift(template):
        raise Refuted("a drift-aware change set planned a change for the new value")
    box.put("drifted", leaf="result")
    if "Result" not in box.stack.plan_against_drift(template):
        raise NotTried("inconclusive: a drift-aware change set missed even a resource that had drifted")
    return "a drift-aware change set saw a resource that had drifted, and no new value behind a reference"


def _api(name, needs_key, suffix):
    api = {"RestApiId": {"Ref": "Api"}}
    method = {
        "ResourceId": {"Fn::GetAtt": ["Api", "RootResourceId"]},
        "HttpMethod": "GET",
        "AuthorizationType": "AWS_IAM",
        "ApiKeyRequired": needs_key,
        "Integration": {"Type": "MOCK"},
    }
    stage = {"StageName": "apart", "DeploymentId": {"Ref": f"Apart{suffix}"}}
    deployment = {"Type": "AWS::ApiGateway::Deployment"}
    return {
        "Resources": {
            "Api": {"Type": "AWS::ApiGateway::RestApi", "Properties": {"Name": name}},
            "Method": {"Type": "AWS::ApiGateway::Method", "Properties": api | method},
            "Stage": {"Type": "AWS::ApiGateway::Stage", "Properties": api | stage},
            f"Apart{suffix}": deployment | {"DependsOn": "Method", "Properties": api},
            # One after the other, since API Gateway throttles new deployments.
            f"Inline{suffix}": deployment | {"DependsOn": "Stage", "Properties": api | {"StageName": "inline"}},
        },
        "Outputs": {"Api": {"Value": {"Ref": "Api"}}},
    }


def _function(name, variable, description, stamp):
    trust = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    role = {"RoleName": name, "AssumeRolePolicyDocument": {"Version": "2012-10-17", "Statement": [trust]}}
    function = {
        "FunctionName": name,
        "Description": description,
        "Role": {"Fn::GetAtt": ["Role", "Arn"]},
        "Runtime": "python3.13",
        "Handler": "index.handler",
        "Code": {"ZipFile": "def handler(event, context): pass"},
        "Environment": {"Variables": {"VALUE": variable}},
    }
    version = {"FunctionName": {"Ref": "Function"}, "Description": stamp}
    return {
        "Resources": {
            "Role": {"Type": "AWS::IAM::Role", "Properties": role},
            "Function": {"Type": "AWS::Lambda::Function", "Properties": function},
            "Version": {"Type": "AWS::Lambda::Version", "Properties": version},
        },
        "Outputs": {"Version": {"Value": {"Ref": "Version"}}},
    }
