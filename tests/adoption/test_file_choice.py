"""Which files feed an environment, and where a stack is put when no file says."""

from pathlib import Path

import pytest

from bridge.adoption.verify.comparisons import Agreement, has_difference
from bridge.commands.init import verify
from bridge.model.naming_conventions import EnvNames, is_shared, looks_like_production
from tests.adoption.stack_values import deployed
from tests.adoption.test_sam_and_git_sync import section
from tests.adoption.test_stacks import stacks, template, values

APP = {"app.json": template(Size={"Default": "small"}, Days={"Default": "1"}, Env={"Default": "prod"})}
LARGE, OTHER = values(Size="large"), values(Days="9", Env="prod")
PROD = {"app-prod": {"Size": "large", "Days": "1", "Env": "prod"}}


def is_marked(made, text):
    """Whether both the manifest and the report say it."""
    todos = [line for line in made.text.splitlines() if "# TODO" in line]
    return any(text in line for line in todos) and any(text in each.message for each in made.adoption.left)


@pytest.mark.parametrize("other", ["prod-dr.json", "archive/prod.json", "dr.json", "prod-dr-us-west-2.json"])
def test_only_the_environments_own_file_counts(init, other):
    made = init(APP | {"params/prod.json": LARGE, f"params/{other}": OTHER})
    assert (made.targets, deployed(made, "prod")) == (["prod/us-east-1"], PROD)
    assert is_marked(made, f"params/{other} was not taken")
    assert "TODO: a placeholder; no file names a region" in made.text


@pytest.mark.parametrize("example", ["prod.example.json", "samples/prod.json", "tests/fixtures/prod.json"])
@pytest.mark.parametrize("content", [OTHER, '[{"ParameterKey": "Days", "ParameterValue": <fill in>}]'])
def test_an_example_is_no_parameter_file(init, example, content):
    assert deployed(init(APP | {"prod.json": LARGE, example: content}), "prod") == PROD


def test_a_template_among_examples_keeps_its_files(init):
    assert deployed(init({"examples/app.json": APP["app.json"], "examples/prod.json": LARGE}), "prod") == PROD


@pytest.mark.parametrize(
    "names",
    [
        ("prod-use1.json", "prod-euw1.json"),
        ("prod/api.json", "prod/worker.json"),
        ("parameters-prod.json", "parameters.json"),
        ("common.json", "defaults.json"),
    ],
)
def test_with_no_plain_choice_the_stack_is_left_out_until_the_manifest_makes_one(init, project, names):
    made = init(APP | dict(zip(names, (LARGE, values(Days="9")), strict=True)), ["prod"])
    assert stacks(made) == {"app": []} and is_marked(made, names[1])
    head = made.text.partition("\nstacks:")[0]
    project.write("params.yaml", f"{head}\nstacks:\n  app: {{template: app.json, parameter_file: {names[0]}}}\n")
    found = verify(project.folder)
    assert not has_difference(found)
    assert "Days" in [each.name for each in found if each.outcome is Agreement.UNKNOWN]


def test_a_file_of_no_environment_is_not_given_to_other_stacks_environments(init):
    made = init(APP | {"app-alice.json": LARGE, "web.json": template(A={}), "web-prod.json": values(A="a")})
    assert stacks(made) == {"app": [], "web": ["prod"]}
    assert stacks(init({}, ["alice"])) == {"app": ["alice"], "web": ["prod"]}


@pytest.mark.parametrize("empty", ["[]", "{}\n", '{"Parameters": {}}'])
def test_an_empty_file_deploys_the_defaults(init, empty):
    made = init(APP | {"ci/dev.json": LARGE, "ci/prod.json": empty, "fixtures/qa.json": empty})
    assert stacks(made) == {"app": ["dev", "prod"]}
    assert deployed(made, "prod")["app-prod"]["Size"] == "small"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"prod.json": LARGE, "prod.us-west-2.json": OTHER}, "prod.json names no region"),
        ({"dev.json": OTHER, "prod-dr.json": LARGE}, "though its path also says dr"),
        ({"samconfig.toml": section("default", stack_name="shop-test")}, "shop-test is taken to be in test"),
        ({"samconfig.toml": section("prod", stack_name="a"), "prod.json": LARGE}, "prod.json is taken to be passed"),
        ({"prod/web.json": template()}, "no file names an environment for the stack app"),
        (
            {"prod.json": LARGE, "web.json": template(A={}), "web-prod.eu-west-1.json": values(A="a")},
            "no file names a region for the stack app, so it is put in prod/eu-west-1",
        ),
    ],
)
def test_what_is_inferred_is_marked(init, files, said):
    assert is_marked(init(APP | files), said)


def test_a_stack_that_is_left_out_is_not_said_to_be_put_in(init):
    made = init(APP | {"prod/web.json": template(), "app-params.json": '{"Size": '})
    assert "then add prod to `environments`.\n    template: app.json\n    environments: []\n" in made.text
    assert "is put in" not in made.text


def test_a_guessed_deployed_name_is_reported(init):
    made = init(APP | {"web/template.yaml": template(), "web/samconfig.toml": section("prod", stack_name="web")})
    assert "no file gives the deployed name of app, so <stack>-${env} is a guess" in [
        each.message for each in made.adoption.left
    ]


def test_a_template_named_after_an_environment_is_only_there(init):
    made = init({f"{name}.json": template() for name in ("app-test", "app-prod", "test-harness")})
    assert stacks(made) == {"app-prod": ["prod"], "app-test": ["test"], "test-harness": ["test", "prod"]}


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("non_prod.json", "non_prod"),
        ("pre_prod.tfvars", "pre_prod"),
        ("app.non.prod.json", "non-prod"),
        ("app-NonProd.json", "nonprod"),
        ("not-prod.tfvars", "not-prod"),
        ("Non Production/app.json", "non-production"),
        ("casino-prod.json", "prod"),
    ],
)
def test_not_production_is_an_environment_of_its_own(name, env):
    assert EnvNames((), ()).of_file(Path(name), None) == env
    assert looks_like_production(env) == (env == "prod")


def test_only_a_name_of_shared_and_neutral_words_is_shared():
    shared = ["common.auto.tfvars", "terraform.defaults.tfvars.json", "app-base-params.json", "global.eu-west-1.json"]
    others = ["shared-services.tfvars", "global-accelerator.json", "params.json", "app.json"]
    assert [name for name in (*shared, *others) if is_shared(Path(name), "app")] == shared
