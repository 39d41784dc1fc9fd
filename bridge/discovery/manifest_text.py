"""Write the manifest as a person would, with comments."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.discovery.keys import Key, common_spelling
from bridge.discovery.repository import Repository
from bridge.discovery.targets import Targets
from bridge.model.address import Address
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION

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
Fields = dict[str, str | Sequence[str] | Mapping[str, str | Address]]


@dataclass(frozen=True, kw_only=True, slots=True)
class ConsumerSection:
    """A stack or a root."""

    name: str
    fields: Fields
    comments: Sequence[str] = ()


def render_manifest(
    repository: Repository,
    *,
    credentials: Mapping[str, Mapping[str, str]],
    key_groups: Mapping[str, Mapping[Key, str]],
    stacks: Sequence[ConsumerSection],
    roots: Sequence[ConsumerSection],
    idle_roots: Sequence[str],
) -> str:
    """`key_groups` has, under each heading, keys and their comments."""
    states = _state_variables([key for keys in key_groups.values() for key in keys], repository.targets)
    lines = [_HEADER, "", "environments:", *_environments(repository, credentials, states)]
    if any(key_groups.values()):
        lines += ["", "parameters:"]
        for number, (heading, keys) in enumerate(group for group in key_groups.items() if group[1]):
            lines += [*[""] * bool(number), f"  {_comment(heading)}"]
            lines += (
                line
                for key, comment in keys.items()
                for line in _entry(_using(key, states), comment, repository.targets)
            )
    if stacks:
        lines += ["", "# TODO: give `name:` to each stack whose deployed name is not <key>-${env}.", "stacks:"]
        lines += (line for stack in stacks for line in _section(stack))
    if roots:
        lines += ["", "terraform:", *(line for root in roots for line in _section(root))]
    if idle_roots:
        lines += [
            "",
            "# Terraform roots with no look-up to take over:",
            *(_comment(f"  {each}") for each in idle_roots),
        ]
    return "\n".join(lines) + "\n"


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


def _environments(
    repository: Repository, credentials: Mapping[str, Mapping[str, str]], states: Mapping[_States, str]
) -> Iterator[str]:
    for env, regions in repository.targets.regions.items():
        yield (
            f"  {_scalar(env)}:"
            + "  # TODO: a placeholder; no file names an environment" * repository.is_env_placeholder
        )
        todo = "  # TODO: a placeholder; no file names a region" * (env in repository.without_region)
        yield f"    regions: {_list(regions)}{todo}"
        for name, text in credentials.get(env, {}).items():
            yield f"    {name}: {_scalar(text)}  # as the Terraform code reads"
        if own := [
            f"      {name}: {_scalar(state)}" for each, name in states.items() for its, state in each if its == env
        ]:
            yield from ("    vars:", *own)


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
    if has_base and not overrides and base.kind == "ssm" and not base.selectors:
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


def _section(section: ConsumerSection) -> Iterator[str]:
    yield f"  {_scalar(section.name)}:"
    yield from (f"    {_comment(comment)}" for comment in section.comments)
    for name, value in section.fields.items():
        if isinstance(value, str):
            yield f"    {name}: {_scalar(value)}"
        elif isinstance(value, Mapping):
            yield f"    {name}:"
            for inner, bound in value.items():
                yield f"      {_scalar(inner)}: {_flow(bound) if isinstance(bound, Address) else _scalar(bound)}"
        elif len(line := f"    {name}: {_list(value)}") <= 120:
            yield line
        else:
            yield f"    {name}:"
            yield from (f"      - {_scalar(item)}" for item in value)


def readable(text: str) -> str:
    """As the manifest spells it."""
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
