"""Lambda layers and machine images. Each gives its newest version."""

from bridge.aws.errors import AwsError
from bridge.manifest.specs import AmiSpec, LambdaLayerSpec, image_filters
from bridge.model.address import Address, Entry
from bridge.sources.context import FetchContext, fetches, one_by_one
from bridge.sources.protocol import Answer, Failure


@fetches(LambdaLayerSpec)
@one_by_one
def fetch_layer(context: FetchContext, address: Address) -> Answer:
    name, chosen = address.name, address.get("version")
    pages = context.aws.pages(
        context.connection, "lambda:ListLayerVersions", resource=name, tokens=("NextMarker", "Marker"), LayerName=name
    )
    try:
        versions = [each for page in pages for each in page.get("LayerVersions", ())]
    except AwsError as cause:
        if cause.code != "ResourceNotFoundException":
            raise
        versions = []
    versions = [each for each in versions if chosen in (None, str(each["Version"]))]
    if not versions:
        what = f"version {chosen}" if chosen else "versions"
        message = f"the layer {name} has no {what} in {context.connection.region}"
        return Failure(message=message, fix="publish it, or correct the name", is_absent=True)
    newest = max(versions, key=lambda each: int(each["Version"]))
    arn = newest["LayerVersionArn"]
    return Entry(type="String", version=str(newest["Version"]), modified=newest.get("CreatedDate"), value=arn, arn=arn)


@fetches(AmiSpec)
@one_by_one
def fetch_image(context: FetchContext, address: Address) -> Answer:
    """An image's id is its version."""
    owners, chosen = (address.get("owners") or "").split(","), address.get("version")
    if not all(owners):  # with no owner, anyone could publish a match
        return Failure(message=f"an owner of the image {address.name} is empty", fix="name an account, self or amazon")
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
        return Failure(message=message, fix=fix, is_absent=True)
    newest = images[-1]
    created = newest.get("CreationDate") or None
    if not created and len(images) > 1:
        message = f"{len(images)} images are named {address.name}, and none has a creation date to tell the newest by"
        return Failure(message=message, fix="narrow the pattern or the filters to one of them")
    return Entry(type="String", version=newest["ImageId"], modified=created, value=newest["ImageId"])
