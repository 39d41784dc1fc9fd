from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bridge.manifest import Target, load
from bridge.manifest.json_schema import json_schema
from bridge.manifest.names import substitute
from bridge.manifest.scope import Scope
from bridge.model.problems import BridgeError
from tests.support.manifests import write_manifest

SAMPLE = Path(__file__).parents[1] / "formats" / "1" / "params.yaml"


@pytest.fixture(autouse=True)
def _in_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)


def problems(path):
    with pytest.raises(BridgeError) as caught:
        load(path)
    return str(caught.value)


def scope(path, env, region="us-east-1"):
    return Scope(load(path), Target(env, region), lambda: "111111111111")


@pytest.mark.parametrize(
    ("parameters", "message", "fix"),
    [
        ("A: {ssm: /a, lable: x}", "6: A has no field lable", "did you mean label?"),
        ("A: {smm: /a}", "6: A has no field smm", "did you mean ssm?"),
        ("A: /a\nA: /b", "7: A is written twice (first on line 6)", "remove one of them"),
        ("DbHost: /a\ndb_host: /b", "7: db_host and DbHost (line 6) differ only in case or underscores", None),
        ("1a: /a", "6: '1a' is not a valid key name", "use letters, digits and _, starting with a letter"),
        ("A: {ssm: /a, secret: b}", "6: A names more than one source: ssm, secret", "keep one of them"),
        ("A:", "6: A names no source", None),
        ("A:\n  value:", "7: value of A is blank", 'give it a value ("" is empty text), or remove it'),
        ("A: {value: {b: c}}", "6: value of A must be text or a list of texts", None),
        ("A: {ssm: /a, label: x, version: 2}", "6: A takes label or version, not both", None),
        ("A: {ssm: /a, version: 0}", "6: version of A must be a whole number from 1, not '0'", None),
        ("A: {ssm: /a, sensitive: maybe}", "6: sensitive of A must be true or false", None),
        ("A: {ami: x-*, owners: [self], filters: {name: y}}", "6: A cannot filter by 'name'", None),
        ("A: {ami: x-*}", "6: A needs owners", "add `owners: ...`"),
        ("A: {ami: x-*, owners: self}", "6: owners of A must be a list, such as [a, b]", None),
        ("A: {stack_output: net}", "6: stack_output of A must be STACK.OUTPUT, not 'net'", None),
        ("A: /a/${evn}", "6: there is no variable named evn", "did you mean env? (a literal ${ is written $${)"),
        ("A: /a/${env", "6: ${ is never closed", None),
        ("A: !Sub /a", "6: the manifest takes no tags, such as !Sub", None),
        ("A: {ssm: /a, environments: {prd: /b}}", "6: there is no environment named prd", "did you mean prod?"),
        (
            "A: {value: x, environments: {prod: y}}",
            "6: the override of A for prod does not say whether it is a value or a parameter's name",
            "write `prod: {value: ...}` or `prod: {ssm: ...}`",
        ),
        (
            "DbHost: {ssm: /app/${env}/host}",
            "6: not valid YAML: did not find expected ',' or '}' while parsing a flow mapping",
            'quote the text that holds ${...}: inside { } or [ ], YAML reads "{" as a brace',
        ),
    ],
)
def test_a_faulty_entry_is_named_with_its_line(project, parameters, message, fix):
    first, second = problems(write_manifest(project, parameters)).split("\n")
    assert first == f"params.yaml:{message}"
    assert fix is None or second == f"  fix: {fix}"


def test_every_problem_comes_at_once_in_the_order_of_the_file(project):
    path = project.write(
        "params.yaml",
        """
        version: 1
        environments:
          dev: {regions: [useast1]}
          a: {extends: b}
          b: {extends: a}
          ../up: {regions: [us-east-1]}
          bare: {locked: true}
        parameter: {}
        parameters:
          DbHost: /a
        stacks:
          app:
            template: t.yaml
            environments: [deb]
            parameters:
              Host: DbHots
              V: DbHost.verison
        terraform:
          net: {dir: ., keys: [DbHos]}
        """,
    )
    assert problems(path).split("\n")[::2] == [
        "params.yaml:3: regions of environment dev must be a region such as us-east-1, not 'useast1'",
        "params.yaml:4: environment a ends up extending itself",
        "params.yaml:5: environment b ends up extending itself",
        "params.yaml:6: '../up' is not a valid environment name",
        "params.yaml:7: environment bare needs regions",
        "params.yaml:8: the manifest has no field parameter",
        "params.yaml:14: there is no environment named deb",
        "params.yaml:16: there is no key named DbHots",
        "params.yaml:17: a key has no field verison",
        "params.yaml:19: there is no key named DbHos",
    ]


