"""Which workspaces a run of Terragrunt would read. To read one that does not exist creates its state.

Terragrunt hands TF_WORKSPACE on to a unit's dependencies, and any unit may set another in `extra_arguments`.
"""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bridge.aws.client import Aws
from bridge.document import read_bytes
from bridge.manifest.root import DEFAULT_WORKSPACE, Cli
from bridge.model.problems import BridgeError, error, shown
from bridge.sources.root_programs import has_workspace, run_in_root, unexpected_output, workspaces

_VARIABLE = "TF_WORKSPACE"
# It reads no state, and lists each unit after its dependencies.
_FIND = "find --json --dag --reading --no-filters-file --filter '{.}...'"
_RENDER = "render --json --no-auto-init --non-interactive"


class _Unit(NamedTuple):
    cli: Cli
    may_set_workspace: bool


def for_reading(aws: Aws, cli: Cli) -> Cli | None:
    """How to run Terragrunt so that it reads the unit's state. None if its workspace does not exist."""
    unit, dependencies = _units(aws, cli)
    handed = cli.workspace or DEFAULT_WORKSPACE
    if not (stop := _stop(aws, dependencies, handed)):
        own = _set_by(aws, unit, handed)
        # Few units set it for `state` too. The state is where `apply` puts it.
        workspace = own.get("state") or cli.workspace or own.get("apply") or DEFAULT_WORKSPACE
        _check_agreement(cli, workspace)
        if not has_workspace(aws, replace(cli, workspace=handed), workspace):
            return None
        if "state" in own or workspace == handed:
            return replace(cli, workspace=handed)
        if not (stop := _stop(aws, dependencies, workspace)):
            return replace(cli, workspace=workspace)
        handed = workspace
    return _without_the_variable(aws, unit, dependencies, handed, stop)


def _without_the_variable(
    aws: Aws, unit: _Unit, dependencies: list[_Unit], workspace: str, stop: BridgeError
) -> Cli | None:
    """Each dependency then keeps its own workspace, and the unit must come to the right one by itself."""
    if other := _stop(aws, dependencies, None):
        raise other
    plain, own = replace(unit.cli, workspace=None), _set_by(aws, unit, None)
    if "state" in own:
        _check_agreement(unit.cli, workspace := own["state"])
    listed = workspaces(aws, plain)
    if workspace not in (*listed, DEFAULT_WORKSPACE):
        return None
    if "state" in own or (listed.get(workspace) and "workspace" not in own):
        return plain
    raise stop


def _stop(aws: Aws, dependencies: list[_Unit], handed: str | None) -> BridgeError | None:
    """Why a run with this TF_WORKSPACE would create a state. Each unit is run only after those that it reads."""
    for dependency in dependencies:
        cli = replace(dependency.cli, workspace=handed)
        for workspace in filter(None, (handed, _set_by(aws, dependency, handed).get("output"))):
            if not has_workspace(aws, cli, workspace):
                message = (
                    f"Terragrunt would create the workspace {workspace} in the dependency {shown(cli.folder)}, "
                    "so this root's state is not read"
                )
                way = "select the root's workspace in its unit" if workspace == handed else "apply that dependency"
                return error(message, at=cli.at, fix=f"name the root's `state` in the manifest, or {way}")
    return None


def _check_agreement(cli: Cli, workspace: str) -> None:
    if cli.workspace not in (None, workspace):
        message = f"the unit {shown(cli.folder)} sets {_VARIABLE} to {workspace}, and its root has {cli.workspace}"
        raise error(message, at=cli.at, fix="correct the root's `workspace`, or name its `state` in the manifest")


def _units(aws: Aws, cli: Cli) -> tuple[_Unit, list[_Unit]]:
    """The unit, and all that it depends on."""
    units: dict[str, _Unit] = {}
    try:
        for found in json.loads(run_in_root(aws, replace(cli, workspace=None), _FIND)):
            folder = Path(os.path.normpath(cli.folder / found["path"]))
            files = [*folder.glob("terragrunt.hcl*"), *(cli.folder / name for name in found.get("reading", ()))]
            may_set = any(_VARIABLE.encode() in read_bytes(path) for path in files if path.is_file())
            units[found["path"]] = _Unit(cli if found["path"] == "." else replace(cli, folder=folder), may_set)
    except (ValueError, TypeError, LookupError):
        raise unexpected_output(cli, _FIND, "a list of units") from None
    return units.pop(".", _Unit(cli, True)), list(units.values())


def _set_by(aws: Aws, unit: _Unit, handed: str | None) -> dict[str, str]:
    """By command, the workspace that the unit sets. Terragrunt reads the unit's dependencies to tell."""
    cli = replace(unit.cli, workspace=handed)

    def ask() -> dict[str, str]:
        try:
            terraform = json.loads(run_in_root(aws, cli, _RENDER)).get("terraform") or {}
            return {
                command: workspace
                for section in (terraform.get("extra_arguments") or {}).values()
                if (workspace := (section["env_vars"] or {}).get(_VARIABLE))
                for command in section["commands"] or ()
            }
        except (ValueError, TypeError, LookupError, AttributeError):
            raise unexpected_output(cli, _RENDER, "the unit's settings") from None

    return aws.once(("workspaces set", cli), ask) if unit.may_set_workspace else {}
