"""The newest version of a Lambda layer or a machine image, and the user data that EC2 holds."""

import re

from bridge.aws.client import Aws, Connection
from bridge.aws.errors import AwsError
from bridge.manifest.specs import AmiSpec, LambdaLayerSpec, image_filters
from bridge.model.address import Address, Entry
from bridge.model.problems import error
from bridge.sources.fetchers import FetchContext, fetches, one_by_one
from bridge.sources.protocol import Answer, ReadFailure

_TEMPLATE_ID = re.compile(r"lt-[0-9a-f]{17}")
_VERSION = re.compile(r"(?i)[0-9]+|\$?(latest|default)")


@fetches(LambdaLayerSpec)
@one_by_one
def fetch_layer(context: FetchContext, address: Address) -> Answer:
    name, chosen = address.name, address.get("version")
    pages = context.aws.pages(
        context.connection, "lambda:ListLayerVersions", resource=name, tokens=("NextMarker", "Marker"), LayerName=name
    )
    try:
        versions = [version for page in pages for version in page.get("LayerVersions", ())]
    except AwsError as cause:
        if cause.code != "ResourceNotFoundException":
            raise
        versions = []
    versions = [version for version in versions if chosen in (None, str(version["Version"]))]
    if not versions:
        what = f"version {chosen}" if chosen else "versions"
        message = f"the layer {name} has no {what} in {context.connection.region}"
        return ReadFailure(message=message, fix="publish it, or correct the name", is_absent=True)
    newest = max(versions, key=lambda version: int(version["Version"]))
    arn = newest["LayerVersionArn"]
    return Entry(type="String", version=str(newest["Version"]), modified=newest.get("CreatedDate"), value=arn, arn=arn)


@fetches(AmiSpec)
@one_by_one
def fetch_image(context: FetchContext, address: Address) -> Answer:
    """Return the newest image that matches. An image's id is its version."""
    owners, chosen = (address.get("owners") or "").split(","), address.get("version")
    if not all(owners):  # with no owner, anyone could publish a match
        return ReadFailure(
            message=f"an owner of the image {address.name} is empty", fix="name an account, self or amazon"
        )
    own = image_filters(address)
    filters = {"name": [address.name], "state": ["available"]} | {name: text.split(",") for name, text in own.items()}
    filters |= {"image-id": [chosen]} if chosen else {}
    pages = context.aws.pages(
        context.connection,
        "ec2:DescribeImages",
        resource=address.name,
        Owners=owners,
        Filters=[{"Name": name, "Values": values} for name, values in filters.items()],
        IncludeDeprecated=bool(chosen),
        MaxResults=1000,
    )
    images = sorted(  # one with no date counts as the oldest, as it does for Terraform's aws_ami
        (image for page in pages for image in page.get("Images", ())),
        key=lambda image: (image.get("CreationDate") or "", image.get("Name", ""), image["ImageId"]),
    )
    if not images:
        what = f"image {chosen}" if chosen else "image"
        message = f"no available {what} of {', '.join(owners)} in {context.connection.region} is named {address.name}"
        fix = "check the pattern, the owners and the filters" if own else "check the pattern and the owners"
        return ReadFailure(message=message, fix=fix, is_absent=True)
    newest = images[-1]
    created = newest.get("CreationDate") or None
    if not created and len(images) > 1:
        message = f"{len(images)} images are named {address.name}, and none has a creation date to tell the newest by"
        return ReadFailure(message=message, fix="narrow the pattern or the filters to one of them")
    return Entry(type="String", version=newest["ImageId"], modified=created, value=newest["ImageId"])


def instance_user_data(aws: Aws, connection: Connection, instance: str) -> str:
    """Return the user data that EC2 holds, as base64. It is empty where there is none."""
    action = "ec2:DescribeInstanceAttribute"
    reply = aws.call(connection, action, resource=instance, InstanceId=instance, Attribute="userData")
    return str(reply.get("UserData", {}).get("Value") or "")


def launch_template_user_data(aws: Aws, connection: Connection, template: str) -> str:
    """Return a launch template's user data, as base64.

    `template` is NAME[:VERSION], or an id for NAME. With no version, the default one, as at a launch.
    """
    name, colon, version = template.partition(":")
    if not name or (colon and not _VERSION.fullmatch(version)):
        fix = "write NAME, NAME:3, NAME:latest or NAME:default (a shell empties an unquoted $Latest)"
        raise error(f"{template} does not name a launch template's version", fix=fix)
    if not version.isdigit():
        version = "$" + (version.removeprefix("$") or "default").capitalize()
    which = {"LaunchTemplateId" if _TEMPLATE_ID.fullmatch(name) else "LaunchTemplateName": name}
    reply = aws.call(connection, "ec2:DescribeLaunchTemplateVersions", resource=template, Versions=[version], **which)
    if not (versions := reply.get("LaunchTemplateVersions")):
        raise error(f"the launch template {name} has no version {version}", fix="check the version")
    return str(versions[0].get("LaunchTemplateData", {}).get("UserData") or "")
