"""Divide a stack's targets among the manifest's entries. One is enough, unless the targets differ in kind."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.adoption.stacks.found import why_hidden
from bridge.adoption.stacks.needs import StackNeeds
from bridge.adoption.targets import Targets, in_every_region, with_env
from bridge.manifest import Target
from bridge.model.paths import relative_path
from bridge.terraform.evaluation.values import REGION, UNWRITABLE

Field = tuple[str, str]  # a field of the entry, and a member's name or an item's number where it has any


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    targets: Sequence[Target]
    regions: Sequence[str] | None  # None for all of its environments'
    texts: Mapping[Field, Mapping[str, str]]  # by environment
    keyed: Sequence[str]  # parameters

    @property
    def envs(self) -> list[str]:
        return list(dict.fromkeys(target.env for target in self.targets))


def entries_of(found: StackNeeds, targets: Targets) -> list[Entry]:
    """Those of environments that are left out are among them, so that each is right once it is added."""
    texts = {target: dict(_texts(found, target)) for target in found.deployments}
    _pad(found, texts)
    alike: dict[object, list[Target]] = {}
    for target, its in texts.items():
        keyed = tuple(name for name in found.needs if found.is_keyed(name, target))
        alike.setdefault((frozenset(its), keyed), []).append(target)
    entries: list[Entry] = []
    for group in alike.values():
        whole = _entry(found, group, texts, targets)
        regions = dict.fromkeys(target.region for target in group)
        apart = (_entry(found, [each for each in group if each.region == one], texts, targets) for one in regions)
        entries += [whole] if whole else filter(None, apart)
    deployable = set(found.deployable)
    return sorted(entries, key=lambda entry: deployable.isdisjoint(entry.envs))


def _texts(found: StackNeeds, target: Target) -> Iterator[tuple[Field, str]]:
    deployment = found.deployments[target]

    def relative(path: Path) -> str:
        return relative_path(path, found.stack.top)

    def marked(text: str) -> str:
        """With placeholders, an environment that is added later does not get this one's file."""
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


def _pad(found: StackNeeds, texts: Mapping[Target, dict[Field, str]]) -> None:
    """Give a target what others have, where that changes nothing: a list's last item again, or a default."""
    fields = dict.fromkeys(field for its in texts.values() for field in its)
    for target, its in texts.items():
        deployment = found.deployments[target]
        for field, member in [each for each in fields if each not in its]:
            if field in ("select", "parameter_file") and (field, "0") in its:
                its[field, member] = its[field, str(int(member) - 1)]
            elif field == "parameters" and deployment.template and not deployment.files:
                parameter = deployment.template.parameters.get(member)
                is_free = member not in deployment.given and not found.is_keyed(member, target)
                if parameter and is_free and (default := parameter.default) is not None:
                    is_hidden = why_hidden(parameter, default, is_no_echo=member in deployment.no_echo)
                    if not (is_hidden or UNWRITABLE.search(default)):
                        its[field, member] = default


def _entry(
    found: StackNeeds, group: Sequence[Target], texts: Mapping[Target, Mapping[Field, str]], targets: Targets
) -> Entry | None:
    """None if `environments` and `regions` cannot name just these targets, or if a text cannot serve them all."""
    envs, regions = dict.fromkeys(each.env for each in group), dict.fromkeys(each.region for each in group)
    offered = {Target(env, region) for env in envs for region in targets.regions[env]}
    if any(each.region in regions and each not in group for each in offered):
        return None
    by_field: dict[Field, dict[str, str]] = {}
    for field in texts[group[0]]:
        for env in envs:
            text = in_every_region({each.region: texts[each][field] for each in group if each.env == env})
            if text is None:
                return None
            by_field.setdefault(field, {})[env] = text
    return Entry(
        targets=group,
        regions=None if offered <= set(group) else list(regions),
        texts=by_field,
        keyed=[name for name in found.needs if found.is_keyed(name, group[0])],
    )
