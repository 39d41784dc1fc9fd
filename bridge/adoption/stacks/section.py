"""Write the manifest's `stacks`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count

from bridge.adoption.env_variables import EnvVariables
from bridge.adoption.keys import NeededValue
from bridge.adoption.names import key_name
from bridge.adoption.stacks.entries import Entry, entries_of
from bridge.adoption.stacks.found import LITERAL
from bridge.adoption.stacks.needs import StackNeeds
from bridge.adoption.targets import Targets
from bridge.adoption.yaml_text import comment_text, flow_mapping, list_field, scalar, some
from bridge.model.address import Address, fold
from bridge.terraform.evaluation.values import ENV

_NAME_TODO = "# TODO: give `name:` to each stack whose deployed name is not <key>-${env}, unless its files give one."


def stacks_section(
    stacks: Sequence[StackNeeds], key_names: Mapping[NeededValue, str], targets: Targets, variables: EnvVariables
) -> Iterator[str]:
    deployments = [each for found in stacks for each in found.deployments.values()]
    if deployments:
        yield from ("", *[_NAME_TODO] * any(each.lacks_name for each in deployments), "stacks:")
    taken = {found.stack.name.lower() for found in stacks}
    for found in stacks:
        entries = entries_of(found, targets)
        for entry in entries:
            key = found.stack.name if entry is entries[0] else _another_key(found, entry, entries[0], taken)
            taken.add(key.lower())
            yield f"  {scalar(key)}:"
            yield from (f"    {comment_text(f'TODO: {todo}.')}" for todo in _todos(found, entry))
            yield from _fields(found, entry, key, key_names, targets, variables)


def _another_key(found: StackNeeds, entry: Entry, first: Entry, taken: set[str]) -> str:
    target = entry.targets[0]
    name = f"{found.stack.name}-{target.region if target.env in first.envs else target.env}"[:120]
    return next(key for key in chain([name], (f"{name}-{number}" for number in count(2))) if key.lower() not in taken)


def _todos(found: StackNeeds, entry: Entry) -> Iterator[str]:
    for env, names in found.left_out.items():
        if env in entry.envs:
            yield f"give a value to {some(names)} in {env}, then add {env} to `environments`"
    if missing := list(dict.fromkeys(name for each in entry.targets for name in found.deployments[each].missing)):
        yield f"give a value to {some(missing)}"
    yield from (f"{todo.message}; {todo.fix}" for todo in found.todos)


def _fields(
    found: StackNeeds,
    entry: Entry,
    key: str,
    key_names: Mapping[NeededValue, str],
    targets: Targets,
    variables: EnvVariables,
) -> Iterator[str]:
    fields: dict[str, dict[str, str]] = {}
    for (field, member), texts in entry.texts.items():
        # A variable is named after its stack, so that two stacks' equal values stay apart.
        stem = key_name(key) + key_name(member if field in ("parameters", "nested") else field)
        fields.setdefault(field, {})[member] = variables.spelling(stem, texts)
    deployments = [found.deployments[target] for target in entry.targets]
    if key != found.stack.name and all(each.lacks_name for each in deployments):
        fields["name"] = {"": f"{found.stack.name}-{ENV}"}
    if fields.get("config_env") == {"": ENV}:
        del fields["config_env"]
    for field in ("template", "cdk", "select", "name", "parameter_file", "config_env"):
        if len(items := list(dict.fromkeys(fields.get(field, {}).values()))) > 1 or (items and field == "select"):
            yield list_field(field, items)
        elif items:
            yield f"    {field}: {scalar(items[0])}"
    if (envs := [env for env in entry.envs if env not in found.left_out]) != list(targets.regions):
        yield list_field("environments", envs)
    if entry.regions:
        yield list_field("regions", entry.regions)
    if "supplied" in fields:
        yield list_field("supplied", list(fields["supplied"]))
    bindings = {name: flow_mapping(Address(LITERAL, text)) for name, text in fields.get("parameters", {}).items()}
    for name in entry.keyed:
        own = key_names[found.needs[name]]
        # A binding would hide later edits to the file, so there is one only where another key could take its place.
        has_rival = any(fold(name).startswith(fold(other)) for other in key_names.values())
        if fold(name) != fold(own) and (has_rival or "parameter_file" not in fields):
            bindings[name] = scalar(own)
    yield from _mapping("parameters", bindings)
    yield from _mapping("nested", {name: scalar(text) for name, text in fields.get("nested", {}).items()})


def _mapping(field: str, members: Mapping[str, str]) -> Iterator[str]:
    if members:
        yield f"    {field}:"
        yield from (f"      {scalar(name)}: {text}" for name, text in members.items())
