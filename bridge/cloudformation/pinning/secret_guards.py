"""The places, beside create-only properties, where a version in a secret's reference would do harm."""

from bridge.cloudformation.parsing.resources import written_resources
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.pinning.task_holders import controller_of, export_of
from bridge.cloudformation.references.create_only import REVISIONS
from bridge.cloudformation.references.expressions import TemplateDestination
from bridge.cloudformation.references.faults import is_custom_resource


def harm_of_a_version(scope: StackScope, destination: TemplateDestination) -> str | None:
    """What a new text in this place can do."""
    # In these two, CloudFormation passes the reference on as text.
    if destination.section == "Outputs":
        return "change an export that is in use, or replace what reads the output"
    if is_custom_resource(destination):
        return "make the handler replace the resource"
    if (destination.type, destination.property[:1]) == ("AWS::SecretsManager::Secret", ("GenerateSecretString",)):
        return "generate another password"
    if destination.type in REVISIONS and (resource := scope.template.derived(written_resources).get(destination.name)):
        if output := export_of(scope, resource):
            return f"change what the output {output} exports"
        if resource.type == "AWS::ECS::TaskDefinition" and (controller := controller_of(scope, resource)):
            return f"fail the deploy, since the task's service has the {controller} controller"
    return None
