"""Deploy what `generate-params` wrote."""

import json
import time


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
    for _ in range(1200):
        (stack,) = cloudformation.describe_stacks(StackName=name)["Stacks"]
        if not stack["StackStatus"].endswith("IN_PROGRESS"):
            break
        time.sleep(0.05)
    assert stack["StackStatus"] in ("CREATE_COMPLETE", "UPDATE_COMPLETE"), stack
    return {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", ())}
