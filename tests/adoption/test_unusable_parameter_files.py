"""A file whose values are not taken must not let a default, or a shared value, be deployed in their place."""

import pytest

from bridge.commands.lint import lint
from tests.adoption.stack_values import deployed
from tests.adoption.test_stacks import stacks, template, values

APP = {"app.json": template(Size={"Default": "small"})}
HUGE = values(Size="huge")
IGNORED, BROKEN = "git ignores it", "it cannot be read"
OTHER, SAM = "its form or its other names do not fit", "it cannot be read, or its template was not found"
LEFT_OUT = "app.json: the stack app is left out of {}, where Size would get a wrong value".format


@pytest.mark.parametrize("others", [{}, {"dev.json": values(Size="tiny")}, {"common.json": values(Size="tiny")}])
@pytest.mark.parametrize(
    ("at", "content", "ignore", "why"),
    [
        ("prod.json", HUGE, "prod.json", IGNORED),
        ("private/params/prod/app.json", HUGE, "private/", IGNORED),
        ("prod.json:1", '[{"ParameterKey": "Size", "ParameterValue": "huge"},]', "", BROKEN),
        ("prod.json:1", HUGE.decode().encode("utf-16"), "", BROKEN),
        ("prod.json", "", "", BROKEN),
        ("app-prod.yaml:2", "Size: huge\n  a: b\n", "", BROKEN),
        ("prod.json", values(Size="huge", A="", B=""), "", OTHER),
        ("prod.yaml", "Size: huge\nA: a\nB: b\n", "", OTHER),
        ("prod.json", '[{"Key": "Size", "Value": "huge"}]', "", OTHER),
        ("samconfig.toml:2", '[prod.deploy.parameters]\nparameter_overrides = "Size=huge', "", SAM),
        ("samconfig-prod.toml:2", '[default.deploy.parameters]\nparameter_overrides = "file://x"', "*.toml", IGNORED),
    ],
)
def test_the_stack_is_held_back_from_the_files_environment(init, others, at, content, ignore, why):
    made = init(APP | others | {at.partition(":")[0]: content, ".gitignore": ignore}, ["dev"])
    assert (stacks(made), deployed(made, "prod")) == ({"app": ["dev"]}, {})
    assert LEFT_OUT("prod") in made.left
    assert f"{at}: this looks like parameters of app.json, but {why}, so no values were taken" in made.left
    assert "# TODO: give a value to Size in prod, then add prod to `environments`." in made.text
    assert "huge" not in repr(made.adoption)


def test_a_file_that_names_no_environment_counts_wherever_no_own_file_decides(init):
    overrides = '[default.deploy.parameters]\nparameter_overrides = "Size=\\"huge\\""'
    assert stacks(init(APP | {"samconfig.toml": overrides, ".gitignore": "*.toml"}, ["dev", "prod"])) == {"app": []}
    assert stacks(init({"dev.json": values(Size="tiny")}, ["dev", "prod"])) == {"app": ["dev"]}


def test_an_ignored_file_may_override_the_environments_own(init):
    made = init(APP | {"prod.json": values(Size="a"), "prod.local.json": HUGE, ".gitignore": "*.local.json"})
    assert (stacks(made), made.keys("prod")) == ({"app": []}, {})


def test_a_file_that_fits_two_templates_may_override_a_shared_one(init):
    files = APP | {"web.json": APP["app.json"], "app-common.json": values(Size="tiny"), "prod.json": HUGE}
    assert stacks(init(files, ["dev", "prod"])) == {"app": ["dev"], "web": ["dev"]}


def test_only_the_parameters_and_the_stack_that_the_file_names_are_doubted(init):
    made = init(
        {
            "api/template.json": template(Size={"Default": "small"}, Password={}),
            "api/prod.json": values(Password="hunter2"),
            "web/template.json": template(Password={"Default": ""}),
            ".gitignore": "prod.json",
        }
    )
    assert stacks(made) == {"api": ["prod"], "web": ["prod"]}
    assert "# TODO: give a value to Password." in made.text
    assert "hunter2" not in repr(made.adoption)


def test_other_files_hold_nothing_back(init):
    others = {
        ".gitignore": "out/\npackaged.json",
        "packaged.json": APP["app.json"],
        "out/prod/us-east-1/.parambridge.json": "{}",
        "out/prod/us-east-1/app/params.json": HUGE,
        "events/put.json": '{"Bucket": "a", "Object": "b", "Size": 3}',
        "tags-prod.json": '{"Size": "large"}',
        "chart/values-prod.yaml": "size: {{ .b }}: [",
        "samconfig.toml": '[default.deploy.parameters]\n# parameter_overrides = "Size=huge"\n',
    }
    made = init(APP | others, ["prod"])
    assert (stacks(made), made.left) == ({"app": ["prod"]}, [])


def test_an_environment_parameter_alone_does_not_tie_a_distant_file_to_a_template(init):
    files = {"cfn/app.json": template(Env={"Default": "prod"}), "signer/prod.json": values(Env="prod", A="", B="")}
    made = init(files, ["prod"])
    assert stacks(made) == {"app": ["prod"]}
    assert made.left == ["signer/prod.json: this parameter file fits no template, so its values were not taken"]


def test_nothing_is_generated_for_a_stack_that_is_held_back(project):
    for name, content in (APP | {"web.json": template(), "params.prod.json": '{"Size": "huge",}'}).items():
        project.write(name, content)
    project.run("init")
    project.run("generate-params", "--all")
    assert [path.parent.name for path in project.folder.glob("build/prod/*/*/params.json")] == ["web"]


def test_without_git_init_has_a_note_and_lint_only_a_warning(init, project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.folder))
    summary = ".: git could not be run, so files that it ignores were read too"
    assert init(APP).left == [summary]
    linted = lint([project.folder])
    assert ([each.summary for each in linted.warnings], linted.problems) == ([summary], [])


def test_an_environment_that_is_added_again_does_not_get_anothers_file(init):
    made = init(APP | {"dev.json": values(Size="tiny"), "prod.json": HUGE, ".gitignore": "prod.json"})
    entries = [(each.spec.environments, each.spec.parameter_file) for each in made.manifest.stacks.values()]
    assert entries == [(("dev",), ("${env}.json",)), ((), ())]
