"""Terraform state, from a local file or S3."""

from pathlib import Path

from bridge.aws.client import Aws, Connection
from bridge.aws.errors import AwsError
from bridge.document import read_bytes
from bridge.manifest.specs import TerraformOutputSpec
from bridge.model.address import Address, Entry
from bridge.model.problems import error, nearest, suggest
from bridge.sources.context import FetchContext, fetches, one_by_one
from bridge.sources.protocol import Answer, Failure
from bridge.tfstate import MAX_STATE_BYTES, State, StateError, parse_state


def read_state(aws: Aws, connection: Connection, folder: Path, location: str) -> State | None:
    """None where it does not exist yet."""

    def read() -> State | None:
        if location.startswith("s3://"):
            data = _download(aws, connection, location)
        elif "://" in location:
            raise error(f"the state {location} cannot be read", fix="name a local file or s3://bucket/key")
        else:
            path = folder / location
            data = read_bytes(path, limit=MAX_STATE_BYTES) if path.exists() else b""
        try:
            return parse_state(data) if data else None
        except StateError as cause:
            raise error(f"the state {location} {cause}", fix=cause.fix) from None

    reader = (connection.profile, connection.role_arn) if location.startswith("s3://") else None
    return aws.once(("state", reader, location), read)


@fetches(TerraformOutputSpec)
@one_by_one
def fetch_output(context: FetchContext, address: Address) -> Answer:
    name, location = address.name, address.get("state") or ""
    state = read_state(context.aws, context.connection, context.folder, location)
    if state is None:
        return Failure(message=f"the state {location} does not exist", fix="apply its root first", is_absent=True)
    if name in state.sensitive_outputs:
        fix = "keep a secret in Secrets Manager or a SecureString, and name that"
        return Failure(message=f"the output {name} of {location} is sensitive", fix=fix, is_secret=True)
    if name not in state.outputs:
        fix = suggest(name, state.outputs) if state.outputs else "add the output, and apply its root"
        message = f"the state {location} has no output {name}"
        return Failure(message=message, fix=fix, nearest=nearest(name, state.outputs), is_absent=True)
    value = state.outputs[name]
    return Entry(type="String" if isinstance(value, str) else "StringList", value=value)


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
