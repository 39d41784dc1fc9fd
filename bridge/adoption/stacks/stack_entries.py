"""Write the manifest's `stacks`. A stack has one entry, unless its targets differ in kind."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from bridge.adoption.keys import NeededValue
from bridge.adoption.names import key_name
from bridge.adoption.stacks.found_stack import LITERAL, why_hidden
from bridge.adoption.stacks.stack_needs import StackNeeds
from bridge.adoption.targets import Targets, in_every_region, with_env
from bridge.adoption.yaml_text import EnvVariables, comment_text, first_few, flow_mapping, list_field, scalar
from bridge.manifest import Target
from bridge.model.address import Address, fold
from bridge.model.paths import relative_path
from bridge.terraform.evaluation.values import ENV, REGION, UNWRITABLE

_EntryField = tuple[str, str]  # a field of the entry, and a member's name or an item's number where it has any
_NAME_TODO = "# TODO: give `name:` to each stack whose deployed name is not <key>-${env}, unless its files give one."


@dataclass(frozen=True, kw_only=True, slots=True)
class _StackEntry:
    """One entry of `stacks`: the targets that it serves, and the text of each of its fields."""

    targets: Sequence[Target]
    regions: Sequence[str] | None  # None for all of its environments'
    texts: Mapping[_EntryField, Mapping[str, str]]  # by environment
    keyed: Sequence[str]  # parameters

    @property
    def envs(self) -> list[str]:
        return list(dict.fromkeys(target.env for target in self.targets))


def _entries_of(found: StackNeeds, targets: Targets) -> list[_StackEntry]:
    """Divide a stack's targets among entries. A left-out environment has one too, which is right once it is added."""
    texts = {target: dict(_texts(found, target)) for target in found.deployments}
    _pad(found, texts)
    alike: dict[object, list[Target]] = {}
    for target, own_texts in texts.items():
        keyed = tuple(name for name in found.needs if found.is_keyed(name, target))
        alike.setdefault((frozenset(own_texts), keyed), []).append(target)
    entries: list[_StackEntry] = []
    for group in alike.values():
        whole = _entry(found, group, texts, targets)
        regions = dict.fromkeys(target.region for target in group)
        apart = (
            _entry(found, [member for member in group if member.region == region], texts, targets) for region in regions
        )
        entries += [whole] if whole else filter(None, apart)
    deployable = set(found.deployable)
    return sorted(entries, key=lambda entry: deployable.isdisjoint(entry.envs))


def _texts(found: StackNeeds, target: Target) -> Iterator[tuple[_EntryField, str]]:
    deployment = found.deployments[target]

    def relative(path: Path) -> str:
        return relative_path(path, found.stack.top)

    def marked(text: str) -> str:
        """Add placeholders, so that an environment that is added later does not get this one's file."""
        spelled = with_env(text.replace(target.region, REGION), target.env)
        return text if UNWRITABLE.search(spelled) else spelled

    yield ("template" if deployment.template else "cdk", ""), relative(deployment.path)
    yield from ((("select", str(number)), glob) for number, glob in enumerate(deployment.select))
    if deployment.name and not deployment.files:
        yield ("name", ""), deployment.name
    for number, path in enumerate(deployment.files):
        yield ("parameter_file", str(number)), marked(relative(path))
    if deployment.section:
        yield ("config_env", ""), marked(deployment.section)
    yield from ((("nested", name), relative(path)) for name, path in deployment.nested.items())
    for name, given in deployment.given.items():
        if (text := found.literal(name, target)) is not None:
            yield ("parameters", name), marked(text) if given.is_assumed else text
        elif given.keeps_previous and not deployment.files:
            yield ("supplied", name), name


def _pad(found: StackNeeds, texts: Mapping[Target, dict[_EntryField, str]]) -> None:
    """Give a target what others have, where that changes nothing: a list's last item again, or a default."""
    fields = dict.fromkeys(field for own_texts in texts.values() for field in own_texts)
    for target, own_texts in texts.items():
        deployment = found.deployments[target]
        for field, member in [key for key in fields if key not in own_texts]:
            if field in ("select", "parameter_file") and (field, "0") in own_texts:
                own_texts[field, member] = own_texts[field, str(int(member) - 1)]
            elif field == "parameters" and not deployment.files:
                parameter = deployment.parameters.get(member)
                is_free = member not in deployment.given and not found.is_keyed(member, target)
                if parameter and is_free and (default := parameter.default) is not None:
                    is_hidden = why_hidden(parameter, default, is_no_echo=member in deployment.no_echo)
                    if not (is_hidden or UNWRITABLE.search(default)):
                        own_texts[field, member] = default


def _entry(
    found: StackNeeds, group: Sequence[Target], texts: Mapping[Target, Mapping[_EntryField, str]], targets: Targets
) -> _StackEntry | None:
    """One entry for just these targets, unless `environments`, `regions` or one of its texts cannot fit them."""
    envs, regions = dict.fromkeys(target.env for target in group), dict.fromkeys(target.region for target in group)
    offered = {Target(env, region) for env in envs for region in targets.regions[env]}
    if any(target.region in regions and target not in group for target in offered):
        return None
    by_field: dict[_EntryField, dict[str, str]] = {}
    for field in texts[group[0]]:
        for env in envs:
            text = in_every_region({target.region: texts[target][field] for target in group if target.env == env})
            if text is None:
                return None
            by_field.setdefault(field, {})[env] = text
    return _StackEntry(
        targets=group,
        regions=None if offered <= set(group) else list(regions),
        texts=by_field,
        keyed=[name for name in found.needs if found.is_keyed(name, group[0])],
    )


def stacks_section(
    stacks: Sequence[StackNeeds], key_names: Mapping[NeededValue, str], targets: Targets, variables: EnvVariables
) -> Iterator[str]:
    if any(found.deployments for found in stacks):
        yield from ("", *[_NAME_TODO] * any(found.lacks_name for found in stacks), "stacks:")
    taken = {found.stack.name.lower() for found in stacks}
    for found in stacks:
        entries = _entries_of(found, targets)
        for entry in entries:
            key = found.stack.name if entry is entries[0] else _another_key(found, entry, entries[0], taken)
            taken.add(key.lower())
            yield f"  {scalar(key)}:"
            yield from (f"    {comment_text(f'TODO: {todo}.')}" for todo in _todos(found, entry))
            yield from _fields(found, entry, key, key_names, targets, variables)


def _another_key(found: StackNeeds, entry: _StackEntry, first: _StackEntry, taken: set[str]) -> str:
    target = entry.targets[0]
    name = f"{found.stack.name}-{target.region if target.env in first.envs else target.env}"[:120]
    return next(key for key in chain([name], (f"{name}-{number}" for number in count(2))) if key.lower() not in taken)


def _todos(found: StackNeeds, entry: _StackEntry) -> Iterator[str]:
    for env, names in found.left_out.items():
        if env in entry.envs:
            yield f"give a value to {first_few(names)} in {env}, then add {env} to `environments`"
    if missing := list(dict.fromkeys(name for target in entry.targets for name in found.deployments[target].missing)):
        yield f"give a value to {first_few(missing)}"
    yield from (f"{todo.message}; {todo.fix}" for todo in found.todos)


def _fields(
    found: StackNeeds,
    entry: _StackEntry,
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
    if key != found.stack.name and all(deployment.lacks_name for deployment in deployments):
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
