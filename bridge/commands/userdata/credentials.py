"""The texts that a stack's user data gets from parameters and keys, and that may be credentials."""

from collections.abc import Iterator
from dataclasses import replace

from bridge.cloudformation.build import BuiltStack
from bridge.cloudformation.deployed.stack import DeployedStack
from bridge.manifest.specs import ValueSpec
from bridge.model.address import SSM, Address
from bridge.model.credentials import why_credential
from bridge.resolve.resolver import Resolver
from bridge.resolve.value import text_and_items
from bridge.resolve.values import Usage
from bridge.userdata.compare import Pair


def with_credentials(
    pair: Pair, resolver: Resolver, built: BuiltStack, usage: Usage, deployed: DeployedStack | None
) -> Pair:
    previous = {**deployed.parameters, **deployed.resolved} if deployed else {}
    harmless = set()  # the manifest says `sensitive: false`
    for name, bound in built.bound.items():
        if bound.value and bound.value.address and resolver.credentials.is_settled(bound.value.address):
            harmless |= {bound.value.text, previous.get(name)}
    found = {text for name, text in pair.inputs if why_credential(name, text=text)} - harmless
    if deployed:  # a typed SSM parameter's source has a name too
        read = ((Address(SSM, deployed.parameters[name]), text) for name, text in deployed.resolved.items())
        found |= {text for address, text in read if resolver.credentials.why(address, text)}
    return replace(pair, credentials=frozenset({*found, *_of_keys(resolver, usage)}))


def _of_keys(resolver: Resolver, usage: Usage) -> Iterator[str]:
    for address in usage.credentials:
        if not address.is_user_data and (text := text_and_items(usage.entries[address])[0]):
            yield text
    for declared in (resolver.scope.keys[key] for key in usage.literals):
        if isinstance(declared.spec, ValueSpec) and isinstance(declared.spec.value, str):
            text = resolver.scope.expand(declared.spec.value, declared.at)
            if why_credential(declared.name, text=text):
                yield text
