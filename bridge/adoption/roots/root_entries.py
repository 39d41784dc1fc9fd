"""Write the manifest's `terraform`, with the way in which `status` reaches each root's state."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bridge.adoption.roots.find_roots import AnyRoot
from bridge.adoption.roots.found_root import FoundRoot, FoundUnits
from bridge.adoption.roots.lookups import RootLookups
from bridge.adoption.roots.root_needs import CREDENTIALS, RootKeys, relative_state
from bridge.adoption.targets import Targets, in_every_region
from bridge.adoption.yaml_text import EnvVariables, comment_text, list_field, scalar
from bridge.manifest.root import DEFAULT_WORKSPACE
from bridge.model.problems import BridgeError
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import ENV, REGION, HclValue, UnknownValue, as_text
from bridge.terraform.hcl.module import read_file
from bridge.terraform.hcl.nodes import Block, Literal, Object, literal_text
from bridge.terraform.roots.addresses import state_address
from bridge.terraform.roots.modules import backends_of

_BACKEND_FILE = re.compile(r".*\.tfbackend|.*backend.*\.(hcl|conf|config|tfvars)")
_Fields = dict[str, str]  # of a root's `state`


@dataclass(frozen=True, kw_only=True, slots=True)
class _StateAccess:
    """How `status` reaches a root's state: the entry's `state`, `cli` and `workspace`."""

    state: Mapping[str, _Fields] = field(default_factory=dict)  # by environment
    cli: str | None = None
    workspace: str | None = None
    is_workspace_assumed: bool = False
    is_shared: bool = False  # several environments have the same backend


def backend_files(paths: Iterable[Path], top: Path) -> list[Path]:
    """The files that look like arguments of `terraform init -backend-config`."""
    return [path for path in paths if _BACKEND_FILE.fullmatch(path.relative_to(top).as_posix())]


def _state_access(found: RootLookups, targets: Targets, files: Iterable[Path]) -> _StateAccess:
    """Work out where a root's state is. A wrong guess shows in `status`: a state records which target it read."""
    if isinstance(found.root, FoundUnits):
        return _of_units(found, found.root, targets)
    root, backend = found.root, next(iter(backends_of(found.root.module)), None)
    own = [path for path in files if _nearest_code(path, root) == root.module.folder]
    states = {
        env: _fields(scope, _kind(backend), _config(scope, backend) | _completion(own, root, env), root)
        for env, scope in found.scopes.items()
    }
    is_known = _are_alike(states.values()) and not _is_encrypted(root)
    is_one_place = len({targets.fill(fields.get("path", ""), env) for env, fields in states.items()}) == 1
    # Several environments cannot share one state, so they are most likely workspaces.
    is_assumed = not root.workspaces and root.tells_envs_apart and len(states) > 1 and is_known and is_one_place
    workspace = ENV if root.workspaces or is_assumed else None
    program = "tofu" if _needs_opentofu(root, backend) else None
    if is_known:
        is_shared = is_one_place and len(states) > 1
        return _StateAccess(
            state=states, cli=program, workspace=workspace, is_workspace_assumed=is_assumed, is_shared=is_shared
        )
    # The program reads whichever backend was last initialised, so each target needs a workspace of its own.
    places = [(env, region) for env in states for region in _root_regions(found, targets, env)]
    if len(places) == (len(states) if workspace else 1):
        return _StateAccess(cli=program or "terraform", workspace=workspace or _cloud_workspace(backend))
    return _StateAccess()


def _root_regions(found: RootLookups, targets: Targets, env: str) -> list[str]:
    """The regions of the environment that the manifest puts the root in."""
    known = [found.root.regions(root_env, targets.regions) for root_env in found.envs]
    return [region for region in targets.regions[env] if not all(known) or any(region in regions for regions in known)]


def _of_units(found: RootLookups, root: FoundUnits, targets: Targets) -> _StateAccess:
    by_env: dict[str, dict[str, _Fields]] = {}
    for place, placed in root.places(targets).items():
        scope, backend = found.scopes[place], placed.unit.backend
        is_plain = backend and backend.name == "s3" and placed.scope.workspace == DEFAULT_WORKSPACE
        config = dict(backend.config) if backend and isinstance(backend.config, Mapping) else {}
        fields = _fields(scope, "s3", config, root) if is_plain and not _is_encrypted(root) else {}
        by_env.setdefault(scope.env, {})[placed.region or ""] = fields
    every = [fields for by_region in by_env.values() for fields in by_region.values()]
    if _are_alike(every):
        states = {
            env: {
                name: in_every_region({region: state[name] for region, state in by_region.items()}) or ""
                for name in every[0]
            }
            for env, by_region in by_env.items()
        }
        if all(all(fields.values()) for fields in states.values()):
            return _StateAccess(state=states, cli="terragrunt")
    places = sum(len(_root_regions(found, targets, env)) for env in found.envs)
    has_own_folders = places == len({placed.unit.folder for placed in root.places(targets).values()})
    return _StateAccess(cli="terragrunt" if has_own_folders else None)


def _are_alike(states: Collection[_Fields]) -> bool:
    """Whether all are known and have the same fields, so that one `state` can spell them."""
    return all(states) and len({tuple(fields) for fields in states}) == 1


def _kind(backend: Block | None) -> str:
    return "".join(backend.labels) or backend.kind if backend else "local"


