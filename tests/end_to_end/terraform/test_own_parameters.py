"""The manual's way for a parameter that the same apply creates."""

import re
import shutil

from tests.support.environment import REPOSITORY
from tests.support.status import report, states
from tests.support.terraform import AWS_PROVIDER, MODULES, Terraform

SECTION = (
    (REPOSITORY / "docs/reference/terraform.md").read_text().partition("## A parameter that the same apply creates")[2]
)


def block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", SECTION)[1]


def test_a_root_uses_its_own_resource_and_others_lock_the_parameter_afterwards(project, aws):
    aws.put("/shop/prod/db/host", "db.internal")
    shutil.copytree(MODULES / "parameters", project.folder / "modules/parameters")
    project.write("params.yaml", block("yaml"))
    project.write("main.tf", AWS_PROVIDER + block("hcl"))
    assert "/shop/prod/db/url does not exist" in project.run("lock", "--env", "prod", expect=2).stderr
    terraform = Terraform(project.folder).init()
    for command in block("sh").splitlines():
        terraform.apply() if command.startswith("terraform") else project.paste(command.removesuffix(" &&"))
    assert project.external(env="prod")["DbUrl"] == terraform.outputs()["db_url"] == "postgres://db.internal/shop"
    assert states(report(project, expect=0)) == {"DbHost": ("ok", "database ok"), "DbUrl": ("ok",)}
