"""The guides to CloudFormation, SAM, running code and user data, each followed from top to bottom."""

import re

import pytest

from tests.support.deploying import deploy_stack
from tests.support.pages import blocks, page, shell
from tests.support.sam import shell_with_sam
from tests.support.wrappings import SCRIPT

USER_DATA = "docs/how-to/read-and-build-user-data.md"


def follow(project, name):
    """Save the page's files, and check what its `console` blocks show. The test is given each `sh` block."""
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page(name)):
        if named := re.match(r"(?:#|//) (\S+)\n", text):
            project.write(named[1], text.encode())
        elif language == "console":
            for step in re.split(r"(?m)^\$ ", text)[1:]:
                command, shown = re.split(r"(?<!\\)\n", step, maxsplit=1)
                # `userdata diff` exits 1 for a difference.
                assert shell(project, f"({command}) 2>&1 || test $? = 1").stdout == shown, command
        elif language == "sh":
            yield text


def test_a_changed_value_reaches_a_plain_stack(project, ministack):
    sqs, timeouts = ministack.client("sqs"), []
    for script in follow(project, "docs/how-to/deploy-with-cloudformation.md"):
        shell(project, script)
        if "cloudformation deploy" in script:
            url = sqs.get_queue_url(QueueName="orders")["QueueUrl"]
            held = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
            timeouts.append((held["VisibilityTimeout"], held["MessageRetentionPeriod"]))
    assert timeouts == [("30", "86400"), ("60", "86400")]


@pytest.mark.parametrize("guide", ["cloudformation", "sam"])
def test_no_recipe_deploys_after_a_failed_run(project, guide):
    recipes = [each for each in blocks(f"docs/how-to/deploy-with-{guide}.md", "sh") if " deploy --" in each]
    (project.folder / "build/prod/us-east-1/api").mkdir(parents=True)
    for recipe in recipes:  # there is no manifest
        assert project.paste(f"aws() {{ echo deployed; }}; sam() {{ echo deployed; }}\n{recipe}", expect=2).stdout == ""
    assert len(recipes) == 2


def test_a_changed_value_reaches_the_alias_of_a_sam_function(project, ministack):
    served = []
    for script in follow(project, "docs/how-to/deploy-with-sam.md"):
        shell_with_sam(project, script)
        if "sam deploy" in script:
            live = ministack.client("lambda").get_function_configuration(FunctionName="orders-prod", Qualifier="live")
            variables = live["Environment"]["Variables"]
            served.append((live["Version"], variables["DB_HOST"], variables["BANNER"]))
    assert served == [("1", "old.internal", "Welcome"), ("2", "new.internal", "Welcome")]


def test_a_changed_value_makes_a_new_revision_of_a_task(project, ministack):
    ministack.put("/shop/prod/db/host", "old.internal")
    for script in follow(project, "docs/how-to/reach-running-code.md"):
        deploy_stack(ministack, project, "app", "prod")
        ministack.put("/shop/prod/db/host", "new.internal")
        shell(project, script)
        deploy_stack(ministack, project, "app", "prod")
    assert ministack.client("ecs").describe_task_definition(taskDefinition="web")["taskDefinition"]["revision"] == 2


def test_user_data_is_read_built_and_compared(project, aws):
    project.write("boot.sh", blocks(USER_DATA, "bash")[0])
    _, stack_diff = follow(project, USER_DATA)
    project.run("generate-params", "--env", "dev")
    deploy_stack(aws, project, "app", "dev")
    project.replace("boot.sh", "db-host", "host")
    assert '+echo db.dev.internal > "${HOME}/host"' in project.paste(stack_diff, expect=1).stdout


def test_the_examples_of_the_user_data_reference(project):
    assert list(follow(project, "docs/reference/user-data.md")) == []


def test_the_json_fields_are_the_documented_ones(project):
    project.write("a", SCRIPT)
    decoded = project.run("userdata", "decode", "a", "--format", "json").json
    (change,) = project.run("userdata", "diff", "a", "a", "--format", "json").json["changes"]
    section = page("docs/reference/user-data.md").partition("## JSON")[2].partition("\n## ")[0]
    assert re.findall(r"(?m)^\| `(\w+)`", section) == [*decoded, *change]
