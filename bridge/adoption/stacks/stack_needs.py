"""Work out which of a stack's parameters need a key, and what its templates read for themselves."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bridge.adoption.keys import NeededValue, SourceName, ValueReader, matching_keys, source_name_in
from bridge.adoption.stacks.found_stack import FoundDeployment, FoundStack
from bridge.adoption.targets import Targets, in_every_region
from bridge.adoption.yaml_text import first_few
from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.reads import names_read
from bridge.manifest import Target
from bridge.model.address import SSM, Address
from bridge.model.consumer import Consumer
from bridge.model.credentials import why_credential
from bridge.model.problems import BridgeError, Position, Problem
from bridge.model.reads import Read
from bridge.terraform.evaluation.values import REGION, name_problem

_PARAMETER_NAME = re.compile(r"(arn:([^:]*:){4})?[\w./-]+", re.ASCII)


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class StackNeeds:
    """One stack in all of its targets, with the keys that it needs and the sources that its templates read."""

    stack: FoundStack
    deployments: Mapping[Target, FoundDeployment]
    needs: Mapping[str, NeededValue]  # by parameter
    reads: Mapping[SourceName, Read]
    todos: Sequence[Problem]

    @property
    def left_out(self) -> dict[str, list[str]]:
        """The environments in which some parameters would get another value than today, with those parameters."""
        return _left_out(self.deployments)

    @property
    def deployable(self) -> list[str]:
        left_out = self.left_out
        return list(dict.fromkeys(target.env for target in self.deployments if target.env not in left_out))

    @property
    def lacks_name(self) -> bool:
        return any(deployment.lacks_name for deployment in self.deployments.values())

    @property
    def reserved(self) -> set[str]:
        """The folded keys that would bind a parameter by accident. Even a file's value gives way to such a key."""
        names = set(self.stack.other_parameters)
        for target, deployment in self.deployments.items():
            for name in deployment.parameters:
                if not (self.is_keyed(name, target) or self.literal(name, target) is not None):
                    names.add(name)
        return {key for name in names for key in matching_keys(name)}

    def is_keyed(self, name: str, target: Target) -> bool:
        return name in self.needs and target.env in self.needs[name].sources

    def literal(self, name: str, target: Target) -> str | None:
        """The text that the stack's `parameters` must give, since neither a file nor a key does."""
        deployment = self.deployments[target]
        given = deployment.given.get(name)
        is_held = given and (given.is_assumed or not deployment.files) and not self.is_keyed(name, target)
        return given.text if given and is_held else None


def stack_needs(stack: FoundStack, targets: Targets, *, with_reads: bool, problems: list[Problem]) -> StackNeeds:
    deployments = {target: stack.deployment(target) for target in stack.targets(targets)}
    todos = [*_inferred_targets(stack, targets, _left_out(deployments)), *stack.todos(targets)]
    problems += (*stack.problems(), *_value_problems(stack, deployments), *todos)
    parameters = {
        name: parameter for deployment in deployments.values() for name, parameter in deployment.parameters.items()
    }
    needs = {name: need for name, parameter in parameters.items() if (need := _need(stack, parameter, deployments))}
    reads: dict[SourceName, Read] = {}
    for target, deployment in deployments.items() if with_reads else ():
        try:
            for read in _reads(stack, deployment, target.region):
                if source := read.source:
                    for spelling in (source.name, source.name.replace(target.region, REGION)):
                        reads.setdefault(source_name_in(target.env, source.kind, spelling), read)
        except BridgeError as cause:
            problems += cause.problems
    return StackNeeds(stack=stack, deployments=deployments, needs=needs, reads=reads, todos=todos)


def guessed_names(stacks: Sequence[StackNeeds]) -> Iterator[Problem]:
    if names := [needs.stack.name for needs in stacks if needs.lacks_name]:
        message = f"no file gives the deployed name of {first_few(names)}, so <stack>-${{env}} is a guess"
        yield Problem(message=message, fix="give `name` to each stack that is deployed under another")


