"""What stands in the way of putting a CDK stack's parameter values into its copy."""

from dataclasses import replace

from bridge.cdk.parameters import LONGEST_NAME
from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.parsing.template import Templates
from bridge.cloudformation.pinning.app_stacks import of_the_app
from bridge.cloudformation.stack_fields import unmatched_in_app
from bridge.manifest.scope import Scope
from bridge.manifest.stack import Stack
from bridge.model.problems import Problem


def with_cdk_problems(built: BuiltStack, stack: Stack, scope: Scope, templates: Templates) -> BuiltStack:
    declared = templates.read(stack.template, stack.at).parameters
    problems = list(of_the_app(unmatched_in_app, scope, stack.key, templates))
    for name in built.parameters:
        bound, at = built.bound[name], declared[name].at
        if len(name) > LONGEST_NAME:
            message = f"the name of {name} leaves no room for the digest that the copy adds"
            problems.append(Problem(at=at, message=message, fix=f"shorten it to {LONGEST_NAME} characters"))
        elif bound.is_private and bound.field != "default":
            why = "is NoEcho" if bound.no_echo else "may hold a credential"
            message = f"{name} {why}, and the copy of a CDK app would hold its value in clear"
            fix = "bind it to a secret or to a key's `.ref`, or give it only to `cdk deploy --parameters`"
            if bound.value and bound.value.address and not bound.no_echo:
                fix = f"give {bound.value.key} `sensitive: true`, or `sensitive: false` if it is none"
            problems.append(Problem(at=at, message=message, fix=fix))
    return replace(built, problems=(*built.problems, *problems))
