"""`init` asks for an `account` where a later command would."""

import pytest

TEMPLATE = "Resources: {Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:ssm:NAME}}'}}}"
TODO = '    # TODO: add `account: "<its 12 digits>"`, since '


def todos(made):
    return [line.removeprefix(TODO) for line in made.text.splitlines() if line.startswith(TODO)]


@pytest.mark.parametrize(
    ("name", "is_asked"), [("/db/host", True), ("/${var.env}/host", False), ("/aws/service/a", False)]
)
def test_a_locked_environment_that_reads_what_another_does(init, name, is_asked):
    code = f'variable "env" {{}}\ndata "aws_ssm_parameter" "a" {{ name = "{name}" }}\n'
    made = init({"main.tf": code + "locals { a = data.aws_ssm_parameter.a.value }"}, envs=["dev", "prod"])
    assert todos(made) == ["prod reads the same sources as dev."] * is_asked


def test_a_templates_references_count_and_the_todo_settles_it(init, project, aws):
    aws.put("/db/host", "a")
    made = init({"app.yaml": TEMPLATE.replace("NAME", "/db/host")}, envs=["dev", "prod"])
    project.write("params.yaml", made.text)
    assert "prod reads the same sources in us-east-1 as dev" in project.run("lock", "--all", expect=2).stderr
    project.replace("params.yaml", TODO + todos(made)[0], '    account: "123456789012"')
    project.run("lock", "--all")


def test_environments_that_deploy_a_stack_of_one_name(init):
    sections = "".join(f'[{env}.deploy.parameters]\nstack_name = "shop"\n' for env in ("dev", "qa"))
    made = init({"template.yaml": TEMPLATE.replace("NAME", "/a"), "samconfig.toml": f"version = 0.1\n{sections}"})
    assert todos(made) == ["dev and qa both deploy a stack named shop.", "qa and dev both deploy a stack named shop."]


def test_the_profile_that_sam_deploys_with(init):
    samconfig = 'version = 0.1\n[qa.deploy.parameters]\nstack_name = "shop"\nprofile = "shop"\n'
    made = init({"a/template.yaml": TEMPLATE.replace("NAME", "/a"), "a/samconfig.toml": samconfig})
    assert (made.manifest.environments["qa"].spec.profile, todos(made)) == ("shop", [])
    made = init({"b/template.yaml": TEMPLATE.replace("NAME", "/a")})
    assert made.manifest.environments["qa"].spec.profile is None
    assert todos(made) == ["SAM deploys to qa with the profile shop, which parambridge does not read with."]
