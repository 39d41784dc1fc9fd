"""What is given twice counts once."""

import pytest

from tests.support.manifests import write_manifest, write_template


@pytest.mark.parametrize(
    ("command", "repeated"),
    [
        ("generate-params --stdout", "--env dev --region us-east-1 --stack app --set A=1"),
        ("generate-params --env prod", "--stack app"),
        ("tfvars --env prod", "--root net"),
        ("update --env dev --to 1 --dry-run", "A"),
        ("status --format json --env dev", "A --stack app"),
        ("userdata diff --env dev", "--stack app"),
        ("lint", "t.yaml --ignore too-many"),
        ("init --stdout", "--env qa --region eu-west-1"),
        ("targets", "--env dev --region eu-west-1"),
    ],
)
def test_the_result_is_that_of_giving_it_once(project, aws, command, repeated):
    aws.put("/a", "one")
    write_template(project, "t.yaml", "A")
    project.write("net/main.tf", 'variable "a" {}\n')
    write_manifest(project, "A: /a", "stacks:\n  app: {template: t.yaml}\nterraform:\n  net: {dir: net}")
    once, twice = (project.run(*command.split(), *repeated.split() * count, expect=None) for count in (1, 2))
    assert "Usage:" not in once.stderr
    assert twice == once


def test_a_file_can_be_compared_with_itself(project):
    project.write("boot.sh", "#!/bin/sh\n")
    project.run("userdata", "diff", "boot.sh", "boot.sh")
