"""Write the manifest's `terraform`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.adoption.env_variables import EnvVariables
from bridge.adoption.roots.backends import StateAccess, root_regions, state_access
from bridge.adoption.roots.keys import RootKeys
from bridge.adoption.roots.lookups import RootLookups
from bridge.adoption.roots.units import FoundUnits
from bridge.adoption.targets import Targets, in_every_region
from bridge.adoption.yaml_text import comment_text, list_field, scalar
from bridge.terraform.evaluation.values import REGION


def roots_section(
    roots: Sequence[RootKeys], targets: Targets, variables: EnvVariables, backend_files: Sequence[Path]
) -> Iterator[str]:
    if with_keys := [root for root in roots if root.of]:
        yield from ("", "terraform:")
    for root in with_keys:
        yield from _root(root, targets, variables, backend_files)
    if others := [root.found for root in roots if not root.of]:
        yield from ("", "# Terraform roots with no look-up to take over:")
        yield from (comment_text(f"  {folder}") for found in others for folder in _folders(found, targets))


def _folders(found: RootLookups, targets: Targets) -> list[str]:
    root = found.root
    units = root.places(targets).values() if isinstance(root, FoundUnits) else ()
    folders = [each.unit.folder for each in units] or [root.module.folder]
    return list(dict.fromkeys(folder.relative_to(root.top).as_posix() for folder in folders))


def _dir(found: RootLookups, targets: Targets, variables: EnvVariables) -> str:
    root = found.root
    if not isinstance(root, FoundUnits):
        return _folders(found, targets)[0]
    by_env = {
        env: in_every_region({each.region or "": each.unit.folder.relative_to(root.top).as_posix() for each in units})
        for env in found.envs
        for units in [root.units_in(env)]
    }
    return variables.spelling("dir", {env: text or root.first.folder(env) for env, text in by_env.items()})


def _root(root: RootKeys, targets: Targets, variables: EnvVariables, backend_files: Sequence[Path]) -> Iterator[str]:
    found = root.found
    yield f"  {scalar(found.root.name)}:"
    yield f"    dir: {scalar(_dir(found, targets, variables))}"
    yield from _state(state_access(found, targets, backend_files), targets, variables)
    if set(found.envs) != targets.regions.keys():
        yield list_field("environments", found.envs)
    regions = {env: root_regions(found, targets, env) for env in found.envs}
    if any(len(own) < len(targets.regions[env]) for env, own in regions.items()):
        yield list_field("regions", list(dict.fromkeys(region for own in regions.values() for region in own)))
    if keys := [name for name in root.names if name not in root.optional]:
        yield list_field("keys", keys)
    if root.optional:
        yield list_field("optional_keys", root.optional)


def _state(access: StateAccess, targets: Targets, variables: EnvVariables) -> Iterator[str]:
    if not (access.state or access.cli):
        yield "    # TODO: give `state` or `cli`, so that `status` can read what was applied."
    if access.cli:
        yield f"    cli: {access.cli}"
    if access.workspace:
        assumed = "assumed, since one backend serves every environment"
        todo = f"  # TODO: {assumed if access.is_workspace_assumed else 'compare with `terraform workspace list`'}"
        yield f"    workspace: {scalar(access.workspace)}{todo}"
    elif access.is_shared:
        yield "    # TODO: one state cannot serve several environments: give `workspace` or `environments`."
    fields = {}
    for name in next(iter(access.state.values()), ()):
        texts = {env: each[name] for env, each in access.state.items()}
        if name != "region" or any(text not in (REGION, targets.only_region(env)) for env, text in texts.items()):
            fields[name] = scalar(variables.spelling("state" if name == "path" else f"state_{name}", texts))
    if len(fields) == 1:
        yield f"    state: {fields['path']}"
    elif fields:
        yield from ("    state:", *(f"      {name}: {text}" for name, text in fields.items()))