def _inferred_targets(stack: FoundStack, targets: Targets, left_out: Container[str]) -> Iterator[Problem]:
    """Warn of targets that the stack only takes from other stacks and roots. A placeholder has a TODO of its own."""
    found = stack.targets(targets)
    if stack.own_envs or targets.placeholder_env:
        what = "a region"
        found = [
            target
            for target in found
            if target.env in targets.regions_from_files and not stack.only_regions(target.env)
        ]
    else:
        what, found = "an environment", [target for target in found if target.env not in left_out]
    if found:
        message = f"no file names {what} for the stack {stack.name}, so it is put in {first_few(list(map(str, found)))}"
        yield Problem(message=message, fix="if it is not deployed there, give it `environments` or `regions`")


def _left_out(deployments: Mapping[Target, FoundDeployment]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for target, deployment in deployments.items():
        if deployment.uncertain_values:
            found[target.env] = list(dict.fromkeys([*found.get(target.env, ()), *deployment.uncertain_values]))
    return found


def _value_problems(stack: FoundStack, deployments: Mapping[Target, FoundDeployment]) -> Iterator[Problem]:
    lacking: dict[Parameter, dict[str, None]] = {}
    for target, deployment in deployments.items():
        yield from (given.problem for given in deployment.given.values() if given.problem)
        for name, parameter in deployment.parameters.items():
            given = deployment.given.get(name)
            if given is None and name in deployment.missing:
                lacking.setdefault(parameter, {})[target.env] = None
            elif (text := _ssm_name(parameter, deployment)) and (problem := name_problem(SSM, text)):
                at = given.at if given else parameter.at
                yield Problem(message=f"{name}: {problem.message}", at=at, fix=problem.fix)
    for parameter, envs in lacking.items():
        where = "" if len(envs) == len({target.env for target in deployments}) else f" in {', '.join(envs)}"
        message = f"{parameter.name} has no default, and no parameter file gives it a value{where}"
        fix = "add a key of the parameter's name, list it under the stack's `supplied`, or use --set"
        yield Problem(message=message, at=parameter.at, fix=fix)
    if left_out := _left_out(deployments):
        names = first_few(list(dict.fromkeys(name for uncertain in left_out.values() for name in uncertain)))
        message = f"the stack {stack.name} is left out of {', '.join(left_out)}, where {names} would get a wrong value"
        fix = "give the value, then add the environment to the stack's `environments`"
        yield Problem(message=message, at=Position(stack.path), fix=fix)


def _need(stack: FoundStack, parameter: Parameter, deployments: Mapping[Target, FoundDeployment]) -> NeededValue | None:
    """The need for a key, in the environments in which the parameter's value lives in AWS."""
    by_env: dict[str, dict[str, Address | None]] = {}
    for target, deployment in deployments.items():
        by_env.setdefault(target.env, {})[target.region] = _source(parameter.name, deployment)
    sources = {}
    for env, by_region in by_env.items():
        known = {region: source for region, source in by_region.items() if source}
        if known == by_region and (name := in_every_region({region: source.name for region, source in known.items()})):
            sources[env] = next(iter(known.values()))._replace(name=name)
    reader = ValueReader(Consumer("stack", stack.name), parameter.at)
    return NeededValue(name=parameter.name, reader=reader, sources=sources) if sources else None


def _source(name: str, deployment: FoundDeployment) -> Address | None:
    parameter = deployment.parameters.get(name)
    given = deployment.given.get(name)
    if parameter is None or (given and given.text is None):
        return given.source if given else None
    text = _ssm_name(parameter, deployment)
    if not text or name_problem(SSM, text):
        return None
    # A `sensitive` key is passed as a reference, which fits only a String.
    return None if parameter.ssm_value_type != "String" and why_credential(name, text) else Address(SSM, text)


def _ssm_name(parameter: Parameter, deployment: FoundDeployment) -> str | None:
    """The name that a typed SSM parameter is given, if it is a plain one that may be shown."""
    given = deployment.given.get(parameter.name)
    text = (given.text if given else parameter.default) or ""
    is_shown = parameter.ssm_value_type and parameter.name not in deployment.no_echo
    return text if is_shown and _PARAMETER_NAME.fullmatch(text) else None


def _reads(stack: FoundStack, deployment: FoundDeployment, region: str) -> Iterator[Read]:
    if deployment.template:
        texts = {name: None if name in deployment.no_echo else given.text for name, given in deployment.given.items()}
        yield from names_read(deployment.template, texts, region=region, children=stack.templates)
    for given in deployment.given.values():
        if given.source and given.text is None and not given.source.is_elsewhere:
            yield Read(how="parameter", source=given.source, at=given.at)
