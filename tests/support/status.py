"""Short ways to deploy a stack and to read `status`."""

import json

from tests.support.deploying import deploy_stack

STACK = "stacks:\n  app: {template: app.yaml}\n"
TYPED = "'AWS::SSM::Parameter::Value<String>'"


def template(*texts, parameters=(), more=""):
    """Each text is a topic's display name, on a line of its own. With no parameters the first is on line 2."""
    declared = "".join(f"  {each}\n" for each in parameters)
    topics = "".join(
        f"  T{number}: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: {text}}}}}\n"
        for number, text in enumerate(texts or ["x"])
    )
    return (f"Parameters:\n{declared}" if declared else "") + f"Resources:\n{topics}{more}"


def release(aws, project, env="prod", *flags):
    if env == "prod":
        project.run("update", "--env", env)
    project.run("generate-params", "--env", env, *flags)
    deploy_stack(aws, project, "app", env)


def report(project, *flags, env="prod", expect):
    (target,) = project.run("status", "--env", env, "--format", "json", *flags, expect=expect).json["targets"]
    return target


def states(target):
    """Each value's state, then each user's."""
    return {
        ",".join(row["keys"]) or row["address"]: (row["state"], *(f"{u['key']} {u['state']}" for u in row["users"]))
        for row in target["values"]
    }


def upload(aws, name, text):
    """A nested stack's template, and its URL."""
    aws.client("s3").create_bucket(Bucket="templates")
    aws.client("s3").put_object(Bucket="templates", Key=name, Body=text)
    return f"{aws.url}/templates/{name}"


def child(url):
    return f"  Child: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: '{url}'}}}}\n"


def deploy_with_child(aws, project, env="prod"):
    folder, copy = f"build/{env}/us-east-1/app", "nested/Child/template.yaml"
    url = upload(aws, "child", project.read(f"{folder}/{copy}"))
    deploy_stack(aws, project, "app", env, template=project.read(f"{folder}/template.yaml").replace(copy, url))


def store_results(project, folder, *queries):
    """Write the state that an apply of these queries leaves."""
    instances = [{"attributes": {"query": query, "result": project.external(**query)}} for query in queries]
    resource = {"mode": "data", "type": "external", "name": "x", "instances": instances}
    project.write(f"{folder}/terraform.tfstate", json.dumps({"version": 4, "resources": [resource]}))
