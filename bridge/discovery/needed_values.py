"""What the stacks and the roots read, in the manifest's terms."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.cloudformation.references.names_read import NameRead, names_read
from bridge.discovery.keys import NeededValue, feeding_names
from bridge.discovery.names import says_something, words
from bridge.discovery.repository import Repository
from bridge.discovery.roots import FoundRoot
from bridge.discovery.stacks import FoundStack, Inputs
from bridge.discovery.var_files import variable_names
from bridge.model.address import Address, bare_parameter_name, fold
from bridge.model.problems import BridgeError, Problem
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION, Unknown
from bridge.terraform.lookups.addresses import names_credentials
from bridge.terraform.lookups.find import Lookup, find_lookups, lookup_blocks

CREDENTIALS = ("profile", "role_arn")
SourceName = tuple[str, str, str]  # an environment, a kind of source, and a name in one spelling


def name_of(env: str, kind: str, name: str) -> SourceName:
    return env, kind, bare_parameter_name(name) if kind.startswith("ssm") else name


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class StackNeeds:
    stack: FoundStack
    inputs: Inputs
    wants: Mapping[str, NeededValue]  # by parameter
    takes_env: Sequence[str]  # parameters that are given the environment's name, and need no key
    reads: Mapping[SourceName, NameRead]

    @property
    def reserved(self) -> set[str]:
        """Folded keys that would feed a parameter which is not meant to have them."""
        names: set[str] = set()
        for name in self.stack.template.parameters.keys() - self.takes_env:
            if (want := self.wants.get(name)) is None:
                names |= feeding_names(name)
            elif want.gaps:
                names |= feeding_names(name) - {fold(name)}
        return names


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class RootLookups:
    root: FoundRoot
    scopes: Mapping[str, ModuleScope]
    lookups: Sequence[Lookup]


def stack_needs(stack: FoundStack, repository: Repository, notes: list[Problem]) -> StackNeeds:
    inputs, targets = stack.inputs(repository.targets, notes), repository.targets
    is_env = dict.fromkeys(inputs.envs, Address("value", ENV))
    takes_env = [name for name, sources in inputs.sources.items() if sources == is_env]
    wants = {
        name: NeededValue(
            name=name,
            consumer=stack.name,
            is_stack=True,
            sources=sources,
            at=stack.template.parameters[name].at,
            gaps=frozenset(inputs.envs) - sources.keys(),
        )
        for name, sources in inputs.sources.items()
        if name not in takes_env
    }
    reads: dict[SourceName, NameRead] = {}
    for env in inputs.envs if repository.roots else ():
        for region in targets.regions[env]:
            given: dict[str, str | None] = dict.fromkeys(inputs.held_back.get(env, ()))
            for name, sources in inputs.sources.items():
                given[name] = targets.fill(sources[env].name, env).replace(REGION, region) if env in sources else None
            try:
                for read in names_read(stack.template, given, region=region, children=repository.templates):
                    for spelling in (read.name, read.name.replace(region, REGION)):
                        reads.setdefault(name_of(env, read.kind, spelling), read)
            except BridgeError as cause:
                notes += cause.problems
    return StackNeeds(stack=stack, inputs=inputs, wants=wants, takes_env=takes_env, reads=reads)


def root_lookups(root: FoundRoot, repository: Repository, stacks: Sequence[StackNeeds]) -> RootLookups:
    scopes = root.scopes(repository.targets)
    homes = {env: root.regions(env, repository.targets.regions) for env in scopes}

    def settled(address: Address, env: str) -> Address:
        """A region is written only where it is not simply the target's."""
        region = repository.targets.fill(address.get("region") or "", env)
        name = name_of(env, address.kind, repository.targets.fill(address.name, env))
        is_shared = [region] == homes[env] and any(name in stack.reads for stack in stacks)
        if is_shared or region in (REGION, repository.targets.only_region(env)):
            address = address.changed(region=None)
        return address.changed(state=relative_state(address.get("state"), repository.top))

    lookups = [
        replace(lookup, addresses={env: settled(address, env) for env, address in lookup.addresses.items()})
        for lookup in find_lookups(scopes, repository.modules)
    ]
    return RootLookups(root=root, scopes=scopes, lookups=[_with_outputs_known(lookup) for lookup in lookups])


