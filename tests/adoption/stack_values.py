"""What an adopted manifest gives its stacks, by the code that generation uses."""

from bridge.cloudformation.built_stack import BuildReport
from bridge.cloudformation.parameters.binding import bind
from bridge.cloudformation.parsing.template import read_template
from bridge.manifest.secrecy import Secrecy
from bridge.resolve import Values
from bridge.resolve.resolver import FrozenResolver


def resolver_of(made, env, region=None):
    [target] = made.manifest.targets([env], [region] if region else [])
    return FrozenResolver.offline(made.manifest, target, Secrecy(made.manifest), None)


def deployed(made, env, region=None):
    """By deployed name, each parameter's text, or its key's address. One that stops generation is left out."""
    resolver, found = resolver_of(made, env, region), {}
    for stack in map(resolver.scope.stack, resolver.scope.stack_keys):
        report = BuildReport()
        inputs = bind(stack, read_template(stack.template), Values(resolver), {}, report)
        assert report.warnings == [] and stack.name not in found
        keys = {name: stack.parameters[name].key if name in stack.parameters else name for name in inputs.unresolved}
        found[stack.name] = {name: given.text for name, given in inputs.bound.items()}
        found[stack.name] |= {name: str(resolver.scope.address(key)) for name, key in keys.items()}
    return found
