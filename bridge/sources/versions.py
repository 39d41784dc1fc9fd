"""List the versions that AWS keeps of a parameter, a secret or a layer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bridge.aws.client import Aws, Connection
from bridge.aws.errors import AwsError
from bridge.manifest.specs import LambdaLayerSpec
from bridge.model.address import SECRET, SSM, Address, Entry
from bridge.sources.fetchers import timestamp


@dataclass(frozen=True, kw_only=True, slots=True)
class SourceVersion(Entry):
    """An entry, with what only a report tells of it."""

    author: str | None = None  # an ARN, which AWS records only for a parameter
    labels: tuple[str, ...] = ()  # a secret's are its stages


def is_listed(address: Address) -> bool:
    return address.kind in _LISTERS


def list_versions(aws: Aws, connection: Connection, address: Address) -> list[SourceVersion]:
    """Return the versions, newest first. A source that does not exist has none. `connection` is the target's."""
    try:
        versions = list(_LISTERS[address.kind](aws, connection.for_source(address), address.name))
    except AwsError as cause:
        if cause.code not in ("ParameterNotFound", "ResourceNotFoundException"):
            raise
        return []
    if address.is_in_secrets_manager:  # its ids have no order
        return sorted(versions, key=lambda each: (each.modified or "", "AWSCURRENT" in each.labels), reverse=True)
    return sorted(versions, key=lambda each: int(each.version or 0), reverse=True)


def _of_parameter(aws: Aws, connection: Connection, name: str) -> Iterator[SourceVersion]:
    for page in aws.pages(connection, "ssm:GetParameterHistory", resource=name, Name=name, MaxResults=50):
        for version in page.get("Parameters", ()):
            author = version.get("LastModifiedUser") or ""
            yield SourceVersion(
                type=version["Type"],
                version=str(version["Version"]),
                modified=timestamp(version.get("LastModifiedDate")),
                # A SecureString's Value is ciphertext, and is dropped here.
                value=version.get("Value") if version["Type"] in ("String", "StringList") else None,
                author=author if author.startswith("arn:") else None,
                labels=tuple(sorted(version.get("Labels", ()))),
            )


def _of_secret(aws: Aws, connection: Connection, name: str) -> Iterator[SourceVersion]:
    action = "secretsmanager:ListSecretVersionIds"
    for page in aws.pages(connection, action, resource=name, SecretId=name, IncludeDeprecated=True, MaxResults=100):
        for version in page.get("Versions", ()):
            yield SourceVersion(
                type="Secret",
                version=version["VersionId"],
                modified=timestamp(version.get("CreatedDate")),
                arn=page.get("ARN"),
                labels=tuple(sorted(version.get("VersionStages", ()))),
            )


def _of_layer(aws: Aws, connection: Connection, name: str) -> Iterator[SourceVersion]:
    action = "lambda:ListLayerVersions"
    for page in aws.pages(connection, action, resource=name, tokens=("NextMarker", "Marker"), LayerName=name):
        for version in page.get("LayerVersions", ()):
            arn, created = version["LayerVersionArn"], version.get("CreatedDate")
            yield SourceVersion(type="String", version=str(version["Version"]), modified=created, value=arn, arn=arn)


_LISTERS: dict[str, Callable[[Aws, Connection, str], Iterator[SourceVersion]]] = {
    SSM: _of_parameter,
    SECRET: _of_secret,
    LambdaLayerSpec.kind: _of_layer,
}