def _config(scope: ModuleScope, backend: Block | None) -> dict[str, HclValue]:
    config = {name: scope.attempt(value) for name, value in backend.attributes.items()} if backend else {}
    for inner in backend.blocks if backend else ():
        config[inner.kind] = _config(scope, inner)
    return config


def _completion(paths: Iterable[Path], root: FoundRoot, env: str) -> dict[str, HclValue]:
    """The settings of the backend files for every environment, and then of this one's."""
    name = env.removeprefix(root.workspaces.prefix) if root.workspaces else env
    envs = {path: root.env_names.of_file(path.relative_to(root.module.folder), None) for path in paths}
    config: dict[str, HclValue] = {}
    for wanted in (None, name):
        fitting = [path for path, file_env in envs.items() if file_env == wanted]
        with suppress(BridgeError):
            settings = read_file(fitting[0]).attributes if len(fitting) == 1 else {}
            config |= {name: root.code.scope(root.module, env).attempt(value) for name, value in settings.items()}
    return config


def _nearest_code(path: Path, root: FoundRoot) -> Path | None:
    return next((folder for folder in path.parents if folder in root.code.modules), None)


def _fields(scope: ModuleScope, kind: str, config: dict[str, HclValue], root: AnyRoot) -> _Fields:
    """The fields of the entry's `state` for a backend, or none if `state` cannot describe it."""
    try:
        address = state_address(scope, kind, config, None)
        prefix = {name: as_text(value) for name, value in config.items() if name == "workspace_key_prefix"}
    except UnknownValue:
        return {}
    if "workspace_dir" in config:
        return {}
    fields = {"path": relative_state(address.get("state"), root.top) or ""}
    if kind == "s3":
        fields["region"] = address.get("region") or REGION
    return fields | {name: text for name in CREDENTIALS if (text := address.get(name))} | prefix


def _is_encrypted(root: AnyRoot) -> bool:
    return any(block.of_kind("encryption") for block in root.module.of_kind("terraform"))


def _needs_opentofu(root: FoundRoot, backend: Block | None) -> bool:
    """Whether the root has .tofu files, an encrypted state or variables in its backend, which Terraform refuses."""
    settings = backend.attributes.values() if backend else ()
    has_variables = any(not isinstance(setting, Literal | Object) and "." in setting.source for setting in settings)
    return (
        has_variables or _is_encrypted(root) or any(".tofu" in block.at.file.suffixes for block in root.module.blocks)
    )


def _cloud_workspace(backend: Block | None) -> str | None:
    chosen = backend.of_kind("workspaces") if backend and backend.kind == "cloud" else []
    return literal_text(chosen[0].attributes.get("name")) if chosen else None


def roots_section(
    roots: Sequence[RootKeys], targets: Targets, variables: EnvVariables, backend_paths: Sequence[Path]
) -> Iterator[str]:
    if with_keys := [root for root in roots if root.by_lookup]:
        yield from ("", "terraform:")
    for root in with_keys:
        yield from _root(root, targets, variables, backend_paths)
    if others := [root.found for root in roots if not root.by_lookup]:
        yield from ("", "# Terraform roots with no look-up to take over:")
        yield from (comment_text(f"  {folder}") for found in others for folder in _folders(found, targets))


def _folders(found: RootLookups, targets: Targets) -> list[str]:
    root = found.root
    units = root.places(targets).values() if isinstance(root, FoundUnits) else ()
    folders = [placed.unit.folder for placed in units] or [root.module.folder]
    return list(dict.fromkeys(folder.relative_to(root.top).as_posix() for folder in folders))


def _dir(found: RootLookups, targets: Targets, variables: EnvVariables) -> str:
    root = found.root
    if not isinstance(root, FoundUnits):
        return _folders(found, targets)[0]
    by_env = {}
    for env in found.envs:
        by_region = {placed.region or "": placed.path.as_posix() for placed in root.units_in(env)}
        by_env[env] = in_every_region(by_region) or root.first.folder(env)
    return variables.spelling("dir", by_env)


def _root(root: RootKeys, targets: Targets, variables: EnvVariables, backend_paths: Sequence[Path]) -> Iterator[str]:
    found = root.found
    yield f"  {scalar(found.root.name)}:"
    yield f"    dir: {scalar(_dir(found, targets, variables))}"
    yield from _state(_state_access(found, targets, backend_paths), targets, variables)
    if set(found.envs) != targets.regions.keys():
        yield list_field("environments", found.envs)
    regions = {env: _root_regions(found, targets, env) for env in found.envs}
    if any(len(own) < len(targets.regions[env]) for env, own in regions.items()):
        yield list_field("regions", list(dict.fromkeys(region for own in regions.values() for region in own)))
    if keys := [name for name in root.names if name not in root.optional]:
        yield list_field("keys", keys)
    if root.optional:
        yield list_field("optional_keys", root.optional)


def _state(access: _StateAccess, targets: Targets, variables: EnvVariables) -> Iterator[str]:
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
        texts = {env: state[name] for env, state in access.state.items()}
        if name != "region" or any(text not in (REGION, targets.only_region(env)) for env, text in texts.items()):
            fields[name] = scalar(variables.spelling("state" if name == "path" else f"state_{name}", texts))
    if len(fields) == 1:
        yield f"    state: {fields['path']}"
    elif fields:
        yield from ("    state:", *(f"      {name}: {text}" for name, text in fields.items()))
