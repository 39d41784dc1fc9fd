"""A CDK app becomes one entry, and what it synthesizes is no stack."""

import json

from tests.adoption.stack_values import resolver_of
from tests.adoption.test_stacks import TYPED, stacks, template
from tests.support.cdk import synthesize
from tests.support.environment import REPOSITORY

APP = {"shop/cdk.json": '{"app": "node app.js", "output": "out"}'}


def assembly(folder, regions, stages=()):
    """`regions` is by stack, as `cdk list` names it."""
    files, artifacts = {}, {}
    for name, region in regions.items():
        file = f"{name.replace('/', '')}.template.json"
        files[f"{folder}/{file}"] = template(Size={"Default": "small"})
        artifacts[name.replace("/", "-")] = {
            "type": "aws:cloudformation:stack",
            "environment": f"aws://unknown-account/{region}",
            "displayName": name,
            "properties": {"templateFile": file},
        }
    artifacts |= {name: {"type": "cdk:cloud-assembly", "properties": {"directoryName": name}} for name in stages}
    return files | {f"{folder}/manifest.json": json.dumps({"version": "36.0.0", "artifacts": artifacts})}


def selected(made):
    return {target: resolver_of(made, *target.split("/")).scope.stack_keys for target in made.targets}


def test_an_app_that_is_not_synthesized_says_what_to_do(init):
    made = init(APP)
    assert made.manifest.stacks["shop"].spec.cdk == "shop/out"
    assert made.left == ["shop/cdk.json: this CDK app is not synthesized yet, so its stacks are not known"]
    assert "run `cdk synth` in the app's folder, then init again with --force" in made.text


def test_stages_are_environments(init):
    files = assembly("shop/out", {"Pipeline": "eu-west-1"}, ["a", "b"])
    files |= assembly("shop/out/a", {"ShopProd/Api": "us-west-2", "ShopProd/Db": "us-west-2"})
    made = init(APP | files | assembly("shop/out/b", {"Gamma/Api": "eu-west-1"}))
    assert selected(made) == {
        "prod/us-west-2": ["shop/ShopProd/Api", "shop/ShopProd/Db"],
        "gamma/eu-west-1": ["shop/Gamma/Api"],
    }
    assert made.left == ["shop/cdk.json: no environment selects Pipeline, whose name tells none"]


def test_without_stages_a_stacks_name_tells_its_environment(init):
    made = init(APP | assembly("shop/out", dict.fromkeys(["Api-dev", "ProdApi", "ProdDb"], "eu-west-1")))
    assert selected(made) == {"dev/eu-west-1": ["shop/Api-dev"], "prod/eu-west-1": ["shop/ProdApi", "shop/ProdDb"]}


def test_no_key_binds_an_apps_parameter(init):
    other = {"web.json": template(Size={"Type": TYPED, "Default": "/web/size"})}
    made = init(APP | assembly("shop/out", {"Api": "unknown-region"}) | other)
    assert (list(stacks(made)), list(made.keys("dev"))) == (["web", "shop"], ["WebSize"])
    assert made.manifest.stacks["shop"].spec.select == ()


def test_the_example_app_as_the_cdk_synthesizes_it(init, project):
    example = REPOSITORY / "cfn/cdk"
    for path in (example / "app.js", example / "cdk.json", *(example / "handler").iterdir()):
        project.write(path.relative_to(example).as_posix(), path.read_bytes())
    synthesize(project)
    made = init({})
    assert made.left == []
    assert {
        target.partition("/")[0]: {key.split("/")[1] for key in keys} for target, keys in selected(made).items()
    } == {
        "dev": {"Dev"},
        "prod": {"Prod"},
    }
