"""docs/how-to/move-a-resource.md, followed block by block."""

import os
import re
import shutil

import pytest

from tests.support.environment import REPOSITORY, tool
from tests.support.manifests import write_template
from tests.support.project import Project, execute
from tests.support.terraform import AWS_PROVIDER, MODULES, Terraform, provider_mirror

GROUP = "shop-prod-audit"


class Guide:
    """A block is a file (it starts `# path`), an edit (`--- path`), commands, or what a command prints."""

    def __init__(self, project):
        self.project = project
        page = (REPOSITORY / "docs/how-to/move-a-resource.md").read_text(encoding="utf-8")
        self.unread, heading = {}, None
        for match in re.finditer(r"(?ms)^#{2,} ([^\n]+)|^```(\w+)\n(.*?)^```", page):
            heading = match[1] or heading
            if match[2]:
                self.unread.setdefault(heading, []).append((match[2], match[3]))

    def follow(self, heading, blocks=None):
        """The section's next `blocks` blocks, or all the rest. Returns what the commands printed."""
        taken = self.take(heading, blocks)
        return "".join(self._do(language, text) or "" for language, text in taken)

    def take(self, heading, blocks=None):
        assert heading == next(iter(self.unread)), "out of the page's order"
        taken = self.unread[heading][:blocks]
        del self.unread[heading][:blocks]
        if not self.unread[heading]:
            del self.unread[heading]
        return taken

    def shell(self, commands):
        tools = [str(tool("terraform/bin")), str(tool("awscli/bin")), os.environ["PATH"]]
        variables = {
            "PATH": os.pathsep.join(tools),
            "TF_CLI_ARGS_init": f"-plugin-dir={provider_mirror(self.project.folder.parent / 'mirror')}",
            "TF_CLI_ARGS_apply": "-auto-approve -no-color",
        }
        return execute(["sh", "-ec", commands], cwd=self.project.folder, env=variables).stdout

    def _do(self, language, text):
        first, *lines = text.splitlines(keepends=True)
        if language == "diff":
            old, new = ("".join(line[1:] for line in lines if line[0] in kept) for kept in (" -", " +"))
            return self.project.replace(first.removeprefix("--- ").strip(), old, new)
        if first.startswith("# "):
            self.project.write(first.removeprefix("# ").strip(), "".join(lines).encode())
            return None
        assert language == "sh"
        return self.shell(text)


@pytest.fixture
def guide(project, ministack):
    """With what the page takes for granted: the consumers, a provider, and `storage` deployed."""
    write_template(project, "cfn/app.yaml", "AuditLog")
    project.write("terraform/jobs/main.tf", 'variable "audit_log" {}')
    project.write("terraform/storage/provider.tf", AWS_PROVIDER)
    shutil.copytree(MODULES / "stack", project.folder / "terraform/modules/stack")
    guide = Guide(project)
    guide.follow("The example", 3)
    stacks, stage = ministack.client("cloudformation"), {"ParameterKey": "Stage", "ParameterValue": "prod"}
    stacks.create_stack(StackName="storage-prod", TemplateBody=project.read("cfn/storage.yaml"), Parameters=[stage])
    stacks.get_waiter("stack_create_complete").wait(StackName="storage-prod", WaiterConfig={"Delay": 1})
    return guide


def generated(project, folder):
    return Project(project.folder / folder).files()


@pytest.mark.long
def test_a_resource_moves_to_a_root_and_back_and_no_consumer_sees_it(project, guide, ministack):
    stacks, logs = ministack.client("cloudformation"), ministack.client("logs")
    storage = Terraform(project.folder / "terraform/storage")

    def is_in_the_stack():
        resources = stacks.describe_stack_resources(StackName="storage-prod")["StackResources"]
        return GROUP in [each["PhysicalResourceId"] for each in resources]

    def check_consumers(source):
        shutil.rmtree(project.folder / "after")
        project.run("generate-params", "--env", "prod", "--stack", "app", "--out", "after")
        project.run("tfvars", "--env", "prod", "--out", "after")
        project.run("lock", "--env", "prod", "--check")
        assert generated(project, "after") == before
        assert f'"AuditLog": "{source}:' in project.read("locks/prod.us-east-1.json")
        assert [each["logStreamName"] for each in logs.describe_log_streams(logGroupName=GROUP)["logStreams"]] == [
            "kept"
        ]

    logs.create_log_stream(logGroupName=GROUP, logStreamName="kept")
    guide.follow("The example")
    before = generated(project, "before")
    assert GROUP.encode() in before["prod/us-east-1/app/params.json"]
    assert GROUP.encode() in before["prod/us-east-1/jobs.tfvars.json"]

    guide.follow("1. Retain the resource")
    assert "1 imported, 0 added, 0 changed, 0 destroyed" in guide.follow("2. Import it into the root")
    guide.follow("3. Switch the key", 1)

    project.replace("terraform/storage/main.tf", "audit.name", "audit.arn")
    storage.apply()
    lock = project.read("locks/prod.us-east-1.json")
    refusal = project.run("lock", "--env", "prod", expect=2).stderr
    assert project.read("locks/prod.us-east-1.json") == lock
    project.run("generate-params", "--env", "prod", "--stack", "app", expect=2)
    project.replace("terraform/storage/main.tf", "audit.arn", "audit.name")
    storage.apply()

    guide.follow("3. Switch the key")
    guide.follow("4. Remove it from the stack")
    assert not is_in_the_stack()
    check_consumers("terraform_output")

    guide.follow("1. Import it into the stack")
    guide.follow("2. Add the output")
    guide.follow("3. Switch the key back")
    guide.follow("4. Let Terraform forget it")
    assert is_in_the_stack() and GROUP not in project.read("terraform/storage/terraform.tfstate")
    check_consumers("stack_output")

    assert "1 imported, 0 added, 1 changed, 0 destroyed" in guide.follow("The halfway house: Terraform runs the stack")
    assert "No changes." in storage.plan().stdout
    check_consumers("stack_output")

    assert guide.take("When the value differs") == [("text", refusal)]
    assert guide.unread == {}
