"""Secrets Manager, by metadata alone."""

from collections.abc import Collection
from functools import partial

from bridge.aws.client import Aws, Connection, Reply, once_a_run
from bridge.aws.errors import AwsError
from bridge.manifest.specs import SecretSpec
from bridge.model.address import BY_PREFIX, Address, Entry
from bridge.model.problems import BridgeError
from bridge.sources.fetchers import FetchContext, fetches, one_by_one, timestamp
from bridge.sources.protocol import Answer, ReadFailure


@fetches(SecretSpec)
@one_by_one
def fetch_secret(context: FetchContext, address: Address) -> Answer:
    name, where = address.name, f"in {context.connection.region}"
    try:
        secret = _described(context.aws, context.connection, name)
    except AwsError as cause:
        if cause.code != "ResourceNotFoundException":
            raise
        message = f"the secret {name} does not exist {where}"
        return ReadFailure(message=message, fix="create it, or correct the name", is_absent=True)
    if secret.get("DeletedDate"):
        fix = "restore it with `aws secretsmanager restore-secret`, or name another"
        return ReadFailure(message=f"the secret {name} {where} is scheduled for deletion", fix=fix)
    versions = partial(_versions, context.aws, context.connection, secret["ARN"])
    staged = secret.get("VersionIdsToStages", {})
    if version := address.get("version"):
        known = staged if staged.get(version) else versions()  # only a version with no stage takes a second call
        if isinstance(chosen := _chosen(address, known, f"the secret {name} {where}"), ReadFailure):
            return chosen
        version = chosen
    else:
        stage = address.get("stage") or "AWSCURRENT"
        version = next((version_id for version_id, stages in staged.items() if stage in stages), None)
        if version is None:
            fix = "correct the stage" if address.get("stage") else "store a value in it"
            message = f"no version of the secret {name} {where} has the stage {stage}"
            return ReadFailure(message=message, fix=fix, is_empty=not staged)
    # The secret's own LastChangedDate moves on any edit, which would change the lock for nothing.
    created = versions().get(version, {}).get("CreatedDate") if context.for_lock else None
    rotates = bool(secret.get("RotationEnabled"))
    return Entry(type="Secret", version=version, modified=timestamp(created), arn=secret["ARN"], rotates=rotates)


def _chosen(address: Address, versions: Collection[str], title: str) -> str | ReadFailure:
    wanted, fix = address.get("version") or "", "`aws secretsmanager list-secret-version-ids` lists those that it has"
    fitting = [version for version in versions if address.has(BY_PREFIX) and version.startswith(wanted)]
    fitting = [wanted] if wanted in versions else fitting
    if len(fitting) != 1:
        fault = f"several versions that start with {wanted}" if fitting else f"no version {wanted}"
        return ReadFailure(message=f"{title} has {fault}", fix=fix)
    return fitting[0]


@once_a_run
def _described(aws: Aws, connection: Connection, name: str) -> Reply:
    return aws.call(connection, "secretsmanager:DescribeSecret", resource=name, SecretId=name)


@once_a_run
def _versions(aws: Aws, connection: Connection, arn: str) -> dict[str, Reply]:
    action = "secretsmanager:ListSecretVersionIds"
    pages = aws.pages(connection, action, resource=arn, SecretId=arn, IncludeDeprecated=True, MaxResults=100)
    return {version["VersionId"]: version for page in pages for version in page.get("Versions", ())}


def secret_created(aws: Aws, connection: Connection, address: Address) -> str | None:
    """When the secret itself was created. None where the target's own credentials and region cannot tell."""
    if not address.is_in_secrets_manager or address.is_elsewhere:
        return None
    try:
        return timestamp(_described(aws, connection, address.name).get("CreatedDate"))
    except BridgeError:
        return None
