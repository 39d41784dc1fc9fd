"""The places, beside create-only properties, where a version in a secret's reference would do harm."""

import re

from bridge.cloudformation.parsing.resources import written_resources
from bridge.cloudformation.parsing.template import Template
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.references.create_only import REVISIONS
from bridge.cloudformation.references.expressions import TemplateDestination
from bridge.cloudformation.references.faults import is_custom_resource
from bridge.document import Node
from bridge.document.nodes import members, scalars, walk

_OTHER_CONTROLLERS = {"CODE_DEPLOY", "EXTERNAL"}


def harm_of_a_version(scope: StackScope, destination: TemplateDestination) -> str | None:
    """What a new text in this place can do."""
    name = destination.name
    # In these two, CloudFormation passes the reference on as text.
    if destination.section == "Outputs":
        return "change an export that is in use, or replace what reads the output"
    if is_custom_resource(destination):
        return "make the handler replace the resource"
    if (destination.type, destination.property[:1]) == ("AWS::SecretsManager::Secret", ("GenerateSecretString",)):
        return "generate another password"
    if destination.type in REVISIONS and _is_exported(scope, {name}):
        return f"change an export of {name} that is in use"
    if destination.type in REVISIONS and name in scope.template.derived(_deployed_by_others):
        return "fail the deploy, since CloudFormation does not deploy the task's service"
    return None


def _is_exported(scope: StackScope, words: set[str]) -> bool:
    """Whether an export takes in what these words name, from this template or through a parent's outputs."""
    parent = next((other for other in scope.build.scopes if scope in other.children.values()), None)
    for name, output in scope.template.section("Outputs").items():
        if words <= _words(output) and (
            any("Export" in members(node) for node in walk(output))
            or (parent and _is_exported(parent, {scope.path[-1], name}))
        ):
            return True
    return False


def _deployed_by_others(template: Template) -> set[str]:
    """The names in the TaskDefinition of each service that CodeDeploy or an external controller deploys."""
    return {
        word
        for service in template.derived(written_resources).values()
        if service.type == "AWS::ECS::Service" and _words(service.get("DeploymentController")) & _OTHER_CONTROLLERS
        for word in _words(service.get("TaskDefinition"))
    }


def _words(node: Node | None) -> set[str]:
    return {word for scalar in scalars(node) for word in re.findall(r"\w+", scalar.text)} if node else set()
