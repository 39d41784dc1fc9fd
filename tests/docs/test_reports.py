"""The pages on locks and status."""

import shlex

from tests.support.deploying import deploy_stack
from tests.support.example import copy_example, seed_example
from tests.support.pages import blocks, names_in, page

# The example's root is not applied here.
UNAPPLIED = ("$ parambridge status --env prod", "$ parambridge status DbHost --env prod")


def test_the_commands_in_the_manual_run_and_their_reports_are_as_documented(project, aws):
    copy_example(project)
    seed_example(aws, "prod")
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    deploy_stack(aws, project, "app", "prod", name="shop-prod-app")
    aws.put("/shop/prod/db/host", "new.internal")
    for name, command in (("locks", "update --dry-run"), ("status", "status")):
        report = project.run(*command.split(), "--env", "prod", "--format", "json", expect=None).json
        assert {field for field in names_in(report) if f"`{field}`" not in page(f"docs/reference/{name}.md")} == set()
    for name in ("locks", "status"):
        (block,) = blocks(f"docs/reference/{name}.md", "console")
        for line in block.splitlines():
            project.run(*shlex.split(line.removeprefix("$ parambridge ")), expect=int(line in UNAPPLIED))
