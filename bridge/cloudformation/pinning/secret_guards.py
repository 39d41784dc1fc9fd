"""The places, beside create-only properties, where a secret that the manifest does not name is not pinned."""

from bridge.cloudformation.parsing.resources import WrittenResource, written_resources
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.pinning.task_holders import export_of, is_chosen, note_unasked, why_held
from bridge.cloudformation.references.create_only import REVISIONS
from bridge.cloudformation.references.expressions import TemplateDestination
from bridge.cloudformation.references.faults import is_custom_resource
from bridge.model.address import Address


def harm_of_a_version(scope: StackScope, destination: TemplateDestination) -> str | None:
    """What a new text in this place can do."""
    # In these two, CloudFormation passes the reference on as text.
    if destination.section == "Outputs":
        return "change an export that is in use, or replace what reads the output"
    if is_custom_resource(destination):
        return "make the handler replace the resource"
    if (destination.type, destination.property[:1]) == ("AWS::SecretsManager::Secret", ("GenerateSecretString",)):
        return "generate another password"
    if task := _task_at(scope, destination):
        if not is_chosen(scope, task):
            return "make a new revision, which the stack's `restart` or `stamp` turns off"
        return (why := why_held(scope, task)) and f"replace the task definition, which is held: {why}"
    if destination.type in REVISIONS and (resource := scope.template.derived(written_resources).get(destination.name)):
        output = export_of(scope, resource)
        return output and f"change what the output {output} exports"
    return None


def note_pin_in_task(scope: StackScope, destination: TemplateDestination, secret: Address) -> None:
    """A first pin makes a revision as a first stamp does, so the run has to look at the deployed task."""
    if scope.build.stack.restart is None and (task := _task_at(scope, destination)):
        note_unasked(scope, task, gets_stamp=False, pin=secret)


def _task_at(scope: StackScope, destination: TemplateDestination) -> WrittenResource | None:
    is_task = destination.type == "AWS::ECS::TaskDefinition"
    return scope.template.derived(written_resources).get(destination.name) if is_task else None
