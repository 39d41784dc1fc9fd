"""A samconfig and a Git sync file tell a stack's template, environments, regions and deployed name."""

import pytest

from tests.adoption.stack_values import deployed
from tests.adoption.test_stacks import stacks, template

APP = template(Size={"Default": "small"})
TOML = """
    version = 0.1
    [blue.global.parameters]
    stack_name = "shop-blue"
    [blue.deploy.parameters]
    region = "eu-west-1"
    [prod.deploy.parameters]
    stack_name = "shop"
    region = "us-west-2"
    parameter_overrides = "Size=\\"very large\\""
"""
YAML = """
    blue:
      global: {parameters: {stack_name: shop-blue, region: eu-west-1}}
    prod:
      deploy:
        parameters: {stack_name: shop, region: us-west-2, parameter_overrides: [file://sizes/prod.yaml]}
"""


def section(name, **options):
    return f"[{name}.deploy.parameters]\n" + "".join(f'{key} = "{text}"\n' for key, text in options.items())


@pytest.mark.parametrize(
    "files", [{"api/samconfig.toml": TOML}, {"api/samconfig.yaml": YAML, "api/sizes/prod.yaml": "Size: very large"}]
)
def test_sections_are_environments(init, files):
    made = init({"api/template.yaml": APP} | files)
    assert (made.targets, made.left) == (["prod/us-west-2", "blue/eu-west-1"], [])
    assert deployed(made, "blue") == {"shop-blue": {"Size": "small"}}
    assert deployed(made, "prod") == {"shop": {"Size": "very large"}}
    assert made.text.endswith(f"    template: api/template.yaml\n    parameter_file: {next(iter(files))}\n")


@pytest.mark.parametrize(
    ("name", "stack_name", "envs"),
    [
        ("samconfig.toml", "shop", ["dev", "prod"]),
        ("samconfig.toml", "shop-prod", ["prod"]),
        ("samconfig-dev.toml", "shop", ["dev"]),
    ],
)
def test_the_default_section_alone(init, name, stack_name, envs):
    config = section("default", stack_name=stack_name, parameter_overrides="Size=large")
    made = init({"template.yaml": APP, name: config}, ["dev", "prod"])
    assert stacks(made) == {"main": envs}
    assert deployed(made, envs[0]) == {stack_name: {"Size": "large"}}


def test_the_default_section_gives_nothing_to_the_others(init):
    config = section("default", stack_name="mine", parameter_overrides="Size=tiny") + section("prod", stack_name="shop")
    made = init({"template.yaml": APP, "samconfig.toml": config})
    assert deployed(made, "prod") == {"shop": {"Size": "small"}}
    assert deployed(made, "default") == {"mine": {"Size": "tiny"}}


def test_each_section_may_name_its_template(init):
    config = section("dev", stack_name="a", template_file="cfn/a.yaml") + section(
        "prod", stack_name="b", template="cfn/b.yaml"
    )
    made = init({"cfn/a.yaml": APP, "cfn/b.yaml": APP, "samconfig.toml": config})
    assert stacks(made) == {"a": ["dev"], "b": ["prod"]}


def test_a_section_that_sam_would_cut_stops_only_its_own_environment(init):
    config = section("dev", stack_name="a") + section("prod", parameter_overrides="Size=very large")
    made = init({"template.yaml": APP, "samconfig.toml": config})
    assert made.left == [
        "samconfig.toml:4: SAM CLI would drop the text of this parameter override after the value of Size"
    ]
    assert deployed(made, "dev") == {"a": {"Size": "small"}}


def test_stacks_stay_in_their_own_regions(init):
    files = {f"{name}/template.yaml": APP for name in ("api", "edge")}
    files["api/samconfig.toml"] = section("prod", stack_name="api", region="eu-west-1") + section(
        "dev", stack_name="api", region="us-east-1"
    )
    files["edge/samconfig.toml"] = section("prod", stack_name="edge", region="us-east-1")
    made = init(files)
    assert {target: list(deployed(made, *target.split("/"))) for target in made.targets} == {
        "dev/us-east-1": ["api"],
        "prod/eu-west-1": ["api"],
        "prod/us-east-1": ["edge"],
    }


