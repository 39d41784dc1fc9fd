"""The guides to Terraform, followed block by block, and the examples of its reference."""

import re

import pytest

from tests.support.pages import blocks, page, shell
from tests.support.terraform import AWS_PROVIDER, Terraform, provider_mirror

REFERENCE = "docs/reference/terraform.md"


def follow(project, guide):
    """A block is commands, a part of what they print, or a file (it starts `# path`). Returns the exit statuses."""
    variables = {
        "TF_CLI_ARGS_init": f"-plugin-dir={provider_mirror(project.folder.parent / 'mirror')}",
        "TF_CLI_ARGS_apply": "-auto-approve -no-color",
    }
    printed, statuses = "", []
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page(f"docs/how-to/{guide}.md")):
        if language == "sh":
            result = shell(project, f"trap 'echo $?; exit 0' EXIT\n{text}", **variables)
            statuses.append(int(result.stdout.splitlines()[-1]))
            printed = result.stdout + result.stderr
        elif language == "text":
            assert text in printed
        else:
            project.write(text.splitlines()[0].removeprefix("# "), text)
    return statuses


def example(language, word):
    (block,) = (block for block in blocks(REFERENCE, language) if word in block)
    return block


def test_use_values_in_terraform(project, ministack):
    assert follow(project, "use-values-in-terraform") == [0] * 5


def test_run_terraform_without_python(project, ministack):
    assert follow(project, "run-terraform-without-python") == [0, 0, 0, 0, 1, 0, 0]


def test_keep_secrets_out_of_state(project, ministack):
    assert follow(project, "keep-secrets-out-of-state") == [0] * 4
    copy = ministack.client("ssm").get_parameter(Name="/reports/prod/db/password", WithDecryption=True)
    assert copy["Parameter"]["Value"] == "example-two"
    stored = [*project.folder.glob("infra/terraform.tfstate*"), *project.folder.glob("locks/*")]
    assert len(stored) == 3
    assert [path for path in stored if "example-" in path.read_text()] == []


@pytest.fixture
def shop(project, aws):
    aws.put("/shop/prod/db/host", "db.internal")
    aws.put("/shop/prod/ips", "10.0.0.1,10.0.0.2", type="StringList")
    project.write("params.yaml", blocks("docs/how-to/use-values-in-terraform.md", "yaml")[0])
    project.run("lock", "--env", "prod")
    project.run("modules", "modules")
    return project


def outputs(folder, *arguments):
    terraform = Terraform(folder).init()
    terraform.apply(*arguments)
    return terraform.outputs()


def test_the_parameters_modules_example_and_the_external_query(shop):
    shop.write("main.tf", blocks("terraform/modules/parameters/README.md", "hcl")[0])
    shop.write("external.tf", example("hcl", 'data "external"'))
    assert outputs(shop.folder) == {"host": "db.internal", "db_host": "db.internal"}


def test_the_providers_account_is_passed_on(shop, aws):
    shop.write("main.tf", AWS_PROVIDER + example("hcl", "aws_caller_identity"))
    shop.write("outputs.tf", 'output "host" { value = module.params.values["DbHost"] }')
    assert outputs(shop.folder) == {"host": "db.internal"}
    assert f'"account": "{aws.account}"' in shop.read("terraform.tfstate")


def test_each_environment_and_region_has_a_snapshot(project, aws):
    for env, region in (("staging", "us-east-1"), ("prod", "us-east-1"), ("prod", "eu-west-1")):
        aws.put(f"/shop/{env}/db/host", f"{env}.{region}.internal", region=region)
    project.write("params.yaml", example("yaml", "snapshot:"))
    project.write("infra/main.tf", example("hcl", "modules/snapshot"))
    project.write("infra/outputs.tf", 'output "host" { value = module.params.values["DbHost"] }')
    project.run("modules", "infra/modules")
    project.run("lock", "--env", "staging", "--env", "prod")
    chosen = outputs(project.folder / "infra", "-var=env=prod", "-var=region=eu-west-1")
    assert chosen == {"host": "prod.eu-west-1.internal"}
