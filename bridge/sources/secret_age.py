"""When a secret was created, as opposed to its current version."""

from bridge.aws.client import Aws, Connection
from bridge.model.address import Address
from bridge.model.problems import BridgeError
from bridge.sources.context import timestamp


def secret_created(aws: Aws, place: Connection, address: Address) -> str | None:
    """None where the target's own credentials and region cannot tell."""
    if address.kind != "secret" or address.is_elsewhere:
        return None
    try:
        reply = aws.call(place, "secretsmanager:DescribeSecret", resource=address.name, SecretId=address.name)
    except BridgeError:
        return None
    return timestamp(reply.get("CreatedDate"))
