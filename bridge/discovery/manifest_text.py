"""Write the manifest as a person would, with comments."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.discovery.inventory import Inventory
from bridge.discovery.keys import Key, common_spelling
from bridge.discovery.needed_values import RootLookups, StackNeeds, relative_state
from bridge.discovery.targets import Targets
from bridge.model.address import Address, fold
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION
from bridge.terraform.lookups.find import own_state

_OPEN, _CLOSE = "\ud803", "\ud804"  # around the name of one of an environment's vars
_VARIABLES = str.maketrans({ENV: "${env}", REGION: "${region}", ACCOUNT: "${account}", _OPEN: "${", _CLOSE: "}"})
_PLAIN = re.compile(
    r"(?!(true|false|null|yes|no|on|off|y|n)\Z)[A-Za-z/$][\w/.*${}@=+-]*(:[\w/.*${}@=+:-]*[\w}])?", re.A | re.I
)
_HEADER = """\
# Written by `parambridge init`, and yours to edit. Paths are relative to this file.
# Entries were worked out for these environments: check them before adding another. Review each TODO.
version: 1"""

_States = frozenset[tuple[str, str]]  # environments, each with a state's location


def render_manifest(inventory: Inventory) -> str:
    groups, top = _key_groups(inventory), inventory.repository.top
    states = _state_variables([key for keys in groups.values() for key in keys], inventory.targets)
    lines = [_HEADER, "", "environments:", *_environments(inventory, states)]
    for number, (heading, keys) in enumerate(groups.items()):
        lines += [""] if number else ["", "parameters:"]
        lines.append(f"  {_comment(heading)}")
        for key, comment in keys.items():
            lines += _entry(_using(key, states), comment, inventory.targets)
    if inventory.stacks:
        lines += ["", "# TODO: give `name:` to each stack whose deployed name is not <key>-${env}.", "stacks:"]
        lines += (line for stack in inventory.stacks for line in _stack(stack, inventory))
    if roots := [root for root in inventory.roots if inventory.root_keys(root)]:
        lines += ["", "terraform:", *(line for root in roots for line in _root(root, inventory))]
    if folders := [root.root.module.folder for root in inventory.roots if root not in roots]:
        lines += ["", "# Terraform roots with no look-up to take over:"]
        lines += (_comment(f"  {folder.relative_to(top).as_posix()}") for folder in folders)
    return "\n".join(lines) + "\n"


def _key_groups(inventory: Inventory) -> dict[str, dict[Key, str]]:
    """By heading, each key and its comment."""
    groups: dict[str, dict[Key, str]] = {}
    for key, readers in inventory.shared.items():
        comment = _some(list(dict.fromkeys(map(str, readers))))
        groups.setdefault("Read by both CloudFormation and Terraform", {})[key] = comment
    for key in inventory.keys:
        if key not in inventory.shared:
            first, *others = dict.fromkeys(str(need.reader) for need in key.needs)
            groups.setdefault(f"For {first}", {})[key] = f"also {_some(others)}" if others else ""
    return groups


def _states(key: Key) -> _States:
    return frozenset((env, state) for env, address in key.sources.items() if (state := address.get("state")))


def _state_variables(keys: Iterable[Key], targets: Targets) -> dict[_States, str]:
    """A state that several keys read, and that ${env} cannot spell, is written once for each environment."""
    counts = Counter(
        _states(key) for key in keys if _states(key) and len(common_spelling(key, targets)[1]) < len(key.sources)
    )
    repeated = [states for states, count in counts.items() if count > 1]
    return {states: f"state{number}" for number, states in enumerate(repeated, 1)}


def _using(key: Key, states: Mapping[_States, str]) -> Key:
    if not (name := states.get(_states(key))):
        return key
    return replace(key, sources={env: each.changed(state=_OPEN + name + _CLOSE) for env, each in key.sources.items()})


def _environments(inventory: Inventory, states: Mapping[_States, str]) -> Iterator[str]:
    repository = inventory.repository
    for env, regions in repository.targets.regions.items():
        todo = "  # TODO: a placeholder; no file names an environment" * repository.is_env_placeholder
        yield f"  {_scalar(env)}:{todo}"
        todo = "  # TODO: a placeholder; no file names a region" * (env in repository.without_region)
        yield f"    regions: {_list(regions)}{todo}"
        for name, text in inventory.credentials.get(env, {}).items():
            yield f"    {name}: {_scalar(text)}  # as the Terraform code reads"
        if own := [(name, dict(each)[env]) for each, name in states.items() if env in dict(each)]:
            yield "    vars:"
            yield from (f"      {name}: {_scalar(state)}" for name, state in own)


def _entry(key: Key, comment: str, targets: Targets) -> Iterator[str]:
    base, covered = common_spelling(key, targets)
    # An override changes only the fields that it names, so a base must have none that an override lacks.
    has_base = (
        len(key.sources) == len(targets.regions)
        and len(covered) >= min(2, len(key.sources))
        and len({tuple(dict(address.selectors)) for address in key.sources.values()}) == 1
    )
    overrides = {
        env: base if env in covered and len(covered) > 1 else key.sources[env]
        for env in targets.regions
        if env in key.sources and not (has_base and env in covered)
    }
    tail = f"  {_comment(comment)}" if comment else ""
    if has_base and not overrides and base.is_parameter and not base.selectors:
        yield f"  {_scalar(key.name)}: {_scalar(base.name)}{tail}"
        return
    yield f"  {_scalar(key.name)}:{tail}"
    if has_base:
        yield from (f"    {pair}" for pair in _fields(base, in_flow=False))
    if overrides:
        yield "    environments:"
        for env, address in overrides.items():
            yield f"      {_scalar(env)}: {_flow(address)}"


def _flow(address: Address) -> str:
    return "{" + ", ".join(_fields(address, in_flow=True)) + "}"


def _fields(address: Address, *, in_flow: bool) -> Iterator[str]:
    for name, text in ((address.kind, address.name), *address.selectors):
        yield f"{name}: {_list(text.split(',')) if name == 'owners' else _scalar(text, in_flow=in_flow)}"


def _stack(found: StackNeeds, inventory: Inventory) -> Iterator[str]:
    stack, inputs = found.stack, found.inputs
    yield f"  {_scalar(stack.name)}:"
    todos = [
        f"give a value to {_some(names)} in {env}, then add {env} to `environments`"
        for env, names in inputs.left_out.items()
    ]
    if inputs.missing:
        todos.append(f"give a value to {_some(inputs.missing)}")
    if inputs.env_warning:
        todos.append(f"{inputs.env_warning.message}; {inputs.env_warning.fix}")
    yield from (f"    {_comment(f'TODO: {todo}.')}" for todo in todos)
    yield f"    template: {_scalar(stack.template.path.relative_to(stack.top).as_posix())}"
    if inputs.deployable != list(inventory.targets.regions):
        yield _list_field("environments", inputs.deployable)
    keys = {name: inventory.key_of[need].name for name, need in found.needs.items()}
    bindings = dict.fromkeys(found.takes_env, _flow(Address("value", ENV)))
    bindings |= {name: _scalar(key) for name, key in keys.items() if fold(name) != fold(key)}
    if bindings:
        yield "    parameters:"
        yield from (f"      {_scalar(name)}: {bound}" for name, bound in bindings.items())


def _root(found: RootLookups, inventory: Inventory) -> Iterator[str]:
    root = found.root
    yield f"  {_scalar(root.name)}:"
    yield f"    dir: {_scalar(root.module.folder.relative_to(root.top).as_posix())}"
    # In several environments, the command line or a workspace completes the backend.
    if len(root.own_envs) == 1 and (state := own_state(found.scopes[root.own_envs[0]])):
        yield f"    state: {_scalar(relative_state(state, root.top) or state)}"
    if list(found.scopes) != list(inventory.targets.regions):
        yield _list_field("environments", list(found.scopes))
    yield _list_field("keys", inventory.root_keys(found))


def _list_field(name: str, items: Sequence[str]) -> str:
    line = f"    {name}: {_list(items)}"
    return line if len(line) <= 120 else f"    {name}:" + "".join(f"\n      - {_scalar(item)}" for item in items)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def readable(text: str) -> str:
    """The text with its placeholders as the manifest spells them."""
    return text.replace("${", "$${").translate(_VARIABLES)


def _scalar(text: str, *, in_flow: bool = False) -> str:
    text = readable(text)
    if _PLAIN.fullmatch(text) and not (in_flow and any(each in text for each in "{}:")):
        return text
    return '"' + _printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(_scalar(item, in_flow=True) for item in items)}]"


def _comment(text: str) -> str:
    return f"# {_printable(text)}"


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
