"""Deploy what `generate-params` wrote."""

import json
import time
import uuid


def deploy_stack(aws, project, key, env, *, name=None, template=None, parameters=None):
    """Create or update the stack, wait for it, and return its outputs."""
    cloudformation, name = aws.client("cloudformation"), name or f"{key}-{env}"
    folder = f"build/{env}/us-east-1/{key}"
    exists = any(stack["StackName"] == name for stack in cloudformation.describe_stacks()["Stacks"])
    (cloudformation.update_stack if exists else cloudformation.create_stack)(
        StackName=name,
        TemplateBody=template or project.read(f"{folder}/template.yaml"),
        Parameters=json.loads(project.read(f"{folder}/params.json")) if parameters is None else parameters,
        Capabilities=["CAPABILITY_IAM"],
    )
    return {output["OutputKey"]: output["OutputValue"] for output in _finished(cloudformation, name).get("Outputs", ())}


def deploy_change_set(aws, name, template, parameters=()):
    """Deploy as `aws cloudformation deploy`, SAM and the CDK do. Returns the changes, by logical id."""
    cloudformation = aws.client("cloudformation")
    exists = any(stack["StackName"] == name for stack in cloudformation.describe_stacks()["Stacks"])
    id = cloudformation.create_change_set(
        StackName=name,
        ChangeSetName=f"change-{uuid.uuid4()}",
        ChangeSetType="UPDATE" if exists else "CREATE",
        TemplateBody=template,
        Parameters=parameters,
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
    )["Id"]
    planned = _settled(lambda: cloudformation.describe_change_set(ChangeSetName=id), "Status")
    if planned["Status"] == "FAILED":
        assert "didn't contain changes" in planned["StatusReason"], planned
        return {}
    cloudformation.execute_change_set(ChangeSetName=id)
    _finished(cloudformation, name)
    return {each["ResourceChange"]["LogicalResourceId"]: each["ResourceChange"] for each in planned["Changes"]}


def _finished(cloudformation, name):
    stack = _settled(lambda: cloudformation.describe_stacks(StackName=name)["Stacks"][0], "StackStatus")
    assert stack["StackStatus"] in ("CREATE_COMPLETE", "UPDATE_COMPLETE"), stack
    return stack


def _settled(read, status):
    for _ in range(1200):
        if not (found := read())[status].endswith(("IN_PROGRESS", "PENDING")):
            break
        time.sleep(0.05)
    return found