def test_a_newer_manifest_is_refused(project):
    assert problems(project.write("params.yaml", "version: 2\nnew_thing: 1")) == (
        "params.yaml:1: the manifest's version is 2, and this parambridge reads version 1\n"
        "  fix: upgrade parambridge, or write `version: 1`"
    )


def test_extends_takes_settings_vars_and_overrides_but_keeps_its_own_name():
    recovery = scope(SAMPLE, "prod-dr", "us-west-2")
    settings = recovery.environment.spec
    assert (settings.locked, settings.account, settings.regions) == (True, "012345678901", ("us-west-2",))
    assert recovery.keys["Size"].spec.value == "m5.large"
    assert (
        recovery.expand("${env} ${tier} ${region} ${account} $${x}", None) == "prod-dr gold us-west-2 012345678901 ${x}"
    )
    assert scope(SAMPLE, "dev").keys["Size"].spec.value == "t3.micro"


def test_an_override_changes_fields_and_another_kind_of_source_starts_afresh(project):
    path = write_manifest(
        project,
        """
        A: {ssm: /a, label: stable, min_version: 2, environments: {prod: {version: 7}}}
        B: {ssm: /b, label: stable, environments: {prod: {value: fixed}}}
        C: {ssm: /c, sensitive: true, environments: {prod: /other}}
        D: {environments: {prod: /d}}
        """,
    )
    dev, prod = scope(path, "dev"), scope(path, "prod")
    assert (str(dev.address("A")), str(prod.address("A"))) == ("ssm:/a?label=stable", "ssm:/a?version=7")
    assert prod.keys["A"].spec.min_version == "2"
    assert prod.keys["B"].spec.value == "fixed"
    assert (prod.address("C").name, prod.keys["C"].spec.sensitive) == ("/other", True)
    assert ("D" in dev.keys, "D" in prod.keys) == (False, True)


def test_anchors_and_merges_work(project):
    path = write_manifest(project, "A: &far {ssm: /a, region: eu-west-1}\nB: {<<: *far, ssm: /b}")
    assert str(scope(path, "dev").address("B")) == "ssm:/b?region=eu-west-1"


def test_variables_may_use_others_but_not_themselves(project):
    environments = (
        "version: 1\nenvironments:\n  dev: {regions: [us-east-1], vars: {a: '${env}-${b}', b: x, c: '${c}'}}\n"
    )
    dev = scope(write_manifest(project, "A: /${a}\nC: /${c}", environments=environments), "dev")
    assert dev.address("A").name == "/dev-x"
    with pytest.raises(BridgeError, match="the variable c depends on itself"):
        dev.address("C")


@given(st.text("${}ab", max_size=12))
def test_an_escaped_text_expands_to_itself(text):
    assert substitute(text.replace("${", "$${"), lambda name: "expanded") == text


def test_the_schema_accepts_the_sample_and_refuses_a_mistyped_field():
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    manifest = yaml.safe_load(SAMPLE.read_text())
    validator.validate(manifest)
    manifest["parameters"]["Release"]["lable"] = "x"
    assert not validator.is_valid(manifest)


def test_targets_and_schema_commands(project):
    assert project.run("targets", "--manifest", SAMPLE, "--env", "prod").json == [
        {"env": "prod", "region": "us-east-1"},
        {"env": "prod", "region": "eu-west-1"},
    ]
    assert len(project.run("targets", env={"PARAMBRIDGE_MANIFEST": str(SAMPLE)}).json) == 4
    assert project.run("schema").json["title"] == "parambridge manifest"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--env", "prd"], "params.yaml: there is no environment named prd\n  fix: did you mean prod?"),
        (["--env", "dev", "--stack", "ap"], "params.yaml: there is no stack named ap\n  fix: did you mean app?"),
        (
            ["--env", "dev", "--stack", "app"],
            "params.yaml: stack app is not in dev/us-east-1\n  fix: see its `environments` and `regions`",
        ),
        (
            ["--env", "dev", "--region", "us-east-2"],
            "params.yaml: us-east-2 is not a region of dev\n  fix: did you mean us-east-1?",
        ),
        ([], "no environment was given: name one with --env, or use --all\n  fix: choose from dev, prod"),
    ],
)
def test_a_mistyped_choice_suggests_the_nearest(project, arguments, message):
    write_manifest(project, "A: /a", "stacks:\n  app: {template: t.yaml, environments: [prod]}")
    assert project.run("generate-params", *arguments, expect=2).stderr == f"error: {message}\n"
