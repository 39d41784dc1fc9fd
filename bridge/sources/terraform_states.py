"""Terraform state, from a local file, S3 or the root's own program."""

from dataclasses import replace
from pathlib import Path

from bridge.aws.client import Aws, Connection
from bridge.aws.errors import AwsError
from bridge.document import read_bytes
from bridge.manifest.root import DEFAULT_WORKSPACE, Cli, StateFile
from bridge.manifest.specs import TerraformOutputSpec
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError, error, nearest, suggest
from bridge.sources.fetchers import FetchContext, fetches, one_by_one
from bridge.sources.protocol import Answer, ReadFailure
from bridge.sources.root_programs import has_workspace, run_in_root, unexpected_output
from bridge.sources.terragrunt_workspaces import for_reading
from bridge.terraform_state.outputs import MAX_STATE_BYTES, State, StateError, parse_state

_PULL = "state pull"


def read_state(aws: Aws, home: Connection, folder: Path, place: StateFile | Cli) -> State | None:
    """Return a state, or None where it does not exist yet.

    `home` is the target's connection, and `folder` the manifest's.
    """
    if isinstance(place, Cli):
        return aws.once(("state", place), lambda: pull_state(aws, place))
    location = place.location
    if location.startswith("s3://"):
        connection = home.changed(region=place.region, profile=place.profile, role_arn=place.role_arn)
        reader = connection.profile, connection.role_arn
        return aws.once(("state", reader, location), lambda: _parsed(_download(aws, connection, location), place))
    if "://" in location:
        fix = "name a local file or s3://bucket/key; for any other backend, give a root `cli` in place of `state`"
        raise error(f"the state {location} cannot be read", fix=fix)
    return aws.once(("state", location), lambda: _parsed(_read_file(folder / location), place))


@fetches(TerraformOutputSpec)
@one_by_one
def fetch_output(context: FetchContext, address: Address) -> Answer:
    try:
        name, place = address.name, context.scope.state(address)
    except BridgeError as cause:  # a lock may name a root that the manifest no longer has
        return ReadFailure(message=cause.problems[0].summary, fix=cause.problems[0].fix)
    state = read_state(context.aws, context.connection, context.scope.manifest.folder, place)
    if state is None:
        return ReadFailure(message=f"{place.title} does not exist", fix="apply its root first", is_absent=True)
    if name in state.sensitive_outputs:
        fix = "keep a secret in Secrets Manager or a SecureString, and name that"
        owner = place.location if isinstance(place, StateFile) else f"root {address.get('root')}"
        return ReadFailure(message=f"the output {name} of {owner} is sensitive", fix=fix, is_secret=True)
    if name not in state.outputs:
        fix = suggest(name, state.outputs) if state.outputs else "add the output, and apply its root"
        message = f"{place.title} has no output {name}"
        return ReadFailure(message=message, fix=fix, nearest=nearest(name, state.outputs), is_absent=True)
    value = state.outputs[name]
    return Entry(type="String" if isinstance(value, str) else "StringList", value=value)


def _parsed(data: bytes, place: StateFile) -> State | None:
    try:
        return parse_state(data) if data else None
    except StateError as cause:
        raise error(f"{place.title} {cause}", fix=cause.fix) from None


def _read_file(path: Path) -> bytes:
    return read_bytes(path, limit=MAX_STATE_BYTES) if path.exists() else b""


def _download(aws: Aws, connection: Connection, location: str) -> bytes:
    bucket, _, key = location.removeprefix("s3://").partition("/")
    try:
        reply = aws.call(connection, "s3:GetObject", resource=location, Bucket=bucket, Key=key)
        if reply.get("ContentLength", 0) > MAX_STATE_BYTES:
            raise error(f"the state {location} is larger than {MAX_STATE_BYTES // 2**20} MiB", fix="split the root")
        data: bytes = reply["Body"].read()
    except AwsError as cause:
        if cause.code == "NoSuchKey":
            return b""
        if cause.code == "NoSuchBucket":
            raise error(f"the bucket of the state {location} does not exist", fix="correct its name") from None
        raise
    return data


def pull_state(aws: Aws, cli: Cli) -> State | None:
    """Ask the root's program for its state, without creating one. None where it or its workspace does not exist."""
    if (reader := for_reading(aws, cli) if cli.program == "terragrunt" else _in_workspace(aws, cli)) is None:
        return None
    data = run_in_root(aws, reader, _PULL).strip()
    try:
        return parse_state(data) if data else None
    except StateError:
        raise unexpected_output(cli, _PULL, "the state") from None


def _in_workspace(aws: Aws, cli: Cli) -> Cli | None:
    """Return the command for the root's workspace, or None if that does not exist: `state pull` would create it."""
    workspace = cli.workspace or DEFAULT_WORKSPACE
    return replace(cli, workspace=workspace) if has_workspace(aws, replace(cli, workspace=None), workspace) else None
