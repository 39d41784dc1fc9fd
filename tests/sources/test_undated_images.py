"""EC2 gives some images no CreationDate."""

import pytest

from tests.support.manifests import write_manifest


@pytest.fixture
def images(project, aws, wire):
    write_manifest(project, "Image: {ami: base-*, owners: [self]}")

    def answer_with(*dates):
        fields = (date and f"<creationDate>{date}</creationDate>" for date in dates)
        items = "".join(f"<item><imageId>ami-{n}</imageId>{each}</item>" for n, each in enumerate(fields, 1))
        reply = 200, f"<DescribeImagesResponse><imagesSet>{items}</imagesSet></DescribeImagesResponse>"
        wire.intercept = lambda call: reply if call.action == "DescribeImages" else None

    return answer_with


@pytest.mark.parametrize("dates", [("",), ("2020-01-01T00:00:00.000Z", "")])
def test_an_undated_image_is_taken_only_where_no_other_matches(project, images, dates):
    images(*dates)
    project.run("lock", "--env", "prod")
    assert project.external(env="prod")["Image"] == "ami-1"
    project.run("status", "--env", "prod", "--pins-only")


def test_the_newest_of_several_undated_images_is_not_guessed(project, images):
    images("", "")
    assert project.external(env="dev", expect=2).stderr == (
        "error: params.yaml:6: Image: 2 images are named base-*, and none has a creation date to tell the newest by\n"
        "  fix: narrow the pattern or the filters to one of them\n"
    )