def relative_state(state: str | None, top: Path) -> str | None:
    return state if state is None or "://" in state else Path(os.path.relpath(state, top)).as_posix()


def unreached(repository: Repository, roots: Sequence[RootLookups]) -> list[Lookup]:
    """Look-ups in modules that no root here calls."""
    reached = {lookup.block for root in roots for lookup in root.lookups}
    failure = Unknown("it is in a module that no root here calls", "run init in a folder that also holds the caller")
    return [
        Lookup(block=block, calls=(), addresses={}, failure=failure, uses=())
        for module in repository.modules.values()
        for block in lookup_blocks(module)
        if block not in reached
    ]


def common_credentials(repository: Repository, roots: Sequence[RootLookups]) -> dict[str, dict[str, str]]:
    """For each environment, the profile and the role that all its look-ups share."""
    found: dict[str, set[tuple[str | None, ...]]] = {}
    for lookup in (lookup for root in roots for lookup in root.lookups):
        for env, address in lookup.addresses.items():
            if address.kind != "terraform_output" or "://" in (address.get("state") or ""):
                plain = repository.targets.plain(address, env)
                found.setdefault(env, set()).add(tuple(map(plain.get, CREDENTIALS)))
    shared = {env: options.pop() for env, options in found.items() if len(options) == 1}
    return {
        env: {name: text for name, text in zip(CREDENTIALS, texts, strict=True) if text}
        for env, texts in shared.items()
        if not any(mark in (text or "") for text in texts for mark in (REGION, ACCOUNT))
    }


def lookup_wants(
    root: FoundRoot, lookup: Lookup, credentials: Mapping[str, Mapping[str, str]]
) -> Iterator[tuple[str | None, NeededValue]]:
    """One want; or, for a stack or a state, one for each output that is used."""
    addresses = {
        env: address.changed(**dict.fromkeys(credentials.get(env, ()))) for env, address in lookup.addresses.items()
    }
    avoid = frozenset(name for variable in variable_names(root.module) for name in feeding_names(variable))
    for output in _outputs(lookup) if addresses else ():
        sources = {env: each._replace(name=each.name + (output or "")) for env, each in addresses.items()}
        label = lookup.block.labels[1]
        if not says_something(label):
            label = next(
                (part for part in reversed(next(iter(sources.values())).name.split("/")) if words(part)), label
            )
        yield (
            output,
            NeededValue(
                name=output or label,
                consumer=root.name,
                is_stack=False,
                sources=sources,
                at=lookup.block.at,
                avoid=avoid,
            ),
        )


def needs_account_guard(root: FoundRoot, addresses: Iterable[Address]) -> bool:
    """Whether the provider names credentials, and the environment's are to read in their place."""
    bare = (each for each in addresses if each.kind != "terraform_output" and not any(map(each.get, CREDENTIALS)))
    return root.provider is not None and names_credentials(root.provider) and any(bare)


def credentials_note(found: RootLookups) -> Problem | None:
    addresses = (address for lookup in found.lookups for address in lookup.addresses.values())
    if found.root.provider and needs_account_guard(found.root, addresses):
        message = "this provider may use credentials of its own, which parambridge does not inherit"
        fix = "if it does, set `role_arn` or `profile` on each environment"
        return Problem(message=message, at=found.root.provider.at, fix=fix)
    return None


def _outputs(lookup: Lookup) -> list[str | None]:
    if lookup.block.labels[0] not in ("aws_cloudformation_stack", "terraform_remote_state"):
        return [None]
    return list(dict.fromkeys(use.output for use in lookup.uses if use.output))


def _with_outputs_known(lookup: Lookup) -> Lookup:
    if lookup.failure or _outputs(lookup):
        return lookup
    if lookup.uses:
        failure = Unknown(f"{lookup.uses[0].at} does not say which output it reads")
    else:
        failure = Unknown("nothing reads its outputs", "delete the data source")
    return replace(lookup, addresses={}, failure=failure)
