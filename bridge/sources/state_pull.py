"""Ask Terraform, OpenTofu or Terragrunt for a state, without creating one."""

from dataclasses import replace

from bridge.aws.client import Aws
from bridge.manifest.root import DEFAULT_WORKSPACE, Cli
from bridge.sources.root_programs import noise, run, workspaces
from bridge.sources.terragrunt_workspaces import for_reading
from bridge.terraform_state.outputs import State, StateError, parse_state

_PULL = "state pull"


def pull_state(aws: Aws, cli: Cli) -> State | None:
    """None where the state, or its workspace, does not exist."""
    if (reader := for_reading(aws, cli) if cli.program == "terragrunt" else _in_workspace(aws, cli)) is None:
        return None
    data = run(aws, reader, _PULL).strip()
    try:
        return parse_state(data) if data else None
    except StateError:
        raise noise(cli, _PULL, "the state") from None


def _in_workspace(aws: Aws, cli: Cli) -> Cli | None:
    """`state pull` creates a workspace that does not exist."""
    workspace = cli.workspace or DEFAULT_WORKSPACE
    exists = workspace == DEFAULT_WORKSPACE or workspace in workspaces(aws, replace(cli, workspace=None))
    return replace(cli, workspace=workspace) if exists else None