def test_git_sync_files_make_several_stacks_of_one_template(init):
    files = {"cfn/queue.yaml": APP, "cfn/other.yaml": APP}
    for name in ("jobs", "mail"):
        for env in ("dev", "prod"):
            text = f"template-file-path: ./cfn/queue.yaml\nstack-name: {env}-{name}\nparameters: {{Size: {name} {env}}}"
            files[f"deployments/{env}/{name}.yaml"] = text
    made = init(files)
    assert (list(stacks(made)), made.left) == (["other", "jobs", "mail"], [])
    assert deployed(made, "prod") == {
        "other-prod": {"Size": "small"},
        "prod-jobs": {"Size": "jobs prod"},
        "prod-mail": {"Size": "mail prod"},
    }


def test_a_git_sync_file_of_a_template_that_is_not_here_is_listed(init):
    made = init({"app.json": template(), "prod.yaml": "template-file-path: gone.yaml\nparameters: {A: b}"})
    assert made.left == ["prod.yaml:1: the template that this file deploys was not found, so its values were not taken"]


def test_a_lone_default_section_is_not_put_into_another_samconfigs_environments(init):
    files = {f"{name}/template.yaml": APP for name in "ab"}
    files |= {"a/samconfig.toml": section("default", stack_name="a"), "b/samconfig.toml": section("prod", region="")}
    assert stacks(init(files)) == {"a": ["default"], "b": ["prod"]}


def test_an_example_of_a_samconfig_deploys_nothing(init):
    files = {"samconfig.toml": section("prod", stack_name="shop", region="eu-west-1")}
    files["samconfig.example.toml"] = section("prod", stack_name="my-stack", region="us-east-1")
    made = init({"template.yaml": APP} | files)
    assert (made.targets, list(deployed(made, "prod"))) == (["prod/eu-west-1"], ["shop"])


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ({"template_file": "edge/generated.yaml", "parameter_overrides": "Size=a"}, None),
        ({"parameter_overrides": "Other=a"}, None),
        ({"parameter_overrides": "Repo=a"}, {"Repo": "a"}),
        ({"template_file": ".aws-sam/build/template.yaml", "parameter_overrides": "Size=a"}, {"Size": "a"}),
    ],
)
def test_a_section_goes_only_to_a_template_that_fits(init, options, found):
    config = section("prod", stack_name="shop") + section("edge", stack_name="edge", **options)
    made = init({"template.yaml": APP, "ci.yaml": template(Repo={"Default": ""}), "samconfig.toml": config}, ["edge"])
    assert deployed(made, "edge").get("edge") == found
    assert any("was not found" in each for each in made.left) == (found is None)


def test_a_section_takes_nothing_from_other_files(init):
    files = {"samconfig.toml": section("prod", stack_name="shop", parameter_overrides="Size=large")}
    files |= {"defaults.json": '["Days=5"]', "dev.json": '["Size=tiny"]', "prod.json": '["Days=6"]'}
    made = init({"template.yaml": template(Size={}, Days={"Default": "1"})} | files)
    assert deployed(made, "prod") == {"shop": {"Size": "large", "Days": "1"}}
    assert deployed(made, "dev") == {"main-dev": {"Size": "tiny", "Days": "5"}}
    assert [each.partition(":")[0] for each in made.left] == ["defaults.json", "prod.json"]


def test_the_next_steps_name_no_todo_where_there_is_none(project):
    project.write("template.yaml", APP)
    project.write("samconfig.toml", TOML)
    printed = project.run("init").stdout
    assert "Next, review it, and run" in printed and "generate-params --all\n" in printed
